#include "derive/sweep.h"

#include "base/text.h"
#include "derive/carry.h"
#include "derive/tiles.h"
#include "pass/simplify.h"

enum {
    CARRIED_CURSOR,
    CARRIED_TRIPS
};

enum {
    UNBOUNDED = -1
};

tw_value *tw_sweep_parameter(const tw_sweep *sweep, int position)
{
    return sweep->builder.function->body->arguments.items[position];
}

tw_value *tw_sweep_setting(const tw_sweep *sweep, int setting)
{
    return tw_sweep_parameter(sweep, sweep->tape->activity->request->first_setting + setting);
}

bool tw_sweep_disturbs(const tw_activity *activity, const tw_op *op)
{
    if (op->code != TW_OP_LOAD)
        return op->regions[0] && tw_op_effects(op);
    for (int i = 0; i < activity->writes.count; i++) {
        const tw_op *write = activity->writes.items[i];
        if (tw_aliases_may_overlap(activity->aliases, op->operands[TW_ACCESS_POINTER],
                                   write->operands[TW_ACCESS_POINTER]) &&
            tw_write_is_needed(activity, write))
            return true;
    }
    return false;
}

static void enter(tw_rewriter *r, const tw_region *region, tw_value *const *further)
{
    (void)region;
    tw_sweep *sweep = r->state;
    sweep->cursor = further[CARRIED_CURSOR];
}

static void leave(tw_rewriter *r, const tw_region *region, tw_value *const *further,
                  tw_values *next)
{
    const tw_sweep *sweep = r->state;
    tw_builder *b = r->b;
    if (sweep->tape_base)
        tw_tape_write(sweep->tape, b,
                      tw_ir_binary(b, TW_OP_OFFSET, sweep->tape_base, sweep->cursor), region,
                      r->copies);
    TW_PUSH(b->c, next,
            tw_tile_with(b, TW_OP_ADD, sweep->cursor, tw_tape_frame_bytes(sweep->tape, region)));
    if (region->owner->code == TW_OP_WHILE)
        TW_PUSH(b->c, next, tw_tile_with(b, TW_OP_ADD, further[CARRIED_TRIPS], 1));
}

/* The most that the op can put on the tape, or UNBOUNDED if a loop puts anything there. */
static int64_t most_bytes(const tw_tape *tape, const tw_op *op)
{
    int64_t most = 0;
    for (int i = 0; i < tw_op_region_count(op); i++) {
        int64_t bytes = tw_tape_frame_bytes(tape, op->regions[i]);
        TW_EACH_OP (inner, op->regions[i]) {
            int64_t more = most_bytes(tape, inner);
            if (more == UNBOUNDED)
                return UNBOUNDED;
            bytes += more;
        }
        most = bytes > most ? bytes : most;
    }
    return most && op->code != TW_OP_IF ? UNBOUNDED : most;
}

static void sweep_control(tw_rewriter *r, const tw_op *op)
{
    tw_sweep *sweep = r->state;
    tw_value *initial[] = {sweep->cursor, tw_tile_index(r->b, 0)};
    int count = op->code == TW_OP_WHILE ? 2 : 1;
    tw_value **further =
        tw_carry_further(r, op, &(tw_carrier){enter, leave}, (tw_values){initial, count, count});
    /* A bound serves a measurement, which then need not know which way a branch goes. */
    int64_t bound = most_bytes(sweep->tape, op);
    if (bound == 0 || (bound != UNBOUNDED && !sweep->tape_base))
        sweep->cursor = tw_tile_with(r->b, TW_OP_ADD, initial[CARRIED_CURSOR], bound);
    else
        sweep->cursor = further[CARRIED_CURSOR];
    if (op->code == TW_OP_WHILE)
        r->copies[tw_tape_trips(sweep->tape, op)->id] = further[CARRIED_TRIPS];
}

static bool is_kept(const tw_sweep *sweep, const tw_op *op)
{
    if (op->regions[0] || !tw_op_has(op, TW_WRITES | TW_ORDERS))
        return true;
    return sweep->tape_base && tw_op_has(op, TW_WRITES) &&
           tw_write_is_needed(sweep->tape->activity, op);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    tw_sweep *sweep = r->state;
    bool is_in_scalar_code = false;
    for (const tw_op *outer = op->parent->owner; outer; outer = outer->parent->owner)
        is_in_scalar_code |= !tw_op_is_control(outer);

    if (op->code == TW_OP_PROGRAM_ID)
        r->copies[op->results[0]->id] = sweep->program[op->attributes[0]];
    else if (op->code == TW_OP_NUM_PROGRAMS)
        r->copies[op->results[0]->id] = tw_ir_cast(
            r->b, tw_sweep_setting(sweep, TW_DERIVE_GRID + (int)op->attributes[0]), TW_I32);
    else if (tw_op_is_control(op) && !is_in_scalar_code)
        sweep_control(r, op);
    else if (is_kept(sweep, op))
        tw_rewrite_copy(r, op);
    if (sweep->on_access && !is_in_scalar_code && tw_access_is_shadowed(sweep->tape->activity, op))
        sweep->on_access(sweep, op);
}

static tw_value *copy_of(void *data, tw_value *value)
{
    const tw_sweep *sweep = data;
    return sweep->rewriter.copies[value->id];
}

tw_sweep *tw_sweep_begin(tw_tape *tape, const char *suffix)
{
    tw_compiler *c = tape->activity->c;
    const tw_function *kernel = tape->kernel;
    tw_sweep *sweep = TW_NEW(c, tw_sweep);
    sweep->tape = tape;
    sweep->builder = tw_simplifier_begin(c, tw_format(c, "%s%s", kernel->name, suffix));
    sweep->primal = (tw_primal){&sweep->builder, copy_of, sweep};
    sweep->rewriter = (tw_rewriter){
        .b = &sweep->builder,
        .copies = TW_NEW_ARRAY(c, tw_value *, tape->value_count),
        .visit = visit,
        .state = sweep,
    };
    for (int i = 0; i < kernel->parameters.count; i++) {
        const tw_value *argument = kernel->body->arguments.items[i];
        sweep->rewriter.copies[argument->id] =
            tw_ir_parameter(&sweep->builder, argument->type, kernel->parameters.items[i]);
    }
    return sweep;
}

/* Neighbouring programs tend to share what they read, so each worker has an unbroken stretch. */
void tw_sweep_programs(tw_sweep *sweep, tw_value *worker)
{
    tw_builder *b = &sweep->builder;
    tw_value *total = tw_tile_index(b, 1);
    for (int axis = 0; axis < 3; axis++)
        total = tw_ir_binary(b, TW_OP_MUL, total, tw_sweep_setting(sweep, TW_DERIVE_GRID + axis));
    tw_value *workers = tw_sweep_setting(sweep, TW_DERIVE_WORKERS);
    tw_value *each = tw_ir_binary(b, TW_OP_DIV, total, workers);
    tw_value *spare = tw_ir_binary(b, TW_OP_REM, total, workers);
    for (int end = 0; end < 2; end++) {
        tw_value *before = tw_tile_with(b, TW_OP_ADD, worker, end);
        sweep->bounds[end] = tw_ir_binary(b, TW_OP_ADD, tw_ir_binary(b, TW_OP_MUL, before, each),
                                          tw_ir_binary(b, TW_OP_MIN, before, spare));
    }
    sweep->bounds[TW_FOR_STEP] = tw_tile_index(b, 1);

    tw_value *rest = tw_ir_argument(b, tw_ir_open(b, true), total->type);
    for (int axis = 0; axis < 3; axis++) {
        tw_value *length = tw_sweep_setting(sweep, TW_DERIVE_GRID + axis);
        sweep->program[axis] = tw_ir_cast(b, tw_ir_binary(b, TW_OP_REM, rest, length), TW_I32);
        rest = tw_ir_binary(b, TW_OP_DIV, rest, length);
    }
    sweep->cursor = tw_tile_index(b, 0);
    tw_rewrite_inline(&sweep->rewriter, sweep->tape->kernel->body);
}

void tw_sweep_close_programs(tw_sweep *sweep)
{
    tw_region *body = sweep->builder.region;
    tw_ir_close(&sweep->builder, NULL, 0);
    tw_ir_for(&sweep->builder, sweep->bounds, 0, body);
}

tw_function *tw_sweep_finish(tw_sweep *sweep)
{
    tw_ir_close(&sweep->builder, NULL, 0);
    tw_prune(sweep->builder.c, sweep->builder.function);
    return sweep->builder.function;
}
