/* What depends on a thread's number, and what lanes tell one another. */
#include "nvidia/emit.h"

static tw_reg *number_bits(tw_generator *g, uint32_t mask)
{
    tw_reg *number = tw_code_value(g->code, TW_B32, "mov.u32 %=, %s", "%tid.x");
    if (mask >> g->thread_bits)
        number = tw_code_or(g->code, number, g->turn);
    bool is_whole = mask == (1U << g->thread_bits) - 1;
    return is_whole ? number : tw_code_and(g->code, number, tw_code_word(g->code, mask));
}

tw_reg *tw_gen_number_in_role(tw_generator *g)
{
    uint32_t first = g->is_producer ? (uint32_t)g->request->warps << TW_LANE_BITS : 0;
    return tw_code_add(g->code, tw_code_value(g->code, TW_B32, "mov.u32 %=, %s", "%tid.x"),
                       tw_code_word(g->code, -first));
}

tw_reg *tw_gen_thread_term(tw_generator *g, const uint32_t columns[TW_THREAD_BITS])
{
    /* The thread's bits that move by each distance go together. */
    uint32_t moved[TW_THREAD_BITS + 32] = {0};
    for (int i = 0; i < (g->turn ? TW_THREAD_BITS : g->thread_bits); i++)
        TW_EACH_BIT (bit, columns[i])
            moved[tw_bit_position(bit) - i + TW_THREAD_BITS] |= 1U << i;
    tw_reg *term = tw_code_word(g->code, 0);
    for (int i = 0; i < TW_COUNT_OF(moved); i++) {
        if (!moved[i])
            continue;
        tw_reg *part = number_bits(g, moved[i]);
        int distance = i - TW_THREAD_BITS;
        if (distance > 0)
            part = tw_code_value(g->code, TW_B32, "shl.b32 %=, %r, %d", part, distance);
        if (distance < 0)
            part = tw_code_value(g->code, TW_B32, "shr.u32 %=, %r, %d", part, -distance);
        term = tw_code_xor(g->code, term, part);
    }
    return term;
}

tw_reg *tw_gen_thread_has(tw_generator *g, int thread_bit)
{
    return tw_code_compare(g->code, TW_OP_NE, false, number_bits(g, 1U << thread_bit),
                           tw_code_word(g->code, 0));
}

tw_reg *tw_gen_index(tw_generator *g, const tw_layout *layout, uint32_t index)
{
    uint32_t flipped = layout->origin & tw_layout_thread_mask(layout);
    tw_reg *own =
        tw_code_xor(g->code, tw_gen_thread_term(g, layout->thread), tw_code_word(g->code, flipped));
    return tw_code_add(g->code, own, tw_code_word(g->code, index | (layout->origin ^ flipped)));
}

uint32_t tw_gen_copy_bits(const tw_generator *g, const tw_layout *layout)
{
    uint32_t copies = 0;
    for (int i = 0; i < g->thread_bits && !g->is_divergent; i++)
        copies |= layout->thread[i] ? 0 : 1U << i;
    return copies;
}

tw_reg *tw_gen_is_owner(tw_generator *g, const tw_layout *layout)
{
    uint32_t copies = tw_gen_copy_bits(g, layout);
    if (!copies)
        return tw_code_truth(g->code, true);
    return tw_code_compare(g->code, TW_OP_EQ, false, number_bits(g, copies),
                           tw_code_word(g->code, 0));
}

static tw_reg *shuffle_word(tw_generator *g, const char *mode, tw_reg *word, tw_reg *lane)
{
    return tw_code_value(g->code, TW_B32, "shfl.sync.%s.b32 %=, %r, %v, 31, -1", mode, word, lane);
}

tw_reg *tw_gen_shuffle(tw_generator *g, const char *mode, tw_reg *x, tw_reg *lane)
{
    if (x->is_constant)
        return x;
    if (x->kind == TW_B64) {
        tw_reg *halves[] = {tw_code_register(g->code, TW_B32), tw_code_register(g->code, TW_B32)};
        tw_code_line(g->code, TW_LINE_REMOVABLE, "mov.b64 %O, %r", halves, 2, x);
        for (int i = 0; i < 2; i++)
            halves[i] = shuffle_word(g, mode, halves[i], lane);
        return tw_code_value(g->code, TW_B64, "mov.b64 %=, %R", halves, 2);
    }
    tw_dtype dtype = x->kind == TW_PREDICATE ? TW_BOOL : x->kind == TW_B16 ? TW_F16 : TW_U32;
    return tw_gen_from_word(g, shuffle_word(g, mode, tw_gen_to_word(g, x, dtype), lane), dtype);
}
