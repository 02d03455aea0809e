"""Casts between fp32 and the narrow floats, which are held as unsigned bits.

Every body agrees with tw_float_encode and tw_float_decode, bit for bit.
"""

import triton.language as tl

from .math_base import _is_nan


def _decode_finite(code, mantissa_bits, bias):
    """The value of an int32 code that has no sign bit."""
    normal = (code << (23 - mantissa_bits)) + ((127 - bias) << 23)
    subnormal = code.to(tl.float32) * 2.0 ** (1 - bias - mantissa_bits)
    return tl.where(code < (1 << mantissa_bits), subnormal, normal.to(tl.float32, bitcast=True))


def _decode(bits, mantissa_bits, bias, largest, infinity):
    """`largest` and `infinity` are codes; the second is None where the format has none."""
    width: tl.constexpr = bits.dtype.primitive_bitwidth
    code = bits.to(tl.int32) & ((1 << (width - 1)) - 1)
    word = _decode_finite(code, mantissa_bits, bias).to(tl.int32, bitcast=True)
    if largest < (1 << (width - 1)) - 1:
        word = tl.where(code > largest, 0x7FC00000, word)
    if infinity is not None:
        word = tl.where(code == infinity, 0x7F800000, word)
    sign = (bits.to(tl.int32) ^ code) << (32 - width)
    return (word | sign).to(tl.float32, bitcast=True)


def _decode_unsigned_zero(bits, mantissa_bits, bias):
    """For the formats that spend the code of negative zero on NaN."""
    return tl.where(bits == 0x80, float("nan"), _decode(bits, mantissa_bits, bias, 0x7F, None))


def _round_nearest(word, mantissa_bits, bias):
    """The code nearest to a positive fp32 word, as if the exponent field had no upper end."""
    dropped: tl.constexpr = 23 - mantissa_bits
    least: tl.constexpr = (128 - bias) << 23
    exponent = tl.maximum(word & 0x7F800000, least)
    # Adding a number whose last place is the format's leaves the rounded significand in the sum.
    rounder = exponent + (dropped << 23)
    total = word.to(tl.float32, bitcast=True) + rounder.to(tl.float32, bitcast=True)
    return total.to(tl.int32, bitcast=True) - rounder + ((exponent - least) >> dropped)


def _round_down(word, mantissa_bits, bias):
    normal = (word - ((127 - bias) << 23)) >> (23 - mantissa_bits)
    shift = (151 - bias - mantissa_bits) - (word >> 23)
    subnormal = ((word & 0x7FFFFF) | 0x800000) >> tl.minimum(shift, 31)
    return tl.where(word < ((128 - bias) << 23), subnormal, normal)


def _encode_magnitude(x, mantissa_bits, bias, limit, toward_zero):
    """The int32 code of |x|, at most `limit`."""
    limit_word: tl.constexpr = (limit << (23 - mantissa_bits)) + ((127 - bias) << 23)
    word = tl.minimum(x.to(tl.int32, bitcast=True) & 0x7FFFFFFF, limit_word)
    if toward_zero:
        return _round_down(word, mantissa_bits, bias)
    else:
        return _round_nearest(word, mantissa_bits, bias)


def _finish_half(x, code):
    sign = (x.to(tl.int32, bitcast=True) >> 16) & 0x8000
    return tl.where(_is_nan(x), 0x7E00, code | sign).to(tl.uint16)


def _encode_byte(x, mantissa_bits, bias, largest, nan, toward_zero):
    code = _encode_magnitude(x, mantissa_bits, bias, largest, toward_zero)
    sign = (x.to(tl.int32, bitcast=True) >> 24) & 0x80
    if nan == 0x80:
        sign = tl.where(code == 0, 0, sign)
    return tl.where(_is_nan(x), nan, code | sign).to(tl.uint8)


def _from_bf16_body(bits):
    return (bits.to(tl.uint32) << 16).to(tl.float32, bitcast=True)


def _to_bf16_body(x):
    word = x.to(tl.uint32, bitcast=True)
    rounded = word + 0x7FFF + ((word >> 16) & 1)
    return (tl.where(_is_nan(x), 0x7FC00000, rounded) >> 16).to(tl.uint16)


def _to_bf16_toward_zero_body(x):
    return tl.where(_is_nan(x), 0x7FC0, x.to(tl.uint32, bitcast=True) >> 16).to(tl.uint16)


def _from_fp16_body(bits):
    return _decode(bits, 10, 15, 0x7BFF, 0x7C00)


def _to_fp16_body(x):
    return _finish_half(x, _encode_magnitude(x, 10, 15, 0x7C00, False))


def _to_fp16_toward_zero_body(x):
    code = _encode_magnitude(x, 10, 15, 0x7BFF, True)
    return _finish_half(x, tl.where(tl.abs(x) == float("inf"), 0x7C00, code))


def _from_fp8e4nv_body(bits):
    return _decode(bits, 3, 7, 0x7E, None)


def _to_fp8e4nv_body(x):
    return _encode_byte(x, 3, 7, 0x7E, 0x7F, False)


def _to_fp8e4nv_toward_zero_body(x):
    return _encode_byte(x, 3, 7, 0x7E, 0x7F, True)


def _from_fp8e5_body(bits):
    return _decode(bits, 2, 15, 0x7B, 0x7C)


def _to_fp8e5_body(x):
    return _encode_byte(x, 2, 15, 0x7B, 0x7F, False)


def _to_fp8e5_toward_zero_body(x):
    return _encode_byte(x, 2, 15, 0x7B, 0x7F, True)


def _from_fp8e4b8_body(bits):
    return _decode_unsigned_zero(bits, 3, 8)


def _to_fp8e4b8_body(x):
    return _encode_byte(x, 3, 8, 0x7F, 0x80, False)


def _to_fp8e4b8_toward_zero_body(x):
    return _encode_byte(x, 3, 8, 0x7F, 0x80, True)


def _from_fp8e5b16_body(bits):
    return _decode_unsigned_zero(bits, 2, 16)


def _to_fp8e5b16_body(x):
    return _encode_byte(x, 2, 16, 0x7F, 0x80, False)


def _to_fp8e5b16_toward_zero_body(x):
    return _encode_byte(x, 2, 16, 0x7F, 0x80, True)


def _from_fp8e4b15_body(bits):
    return _decode(bits, 3, 15, 0x7F, None)


def _to_fp8e4b15_body(x):
    return _encode_byte(x, 3, 15, 0x7F, 0x7F, False)


def _to_fp8e4b15_toward_zero_body(x):
    return _encode_byte(x, 3, 15, 0x7F, 0x7F, True)


def _to_fp32_toward_zero_body(x):
    nearest = x.to(tl.float32)
    went_outward = tl.abs(nearest.to(tl.float64)) > tl.abs(x)
    word = nearest.to(tl.int32, bitcast=True) - went_outward.to(tl.int32)
    return word.to(tl.float32, bitcast=True)


def _to_fp32_odd_body(x):
    """An inexact result gets an odd last bit, so that rounding it again equals rounding x once."""
    inexact = x.to(tl.float32).to(tl.float64) != x
    word = _to_fp32_toward_zero_body(x).to(tl.int32, bitcast=True) | inexact.to(tl.int32)
    return word.to(tl.float32, bitcast=True)
