/* Tests, at run time, how far along a row the facts of the address analysis hold. Everything is
   worked out from exact scalar values at the run's start, so a wrap merely ends a run. */
#include "cpu/nest.h"

#include <stdlib.h>

typedef struct {
    tw_nest *n;
    tw_value *start;
    /* Counts of elements from the start, or NULL while nothing limits them. */
    tw_value *length;
    tw_value *failing; /* before the lower bounds hold */
    tw_value *full;
    tw_value *live;
    bool restarts;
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

static void find_bounds(tw_nest *n, tw_sites *bounds, tw_map *visited, const tw_value *tile,
                        const tw_index *index)
{
    if (!tw_nest_computes(n, tile) || tw_value_equals(tile, 1) || revisits(n, visited, tile, index))
        return;
    const tw_op *op = tile->op;
    tw_progress progress = progress_at(n, tile, index);
    bool is_view = tw_op_is_view(op) && !tw_plan_tile(n->l->plan, tile)->reads_scratch;
    if (tw_progress_is_flat(progress) || (progress.kind == TW_BOUND && !is_view)) {
        TW_PUSH(n->l->b->c, bounds, (tw_site){tile, *index});
    } else if (is_view) {
        tw_index source = tw_index_through(op, index);
        find_bounds(n, bounds, visited, op->operands[0], &source);
    } else if (op->code == TW_OP_AND) {
        find_bounds(n, bounds, visited, op->operands[0], index);
        find_bounds(n, bounds, visited, op->operands[1], index);
    }
}

tw_sites tw_mask_bounds(tw_nest *n, const tw_value *mask, const tw_index *index)
{
    tw_sites bounds = {0};
    find_bounds(n, &bounds, &(tw_map){0}, mask, index);
    return bounds;
}

static void survey_access(tw_nest *n, tw_survey *survey, const tw_op *access, const tw_index *index)
{
    tw_nest_remark(n, access, index);
    const tw_value *pointers = access->operands[TW_ACCESS_POINTER];
    tw_progress progress = progress_at(n, pointers, index);
    if (tw_nest_is_dense(n, pointers, index) ||
        (tw_progress_is_flat(progress) && access->code == TW_OP_LOAD))
        TW_PUSH(n->l->b->c, &survey->pointers, (tw_site){pointers, *index});
    const tw_value *mask = access->operands[TW_ACCESS_MASK];
    tw_masked masked = {{mask, *index}, tw_mask_bounds(n, mask, index)};
    if (masked.bounds.count > 0)
        TW_PUSH(n->l->b->c, &survey->masks, masked);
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

/* high - low, or if that is far beyond the row's length either way, some other such number. */
static tw_value *difference(tw_nest *n, tw_value *low, tw_value *high)
{
    const int64_t far = INT64_C(1) << 60;
    tw_builder *b = n->l->b;
    if (tw_dtype_bits(low->type.dtype) < 64)
        return tw_ir_binary(b, TW_OP_SUB, tw_ir_cast(b, high, TW_I64), tw_ir_cast(b, low, TW_I64));
    tw_value *exact = tw_ir_cast(b, tw_ir_binary(b, TW_OP_SUB, high, low), TW_U64);
    tw_value *capped = tw_ir_cast(b, tw_emit_with(n->l, TW_OP_MIN, exact, far), TW_I64);
    return tw_ir_select(b, tw_ir_binary(b, TW_OP_LE, low, high), capped, tw_emit_index(n->l, -far));
}

/* How many elements stay within `slack` of the first when each moves by `step`; not positive if the
   slack is negative. */
static tw_value *count_within(tw_nest *n, tw_value *slack, int64_t step)
{
    return tw_emit_with(n->l, TW_OP_DIV, tw_emit_with(n->l, TW_OP_ADD, slack, step), step);
}

/* Folds `value` into a running minimum or maximum, which starts as NULL. */
static void tighten(tw_nest *n, tw_opcode code, tw_value **running, tw_value *value)
{
    *running = *running ? tw_ir_binary(n->l->b, code, *running, value) : value;
}

static tw_value *count_before_wrap(tw_nest *n, tw_value *first, int64_t step)
{
    tw_dtype dtype = first->type.dtype;
    tw_value *edge = tw_ir_constant(
        n->l->b, first->type, step > 0 ? tw_integer_highest(dtype) : tw_integer_lowest(dtype));
    return count_within(n, step > 0 ? difference(n, first, edge) : difference(n, edge, first),
                        llabs(step));
}

static void stop_at_wrap(run_search *s, const tw_value *tile, const tw_index *index)
{
    tw_nest *n = s->n;
    int64_t step = progress_at(n, tile, index).step;
    if (step == 0)
        return;
    tw_index origin = tw_index_fixed(index, tw_emit_index(n->l, 0));
    uint64_t known = 0;
    bool never_wraps =
        !tw_address_may_repeat(n->l->plan->addresses, tile) &&
        tw_value_constant(count_before_wrap(n, tw_nest_value(n, tile, &origin), step), &known) &&
        known >= (uint64_t)n->length;
    if (!never_wraps)
        tighten(n, TW_OP_MIN, &s->length, count_before_wrap(n, at_start(s, tile, index), step));
}

/* Division truncates toward zero, so anything but the plain case takes one element at a time. */
static tw_value *count_before_rollover(run_search *s, const tw_op *op, const tw_index *index)
{
    tw_lowering *l = s->n->l;
    int64_t period = tw_bit_period(op);
    if (period) {
        tw_value *phase =
            tw_emit_with(l, TW_OP_AND, at_start(s, op->operands[0], index), period - 1);
        return tw_ir_binary(l->b, TW_OP_SUB, tw_emit_index(l, period),
                            tw_ir_cast(l->b, phase, TW_I64));
    }
    tw_value *operands[] = {at_start(s, op->operands[0], index),
                            at_start(s, op->operands[1], index)};
    tw_value *zero = tw_ir_integer(l->b, operands[0]->type, 0);
    tw_value *plain = tw_ir_binary(l->b, TW_OP_AND, tw_ir_binary(l->b, TW_OP_LE, zero, operands[0]),
                                   tw_ir_binary(l->b, TW_OP_LT, zero, operands[1]));
    tw_op remainder = *op;
    remainder.code = TW_OP_REM;
    tw_value *left = difference(s->n, tw_lower_elementwise(l, &remainder, operands), operands[1]);
    return tw_ir_select(l->b, plain, left, tw_emit_index(l, 1));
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
    bool divides = op->code == TW_OP_DIV || op->code == TW_OP_REM || tw_bit_period(op);
    if (divides && progress_at(s->n, op->operands[0], index).step != 0) {
        tighten(s->n, TW_OP_MIN, &s->length, count_before_rollover(s, op, index));
        s->restarts = true;
    }
}

/* For how many elements from the run's start the bound keeps its first side: true for an upper
   bound, false for a lower one. `closing` is how fast its left side gains on its right. */
static tw_value *count_to_crossing(run_search *s, const tw_site *bound, int64_t closing)
{
    tw_lowering *l = s->n->l;
    if (closing == 0)
        return tw_ir_select(l->b, at_start(s, bound->tile, &bound->index),
                            tw_emit_index(l, s->n->length), tw_emit_index(l, 0));
    const tw_op *op = bound->tile->op;
    bool is_lower = closing < 0;
    tw_value *gap = difference(s->n, at_start(s, op->operands[is_lower], &bound->index),
                               at_start(s, op->operands[!is_lower], &bound->index));
    bool is_strict = (op->code == TW_OP_LT) != is_lower;
    return count_within(s->n, tw_emit_with(l, TW_OP_SUB, gap, is_strict), llabs(closing));
}

static void apply_mask(run_search *s, const tw_masked *masked)
{
    tw_nest *n = s->n;
    tw_value *live = NULL;
    for (int i = 0; i < masked->bounds.count; i++) {
        const tw_site *bound = &masked->bounds.items[i];
        tw_value *const *sides = bound->tile->op->operands;
        limit_run(s, bound->tile, &bound->index);
        int64_t closing = 0;
        if (progress_at(n, bound->tile, &bound->index).kind == TW_BOUND)
            closing = progress_at(n, sides[0], &bound->index).step -
                      progress_at(n, sides[1], &bound->index).step;
        tw_value *count = count_to_crossing(s, bound, closing);
        uint64_t known = 0;
        if (closing >= 0)
            tighten(n, TW_OP_MIN, &live, count);
        else if (!tw_value_constant(count, &known) || (int64_t)known > 0)
            tighten(n, TW_OP_MAX, &s->failing, count);
    }
    if (live)
        tighten(n, TW_OP_MIN, &s->full, live);
    tighten(n, TW_OP_MAX, &s->live, live ? live : tw_emit_index(n->l, n->length));
}

static void apply_pointers(run_search *s, const tw_site *site)
{
    tw_nest *n = s->n;
    tw_builder *b = n->l->b;
    limit_run(s, site->tile, &site->index);
    tw_value *back = tw_emit_with(n->l, TW_OP_MUL, tw_ir_unary(b, TW_OP_NEG, s->start),
                                  progress_at(n, site->tile, &site->index).step);
    tw_site_put(b->c, &n->origins, site->tile, &site->index,
                tw_ir_binary(b, TW_OP_OFFSET, at_start(s, site->tile, &site->index), back));
}

/* The position `count` past the run's start, but at most `limit`. A NULL count has no bound. */
static tw_value *advanced(run_search *s, tw_value *count, tw_value *limit)
{
    tw_builder *b = s->n->l->b;
    return count ? tw_ir_binary(b, TW_OP_MIN, tw_ir_binary(b, TW_OP_ADD, s->start, count), limit)
                 : limit;
}

tw_run tw_run_from(tw_nest *n, const tw_survey *survey, tw_value *start)
{
    run_search s = {.n = n, .start = start};
    for (int i = 0; i < survey->pointers.count; i++)
        apply_pointers(&s, &survey->pointers.items[i]);
    for (int i = 0; i < survey->masks.count; i++)
        apply_mask(&s, &survey->masks.items[i]);
    tw_value *end = advanced(&s, s.length, tw_emit_index(n->l, n->length));
    return (tw_run){
        .end = end,
        .full_start = s.failing ? tw_ir_binary(n->l->b, TW_OP_ADD, start, s.failing) : NULL,
        .full_end =
            s.full ? tw_ir_binary(n->l->b, TW_OP_MAX, advanced(&s, s.full, end), start) : end,
        .live_end = s.live ? tw_ir_binary(n->l->b, TW_OP_ADD, start, s.live) : end,

        .restarts = s.restarts,
    };
}
