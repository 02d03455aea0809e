/* The survey keeps only what decides the length of a tape and the addresses of accesses. It marks
   with plain loads and stores, so it must then be run as one program. */
#include "derive/passes.h"
#include "derive/reverse.h"
#include "derive/sweep.h"
#include "derive/tiles.h"

typedef struct {
    tw_value **marks; /* by parameter; NULL if it has none */
    tw_value *worker_mark;
    tw_value *always;
} surveyor;

static void report(tw_sweep *sweep, int finding, tw_atomic_kind kind, tw_value *number)
{
    const surveyor *s = sweep->state;
    tw_builder *b = &sweep->builder;
    tw_value *at = tw_ir_binary(b, TW_OP_OFFSET, tw_sweep_setting(sweep, TW_DERIVE_WORKSPACE),
                                tw_tile_index(b, finding));
    bool is_alone = kind == TW_ATOMIC_ADD;
    tw_tile_atomic(b, kind, is_alone ? TW_SCOPE_NONE : TW_SCOPE_DEVICE, at, s->always,
                   tw_ir_cast(b, number, TW_I64));
}

static tw_value *count_true(tw_builder *b, tw_value *mask)
{
    return tw_tile_reduce(b, TW_OP_ADD, tw_ir_cast(b, mask, TW_I32), TW_EVERY_AXIS);
}

/* Returns how many lanes met another worker's mark. */
static tw_value *mark(tw_sweep *sweep, const tw_op *op, tw_value *mask)
{
    const surveyor *s = sweep->state;
    tw_builder *b = &sweep->builder;
    tw_value *at = tw_pointer_rebase(&sweep->primal, op->operands[TW_ACCESS_POINTER], s->marks);
    tw_value *own = tw_ir_broadcast(b, s->worker_mark, mask->type);
    tw_value *old = tw_ir_load(b, at, mask, tw_ir_constant(b, own->type, 0), TW_LOAD_PLAIN);
    tw_value *owner = tw_tile_with(b, TW_OP_AND, old, TW_MARK_STORED - 1);
    tw_value *clashes = tw_ir_binary(b, TW_OP_AND, tw_tile_with(b, TW_OP_NE, owner, 0),
                                     tw_ir_binary(b, TW_OP_NE, owner, own));
    tw_value *stored = op->code == TW_OP_STORE ? tw_ir_integer(b, own->type, TW_MARK_STORED)
                                               : tw_tile_with(b, TW_OP_AND, old, TW_MARK_STORED);
    tw_value *count = count_true(b, clashes);
    tw_ir_store(b, at, mask, tw_ir_binary(b, TW_OP_OR, own, stored));
    return count;
}

/* A pointer that may come from several arguments counts in full for each, which errs on the safe
   side. It counts as a clash if it cannot be marked. */
static void survey_access(tw_sweep *sweep, const tw_op *op)
{
    const surveyor *s = sweep->state;
    const tw_activity *activity = sweep->tape->activity;
    tw_builder *b = &sweep->builder;
    TW_LIST(int) sources = {0};
    bool can_mark = true;
    for (int i = 0; i < activity->request->parameter_count; i++) {
        if (tw_aliases_may_come_from(activity->aliases, op->operands[TW_ACCESS_POINTER], i)) {
            TW_PUSH(b->c, &sources, i);
            can_mark &= s->marks[i] != NULL;
        }
    }
    tw_value *mask = tw_primal_get(&sweep->primal, op->operands[TW_ACCESS_MASK]);
    tw_value *lanes = count_true(b, mask);
    tw_value *clashes = can_mark ? mark(sweep, op, mask) : lanes;
    for (int i = 0; i < sources.count; i++) {
        int tallies = TW_FOUND_TALLIES + sources.items[i] * TW_TALLY_COUNT;
        report(sweep, tallies + TW_TALLY_ACCESSES, TW_ATOMIC_ADD, lanes);
        report(sweep, tallies + TW_TALLY_CLASHES, TW_ATOMIC_ADD, clashes);
        if (op->code == TW_OP_STORE)
            report(sweep, tallies + TW_TALLY_STORES, TW_ATOMIC_ADD, lanes);
    }
}

static bool has_marks(const tw_derive_request *request)
{
    for (int i = 0; i < request->parameter_count; i++) {
        if (request->parameters[i].aide != TW_NO_PARAMETER)
            return true;
    }
    return false;
}

/* What a pointer that is made from a number reads is in no argument, and may change unseen. */
static bool converts_addresses(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (op->code == TW_OP_BITCAST && (op->operands[0]->type.dtype == TW_POINTER) !=
                                             (op->results[0]->type.dtype == TW_POINTER))
            return true;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (converts_addresses(op->regions[i]))
                return true;
        }
    }
    return false;
}

static tw_sweep *build(tw_tape *tape, bool marks)
{
    const tw_derive_request *request = tape->activity->request;
    tw_sweep *sweep = tw_sweep_begin(tape, " (survey)");
    tw_builder *b = &sweep->builder;
    surveyor *s = TW_NEW(b->c, surveyor);
    s->always = tw_ir_integer(b, tw_type_scalar(TW_BOOL), 1);
    s->marks = TW_NEW_ARRAY(b->c, tw_value *, request->parameter_count);
    for (int i = 0; i < request->parameter_count; i++) {
        if (request->parameters[i].aide != TW_NO_PARAMETER)
            s->marks[i] = tw_sweep_parameter(sweep, request->parameters[i].aide);
    }
    sweep->state = s;
    if (converts_addresses(tape->kernel->body))
        report(sweep, TW_FOUND_ADDRESSES, TW_ATOMIC_MAX, s->always);
    if (marks) {
        sweep->on_access = survey_access;
        report(sweep, TW_FOUND_MARKS, TW_ATOMIC_MAX, s->always);
    }

    tw_value *bounds[] = {tw_ir_cast(b, tw_ir_grid(b, TW_OP_PROGRAM_ID, 0), TW_I64),
                          tw_sweep_setting(sweep, TW_DERIVE_WORKERS),
                          tw_ir_cast(b, tw_ir_grid(b, TW_OP_NUM_PROGRAMS, 0), TW_I64)};
    tw_region *workers = tw_ir_open(b, true);
    tw_value *worker = tw_ir_argument(b, workers, bounds[0]->type);
    s->worker_mark = tw_ir_cast(b, tw_tile_with(b, TW_OP_ADD, worker, 1), TW_U8);
    tw_sweep_programs(sweep, worker);
    if (!tw_value_equals(sweep->cursor, 0))
        report(sweep, TW_FOUND_TAPE_BYTES, TW_ATOMIC_MAX, sweep->cursor);
    tw_sweep_close_programs(sweep);
    tw_ir_close(b, NULL, 0);
    tw_ir_for(b, bounds, 0, workers);
    tw_sweep_finish(sweep);
    return sweep;
}

static bool survives(const tw_op *op)
{
    for (; op; op = op->parent->owner) {
        const tw_op *each = op->parent->first;
        while (each && each != op)
            each = each->next;
        if (!each)
            return false;
    }
    return true;
}

/* A load that the survey needs, but that would miss a store which the survey leaves out. */
static const tw_op *stale_load(const tw_sweep *sweep)
{
    const tw_activity *activity = sweep->tape->activity;
    for (int i = 0; i < activity->reads.count; i++) {
        const tw_op *read = activity->reads.items[i];
        const tw_value *copy = sweep->rewriter.copies[read->results[0]->id];
        if (copy && tw_value_defined_by(copy, TW_OP_LOAD) && tw_read_is_late(activity, read) &&
            survives(copy->op))
            return read;
    }
    return NULL;
}

tw_function *tw_derive_survey(const tw_activity *activity, const tw_function *kernel)
{
    tw_tape *tape = tw_reverse_plan_tape(activity, kernel);
    const tw_sweep *sweep = build(tape, has_marks(activity->request));
    if (stale_load(sweep))
        sweep = build(tape, false);
    const tw_op *stale = stale_load(sweep);
    if (stale)
        tw_error_raise(activity->c, stale->loc,
                       "cannot differentiate in reverse a loop whose trips depend on this load, "
                       "since the kernel may have stored there; keep the value in a variable, or "
                       "write to another buffer");
    return sweep->builder.function;
}
