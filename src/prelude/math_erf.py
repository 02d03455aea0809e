"""The error function and its relatives."""

import triton.language as tl

from .math_base import _SQRT_HALF, _at_most, _copy_sign, _horner, _like, _polynomial, _two_product
from .math_exp import _exp_times, _expm1_moderate
from .math_log import _log_body
from .math_tables import (
    _ERF_32,
    _ERF_FAR_64,
    _ERF_NEAR_64,
    _ERFCX_32,
    _ERFCX_64,
    _ERFINV_FAR_32,
    _ERFINV_FAR_64,
    _ERFINV_NEAR_32,
    _ERFINV_NEAR_64,
)


def _erf_body(x):
    """erf(a) = 1 - exp(-a * (1 + p(a))), where the exponential damps the error of p."""
    if x.dtype == tl.float32:
        a = _at_most(tl.abs(x), _like(x, 4.0))
        return _copy_sign(_expm1_moderate(tl.fma(a, _horner(a, _ERF_32), -a)), x)
    else:
        a = _at_most(tl.abs(x), _like(x, 6.0))
        near = tl.fma(a, _horner(a * a, _ERF_NEAR_64), a)
        far = _expm1_moderate(tl.fma(-a, a, _horner(a - 1.0, _ERF_FAR_64)))
        return _copy_sign(tl.where(a < 1, near, far), x)


def _positive_erfcx(a):
    bounded = _at_most(a, _like(a, 2.0**60))
    return _polynomial((bounded - 2.0) / (bounded + 2.0), _ERFCX_32, _ERFCX_64) / (a + 0.5)


def _erfcx_body(x):
    square, square_rest = _two_product(x, x)
    positive = _positive_erfcx(tl.abs(x))
    return tl.where(x < 0, _exp_times(_like(x, 2.0), square, square_rest) - positive, positive)


def _erfc_body(x):
    square, square_rest = _two_product(x, x)
    tail = _exp_times(_positive_erfcx(tl.abs(x)), -square, -square_rest)
    return tl.where(x == 0, 1.0, tl.where(x < 0, 2.0 - tail, tail))


def _normcdf_body(x):
    exponent, exponent_rest = _two_product(-0.5 * x, x)
    tail = _exp_times(0.5 * _positive_erfcx(tl.abs(x) * _SQRT_HALF), exponent, exponent_rest)
    return tl.where(x == 0, 0.5, tl.where(x > 0, 1.0 - tail, tail))


def _inverse_erf(y, gap):
    """erfinv(y), given gap = 1 - y**2, which the caller can form without cancellation."""
    w = -_log_body(gap)
    near = y * _polynomial(w - 2.0, _ERFINV_NEAR_32, _ERFINV_NEAR_64)
    root = tl.sqrt(w)
    far = root * _polynomial(1.0 / tl.sqrt(root) - 7 / 16, _ERFINV_FAR_32, _ERFINV_FAR_64)
    return tl.where(w < 5, near, _copy_sign(far, y))


def _erfinv_body(x):
    return _inverse_erf(x, tl.fma(-x, x, _like(x, 1.0)))


def _erfcinv_body(x):
    return _inverse_erf(1.0 - x, tl.fma(-x, x, x + x))


def _normcdfinv_body(x):
    twice = x + x
    return _inverse_erf(twice - 1.0, tl.fma(-twice, twice, twice + twice)) * (2 * _SQRT_HALF)
