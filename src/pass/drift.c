/* Kernels advance whole tiles of pointers or indices by one scalar: `pointers += step`. Carrying
   only the sum of the steps through loops and branches shows the address analysis the tile's
   original form. Each tile has an anchor, and differs from it by a uniform amount, its drift. */
#include "pass/pass.h"
#include "pass/rewrite.h"

typedef struct {
    tw_value **anchors; /* by old id; NULL for a value that is its own anchor */
    tw_value **drifts;  /* by old id, in the new function; NULL for no drift */
} drift_state;

static tw_value *anchor_of(const drift_state *s, tw_value *value)
{
    return s->anchors[value->id] ? s->anchors[value->id] : value;
}

static bool can_drift(const tw_value *value)
{
    return value->type.rank > 0 && !tw_dtype_is_float(value->type.dtype) &&
           value->type.dtype != TW_BOOL;
}

static bool is_shift(const tw_op *op)
{
    return (op->code == TW_OP_ADD || op->code == TW_OP_OFFSET) && can_drift(op->results[0]) &&
           tw_value_uniform(op->operands[1]);
}

static tw_value *initial_of(const tw_op *loop, int result)
{
    return loop->operands[loop->operand_count - loop->result_count + result];
}

static tw_value *control_anchor(const drift_state *s, const tw_op *op, int result)
{
    const tw_region *last = op->regions[tw_op_region_count(op) - 1];
    tw_value *anchor = anchor_of(s, last->yields.items[result]);
    if (op->code == TW_OP_IF)
        return anchor == anchor_of(s, op->regions[0]->yields.items[result]) ? anchor : NULL;
    const tw_value *carried = last->arguments.items[result + (op->code == TW_OP_FOR)];
    return anchor == carried ? anchor_of(s, initial_of(op, result)) : NULL;
}

static void find_anchors(drift_state *s, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (is_shift(op))
            s->anchors[op->results[0]->id] = anchor_of(s, op->operands[0]);
        if (!tw_op_is_control(op))
            continue;
        for (int i = 0; i < tw_op_region_count(op); i++)
            find_anchors(s, op->regions[i]);
        for (int i = 0; i < op->result_count; i++) {
            if (can_drift(op->results[i]))
                s->anchors[op->results[i]->id] = control_anchor(s, op, i);
        }
    }
}

static tw_type drift_type(const tw_value *tile)
{
    return tw_type_scalar(tile->type.dtype == TW_POINTER ? TW_I64 : tile->type.dtype);
}

/* The drift of `tile`, plus `more` if that is given. */
static tw_value *drift_of(tw_rewriter *r, const tw_value *tile, tw_value *more)
{
    const drift_state *s = r->state;
    tw_type type = drift_type(tile);
    tw_value *drift = s->drifts[tile->id] ? s->drifts[tile->id] : tw_ir_integer(r->b, type, 0);
    return more ? tw_ir_binary(r->b, TW_OP_ADD, drift, tw_ir_cast(r->b, more, type.dtype)) : drift;
}

static tw_value *shifted(tw_rewriter *r, const tw_value *tile, tw_value *amount)
{
    tw_opcode code = tile->type.dtype == TW_POINTER ? TW_OP_OFFSET : TW_OP_ADD;
    return tw_ir_binary(r->b, code, r->copies[tile->id], tw_ir_broadcast(r->b, amount, tile->type));
}

static bool result_drifts(const tw_rewriter *r, const tw_op *op, int result)
{
    const drift_state *s = r->state;
    return result >= 0 && s->anchors[op->results[result]->id];
}

static tw_region *rewrite_region(tw_rewriter *r, const tw_op *op, int which)
{
    const tw_region *region = op->regions[which];
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    int counters = op->code == TW_OP_FOR;
    for (int i = 0; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        if (result_drifts(r, op, i - counters)) {
            tw_value *so_far = tw_ir_argument(r->b, copy, drift_type(argument));
            r->copies[argument->id] = shifted(r, initial_of(op, i - counters), so_far);
        } else {
            r->copies[argument->id] = tw_ir_argument(r->b, copy, argument->type);
        }
    }
    tw_value **yields = tw_rewrite_inline(r, region);
    bool is_condition = op->code == TW_OP_WHILE && which == 0;
    for (int i = 0; !is_condition && i < op->result_count; i++) {
        tw_value *so_far = op->code == TW_OP_IF ? NULL : copy->arguments.items[i + counters];
        if (result_drifts(r, op, i))
            yields[i] = drift_of(r, region->yields.items[i], so_far);
    }
    tw_ir_close(r->b, yields, region->yields.count);
    return copy;
}

static void rewrite_control(tw_rewriter *r, const tw_op *op)
{
    drift_state *s = r->state;
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_type *types = TW_NEW_ARRAY(r->b->c, tw_type, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        bool drifts = result_drifts(r, op, i);
        types[i] = drifts ? drift_type(op->results[i]) : op->results[i]->type;
        if (drifts && op->code != TW_OP_IF)
            operands[op->operand_count - op->result_count + i] = tw_ir_integer(r->b, types[i], 0);
    }
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    spec.types = types;
    for (int i = 0; i < tw_op_region_count(op); i++)
        spec.regions[i] = rewrite_region(r, op, i);
    const tw_op *copy = tw_ir_append(r->b, &spec);
    tw_rewrite_results(r, op, copy->results);
    for (int i = 0; i < op->result_count; i++) {
        if (!result_drifts(r, op, i))
            continue;
        int id = op->results[i]->id;
        const tw_value *base = op->code == TW_OP_IF ? s->anchors[id] : initial_of(op, i);
        r->copies[id] = shifted(r, base, copy->results[i]);
        s->drifts[id] = drift_of(r, base, copy->results[i]);
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    drift_state *s = r->state;
    for (int i = 0; tw_op_is_control(op) && i < op->result_count; i++) {
        if (result_drifts(r, op, i)) {
            rewrite_control(r, op);
            return;
        }
    }
    tw_rewrite_copy(r, op);
    if (is_shift(op)) {
        tw_value *step = r->copies[tw_value_uniform(op->operands[1])->id];
        s->drifts[op->results[0]->id] = drift_of(r, op->operands[0], step);
    }
}

tw_function *tw_pass_carry_drift(tw_compiler *c, const tw_function *kernel)
{
    drift_state s = {
        .anchors = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
        .drifts = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
    };
    find_anchors(&s, kernel->body);
    return tw_rewrite(c, kernel, visit, &s);
}
