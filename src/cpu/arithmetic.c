/* Gives the ops that LLVM leaves undefined somewhere the meaning that ops.h promises. */
#include "cpu/lower.h"
#include "pass/rewrite.h"

#include <math.h>

static tw_value *compare_with(tw_builder *b, tw_opcode code, tw_value *x, int64_t constant)
{
    return tw_ir_binary(b, code, x, tw_ir_integer(b, x->type, constant));
}

/* No processor divides vectors of integers, but a float twice as wide holds the quotient exactly
   enough to truncate. LLVM turns a constant divisor into a multiplication by itself. */
static tw_value *divide_safely(tw_builder *b, tw_opcode code, tw_value *x, tw_value *divisor)
{
    uint64_t constant = 0;
    int bits = tw_dtype_bits(x->type.dtype);
    if (x->type.rank == 0 || bits == 1 || bits > 32 || tw_value_constant(divisor, &constant))
        return tw_ir_binary(b, code, x, divisor);
    tw_dtype wide = bits > 16 ? TW_F64 : TW_F32;
    tw_value *ratio =
        tw_ir_binary(b, TW_OP_DIV, tw_ir_cast(b, x, wide), tw_ir_cast(b, divisor, wide));
    tw_value *quotient = tw_ir_cast(b, ratio, x->type.dtype);
    if (code == TW_OP_DIV)
        return quotient;
    return tw_ir_binary(b, TW_OP_SUB, x, tw_ir_binary(b, TW_OP_MUL, quotient, divisor));
}

static tw_value *lower_division(tw_builder *b, tw_opcode code, tw_value *x, tw_value *divisor)
{
    tw_value *by_zero = compare_with(b, TW_OP_EQ, divisor, 0);
    tw_value *negates = tw_dtype_is_signed(x->type.dtype) ? compare_with(b, TW_OP_EQ, divisor, -1)
                                                          : tw_ir_integer(b, by_zero->type, 0);
    tw_value *unsafe = tw_ir_binary(b, TW_OP_OR, by_zero, negates);
    tw_value *safe = tw_ir_select(b, unsafe, tw_ir_integer(b, x->type, 1), divisor);
    tw_value *result = divide_safely(b, code, x, safe);
    /* For divisors of 0 and -1 the product is the quotient. */
    return code == TW_OP_REM
               ? result
               : tw_ir_select(b, unsafe, tw_ir_binary(b, TW_OP_MUL, x, divisor), result);
}

static tw_value *lower_shift(tw_builder *b, tw_opcode code, tw_value *x, tw_value *count)
{
    int last = tw_dtype_bits(x->type.dtype) - 1;
    tw_value *amount = tw_ir_cast(b, count, tw_dtype_integer(last + 1, false));
    tw_value *clamped = tw_ir_binary(b, TW_OP_MIN, amount, tw_ir_integer(b, amount->type, last));
    tw_value *shifted = tw_ir_binary(b, code, x, tw_ir_cast(b, clamped, x->type.dtype));
    if (code == TW_OP_SHR && tw_dtype_is_signed(x->type.dtype))
        return shifted;
    return tw_ir_select(b, compare_with(b, TW_OP_LE, amount, last), shifted,
                        tw_ir_integer(b, x->type, 0));
}

static tw_value *lower_saturation(tw_builder *b, tw_value *x, tw_dtype dtype)
{
    bool is_signed = tw_dtype_is_signed(dtype);
    double limit = ldexp(1, tw_dtype_bits(dtype) - is_signed);
    tw_value *lowest = tw_ir_float(b, x->type, is_signed ? -limit : 0);
    tw_value *result = tw_ir_cast(b, tw_lower_float_extreme(b, true, x, lowest), dtype);
    tw_value *too_large = tw_ir_binary(b, TW_OP_LE, tw_ir_float(b, x->type, limit), x);
    result = tw_ir_select(b, too_large, tw_ir_constant(b, result->type, tw_integer_highest(dtype)),
                          result);
    if (!is_signed)
        return result;
    return tw_ir_select(b, tw_ir_binary(b, TW_OP_NE, x, x), tw_ir_integer(b, result->type, 0),
                        result);
}

/* `x` if it is strictly the greater (or lesser), else `y`: one instruction on x86. */
static tw_value *pick_strictly(tw_builder *b, bool greatest, tw_value *x, tw_value *y)
{
    tw_value *wins = greatest ? tw_ir_binary(b, TW_OP_LT, y, x) : tw_ir_binary(b, TW_OP_LT, x, y);
    return tw_ir_select(b, wins, x, y);
}

tw_value *tw_lower_float_extreme(tw_builder *b, bool greatest, tw_value *x, tw_value *y)
{
    return tw_ir_select(b, tw_ir_binary(b, TW_OP_NE, y, y), x, pick_strictly(b, greatest, x, y));
}

static tw_value *lower_extreme(tw_builder *b, tw_opcode code, tw_value *x, tw_value *y)
{
    bool greatest = code == TW_OP_MAX || code == TW_OP_MAX_NAN;
    tw_value *result =
        code == TW_OP_MIN || code == TW_OP_MAX
            ? tw_lower_float_extreme(b, greatest, x, y)
            : tw_ir_select(b, tw_ir_binary(b, TW_OP_NE, x, x), x, pick_strictly(b, greatest, x, y));
    /* A tie gives y, which is wrong only if y is the losing zero. */
    uint64_t constant = 0;
    if (tw_value_constant(y, &constant) &&
        constant != tw_float_encode(y->type.dtype, greatest ? -0.0 : 0.0))
        return result;
    tw_type bits = tw_type_scalar(tw_dtype_integer(tw_dtype_bits(x->type.dtype), false));
    tw_value *tie = tw_ir_binary(b, greatest ? TW_OP_AND : TW_OP_OR, tw_ir_bitcast(b, x, bits),
                                 tw_ir_bitcast(b, y, bits));
    return tw_ir_select(b, tw_ir_binary(b, TW_OP_EQ, x, y), tw_ir_bitcast(b, tie, x->type), result);
}

/* The instruction takes exactly one register, so other lengths are halved or repeated to fit. */
static tw_value *lower_scale(tw_lowering *l, tw_value *x, tw_value *n)
{
    int whole = l->features->vector_bytes / (int)tw_dtype_size(x->type.dtype);
    if (x->type.rank == 0)
        return tw_emit_extract(
            l, lower_scale(l, tw_emit_splat(l, x, whole), tw_emit_splat(l, n, whole)), 0);
    int lanes = x->type.shape[0];
    if (lanes == whole) {
        /* Appended as it is, since the simplifier would turn uniform vectors back into scalars. */
        tw_op_spec spec = {
            .code = TW_OP_SCALE,
            .operands = (tw_value *[]){x, n},
            .operand_count = 2,
            .types = &x->type,
            .result_count = 1,
        };
        return tw_ir_append(l->b, &spec)->results[0];
    }
    int next = lanes < whole ? 2 * lanes : lanes / 2;
    tw_value *parts[2];
    for (int i = 0; i < TW_COUNT_OF(parts); i++) {
        int first = lanes < whole ? 0 : i * next;
        parts[i] = lower_scale(l, tw_emit_shuffle(l, x, x, first, 1, next),
                               tw_emit_shuffle(l, n, n, first, 1, next));
    }
    return tw_emit_shuffle(l, parts[0], parts[1], 0, 1, lanes);
}

tw_value *tw_lower_elementwise(tw_lowering *l, const tw_op *op, tw_value **operands)
{
    tw_builder *b = l->b;
    tw_type type = tw_type_element(op->results[0]->type);
    for (int i = 0; i < op->operand_count; i++) {
        if (operands[i]->type.rank > 0)
            type = tw_type_shaped_like(type, operands[i]->type);
    }
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = tw_ir_broadcast(b, operands[i], type);

    tw_opcode code = op->code;
    bool on_floats = tw_dtype_is_float(operands[0]->type.dtype);
    if (!on_floats && (code == TW_OP_DIV || code == TW_OP_REM))
        return lower_division(b, code, operands[0], operands[1]);
    if (code == TW_OP_SCALE)
        return lower_scale(l, operands[0], operands[1]);
    if (code == TW_OP_SHL || code == TW_OP_SHR)
        return lower_shift(b, code, operands[0], operands[1]);
    if (on_floats && code == TW_OP_CAST && tw_dtype_is_integer(type.dtype) && type.dtype != TW_BOOL)
        return lower_saturation(b, operands[0], type.dtype);
    if (on_floats &&
        (code == TW_OP_MIN || code == TW_OP_MAX || code == TW_OP_MIN_NAN || code == TW_OP_MAX_NAN))
        return lower_extreme(b, code, operands[0], operands[1]);
    tw_op_spec spec = tw_rewrite_spec(b->c, op, operands);
    spec.types = &type;
    return tw_ir_value(b, &spec);
}
