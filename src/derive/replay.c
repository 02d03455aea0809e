#include "derive/replay.h"

#include "derive/carry.h"
#include "derive/tiles.h"

static tw_value *get(void *data, tw_value *old);

static tw_value *after_trips(tw_replay *replay, tw_value *start, tw_value *step, tw_value *trips)
{
    tw_builder *b = replay->primal.b;
    tw_value *count = tw_ir_broadcast(b, tw_ir_cast(b, trips, start->type.dtype), start->type);
    return tw_ir_binary(b, TW_OP_ADD, get(replay, start),
                        tw_ir_binary(b, TW_OP_MUL, count, get(replay, step)));
}

/* What every trip adds to a carried integer, or NULL. */
static tw_value *steady_step(const tw_value *carried, int result)
{
    const tw_op *sum = tw_value_defined_by(carried->region->yields.items[result], TW_OP_ADD);
    if (!sum || tw_dtype_is_float(carried->type.dtype) || carried->type.dtype == TW_BOOL)
        return NULL;
    for (int i = 0; i < 2; i++) {
        if (sum->operands[i] == carried &&
            sum->operands[!i]->region->depth < carried->region->depth)
            return sum->operands[!i];
    }
    return NULL;
}

static tw_value *count_to(tw_replay *replay, const tw_replay_scope *scope, const tw_value *argument)
{
    const tw_op *loop = scope->old->owner;
    int result = argument->position - (loop->code == TW_OP_FOR);
    if (result < 0)
        return after_trips(replay, loop->operands[TW_FOR_START], loop->operands[TW_FOR_STEP],
                           scope->trip);
    tw_value *step = steady_step(argument, result);
    return step ? after_trips(replay, tw_loop_initial(loop, result), step, scope->trip) : NULL;
}

static bool can_repeat(const tw_replay *replay, const tw_op *op)
{
    return !tw_op_is_control(op) && !tw_sweep_disturbs(replay->sweep->tape->activity, op);
}

static void gather_inputs(tw_compiler *c, const tw_op *op, tw_values *inputs)
{
    for (int i = 0; i < op->operand_count; i++)
        TW_PUSH(c, inputs, op->operands[i]);
    tw_op_captures(c, op, inputs);
}

static tw_value *known(const tw_replay *replay, const tw_value *old)
{
    return old->region->outer ? replay->values[old->id] : replay->sweep->rewriter.copies[old->id];
}

/* Any inputs that it is computed from are known. */
static void make(tw_replay *replay, tw_value *old)
{
    tw_builder *b = replay->primal.b;
    const tw_replay_scope *scope = replay->scope;
    while (scope->old != old->region)
        scope = scope->outer;
    tw_region *current = b->region;
    const tw_loc *position = b->loc;
    b->region = scope->region;
    if (old->op && can_repeat(replay, old->op)) {
        tw_rewriter again = replay->sweep->rewriter;
        again.copies = replay->values;
        b->loc = old->op->loc;
        again.visit(&again, old->op);
    } else {
        bool is_argument = !old->op && old->id < replay->sweep->tape->kernel->value_count;
        tw_value *counted = is_argument ? count_to(replay, scope, old) : NULL;
        replay->values[old->id] =
            counted ? counted : tw_tape_read(replay->sweep->tape, b, scope->frame, old);
    }
    b->region = current;
    b->loc = position;
}

/* An unrolled chain of values may be too long to recurse through. */
static tw_value *get(void *data, tw_value *old)
{
    tw_replay *replay = data;
    tw_compiler *c = replay->primal.b->c;
    tw_values pending = {0};
    TW_PUSH(c, &pending, old);
    while (pending.count > 0) {
        tw_value *next = pending.items[pending.count - 1];
        int depth = pending.count;
        tw_values inputs = {0};
        if (!known(replay, next) && next->op && can_repeat(replay, next->op))
            gather_inputs(c, next->op, &inputs);
        for (int i = 0; i < inputs.count; i++) {
            replay->values[inputs.items[i]->id] = known(replay, inputs.items[i]);
            if (!replay->values[inputs.items[i]->id])
                TW_PUSH(c, &pending, inputs.items[i]);
        }
        if (pending.count > depth)
            continue;
        if (!known(replay, next))
            make(replay, next);
        pending.count--;
    }
    return known(replay, old);
}

tw_replay *tw_replay_begin(tw_sweep *sweep)
{
    tw_compiler *c = sweep->builder.c;
    tw_replay *replay = TW_NEW(c, tw_replay);
    replay->sweep = sweep;
    replay->primal = (tw_primal){&sweep->builder, get, replay};
    replay->values = TW_NEW_ARRAY(c, tw_value *, sweep->tape->value_count);
    return replay;
}

void tw_replay_enter(tw_replay *replay, const tw_region *old, tw_value *trip)
{
    tw_sweep *sweep = replay->sweep;
    tw_builder *b = &sweep->builder;
    sweep->cursor =
        tw_tile_with(b, TW_OP_SUB, sweep->cursor, tw_tape_frame_bytes(sweep->tape, old));
    tw_replay_scope *scope = TW_NEW(b->c, tw_replay_scope);
    *scope = (tw_replay_scope){
        .old = old,
        .region = b->region,
        .frame = tw_ir_binary(b, TW_OP_OFFSET, sweep->tape_base, sweep->cursor),
        .trip = trip,
        .outer = replay->scope,
    };
    replay->scope = scope;
}

void tw_replay_leave(tw_replay *replay)
{
    replay->scope = replay->scope->outer;
}

tw_value *tw_replay_trips(tw_replay *replay, const tw_op *loop)
{
    if (loop->code == TW_OP_WHILE)
        return get(replay, tw_tape_trips(replay->sweep->tape, loop));
    tw_builder *b = replay->primal.b;
    tw_value *start = get(replay, loop->operands[TW_FOR_START]);
    tw_value *stop = get(replay, loop->operands[TW_FOR_STOP]);
    tw_value *step = get(replay, loop->operands[TW_FOR_STEP]);
    tw_value *falls = tw_tile_with(b, TW_OP_LT, step, 0);
    tw_value *low = tw_ir_select(b, falls, stop, start);
    tw_value *high = tw_ir_select(b, falls, start, stop);
    tw_value *runs = tw_ir_binary(b, TW_OP_AND, tw_ir_binary(b, TW_OP_LT, low, high),
                                  tw_tile_with(b, TW_OP_NE, step, 0));
    tw_value *span =
        tw_ir_binary(b, TW_OP_SUB, tw_ir_cast(b, high, TW_U64), tw_ir_cast(b, low, TW_U64));
    tw_value *stride = tw_ir_cast(b, step, TW_U64);
    stride = tw_ir_select(b, falls, tw_ir_unary(b, TW_OP_NEG, stride), stride);
    tw_value *more = tw_ir_binary(b, TW_OP_DIV, tw_tile_with(b, TW_OP_SUB, span, 1), stride);
    return tw_change_where(b, runs, tw_ir_cast(b, tw_tile_with(b, TW_OP_ADD, more, 1), TW_I64));
}
