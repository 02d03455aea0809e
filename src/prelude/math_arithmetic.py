"""Functions whose results are exact: remainders, rounding, and the parts of a float."""

import triton.language as tl

from .math_base import (
    _NAN,
    _at_least,
    _at_most,
    _copy_sign,
    _flip_sign,
    _from_word,
    _is_nan,
    _is_ordinary,
    _like,
    _pick,
    _split_exponent,
    _word,
)
from .math_exp import _exponent_rounder, _scale
from .math_log import _log_finish


def _remainder_step(a, b):
    """The exact remainder of positive numbers whose quotient fits the significand."""
    # Rounding can make the quotient one too large, but never too small.
    r = tl.fma(-tl._op("trunc", a / b), b, a)
    return tl.where(a < b, a, tl.where(r < 0, r + b, r))


def _fmod_body(x, y):
    a = tl.abs(x)
    b = tl.abs(y)
    radix = _pick(x, 2.0**23, 2.0**52)
    if tl._rare((a > b * radix) & (b > 0)):
        # Long division, a significand's worth of bits at a time.
        divisor = b
        while divisor * radix < a:
            divisor *= radix
        while divisor > b:
            a = _remainder_step(a, divisor)
            divisor /= radix
    return _copy_sign(_remainder_step(a, b), x)


def _remainder_body(x, y):
    b = tl.abs(y)
    # Reducing by twice the divisor keeps the parity of the quotient, which settles ties.
    r = _fmod_body(tl.abs(x), b + b)
    past_half = r + r > b
    r = tl.where(past_half, r - b, r)
    return _flip_sign(tl.where(past_half & (r + r >= b), r - b, r), x)


def _round_body(x):
    whole = tl._op("trunc", x)
    return tl.where(tl.abs(x - whole) >= 0.5, whole + _copy_sign(_like(x, 1.0), x), whole)


def _copysign_body(x, y):
    return _copy_sign(x, y)


def _fdim_body(x, y):
    return tl.where(x <= y, 0.0, x - y)


def _next_float(x, upward):
    """The neighbour of x, which must not be NaN or the infinity on that side."""
    start = tl.where(x == 0, _copy_sign(x, tl.where(upward, _like(x, 1.0), -1.0)), x)
    word = _word(start)
    return _from_word(tl.where(upward == (word < 0), word - 1, word + 1))


def _nextafter_body(x, y):
    result = tl.where(x == y, y, _next_float(x, x < y))
    return tl.where(_is_nan(x) | _is_nan(y), _NAN, result)


def _ldexp_body(x, n):
    limit: tl.constexpr = 254 if x.dtype == tl.float32 else 2046
    m, exponent = _split_exponent(tl.abs(x), 1.0)
    total = exponent.to(x.dtype) + n.to(x.dtype)
    total = _at_most(_at_least(total, _like(x, -limit)), _like(x, limit))
    return tl.where(_is_ordinary(x), _copy_sign(_scale(m, total + _exponent_rounder(x)), x), x)


def _logb_body(x):
    _, exponent = _split_exponent(tl.abs(x), 1.0)
    return _log_finish(tl.abs(x), exponent.to(x.dtype))


def _ilogb_body(x):
    return tl.where(_is_nan(x), -(1 << 31), _logb_body(x).to(tl.int32))
