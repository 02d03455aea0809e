#include "nvidia/scaled_mma.h"

enum {
    STEP_BYTES = 32,
    MIDDLES = 0x3C3C3C3C,
    /* For prmt: fills a word with the sign of one byte. */
    FIRST_SIGN = 0x8888,
    NEXT_SIGN = 0x1111
};

#define CODE_SIGNS 0x88888888U

struct tw_mma_scales {
    const tw_op *dot;
    int side;
    tw_dot_operand plan;
    tw_tile tile;
};

static const char *code_type(const tw_value *codes)
{
    return codes->type.dtype == TW_U8 ? "e2m1" : tw_mma_type(codes->type.dtype);
}

const char *tw_gen_use_scaled_mma(tw_generator *g, const tw_op *dot)
{
    int count = tw_scaled_count(dot);
    tw_gen_use(g, TW_CHIP_MMA_SCALED);
    return tw_format(
        g->c,
        "mma.sync.aligned.m16n8k%d.row.col.kind::%s.block_scale.scale_vec::%dX.f32.%s.%s.f32.%s",
        count > 1 ? 2 * STEP_BYTES : STEP_BYTES, tw_scaled_kind(dot), count,
        code_type(dot->operands[0]), code_type(dot->operands[1]),
        tw_scaled_has_signs(dot) ? "ue4m3" : "ue8m0");
}

tw_mma_scales *tw_gen_mma_scales(tw_generator *g, const tw_op *dot, const tw_dot_plan *plan,
                                 int side)
{
    tw_mma_scales *s = TW_NEW(g->c, tw_mma_scales);
    *s = (tw_mma_scales){dot, side, .plan = tw_dot_scales_plan(dot, plan, side)};
    s->tile = tw_gen_get(g, dot->operands[TW_DOT_SCALES + side], &s->plan.whole);
    return s;
}

/* Here `lanes` is the number of one lane among four. */
static tw_scale_operand find_scales(tw_generator *g, const tw_mma_scales *s, uint32_t index,
                                    uint32_t term)
{
    uint32_t line = tw_view_apply(&s->plan.of_result, index);
    uint32_t first = term / STEP_BYTES * (uint32_t)tw_scaled_count(s->dot);
    const uint32_t *lanes = s->plan.whole.thread;
    tw_scale_operand found = {.byte = (int)(first % TW_SCALES_PER_WORD),
                              .lanes = (line & lanes[0] ? 1 : 0) | (line & lanes[1] ? 2 : 0)};
    found.word = tw_gen_scale_word(g, &s->plan, &s->tile, line, first / TW_SCALES_PER_WORD);
    return found;
}

tw_scale_operand tw_gen_scale_operand(tw_generator *g, const tw_mma_scales *scales, uint32_t index,
                                      uint32_t term)
{
    tw_scale_operand found = find_scales(g, scales, index, term);
    if (tw_scaled_has_signs(scales->dot))
        found.word = tw_code_and(g->code, found.word, tw_code_word(g->code, ~TW_SCALE_SIGNS));
    found.lanes /= scales->side ? 1 : 2;
    return found;
}

/* A step has four scales: two for each of a thread's words, and one of those for each two lanes. */
tw_reg *tw_gen_signed_codes(tw_generator *g, const tw_mma_scales *scales, tw_reg *word,
                            uint32_t index, uint32_t term)
{
    if (!tw_scaled_has_signs(scales->dot))
        return word;
    tw_code *code = g->code;
    tw_scale_operand found = find_scales(g, scales, index, term);
    tw_reg *group = tw_gen_thread_term(g, (uint32_t[TW_THREAD_BITS]){0, 0, 4, 8, 16});
    tw_reg *own = tw_gen_shuffle(
        g, "idx", found.word, tw_code_add(code, group, tw_code_word(code, (uint32_t)found.lanes)));
    uint32_t first = FIRST_SIGN + (term % STEP_BYTES ? 2 * NEXT_SIGN : 0);
    tw_reg *choice =
        tw_code_select(code, tw_gen_thread_has(g, 1), tw_code_word(code, first + NEXT_SIGN),
                       tw_code_word(code, first));
    tw_reg *sign = tw_code_value(code, TW_B32, "prmt.b32 %=, %r, 0, %r", own, choice);
    return tw_code_xor(code, word, tw_code_and(code, sign, tw_code_word(code, CODE_SIGNS)));
}

tw_reg *tw_gen_spread_codes(tw_generator *g, tw_reg *word, bool takes_last)
{
    tw_code *code = g->code;
    tw_reg *even = tw_code_value(code, TW_B32, "shl.b32 %=, %r, 2", word);
    tw_reg *odd = tw_code_value(code, TW_B32, "shr.u32 %=, %r, 2", word);
    tw_reg *bytes = tw_code_value(code, TW_B32, "prmt.b32 %=, %r, %r, %s", even, odd,
                                  takes_last ? "0x7362" : "0x5140");
    return tw_code_and(code, bytes, tw_code_word(code, MIDDLES));
}

tw_reg *tw_gen_scale_word(tw_generator *g, const tw_dot_operand *plan, const tw_tile *scales,
                          uint32_t line, uint32_t number)
{
    tw_bit_list bytes = {0};
    tw_bit_list_add(&bytes, tw_bits_lowest(plan->depth.mask, tw_bit_position(TW_SCALES_PER_WORD)));
    tw_reg *word = NULL;
    tw_gen_pack(g, scales, TW_U8,
                line | tw_bit_list_index(&plan->depth, number * TW_SCALES_PER_WORD), &bytes, &word);
    return word;
}
