/* Products, a step of terms at a time. An operand stays in registers if it is there already, or if
   it is small and a loop does not change it. Otherwise each step reads it from shared memory. */
#include "nvidia/flights.h"
#include "nvidia/scaled_mma.h"
#include "nvidia/tensor_sums.h"

enum {
    MOST_KEPT_BYTES = 128
};

typedef struct {
    const tw_dot_operand *plan;
    tw_dtype dtype;
    tw_view view; /* to the tile that is staged */
    const tw_staged *staged;
    tw_tile tile;          /* has at least the current step */
    tw_mma_scales *scales; /* NULL if it has none */
} operand;

static const tw_staged *stage(tw_generator *g, const tw_value *source, const tw_layout *reader)
{
    if (g->holdings[source->id].staged)
        return g->holdings[source->id].staged;
    tw_layout writer = tw_gen_own_layout(g, source);
    tw_arrangement arrangement =
        tw_arrangement_choose(&writer, reader, (int)tw_dtype_size(source->type.dtype), NULL,
                              tw_gen_stores_matrices(g, &writer));
    return tw_gen_stage(g, source, &writer, &arrangement);
}

static operand prepare_operand(tw_generator *g, const tw_value *value, const tw_dot_operand *plan)
{
    operand o = {.plan = plan, .dtype = value->type.dtype};
    const tw_value *source = tw_rearranged_source(value, &o.view);
    const tw_holding *holding = &g->holdings[source->id];
    tw_layout whole = tw_view_pull(&o.view, &plan->whole);
    bool is_small = tw_layout_size(&whole) * (int)tw_dtype_size(o.dtype) <= MOST_KEPT_BYTES;
    if (tw_value_uniform((tw_value *)value) || !source->type.rank ||
        (is_small && tw_gen_is_outside_a_loop(g, holding)) ||
        (holding->home && tw_conversion_is_local(&holding->home->layout, &whole))) {
        o.tile = tw_gen_get(g, value, &plan->whole);
    } else {
        tw_layout reader = tw_view_pull(&o.view, &plan->step);
        o.staged = stage(g, source, &reader);
    }
    return o;
}

static void read_step(tw_generator *g, operand *o, uint32_t first_term)
{
    if (!o->staged)
        return;
    tw_layout step = o->plan->step;
    step.origin = first_term;
    tw_layout reader = tw_view_pull(&o->view, &step);
    tw_tile read = tw_staged_load(g, o->staged, &reader, o->dtype);
    o->tile = tw_tile_new(g, &step);
    TW_EACH_INDEX (index, step.registers)
        *tw_tile_slot(&o->tile, index) = tw_tile_at(&read, tw_view_apply(&o->view, index));
}

/* The index of an operand's element, for an element of the result and the number of a term. */
static uint32_t operand_index(const operand *o, uint32_t result_index, uint32_t term)
{
    return tw_view_apply(&o->plan->of_result, result_index) |
           tw_bit_list_index(&o->plan->depth, term >> o->plan->is_spread);
}

static tw_reg *fragment_word(tw_generator *g, const operand *o, uint32_t result_index,
                             uint32_t term)
{
    tw_bit_list word = {0};
    while (tw_dtype_size(o->dtype) << word.count < TW_WORD_BYTES)
        tw_bit_list_add(&word, o->plan->depth.bits[word.count]);
    tw_reg *packed = NULL;
    uint32_t first = o->plan->is_spread ? term & -(uint32_t)tw_mma_depth(o->dtype) : term;
    tw_gen_pack(g, &o->tile, o->dtype, operand_index(o, result_index, first), &word, &packed);
    if (o->plan->is_spread)
        return tw_gen_spread_codes(g, packed, first != term);
    return o->scales ? tw_gen_signed_codes(g, o->scales, packed, result_index, term) : packed;
}

static const char *use_instruction(tw_generator *g, const tw_op *op)
{
    if (tw_dot_is_scaled(op))
        return tw_gen_use_scaled_mma(g, op);
    tw_dtype sum = op->results[0]->type.dtype;
    tw_dtype left = op->operands[0]->type.dtype;
    const char *sum_type = sum == TW_I32 ? "s32" : "f32";
    tw_gen_use(g, sum == TW_F32 && tw_dtype_bits(left) == 8 ? TW_CHIP_FP8_MMA : TW_CHIP_MMA);
    return tw_format(g->c, "mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s", tw_mma_depth(left),
                     sum_type, tw_mma_type(left), tw_mma_type(op->operands[1]->type.dtype),
                     sum_type);
}

static void multiply_fragments(tw_generator *g, const tw_op *op, const operand *operands,
                               const tw_tile *sums, uint32_t first_term)
{
    tw_type type = op->results[0]->type;
    int depth = tw_mma_depth(operands[0].dtype);
    const char *name = use_instruction(g, op);
    /* In a tile too small for these bits, the fragment repeats its rows or columns. */
    uint32_t columns = (uint32_t)type.shape[type.rank - 1];
    uint32_t next_column = columns > 1;
    uint32_t lower_rows = tw_axis_mask(type, type.rank - 2) & 8 * columns;
    uint32_t later_terms = first_term + (uint32_t)depth / 2;

    TW_EACH_INDEX (first, sums->layout.registers & ~next_column & ~lower_rows) {
        tw_reg *left[4];
        tw_reg *right[2];
        tw_reg *before[4];
        tw_reg *after[4];
        uint32_t places[4];
        for (int i = 0; i < 4; i++) {
            left[i] = fragment_word(g, &operands[0], first | (i & 1 ? lower_rows : 0),
                                    i & 2 ? later_terms : first_term);
            places[i] = first | (i & 1 ? next_column : 0) | (i & 2 ? lower_rows : 0);
            before[i] = tw_tile_at(sums, places[i]);
            after[i] = tw_code_register(g->code, TW_B32);
        }
        for (int i = 0; i < 2; i++)
            right[i] = fragment_word(g, &operands[1], first, i ? later_terms : first_term);
        tw_scale_operand scales[2] = {0};
        for (int side = 0; side < 2 && operands[side].scales; side++)
            scales[side] = tw_gen_scale_operand(g, operands[side].scales, first, first_term);
        tw_code_line(g->code, TW_LINE_REMOVABLE,
                     scales[0].word ? "%s %O, %R, %R, %R, %r, {%d, %d}, %r, {%d, %d}"
                                    : "%s %O, %R, %R, %R",
                     name, after, 4, left, 4, right, 2, before, 4, scales[0].word, scales[0].byte,
                     scales[0].lanes, scales[1].word, scales[1].byte, scales[1].lanes);
        for (int i = 0; i < 4; i++)
            *tw_tile_slot(sums, places[i]) = after[i];
    }
}

static void multiply_scalars(tw_generator *g, const tw_op *op, const operand *operands,
                             const tw_tile *sums, uint32_t term)
{
    tw_dtype dtype = op->results[0]->type.dtype;
    const char *name = dtype == TW_I32   ? "mad.lo.s32"
                       : dtype == TW_F32 ? "fma.rn.f32"
                                         : "fma.rn.f64";
    TW_EACH_INDEX (index, sums->layout.registers) {
        tw_reg **sum = tw_tile_slot(sums, index);
        tw_reg *next = tw_code_register(g->code, tw_kind_of(dtype));
        tw_code_line(g->code, TW_LINE_REMOVABLE, "%s %o, %r, %r, %r", name, next,
                     tw_tile_at(&operands[0].tile, operand_index(&operands[0], index, term)),
                     tw_tile_at(&operands[1].tile, operand_index(&operands[1], index, term)), *sum);
        *sum = next;
    }
}

void tw_gen_dot(tw_generator *g, const tw_op *op)
{
    if (tw_layouts_engine(g->layouts, op) == TW_DOT_WGMMA) {
        tw_gen_wgmma(g, op);
        return;
    }
    if (tw_is_tensor_product(g, op)) {
        tw_gen_tcgen05(g, op);
        return;
    }
    tw_dot_plan plan = tw_layout_of_dot(g->layouts, op);
    tw_tile sums = tw_gen_get(g, op->operands[2], &plan.result);
    sums = tw_tile_part(g, &sums, &plan.result, 0);
    operand operands[2];
    for (int side = 0; side < 2; side++)
        operands[side] = prepare_operand(g, op->operands[side], &plan.operands[side]);
    for (int side = 0; side < 2 && tw_dot_is_scaled(op); side++)
        operands[side].scales = tw_gen_mma_scales(g, op, &plan, side);

    uint32_t step = 1U << plan.step_bits;
    for (uint32_t term = 0; term < tw_dot_plan_depth(&plan); term++) {
        for (int side = 0; side < 2 && term % step == 0; side++)
            read_step(g, &operands[side], operand_index(&operands[side], 0, term));
        if (plan.engine == TW_DOT_SCALAR)
            multiply_scalars(g, op, operands, &sums, term);
        else if (term % step == 0)
            multiply_fragments(g, op, operands, &sums, term);
    }
    tw_gen_bind(g, op->results[0], &sums);
}
