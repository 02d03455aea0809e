"""What the math bodies share. Each function works alike on fp32 and fp64 scalars."""

import triton.language as tl

_INFINITY = float("inf")
_NAN = float("nan")
_PI = 3.141592653589793
_LN_2 = 0.6931471805599453
_LOG2_E = 1.4426950408889634
_LOG10_2 = 0.3010299956639812
_SQRT_HALF = 0.7071067811865476


def _like(x, value):
    """The constant in x's dtype. A bare float would pass through fp32 in a comparison or call."""
    return tl.full((), value, x.dtype)


def _pick(x, single, double):
    """The constant that suits x's dtype."""
    return tl.full((), single if x.dtype == tl.float32 else double, x.dtype)


def _ln_2_rest(x):
    """What _LN_2 lacks once it is rounded to x's dtype. The next two are alike."""
    return _pick(x, -1.904654299957768e-09, 2.3190468138462996e-17)


def _log10_2_rest(x):
    return _pick(x, -1.432098883924482e-08, -2.8037281277851704e-18)


def _half_pi_rest(x):
    return _pick(x, -4.371138828673793e-08, 6.123233995736766e-17)


def _horner(x, coefficients):
    """The polynomial with these coefficients, lowest order first."""
    last: tl.constexpr = len(coefficients) - 1
    total = _like(x, coefficients[last])
    for i in tl.static_range(last):
        total = tl.fma(total, x, _like(x, coefficients[last - 1 - i]))
    return total


def _polynomial(x, single, double):
    return _horner(x, single if x.dtype == tl.float32 else double)


def _word(x):
    """The bits of a float, as a signed integer."""
    return x.to(tl.int32 if x.dtype == tl.float32 else tl.int64, bitcast=True)


def _from_word(word):
    return word.to(tl.float32 if word.dtype == tl.int32 else tl.float64, bitcast=True)


def _sign_word(x):
    return _word(x) & (-(1 << 31) if x.dtype == tl.float32 else -(1 << 63))


def _flip_sign(x, by):
    """x, negated if the sign bit of `by` is set."""
    return _from_word(_word(x) ^ _sign_word(by))


def _copy_sign(x, source):
    return _from_word(_word(tl.abs(x)) | _sign_word(source))


def _at_least(x, bound):
    """Unlike tl.maximum, keeps a NaN."""
    return tl.where(x < bound, bound, x)


def _at_most(x, bound):
    return tl.where(x > bound, bound, x)


def _rounder(x, offset):
    """Adding this to a small number rounds it to an integer n, with n + offset in the low bits."""
    return _pick(x, 1.5 * 2**23 + offset, 1.5 * 2**52 + offset)


def _power_of_two(field):
    """The float whose exponent field is the low bits of an integer."""
    return _from_word(field << (23 if field.dtype == tl.int32 else 52))


def _split_exponent(x, low):
    """(m, n) with x = m * 2**n and low <= m < 2 * low, for positive finite x. n is an int32."""
    mantissa_bits: tl.constexpr = 23 if x.dtype == tl.float32 else 52
    subnormal = x < _pick(x, 2.0**-126, 2.0**-1022)
    word = _word(tl.where(subnormal, x * 2.0**mantissa_bits, x))
    shift = (word - _word(_like(x, low))) >> mantissa_bits
    n = shift.to(tl.int32)
    return _from_word(word - (shift << mantissa_bits)), tl.where(subnormal, n - mantissa_bits, n)


def _is_nan(x):
    return x != x


def _is_finite(x):
    return tl.abs(x) < _INFINITY


def _is_ordinary(x):
    """Neither zero, infinite nor NaN."""
    return _is_finite(x) & (x != 0)


def _two_sum(x, y):
    """(x + y, the error of that sum), which together are exact."""
    total = x + y
    y_share = total - x
    return total, (x - (total - y_share)) + (y - y_share)


def _two_product(x, y):
    """(x * y, the error of that product)."""
    product = x * y
    return product, tl.fma(x, y, -product)
