/* Floats are worked in double precision and rounded once more. For the basic operations that is
   exact, since a double has more than twice the precision of every narrower format. */
#include "pass/evaluate.h"

#include <math.h>

__extension__ typedef __int128 wide_signed;
__extension__ typedef unsigned __int128 wide_unsigned;

static bool is_less(tw_dtype dtype, uint64_t x, uint64_t y)
{
    return tw_dtype_is_signed(dtype) ? (int64_t)x < (int64_t)y : x < y;
}

static wide_signed widen(tw_dtype dtype, uint64_t x)
{
    return tw_dtype_is_signed(dtype) ? (wide_signed)(int64_t)x : (wide_signed)x;
}

static bool evaluate_integer(tw_opcode code, tw_dtype dtype, const uint64_t *operands,
                             uint64_t *out)
{
    uint64_t x = operands[0];
    uint64_t y = operands[1];
    uint64_t bits = (uint64_t)tw_dtype_bits(dtype);
    switch (code) {
    case TW_OP_ADD:
        *out = x + y;
        return true;
    case TW_OP_SUB:
        *out = x - y;
        return true;
    case TW_OP_MUL:
        *out = x * y;
        return true;
    case TW_OP_DIV:
        *out = y ? (uint64_t)(widen(dtype, x) / widen(dtype, y)) : 0;
        return true;
    case TW_OP_REM:
        *out = y ? (uint64_t)(widen(dtype, x) % widen(dtype, y)) : 0;
        return true;
    case TW_OP_NEG:
        *out = 0 - x;
        return true;
    case TW_OP_ABS:
        *out = is_less(dtype, x, 0) ? 0 - x : x;
        return true;
    case TW_OP_MIN:
        *out = is_less(dtype, x, y) ? x : y;
        return true;
    case TW_OP_MAX:
        *out = is_less(dtype, x, y) ? y : x;
        return true;
    case TW_OP_AND:
        *out = x & y;
        return true;
    case TW_OP_OR:
        *out = x | y;
        return true;
    case TW_OP_XOR:
        *out = x ^ y;
        return true;
    case TW_OP_SHL:
        *out = y < bits ? x << y : 0;
        return true;
    case TW_OP_SHR:
        *out = (uint64_t)(widen(dtype, x) >> (y < bits ? y : bits));
        return true;
    case TW_OP_MUL_HIGH:
        *out = (uint64_t)((wide_unsigned)widen(dtype, x) * (wide_unsigned)widen(dtype, y) >> bits);
        return true;
    case TW_OP_EQ:
        *out = x == y;
        return true;
    case TW_OP_NE:
        *out = x != y;
        return true;
    case TW_OP_LT:
        *out = is_less(dtype, x, y);
        return true;
    case TW_OP_LE:
        *out = !is_less(dtype, y, x);
        return true;
    default:
        return false;
    }
}

/* The lesser or greater of two numbers, with -0 below +0. */
static double extreme(bool greatest, double x, double y)
{
    if (isnan(x) || isnan(y))
        return isnan(x) ? y : x;
    bool x_is_less = x == y ? signbit(x) != 0 : x < y;
    return x_is_less == greatest ? y : x;
}

static bool calculate_float(tw_opcode code, tw_dtype dtype, const double *operands, double *out)
{
    double x = operands[0];
    double y = operands[1];
    switch (code) {
    case TW_OP_ADD:
        *out = x + y;
        return true;
    case TW_OP_SUB:
        *out = x - y;
        return true;
    case TW_OP_MUL:
        *out = x * y;
        return true;
    case TW_OP_DIV:
        *out = x / y;
        return true;
    case TW_OP_MIN:
    case TW_OP_MAX:
        *out = extreme(code == TW_OP_MAX, x, y);
        return true;
    case TW_OP_FMA:
        *out =
            dtype == TW_F32 ? fmaf((float)x, (float)y, (float)operands[2]) : fma(x, y, operands[2]);
        return true;
    case TW_OP_SQRT:
        *out = sqrt(x);
        return true;
    case TW_OP_FLOOR:
        *out = floor(x);
        return true;
    case TW_OP_CEIL:
        *out = ceil(x);
        return true;
    case TW_OP_TRUNC:
        *out = trunc(x);
        return true;
    case TW_OP_RINT:
        *out = nearbyint(x);
        return true;
    default:
        return false;
    }
}

static bool evaluate_float(tw_opcode code, tw_dtype dtype, const uint64_t *operands, uint64_t *out)
{
    double numbers[3];
    for (int i = 0; i < TW_COUNT_OF(numbers); i++)
        numbers[i] = tw_float_decode(dtype, operands[i]);
    switch (code) {
    case TW_OP_EQ:
        *out = numbers[0] == numbers[1];
        return true;
    case TW_OP_NE:
        *out = numbers[0] != numbers[1];
        return true;
    case TW_OP_LT:
        *out = numbers[0] < numbers[1];
        return true;
    case TW_OP_LE:
        *out = numbers[0] <= numbers[1];
        return true;
    case TW_OP_NEG:
        *out = operands[0] ^ UINT64_C(1) << (tw_dtype_bits(dtype) - 1);
        return tw_dtype_bits(dtype) > 8;
    case TW_OP_ABS:
        *out = operands[0] & ~(UINT64_C(1) << (tw_dtype_bits(dtype) - 1));
        return tw_dtype_bits(dtype) > 8;
    default:
        break;
    }
    double result = 0;
    if (!calculate_float(code, dtype, numbers, &result))
        return false;
    *out = tw_float_encode(dtype, result);
    return true;
}

static uint64_t saturate(tw_dtype dtype, double number)
{
    if (isnan(number))
        return 0;
    if (number <= (double)widen(dtype, tw_integer_lowest(dtype)))
        return tw_integer_lowest(dtype);
    if (number >= (double)tw_integer_highest(dtype))
        return tw_integer_highest(dtype);
    return (uint64_t)(wide_signed)number;
}

static uint64_t evaluate_cast(tw_dtype from, tw_dtype to, uint64_t bits)
{
    if (tw_dtype_is_float(from)) {
        double number = tw_float_decode(from, bits);
        if (to == TW_BOOL)
            return number != 0;
        return tw_dtype_is_float(to) ? tw_float_encode(to, number) : saturate(to, number);
    }
    if (to == TW_BOOL)
        return bits != 0;
    if (to == TW_F32)
        return tw_float_encode(to, (float)widen(from, bits));
    return tw_dtype_is_float(to) ? tw_float_encode(to, (double)widen(from, bits)) : bits;
}

bool tw_fold_constants(const tw_op_spec *spec, uint64_t *result)
{
    uint64_t operands[3] = {0};
    if (spec->code == TW_OP_MATH)
        return false;
    for (int i = 0; i < spec->operand_count; i++) {
        if (!tw_value_constant(spec->operands[i], &operands[i]))
            return false;
    }
    tw_dtype dtype = spec->operands[0]->type.dtype;
    if (spec->code == TW_OP_BITCAST) {
        *result = operands[0];
        /* The op is what tells a pointer made from an integer from a stand-in for no value. */
        return spec->types[0].dtype != TW_POINTER;
    }
    if (spec->code == TW_OP_CAST) {
        *result = evaluate_cast(dtype, spec->types[0].dtype, operands[0]);
        bool rounds_twice = spec->types[0].dtype == TW_BF16 && tw_dtype_is_integer(dtype) &&
                            tw_dtype_bits(dtype) == 64;
        return spec->attributes[0] == TW_ROUND_NEAREST && !rounds_twice;
    }
    if (tw_dtype_is_float(dtype))
        return evaluate_float(spec->code, dtype, operands, result);
    return evaluate_integer(spec->code, dtype, operands, result);
}
