#include "nvidia/factors.h"

#include "nvidia/canonical.h"
#include "nvidia/scaled.h"

#include <string.h>

enum {
    /* A descriptor's fields count in units of 16 bytes. */
    UNIT_BITS = 4,
    FIELD_BITS = 14,
    LEADING_OFFSET_AT = 16,
    STRIDE_OFFSET_AT = 32,
    ATOM_BITS = 3
};

tw_factor tw_factor_of(const tw_op *dot, const tw_dot_plan *plan, int side)
{
    const tw_dot_operand *operand = &plan->operands[side];
    tw_type type = dot->operands[side]->type;
    tw_view view;
    tw_factor f = {.source = tw_rearranged_source(dot->operands[side], &view)};
    f.of_result = tw_view_then(&operand->of_result, &view);
    TW_EACH_BIT (bit, tw_index_mask(type) & ~operand->depth.mask)
        tw_bit_list_add(&f.rows, tw_view_apply(&view, bit));
    for (int i = 0; i < operand->depth.count; i++)
        tw_bit_list_add(&f.terms, tw_view_apply(&view, operand->depth.bits[i]));
    f.element_bytes = (int)tw_dtype_size(type.dtype);
    f.is_spread = operand->is_spread;
    bool has_pairs = tw_dot_is_scaled(dot) && type.dtype == TW_U8;
    f.may_be_transposed = !has_pairs && tw_engine_transposes(plan->engine, type.dtype) &&
                          f.element_bytes << f.rows.count > TW_VECTOR_BYTES;
    return f;
}

static void add_some(tw_bit_list *order, const tw_bit_list *bits, int count)
{
    for (int i = 0; i < count && i < bits->count; i++)
        tw_bit_list_add(order, bits->bits[i]);
}

tw_arrangement tw_factor_arrangement(const tw_factor *f, bool is_transposed)
{
    if (f->is_spread)
        return tw_canonical_spread(&f->terms, &f->rows);
    return is_transposed ? tw_canonical_arrangement(&f->rows, &f->terms, f->element_bytes)
                         : tw_canonical_arrangement(&f->terms, &f->rows, f->element_bytes);
}

bool tw_factor_fits(tw_factor *f, const tw_arrangement *arrangement)
{
    for (int is_transposed = 0; is_transposed <= f->may_be_transposed; is_transposed++) {
        tw_arrangement wanted = tw_factor_arrangement(f, is_transposed);
        if (arrangement->alignment < wanted.alignment ||
            memcmp(arrangement->columns, wanted.columns, sizeof wanted.columns) != 0)
            continue;
        f->is_transposed = is_transposed;
        f->line_bytes = wanted.alignment / TW_ATOM_LINES;
        return true;
    }
    return false;
}

tw_dot_plan tw_factors_plan(tw_layouts *layouts, const tw_op *dot, const tw_arrangement *right)
{
    tw_dot_plan plan = tw_layout_of_dot(layouts, dot);
    tw_dot_plan in_order = tw_dot_plan_make(dot, plan.engine, &plan.result, NULL);
    tw_factor factor = tw_factor_of(dot, &in_order, 1);
    return right && tw_factor_fits(&factor, right) ? in_order : plan;
}

/* A warp takes whole sectors from four terms, and writes to every bank once. */
tw_layout tw_factor_word_layout(const tw_factor *f, int thread_bits)
{
    tw_bit_list order = {0};
    add_some(&order, &f->rows, ATOM_BITS);
    add_some(&order, &f->terms, f->terms.count);
    add_some(&order, &f->rows, f->rows.count);
    return tw_layout_blocked(&order, 0, thread_bits);
}

tw_layout tw_factor_spread_layout(const tw_factor *f, int thread_bits)
{
    tw_bit_list order = {0};
    add_some(&order, &f->terms, f->terms.count);
    add_some(&order, &f->rows, f->rows.count);
    return tw_layout_blocked(&order, TW_SPREAD_RUN_BITS, thread_bits);
}

/* A block is a word of rows by a vector of terms, or by fewer if there are threads to spare. */
tw_layout tw_factor_block_layout(const tw_factor *f, int thread_bits)
{
    int word_bits = tw_bit_position((uint32_t)(TW_WORD_BYTES / f->element_bytes));
    int term_bits = tw_bit_position((uint32_t)(TW_VECTOR_BYTES / f->element_bytes));
    while (term_bits > word_bits &&
           word_bits + term_bits + thread_bits > f->rows.count + f->terms.count)
        term_bits--;
    tw_bit_list order = {0};
    add_some(&order, &f->rows, word_bits);
    add_some(&order, &f->terms, term_bits);
    int block_bits = order.count;
    add_some(&order, &f->rows, ATOM_BITS);
    add_some(&order, &f->terms, tw_bit_position((uint32_t)(TW_PASS_BYTES / f->element_bytes)));
    add_some(&order, &f->rows, f->rows.count);
    add_some(&order, &f->terms, f->terms.count);
    return tw_layout_blocked(&order, block_bits, thread_bits);
}

static tw_arrangement easiest_to_write(const tw_generator *g, const tw_factor *f,
                                       const tw_layout *writer)
{
    tw_arrangement straight = tw_factor_arrangement(f, false);
    if (!f->may_be_transposed)
        return straight;
    tw_arrangement transposed = tw_factor_arrangement(f, true);
    bool by_matrices = tw_gen_stores_matrices(g, writer);
    bool is_easier = tw_transfer_cost(&transposed, writer, by_matrices) <
                     tw_transfer_cost(&straight, writer, by_matrices);
    return is_easier ? transposed : straight;
}

void tw_gen_stage_factor(tw_generator *g, tw_factor *f)
{
    tw_holding *holding = &g->holdings[f->source->id];
    for (f->staged = holding->staged; f->staged; f->staged = f->staged->other)
        if (tw_factor_fits(f, &f->staged->arrangement))
            return;
    bool is_turned = holding->staged && !holding->home;
    tw_layout writer =
        is_turned ? tw_factor_block_layout(f, g->thread_bits) : tw_gen_own_layout(g, f->source);
    if (is_turned && f->is_spread && f->terms.bits[0] == holding->staged->arrangement.run.bits[0])
        writer = tw_factor_spread_layout(f, g->thread_bits);
    tw_arrangement arrangement = easiest_to_write(g, f, &writer);
    f->staged = tw_gen_stage(g, f->source, &writer, &arrangement);
    tw_factor_fits(f, &arrangement);
}

void tw_gen_touch_factor(tw_generator *g, const tw_factor *f)
{
    f->staged->shared->is_read_async = true;
    tw_code_touch(
        g->code,
        (tw_touch){.shared = f->staged->shared, .in_turn = f->staged->in_turn, .is_async = true});
}

/* The steps between atoms. A piece whose terms are consecutive lies within one cut. */
static uint64_t offset_fields(const tw_factor *f)
{
    uint64_t across = (uint64_t)TW_ATOM_LINES * (uint64_t)f->line_bytes;
    uint64_t along = f->is_transposed ? (uint64_t)f->line_bytes << f->terms.count : TW_VECTOR_BYTES;
    return along >> UNIT_BITS << LEADING_OFFSET_AT | across >> UNIT_BITS << STRIDE_OFFSET_AT;
}

tw_reg *tw_gen_descriptor(tw_generator *g, const tw_factor *f, const uint32_t *thread,
                          uint32_t index, uint32_t term, uint64_t top_bits)
{
    tw_code *code = g->code;
    const tw_arrangement *arrangement = &f->staged->arrangement;
    uint32_t columns[TW_THREAD_BITS];
    for (int i = 0; i < TW_THREAD_BITS; i++)
        columns[i] = tw_arrangement_offset(arrangement, tw_view_apply(&f->of_result, thread[i]));
    /* The shuffle shows ptxas that a warp's lanes agree, so that it can use uniform registers. */
    tw_reg *own = tw_gen_shuffle(g, "idx", tw_gen_thread_term(g, columns), tw_code_word(code, 0));
    tw_reg *start = tw_code_value(code, TW_B32, "bfe.u32 %=, %r, %d, %d",
                                  tw_code_add(code, f->staged->base, own), UNIT_BITS, FIELD_BITS);
    uint32_t piece =
        tw_arrangement_offset(arrangement, tw_view_apply(&f->of_result, index) |
                                               tw_bit_list_index(&f->terms, term >> f->is_spread));
    uint64_t fixed = top_bits | offset_fields(f) | piece >> UNIT_BITS;
    tw_reg *halves[] = {tw_code_add(code, start, tw_code_word(code, (uint32_t)fixed)),
                        tw_code_word(code, (uint32_t)(fixed >> 32))};
    return tw_code_value(code, TW_B64, "mov.b64 %=, %R", halves, 2);
}
