"""Roots, remainders and other functions that need no polynomial."""

import triton.language as tl

from .math_base import _copy_sign, _pick


def _rsqrt_body(x):
    return 1.0 / tl.sqrt(x)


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
