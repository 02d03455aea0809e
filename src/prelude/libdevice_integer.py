"""`libdevice`: functions of integers and their bits."""

import triton.language as tl

from .math_calls import _as_integer, _conform


def _as_unsigned(x):
    tile = _as_integer(x)
    return tile.to(tl.uint32 if tile.dtype.primitive_bitwidth == 32 else tl.uint64)


def _low_24_bits(x):
    """Extended by the dtype's own sign."""
    return _as_integer(x) << 8 >> 8


def clz(arg0):
    return tl._op("leading_zeros", _as_integer(arg0)).to(tl.int32)


def popc(arg0):
    return tl._op("popcount", _as_integer(arg0)).to(tl.int32)


def ffs(arg0):
    x = _as_integer(arg0)
    return tl.where(x == 0, 0, popc(x ^ (x - 1)))


def brev(arg0):
    x = _as_unsigned(arg0)
    width: tl.constexpr = x.dtype.primitive_bitwidth
    # Swap neighbouring bits, then pairs of bits, and so on up to the two halves.
    for level in tl.static_range(5 if width == 32 else 6):
        mask = tl.full((), ((1 << width) - 1) // ((1 << (1 << level)) + 1), x.dtype)
        x = ((x & mask) << (1 << level)) | ((x >> (1 << level)) & mask)
    return x.to(_as_integer(arg0).dtype)


def byte_perm(arg0, arg1, arg2):
    """Byte i of the result is the byte of arg1:arg0 that nibble i of arg2 names."""
    pool = (_as_unsigned(arg1).to(tl.uint64) << 32) | _as_unsigned(arg0).to(tl.uint64)
    selector = _as_unsigned(arg2).to(tl.uint64)
    result = tl.full((), 0, tl.uint64)
    for i in tl.static_range(4):
        result |= ((pool >> (((selector >> (4 * i)) & 7) << 3)) & 0xFF) << (8 * i)
    return result.to(tl.int32)


def mulhi(arg0, arg1):
    model = _as_integer(arg0) + _as_integer(arg1)
    x = _conform(arg0, model)
    y = _conform(arg1, model)
    high = tl.umulhi(_as_unsigned(x), _as_unsigned(y)).to(model.dtype)
    return high - tl.where(x < 0, y, 0) - tl.where(y < 0, x, 0)


def mul24(arg0, arg1):
    return _low_24_bits(arg0) * _low_24_bits(arg1)


def sad(arg0, arg1, arg2):
    x = _as_integer(arg0)
    y = _as_integer(arg1)
    distance = tl.maximum(x, y) - tl.minimum(x, y)
    return distance + _as_integer(arg2).to(distance.dtype)


def hadd(arg0, arg1):
    """The mean, rounded down, without overflow."""
    x = _as_integer(arg0)
    y = _as_integer(arg1)
    return (x & y) + ((x ^ y) >> 1)


def rhadd(arg0, arg1):
    """The mean, rounded up, without overflow."""
    x = _as_integer(arg0)
    y = _as_integer(arg1)
    return (x | y) - ((x ^ y) >> 1)
