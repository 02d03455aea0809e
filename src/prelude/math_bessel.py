"""Bessel functions. All work in fp64 whatever the argument's dtype."""

import triton.language as tl

from .math_base import (
    _INFINITY,
    _NAN,
    _PI,
    _at_most,
    _copy_sign,
    _flip_sign,
    _horner,
    _is_finite,
    _like,
)
from .math_exp import _exp_times
from .math_log import _log_body
from .math_tables import (
    _I0_FAR_64,
    _I0_NEAR_64,
    _I1_FAR_64,
    _I1_NEAR_64,
    _J0_64,
    _J1_64,
    _P0_64,
    _P1_64,
    _Q0_64,
    _Q1_64,
    _Y0_64,
    _Y1_64,
)
from .math_trig import _reduce_angle, _sin_in_quadrant

_HANKEL_FROM = 8.0


def _hankel(a, order):
    """(J, Y) of order 0 or 1, for a large argument."""
    inverse = 1.0 / a
    p = _horner(inverse * inverse, _P1_64 if order else _P0_64)
    q = _horner(inverse * inverse, _Q1_64 if order else _Q0_64) * inverse
    r, quadrant = _reduce_angle(a)
    sine = _sin_in_quadrant(r, quadrant - order)
    cosine = _sin_in_quadrant(r, quadrant + (1 - order))
    # The sum and the difference turn the phase back by pi/4.
    j = tl.fma(p, sine + cosine, -q * (sine - cosine)) / tl.sqrt(a)
    y = tl.fma(p, sine - cosine, q * (sine + cosine)) / tl.sqrt(a)
    return tl.where(a == _INFINITY, 0.0, j), tl.where(a == _INFINITY, 0.0, y)


def _near_j(a, order):
    centred = tl.fma(a, a, _like(a, -32.0))
    if order:
        return a * tl.where(a < 2.0**-27, 0.5, _horner(centred, _J1_64))
    else:
        return tl.where(a < 2.0**-27, 1.0, _horner(centred, _J0_64))


def _bessel_j(x, order):
    a = tl.abs(x)
    far, _ = _hankel(a, order)
    result = tl.where(a < _HANKEL_FROM, _near_j(a, order), far)
    return _flip_sign(result, x) if order else result


def _bessel_y(x, order):
    near = _horner(tl.fma(x, x, _like(x, -32.0)), _Y1_64 if order else _Y0_64)
    if order:
        near = x * near - (2 / _PI) / x
    near = tl.fma(_log_body(x) * (2 / _PI), _near_j(x, order), near)
    _, far = _hankel(tl.abs(x), order)
    return tl.where(x == 0, -_INFINITY, tl.where(x < _HANKEL_FROM, near, far))


def _bessel_i(x, order):
    a = _at_most(tl.abs(x), _like(x, 1000.0))
    near = _horner(a * a, _I1_NEAR_64 if order else _I0_NEAR_64)
    factor = _horner(1.0 / a, _I1_FAR_64 if order else _I0_FAR_64) / tl.sqrt(a)
    far = _exp_times(factor, a, _like(a, 0.0))
    if order:
        return _copy_sign(tl.where(a < 10, a * near, far), x)
    else:
        return tl.where(a < 10, near, far)


def _j0_body(x):
    return _bessel_j(x.to(tl.float64), 0).to(x.dtype)


def _j1_body(x):
    return _bessel_j(x.to(tl.float64), 1).to(x.dtype)


def _y0_body(x):
    return _bessel_y(x.to(tl.float64), 0).to(x.dtype)


def _y1_body(x):
    return _bessel_y(x.to(tl.float64), 1).to(x.dtype)


def _cyl_bessel_i0_body(x):
    return _bessel_i(x.to(tl.float64), 0).to(x.dtype)


def _cyl_bessel_i1_body(x):
    return _bessel_i(x.to(tl.float64), 1).to(x.dtype)


def _raise_order(n, a, previous, current):
    """Order n from orders 0 and 1. Stable for Y, and for J while n is below the argument."""
    order = _like(a, 1.0)
    while (order < n) & _is_finite(current):
        following = tl.fma((order + order) / a, current, -previous)
        previous = current
        current = following
        order += 1.0
    return tl.where(n == 0, previous, current)


def _j_by_ratios(n, a, j0, j1):
    """J(n) for n >= 2, from the ratios of successive orders, which are stable going down."""
    order = n + tl.floor(tl.sqrt(60.0 * n)) + 12.0
    ratio = _like(a, 0.0)
    product = _like(a, 1.0)
    while (order > 1) & (product != 0):
        divisor = tl.fma(-a, ratio, order + order)
        ratio = a / tl.where(divisor == 0, 2.0**-60, divisor)
        product *= tl.where(order <= n, ratio, 1.0)
        order -= 1.0
    # Whichever of the first two orders is further from a zero gives the scale.
    return product * tl.where(
        tl.abs(j1) > tl.abs(j0), j1, j0 * a / tl.fma(-a, ratio, _like(a, 2.0))
    )


def _jn_body(x, order):
    n = order.to(tl.float64)
    a = tl.abs(x).to(tl.float64)
    j0 = _bessel_j(a, 0)
    j1 = _bessel_j(a, 1)
    result = tl.where(order == 0, j0, j1)
    if tl._rare(order > 1):
        result = _j_by_ratios(n, a, j0, j1) if a < n else _raise_order(n, a, j0, j1)
    result = tl.where(order < 0, _NAN, result).to(x.dtype)
    return tl.where((order & 1) != 0, _flip_sign(result, x), result)


def _yn_body(x, order):
    a = x.to(tl.float64)
    y0 = _bessel_y(a, 0)
    y1 = _bessel_y(a, 1)
    result = tl.where(order == 0, y0, y1)
    if tl._rare(order > 1):
        result = _raise_order(order.to(tl.float64), a, y0, y1)
    return tl.where(order < 0, _NAN, result).to(x.dtype)
