"""Logarithms. Zero is common in masked lanes, so no special value leaves the vector path."""

import triton.language as tl

from .math_base import _INFINITY, _LN_2, _LOG2_E, _NAN, _horner, _like, _split_exponent
from .math_tables import _LOG_32, _LOG_64

_SQRT_HALF = 0.7071067811865476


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
