"""`libdevice`: arithmetic that rounds to nearest (rn), to zero (rz), down (rd) or up (ru)."""

import triton.language as tl

from .math_calls import (
    _as_float,
    _call_binary,
    _call_directed_binary,
    _call_directed_ternary,
    _call_directed_unary,
)
from .math_directed import _DOWNWARD, _TO_ZERO, _UPWARD


def add_rn(arg0, arg1):
    return _call_binary("unfused_add", arg0, arg1)


def add_rz(arg0, arg1):
    return _call_directed_binary("directed_add", arg0, arg1, _TO_ZERO)


def add_rd(arg0, arg1):
    return _call_directed_binary("directed_add", arg0, arg1, _DOWNWARD)


def add_ru(arg0, arg1):
    return _call_directed_binary("directed_add", arg0, arg1, _UPWARD)


def sub_rn(arg0, arg1):
    return _call_binary("unfused_sub", arg0, arg1)


def sub_rz(arg0, arg1):
    return _call_directed_binary("directed_sub", arg0, arg1, _TO_ZERO)


def sub_rd(arg0, arg1):
    return _call_directed_binary("directed_sub", arg0, arg1, _DOWNWARD)


def sub_ru(arg0, arg1):
    return _call_directed_binary("directed_sub", arg0, arg1, _UPWARD)


def mul_rn(arg0, arg1):
    return _call_binary("unfused_mul", arg0, arg1)


def mul_rz(arg0, arg1):
    return _call_directed_binary("directed_mul", arg0, arg1, _TO_ZERO)


def mul_rd(arg0, arg1):
    return _call_directed_binary("directed_mul", arg0, arg1, _DOWNWARD)


def mul_ru(arg0, arg1):
    return _call_directed_binary("directed_mul", arg0, arg1, _UPWARD)


def div_rn(arg0, arg1):
    return _call_binary("exact_div", arg0, arg1)


def div_rz(arg0, arg1):
    return _call_directed_binary("directed_div", arg0, arg1, _TO_ZERO)


def div_rd(arg0, arg1):
    return _call_directed_binary("directed_div", arg0, arg1, _DOWNWARD)


def div_ru(arg0, arg1):
    return _call_directed_binary("directed_div", arg0, arg1, _UPWARD)


def rcp_rn(arg0):
    return div_rn(1.0, arg0)


def rcp_rz(arg0):
    return div_rz(1.0, arg0)


def rcp_rd(arg0):
    return div_rd(1.0, arg0)


def rcp_ru(arg0):
    return div_ru(1.0, arg0)


def _upper_word(x):
    """Drops the lower 32 bits, and flushes a subnormal number to zero."""
    bits = x.to(tl.int64, bitcast=True)
    kept = tl.where(tl.abs(x) < 2.0**-1022, bits >> 63 << 63, bits >> 32 << 32)
    return tl.where(x != x, x, kept.to(tl.float64, bitcast=True))


def rcp64h(arg0):
    return _upper_word(1.0 / _upper_word(tl.cast(arg0, tl.float64)))


def sqrt_rn(arg0):
    return tl.sqrt(_as_float(arg0))


def sqrt_rz(arg0):
    x = _as_float(arg0)
    return _call_directed_unary("directed_sqrt", x.dtype, x, _TO_ZERO)


def sqrt_rd(arg0):
    x = _as_float(arg0)
    return _call_directed_unary("directed_sqrt", x.dtype, x, _DOWNWARD)


def sqrt_ru(arg0):
    x = _as_float(arg0)
    return _call_directed_unary("directed_sqrt", x.dtype, x, _UPWARD)


def fma_rz(arg0, arg1, arg2):
    return _call_directed_ternary("directed_fma", arg0, arg1, arg2, _TO_ZERO)


def fma_rd(arg0, arg1, arg2):
    return _call_directed_ternary("directed_fma", arg0, arg1, arg2, _DOWNWARD)


def fma_ru(arg0, arg1, arg2):
    return _call_directed_ternary("directed_fma", arg0, arg1, arg2, _UPWARD)
