/* Reductions, scans and maps. A row's reduction keeps one running value per lane and ends with a
   tree, so its order depends only on the kernel and the target. */
#include "cpu/nest.h"
#include "pass/pass.h"

#include <math.h>

static tw_value **new_values(const tw_nest *n, int count)
{
    return TW_NEW_ARRAY(n->l->b->c, tw_value *, count);
}

static tw_value **run_scalar_region(tw_lowering *l, const tw_task *task, tw_value *const *arguments)
{
    const tw_values *parameters = &task->block->region->arguments;
    for (int i = 0; i < parameters->count; i++)
        l->scalars[parameters->items[i]->id] = arguments[i];
    l->lane_depth++;
    tw_value **yields = tw_lower_block(l, task->block);
    l->lane_depth--;
    return yields;
}

static tw_value **zero_vectors(tw_nest *n, const tw_op *op, tw_type shaped)
{
    tw_value **zeros = new_values(n, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        zeros[i] = tw_ir_constant(n->l->b, tw_type_shaped_like(op->results[i]->type, shaped), 0);
    return zeros;
}

/* Puts a vector in scratch past the plan's areas, where a loop can index it, and moves `offset` on.
 */
static tw_value *spill(tw_lowering *l, int64_t *offset, tw_value *vector)
{
    tw_value *address = tw_emit_scratch(l, *offset, vector->type.dtype);
    tw_emit_write(l, address, vector);
    *offset += tw_type_count(vector->type) * (int64_t)sizeof(uint64_t);
    if ((uint64_t)*offset > l->image->scratch_size)
        l->image->scratch_size = (uint64_t)*offset;
    return address;
}

/* Runs the task's region for each wanted lane, in order. The other lanes give zero. */
static tw_value **run_lanes(tw_nest *n, const tw_task *task, tw_value *const *vectors,
                            tw_value *wanted)
{
    tw_lowering *l = n->l;
    int argument_count = task->block->region->arguments.count;
    int64_t offset = l->plan->scratch_size;
    tw_value *flags = spill(l, &offset, wanted);
    tw_value **inputs = new_values(n, argument_count);
    for (int i = 0; i < argument_count; i++)
        inputs[i] = tw_value_uniform(vectors[i]) ? NULL : spill(l, &offset, vectors[i]);
    tw_value **results = zero_vectors(n, task->op, wanted->type);
    tw_value **outputs = new_values(n, task->op->result_count);
    for (int i = 0; i < task->op->result_count; i++)
        outputs[i] = spill(l, &offset, results[i]);

    tw_loop loop =
        tw_emit_loop(l, tw_emit_index(l, 0), tw_emit_index(l, wanted->type.shape[0]), 1, NULL, 0);
    tw_value *runs = tw_emit_read(l, tw_ir_binary(l->b, TW_OP_OFFSET, flags, loop.counter),
                                  tw_type_scalar(TW_BOOL));
    tw_ir_open(l->b, false);
    for (int i = 0; i < argument_count; i++) {
        tw_type element = tw_type_element(vectors[i]->type);
        inputs[i] = inputs[i]
                        ? tw_emit_read(l, tw_ir_binary(l->b, TW_OP_OFFSET, inputs[i], loop.counter),
                                       element)
                        : tw_value_uniform(vectors[i]);
    }
    tw_value **yields = run_scalar_region(l, task, inputs);
    for (int i = 0; i < task->op->result_count; i++)
        tw_emit_write(l, tw_ir_binary(l->b, TW_OP_OFFSET, outputs[i], loop.counter), yields[i]);
    tw_emit_branch_end(l, runs, false, NULL, NULL, 0);
    tw_emit_loop_end(l, &loop, NULL);

    for (int i = 0; i < task->op->result_count; i++)
        results[i] = tw_emit_read(l, outputs[i], results[i]->type);
    return results;
}

void tw_lower_map(tw_nest *n, const tw_task *task)
{
    tw_lowering *l = n->l;
    const tw_op *op = task->op;
    tw_value **vectors = new_values(n, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        vectors[i] = tw_nest_vector(n, op->operands[i]);
    tw_value *wanted = n->body->active;
    if (tw_map_is_guarded(op)) {
        wanted = tw_ir_binary(l->b, TW_OP_AND, wanted, vectors[0]);
        vectors[0] = tw_emit_truth(l, true);
    }
    tw_value **results = zero_vectors(n, op, wanted->type);
    if (!tw_value_equals(wanted, 0)) {
        tw_value *any = tw_emit_op(l, TW_OP_ANY, tw_type_scalar(TW_BOOL), &wanted);
        tw_ir_open(l->b, false);
        results =
            tw_emit_branch_end(l, any, !tw_op_effects(op), run_lanes(n, task, vectors, wanted),
                               results, op->result_count);
    }
    for (int i = 0; i < op->result_count; i++) {
        tw_index index = tw_nest_index(n, op->results[i]->type);
        bool has_lanes = index.lane_axis != TW_NO_LANES;
        tw_site_put(l->b->c, has_lanes ? &n->body->vectors : &n->elements, op->results[i], &index,
                    results[i]);
    }
}

static bool ignores_nan(const tw_op *combiner)
{
    return combiner && tw_dtype_is_float(combiner->results[0]->type.dtype) &&
           (combiner->code == TW_OP_MIN || combiner->code == TW_OP_MAX);
}

/* The bits of the value that leaves every other unchanged, if one is known. */
static bool find_identity(const tw_op *op, uint64_t *bits)
{
    const tw_op *combiner = tw_op_simple_combiner(op);
    if (!combiner)
        return false;
    tw_dtype dtype = combiner->results[0]->type.dtype;
    bool is_float = tw_dtype_is_float(dtype);
    switch (combiner->code) {
    case TW_OP_ADD:
    case TW_OP_OR:
    case TW_OP_XOR:
        *bits = is_float ? tw_float_encode(dtype, -0.0) : 0;
        return true;
    case TW_OP_MUL:
        *bits = is_float ? tw_float_encode(dtype, 1) : 1;
        return true;
    case TW_OP_AND:
        *bits = UINT64_MAX;
        return true;
    case TW_OP_MIN:
        *bits = is_float ? tw_float_encode(dtype, NAN) : tw_integer_highest(dtype);
        return true;
    case TW_OP_MAX:
        *bits = is_float ? tw_float_encode(dtype, NAN) : tw_integer_lowest(dtype);
        return true;
    default:
        return false;
    }
}

static bool is_straight(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (!tw_op_has(op, TW_ELEMENTWISE))
            return false;
    }
    return true;
}

/* Combines `earlier` with `later` in the wanted lanes, and gives `otherwise` in the rest. */
static tw_value **combine(tw_nest *n, const tw_task *task, tw_value *const *earlier,
                          tw_value *const *later, tw_value *wanted, tw_value *const *otherwise)
{
    tw_lowering *l = n->l;
    const tw_op *op = task->op;
    int count = op->result_count;
    tw_value **arguments = new_values(n, 2 * count);
    for (int i = 0; i < count; i++) {
        arguments[i] = earlier[i];
        arguments[count + i] = later[i];
    }
    tw_value **results = new_values(n, count);
    const tw_op *combiner = tw_op_simple_combiner(op);
    if (op->code == TW_OP_REDUCE && ignores_nan(combiner))
        results[0] =
            tw_lower_float_extreme(l->b, combiner->code == TW_OP_MAX, earlier[0], later[0]);
    else if (wanted->type.rank == 0 || is_straight(op->regions[0]))
        results = run_scalar_region(l, task, arguments);
    else
        results = run_lanes(n, task, arguments, wanted);
    for (int i = 0; i < count; i++)
        results[i] = tw_ir_select(l->b, wanted, tw_ir_broadcast(l->b, results[i], wanted->type),
                                  otherwise[i]);
    return results;
}

int tw_task_carried_count(const tw_task *task)
{
    const tw_op *op = task->op;
    if (!op || (op->code != TW_OP_REDUCE && op->code != TW_OP_SCAN))
        return 0;
    return op->attributes[0] == tw_lane_axis(op->operands[0]->type) ? op->result_count : 0;
}

void tw_combine_begin(tw_nest *n, const tw_task *task, tw_value **carried)
{
    uint64_t identity = 0;
    find_identity(task->op, &identity);
    for (int i = 0; i < task->op->result_count; i++) {
        tw_value *start =
            tw_ir_constant(n->l->b, tw_type_element(task->op->operands[i]->type), identity);
        carried[i] = tw_emit_splat(n->l, start, n->lanes);
    }
}

/* The active lanes, unless `position` is 0 and so has nothing before it. */
static tw_value *active_unless_first(tw_nest *n, tw_value *position)
{
    tw_value *follows = tw_emit_splat(n->l, tw_emit_with(n->l, TW_OP_NE, position, 0), n->lanes);
    return tw_ir_binary(n->l->b, TW_OP_AND, n->body->active, follows);
}

static void copy_values(tw_value **to, tw_value *const *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

static void reduce_along_row(tw_nest *n, const tw_task *task, tw_value **vectors,
                             tw_value **carried)
{
    int count = task->op->result_count;
    uint64_t identity = 0;
    tw_value *wanted = n->body->active;
    tw_value **otherwise = carried;
    if (!find_identity(task->op, &identity)) {
        wanted = active_unless_first(n, n->body->position);
        otherwise = new_values(n, count);
        for (int i = 0; i < count; i++)
            otherwise[i] = tw_ir_select(n->l->b, n->body->active, vectors[i], carried[i]);
    }
    copy_values(carried, combine(n, task, carried, vectors, wanted, otherwise), count);
}

static void write_results(tw_nest *n, const tw_op *op, tw_value *const *vectors,
                          const tw_index *index)
{
    for (int i = 0; i < op->result_count; i++) {
        const tw_value *result = op->results[i];
        tw_area *area = tw_plan_tile(n->l->plan, result)->area;
        tw_kept_write(n, area, result->type, index, vectors[i]);
    }
}

/* In each group of twice `span` lanes, the upper half takes in the last lane of the lower. Until
   the last steps no lane moves far, which is the cheap kind of shuffle. */
static tw_value **double_span(tw_nest *n, const tw_task *task, tw_value **vectors, int span)
{
    tw_lowering *l = n->l;
    int count = task->op->result_count;
    int64_t *sources = TW_NEW_ARRAY(l->b->c, int64_t, n->lanes);
    int64_t *upper_halves = TW_NEW_ARRAY(l->b->c, int64_t, n->lanes);
    for (int lane = 0; lane < n->lanes; lane++) {
        sources[lane] = (lane & -2 * span) + span - 1;
        upper_halves[lane] = lane & span ? n->lanes + lane : lane;
    }
    tw_value **earlier = new_values(n, count);
    for (int i = 0; i < count; i++)
        earlier[i] = tw_emit_pick(l, vectors[i], vectors[i], sources, n->lanes);
    tw_value *wanted = n->body->active;
    if (!is_straight(task->op->regions[0])) {
        tw_value *half = tw_emit_with(l, TW_OP_AND, tw_ir_iota(l->b, n->lanes), span);
        wanted = tw_ir_binary(l->b, TW_OP_AND, wanted, tw_emit_with(l, TW_OP_NE, half, 0));
    }
    tw_value **results = combine(n, task, earlier, vectors, wanted, vectors);
    for (int i = 0; i < count; i++)
        results[i] = tw_emit_pick(l, vectors[i], results[i], upper_halves, n->lanes);
    return results;
}

static tw_value *last_lane(tw_nest *n, tw_value *vector)
{
    return tw_emit_shuffle(n->l, vector, vector, n->lanes - 1, 0, n->lanes);
}

/* Scans the vector, then adds all that came before it. */
static void scan_along_row(tw_nest *n, const tw_task *task, tw_value **vectors, tw_value **carried)
{
    const tw_op *op = task->op;
    for (int span = 1; span < n->lanes; span *= 2)
        vectors = double_span(n, task, vectors, span);
    uint64_t identity = 0;
    bool is_simple = find_identity(op, &identity);
    tw_value *wanted = is_simple ? n->body->active : active_unless_first(n, n->body->position);
    tw_value **results = combine(n, task, carried, vectors, wanted, vectors);
    if (is_simple) {
        /* The results' last lane again, so that the next vector does not wait for a shuffle. */
        tw_value *total = last_lane(n, vectors[0]);
        carried[0] = combine(n, task, carried, &total, wanted, carried)[0];
    } else {
        for (int i = 0; i < op->result_count; i++)
            carried[i] = last_lane(n, results[i]);
    }
    tw_index index = tw_nest_index(n, op->operands[0]->type);
    write_results(n, op, results, &index);
}

static tw_index without_axis(const tw_index *index, int rank, int axis)
{
    tw_index rest = {.lane_axis = index->lane_axis == axis
                                      ? TW_NO_LANES
                                      : index->lane_axis - (index->lane_axis > axis)};
    for (int i = 0; i + 1 < rank; i++)
        rest.at[i] = index->at[i < axis ? i : i + 1];
    return rest;
}

/* Along any other axis, the running values are the results so far, in scratch. */
static void combine_across_rows(tw_nest *n, const tw_task *task, tw_value **vectors)
{
    const tw_op *op = task->op;
    int axis = (int)op->attributes[0];
    tw_index index = tw_nest_index(n, op->operands[0]->type);
    tw_value *row = index.at[axis];
    if (op->code == TW_OP_REDUCE)
        index = without_axis(&index, op->operands[0]->type.rank, axis);
    tw_index previous = index;
    if (op->code == TW_OP_SCAN)
        previous.at[axis] = tw_emit_with(n->l, TW_OP_MAX, tw_emit_with(n->l, TW_OP_SUB, row, 1), 0);
    tw_value **so_far = new_values(n, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        so_far[i] = tw_kept_read(n, op->results[i], &previous);
    write_results(n, op, combine(n, task, so_far, vectors, active_unless_first(n, row), vectors),
                  &index);
}

void tw_combine_vector(tw_nest *n, const tw_task *task, tw_value **carried)
{
    const tw_op *op = task->op;
    tw_index index = tw_nest_index(n, op->operands[0]->type);
    tw_value **vectors = new_values(n, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        vectors[i] = op->code == TW_OP_SCAN ? tw_kept_read(n, op->operands[i], &index)
                                            : tw_nest_vector(n, op->operands[i]);
    }
    if (tw_task_carried_count(task) == 0)
        combine_across_rows(n, task, vectors);
    else if (op->code == TW_OP_SCAN)
        scan_along_row(n, task, vectors, carried);
    else
        reduce_along_row(n, task, vectors, carried);
}

static tw_value *half_of(tw_lowering *l, tw_value *vector, int first, int lanes)
{
    return lanes > 1 ? tw_emit_shuffle(l, vector, vector, first, 1, lanes)
                     : tw_emit_extract(l, vector, first);
}

void tw_combine_end(tw_nest *n, const tw_task *task, tw_value **carried)
{
    tw_lowering *l = n->l;
    const tw_op *op = task->op;
    if (op->code == TW_OP_SCAN)
        return;
    tw_value **low = new_values(n, op->result_count);
    tw_value **high = new_values(n, op->result_count);
    for (int half = n->lanes / 2; half >= 1; half /= 2) {
        for (int i = 0; i < op->result_count; i++) {
            low[i] = half_of(l, carried[i], 0, half);
            high[i] = half_of(l, carried[i], half, half);
        }
        /* A row shorter than a vector still fills more than half of it. */
        tw_value *filled = tw_ir_integer(l->b, tw_type_with_dtype(low[0]->type, TW_BOOL), 1);
        if (2 * half > n->length)
            filled = tw_emit_with(l, TW_OP_LT, tw_ir_iota(l->b, half), n->length - half);
        carried = combine(n, task, low, high, filled, low);
    }
    tw_index whole = tw_nest_index(n, op->operands[0]->type);
    tw_index index = without_axis(&whole, op->operands[0]->type.rank, whole.lane_axis);
    if (op->results[0]->type.rank > 0) {
        write_results(n, op, carried, &index);
        return;
    }
    for (int i = 0; i < op->result_count; i++)
        l->scalars[op->results[i]->id] = carried[i];
}
