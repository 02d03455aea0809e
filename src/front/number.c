/* Python's arithmetic on constants, with integers of 128 bits. */
#include "front/evaluator.h"

#include <math.h>

enum {
    WIDE_BITS = 128
};

_Noreturn static void refuse_overflow(tw_front *f)
{
    tw_front_refuse(f, "a compile-time integer needs more than 128 bits; compute it as a float");
}

static tw_wide multiply(tw_front *f, tw_wide x, tw_wide y)
{
    tw_wide product = 0;
    if (__builtin_mul_overflow(x, y, &product))
        refuse_overflow(f);
    return product;
}

static tw_wide power(tw_front *f, tw_wide base, tw_wide exponent)
{
    tw_wide result = exponent & 1 ? base : 1;
    while (exponent >>= 1) {
        base = multiply(f, base, base);
        result = exponent & 1 ? multiply(f, result, base) : result;
    }
    return result;
}

static tw_wide shift(tw_front *f, tw_token_kind token, tw_wide x, tw_wide count)
{
    if (count < 0)
        tw_front_fail(f, "the shift count is negative; shift the other way");
    if (token == TW_TOKEN_SHIFT_RIGHT)
        return x >> (count < WIDE_BITS ? count : WIDE_BITS - 1);
    return x ? multiply(f, x, power(f, 2, count)) : 0;
}

static tw_wide divide(tw_front *f, tw_token_kind token, tw_wide x, tw_wide y)
{
    if (y == -1)
        return token == TW_TOKEN_PERCENT ? 0 : multiply(f, x, y);
    bool rounded_up = x % y != 0 && (x < 0) != (y < 0);
    return token == TW_TOKEN_PERCENT ? x % y + (rounded_up ? y : 0) : x / y - rounded_up;
}

static tw_wide integer_binary(tw_front *f, tw_token_kind token, tw_wide x, tw_wide y)
{
    tw_wide result = 0;
    switch (token) {
    case TW_TOKEN_PLUS:
    case TW_TOKEN_MINUS:
        if (token == TW_TOKEN_PLUS ? __builtin_add_overflow(x, y, &result)
                                   : __builtin_sub_overflow(x, y, &result))
            refuse_overflow(f);
        return result;
    case TW_TOKEN_STAR:
        return multiply(f, x, y);
    case TW_TOKEN_POWER:
        return power(f, x, y);
    case TW_TOKEN_AMPERSAND:
        return x & y;
    case TW_TOKEN_BAR:
        return x | y;
    case TW_TOKEN_CARET:
        return x ^ y;
    case TW_TOKEN_SHIFT_LEFT:
    case TW_TOKEN_SHIFT_RIGHT:
        return shift(f, token, x, y);
    default:
        return divide(f, token, x, y);
    }
}

static double float_remainder(double x, double y)
{
    double remainder = fmod(x, y);
    if (remainder == 0)
        return copysign(0, y);
    return (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

static double float_binary(tw_front *f, tw_token_kind token, double x, double y)
{
    switch (token) {
    case TW_TOKEN_PLUS:
        return x + y;
    case TW_TOKEN_MINUS:
        return x - y;
    case TW_TOKEN_STAR:
        return x * y;
    case TW_TOKEN_SLASH:
        return x / y;
    case TW_TOKEN_PERCENT:
        return float_remainder(x, y);
    case TW_TOKEN_FLOOR_DIVIDE:
        return round((x - fmod(x, y)) / y) - (fmod(x, y) != 0 && (x < 0) != (y < 0));
    case TW_TOKEN_POWER:
        if (x < 0 && isfinite(x) && isfinite(y) && y != floor(y))
            tw_front_fail(f, "a fractional power of a negative number is complex; use its abs()");
        return pow(x, y);
    default:
        tw_front_fail(f, "`%s` needs integers but found a float; convert it with int()",
                      tw_token_spelling(token));
    }
}

tw_ref tw_number_binary(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    bool divides =
        token == TW_TOKEN_SLASH || token == TW_TOKEN_FLOOR_DIVIDE || token == TW_TOKEN_PERCENT;
    bool inverts = token == TW_TOKEN_POWER && tw_number_real(y) < 0;
    if ((divides && tw_number_real(y) == 0) || (inverts && tw_number_real(x) == 0))
        tw_front_fail(f, "a constant is divided by zero; guard the division with an `if`");
    if (!tw_object_is_integer(x) || !tw_object_is_integer(y) || token == TW_TOKEN_SLASH || inverts)
        return tw_object_float(f, float_binary(f, token, tw_number_real(x), tw_number_real(y)));
    tw_wide result = integer_binary(f, token, x->integer, y->integer);
    bool is_logical =
        token == TW_TOKEN_AMPERSAND || token == TW_TOKEN_BAR || token == TW_TOKEN_CARET;
    if (is_logical && x->kind == TW_OBJECT_BOOL && y->kind == TW_OBJECT_BOOL)
        return tw_object_bool(result != 0);
    return tw_object_int(f, result);
}

tw_ref tw_number_truncate(tw_front *f, tw_ref x)
{
    if (tw_object_is_integer(x))
        return tw_object_int(f, x->integer);
    if (!isfinite(x->real))
        tw_front_fail(f, "%s has no integer value; keep it a float", tw_object_describe(f, x));
    if (fabs(x->real) >= ldexp(1, WIDE_BITS - 1))
        refuse_overflow(f);
    return tw_object_int(f, (tw_wide)x->real);
}
