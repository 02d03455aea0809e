#include "nvidia/tensor_scales.h"

#include "nvidia/flights.h"
#include "nvidia/scaled_mma.h"
#include "nvidia/tensor_sums.h"

enum {
    QUARTERS = 4,
    QUARTER_LANES = TW_TENSOR_LANES / QUARTERS,
    FEWEST_WORD_COLUMNS = 4 /* so that every address is as aligned as that of 128 lines */
};

/* The index bits that choose among the columns of one word. */
static uint32_t column_bits(const tw_side_scales *side)
{
    return side->plan.whole.registers & ~side->plan.depth.mask;
}

static tw_side_scales fetch_side(tw_generator *g, const tw_op *dot, const tw_dot_plan *plan,
                                 int side, int first_column)
{
    tw_side_scales s = {tw_dot_scales_plan(dot, plan, side), .first_column = first_column};
    s.tile = tw_gen_get(g, dot->operands[TW_DOT_SCALES + side], &s.plan.whole);
    int columns = 1 << tw_bit_count(column_bits(&s));
    s.word_columns = columns > FEWEST_WORD_COLUMNS ? columns : FEWEST_WORD_COLUMNS;
    s.word_count = ((1 << s.plan.depth.count) + TW_SCALES_PER_WORD - 1) / TW_SCALES_PER_WORD;
    return s;
}

static tw_reg *find_negatives(tw_generator *g, const tw_tensor_scales *scales)
{
    tw_code *code = g->code;
    tw_reg *all = tw_code_word(code, 0);
    for (const tw_side_scales *s = scales->sides; s < scales->sides + 2; s++)
        for (int word = 0; word < s->word_count; word++)
            TW_EACH_INDEX (line, column_bits(s))
                all = tw_code_or(code, all,
                                 tw_gen_scale_word(g, &s->plan, &s->tile, line, (uint32_t)word));
    tw_reg *signs = tw_code_and(code, all, tw_code_word(code, TW_SCALE_SIGNS));
    return tw_code_value(code, TW_PREDICATE, "vote.sync.any.pred %=, %r, -1",
                         tw_code_compare(code, TW_OP_NE, false, signs, tw_code_word(code, 0)));
}

/* The magnitudes of a word's scales that have one sign, and zeros for the others. */
static tw_reg *magnitudes(tw_code *code, tw_reg *word, bool of_negatives)
{
    tw_reg *negatives = tw_code_value(code, TW_B32, "prmt.b32 %=, %r, 0, 0xBA98", word);
    tw_reg *kept = tw_code_xor(code, negatives, tw_code_word(code, of_negatives ? 0 : UINT32_MAX));
    return tw_code_and(code, tw_code_and(code, word, kept), tw_code_word(code, ~TW_SCALE_SIGNS));
}

static void store_set(tw_generator *g, const tw_tensor_scales *scales, tw_reg *quarter,
                      bool is_negative)
{
    for (const tw_side_scales *s = scales->sides; s < scales->sides + 2; s++) {
        for (int word = 0; word < s->word_count; word++) {
            tw_reg *words[TW_TENSOR_COLUMNS / QUARTER_LANES];
            int count = 0;
            TW_EACH_INDEX (line, column_bits(s)) {
                tw_reg *own = tw_gen_scale_word(g, &s->plan, &s->tile, line, (uint32_t)word);
                words[count++] =
                    scales->has_negatives ? magnitudes(g->code, own, is_negative) : own;
            }
            int column =
                is_negative * scales->set_columns + s->first_column + word * s->word_columns;
            tw_code_line(g->code, TW_LINE_EFFECT,
                         count > 1 ? "tcgen05.st.sync.aligned.32x32b.x%d.b32 [%r+%d], %R"
                                   : "tcgen05.st.sync.aligned.32x32b.x%d.b32 [%r+%d], {%R}",
                         count, quarter, column, words, count);
        }
    }
}

/* Each of the first four warps fills its own quarter of the lanes. */
static void store_sets(tw_generator *g, const tw_tensor_scales *scales)
{
    tw_code *code = g->code;
    uint32_t lanes[TW_THREAD_BITS] = {0};
    for (int i = TW_LANE_BITS; i < g->thread_bits; i++)
        lanes[i] = (uint32_t)TW_TENSOR_LANE_STEP << i;
    tw_reg *first_lane = tw_gen_warp_term(g, lanes);
    const char *has_lanes = NULL;
    if (1 << g->thread_bits > TW_TENSOR_LANES)
        has_lanes = tw_gen_begin_if(
            g, tw_code_compare(code, TW_OP_LT, false, first_lane,
                               tw_code_word(code, TW_TENSOR_LANES * TW_TENSOR_LANE_STEP)));
    tw_reg *quarter = tw_code_add(code, scales->address, first_lane);
    store_set(g, scales, quarter, false);
    if (scales->has_negatives) {
        const char *label = tw_gen_begin_if(g, scales->has_negatives);
        store_set(g, scales, quarter, true);
        tw_gen_end_if(g, label);
    }
    if (has_lanes)
        tw_gen_end_if(g, has_lanes);
}

/* While the product of the trip before reads one half of the columns, this trip fills the other. */
static void take_columns(tw_generator *g, tw_tensor_scales *scales, int count)
{
    tw_code *code = g->code;
    bool has_halves = g->tensor->is_behind && !g->request->spares_tensor_memory;
    int32_t shape[] = {TW_TENSOR_LANES, count << has_halves};
    scales->tensor = tw_tensor_tile_new(g, tw_type_tile(g->c, tw_type_scalar(TW_U32), 2, shape),
                                        &(tw_layout){0});
    scales->tensor->columns->has_halves = has_halves;
    tw_tensor_keep_in_flight(g, scales->tensor);
    scales->address = tw_tensor_base(g, scales->tensor);
    if (!has_halves) {
        tw_products_vacate(g, scales->tensor);
        return;
    }
    g->tensor->reuses_columns = true;
    tw_reg *next_half = tw_gen_lasting_variable(g, tw_code_word(code, 0));
    tw_reg *half = tw_code_variable(code, next_half);
    tw_code_move(code, next_half, tw_code_xor(code, half, tw_code_word(code, (uint32_t)count)));
    scales->address = tw_code_add(code, scales->address, half);
}

/* The copy engine refills their slots at the end of the trip. With its fence here, the barrier that
   the product needs anyway serves it too. A fed loop's warps release slots by themselves. */
static void release_slots(tw_generator *g, const tw_op *dot)
{
    bool has_slots = false;
    for (int i = TW_DOT_SCALES; i < TW_DOT_CODES; i++) {
        const tw_value *source = tw_rearranged_source(dot->operands[i], &(tw_view){0});
        const tw_staged *staged = g->holdings[source->id].staged;
        has_slots |= staged && staged->in_turn && tw_op_is_block(source->op);
    }
    if (has_slots && g->flights && g->flights->outlasting && !g->tensor->is_fed)
        tw_code_proxy_fence(g->code);
}

tw_tensor_scales *tw_tensor_scales_store(tw_generator *g, const tw_op *dot, const tw_dot_plan *plan)
{
    tw_tensor_scales *scales = TW_NEW(g->c, tw_tensor_scales);
    for (int side = 0; side < 2; side++) {
        scales->sides[side] = fetch_side(g, dot, plan, side, scales->set_columns);
        scales->set_columns += scales->sides[side].word_count * scales->sides[side].word_columns;
    }
    bool has_signs = tw_scaled_has_signs(dot);
    scales->has_negatives = has_signs ? find_negatives(g, scales) : NULL;
    take_columns(g, scales, scales->set_columns << has_signs);
    tw_tensor_touch(g, scales->tensor, TW_TENSOR_STORE);
    store_sets(g, scales);
    release_slots(g, dot);
    return scales;
}

tw_reg *tw_tensor_scales_at(tw_generator *g, const tw_tensor_scales *scales, int side,
                            uint32_t index, uint32_t number, bool is_negative)
{
    const tw_side_scales *s = &scales->sides[side];
    uint32_t of_line = tw_bits_gather(tw_view_apply(&s->plan.of_result, index), column_bits(s));
    int of_word = is_negative * scales->set_columns + s->first_column +
                  (int)number / TW_SCALES_PER_WORD * s->word_columns;
    return tw_code_add(g->code, scales->address,
                       tw_code_word(g->code, (uint32_t)of_word + of_line));
}
