"""`libdevice`: the floating-point functions, under the names and signatures that Triton has."""

import triton.language as tl

from .math_base import _INFINITY, _is_finite, _is_nan, _word
from .math_calls import (
    _as_dtype,
    _as_float,
    _call_binary,
    _call_quaternary,
    _call_unary,
    _call_with_integer,
    _conform,
)


def exp(arg0):
    return _call_unary("accurate_exp", arg0)


def exp2(arg0):
    return _call_unary("exp2", arg0)


def exp10(arg0):
    return _call_unary("exp10", arg0)


def expm1(arg0):
    return _call_unary("expm1", arg0)


def log(arg0):
    return _call_unary("log", arg0)


def log2(arg0):
    return _call_unary("log2", arg0)


def log10(arg0):
    return _call_unary("log10", arg0)


def log1p(arg0):
    return _call_unary("log1p", arg0)


def pow(arg0, arg1):
    if isinstance(arg1, (int, float)):
        if arg1 == 2:
            return _call_binary("unfused_mul", arg0, arg0)
        elif isinstance(arg1, float):
            return _call_binary("pow", arg0, arg1)
        else:
            return _call_with_integer("integer_power", arg0, arg1)
    elif arg1.dtype.is_int():
        return _call_with_integer("integer_power", arg0, arg1)
    else:
        return _call_binary("pow", arg0, arg1)


def sqrt(arg0):
    return tl.sqrt(_as_float(arg0))


def rsqrt(arg0):
    return _call_unary("rsqrt", arg0)


def rsqrt_rn(arg0):
    return _call_unary("rsqrt", _as_dtype(arg0, tl.float32).to(tl.float64)).to(tl.float32)


def cbrt(arg0):
    return _call_unary("cbrt", arg0)


def rcbrt(arg0):
    return _call_unary("rcbrt", arg0)


def hypot(arg0, arg1):
    return _call_binary("hypot", arg0, arg1)


def rhypot(arg0, arg1):
    return _call_binary("rhypot", arg0, arg1)


def norm3d(arg0, arg1, arg2):
    return _call_quaternary("norm4d", arg0, arg1, arg2, 0.0)


def norm4d(arg0, arg1, arg2, arg3):
    return _call_quaternary("norm4d", arg0, arg1, arg2, arg3)


def rnorm3d(arg0, arg1, arg2):
    return _call_quaternary("rnorm4d", arg0, arg1, arg2, 0.0)


def rnorm4d(arg0, arg1, arg2, arg3):
    return _call_quaternary("rnorm4d", arg0, arg1, arg2, arg3)


def sin(arg0):
    return _call_unary("sin", arg0)


def cos(arg0):
    return _call_unary("cos", arg0)


def tan(arg0):
    return _call_unary("tan", arg0)


def sinpi(arg0):
    return _call_unary("sinpi", arg0)


def cospi(arg0):
    return _call_unary("cospi", arg0)


def asin(arg0):
    return _call_unary("asin", arg0)


def acos(arg0):
    return _call_unary("acos", arg0)


def atan(arg0):
    return _call_unary("atan", arg0)


def atan2(arg0, arg1):
    return _call_binary("atan2", arg0, arg1)


def sinh(arg0):
    return _call_unary("sinh", arg0)


def cosh(arg0):
    return _call_unary("cosh", arg0)


def tanh(arg0):
    return _call_unary("tanh", arg0)


def asinh(arg0):
    return _call_unary("asinh", arg0)


def acosh(arg0):
    return _call_unary("acosh", arg0)


def atanh(arg0):
    return _call_unary("atanh", arg0)


def erf(arg0):
    return _call_unary("erf", arg0)


def erfc(arg0):
    return _call_unary("erfc", arg0)


def erfcx(arg0):
    return _call_unary("erfcx", arg0)


def erfinv(arg0):
    return _call_unary("erfinv", arg0)


def erfcinv(arg0):
    return _call_unary("erfcinv", arg0)


def normcdf(arg0):
    return _call_unary("normcdf", arg0)


def normcdfinv(arg0):
    return _call_unary("normcdfinv", arg0)


def lgamma(arg0):
    return _call_unary("lgamma", arg0)


def tgamma(arg0):
    return _call_unary("tgamma", arg0)


def j0(arg0):
    return _call_unary("j0", arg0)


def j1(arg0):
    return _call_unary("j1", arg0)


def y0(arg0):
    return _call_unary("y0", arg0)


def y1(arg0):
    return _call_unary("y1", arg0)


def jn(arg0, arg1):
    return _call_with_integer("jn", arg1, arg0)


def yn(arg0, arg1):
    return _call_with_integer("yn", arg1, arg0)


def cyl_bessel_i0(arg0):
    return _call_unary("cyl_bessel_i0", arg0)


def cyl_bessel_i1(arg0):
    return _call_unary("cyl_bessel_i1", arg0)


def fast_expf(arg0):
    return _call_unary("exp", arg0)


def fast_exp10f(arg0):
    return _call_unary("exp10", arg0)


def fast_logf(arg0):
    return _call_unary("log", arg0)


def fast_log2f(arg0):
    return _call_unary("log2", arg0)


def fast_log10f(arg0):
    return _call_unary("log10", arg0)


def fast_sinf(arg0):
    return _call_unary("sin", arg0)


def fast_cosf(arg0):
    return _call_unary("cos", arg0)


def fast_tanf(arg0):
    return _call_unary("tan", arg0)


def fast_tanhf(arg0):
    return _call_unary("tanh", arg0)


def fast_powf(arg0, arg1):
    return pow(arg0, arg1)


def fast_dividef(arg0, arg1):
    model = _as_float(arg0) + _as_float(arg1)
    return _conform(arg0, model) / _conform(arg1, model)


def fma(arg0, arg1, arg2):
    model = _as_float(arg0) + _as_float(arg1) + _as_float(arg2)
    return tl.fma(_conform(arg0, model), _conform(arg1, model), _conform(arg2, model))


def fma_rn(arg0, arg1, arg2):
    return fma(arg0, arg1, arg2)


def abs(arg0):
    return tl.abs(arg0)


def floor(arg0):
    return tl.floor(_as_float(arg0))


def ceil(arg0):
    return tl.ceil(_as_float(arg0))


def trunc(arg0):
    return tl._op("trunc", _as_float(arg0))


def rint(arg0):
    return tl._op("rint", _as_float(arg0))


def nearbyint(arg0):
    return tl._op("rint", _as_float(arg0))


def round(arg0):
    return _call_unary("round", arg0)


def llrint(arg0):
    return rint(arg0).to(tl.int64)


def llround(arg0):
    return round(arg0).to(tl.int64)


def saturatef(arg0):
    x = _as_float(arg0)
    return tl.where(x > 0, tl.minimum(x, 1.0), 0.0)


def fmod(arg0, arg1):
    return _call_binary("fmod", arg0, arg1)


def remainder(arg0, arg1):
    return _call_binary("remainder", arg0, arg1)


def fdim(arg0, arg1):
    return _call_binary("fdim", arg0, arg1)


def copysign(arg0, arg1):
    return _call_binary("copysign", arg0, arg1)


def nextafter(arg0, arg1):
    return _call_binary("nextafter", arg0, arg1)


def ldexp(arg0, arg1):
    return _call_with_integer("ldexp", arg0, arg1)


def scalbn(arg0, arg1):
    return _call_with_integer("ldexp", arg0, arg1)


def logb(arg0):
    return _call_unary("logb", arg0)


def ilogb(arg0):
    return tl._math("ilogb", tl.int32, _as_float(arg0))


def isnan(arg0):
    return _is_nan(_as_float(arg0))


def isinf(arg0):
    return tl.abs(_as_float(arg0)) == _INFINITY


def finitef(arg0):
    return _is_finite(_as_float(arg0))


def isfinited(arg0):
    return _is_finite(_as_float(arg0))


def signbit(arg0):
    return (_word(_as_float(arg0)) < 0).to(tl.int32)
