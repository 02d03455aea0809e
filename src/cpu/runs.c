/* Tests, at run time, how far along a row the facts of the address analysis hold. Everything is
   worked out from exact scalar values at the run's start, so a wrap merely ends a run. */
#include "cpu/nest.h"

#include <stdlib.h>

typedef struct {
    tw_nest *n;
    tw_value *start;
    tw_value *room; /* u64: how many elements after the first belong to the run */
    tw_map visited;
} run_search;

static tw_progress progress_at(const tw_nest *n, const tw_value *tile, const tw_index *index)
{
    return tw_progress_along(n->l->plan->addresses, tile, index->lane_axis);
}

/* Marks the site, and says whether it was marked before. */
static bool revisits(tw_nest *n, tw_map *visited, const tw_value *tile, const tw_index *index)
{
    if (tw_site_get(visited, tile, index))
        return true;
    tw_site_put(n->l->b->c, visited, tile, index, n->l->scratch);
    return false;
}

static void find_bounds(tw_nest *n, tw_masked *masked, tw_map *visited, const tw_value *tile,
                        const tw_index *index)
{
    if (!tw_nest_computes(n, tile) || tw_value_equals(tile, 1) || revisits(n, visited, tile, index))
        return;
    const tw_op *op = tile->op;
    tw_progress progress = progress_at(n, tile, index);
    bool is_view = tw_op_is_view(op) && !tw_plan_tile(n->l->plan, tile)->reads_scratch;
    if (tw_progress_is_flat(progress) || (progress.kind == TW_BOUND && !is_view)) {
        TW_PUSH(n->l->b->c, &masked->bounds, (tw_site){tile, *index});
    } else if (is_view) {
        tw_index source = tw_index_through(op, index);
        find_bounds(n, masked, visited, op->operands[0], &source);
    } else if (op->code == TW_OP_AND) {
        find_bounds(n, masked, visited, op->operands[0], index);
        find_bounds(n, masked, visited, op->operands[1], index);
    }
}

void tw_survey_mask(tw_nest *n, tw_survey *survey, const tw_value *mask, const tw_index *index)
{
    tw_masked masked = {.mask = {mask, *index}};
    find_bounds(n, &masked, &(tw_map){0}, mask, index);
    if (masked.bounds.count > 0)
        TW_PUSH(n->l->b->c, &survey->masks, masked);
}

static void survey_access(tw_nest *n, tw_survey *survey, const tw_op *access, const tw_index *index)
{
    const tw_value *pointers = access->operands[TW_ACCESS_POINTER];
    tw_progress progress = progress_at(n, pointers, index);
    if (tw_progress_is_contiguous(progress) ||
        (tw_progress_is_flat(progress) && access->code == TW_OP_LOAD))
        TW_PUSH(n->l->b->c, &survey->pointers, (tw_site){pointers, *index});
    tw_survey_mask(n, survey, access->operands[TW_ACCESS_MASK], index);
}

/* Finds the vector loads that evaluating the tile will make. */
static void survey_tile(tw_nest *n, tw_survey *survey, tw_map *visited, const tw_value *tile,
                        const tw_index *index)
{
    if (index->lane_axis == TW_NO_LANES || !tw_nest_computes(n, tile) ||
        revisits(n, visited, tile, index))
        return;
    const tw_op *op = tile->op;
    if (tw_plan_tile(n->l->plan, tile)->reads_scratch) {
        if (op->code == TW_OP_GATHER)
            survey_tile(n, survey, visited, op->operands[1], index);
        return;
    }
    if (op->code == TW_OP_LOAD)
        survey_access(n, survey, op, index);
    tw_index source = tw_op_is_view(op) ? tw_index_through(op, index) : *index;
    for (int i = 0; i < op->operand_count; i++)
        survey_tile(n, survey, visited, op->operands[i], &source);
}

tw_survey tw_survey_nest(tw_nest *n)
{
    tw_survey survey = {0};
    tw_map visited = {0};
    for (int i = 0; i < n->step->tasks.count && n->length > 1; i++) {
        const tw_task *task = n->step->tasks.items[i];
        const tw_op *op = task->op;
        tw_index index = tw_nest_index(n, op ? op->operands[0]->type : task->value->type);
        if (!op)
            survey_tile(n, &survey, &visited, task->value, &index);
        for (int j = 0; op && op->code != TW_OP_SCAN && j < op->operand_count; j++)
            survey_tile(n, &survey, &visited, op->operands[j], &index);
        if (op && tw_op_has(op, TW_WRITES))
            survey_access(n, &survey, op, &index);
    }
    return survey;
}

static tw_value *at_start(run_search *s, const tw_value *tile, const tw_index *index)
{
    tw_index first = tw_index_fixed(index, s->start);
    return tw_nest_value(s->n, tile, &first);
}

/* high - low as a u64, given that it is not negative. */
static tw_value *distance(tw_builder *b, tw_value *low, tw_value *high)
{
    tw_dtype magnitude = tw_dtype_integer(tw_dtype_bits(low->type.dtype), false);
    return tw_ir_cast(b, tw_ir_cast(b, tw_ir_binary(b, TW_OP_SUB, high, low), magnitude), TW_U64);
}

static void limit_room(run_search *s, tw_value *room)
{
    s->room = tw_ir_binary(s->n->l->b, TW_OP_MIN, s->room, room);
}

/* How many steps the integer can take from `first` before it wraps. */
static tw_value *steps_to_wrap(tw_lowering *l, tw_value *first, int64_t step)
{
    tw_dtype dtype = first->type.dtype;
    tw_value *edge = tw_ir_constant(
        l->b, first->type, step > 0 ? tw_integer_highest(dtype) : tw_integer_lowest(dtype));
    tw_value *slack = step > 0 ? distance(l->b, first, edge) : distance(l->b, edge, first);
    return tw_emit_with(l, TW_OP_DIV, slack, llabs(step));
}

static void stop_at_wrap(run_search *s, const tw_value *tile, const tw_index *index)
{
    tw_lowering *l = s->n->l;
    int64_t step = progress_at(s->n, tile, index).step;
    if (step == 0)
        return;
    tw_index origin = tw_index_fixed(index, tw_emit_index(l, 0));
    uint64_t known = 0;
    bool never_wraps =
        !tw_address_may_repeat(l->plan->addresses, tile) &&
        tw_value_constant(steps_to_wrap(l, tw_nest_value(s->n, tile, &origin), step), &known) &&
        known >= (uint64_t)s->n->length;
    if (!never_wraps)
        limit_room(s, steps_to_wrap(l, at_start(s, tile, index), step));
}

/* Division truncates toward zero, so anything but the plain case takes one element at a time. */
static void stop_at_rollover(run_search *s, const tw_op *op, const tw_index *index)
{
    tw_lowering *l = s->n->l;
    tw_value *operands[] = {at_start(s, op->operands[0], index),
                            at_start(s, op->operands[1], index)};
    tw_value *zero = tw_ir_integer(l->b, operands[0]->type, 0);
    tw_value *plain = tw_ir_binary(l->b, TW_OP_AND, tw_ir_binary(l->b, TW_OP_LE, zero, operands[0]),
                                   tw_ir_binary(l->b, TW_OP_LT, zero, operands[1]));
    tw_op remainder = *op;
    remainder.code = TW_OP_REM;
    tw_value *phase = tw_lower_elementwise(l, &remainder, operands);
    tw_value *room = distance(l->b, phase, tw_emit_with(l, TW_OP_SUB, operands[1], 1));
    limit_room(s, tw_ir_select(l->b, plain, room, tw_ir_integer(l->b, room->type, 0)));
}

bool tw_needs_no_wrap(const tw_op *op, int operand)
{
    int bits = tw_dtype_bits(op->operands[operand]->type.dtype);
    if (op->code == TW_OP_CAST || op->code == TW_OP_OFFSET)
        return bits < tw_dtype_bits(op->results[0]->type.dtype);
    return op->code == TW_OP_DIV || op->code == TW_OP_REM || op->code == TW_OP_LT ||
           op->code == TW_OP_LE;
}

static void limit_run(run_search *s, const tw_value *tile, const tw_index *index)
{
    if (progress_at(s->n, tile, index).kind == TW_INVARIANT ||
        revisits(s->n, &s->visited, tile, index))
        return;
    const tw_op *op = tile->op;
    tw_index source = tw_op_is_view(op) ? tw_index_through(op, index) : *index;
    for (int i = 0; i < op->operand_count; i++) {
        limit_run(s, op->operands[i], &source);
        if (tw_needs_no_wrap(op, i))
            stop_at_wrap(s, op->operands[i], index);
    }
    if ((op->code == TW_OP_DIV || op->code == TW_OP_REM) &&
        progress_at(s->n, op->operands[0], index).step != 0)
        stop_at_rollover(s, op, index);
}

/* Narrows the counts, from the run's start, of elements where the bound holds and where it may. */
static void apply_bound(run_search *s, const tw_site *bound, tw_value **holds, tw_value **may_hold)
{
    tw_lowering *l = s->n->l;
    const tw_op *op = bound->tile->op;
    limit_run(s, bound->tile, &bound->index);
    int64_t closing = 0; /* how fast the left side gains on the right */
    if (progress_at(s->n, bound->tile, &bound->index).kind == TW_BOUND)
        closing = progress_at(s->n, op->operands[0], &bound->index).step -
                  progress_at(s->n, op->operands[1], &bound->index).step;

    tw_value *count = tw_emit_index(l, s->n->length);
    if (closing > 0) {
        tw_value *gap = distance(l->b, at_start(s, op->operands[0], &bound->index),
                                 at_start(s, op->operands[1], &bound->index));
        tw_value *further = tw_emit_with(
            l, TW_OP_DIV, tw_emit_with(l, TW_OP_SUB, gap, op->code == TW_OP_LT), closing);
        count = tw_ir_cast(
            l->b,
            tw_emit_with(l, TW_OP_ADD, tw_emit_with(l, TW_OP_MIN, further, s->n->length - 1), 1),
            TW_I64);
    }
    count = tw_ir_select(l->b, at_start(s, bound->tile, &bound->index), count, tw_emit_index(l, 0));
    *holds = *holds ? tw_ir_binary(l->b, TW_OP_MIN, *holds, count) : count;
    if (closing >= 0)
        *may_hold = *may_hold ? tw_ir_binary(l->b, TW_OP_MIN, *may_hold, count) : count;
}

tw_run tw_run_from(tw_nest *n, const tw_survey *survey, tw_value *start)
{
    tw_lowering *l = n->l;
    tw_builder *b = l->b;
    tw_value *length = tw_emit_index(l, n->length);
    tw_value *rest = tw_ir_binary(b, TW_OP_SUB, tw_emit_index(l, n->length - 1), start);
    run_search s = {.n = n, .start = start, .room = tw_ir_cast(b, rest, TW_U64)};
    for (int i = 0; i < survey->pointers.count; i++) {
        const tw_site *site = &survey->pointers.items[i];
        limit_run(&s, site->tile, &site->index);
        tw_value *back = tw_emit_with(l, TW_OP_MUL, tw_ir_unary(b, TW_OP_NEG, start),
                                      progress_at(n, site->tile, &site->index).step);
        tw_site_put(b->c, &n->origins, site->tile, &site->index,
                    tw_ir_binary(b, TW_OP_OFFSET, at_start(&s, site->tile, &site->index), back));
    }
    tw_value *full = NULL;
    tw_value *live = NULL;
    for (int i = 0; i < survey->masks.count; i++) {
        const tw_sites *bounds = &survey->masks.items[i].bounds;
        tw_value *holds = NULL;
        tw_value *may_hold = NULL;
        for (int j = 0; j < bounds->count; j++)
            apply_bound(&s, &bounds->items[j], &holds, &may_hold);
        may_hold = may_hold ? may_hold : length;
        full = full ? tw_ir_binary(b, TW_OP_MIN, full, holds) : holds;
        live = live ? tw_ir_binary(b, TW_OP_MAX, live, may_hold) : may_hold;
    }
    tw_run run = {
        .end = tw_emit_with(l, TW_OP_ADD,
                            tw_ir_binary(b, TW_OP_ADD, start, tw_ir_cast(b, s.room, TW_I64)), 1)};
    run.full_end =
        full ? tw_ir_binary(b, TW_OP_MIN, tw_ir_binary(b, TW_OP_ADD, start, full), run.end)
             : run.end;
    run.live_end = live ? tw_ir_binary(b, TW_OP_ADD, start, live) : run.end;
    return run;
}
