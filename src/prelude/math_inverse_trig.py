"""Inverse circular functions."""

import triton.language as tl

from .math_base import _PI, _copy_sign, _flip_sign, _half_pi_rest, _like, _polynomial, _word
from .math_tables import _ASIN_32, _ASIN_64, _ATAN_32, _ATAN_64


def _add_quadrants(angle, quadrants):
    """angle + quadrants * pi/2, for 0, 1 or 2 quadrants."""
    return tl.fma(quadrants, _like(angle, _PI / 2), tl.fma(quadrants, _half_pi_rest(angle), angle))


def _atan_reduced(a):
    square = a * a
    return tl.fma(a * square, _polynomial(square, _ATAN_32, _ATAN_64), a)


def _atan_body(x):
    a = tl.abs(x)
    steep = a > 1
    angle = _atan_reduced(tl.where(steep, 1.0 / a, a))
    return _copy_sign(tl.where(steep, _add_quadrants(-angle, _like(x, 1.0)), angle), x)


def _atan2_body(y, x):
    across = tl.abs(x)
    up = tl.abs(y)
    steep = up > across
    ratio = tl.where(steep, across, up) / tl.where(steep, up, across)
    # Two zeros or two infinities have an angle, but no quotient.
    ratio = tl.where(up == across, (up != 0).to(x.dtype), ratio)
    angle = _atan_reduced(ratio)
    leftward = _word(x) < 0
    quadrants = tl.where(steep, 1.0, tl.where(leftward, _like(x, 2.0), 0.0))
    return _copy_sign(_add_quadrants(tl.where(steep != leftward, -angle, angle), quadrants), y)


def _asin_reduced(a):
    """asin(a) up to a = 1/2, and acos(a) = 2 * asin(sqrt((1 - a) / 2)) beyond."""
    high = a > 0.5
    square = tl.where(high, 0.5 - 0.5 * a, a * a)
    root = tl.where(high, tl.sqrt(square), a)
    angle = tl.fma(root * square, _polynomial(square, _ASIN_32, _ASIN_64), root)
    return tl.where(high, angle + angle, angle), high


def _asin_body(x):
    angle, high = _asin_reduced(tl.abs(x))
    return _copy_sign(tl.where(high, _add_quadrants(-angle, _like(x, 1.0)), angle), x)


def _acos_body(x):
    angle, high = _asin_reduced(tl.abs(x))
    quadrants = tl.where(high, tl.where(x < 0, _like(x, 2.0), 0.0), 1.0)
    return _add_quadrants(_flip_sign(tl.where(high, angle, -angle), x), quadrants)
