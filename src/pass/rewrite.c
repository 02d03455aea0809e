#include "pass/rewrite.h"

#include "pass/simplify.h"

tw_value **tw_rewrite_values(const tw_rewriter *r, tw_value *const *values, int count)
{
    tw_value **copies = TW_NEW_ARRAY(r->b->c, tw_value *, count);
    for (int i = 0; i < count; i++)
        copies[i] = r->copies[values[i]->id];
    return copies;
}

tw_value *tw_rewrite_operand(const tw_rewriter *r, const tw_op *op, int position)
{
    return r->copies[op->operands[position]->id];
}

void tw_rewrite_results(tw_rewriter *r, const tw_op *op, tw_value *const *results)
{
    for (int i = 0; i < op->result_count; i++)
        r->copies[op->results[i]->id] = results[i];
}

tw_op_spec tw_rewrite_spec(tw_compiler *c, const tw_op *op, tw_value *const *operands)
{
    tw_type *types = TW_NEW_ARRAY(c, tw_type, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;
    return (tw_op_spec){
        .code = op->code,
        .operands = operands,
        .operand_count = op->operand_count,
        .types = types,
        .result_count = op->result_count,
        .attributes = op->attributes,
        .attribute_count = op->attribute_count,
        .text = op->text,
    };
}

tw_value **tw_rewrite_inline(tw_rewriter *r, const tw_region *region)
{
    const tw_loc *outer = r->b->loc;
    TW_EACH_OP (op, region) {
        if (op->loc && !r->keeps_position)
            r->b->loc = op->loc;
        r->visit(r, op);
    }
    r->b->loc = outer;
    return tw_rewrite_values(r, region->yields.items, region->yields.count);
}

/* The initial value of a loop's result if no trip changes it, else NULL. */
static tw_value *unchanged_initial(const tw_op *op, int result)
{
    if (op->code != TW_OP_FOR && op->code != TW_OP_WHILE)
        return NULL;
    const tw_region *body = op->regions[op->code == TW_OP_WHILE];
    tw_value *initial = op->operands[op->operand_count - op->result_count + result];
    tw_value *carried = body->arguments.items[body->arguments.count - op->result_count + result];
    tw_value *next = body->yields.items[result];
    return next == carried || next == initial ? initial : NULL;
}

static tw_region *copy_region(tw_rewriter *r, const tw_op *op, const tw_region *region)
{
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    int first_carried = region->arguments.count - op->result_count;
    for (int i = 0; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        const tw_value *initial =
            i >= first_carried ? unchanged_initial(op, i - first_carried) : NULL;
        tw_value *fresh = tw_ir_argument(r->b, copy, argument->type);
        r->copies[argument->id] = initial ? r->copies[initial->id] : fresh;
    }
    tw_ir_close(r->b, tw_rewrite_inline(r, region), region->yields.count);
    return copy;
}

static bool makes_no_trip(tw_value *const *operands)
{
    uint64_t start = 0;
    uint64_t stop = 0;
    uint64_t step = 0;
    if (!tw_value_constant(operands[TW_FOR_START], &start) ||
        !tw_value_constant(operands[TW_FOR_STOP], &stop) ||
        !tw_value_constant(operands[TW_FOR_STEP], &step))
        return false;
    if (!tw_dtype_is_signed(operands[TW_FOR_STEP]->type.dtype))
        return start >= stop;
    return (int64_t)step > 0 ? (int64_t)start >= (int64_t)stop : (int64_t)start <= (int64_t)stop;
}

/* The results of an op that turns out to do nothing of its own, else NULL. */
static tw_value *const *shortcut(tw_rewriter *r, const tw_op *op, tw_value **operands)
{
    uint64_t condition = 0;
    switch (op->code) {
    case TW_OP_IF:
        if (tw_value_constant(operands[0], &condition))
            return tw_rewrite_inline(r, op->regions[!condition]);
        return NULL;
    case TW_OP_FOR:
        return makes_no_trip(operands) ? operands + TW_FOR_CARRIED : NULL;
    case TW_OP_STORE:
        return tw_value_equals(operands[TW_ACCESS_MASK], 0) ? operands : NULL;
    case TW_OP_REDUCE:
    case TW_OP_SCAN:
        if (operands[0]->type.shape[op->attributes[0]] != 1)
            return NULL;
        for (int i = 0; i < op->result_count; i++)
            operands[i] = tw_ir_reshape(r->b, operands[i], op->results[i]->type);
        return operands;
    default:
        return NULL;
    }
}

void tw_rewrite_copy(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_value *const *results = shortcut(r, op, operands);
    if (results) {
        tw_rewrite_results(r, op, results);
        return;
    }
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    if (op->result_count == 1 && tw_op_region_count(op) == 0) {
        r->copies[op->results[0]->id] = tw_ir_value(r->b, &spec);
        return;
    }
    for (int i = 0; i < tw_op_region_count(op); i++)
        spec.regions[i] = copy_region(r, op, op->regions[i]);
    const tw_op *copy = tw_ir_append(r->b, &spec);
    for (int i = 0; i < op->result_count; i++) {
        tw_value *result = copy->results[i];
        if (unchanged_initial(copy, i))
            result = unchanged_initial(copy, i);
        if (op->code == TW_OP_IF &&
            copy->regions[0]->yields.items[i] == copy->regions[1]->yields.items[i])
            result = copy->regions[0]->yields.items[i];
        r->copies[op->results[i]->id] = result;
    }
}

tw_function *tw_rewrite(tw_compiler *c, const tw_function *function, tw_rewrite_visitor *visit,
                        void *state)
{
    tw_builder b = tw_simplifier_begin(c, function->name);
    tw_rewriter r = {
        .b = &b,
        .copies = TW_NEW_ARRAY(c, tw_value *, function->value_count),
        .visit = visit,
        .state = state,
    };
    const tw_region *body = function->body;
    for (int i = 0; i < body->arguments.count; i++) {
        const tw_value *argument = body->arguments.items[i];
        r.copies[argument->id] = tw_ir_parameter(&b, argument->type, function->parameters.items[i]);
    }
    tw_ir_close(&b, tw_rewrite_inline(&r, body), body->yields.count);
    tw_prune(c, b.function);
    return b.function;
}
