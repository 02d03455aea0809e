/* Does address arithmetic in 64 bits. Each int32 value that an address or a mask is computed from
   gets an int64 twin, computed in the same way. Addresses, and the comparisons and loops that bound
   them, use the twins; every other use keeps the value that wraps. Runs before any folding. */
#include "pass/offsets.h"
#include "pass/pass.h"
#include "pass/rewrite.h"

typedef struct {
    const tw_offsets *offsets;
    tw_value **twins; /* by old id, in the new function */
} widener;

static bool needs_twin(const tw_rewriter *r, const tw_value *value)
{
    const widener *w = r->state;
    return value->type.dtype == TW_I32 && tw_offsets_include(w->offsets, value);
}

static tw_value *wide(tw_rewriter *r, const tw_value *value)
{
    const widener *w = r->state;
    if (w->twins[value->id])
        return w->twins[value->id];
    tw_value *copy = r->copies[value->id];
    return value->type.dtype == TW_I32 ? tw_ir_cast(r->b, copy, TW_I64) : copy;
}

static tw_value *on_twins(tw_rewriter *r, const tw_op *op)
{
    tw_value *operands[3] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = wide(r, op->operands[i]);
    tw_type type = op->results[0]->type;
    if (op->code == TW_OP_CAST)
        return tw_ir_cast(r->b, operands[0], type.dtype);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    type.dtype = type.dtype == TW_I32 ? TW_I64 : type.dtype;
    spec.types = &type;
    return tw_ir_value(r->b, &spec);
}

/* The copies of `values`, then a twin for each of the last that is a result which needs one. */
static tw_values with_twins(tw_rewriter *r, const tw_op *op, tw_value *const *values, int count)
{
    tw_values all = {0};
    for (int i = 0; i < count; i++)
        TW_PUSH(r->b->c, &all, r->copies[values[i]->id]);
    for (int i = 0; i < op->result_count; i++) {
        if (needs_twin(r, op->results[i]))
            TW_PUSH(r->b->c, &all, wide(r, values[count - op->result_count + i]));
    }
    return all;
}

static tw_region *rewrite_region(tw_rewriter *r, const tw_op *op, int which)
{
    widener *w = r->state;
    const tw_region *region = op->regions[which];
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    int counters = op->code == TW_OP_FOR;
    for (int i = 0; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        if (i < counters && needs_twin(r, argument)) {
            w->twins[argument->id] = tw_ir_argument(r->b, copy, tw_type_scalar(TW_I64));
            r->copies[argument->id] = tw_ir_cast(r->b, w->twins[argument->id], TW_I32);
        } else {
            r->copies[argument->id] = tw_ir_argument(r->b, copy, argument->type);
        }
    }
    for (int i = counters; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        if (needs_twin(r, argument))
            w->twins[argument->id] =
                tw_ir_argument(r->b, copy, tw_type_with_dtype(argument->type, TW_I64));
    }
    tw_values yields = {.items = tw_rewrite_inline(r, region), .count = region->yields.count};
    if (op->code != TW_OP_WHILE || which == 1)
        yields = with_twins(r, op, region->yields.items, region->yields.count);
    tw_ir_close(r->b, yields.items, yields.count);
    return copy;
}

static const tw_op *rebuild_control(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_IF) {
        tw_region *yes = rewrite_region(r, op, 0);
        tw_region *no = rewrite_region(r, op, 1);
        return tw_ir_if(r->b, tw_rewrite_operand(r, op, 0), op->attributes[0], yes, no);
    }
    tw_values operands = with_twins(r, op, op->operands, op->operand_count);
    if (op->code == TW_OP_WHILE) {
        tw_region *condition = rewrite_region(r, op, 0);
        return tw_ir_while(r->b, operands.items, condition, rewrite_region(r, op, 1));
    }
    TW_INVARIANT(r->b->c, operands.items);
    for (int i = 0; i < TW_FOR_CARRIED && needs_twin(r, op->regions[0]->arguments.items[0]); i++)
        operands.items[i] = wide(r, op->operands[i]);
    return tw_ir_for_with(r->b, operands.items, op->attributes, rewrite_region(r, op, 0));
}

static void rewrite_control(tw_rewriter *r, const tw_op *op)
{
    widener *w = r->state;
    const tw_op *copy = rebuild_control(r, op);
    tw_rewrite_results(r, op, copy->results);
    tw_value *const *twin = copy->results + op->result_count;
    for (int i = 0; i < op->result_count; i++) {
        if (needs_twin(r, op->results[i]))
            w->twins[op->results[i]->id] = *twin++;
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    widener *w = r->state;
    if (tw_op_is_control(op)) {
        rewrite_control(r, op);
        return;
    }
    const tw_value *result = op->result_count == 1 && !op->regions[0] ? op->results[0] : NULL;
    bool follows = result && tw_offsets_follow(w->offsets, op);
    if (result && (op->code == TW_OP_OFFSET || tw_op_widens(op) ||
                   (follows && tw_opcode_compares(op->code)))) {
        r->copies[result->id] = on_twins(r, op);
        return;
    }
    tw_rewrite_copy(r, op);
    if (follows && needs_twin(r, result))
        w->twins[result->id] = on_twins(r, op);
}

tw_function *tw_pass_widen_addresses(tw_compiler *c, const tw_function *kernel)
{
    widener w = {
        .offsets = tw_offsets_find(c, kernel),
        .twins = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
    };
    return tw_rewrite(c, kernel, visit, &w);
}
