/* `dot`. An operand that is a load goes to the routine straight from memory if, at run time, its
   addresses are affine and its mask is a box. Otherwise it is staged in scratch. */
#include "cpu/nest.h"
#include "device/cpu_abi.h"

enum {
    /* The fields of a tw_matrix. */
    DATA,
    DTYPE,
    ROW_STRIDE,
    COLUMN_STRIDE,
    LIVE_ROWS,
    LIVE_COLUMNS,
    LIFETIME,
    MATRIX_FIELDS
};

_Static_assert(sizeof(tw_matrix) == MATRIX_FIELDS * sizeof(int64_t), "tw_matrix has these fields");

/* A matrix's first element, and its neighbours along each axis. */
typedef struct {
    tw_index at[3];
} corner;

typedef struct {
    tw_nest n;
    tw_type shape;
    tw_value *holds;
    tw_map visited;
} affine_test;

static void require(affine_test *t, tw_opcode code, tw_value *x, tw_value *y)
{
    tw_builder *b = t->n.l->b;
    t->holds = tw_ir_binary(b, TW_OP_AND, t->holds, tw_ir_binary(b, code, x, y));
}

static tw_value *wide_element(affine_test *t, const tw_value *tile, const tw_index *index)
{
    tw_value *element = tw_nest_value(&t->n, tile, index);
    if (element->type.dtype == TW_POINTER)
        return tw_ir_bitcast(t->n.l->b, element, tw_type_scalar(TW_I64));
    return tw_ir_cast(t->n.l->b, element, TW_I64);
}

/* Requires that an affine integer tile, continued exactly from its corner, stays in range. */
static void require_range(affine_test *t, const tw_value *tile, const corner *c, tw_value *least,
                          tw_value *most)
{
    tw_lowering *l = t->n.l;
    tw_value *first = wide_element(t, tile, &c->at[0]);
    tw_value *low = first;
    tw_value *high = first;
    for (int i = 0; i < TW_COUNT_OF(c->at); i++) {
        /* Keeps the products below from overflowing. */
        tw_value *element = tw_ir_cast(l->b, wide_element(t, tile, &c->at[i]), TW_U64);
        if (tw_dtype_bits(tile->type.dtype) == 64)
            require(t, TW_OP_LT, element, tw_ir_integer(l->b, element->type, INT64_C(1) << 36));
    }
    for (int axis = 0; axis < 2; axis++) {
        tw_value *stride =
            tw_ir_binary(l->b, TW_OP_SUB, wide_element(t, tile, &c->at[1 + axis]), first);
        tw_value *reach = tw_emit_with(l, TW_OP_MUL, stride, t->shape.shape[axis] - 1);
        low = tw_ir_binary(l->b, TW_OP_ADD, low, tw_emit_with(l, TW_OP_MIN, reach, 0));
        high = tw_ir_binary(l->b, TW_OP_ADD, high, tw_emit_with(l, TW_OP_MAX, reach, 0));
    }
    require(t, TW_OP_LE, least, low);
    require(t, TW_OP_LE, high, most);
}

static void require_one_period(affine_test *t, const tw_op *op, const corner *c)
{
    tw_lowering *l = t->n.l;
    tw_value *first = wide_element(t, op->operands[0], &c->at[0]);
    tw_value *period = wide_element(t, op->operands[1], &c->at[0]);
    require(t, TW_OP_LE, tw_emit_index(l, 0), first);
    require(t, TW_OP_LT, tw_emit_index(l, 0), period);
    tw_value *phase = tw_ir_binary(l->b, TW_OP_REM, first, tw_emit_with(l, TW_OP_MAX, period, 1));
    tw_value *least = tw_ir_binary(l->b, TW_OP_SUB, first, phase);
    require_range(t, op->operands[0], c, least,
                  tw_emit_with(l, TW_OP_SUB, tw_ir_binary(l->b, TW_OP_ADD, least, period), 1));
}

static void require_affine(affine_test *t, const tw_value *tile, const corner *c)
{
    tw_lowering *l = t->n.l;
    if (tw_type_count(tile->type) == 1 || tw_value_uniform(tile->op->results[0]))
        return;
    /* The same tile may be met along either axis; its neighbour along the rows tells which. */
    if (tw_site_get(&t->visited, tile, &c->at[1]))
        return;
    tw_site_put(l->b->c, &t->visited, tile, &c->at[1], t->holds);
    const tw_op *op = tile->op;
    corner source = *c;
    for (int i = 0; tw_op_is_view(op) && i < TW_COUNT_OF(c->at); i++)
        source.at[i] = tw_index_through(op, &c->at[i]);
    for (int i = 0; i < op->operand_count; i++) {
        tw_dtype dtype = op->operands[i]->type.dtype;
        require_affine(t, op->operands[i], &source);
        if (tw_needs_no_wrap(op, i) && tw_dtype_bits(dtype) < 64)
            require_range(t, op->operands[i], c,
                          tw_emit_index(l, (int64_t)tw_integer_lowest(dtype)),
                          tw_emit_index(l, (int64_t)tw_integer_highest(dtype)));
    }
    if (op->code == TW_OP_DIV || op->code == TW_OP_REM)
        require_one_period(t, op, c);
}

/* Whether a bound of the whole matrix only tells its elements apart along the other axis. */
static bool belongs_across(const tw_addresses *addresses, const tw_site *bound)
{
    int axis = bound->index.lane_axis;
    return bound->tile->type.rank == 2 && axis != TW_NO_LANES &&
           tw_progress_along(addresses, bound->tile, axis).kind == TW_INVARIANT &&
           tw_progress_along(addresses, bound->tile, 1 - axis).kind != TW_INVARIANT;
}

/* How many rows or columns the mask lets through, requiring that they are the first ones. */
static tw_value *live_length(affine_test *t, const tw_value *mask, int axis)
{
    tw_lowering *l = t->n.l;
    t->n.length = t->shape.shape[axis];
    tw_index index = {.lane_axis = t->n.length > 1 ? axis : TW_NO_LANES};
    tw_sites bounds = tw_mask_bounds(&t->n, mask, &index);
    tw_masked own = {.mask = {mask, index}};
    for (int i = 0; i < bounds.count; i++) {
        if (!belongs_across(l->plan->addresses, &bounds.items[i]))
            TW_PUSH(l->b->c, &own.bounds, bounds.items[i]);
    }
    tw_survey survey = {.masks = {.items = &own, .count = own.bounds.count > 0}};
    tw_run run = tw_run_from(&t->n, &survey, tw_emit_index(l, 0));
    require(t, TW_OP_EQ, run.end, tw_emit_index(l, t->n.length));
    if (run.full_start)
        require(t, TW_OP_LE, run.full_start, tw_emit_index(l, 0));
    return run.full_end;
}

/* Fills in a tw_matrix for the load's own memory, and returns whether that describes it. */
static tw_value *describe_memory(tw_lowering *l, const tw_step *step, const tw_op *load,
                                 tw_value **fields)
{
    const tw_value *pointers = load->operands[TW_ACCESS_POINTER];
    tw_type type = load->results[0]->type;
    affine_test t = {.n = {.l = l, .step = step, .row = l->b->region},
                     .shape = type,
                     .holds = tw_emit_truth(l, true)};
    corner c = {
        {{.lane_axis = TW_NO_LANES}, {.lane_axis = TW_NO_LANES}, {.lane_axis = TW_NO_LANES}}};
    for (int axis = 0; axis < 2; axis++) {
        c.at[1 + axis].at[axis] = type.shape[axis] > 1 ? tw_emit_index(l, 1) : NULL;
        tw_value *bytes = tw_ir_binary(l->b, TW_OP_SUB, wide_element(&t, pointers, &c.at[1 + axis]),
                                       wide_element(&t, pointers, &c.at[0]));
        fields[ROW_STRIDE + axis] =
            tw_emit_with(l, TW_OP_SHR, bytes, __builtin_ctzll(tw_dtype_size(type.dtype)));
        fields[LIVE_ROWS + axis] = live_length(&t, load->operands[TW_ACCESS_MASK], axis);
    }
    require_affine(&t, pointers, &c);
    bool may_change = tw_aliases_may_change(l->plan->aliases, pointers);
    fields[DATA] = tw_nest_value(&t.n, pointers, &c.at[0]);
    fields[DTYPE] = tw_emit_index(l, type.dtype);
    fields[LIFETIME] = tw_emit_index(l, may_change ? TW_LIVES_FOR_CALL : TW_LIVES_FOR_LAUNCH);
    return t.holds;
}

static tw_value *batch_address(tw_lowering *l, tw_area *area, tw_type type, tw_value *batch)
{
    int64_t each = (int64_t)type.shape[type.rank - 2] * type.shape[type.rank - 1];
    return tw_ir_binary(l->b, TW_OP_OFFSET, tw_emit_area(l, area, type.dtype),
                        tw_emit_with(l, TW_OP_MUL, batch, each));
}

static void describe_area(tw_lowering *l, tw_area *area, tw_type type, tw_value *batch,
                          tw_value **fields)
{
    fields[DATA] = batch_address(l, area, type, batch);
    fields[DTYPE] = tw_emit_index(l, type.dtype);
    fields[ROW_STRIDE] = tw_emit_index(l, type.shape[type.rank - 1]);
    fields[COLUMN_STRIDE] = tw_emit_index(l, 1);
    fields[LIVE_ROWS] = tw_emit_index(l, type.shape[type.rank - 2]);
    fields[LIVE_COLUMNS] = tw_emit_index(l, type.shape[type.rank - 1]);
    fields[LIFETIME] = tw_emit_index(l, TW_LIVES_FOR_CALL);
}

static void describe_load(tw_lowering *l, const tw_step *step, const tw_step *staging,
                          tw_value **fields)
{
    const tw_task *copy = staging->tasks.items[0];
    tw_value *in_place = describe_memory(l, step, copy->value->op, fields);
    if (tw_value_equals(in_place, 1))
        return;
    tw_value *must_stage = tw_ir_not(l->b, in_place);
    tw_value *staged[MATRIX_FIELDS];
    tw_ir_open(l->b, false);
    tw_lower_nest(l, staging);
    describe_area(l, copy->target, copy->value->type, tw_emit_index(l, 0), staged);
    tw_value **chosen = tw_emit_branch_end(l, must_stage, true, staged, fields, MATRIX_FIELDS);
    for (int i = 0; i < MATRIX_FIELDS; i++)
        fields[i] = staged[i] == fields[i] ? fields[i] : chosen[i];
}

static void exchange(tw_value **pair)
{
    tw_value *first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

static void describe_operand(tw_lowering *l, const tw_step *step, int operand, tw_value *batch,
                             tw_value **fields)
{
    bool transposed = false;
    const tw_value *source =
        tw_dot_source(step->tasks.items[0]->op->operands[operand], &transposed);
    if (step->staging[operand])
        describe_load(l, step, step->staging[operand], fields);
    else
        describe_area(l, tw_plan_tile(l->plan, source)->area, source->type, batch, fields);
    if (transposed) {
        exchange(&fields[ROW_STRIDE]);
        exchange(&fields[LIVE_ROWS]);
    }
}

/* Whether the product only adds, in place, to a tile that its loop carries and leaves alone. */
static bool only_accumulates(const tw_plan *plan, const tw_op *dot)
{
    const tw_value *addend = dot->operands[2];
    const tw_value *result = dot->results[0];
    const tw_region *body = dot->parent;
    if (addend->op || addend->region != body || result->type.rank != 2 ||
        body->owner->code != TW_OP_FOR)
        return false;
    return plan->use_counts[addend->id] == 1 && plan->use_counts[result->id] == 1 &&
           body->yields.items[addend->position - 1] == result &&
           tw_area_root(tw_plan_tile(plan, addend)->area) ==
               tw_area_root(tw_plan_tile(plan, result)->area);
}

static void lower_product(tw_lowering *l, const tw_step *step, tw_value *batch)
{
    const tw_op *op = step->tasks.items[0]->op;
    const tw_value *addend = op->operands[2];
    tw_type type = addend->type;
    tw_value *fields[sizeof(tw_product) / sizeof(int64_t)];
    tw_value **next = fields;
    for (int operand = 0; operand < 2; operand++, next += MATRIX_FIELDS)
        describe_operand(l, step, operand, batch, next);
    *next++ = tw_is_zero(addend)
                  ? tw_emit_index(l, 0)
                  : batch_address(l, tw_plan_tile(l->plan, addend)->area, type, batch);
    *next++ = batch_address(l, tw_plan_tile(l->plan, op->results[0])->area, type, batch);
    *next++ = tw_emit_index(l, type.shape[type.rank - 2]);
    *next++ = tw_emit_index(l, type.shape[type.rank - 1]);
    *next = tw_emit_index(l, op->operands[0]->type.shape[type.rank - 1]);
    tw_value *arguments[] = {l->context, tw_emit_record(l, fields, TW_COUNT_OF(fields))};
    tw_emit_call(l, only_accumulates(l->plan, op) ? "tw_cpu_dot_accumulate" : "tw_cpu_dot",
                 arguments, 2, false);
}

void tw_lower_dot(tw_lowering *l, const tw_step *step)
{
    const tw_op *op = step->tasks.items[0]->op;
    tw_type type = op->results[0]->type;
    if (type.rank == 2) {
        lower_product(l, step, tw_emit_index(l, 0));
    } else {
        tw_loop batches =
            tw_emit_loop(l, tw_emit_index(l, 0), tw_emit_index(l, type.shape[0]), 1, NULL, 0);
        lower_product(l, step, batches.counter);
        tw_emit_loop_end(l, &batches, NULL);
    }
    double bytes = (double)tw_type_count(type) * (double)tw_dtype_size(type.dtype);
    tw_lower_count_work(l, bytes / l->features->vector_bytes *
                               op->operands[0]->type.shape[type.rank - 1]);
}

void tw_lower_finish_dots(tw_lowering *l, const tw_block *body)
{
    TW_EACH_OP (op, body->region) {
        if (op->code == TW_OP_DOT && only_accumulates(l->plan, op)) {
            tw_value *arguments[] = {l->context, tw_emit_tile(l, op->results[0])};
            tw_emit_call(l, "tw_cpu_dot_finish", arguments, 2, false);
        }
    }
}
