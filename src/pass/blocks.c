/* Spells a block op as an ordinary masked access, in the form that the address analysis follows:
   a base plus one 64-bit term for each axis, and a mask that is an `and` of bounds. */
#include "pass/pass.h"
#include "pass/rewrite.h"

/* Spreads a tile of rank 1 along one axis of `block`. */
static tw_value *spread(tw_builder *b, tw_value *x, tw_type block, int axis)
{
    int32_t lengths[TW_MAX_RANK];
    for (int i = 0; i < block.rank; i++)
        lengths[i] = i == axis ? block.shape[i] : 1;
    x = tw_ir_reshape(b, x, tw_type_tile(b->c, x->type, block.rank, lengths));
    return tw_ir_broadcast(b, x, block);
}

static tw_value *indices_along(tw_builder *b, tw_value *offset, int32_t length)
{
    if (offset->type.rank)
        return offset;
    tw_value *ramp = tw_ir_cast(b, tw_ir_iota(b, length), TW_I64);
    return tw_ir_binary(b, TW_OP_ADD, tw_ir_broadcast(b, offset, ramp->type), ramp);
}

/* Fills in the pointer and the mask of `access`. */
static void locate(tw_builder *b, tw_value *const *operands, tw_type block, tw_value **access)
{
    tw_value *pointers = tw_ir_broadcast(b, operands[TW_BLOCK_BASE], block);
    tw_value *mask = tw_ir_integer(b, tw_type_with_dtype(block, TW_BOOL), 1);
    tw_value *const *axis = operands + TW_BLOCK_AXES;
    for (int i = 0; i < block.rank; i++, axis += TW_AXIS_OPERANDS) {
        tw_value *index = indices_along(b, axis[TW_AXIS_OFFSET], block.shape[i]);
        tw_value *stride = tw_ir_broadcast(b, axis[TW_AXIS_STRIDE], index->type);
        tw_value *length = tw_ir_broadcast(b, axis[TW_AXIS_LENGTH], index->type);
        tw_value *term = tw_ir_binary(b, TW_OP_MUL, index, stride);
        tw_value *above = tw_ir_binary(b, TW_OP_LE, tw_ir_integer(b, index->type, 0), index);
        tw_value *below = tw_ir_binary(b, TW_OP_LT, index, length);
        tw_value *inside = tw_ir_binary(b, TW_OP_AND, above, below);
        pointers = tw_ir_binary(b, TW_OP_OFFSET, pointers, spread(b, term, block, i));
        mask = tw_ir_binary(b, TW_OP_AND, mask, spread(b, inside, block, i));
    }
    access[TW_ACCESS_POINTER] = pointers;
    access[TW_ACCESS_MASK] = mask;
}

static void append_atomic(tw_builder *b, tw_value *const *access, int64_t kind)
{
    int64_t attributes[] = {kind, TW_ORDER_RELAXED, TW_SCOPE_DEVICE};
    tw_op_spec spec = {
        .code = TW_OP_ATOMIC,
        .operands = access,
        .operand_count = TW_ACCESS_VALUE + 1,
        .types = &access[TW_ACCESS_VALUE]->type,
        .result_count = 1,
        .attributes = attributes,
        .attribute_count = TW_COUNT_OF(attributes),
    };
    tw_ir_append(b, &spec);
}

typedef struct {
    tw_block_keeper *keeps;
    void *data;
} exceptions;

static void visit(tw_rewriter *r, const tw_op *op)
{
    bool loads = op->code == TW_OP_BLOCK_LOAD;
    const exceptions *kept = r->state;
    if (!tw_op_is_block(op) || (kept->keeps && kept->keeps(op, kept->data))) {
        tw_rewrite_copy(r, op);
        return;
    }
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_type block = (loads ? op->results[0] : operands[TW_BLOCK_VALUE])->type;
    tw_value *access[TW_ACCESS_VALUE + 1];
    locate(r->b, operands, block, access);
    access[TW_ACCESS_VALUE] = tw_ir_broadcast(r->b, operands[TW_BLOCK_VALUE], block);
    if (loads)
        r->copies[op->results[0]->id] =
            tw_ir_load(r->b, access[0], access[1], access[2], TW_LOAD_PLAIN);
    else if (op->code == TW_OP_BLOCK_STORE)
        tw_ir_store(r->b, access[0], access[1], access[2]);
    else
        append_atomic(r->b, access, op->attributes[0]);
}

tw_function *tw_pass_spell_blocks(tw_compiler *c, tw_function *kernel)
{
    return tw_pass_spell_blocks_except(c, kernel, NULL, NULL);
}

tw_function *tw_pass_spell_blocks_except(tw_compiler *c, tw_function *kernel,
                                         tw_block_keeper *keeps, void *data)
{
    bool is_needed = tw_region_has_op(kernel->body, TW_OP_BLOCK_LOAD) ||
                     tw_region_has_op(kernel->body, TW_OP_BLOCK_STORE) ||
                     tw_region_has_op(kernel->body, TW_OP_BLOCK_ATOMIC);
    return is_needed ? tw_rewrite(c, kernel, visit, &(exceptions){keeps, data}) : kernel;
}
