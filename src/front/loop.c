/* Loops. One over constants is unrolled. One over a range becomes `for`, or `while` if it can be
   left early; that carries a flag that stops it and, after `return`, the function's result. */
#include "front/carry.h"

typedef struct {
    tw_value *bounds[TW_FOR_CARRIED];
    int64_t attributes[2];
} counting;

/* A run-time loop under construction. */
typedef struct {
    const tw_node *node;
    const tw_loc *loc;
    tw_carry carry;
    tw_values initial;
    tw_values next;
    tw_region *test; /* NULL for a `for` op */
    tw_region *body;
    bool breaks;
    tw_ref result;       /* as the body leaves it; NULL if the body never returns */
    int result_position; /* of the flag that says so, which the result's values follow */
} attempt;

static tw_loop enter_loop(tw_front *f, const tw_node *node, const tw_region *region)
{
    if (node->others.count) {
        tw_front_locate(f, node->others.items[0]);
        tw_front_fail(f, "a kernel's loop cannot have `else`; set a flag and test it afterwards");
    }
    tw_front_spend(f, f->frame->variable_count / 4);
    return (tw_loop){node, region, TW_NEW_ARRAY(f->c, bool, f->frame->variable_count),
                     f->frame->loop};
}

/* Paths that left by `state` rejoin here, so what they lack has no value. */
static void rejoin(tw_front *f, const tw_loop *loop, int state)
{
    if (f->frame->variables[state] == &tw_false)
        return;
    f->frame->variables[state] = &tw_false;
    tw_front_spend(f, f->frame->variable_count / 4);
    for (int slot = 0; slot < f->frame->variable_count - TW_STATE_COUNT; slot++) {
        if (loop->voided[slot])
            *tw_variable(f, slot) = tw_object_unusable(
                f,
                "has no value after a run-time `break` or `continue`; give it one before the loop");
    }
}

static void run_unrolled(tw_front *f, const tw_node *node, tw_ref items)
{
    tw_loop loop = enter_loop(f, node, f->b.region);
    f->frame->loop = &loop;
    for (int i = 0; i < items->count && !tw_path_has_left(f); i++) {
        tw_branch guard = tw_guard_open(f);
        tw_bind_target(f, node->first, items->items[i]);
        tw_run_block(f, &node->items);
        rejoin(f, &loop, TW_STATE_CONTINUED);
        tw_guard_close(f, &guard);
    }
    rejoin(f, &loop, TW_STATE_BROKE);
    f->frame->loop = loop.outer;
}

static tw_dtype counter_dtype(const tw_ref bounds[TW_FOR_CARRIED])
{
    tw_dtype dtype = TW_BOOL;
    bool may_be_negative = false;
    for (int i = 0; i < TW_FOR_CARRIED; i++) {
        tw_wide known = -1;
        tw_object_known_integer(bounds[i], &known);
        may_be_negative |= known < 0 && tw_dtype_is_signed(bounds[i]->element.dtype);
        dtype = tw_common_dtype(dtype, bounds[i]->element.dtype);
    }
    if (dtype == TW_BOOL)
        return TW_I32;
    return may_be_negative && !tw_dtype_is_signed(dtype) ? TW_I64 : dtype;
}

static counting count_range(tw_front *f, tw_ref range)
{
    tw_ref bounds[TW_FOR_CARRIED];
    for (int i = 0; i < TW_FOR_CARRIED; i++) {
        bounds[i] = tw_to_tensor(f, range->items[i], "range");
        tw_type type = bounds[i]->value->type;
        if (!tw_dtype_is_integer(type.dtype) || tw_type_count(type) != 1)
            tw_front_fail(f, "the bounds of a range must be single integers, but one is %s",
                          tw_object_describe(f, range->items[i]));
    }
    tw_dtype dtype = counter_dtype(bounds);
    counting count = {0};
    for (int i = 0; i < TW_COUNT_OF(count.attributes); i++)
        count.attributes[i] = (int64_t)range->items[TW_FOR_CARRIED + i]->integer;
    for (int i = 0; i < TW_FOR_CARRIED; i++) {
        tw_value *value = tw_ir_cast(&f->b, bounds[i]->value, dtype);
        count.bounds[i] = tw_ir_reshape(&f->b, value, tw_type_scalar(dtype));
    }
    return count;
}

static void add_carried(tw_front *f, attempt *a)
{
    for (int i = 0; i < a->carry.initial.count; i++)
        TW_PUSH(f->c, &a->initial, a->carry.initial.items[i]);
}

/* Runs the body in the current region. Returns false, back outside it, if it must be run again. */
static bool run_body(tw_front *f, attempt *a, tw_value *counter)
{
    tw_loop loop = enter_loop(f, a->node, NULL);
    tw_carry_enter(f, &a->carry);
    if (counter)
        tw_bind_target(f, a->node->first, tw_tensor_of(f, counter));
    f->frame->loop = &loop;
    tw_run_block(f, &a->node->items);
    f->frame->loop = loop.outer;
    f->b.loc = a->loc;
    if (tw_carry_collect(f, &a->carry, loop.voided, &a->next))
        return true;
    f->b.region = a->body->outer;
    f->frame->variables = a->carry.entry;
    return false;
}

static bool try_for(tw_front *f, attempt *a, const counting *count)
{
    for (int i = 0; i < TW_FOR_CARRIED; i++)
        TW_PUSH(f->c, &a->initial, count->bounds[i]);
    add_carried(f, a);
    a->body = tw_front_open_region(f, true);
    if (!run_body(f, a, tw_ir_argument(&f->b, a->body, count->bounds[0]->type)))
        return false;
    tw_ir_close(&f->b, a->next.items, a->next.count);
    tw_op *op = tw_ir_for_with(&f->b, a->initial.items, count->attributes, a->body);
    tw_carry_finish(f, &a->carry, op->results);
    return true;
}

/* The number of trips as a u64, which cannot overflow. */
static tw_value *count_trips(tw_builder *b, const counting *count)
{
    tw_value *const *bounds = count->bounds;
    tw_type wide = tw_type_scalar(TW_U64);
    tw_value *zero = tw_ir_integer(b, bounds[0]->type, 0);
    tw_value *descends = tw_ir_binary(b, TW_OP_LT, bounds[TW_FOR_STEP], zero);
    tw_value *low = tw_ir_select(b, descends, bounds[TW_FOR_STOP], bounds[TW_FOR_START]);
    tw_value *high = tw_ir_select(b, descends, bounds[TW_FOR_START], bounds[TW_FOR_STOP]);
    tw_value *moves = tw_ir_binary(b, TW_OP_NE, bounds[TW_FOR_STEP], zero);
    tw_value *runs = tw_ir_binary(b, TW_OP_AND, moves, tw_ir_binary(b, TW_OP_LT, low, high));
    tw_value *step = tw_ir_cast(b, bounds[TW_FOR_STEP], TW_U64);
    tw_value *stride = tw_ir_select(b, descends, tw_ir_unary(b, TW_OP_NEG, step), step);
    tw_value *one = tw_ir_integer(b, wide, 1);
    tw_value *first = tw_ir_binary(b, TW_OP_ADD, tw_ir_cast(b, low, TW_U64), one);
    tw_value *span = tw_ir_binary(b, TW_OP_SUB, tw_ir_cast(b, high, TW_U64), first);
    tw_value *trips = tw_ir_binary(b, TW_OP_ADD, tw_ir_binary(b, TW_OP_DIV, span, stride), one);
    return tw_ir_select(b, runs, trips, tw_ir_integer(b, wide, 0));
}

static bool can_leave(const tw_node *node)
{
    return node->loop.breaks || node->loop.returns;
}

/* A `while` op first carries these, as far as it needs them. */
enum {
    STOPPED,
    COUNTER,
    TRIPS_LEFT
};

static tw_value *test_trips(tw_front *f, const attempt *a)
{
    tw_value *const *own = a->test->arguments.items;
    tw_value *zero = tw_ir_integer(&f->b, own[TRIPS_LEFT]->type, 0);
    tw_value *has_trips = tw_ir_binary(&f->b, TW_OP_NE, own[TRIPS_LEFT], zero);
    return tw_ir_binary(&f->b, TW_OP_AND, has_trips, tw_ir_not(&f->b, own[STOPPED]));
}

/* The condition may read memory, so it is skipped once the loop has been left. */
static tw_value *test_condition(tw_front *f, const attempt *a, tw_ref *condition)
{
    tw_region *stopped = NULL;
    tw_region *running = NULL;
    if (can_leave(a->node)) {
        stopped = tw_front_open_region(f, false);
        tw_ir_close(&f->b, (tw_value *[]){tw_tensor_condition(f, &tw_false)}, 1);
        running = tw_front_open_region(f, false);
    }
    *condition = tw_evaluate(f, a->node->first);
    f->b.loc = a->loc;
    if ((*condition)->kind != TW_OBJECT_TENSOR && !(*condition)->is_argument)
        *condition = tw_object_bool(tw_truth(f, *condition));
    tw_value *holds = tw_tensor_condition(f, *condition);
    if (!running)
        return holds;
    tw_ir_close(&f->b, &holds, 1);
    return tw_ir_if(&f->b, a->test->arguments.items[STOPPED], false, stopped, running)->results[0];
}

static tw_region *open_with_own_values(tw_front *f, const attempt *a, int count)
{
    tw_region *region = tw_front_open_region(f, true);
    for (int i = 0; i < count; i++)
        tw_ir_argument(&f->b, region, a->initial.items[i]->type);
    return region;
}

/* A result's type is known only after the body, so it is added to the finished regions. */
static void carry_result(tw_front *f, attempt *a)
{
    const tw_ref *state = f->frame->variables;
    int first = a->result_position = a->next.count;
    a->result = state[TW_STATE_RESULT];
    TW_PUSH(f->c, &a->next, tw_tensor_condition(f, state[TW_STATE_RETURNED]));
    tw_object_flatten(f, a->result, &a->next);
    f->b.region = a->body->outer;
    for (int i = first; i < a->next.count; i++) {
        tw_type type = a->next.items[i]->type;
        TW_PUSH(f->c, &a->initial, tw_ir_constant(&f->b, type, 0));
        tw_ir_argument(&f->b, a->test, type);
        tw_ir_argument(&f->b, a->body, type);
    }
    f->b.region = a->body;
}

static void finish_body(tw_front *f, attempt *a, const counting *count)
{
    const tw_ref *state = f->frame->variables;
    tw_value *const *own = a->body->arguments.items;
    a->breaks = state[TW_STATE_BROKE] != &tw_false;
    if (can_leave(a->node)) {
        tw_ref left =
            tw_apply_binary(f, TW_TOKEN_BAR, state[TW_STATE_BROKE], state[TW_STATE_RETURNED]);
        a->next.items[STOPPED] = tw_tensor_condition(f, left);
    }
    if (count) {
        tw_value *step = count->bounds[TW_FOR_STEP];
        tw_value *one = tw_ir_integer(&f->b, own[TRIPS_LEFT]->type, 1);
        a->next.items[COUNTER] = tw_ir_binary(&f->b, TW_OP_ADD, own[COUNTER], step);
        a->next.items[TRIPS_LEFT] = tw_ir_binary(&f->b, TW_OP_SUB, own[TRIPS_LEFT], one);
    }
    if (state[TW_STATE_RETURNED] != &tw_false)
        carry_result(f, a);
    tw_ir_close(&f->b, a->next.items, a->next.count);
}

/* `count` is NULL unless the source has a `for`. */
static bool try_while(tw_front *f, attempt *a, const counting *count)
{
    if (can_leave(a->node))
        TW_PUSH(f->c, &a->initial, tw_tensor_condition(f, &tw_false));
    if (count) {
        TW_PUSH(f->c, &a->initial, count->bounds[TW_FOR_START]);
        TW_PUSH(f->c, &a->initial, count_trips(&f->b, count));
    }
    int own_count = a->initial.count;
    a->next = (tw_values){TW_NEW_ARRAY(f->c, tw_value *, own_count), own_count, own_count};
    add_carried(f, a);

    a->test = open_with_own_values(f, a, own_count);
    tw_carry_enter(f, &a->carry);
    tw_ref condition = NULL;
    tw_value *holds = count ? test_trips(f, a) : test_condition(f, a, &condition);
    tw_ir_close(&f->b, &holds, 1);
    f->frame->variables = a->carry.entry;
    if (condition == &tw_false)
        return true;

    a->body = open_with_own_values(f, a, own_count);
    if (!run_body(f, a, count ? a->body->arguments.items[COUNTER] : NULL))
        return false;
    finish_body(f, a, count);
    tw_op *op = tw_ir_while(&f->b, a->initial.items, a->test, a->body);
    tw_carry_finish(f, &a->carry, op->results + own_count);
    if (a->result) {
        tw_value *const *values = op->results + a->result_position;
        tw_ref returned = tw_tensor_of(f, *values++);
        f->frame->variables[TW_STATE_RETURNED] = returned;
        f->frame->variables[TW_STATE_RESULT] = tw_object_rebuild(f, a->result, &values);
        if (condition == &tw_true && !a->breaks)
            tw_path_leave(f, TW_STATE_RETURNED);
    }
    return true;
}

/* Each failed attempt marks a variable of this call for good, so nested loops repeat only a few
   times in all. */
static void run_at_run_time(tw_front *f, const tw_node *node, const counting *count)
{
    const tw_loc *loc = f->b.loc;
    bool is_built = false;
    while (!is_built) {
        f->b.loc = loc;
        attempt a = {.node = node, .loc = loc, .carry = tw_carry_begin(f, node)};
        is_built = count && !can_leave(node) ? try_for(f, &a, count) : try_while(f, &a, count);
    }
}

void tw_run_for(tw_front *f, const tw_node *node)
{
    tw_ref iterable = tw_evaluate(f, node->second);
    tw_front_locate(f, node);
    if (iterable->kind != TW_OBJECT_RANGE) {
        run_unrolled(f, node, tw_items(f, iterable));
        return;
    }
    if (node->first->kind != TW_NODE_NAME)
        tw_front_fail(f, "a range gives one integer at a time; loop with a single name");
    counting count = count_range(f, iterable);
    run_at_run_time(f, node, &count);
}

void tw_run_while(tw_front *f, const tw_node *node)
{
    tw_front_locate(f, node);
    run_at_run_time(f, node, NULL);
}
