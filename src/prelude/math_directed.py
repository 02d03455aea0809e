"""Arithmetic in a chosen rounding direction.

Each body rounds to nearest, finds on which side the exact result lies, and steps to the neighbour
if the direction asks for it. The direction is an operand, which folds away after inlining.
"""

import triton.language as tl

from .math_arithmetic import _ldexp_body, _next_float
from .math_base import (
    _copy_sign,
    _flip_sign,
    _is_finite,
    _is_ordinary,
    _pick,
    _split_exponent,
    _two_product,
    _two_sum,
    _word,
)

_TO_ZERO = 0
_DOWNWARD = 1
_UPWARD = 2


def _redirect(nearest, error, direction):
    """`error` has the sign of the exact result less `nearest`; zero and NaN both mean exact."""
    negative = _word(nearest) < 0
    up = (error > 0) & ((direction == _UPWARD) | ((direction == _TO_ZERO) & negative))
    down = (error < 0) & ((direction == _DOWNWARD) | ((direction == _TO_ZERO) & ~negative))
    return tl.where(up | down, _next_float(nearest, up), nearest)


def _directed_add_body(x, y, direction):
    total = x + y
    x_larger = tl.abs(x) > tl.abs(y)
    error = tl.where(x_larger, y, x) - (total - tl.where(x_larger, x, y))
    # Rounding downward, terms that cancel leave a negative zero.
    total = tl.where(direction == _DOWNWARD, -(-x - y), total)
    return _redirect(total, error, direction)


def _directed_sub_body(x, y, direction):
    return _directed_add_body(x, -y, direction)


def _directed_mul_body(x, y, direction):
    product = x * y
    # Near 1 the error cannot underflow.
    x_part, x_exponent = _split_exponent(tl.abs(x), 1.0)
    y_part, y_exponent = _split_exponent(tl.abs(y), 1.0)
    error = tl.fma(x_part, y_part, -_ldexp_body(tl.abs(product), -x_exponent - y_exponent))
    error = tl.where(_is_ordinary(x) & _is_ordinary(y), _flip_sign(error, product), 0.0)
    return _redirect(product, error, direction)


def _directed_div_body(x, y, direction):
    quotient = x / y
    x_part, x_exponent = _split_exponent(tl.abs(x), 1.0)
    y_part, y_exponent = _split_exponent(tl.abs(y), 1.0)
    error = tl.fma(-_ldexp_body(tl.abs(quotient), y_exponent - x_exponent), y_part, x_part)
    error = tl.where(_is_ordinary(x) & _is_ordinary(y), _flip_sign(error, quotient), 0.0)
    return _redirect(quotient, error, direction)


def _directed_sqrt_body(x, direction):
    root = tl.sqrt(x)
    part, exponent = _split_exponent(root, 1.0)
    error = tl.fma(-part, part, _ldexp_body(x, -2 * exponent))
    return _redirect(root, tl.where(_is_ordinary(root), error, 0.0), direction)


def _sign_of_sum(high, low, third, fourth):
    """A number with the sign of the exact sum, where (high, low) come from _two_product."""
    # Each new term ripples up through parts that do not overlap, so the top nonzero one decides.
    carry, lowest = _two_sum(third, low)
    high, low = _two_sum(carry, high)
    carry, lowest = _two_sum(fourth, lowest)
    carry, low = _two_sum(carry, low)
    top, high = _two_sum(carry, high)
    return tl.where(top != 0, top, tl.where(high != 0, high, tl.where(low != 0, low, lowest)))


def _directed_fma_body(x, y, z, direction):
    result = tl.where(direction == _DOWNWARD, -tl.fma(-x, y, -z), tl.fma(x, y, z))
    x_part, x_exponent = _split_exponent(tl.abs(x), 1.0)
    y_part, y_exponent = _split_exponent(tl.abs(y), 1.0)
    product, product_rest = _two_product(_copy_sign(x_part, x), _copy_sign(y_part, y))
    addend = _ldexp_body(z, -x_exponent - y_exponent)
    # Of two terms this far apart, only the sign of the smaller one matters.
    gap = _pick(x, 2.0**60, 2.0**120)
    addend = tl.where(z == 0, z, _copy_sign(tl.maximum(tl.abs(addend), 1.0 / gap), z))
    scaled_result = _ldexp_body(result, -x_exponent - y_exponent)
    error = _sign_of_sum(product, product_rest, addend, -scaled_result)
    error = tl.where(_is_finite(result), tl.where(tl.abs(addend) > gap, product, error), -result)
    can_be_inexact = _is_ordinary(x) & _is_ordinary(y) & _is_finite(z)
    return _redirect(result, tl.where(can_be_inexact, error, 0.0), direction)


def _directed_narrow_body(x, direction):
    nearest = x.to(tl.float32)
    return _redirect(nearest, x - nearest.to(tl.float64), direction)


def _integer_to_float(n, dtype, direction):
    nearest = n.to(dtype)
    back = nearest.to(n.dtype)
    # The cast back saturates, which would hide a result just past the integer's range.
    end: tl.constexpr = 2.0 ** (n.dtype.primitive_bitwidth - (1 if n.dtype.is_int_signed() else 0))
    error = (back < n).to(tl.int32) - ((back > n) | (nearest >= end)).to(tl.int32)
    return _redirect(nearest, error, direction)


def _directed_to_fp32_body(n, direction):
    return _integer_to_float(n, tl.float32, direction)


def _directed_to_fp64_body(n, direction):
    return _integer_to_float(n, tl.float64, direction)


def _unfused_add_body(x, y):
    """Nothing in a body is fused into an fma."""
    return x + y


def _unfused_mul_body(x, y):
    return x * y


def _unfused_sub_body(x, y):
    return x - y


def _exact_div_body(x, y):
    return x / y
