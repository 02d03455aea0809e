/* Products by wgmma. Four warps make 64 rows by up to 256 columns in one instruction, which reads
   the right operand from shared memory, and the left one from there or from registers. It works on
   registers of its own, which nothing else may use between the fence and the wait. */
#include "nvidia/flights.h"

enum {
    GROUP_THREAD_BITS = TW_LANE_BITS + 2,
    FRAGMENT_WORDS = 4,
    MOST_COLUMN_BITS = 8,
    LOWER_ROWS = 8,
    SWIZZLE_AT = 62
};

typedef struct {
    tw_generator *g;
    const tw_op *dot;
    tw_dot_plan plan;
    tw_factor factors[2];
    tw_tile sums;
    tw_bit_list piece; /* the index bits of one instruction's sums, in its registers' order */
    int columns;       /* of one instruction */
    uint32_t groups[TW_THREAD_BITS]; /* the index bits that tell groups of four warps apart */
    tw_reg **fragments; /* of the left operand, by rows and then by step; NULL if it is shared */
} product;

static uint32_t row_mask(const product *p)
{
    return tw_axis_mask(p->dot->results[0]->type, 0);
}

static void plan_pieces(product *p)
{
    tw_type type = p->dot->results[0]->type;
    const tw_layout *layout = &p->plan.result;
    uint32_t columns = tw_bits_lowest(tw_axis_mask(type, 1), MOST_COLUMN_BITS);
    tw_bit_list_add(&p->piece, 1);
    tw_bit_list_add(&p->piece, LOWER_ROWS * (uint32_t)type.shape[1]);
    tw_bit_list_add(&p->piece, columns & layout->registers);
    p->columns = 2 << p->piece.count;
    for (int i = GROUP_THREAD_BITS; i < TW_THREAD_BITS; i++)
        p->groups[i] = layout->thread[i];
}

static uint32_t step_count(const product *p)
{
    return 1U << (p->plan.operands[0].depth.count - p->plan.step_bits);
}

static tw_reg **fragment_at(const product *p, uint32_t first, uint32_t step)
{
    uint32_t rows = tw_bits_gather(first, p->plan.result.registers & row_mask(p) & ~p->piece.mask);
    return p->fragments + (size_t)(rows * step_count(p) + step) * FRAGMENT_WORDS;
}

static void pack_fragments(product *p)
{
    tw_generator *g = p->g;
    const tw_dot_operand *left = &p->plan.operands[0];
    tw_dtype dtype = p->dot->operands[0]->type.dtype;
    tw_tile tile = tw_gen_get(g, p->dot->operands[0], &left->whole);
    p->fragments = TW_NEW_ARRAY(g->c, tw_reg *, tw_layout_size(&left->whole));
    tw_bit_list order = {0};
    while (tw_dtype_size(dtype) << order.count < TW_WORD_BYTES)
        tw_bit_list_add(&order, left->depth.bits[order.count]);
    tw_bit_list_add(&order, tw_view_apply(&left->of_result, p->piece.bits[1]));
    tw_bit_list_add(&order, left->depth.bits[p->plan.step_bits - 1]);

    TW_EACH_INDEX (first, p->plan.result.registers & row_mask(p) & ~p->piece.mask) {
        for (uint32_t step = 0; step < step_count(p); step++) {
            tw_reg **words = fragment_at(p, first, step);
            uint32_t index = tw_view_apply(&left->of_result, first) |
                             tw_bit_list_index(&left->depth, step << p->plan.step_bits);
            tw_gen_pack(g, &tile, dtype, index, &order, words);
            for (int i = 0; i < FRAGMENT_WORDS; i++)
                words[i] = tw_code_variable(g->code, words[i]);
        }
    }
}

static bool keeps_left_in_registers(const product *p)
{
    const tw_holding *holding = &p->g->holdings[p->factors[0].source->id];
    return holding->home && !tw_gen_is_outside_a_loop(p->g, holding) &&
           tw_layouts_has_fragments(p->g->layouts, p->dot);
}

static void prepare_operands(product *p)
{
    tw_generator *g = p->g;
    const tw_value *right = tw_rearranged_source(p->dot->operands[1], &(tw_view){0});
    const tw_staged *staged = g->holdings[right->id].staged;
    p->plan = tw_factors_plan(g->layouts, p->dot, staged ? &staged->arrangement : NULL);
    plan_pieces(p);
    for (int side = 0; side < 2; side++)
        p->factors[side] = tw_factor_of(p->dot, &p->plan, side);
    if (keeps_left_in_registers(p))
        pack_fragments(p);
    else
        tw_gen_stage_factor(g, &p->factors[0]);
    tw_gen_stage_factor(g, &p->factors[1]);
}

static tw_reg *descriptor(const product *p, int side, uint32_t first, uint32_t step)
{
    const tw_factor *factor = &p->factors[side];
    uint64_t swizzle = factor->line_bytes == 128 ? 1 : factor->line_bytes == 64 ? 2 : 3;
    return tw_gen_descriptor(p->g, factor, p->groups, first, step << p->plan.step_bits,
                             swizzle << SWIZZLE_AT);
}

typedef struct {
    tw_text text;
    TW_LIST(tw_reg *) registers;
} instruction;

static void add_registers(instruction *line, tw_reg *const *registers, int count)
{
    tw_text_add(&line->text, count > 1 ? "{" : "");
    for (int i = 0; i < count; i++) {
        tw_text_add(&line->text, i ? ", " : "");
        tw_text_add(&line->text, registers[i]->name);
        TW_PUSH(line->text.c, &line->registers, registers[i]);
    }
    tw_text_add(&line->text, count > 1 ? "}, " : ", ");
}

static void multiply_piece(const product *p, uint32_t first, uint32_t step, bool adds)
{
    tw_generator *g = p->g;
    tw_dtype left = p->dot->operands[0]->type.dtype;
    bool is_float = tw_dtype_is_float(left);
    instruction line = {.text = {.c = g->c}};
    tw_text_printf(&line.text, "wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s ", p->columns,
                   tw_mma_depth(left), is_float ? "f32" : "s32", tw_mma_type(left),
                   tw_mma_type(p->dot->operands[1]->type.dtype));
    tw_reg *sums[1 << (MOST_COLUMN_BITS - 1)];
    int count = p->columns / 2;
    for (int i = 0; i < count; i++)
        sums[i] = tw_tile_at(&p->sums, first | tw_bit_list_index(&p->piece, (uint32_t)i));
    add_registers(&line, sums, count);
    if (p->fragments)
        add_registers(&line, fragment_at(p, first, step), FRAGMENT_WORDS);
    for (int side = p->fragments != NULL; side < 2; side++)
        add_registers(&line, (tw_reg *[]){descriptor(p, side, first, step)}, 1);
    tw_text_add(&line.text, adds ? "1" : "0");
    tw_text_add(&line.text, is_float ? ", 1, 1" : "");
    for (int side = p->fragments != NULL; side < 2 && tw_dtype_size(left) == 2; side++)
        tw_text_add(&line.text, p->factors[side].is_transposed ? ", 1" : ", 0");
    tw_text_add(&line.text, ";");
    tw_code_verbatim(g->code, TW_LINE_EFFECT, tw_text_string(&line.text), line.registers.items, 0,
                     line.registers.count);
}

static const tw_flight *flight_of(const tw_generator *g, const tw_op *dot)
{
    for (int i = 0; g->flights && i < g->flights->products.count; i++)
        if (g->flights->products.items[i].dot == dot)
            return &g->flights->products.items[i];
    return NULL;
}

void tw_gen_wait_for_wgmma(tw_generator *g, int groups_left)
{
    tw_code_line(g->code, TW_LINE_EFFECT, "wgmma.wait_group.sync.aligned %d", groups_left);
}

void tw_gen_wgmma(tw_generator *g, const tw_op *dot)
{
    tw_gen_use(g, TW_CHIP_WGMMA);
    product p = {.g = g, .dot = dot};
    prepare_operands(&p);
    const tw_flight *flight = flight_of(g, dot);
    p.sums = flight ? g->flights->variables[flight->carried]
                    : tw_gen_variables(g, &p.plan.result, dot->results[0]->type.dtype);
    uint64_t addend = 0;
    bool starts_at_zero = tw_value_constant(dot->operands[2], &addend) && !addend;
    if (!starts_at_zero) {
        tw_tile first_sums = tw_gen_get(g, dot->operands[2], &p.plan.result);
        tw_gen_assign(g, &p.sums, &first_sums);
    }

    for (int side = p.fragments != NULL; side < 2; side++) {
        tw_gen_touch_factor(g, &p.factors[side]);
        if (flight)
            TW_PUSH(g->c, &g->flights->factors, p.factors[side]);
    }
    tw_code_line(g->code, TW_LINE_EFFECT, "wgmma.fence.sync.aligned");
    TW_EACH_INDEX (first, p.plan.result.registers & ~p.piece.mask)
        for (uint32_t step = 0; step < step_count(&p); step++)
            multiply_piece(&p, first, step, step || !starts_at_zero);
    tw_code_line(g->code, TW_LINE_EFFECT, "wgmma.commit_group.sync.aligned");
    if (!flight)
        tw_gen_wait_for_wgmma(g, 0);
    tw_gen_bind(g, dot->results[0], &p.sums);
}
