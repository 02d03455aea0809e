#include "derive/pointers.h"

#include "base/map.h"
#include "pass/rewrite.h"

bool tw_op_passes_pointers(const tw_op *op)
{
    return tw_op_is_view(op) || op->code == TW_OP_OFFSET || op->code == TW_OP_SELECT ||
           op->code == TW_OP_CONCAT || op->code == TW_OP_GATHER;
}

static tw_value *move(tw_builder *b, tw_value *start, tw_value *offset)
{
    if (start->type.dtype == TW_POINTER)
        return tw_ir_binary(b, TW_OP_OFFSET, start, offset);
    if (start->type.dtype == TW_I64)
        return tw_ir_binary(b, TW_OP_ADD, start, tw_ir_cast(b, offset, TW_I64));
    return start;
}

typedef struct {
    const tw_primal *primal;
    tw_value *const *roots;
    tw_map done;
} rebaser;

static tw_value *rebase(rebaser *r, const tw_value *pointer);

static tw_value *rebase_op(rebaser *r, const tw_op *op)
{
    tw_builder *b = r->primal->b;
    if (op->code == TW_OP_OFFSET) {
        tw_value *start = rebase(r, op->operands[0]);
        return move(b, start, tw_primal_get(r->primal, op->operands[1]));
    }
    tw_value **operands = TW_NEW_ARRAY(b->c, tw_value *, op->operand_count);
    tw_type type = op->results[0]->type;
    for (int i = 0; i < op->operand_count; i++) {
        if (op->operands[i]->type.dtype != TW_POINTER) {
            operands[i] = tw_primal_get(r->primal, op->operands[i]);
            continue;
        }
        operands[i] = rebase(r, op->operands[i]);
        type = tw_type_shaped_like(operands[i]->type, type);
    }
    if (op->code != TW_OP_GATHER && op->operand_count > 1 &&
        operands[op->operand_count - 2]->type.pointee != type.pointee)
        tw_error_raise(b->c, op->loc,
                       "this picks among pointers whose shadows differ in dtype; give them one");
    tw_op_spec spec = tw_rewrite_spec(b->c, op, operands);
    spec.types = &type;
    return tw_ir_value(b, &spec);
}

static tw_value *rebase(rebaser *r, const tw_value *pointer)
{
    tw_builder *b = r->primal->b;
    const tw_op *op = pointer->op;
    if (!op && !pointer->region->outer)
        return r->roots[pointer->position];
    if (!op || !tw_op_passes_pointers(op))
        tw_error_raise(b->c, op && op->loc ? op->loc : b->loc,
                       "cannot differentiate through this pointer, which a branch or loop carries; "
                       "carry an offset, and add it to an argument");
    tw_value *copy = tw_map_get(&r->done, &pointer, sizeof(const tw_value *));
    if (!copy) {
        copy = rebase_op(r, op);
        tw_map_put(b->c, &r->done, &pointer, sizeof(const tw_value *), copy);
    }
    return copy;
}

tw_value *tw_pointer_rebase(const tw_primal *primal, const tw_value *pointer,
                            tw_value *const *roots)
{
    rebaser r = {.primal = primal, .roots = roots};
    return rebase(&r, pointer);
}
