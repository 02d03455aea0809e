"""Powers, roots and norms."""

import triton.language as tl

from .math_base import (
    _INFINITY,
    _NAN,
    _at_least,
    _at_most,
    _copy_sign,
    _flip_sign,
    _horner,
    _is_nan,
    _is_ordinary,
    _like,
    _pick,
    _polynomial,
    _power_of_two,
    _rounder,
    _split_exponent,
    _two_product,
    _word,
)
from .math_exp import _exp_times, _exponent_rounder, _scale
from .math_log import _log_finish, _log_reduce, _long_log
from .math_tables import _CBRT_32, _CBRT_64, _SHORT_EXP2_64, _SHORT_LOG2_64


def _positive_power_32(a, y):
    """Works in fp64, with polynomials that are only as long as an fp32 result needs."""
    f, n = _log_reduce(a)
    f = f.to(tl.float64)
    log2 = tl.fma(f, _horner(f, _SHORT_LOG2_64), _log_finish(a, n).to(tl.float64))
    t = log2 * y.to(tl.float64)
    t = _at_most(_at_least(t, _like(t, -200.0)), _like(t, 200.0))
    rounded = t + _rounder(t, 1023)
    fraction = _horner(t - (rounded - _rounder(t, 1023)), _SHORT_EXP2_64)
    return (fraction * _power_of_two(_word(rounded))).to(tl.float32)


def _positive_power_64(a, y):
    log, log_rest = _long_log(a)
    t, t_rest = _two_product(_log_finish(a, log), y)
    return _exp_times(_like(a, 1.0), t, tl.fma(log_rest, y, t_rest))


def _pow_body(x, y):
    a = tl.abs(x)
    result = _positive_power_32(a, y) if x.dtype == tl.float32 else _positive_power_64(a, y)
    result = tl.where((y == 0) | (x == 1) | ((a == 1) & ~_is_nan(y)), 1.0, result)
    whole = tl.floor(y) == y
    odd = whole & (tl.floor(0.5 * y) != 0.5 * y)
    result = tl.where(odd, _flip_sign(result, x), result)
    return tl.where((x < 0) & (a < _INFINITY) & ~whole, _NAN, result)


def _integer_power_body(x, n):
    """The sign comes from the integer, whose last bit a float may not hold."""
    result = _pow_body(tl.abs(x), n.to(tl.float64))
    return tl.where((n & 1) != 0, _flip_sign(result, x), result)


def _rsqrt_body(x):
    return 1.0 / tl.sqrt(x)


def _cbrt_body(x):
    m, n = _split_exponent(tl.abs(x), 1.0)
    thirds = tl.floor((n.to(x.dtype) + 0.5) * (1 / 3))
    left = n.to(x.dtype) - 3.0 * thirds
    guess = _polynomial(m, _CBRT_32, _CBRT_64)
    guess *= tl.where(left == 0, 1.0, tl.where(left == 1, _like(x, 2 ** (1 / 3)), 2 ** (2 / 3)))
    m *= tl.where(left == 2, 4.0, left + 1.0)
    # One step of Newton's method, with an exact residual.
    square, square_rest = _two_product(guess, guess)
    root = guess - tl.fma(square_rest, guess, tl.fma(square, guess, -m)) / (3.0 * square)
    root = _scale(root, thirds + _exponent_rounder(x))
    return tl.where(_is_ordinary(x), _copy_sign(root, x), x)


def _rcbrt_body(x):
    return 1.0 / _cbrt_body(x)


def _norm(values, reciprocal):
    """The Euclidean length, or its reciprocal, scaled so that no square leaves the range."""
    largest = tl.abs(values[0])
    for i in tl.static_range(1, len(values)):
        largest = tl.maximum(largest, tl.abs(values[i]))
    limit = _pick(largest, 2.0**50, 2.0**500)
    scale = tl.where(largest > limit, _pick(largest, 2.0**-70, 2.0**-600), 1.0)
    scale = tl.where(largest < 1.0 / limit, _pick(largest, 2.0**100, 2.0**600), scale)
    total = _like(largest, 0.0)
    for i in tl.static_range(len(values)):
        total = tl.fma(values[i] * scale, values[i] * scale, total)
    length = tl.where(largest == _INFINITY, largest, tl.sqrt(total))
    return scale / length if reciprocal else length / scale


def _hypot_body(x, y):
    return _norm((x, y), False)


def _rhypot_body(x, y):
    return _norm((x, y), True)


def _norm4d_body(x, y, z, w):
    return _norm((x, y, z, w), False)


def _rnorm4d_body(x, y, z, w):
    return _norm((x, y, z, w), True)
