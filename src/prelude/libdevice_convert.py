"""`libdevice`: conversions, named for their types and their rounding as in libdevice_directed.py.

As in Triton, an unsigned result is given in the signed dtype of its width.
"""

import triton.language as tl

from .math_calls import _as_dtype, _as_integer, _call_directed_unary
from .math_directed import _DOWNWARD, _TO_ZERO, _UPWARD


def _from_integer(n, source, target, direction):
    name: tl.constexpr = "directed_to_fp32" if target == tl.float32 else "directed_to_fp64"
    return _call_directed_unary(name, target, _as_dtype(n, source), direction)


def double2float_rn(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.float32)


def double2float_rz(arg0):
    return _call_directed_unary(
        "directed_narrow", tl.float32, _as_dtype(arg0, tl.float64), _TO_ZERO
    )


def double2float_rd(arg0):
    return _call_directed_unary(
        "directed_narrow", tl.float32, _as_dtype(arg0, tl.float64), _DOWNWARD
    )


def double2float_ru(arg0):
    return _call_directed_unary("directed_narrow", tl.float32, _as_dtype(arg0, tl.float64), _UPWARD)


def float2int_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float32)).to(tl.int32)


def float2int_rz(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.int32)


def float2int_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float32)).to(tl.int32)


def float2int_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float32)).to(tl.int32)


def float2uint_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float32)).to(tl.uint32).to(tl.int32)


def float2uint_rz(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.uint32).to(tl.int32)


def float2uint_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float32)).to(tl.uint32).to(tl.int32)


def float2uint_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float32)).to(tl.uint32).to(tl.int32)


def float2ll_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float32)).to(tl.int64)


def float2ll_rz(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.int64)


def float2ll_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float32)).to(tl.int64)


def float2ll_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float32)).to(tl.int64)


def float2ull_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float32)).to(tl.uint64).to(tl.int64)


def float2ull_rz(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.uint64).to(tl.int64)


def float2ull_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float32)).to(tl.uint64).to(tl.int64)


def float2ull_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float32)).to(tl.uint64).to(tl.int64)


def double2int_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float64)).to(tl.int32)


def double2int_rz(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.int32)


def double2int_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float64)).to(tl.int32)


def double2int_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float64)).to(tl.int32)


def double2uint_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float64)).to(tl.uint32).to(tl.int32)


def double2uint_rz(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.uint32).to(tl.int32)


def double2uint_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float64)).to(tl.uint32).to(tl.int32)


def double2uint_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float64)).to(tl.uint32).to(tl.int32)


def double2ll_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float64)).to(tl.int64)


def double2ll_rz(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.int64)


def double2ll_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float64)).to(tl.int64)


def double2ll_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float64)).to(tl.int64)


def double2ull_rn(arg0):
    return tl._op("rint", _as_dtype(arg0, tl.float64)).to(tl.uint64).to(tl.int64)


def double2ull_rz(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.uint64).to(tl.int64)


def double2ull_rd(arg0):
    return tl.floor(_as_dtype(arg0, tl.float64)).to(tl.uint64).to(tl.int64)


def double2ull_ru(arg0):
    return tl.ceil(_as_dtype(arg0, tl.float64)).to(tl.uint64).to(tl.int64)


def int2float_rn(arg0):
    return _as_dtype(arg0, tl.int32).to(tl.float32)


def int2float_rz(arg0):
    return _from_integer(arg0, tl.int32, tl.float32, _TO_ZERO)


def int2float_rd(arg0):
    return _from_integer(arg0, tl.int32, tl.float32, _DOWNWARD)


def int2float_ru(arg0):
    return _from_integer(arg0, tl.int32, tl.float32, _UPWARD)


def uint2float_rn(arg0):
    return _as_dtype(arg0, tl.uint32).to(tl.float32)


def uint2float_rz(arg0):
    return _from_integer(arg0, tl.uint32, tl.float32, _TO_ZERO)


def uint2float_rd(arg0):
    return _from_integer(arg0, tl.uint32, tl.float32, _DOWNWARD)


def uint2float_ru(arg0):
    return _from_integer(arg0, tl.uint32, tl.float32, _UPWARD)


def ll2float_rn(arg0):
    return _as_dtype(arg0, tl.int64).to(tl.float32)


def ll2float_rz(arg0):
    return _from_integer(arg0, tl.int64, tl.float32, _TO_ZERO)


def ll2float_rd(arg0):
    return _from_integer(arg0, tl.int64, tl.float32, _DOWNWARD)


def ll2float_ru(arg0):
    return _from_integer(arg0, tl.int64, tl.float32, _UPWARD)


def ull2float_rn(arg0):
    return _as_dtype(arg0, tl.uint64).to(tl.float32)


def ull2float_rz(arg0):
    return _from_integer(arg0, tl.uint64, tl.float32, _TO_ZERO)


def ull2float_rd(arg0):
    return _from_integer(arg0, tl.uint64, tl.float32, _DOWNWARD)


def ull2float_ru(arg0):
    return _from_integer(arg0, tl.uint64, tl.float32, _UPWARD)


def int2double_rn(arg0):
    return _as_dtype(arg0, tl.int32).to(tl.float64)


def uint2double_rn(arg0):
    return _as_dtype(arg0, tl.uint32).to(tl.float64)


def ll2double_rn(arg0):
    return _as_dtype(arg0, tl.int64).to(tl.float64)


def ll2double_rz(arg0):
    return _from_integer(arg0, tl.int64, tl.float64, _TO_ZERO)


def ll2double_rd(arg0):
    return _from_integer(arg0, tl.int64, tl.float64, _DOWNWARD)


def ll2double_ru(arg0):
    return _from_integer(arg0, tl.int64, tl.float64, _UPWARD)


def ull2double_rn(arg0):
    return _as_dtype(arg0, tl.uint64).to(tl.float64)


def ull2double_rz(arg0):
    return _from_integer(arg0, tl.uint64, tl.float64, _TO_ZERO)


def ull2double_rd(arg0):
    return _from_integer(arg0, tl.uint64, tl.float64, _DOWNWARD)


def ull2double_ru(arg0):
    return _from_integer(arg0, tl.uint64, tl.float64, _UPWARD)


def int_as_float(arg0):
    return _as_dtype(arg0, tl.int32).to(tl.float32, bitcast=True)


def uint_as_float(arg0):
    return _as_dtype(arg0, tl.uint32).to(tl.float32, bitcast=True)


def longlong_as_double(arg0):
    return _as_dtype(arg0, tl.int64).to(tl.float64, bitcast=True)


def float_as_int(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.int32, bitcast=True)


def float_as_uint(arg0):
    return _as_dtype(arg0, tl.float32).to(tl.int32, bitcast=True)


def double_as_longlong(arg0):
    return _as_dtype(arg0, tl.float64).to(tl.int64, bitcast=True)


def double2hiint(arg0):
    return (double_as_longlong(arg0) >> 32).to(tl.int32)


def double2loint(arg0):
    return double_as_longlong(arg0).to(tl.int32)


def hiloint2double(arg0, arg1):
    low = _as_integer(arg1).to(tl.uint32).to(tl.int64)
    return longlong_as_double((_as_integer(arg0).to(tl.int64) << 32) | low)
