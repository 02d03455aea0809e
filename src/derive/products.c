#include "derive/products.h"

#include "derive/tiles.h"

/* fp16 and bf16 stay, for the matrix units' sake. Eight bits are too few for a change. */
static tw_value *multiply(tw_builder *b, const tw_op *dot, tw_value *const factors[2],
                          tw_type shaped)
{
    tw_dtype dtype = dot->operands[0]->type.dtype;
    if (tw_dtype_bits(dtype) == 8)
        dtype = TW_F32;
    return tw_ir_dot(b, tw_ir_cast(b, factors[0], dtype), tw_ir_cast(b, factors[1], dtype),
                     tw_change_zero(b, shaped), (tw_precision)dot->attributes[0]);
}

tw_value *tw_dot_tangent(const tw_primal *primal, const tw_op *dot, int operand, tw_value *change)
{
    tw_value *factors[2];
    factors[operand] = change;
    factors[!operand] = tw_primal_get(primal, dot->operands[!operand]);
    return multiply(primal->b, dot, factors, dot->results[0]->type);
}

static tw_value *transposed(tw_builder *b, tw_value *matrix)
{
    return tw_ir_permute(b, matrix,
                         matrix->type.rank == 2 ? (int64_t[]){1, 0} : (int64_t[]){0, 2, 1});
}

/* A row on the left, or a column on the right, that only feeds results which nothing wants may hold
   anything, as padding does. Zero times that need not be zero. */
static tw_value *without_unwanted(tw_builder *b, tw_value *factor, int position, tw_value *change)
{
    int across = change->type.rank - 1 - position;
    tw_value *greatest = tw_tile_reduce(b, TW_OP_MAX, tw_ir_unary(b, TW_OP_ABS, change), across);
    tw_value *is_wanted = tw_tile_with(b, TW_OP_NE, greatest, 0);
    return tw_change_where(b, tw_tile_spread(b, is_wanted, factor->type, across), factor);
}

tw_value *tw_dot_adjoint(const tw_primal *primal, const tw_op *dot, int operand, tw_value *change)
{
    tw_builder *b = primal->b;
    tw_value *other = tw_primal_get(primal, dot->operands[!operand]);
    tw_value *factors[2];
    factors[operand] = change;
    factors[!operand] = transposed(b, without_unwanted(b, other, !operand, change));
    return multiply(b, dot, factors, dot->operands[operand]->type);
}
