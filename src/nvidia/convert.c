/* Moves a tile to another layout: within threads, within warps, or else through shared memory. */
#include "nvidia/emit.h"

enum {
    FEW_SHUFFLES = 8
};

/* Whether each thread's own bits from `first` up lead to the same elements on both sides. */
static bool agree_from(const tw_layout *from, const tw_layout *to, int first)
{
    for (int i = first; i < TW_THREAD_BITS; i++)
        if (from->thread[i] &&
            (from->thread[i] != to->thread[i] || (from->origin ^ to->origin) & from->thread[i]))
            return false;
    return true;
}

/* The index bits that are registers on one side and tell threads apart on the other. */
static uint32_t chosen_bits(const tw_layout *from, const tw_layout *to)
{
    return from->registers & tw_layout_thread_mask(to);
}

bool tw_conversion_is_local(const tw_layout *from, const tw_layout *to)
{
    return agree_from(from, to, 0);
}

static bool stays_in_warps(const tw_layout *from, const tw_layout *to)
{
    if (tw_conversion_is_local(from, to))
        return true;
    int choices = 1 << tw_bit_count(chosen_bits(from, to));
    int wanted = 1 << tw_bit_count(to->registers & tw_layout_mask(from));
    return agree_from(from, to, TW_LANE_BITS) && (choices <= 2 || choices * wanted <= FEW_SHUFFLES);
}

/* The lane that holds the element with these bits, besides those that this thread gives it. */
static tw_reg *source_lane(tw_generator *g, const tw_layout *from, const tw_layout *to,
                           uint32_t index)
{
    uint32_t columns[TW_THREAD_BITS] = {0};
    uint32_t fixed = 0;
    for (int lane_bit = 0; lane_bit < TW_LANE_BITS; lane_bit++) {
        uint32_t bit = from->thread[lane_bit];
        int own_bit = tw_layout_thread_bit(to, bit);
        if (own_bit >= 0)
            columns[own_bit] = 1U << lane_bit;
        fixed |= (index ^ from->origin) & bit ? 1U << lane_bit : 0;
    }
    return tw_code_xor(g->code, tw_gen_thread_term(g, columns), tw_code_word(g->code, fixed));
}

/* Fetches each register that a thread might want, and lets its bits choose among them. */
static tw_reg *fetch(tw_generator *g, const tw_tile *tile, const tw_layout *to, uint32_t index,
                     uint32_t undecided)
{
    if (undecided) {
        uint32_t bit = undecided & -undecided;
        tw_reg *clear = fetch(g, tile, to, index, undecided ^ bit);
        tw_reg *set = fetch(g, tile, to, index ^ bit, undecided ^ bit);
        return tw_code_select(g->code, tw_gen_thread_has(g, tw_layout_thread_bit(to, bit)), set,
                              clear);
    }
    tw_reg *element = tw_tile_at(tile, index);
    if (tw_conversion_is_local(&tile->layout, to))
        return element;
    return tw_gen_shuffle(g, "idx", element, source_lane(g, &tile->layout, to, index));
}

/* Registers that both sides have can go a part at a time, which takes less shared memory. */
static uint32_t choose_rounds(const tw_generator *g, const tw_layout *from, const tw_layout *to,
                              int size)
{
    int budget = TW_VECTOR_BYTES << g->thread_bits;
    budget = g->spare_shared > budget ? g->spare_shared : budget;
    if (size << tw_bit_count(tw_layout_mask(from)) <= budget)
        return 0;
    tw_arrangement whole =
        tw_arrangement_choose(from, to, size, NULL, tw_gen_stores_matrices(g, from));
    uint32_t rounds = from->registers & to->registers & ~whole.run.mask;
    while (rounds && whole.size >> (tw_bit_count(rounds) - 1) <= budget)
        rounds &= rounds - 1;
    return rounds;
}

/* For a tile that shared memory cannot hold. Every thread takes both halves along a bit that is one
   of its own in `to`, and keeps one. */
static tw_tile convert_by_halves(tw_generator *g, const tw_tile *tile, const tw_layout *to,
                                 tw_dtype dtype, uint32_t bit)
{
    tw_layout half = tw_layout_without(to, bit);
    half.origin = to->origin;
    tw_tile clear = tw_gen_convert(g, tile, &half, dtype);
    half.origin ^= bit;
    tw_tile set = tw_gen_convert(g, tile, &half, dtype);
    tw_reg *is_set = tw_gen_thread_has(g, tw_layout_thread_bit(to, bit));
    tw_tile result = tw_tile_new(g, to);
    for (int i = 0; i < tw_layout_size(to); i++)
        result.regs[i] = tw_code_select(g->code, is_set, set.regs[i], clear.regs[i]);
    return result;
}

static tw_tile exchange(tw_generator *g, const tw_tile *whole, const tw_layout *to, tw_dtype dtype)
{
    tw_layout from = whole->layout;
    from.registers &= tw_layout_mask(to);
    tw_tile tile = tw_tile_part(g, whole, &from, to->origin);
    tw_layout wanted = tw_layout_without(to, ~tw_layout_mask(&tile.layout));
    int size = (int)tw_dtype_size(dtype);
    uint32_t rounds = choose_rounds(g, &tile.layout, &wanted, size);
    tw_layout writer = tw_layout_without(&tile.layout, rounds);
    tw_layout reader = tw_layout_without(&wanted, rounds);
    tw_arrangement arrangement =
        tw_arrangement_choose(&writer, &reader, size, NULL, tw_gen_stores_matrices(g, &writer));
    uint32_t chosen = chosen_bits(&writer, &reader);
    if (arrangement.size > g->request->shared_limit && chosen)
        return convert_by_halves(g, whole, to, dtype, chosen & -chosen);
    tw_staged staged = tw_staged_new(g, &arrangement);

    tw_tile result = tw_tile_new(g, to);
    TW_EACH_INDEX (round, rounds) {
        tw_tile written = tw_tile_part(g, &tile, &writer, round);
        tw_staged_store(g, &staged, &written, dtype);
        tw_tile read = tw_staged_load(g, &staged, &reader, dtype);
        TW_EACH_INDEX (index, to->registers & ~rounds)
            *tw_tile_slot(&result, index | round) = tw_tile_at(&read, index);
    }
    return result;
}

/* The bits of a word of narrow elements that stay together. Empty if there are too few. */
static tw_bit_list common_word(const tw_layout *from, const tw_layout *to, tw_dtype dtype)
{
    tw_bit_list word = {0};
    int size = (int)tw_dtype_size(dtype);
    int count = size < TW_WORD_BYTES ? tw_bit_position((uint32_t)(TW_WORD_BYTES / size)) : 0;
    tw_bit_list_add(&word, tw_bits_lowest(from->registers & to->registers, count));
    return word.count == count && dtype != TW_BOOL ? word : (tw_bit_list){0};
}

static tw_tile shuffle_words(tw_generator *g, const tw_tile *tile, const tw_layout *to,
                             tw_dtype dtype, const tw_bit_list *word)
{
    tw_layout from = tw_layout_without(&tile->layout, word->mask);
    tw_tile words = tw_tile_new(g, &from);
    TW_EACH_INDEX (first, from.registers)
        tw_gen_pack(g, tile, dtype, first, word, tw_tile_slot(&words, first));
    tw_tile result = tw_tile_new(g, to);
    TW_EACH_INDEX (first, to->registers & ~word->mask) {
        tw_reg *fetched = fetch(g, &words, to, first ^ to->origin, chosen_bits(&from, to));
        tw_gen_unpack(g, &result, dtype, first, word, &fetched);
    }
    return result;
}

tw_tile tw_gen_convert(tw_generator *g, const tw_tile *tile, const tw_layout *to, tw_dtype dtype)
{
    if (!stays_in_warps(&tile->layout, to))
        return exchange(g, tile, to, dtype);
    tw_bit_list word = common_word(&tile->layout, to, dtype);
    if (word.count && !tw_conversion_is_local(&tile->layout, to))
        return shuffle_words(g, tile, to, dtype, &word);
    tw_tile result = tw_tile_new(g, to);
    TW_EACH_INDEX (index, to->registers)
        *tw_tile_slot(&result, index) =
            fetch(g, tile, to, index ^ to->origin, chosen_bits(&tile->layout, to));
    return result;
}

tw_tile tw_gen_share(tw_generator *g, const tw_tile *tile, tw_dtype dtype)
{
    const tw_layout *layout = &tile->layout;
    uint32_t copies = tw_gen_copy_bits(g, layout);
    if (copies >> TW_LANE_BITS)
        return exchange(g, tile, layout, dtype);
    if (!copies)
        return *tile;
    tw_tile result = tw_tile_new(g, layout);
    tw_reg *owner = source_lane(g, layout, layout, layout->origin);
    for (int i = 0; i < tw_layout_size(layout); i++)
        result.regs[i] = tw_gen_shuffle(g, "idx", tile->regs[i], owner);
    return result;
}
