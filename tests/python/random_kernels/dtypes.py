"""Element types, Triton's promotion rules, and conversions."""

from dataclasses import dataclass

import numpy as np


class RejectedError(Exception):
    """The language refuses this operation, or leaves its result open."""


def require(condition, reason):
    if not condition:
        raise RejectedError(reason)


@dataclass(frozen=True, eq=False)
class DType:
    name: str
    kind: str  # "u", "i", "f", or "p" for a pointer
    bits: int
    holder: type  # bfloat16 is held in float32
    precision: int = 0  # a float's significant bits
    pointee: "DType | None" = None

    def __repr__(self):
        return f"tl.{self.name}"

    @property
    def is_float(self):
        return self.kind == "f"

    @property
    def is_integer(self):
        return self.kind in "iu"

    @property
    def lowest(self):
        return -(1 << self.bits - 1) if self.kind == "i" else 0

    @property
    def highest(self):
        return self.lowest + (1 << self.bits) - 1


BOOL = DType("int1", "u", 1, np.bool_)
I8, I16, I32, I64 = (DType(f"int{n}", "i", n, np.dtype(f"i{n // 8}").type) for n in (8, 16, 32, 64))
U8, U16, U32, U64 = (
    DType(f"uint{n}", "u", n, np.dtype(f"u{n // 8}").type) for n in (8, 16, 32, 64)
)
F16 = DType("float16", "f", 16, np.float16, 11)
BF16 = DType("bfloat16", "f", 16, np.float32, 8)
F32 = DType("float32", "f", 32, np.float32, 24)
F64 = DType("float64", "f", 64, np.float64, 53)

INTEGERS = (I8, I16, I32, I64, U8, U16, U32, U64)
FLOATS = (F16, BF16, F32, F64)
ALL = (BOOL, *INTEGERS, *FLOATS)
POINTER_TO = {dtype: DType(f"pointer_type({dtype})", "p", 64, np.int64, 0, dtype) for dtype in ALL}


def literal_type(number):
    if isinstance(number, bool):
        return BOOL
    if isinstance(number, int):
        return next(t for t in (I32, U32, I64, U64) if t.lowest <= number <= t.highest)
    normal = np.finfo(np.float32)
    is_outside = 0 < abs(number) < float(normal.tiny) or float(normal.max) < abs(number) < np.inf
    return F64 if is_outside else F32


def promote(a, b, divides):
    require(a.kind != "p" and b.kind != "p", "arithmetic on a pointer")
    if F64 in (a, b):
        return F64
    if a.is_float or b.is_float:
        if F32 in (a, b) or divides:
            return F32
        return F16 if F16 in (a, b) else a if a is b else F32
    require(a.kind == b.kind or not divides, "division with mixed signs")
    return max(a, b, key=lambda dtype: (dtype.bits, dtype.kind == "u"))


def promote_with_literal(dtype, number, divides):
    """A literal of no higher kind (bool, integer, float) takes the tile's type."""
    own = literal_type(number)
    is_higher = (own.is_float, own is not BOOL) > (dtype.is_float, dtype is not BOOL)
    result = promote(dtype, own if is_higher else dtype, divides)
    require(result.is_float or result.lowest <= number <= result.highest, "the literal is too big")
    return result


def round_to_bfloat16(data):
    single = data.astype(np.float32)
    bits = single.view(np.uint32)
    if data.dtype != np.float32:
        # Rounding to odd first makes the two roundings equal to one.
        exact = data.astype(np.longdouble)
        bits = (bits - (np.abs(single) > np.abs(exact))) | (single != exact)
    rounded = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(single), np.float32("nan"), np.asarray(rounded).view(np.float32))


def saturate(data, dtype):
    wide = np.trunc(data.astype(np.float64))
    too_low, too_high = wide <= dtype.lowest, wide >= float(dtype.highest)
    inside = np.where(too_low | too_high | np.isnan(wide), 0, wide).astype(dtype.holder)
    lowest, highest = dtype.holder(dtype.lowest), dtype.holder(dtype.highest)
    return np.where(too_low, lowest, np.where(too_high, highest, inside))


def convert(data, dtype):
    data = np.asarray(data)
    if dtype is BOOL:
        return np.asarray(data != 0)
    if dtype is BF16:
        return round_to_bfloat16(data)
    if dtype.is_integer and data.dtype.kind == "f":
        return saturate(data, dtype)
    return data.astype(dtype.holder)


def to_memory(data, dtype):
    if dtype is BF16:
        return np.asarray(data.view(np.uint32) >> 16).astype(np.uint16)
    return data.astype(np.uint8) if dtype is BOOL else data


def from_memory(cells, dtype):
    if dtype is BF16:
        return np.asarray(cells.astype(np.uint32) << 16).view(np.float32)
    return np.asarray(cells != 0) if dtype is BOOL else cells
