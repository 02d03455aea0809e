"""The slopes of the math functions. Each takes its function's operands and then its result."""

import triton.language as tl

from .libdevice import (
    cos,
    cosh,
    cospi,
    cyl_bessel_i0,
    cyl_bessel_i1,
    exp,
    hypot,
    j1,
    jn,
    ldexp,
    log,
    pow,
    rhypot,
    rsqrt,
    sin,
    sinh,
    sinpi,
    y1,
    yn,
)
from .math_base import _LN_2, _LOG2_E, _PI, _flip_sign, _horner, _like

_LN_10 = 2.302585092994046
_TWO_OVER_ROOT_PI = 1.1283791670955126
_ROOT_TWO_PI = 2.5066282746310002
_DIGAMMA_FROM = 10


def _exp_slope_body(x, result):
    return result


def _exp2_slope_body(x, result):
    return result * _LN_2


def _exp10_slope_body(x, result):
    return result * _LN_10


def _expm1_slope_body(x, result):
    return exp(x)


def _log_slope_body(x, result):
    return 1.0 / x


def _log2_slope_body(x, result):
    return _LOG2_E / x


def _log10_slope_body(x, result):
    return 1.0 / (x * _LN_10)


def _log1p_slope_body(x, result):
    return 1.0 / (1.0 + x)


def _sin_slope_body(x, result):
    return cos(x)


def _cos_slope_body(x, result):
    return -sin(x)


def _tan_slope_body(x, result):
    return 1.0 + result * result


def _sinpi_slope_body(x, result):
    return _PI * cospi(x)


def _cospi_slope_body(x, result):
    return -_PI * sinpi(x)


def _asin_slope_body(x, result):
    return rsqrt((1.0 - x) * (1.0 + x))


def _acos_slope_body(x, result):
    return -_asin_slope_body(x, result)


def _atan_slope_body(x, result):
    return 1.0 / (1.0 + x * x)


def _atan2_slope_body(y, x, result):
    length = hypot(x, y)
    return tl.where(length == 0, 0.0, x / length / length)


def _atan2_second_slope_body(y, x, result):
    return -_atan2_slope_body(x, y, result)


def _sinh_slope_body(x, result):
    return cosh(x)


def _cosh_slope_body(x, result):
    return sinh(x)


def _tanh_slope_body(x, result):
    return (1.0 - result) * (1.0 + result)


def _asinh_slope_body(x, result):
    return rhypot(x, _like(x, 1.0))


def _acosh_slope_body(x, result):
    return rsqrt(x - 1.0) * rsqrt(x + 1.0)


def _atanh_slope_body(x, result):
    return 1.0 / ((1.0 - x) * (1.0 + x))


def _rsqrt_slope_body(x, result):
    return -0.5 * result * result * result


def _cbrt_slope_body(x, result):
    return 1.0 / (3.0 * result * result)


def _rcbrt_slope_body(x, result):
    square = result * result
    return square * square / -3.0


def _pow_slope_body(x, y, result):
    return tl.where(y == 0, 0.0, y * pow(x, y - 1.0))


def _pow_second_slope_body(x, y, result):
    return tl.where((x == 0) & (y >= 0), 0.0, result * log(x))


def _integer_power_slope_body(x, n, result):
    return tl.where(n == 0, 0.0, n.to(x.dtype) * pow(x, n - 1))


def _ldexp_slope_body(x, n, result):
    return ldexp(_like(x, 1.0), n)


def _norm_slope_body(x, result):
    return tl.where(result == 0, 0.0, x / result)


def _rnorm_slope_body(x, result):
    return -x * result * result * result


def _copysign_slope_body(x, y, result):
    return tl.where(x == 0, 0.0, _flip_sign(_flip_sign(_like(x, 1.0), x), y))


def _fdim_slope_body(x, y, result):
    return (x > y).to(x.dtype)


def _fdim_second_slope_body(x, y, result):
    return -_fdim_slope_body(x, y, result)


def _erf_slope_body(x, result):
    return _TWO_OVER_ROOT_PI * exp(-x * x)


def _erfc_slope_body(x, result):
    return -_erf_slope_body(x, result)


def _erfcx_slope_body(x, result):
    """Far out the two terms cancel, and the asymptotic series takes over."""
    wide = x.to(tl.float64)
    t = 0.5 / (wide * wide)
    series = t * _horner(t, (-1.0, 3.0, -15.0, 105.0, -945.0, 10395.0)) * _TWO_OVER_ROOT_PI
    direct = 2.0 * wide * tl._math("erfcx", tl.float64, wide) - _TWO_OVER_ROOT_PI
    return tl.where(x > 40, series, direct).to(x.dtype)


def _erfinv_slope_body(x, result):
    return exp(result * result) / _TWO_OVER_ROOT_PI


def _erfcinv_slope_body(x, result):
    return -_erfinv_slope_body(x, result)


def _normcdf_slope_body(x, result):
    return exp(-0.5 * x * x) / _ROOT_TWO_PI


def _normcdfinv_slope_body(x, result):
    return exp(0.5 * result * result) * _ROOT_TWO_PI


def _lgamma_slope_body(argument, result):
    """Digamma: reflected to the right half, and stepped up to where Stirling's series serves."""
    x = argument.to(tl.float64)
    a = tl.where(x < 0.5, 1.0 - x, x)
    total = tl.where(x < 0.5, -_PI * cospi(x) / sinpi(x), 0.0)
    for _ in tl.static_range(_DIGAMMA_FROM):
        total -= 1.0 / a
        a += 1.0
    t = 1.0 / (a * a)
    rest = t * _horner(t, (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12))
    return (total + log(a) - 0.5 / a - rest).to(argument.dtype)


def _tgamma_slope_body(x, result):
    return result * _lgamma_slope_body(x, result)


def _j0_slope_body(x, result):
    return -j1(x)


def _jn_slope_body(x, order, result):
    above = jn(order + 1, x)
    return tl.where(order == 0, -above, 0.5 * (jn(order - 1, x) - above))


def _j1_slope_body(x, result):
    return _jn_slope_body(x, tl.full((), 1, tl.int32), result)


def _y0_slope_body(x, result):
    return -y1(x)


def _yn_slope_body(x, order, result):
    above = yn(order + 1, x)
    return tl.where(order == 0, -above, 0.5 * (yn(order - 1, x) - above))


def _y1_slope_body(x, result):
    return _yn_slope_body(x, tl.full((), 1, tl.int32), result)


def _cyl_bessel_i0_slope_body(x, result):
    return cyl_bessel_i1(x)


def _cyl_bessel_i1_slope_body(x, result):
    return cyl_bessel_i0(x) - tl.where(x == 0, 0.5, result / x)
