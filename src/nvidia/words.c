#include "nvidia/emit.h"

tw_reg_kind tw_kind_of(tw_dtype dtype)
{
    if (dtype == TW_BOOL)
        return TW_PREDICATE;
    if (dtype == TW_F16 || dtype == TW_BF16)
        return TW_B16;
    return tw_dtype_size(dtype) == 8 ? TW_B64 : TW_B32;
}

tw_reg *tw_gen_to_word(tw_generator *g, tw_reg *x, tw_dtype dtype)
{
    if (dtype == TW_BOOL)
        return tw_gen_cast(g, x, TW_BOOL, TW_U8);
    return x->kind == TW_B16 ? tw_gen_bitcast(g, x, dtype, TW_U16) : x;
}

static tw_reg *piece_of(tw_generator *g, tw_reg *word, tw_dtype dtype, int first_byte)
{
    int bits = 8 * (int)tw_dtype_size(dtype);
    tw_reg *piece = tw_code_value(g->code, TW_B32, "bfe.%s %=, %r, %d, %d",
                                  tw_integer_type(TW_B32, tw_dtype_is_signed(dtype)), word,
                                  8 * first_byte, bits);
    return dtype == TW_BOOL ? tw_gen_cast(g, piece, TW_U8, TW_BOOL) : piece;
}

tw_reg *tw_gen_from_word(tw_generator *g, tw_reg *word, tw_dtype dtype)
{
    if (tw_kind_of(dtype) == TW_B16)
        return tw_gen_bitcast(g, word, TW_U16, dtype);
    return tw_dtype_size(dtype) < TW_WORD_BYTES ? piece_of(g, word, dtype, 0) : word;
}

/* The word that the elements were cut from, if they are all of it and in order. */
static tw_reg *original_word(tw_reg *const *elements, int count, int size)
{
    for (int i = 0; i < count; i++)
        if (elements[i]->whole != elements[0]->whole || elements[i]->piece != i * size)
            return NULL;
    return elements[0]->whole;
}

/* One instruction rounds two numbers to fp8. NULL unless all four were rounded so. */
static tw_reg *join_rounded_bytes(tw_generator *g, tw_reg *const *bytes)
{
    for (int i = 0; i < TW_WORD_BYTES; i++)
        if (!bytes[i]->unrounded || bytes[i]->rounded_to != bytes[0]->rounded_to)
            return NULL;
    tw_reg *halves[2];
    for (int i = 0; i < 2; i++, bytes += 2)
        halves[i] = tw_code_value(g->code, TW_B16, "cvt.rn.satfinite.%sx2.f32 %=, %r, %r",
                                  bytes[0]->rounded_to == TW_F8E5 ? "e5m2" : "e4m3",
                                  bytes[1]->unrounded, bytes[0]->unrounded);
    return tw_code_value(g->code, TW_B32, "mov.b32 %=, %R", halves, 2);
}

/* A pick from 0 to 3 is a byte of `low`, and one from 4 to 7 of `high`. */
static tw_reg *permute(tw_generator *g, tw_reg *low, tw_reg *high, const int picks[TW_WORD_BYTES])
{
    return tw_code_value(g->code, TW_B32, "prmt.b32 %=, %r, %r, %d", low, high,
                         picks[0] | picks[1] << 4 | picks[2] << 8 | picks[3] << 12);
}

/* Takes the bytes from the words that they were cut from, or gives NULL. Each pair brings its
   neighbours along, so turning a block of four words takes eight instructions. */
static tw_reg *join_cut_bytes(tw_generator *g, tw_reg *const *bytes)
{
    for (int i = 0; i < TW_WORD_BYTES; i++)
        if (!bytes[i]->whole)
            return NULL;
    tw_reg *pairs[2];
    int picks[TW_WORD_BYTES];
    for (int i = 0; i < TW_WORD_BYTES; i += 2) {
        int is_odd = bytes[i]->piece & 1;
        int first = bytes[i]->piece ^ is_odd;
        int second = TW_WORD_BYTES + (bytes[i + 1]->piece ^ is_odd);
        pairs[i / 2] = permute(g, bytes[i]->whole, bytes[i + 1]->whole,
                               (int[]){first, second, first ^ 1, second ^ 1});
        picks[i] = 2 * (i + is_odd);
        picks[i + 1] = picks[i] + 1;
    }
    return permute(g, pairs[0], pairs[1], picks);
}

static tw_reg *join(tw_generator *g, tw_reg *const *elements, int count, tw_dtype dtype)
{
    int size = (int)tw_dtype_size(dtype);
    if (count == 1)
        return tw_gen_to_word(g, elements[0], dtype);
    if (original_word(elements, count, size))
        return elements[0]->whole;
    if (elements[0]->kind == TW_B16 && !(elements[0]->is_constant && elements[1]->is_constant)) {
        if (elements[0]->unrounded && elements[1]->unrounded &&
            elements[0]->rounded_to == elements[1]->rounded_to)
            return tw_code_value(g->code, TW_B32, "cvt.rn.%sx2.f32 %=, %r, %r",
                                 elements[0]->rounded_to == TW_F16 ? "f16" : "bf16",
                                 elements[1]->unrounded, elements[0]->unrounded);
        return tw_code_value(g->code, TW_B32, "mov.b32 %=, %R", elements, 2);
    }
    tw_reg *word = count == TW_WORD_BYTES ? join_rounded_bytes(g, elements) : NULL;
    if (!word && count == TW_WORD_BYTES)
        word = join_cut_bytes(g, elements);
    if (word)
        return word;
    tw_reg *low = join(g, elements, count / 2, dtype);
    tw_reg *high = join(g, elements + count / 2, count / 2, dtype);
    int half_bits = 4 * size * count;
    if (low->is_constant && high->is_constant)
        return tw_code_word(
            g->code, (uint32_t)((low->bits & ((1U << half_bits) - 1)) | high->bits << half_bits));
    return tw_code_value(g->code, TW_B32, "prmt.b32 %=, %r, %r, %s", low, high,
                         half_bits == 8 ? "0x40" : "0x5410");
}

static int elements_per_word(tw_dtype dtype, const tw_bit_list *vector)
{
    int fitting = TW_WORD_BYTES / (int)tw_dtype_size(dtype);
    int count = 1 << vector->count;
    return fitting == 0 ? 1 : fitting < count ? fitting : count;
}

int tw_gen_pack(tw_generator *g, const tw_tile *tile, tw_dtype dtype, uint32_t first,
                const tw_bit_list *vector, tw_reg **words)
{
    int share = elements_per_word(dtype, vector);
    TW_INVARIANT(g->c, share > 0);
    int count = (1 << vector->count) / share;
    for (int word = 0; word < count; word++) {
        tw_reg *elements[TW_WORD_BYTES] = {0};
        for (int i = 0; i < share; i++)
            elements[i] =
                tw_tile_at(tile, first | tw_bit_list_index(vector, (uint32_t)(word * share + i)));
        words[word] = join(g, elements, share, dtype);
    }
    return count;
}

static void split(tw_generator *g, tw_reg *word, int count, tw_dtype dtype, tw_reg **elements)
{
    if (count == 1) {
        elements[0] = tw_gen_from_word(g, word, dtype);
        return;
    }
    bool is_half = tw_kind_of(dtype) == TW_B16;
    for (int i = 0; i < count; i++) {
        int first_byte = i * (int)tw_dtype_size(dtype);
        elements[i] =
            is_half ? tw_code_register(g->code, TW_B16) : piece_of(g, word, dtype, first_byte);
        elements[i]->whole = dtype == TW_BOOL ? NULL : word;
        elements[i]->piece = first_byte;
    }
    if (is_half)
        tw_code_line(g->code, TW_LINE_REMOVABLE, "mov.b32 %O, %r", elements, 2, word);
}

void tw_gen_unpack(tw_generator *g, const tw_tile *tile, tw_dtype dtype, uint32_t first,
                   const tw_bit_list *vector, tw_reg *const *words)
{
    int share = elements_per_word(dtype, vector);
    for (int word = 0; word * share < 1 << vector->count; word++) {
        tw_reg *elements[TW_WORD_BYTES] = {0};
        split(g, words[word], share, dtype, elements);
        for (int i = 0; i < share; i++)
            *tw_tile_slot(tile, first | tw_bit_list_index(vector, (uint32_t)(word * share + i))) =
                elements[i];
    }
}

int tw_gen_new_words(tw_generator *g, tw_dtype dtype, int bytes, tw_reg **words)
{
    bool is_wide = tw_kind_of(dtype) == TW_B64;
    int count = is_wide ? bytes / 8 : (bytes + TW_WORD_BYTES - 1) / TW_WORD_BYTES;
    for (int i = 0; i < count; i++)
        words[i] = tw_code_register(g->code, is_wide ? TW_B64 : TW_B32);
    return count;
}

const char *tw_transfer_type(tw_dtype dtype, int bytes)
{
    static const char *const types[] = {"u8", "u16", "b32", "v2.b32", "v4.b32"};
    if (tw_kind_of(dtype) == TW_B64)
        return bytes == 8 ? "b64" : "v2.b64";
    return types[tw_bit_position((uint32_t)bytes)];
}
