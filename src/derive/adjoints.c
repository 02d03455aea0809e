#include "derive/adjoints.h"

#include "derive/products.h"
#include "derive/slopes.h"
#include "derive/tiles.h"

static tw_value *unpermute(tw_builder *b, const tw_op *op, tw_value *change)
{
    int64_t order[TW_MAX_RANK];
    for (int i = 0; i < op->attribute_count; i++)
        order[op->attributes[i]] = i;
    return tw_ir_permute(b, change, order);
}

static tw_value *pad(tw_builder *b, tw_value *tile, int axis, int32_t before, int32_t after)
{
    if (before) {
        tw_value *zeros = tw_change_zero(b, tw_type_with_length(b->c, tile->type, axis, before));
        tile = tw_ir_concat(b, zeros, tile, axis);
    }
    if (after) {
        tw_value *zeros = tw_change_zero(b, tw_type_with_length(b->c, tile->type, axis, after));
        tile = tw_ir_concat(b, tile, zeros, axis);
    }
    return tile;
}

static tw_value *unslice(tw_builder *b, const tw_op *op, tw_value *change)
{
    tw_type source = op->operands[0]->type;
    int axis = (int)op->attributes[0];
    int32_t start = (int32_t)op->attributes[1];
    int32_t length = change->type.shape[axis];
    int32_t step = length == 1 ? 1 : (int32_t)op->attributes[2];
    if (step < 0) {
        change = tw_tile_flip(b, change, axis);
        start += (length - 1) * step;
        step = -step;
    }
    if (step > 1) {
        length = (length - 1) * step + 1;
        tw_value *at = tw_ir_positions(b, tw_type_with_length(b->c, source, axis, length), axis);
        tw_value *is_taken = tw_tile_with(b, TW_OP_EQ, tw_tile_with(b, TW_OP_REM, at, step), 0);
        change = tw_ir_gather(b, change, tw_tile_with(b, TW_OP_DIV, at, step), axis);
        change = tw_change_where(b, is_taken, change);
    }
    return pad(b, change, axis, start, source.shape[axis] - start - length);
}

static tw_value *unconcat(tw_builder *b, const tw_op *op, int operand, tw_value *change)
{
    int axis = (int)op->attributes[0];
    int32_t start = operand ? op->operands[0]->type.shape[axis] : 0;
    return tw_ir_slice(b, change, axis, start, 1, op->operands[operand]->type.shape[axis]);
}

/* A tile has no scatter, so a loop finds the sum for each place in the source. */
static tw_value *ungather(const tw_primal *primal, const tw_op *op, tw_value *change)
{
    tw_builder *b = primal->b;
    tw_type source = tw_change_type(op->operands[0]->type);
    int axis = (int)op->attributes[0];
    tw_value *index = tw_primal_get(primal, op->operands[1]);
    index = tw_ir_cast(b, index, tw_dtype_is_signed(index->type.dtype) ? TW_I64 : TW_U64);
    index =
        tw_tile_with(b, TW_OP_MIN, tw_tile_with(b, TW_OP_MAX, index, 0), source.shape[axis] - 1);
    index = tw_ir_cast(b, index, TW_I32);

    tw_type counter = tw_type_scalar(TW_I32);
    tw_region *body = tw_ir_open(b, true);
    tw_value *place = tw_ir_argument(b, body, counter);
    tw_value *sums = tw_ir_argument(b, body, source);
    tw_value *takes = tw_ir_binary(b, TW_OP_EQ, index, tw_ir_broadcast(b, place, index->type));
    tw_value *sum = tw_tile_reduce(b, TW_OP_ADD, tw_change_where(b, takes, change), axis);
    tw_value *is_here = tw_ir_binary(b, TW_OP_EQ, tw_ir_positions(b, source, axis),
                                     tw_ir_broadcast(b, place, source));
    sums = tw_ir_select(b, is_here, tw_tile_spread(b, sum, source, axis), sums);
    tw_ir_close(b, &sums, 1);
    tw_value *operands[] = {tw_ir_integer(b, counter, 0),
                            tw_ir_integer(b, counter, source.shape[axis]),
                            tw_ir_integer(b, counter, 1), tw_change_zero(b, source)};
    return tw_ir_for(b, operands, 0, body)->results[0];
}

static tw_value *unreduce(const tw_primal *primal, const tw_op *op, tw_value *change)
{
    change = tw_tile_spread(primal->b, change, op->operands[0]->type, (int)op->attributes[0]);
    bool is_sum = tw_op_simple_combiner(op)->code == TW_OP_ADD;
    return is_sum ? change : tw_extreme_shares(primal, op, change);
}

tw_value *tw_adjoint_of_operand(const tw_primal *primal, const tw_op *op, int operand,
                                tw_value *change)
{
    tw_builder *b = primal->b;
    tw_type type = op->operands[operand]->type;
    switch (op->code) {
    case TW_OP_BROADCAST:
        return tw_tile_reduce_to(b, TW_OP_ADD, change, type);
    case TW_OP_RESHAPE:
        return tw_ir_reshape(b, change, type);
    case TW_OP_PERMUTE:
        return unpermute(b, op, change);
    case TW_OP_SLICE:
        return unslice(b, op, change);
    case TW_OP_CONCAT:
        return unconcat(b, op, operand, change);
    case TW_OP_GATHER:
        return ungather(primal, op, change);
    case TW_OP_REDUCE:
        return unreduce(primal, op, change);
    case TW_OP_SCAN:
        return tw_tile_scan(b, TW_OP_ADD, change, (int)op->attributes[0], !op->attributes[1]);
    case TW_OP_DOT:
        return operand == 2 ? change : tw_dot_adjoint(primal, op, operand, change);
    default:
        return tw_ir_cast(b, tw_slope_apply(primal, op, operand, change),
                          tw_change_type(type).dtype);
    }
}
