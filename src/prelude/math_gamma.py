"""The gamma function and its logarithm. Both work in fp64 whatever the argument's dtype."""

import triton.language as tl

from .math_base import _INFINITY, _NAN, _PI, _at_most, _horner, _like, _two_product, _two_sum
from .math_exp import _exp_times
from .math_log import _log_body, _long_log
from .math_tables import _LGAMMA_64, _STIRLING_64
from .math_trig import _sinpi_body

_STIRLING_FROM = 8.5
_HALF_LOG_TWO_PI = 0.9189385332046728


def _shift_to_two(x):
    """(g, p) with gamma(x) = exp(g) * p, or exp(g) / p below 3/2. For -1/2 < x < _STIRLING_FROM."""
    t = x - tl.floor(x + 0.5)
    product = tl.where(x < 0.5, tl.fma(x, x, x), tl.where(x < 1.5, x, 1.0))
    for step in tl.static_range(1, 7):
        product *= tl.where(x >= step + 1.5, x - step, 1.0)
    return t * _horner(t, _LGAMMA_64), product


def _stirling_rest(a):
    """lgamma(a) - (a - 1/2) * log(a) + a - log(2 * pi) / 2."""
    inverse = 1.0 / a
    return inverse * _horner(inverse * inverse, _STIRLING_64)


def _reflection(x):
    """gamma(x) * gamma(-x)."""
    return -_PI / (x * _sinpi_body(x))


def _lgamma_body(argument):
    x = argument.to(tl.float64)
    reflected = x <= -0.5
    a = tl.where(reflected, -x, x)
    near_two, product = _shift_to_two(a)
    log = _log_body(tl.where(a < _STIRLING_FROM, tl.abs(product), a))
    far = tl.fma(a - 0.5, log - 1.0, _stirling_rest(a) + (_HALF_LOG_TWO_PI - 0.5))
    result = tl.where(a < _STIRLING_FROM, near_two + tl.where(a < 1.5, -log, log), far)
    result = tl.where(reflected, _log_body(tl.abs(_reflection(x))) - result, result)
    pole = (x < 0) & (tl.floor(x) == x)
    return tl.where(pole, _INFINITY, tl.where(result == 0, 0.0, result)).to(argument.dtype)


def _long_lgamma(a):
    """Stirling's series in two parts, since the exponential magnifies its error."""
    log, log_rest = _long_log(a)
    product, product_rest = _two_product(a - 0.5, log)
    difference, difference_rest = _two_sum(product, -a)
    head, head_rest = _two_sum(difference, _like(a, _HALF_LOG_TWO_PI))
    rest = tl.fma(a - 0.5, log_rest, product_rest) + (difference_rest + head_rest)
    return _two_sum(head, (rest - 3.8782941580672414e-17) + _stirling_rest(a))


def _tgamma_body(argument):
    x = argument.to(tl.float64)
    reflected = x <= -0.5
    a = _at_most(tl.where(reflected, -x, x), _like(x, 200.0))
    near_two, product = _shift_to_two(a)
    far, far_rest = _long_lgamma(a)
    near = a < _STIRLING_FROM
    exponent = tl.where(near, near_two, far)
    rest = tl.where(near, 0.0, far_rest)
    above = tl.where(near & (a >= 1.5), product, 1.0)
    below = tl.where(a < 1.5, product, 1.0)
    factor = tl.where(reflected, _reflection(x) * below, above) / tl.where(reflected, above, below)
    result = _exp_times(
        factor,
        tl.where(reflected, -exponent, exponent),
        tl.where(reflected, -rest, rest),
    )
    result = tl.where(tl.abs(x) < 2.0**-60, 1.0 / x, result)
    return tl.where((x < 0) & (tl.floor(x) == x), _NAN, result).to(argument.dtype)
