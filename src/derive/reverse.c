/* The way back: ops in the opposite order, each handing its results' gradients to its operands. */
#include "derive/reverse.h"

#include "derive/adjoints.h"
#include "derive/carry.h"
#include "derive/passes.h"
#include "derive/replay.h"
#include "derive/slopes.h"
#include "derive/tiles.h"

typedef struct {
    tw_builder *b;
    const tw_activity *activity;
    tw_replay *replay;
    tw_value **gradients; /* by old id; NULL for zero */
    tw_value **shadows;   /* by parameter: the worker's own copy, if it has one */
} puller;

static void pull_region(puller *p, const tw_region *region);

static void contribute(puller *p, const tw_value *old, tw_value *change)
{
    if (tw_varies(p->activity, old))
        p->gradients[old->id] = tw_change_add(p->b, p->gradients[old->id], change);
}

static tw_value *gradient_of(puller *p, const tw_value *old)
{
    return p->gradients[old->id] ? p->gradients[old->id] : tw_change_zero(p->b, old->type);
}

static tw_shadow_access access_through(const puller *p, const tw_value *pointer)
{
    const tw_derive_request *request = p->activity->request;
    tw_shadow_access access = TW_SHADOW_KEPT;
    for (int i = 0; i < request->parameter_count; i++) {
        if (tw_aliases_may_come_from(p->activity->aliases, pointer, i) &&
            request->parameters[i].access < access)
            access = request->parameters[i].access;
    }
    return access;
}

static void pull_load(puller *p, const tw_op *load, tw_value *change)
{
    tw_builder *b = p->b;
    const tw_primal *primal = &p->replay->primal;
    tw_value *mask = tw_primal_get(primal, load->operands[TW_ACCESS_MASK]);
    contribute(p, load->operands[TW_ACCESS_VALUE], tw_change_where(b, tw_ir_not(b, mask), change));
    if (!tw_access_is_shadowed(p->activity, load))
        return;
    const tw_value *pointer = load->operands[TW_ACCESS_POINTER];
    const tw_op *repeats = tw_value_defined_by(pointer, TW_OP_BROADCAST);
    if (repeats) {
        pointer = repeats->operands[0];
        change = tw_tile_reduce_to(b, TW_OP_ADD, tw_change_where(b, mask, change), pointer->type);
        mask = tw_tile_reduce_to(b, TW_OP_OR, tw_ir_cast(b, mask, TW_I32), pointer->type);
        mask = tw_ir_cast(b, mask, TW_BOOL);
    }
    tw_value *at = tw_pointer_rebase(primal, pointer, p->shadows);
    bool is_shared = access_through(p, pointer) == TW_SHADOW_SHARED;
    tw_tile_atomic(b, TW_ATOMIC_ADD, is_shared ? TW_SCOPE_DEVICE : TW_SCOPE_NONE, at, mask,
                   tw_ir_cast(b, change, at->type.pointee));
}

static tw_value *backwards(tw_builder *b, tw_value *tile)
{
    for (int axis = 0; axis < tile->type.rank; axis++)
        tile = tw_tile_flip(b, tile, axis);
    return tile;
}

/* Where lanes collide, a CPU keeps the last one's value, so that lane goes first. */
static tw_value *take_atomically(tw_builder *b, tw_value *at, tw_value *mask, tw_value *zero)
{
    return backwards(b, tw_tile_atomic(b, TW_ATOMIC_EXCHANGE, TW_SCOPE_DEVICE, backwards(b, at),
                                       backwards(b, mask), zero));
}

/* Of several stores to one element, only the one that is undone first gets its gradient. */
static void pull_write(puller *p, const tw_op *write)
{
    tw_builder *b = p->b;
    const tw_value *pointer = write->operands[TW_ACCESS_POINTER];
    const tw_value *value = write->operands[TW_ACCESS_VALUE];
    tw_value *at = tw_pointer_rebase(&p->replay->primal, pointer, p->shadows);
    tw_value *mask = tw_primal_get(&p->replay->primal, write->operands[TW_ACCESS_MASK]);
    tw_value *zero = tw_ir_constant(b, tw_type_with_dtype(value->type, at->type.pointee), 0);
    tw_shadow_access access =
        write->code == TW_OP_STORE ? access_through(p, pointer) : TW_SHADOW_KEPT;
    tw_value *change = access == TW_SHADOW_SHARED ? take_atomically(b, at, mask, zero)
                                                  : tw_ir_load(b, at, mask, zero, TW_LOAD_PLAIN);
    if (access == TW_SHADOW_OWNED)
        tw_ir_store(b, at, mask, zero);
    contribute(p, value, tw_ir_cast(b, change, tw_change_type(value->type).dtype));
}

/* The values from outside whose gradients a branch or loop may add to. */
static tw_values varying_captures(const puller *p, const tw_op *op)
{
    tw_compiler *c = p->b->c;
    tw_values all = {0};
    tw_values distinct = {0};
    tw_map seen = {0};
    tw_op_captures(c, op, &all);
    for (int i = 0; i < all.count; i++) {
        tw_value *value = all.items[i];
        if (!tw_varies(p->activity, value) || tw_map_get(&seen, &value->id, sizeof value->id))
            continue;
        tw_map_put(c, &seen, &value->id, sizeof value->id, value);
        TW_PUSH(c, &distinct, value);
    }
    return distinct;
}

/* The cursor, and then these values' gradients. */
static tw_values state_of(puller *p, const tw_values *old)
{
    tw_values state = {0};
    TW_PUSH(p->b->c, &state, p->replay->sweep->cursor);
    for (int i = 0; i < old->count; i++)
        TW_PUSH(p->b->c, &state, gradient_of(p, old->items[i]));
    return state;
}

static void set_state(puller *p, const tw_values *old, tw_value *const *state)
{
    p->replay->sweep->cursor = state[0];
    for (int i = 0; i < old->count; i++)
        p->gradients[old->items[i]->id] = state[i + 1];
}

static void pull_branch(puller *p, const tw_op *op)
{
    tw_builder *b = p->b;
    tw_value *condition = tw_primal_get(&p->replay->primal, op->operands[0]);
    tw_values outer = varying_captures(p, op);
    tw_value **before = TW_NEW_ARRAY(b->c, tw_value *, outer.count + 1);
    before[0] = p->replay->sweep->cursor;
    for (int i = 0; i < outer.count; i++)
        before[i + 1] = p->gradients[outer.items[i]->id];
    tw_region *arms[2];
    for (int which = 0; which < 2; which++) {
        const tw_region *old = op->regions[which];
        arms[which] = tw_ir_open(b, false);
        set_state(p, &outer, before);
        tw_replay_enter(p->replay, old, NULL);
        for (int i = 0; i < op->result_count; i++)
            contribute(p, old->yields.items[i], p->gradients[op->results[i]->id]);
        pull_region(p, old);
        tw_replay_leave(p->replay);
        tw_values after = state_of(p, &outer);
        tw_ir_close(b, after.items, after.count);
    }
    set_state(p, &outer, tw_ir_if(b, condition, op->attributes[0], arms[0], arms[1])->results);
}

static void pull_loop(puller *p, const tw_op *op)
{
    tw_builder *b = p->b;
    const tw_region *old = tw_loop_body(op);
    tw_value *trips = tw_replay_trips(p->replay, op);
    tw_values before = varying_captures(p, op);
    tw_values after = {0};
    for (int i = 0; i < before.count; i++)
        TW_PUSH(b->c, &after, before.items[i]);
    int first_carried = before.count;
    for (int i = 0; i < op->result_count; i++) {
        if (tw_varies(p->activity, op->results[i])) {
            TW_PUSH(b->c, &before, op->results[i]);
            TW_PUSH(b->c, &after, tw_loop_carried(old, i));
        }
    }

    tw_values initial = state_of(p, &before);
    tw_values operands = {0};
    TW_PUSH(b->c, &operands, tw_tile_index(b, 0));
    TW_PUSH(b->c, &operands, trips);
    TW_PUSH(b->c, &operands, tw_tile_index(b, 1));
    tw_value *last = tw_tile_with(b, TW_OP_SUB, trips, 1);
    tw_region *body = tw_ir_open(b, true);
    tw_value *undone = tw_ir_argument(b, body, trips->type);
    for (int i = 0; i < initial.count; i++) {
        TW_PUSH(b->c, &operands, initial.items[i]);
        tw_ir_argument(b, body, initial.items[i]->type);
    }
    set_state(p, &before, body->arguments.items + 1);
    tw_replay_enter(p->replay, old, tw_ir_binary(b, TW_OP_SUB, last, undone));
    for (int i = first_carried; i < before.count; i++)
        contribute(p, old->yields.items[before.items[i]->position],
                   gradient_of(p, before.items[i]));
    pull_region(p, old);
    tw_replay_leave(p->replay);
    tw_values next = state_of(p, &after);
    tw_ir_close(b, next.items, next.count);

    set_state(p, &before, tw_ir_for(b, operands.items, 1, body)->results);
    for (int i = first_carried; i < before.count; i++)
        contribute(p, tw_loop_initial(op, before.items[i]->position),
                   gradient_of(p, before.items[i]));
}

static void pull_op(puller *p, const tw_op *op)
{
    bool writes = tw_op_writes_shadowed(p->activity, op);
    tw_value *change = NULL;
    for (int i = 0; !change && i < op->result_count; i++)
        change = p->gradients[op->results[i]->id];
    if (!change && !writes)
        return;
    if (op->code == TW_OP_IF) {
        pull_branch(p, op);
    } else if (tw_op_is_control(op)) {
        pull_loop(p, op);
    } else if (writes) {
        pull_write(p, op);
    } else if (op->code == TW_OP_LOAD) {
        pull_load(p, op, change);
    } else {
        for (int i = 0; i < op->operand_count; i++) {
            if (tw_varies(p->activity, op->operands[i]) && !tw_op_is_flat_in(op, i))
                contribute(p, op->operands[i],
                           tw_adjoint_of_operand(&p->replay->primal, op, i, change));
        }
    }
}

static void pull_region(puller *p, const tw_region *region)
{
    const tw_loc *outer = p->b->loc;
    TW_EACH_OP_REVERSED (op, region) {
        p->b->loc = op->loc ? op->loc : outer;
        pull_op(p, op);
    }
    p->b->loc = outer;
}

static tw_value *share_of(tw_builder *b, tw_value *first, tw_value *spacing, tw_value *worker)
{
    return tw_ir_binary(b, TW_OP_OFFSET, first, tw_ir_binary(b, TW_OP_MUL, worker, spacing));
}

static tw_value **find_shadows(tw_sweep *sweep, tw_value *worker)
{
    const tw_derive_request *request = sweep->tape->activity->request;
    tw_value **shadows = TW_NEW_ARRAY(sweep->builder.c, tw_value *, request->parameter_count);
    for (int i = 0; i < request->parameter_count; i++) {
        const tw_derive_parameter *parameter = &request->parameters[i];
        if (parameter->shadow != TW_NO_PARAMETER)
            shadows[i] = tw_sweep_parameter(sweep, parameter->shadow);
        if (parameter->aide != TW_NO_PARAMETER && request->stage == TW_DERIVE_REVERSE)
            shadows[i] = share_of(&sweep->builder, shadows[i],
                                  tw_sweep_parameter(sweep, parameter->aide), worker);
    }
    return shadows;
}

static void add_to_scalars(puller *p, const tw_function *kernel)
{
    tw_value *always = tw_ir_integer(p->b, tw_type_scalar(TW_BOOL), 1);
    for (int i = 0; i < p->activity->request->parameter_count; i++) {
        tw_value *change = p->gradients[kernel->body->arguments.items[i]->id];
        if (change)
            tw_tile_atomic(p->b, TW_ATOMIC_ADD, TW_SCOPE_DEVICE, p->shadows[i], always,
                           tw_ir_cast(p->b, change, p->shadows[i]->type.pointee));
    }
}

static tw_sweep *build(tw_tape *tape)
{
    tw_sweep *sweep = tw_sweep_begin(tape, " (reverse)");
    tw_builder *b = &sweep->builder;
    tw_value *worker = tw_ir_cast(b, tw_ir_grid(b, TW_OP_PROGRAM_ID, 0), TW_I64);
    sweep->tape_base = share_of(b, tw_sweep_setting(sweep, TW_DERIVE_WORKSPACE),
                                tw_sweep_setting(sweep, TW_DERIVE_TAPE_BYTES), worker);
    puller p = {
        .b = b,
        .activity = tape->activity,
        .replay = tw_replay_begin(sweep),
        .gradients = TW_NEW_ARRAY(b->c, tw_value *, tape->value_count),
        .shadows = find_shadows(sweep, worker),
    };
    tw_sweep_programs(sweep, worker);
    pull_region(&p, tape->kernel->body);
    add_to_scalars(&p, tape->kernel);
    tw_sweep_close_programs(sweep);
    return sweep;
}

/* What the way back reads is known only once it has been built, so the first build is dropped. */
tw_tape *tw_reverse_plan_tape(const tw_activity *activity, const tw_function *kernel)
{
    tw_tape *tape = tw_tape_new(activity, kernel);
    build(tape);
    return tape;
}

tw_function *tw_derive_reverse(const tw_activity *activity, const tw_function *kernel)
{
    return tw_sweep_finish(build(tw_reverse_plan_tape(activity, kernel)));
}
