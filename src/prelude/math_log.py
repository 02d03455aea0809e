"""Logarithms. Zero is common in masked lanes, so no special value leaves the vector path."""

import triton.language as tl

from .math_base import (
    _INFINITY,
    _LN_2,
    _LOG2_E,
    _LOG10_2,
    _NAN,
    _SQRT_HALF,
    _copy_sign,
    _horner,
    _like,
    _ln_2_rest,
    _log10_2_rest,
    _pick,
    _split_exponent,
    _two_product,
    _two_sum,
)
from .math_tables import _LOG_32, _LOG_64, _LONG_LOG_64


def _log_tail(f):
    """log(1 + f) - f, for 1 + f between sqrt(1/2) and sqrt(2)."""
    if f.dtype == tl.float32:
        return f * f * _horner(f, _LOG_32)
    else:
        # log(1 + f) = 2 * atanh(s), and 2 * s = f - s * f.
        s = f / (f + 2.0)
        square = s * s
        return s * tl.fma(square, _horner(square, _LOG_64), -f)


def _log_reduce(x):
    """(f, n) with x = (1 + f) * 2**n."""
    m, n = _split_exponent(x, _SQRT_HALF)
    return m - 1.0, n.to(x.dtype)


def _log_finish(x, result):
    """Puts in the logarithms of zero, infinity, NaN and negative numbers."""
    result = tl.where(x < _INFINITY, result, x)
    return tl.where(x == 0, -_INFINITY, tl.where(x < 0, _NAN, result))


def _log_body(x):
    f, n = _log_reduce(x)
    return _log_finish(x, tl.fma(n, _like(x, _LN_2), f + _log_tail(f)))


def _log2_body(x):
    f, n = _log_reduce(x)
    return _log_finish(x, n + tl.fma(f, _like(x, _LOG2_E), _log_tail(f) * _LOG2_E))


def _log10_body(x):
    f, n = _log_reduce(x)
    log10_e = _like(x, 0.4342944819032518)
    small = tl.fma(f, _pick(x, -1.010305e-08, 1.098319650216765e-17), n * _log10_2_rest(x))
    small = tl.fma(f, log10_e, tl.fma(_log_tail(f), log10_e, small))
    return _log_finish(x, tl.fma(n, _like(x, _LOG10_2), small))


def _log1p_body(x):
    total = x + 1.0
    f, n = _log_reduce(total)
    lost = (x - (total - 1.0)) / total
    result = _log_finish(total, tl.fma(n, _like(x, _LN_2), f + (_log_tail(f) + lost)))
    return tl.where(x == 0, x, result)


def _log_of_twice_or(huge, a, small):
    """log(2 * a) if `huge`, else log1p(small). The squares in `small` overflow for a huge a."""
    return _log1p_body(tl.where(huge, a - 1.0, small)) + tl.where(huge, _like(a, _LN_2), 0.0)


def _asinh_body(x):
    a = tl.abs(x)
    small = tl.fma(a, a / (1.0 + tl.sqrt(tl.fma(a, a, _like(a, 1.0)))), a)
    return _copy_sign(_log_of_twice_or(a > 2.0**28, a, small), x)


def _acosh_body(x):
    excess = x - 1.0
    small = excess + tl.sqrt(tl.fma(excess, excess, excess + excess))
    return tl.where(x < 1, _NAN, _log_of_twice_or(x > 2.0**28, x, small))


def _atanh_body(x):
    a = tl.abs(x)
    return _copy_sign(0.5 * _log1p_body((a + a) / (1.0 - a)), x)


def _long_log(x):
    """log(x) of a positive finite fp64, as a sum of two parts that is good to about 2**-64."""
    f, n = _log_reduce(x)
    divisor = f + 2.0
    s = f / divisor
    s_rest = (tl.fma(-s, divisor, f) - s * (f - (divisor - 2.0))) / divisor
    # The series is 2 * s + 2/3 * s**3 + ..., whose first two terms need both parts.
    square, square_rest = _two_product(s, s)
    cube, cube_rest = _two_product(square, s)
    third, third_rest = _two_product(cube, _like(x, 2 / 3))
    third_rest += tl.fma(square_rest, s, cube_rest) * (2 / 3) + cube * 3.700743415417188e-17
    rest = tl.fma(2.0 * s_rest, 1.0 + tl.fma(square, square, square), third_rest)
    whole, whole_rest = _two_product(n, _like(x, _LN_2))
    series, series_rest = _two_sum(s + s, third)
    head, head_rest = _two_sum(whole, series)
    rest += series_rest + head_rest + tl.fma(n, _ln_2_rest(x), whole_rest)
    return _two_sum(head, tl.fma(cube * square, _horner(square, _LONG_LOG_64), rest))
