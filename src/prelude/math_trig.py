"""Circular functions. An argument is reduced to r + quadrant * pi/2, with |r| up to pi/4."""

import triton.language as tl

from .math_base import (
    _PI,
    _flip_sign,
    _from_word,
    _half_pi_rest,
    _like,
    _pick,
    _polynomial,
    _rounder,
    _word,
)
from .math_tables import _COS_32, _COS_64, _SIN_32, _SIN_64, _TWO_OVER_PI_WORDS


def _two_over_pi_word(index, offset, choices):
    """Word index + offset of the table, for index < choices."""
    word = tl.full((), _TWO_OVER_PI_WORDS[offset], tl.uint64)
    for i in tl.static_range(1, choices):
        word = tl.where(index == i, tl.full((), _TWO_OVER_PI_WORDS[i + offset], tl.uint64), word)
    return word


def _two_over_pi_window(position, offset, choices):
    """The 64 bits of the table that begin at bit position + 64 * offset."""
    shift = position & 63
    high = _two_over_pi_word(position >> 6, offset, choices)
    low = _two_over_pi_word(position >> 6, offset + 1, choices)
    return (high << shift) | (low >> 1 >> (63 - shift))


def _quarter_turns(a):
    """a * 2/pi modulo 4, in two words of fixed point (Payne and Hanek's method).

    The bits of 2/pi before the window add only multiples of 4, and those after it too little to
    matter. For fp32 only the first word is accurate.
    """
    choices: tl.constexpr = 3 if a.dtype == tl.float32 else 17
    mantissa_bits: tl.constexpr = 23 if a.dtype == tl.float32 else 52
    bias: tl.constexpr = 127 if a.dtype == tl.float32 else 1023
    word = _word(a).to(tl.uint64)
    significand = (word & ((1 << mantissa_bits) - 1)) | (1 << mantissa_bits)
    position = (word >> mantissa_bits) - (bias + mantissa_bits - 62)
    second = _two_over_pi_window(position, 1, choices)
    high = significand * _two_over_pi_window(position, 0, choices) + tl.umulhi(significand, second)
    low = significand * second
    if a.dtype == tl.float64:
        last = tl.umulhi(significand, _two_over_pi_window(position, 2, choices))
        low += last
        high += (low < last).to(tl.uint64)
    return high, low


def _fraction_to_radians(high, low):
    """The fraction of _quarter_turns, taken between -1/2 and 1/2, times pi/2."""
    fraction = ((high << 2) | (low >> 62)).to(tl.int64)
    # Working on the magnitude keeps the parts from cancelling.
    negative = fraction >> 63
    fraction ^= negative
    rest = (((low << 2).to(tl.int64) ^ negative).to(tl.uint64) >> 1).to(tl.int64)
    head = (fraction & -2048).to(tl.float64) * 2.0**-64
    tail = (fraction & 2047).to(tl.float64) * 2.0**-64 + rest.to(tl.float64) * 2.0**-127
    r = tl.fma(head, _like(head, _PI / 2), tail * (_PI / 2) + head * _half_pi_rest(head))
    return tl.where(negative < 0, -r, r)


def _reduce_huge_angle(a):
    high, low = _quarter_turns(a)
    if a.dtype == tl.float32:
        r = ((high << 2).to(tl.int64).to(tl.float64) * (_PI / 2 * 2.0**-64)).to(tl.float32)
    else:
        r = _fraction_to_radians(high, low)
    # The difference is NaN for an infinite angle.
    return r + (a - a), ((high + (1 << 61)) >> 62).to(_word(a).dtype)


def _reduce_angle(a):
    """(r, quadrant) for a >= 0. Only the two lowest bits of the quadrant mean anything."""
    rounded = tl.fma(a, _like(a, 2 / _PI), _rounder(a, 0))
    n = rounded - _rounder(a, 0)
    r = tl.fma(n, _like(a, -_PI / 2), a)
    r = tl.fma(n, -_half_pi_rest(a), r)
    r = tl.fma(n, _pick(a, 1.7151245100058819e-15, 1.4973849048591698e-33), r)
    quadrant = _word(rounded)
    if tl._rare(a > _pick(a, 2.0**20, 2.0**40)):
        r, quadrant = _reduce_huge_angle(a)
    return r, quadrant


def _sin_reduced(r):
    square = r * r
    return tl.fma(r * square, _polynomial(square, _SIN_32, _SIN_64), r)


def _cos_reduced(r):
    return _polynomial(r * r, _COS_32, _COS_64)


def _sin_in_quadrant(r, quadrant):
    value = tl.where((quadrant & 1) == 0, _sin_reduced(r), _cos_reduced(r))
    return _flip_sign(value, _from_word(quadrant << (r.dtype.primitive_bitwidth - 2)))


def _sin_body(x):
    r, quadrant = _reduce_angle(tl.abs(x))
    return _flip_sign(_sin_in_quadrant(r, quadrant), x)


def _cos_body(x):
    r, quadrant = _reduce_angle(tl.abs(x))
    return _sin_in_quadrant(r, quadrant + 1)


def _tan_body(x):
    r, quadrant = _reduce_angle(tl.abs(x))
    sine = _sin_reduced(r)
    cosine = _cos_reduced(r)
    even = (quadrant & 1) == 0
    return _flip_sign(tl.where(even, sine, -cosine) / tl.where(even, cosine, sine), x)


def _sin_of_half_turns(a, quadrants):
    """sin(pi * a + quadrants * pi/2) for a >= 0. An exact zero is positive."""
    a -= 2.0 * tl.floor(0.5 * a)
    rounded = tl.fma(a, _like(a, 2.0), _rounder(a, 0))
    r = a - 0.5 * (rounded - _rounder(a, 0))
    r = tl.fma(r, _like(a, _PI), r * (2.0 * _half_pi_rest(a)))
    value = _sin_in_quadrant(r, _word(rounded) + quadrants)
    return tl.where(value == 0, 0.0, value)


def _sinpi_body(x):
    return _flip_sign(_sin_of_half_turns(tl.abs(x), 0), x)


def _cospi_body(x):
    return _sin_of_half_turns(tl.abs(x), 1)
