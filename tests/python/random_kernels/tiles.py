"""The model's run-time values, and Python's operators on them."""

from typing import ClassVar

import numpy as np

from . import dtypes
from .dtypes import BOOL, F32, F64, I32, convert, require


class Tile:
    # Counts of the float operations so far whose results fusion might change.
    rounded_products = 0
    delicate_sums = 0  # if the terms of a `dot` were added to one operand singly
    # Of the int32 operations that overflowed, whose results wide addresses might change.
    wraps = 0
    shapes: ClassVar[set] = set()  # of the tiles so far

    def __init__(self, data, dtype):
        self.data = np.asarray(data, dtype.holder)
        self.dtype = dtype
        self.shape = self.data.shape
        Tile.shapes.add(self.shape)

    def rearranged(self, data):
        return Tile(data, self.dtype)

    def to(self, dtype, bitcast=False):
        if dtype is self.dtype:
            return self
        require(self.dtype.kind != "p", "a cast of a pointer")
        if not bitcast:
            return Tile(convert(self.data, dtype), dtype)
        require(dtype.bits == self.dtype.bits, "a bitcast to another width")
        require(not np.any(self.data != self.data), "the bits of a NaN are open")
        holder = np.uint16 if dtype is dtypes.BF16 else dtype.holder
        cells = dtypes.to_memory(self.data, self.dtype).view(holder)
        return Tile(dtypes.from_memory(cells, dtype), dtype)

    def __getitem__(self, key):
        return self.rearranged(self.data[key])

    def __bool__(self):
        return bool(self.data)

    def __neg__(self):
        note_wraps(np.negative, self.dtype, self.data)
        return self if self.dtype is BOOL else self.rearranged(-self.data)

    def __invert__(self):
        require(self.dtype.is_integer, "~ of a float")
        return self.rearranged(~self.data)


def note_wraps(function, dtype, *operands):
    if dtype is I32:
        exact = function(*(operand.astype(np.float64) for operand in operands))
        Tile.wraps += bool(np.any((exact < I32.lowest) | (exact > I32.highest)))


def as_tile(value, dtype=None):
    if isinstance(value, Tile):
        return value.to(dtype or value.dtype)
    dtype = dtype or dtypes.literal_type(value)
    return Tile(convert(value, dtype), dtype)


def unify(a, b, divides=False):
    if not isinstance(a, Tile):
        dtype = dtypes.promote_with_literal(b.dtype, a, divides)
    elif not isinstance(b, Tile):
        dtype = dtypes.promote_with_literal(a.dtype, b, divides)
    else:
        dtype = dtypes.promote(a.dtype, b.dtype, divides)
    return as_tile(a, dtype).data, as_tile(b, dtype).data, dtype


def is_pointer(value):
    return isinstance(value, Tile) and value.dtype.kind == "p"


def offset(pointer, count):
    count = as_tile(count)
    require(count.dtype.is_integer, "an offset that is no integer")
    return pointer.rearranged(pointer.data + count.data.astype(np.int64))


def arithmetic(function, x, y, dtype):
    if dtype is BOOL:
        return Tile(function(x.astype(np.uint8), y.astype(np.uint8)) & 1, BOOL)
    note_wraps(function, dtype, x, y)
    data = function(x, y)
    return Tile(convert(data, dtype) if dtype is dtypes.BF16 else data, dtype)


def small_integers(data):
    return data.astype(np.int16).astype(data.dtype)


def add(a, b):
    if is_pointer(a) or is_pointer(b):
        return offset(a, b) if is_pointer(a) else offset(b, a)
    x, y, dtype = unify(a, b)
    if dtype.is_float:
        Tile.delicate_sums += any(v.tobytes() != small_integers(v).tobytes() for v in (x, y))
    return arithmetic(np.add, x, y, dtype)


def subtract(a, b):
    if is_pointer(a):
        require(as_tile(b).dtype.kind == "i", "a pointer less an unsigned count")
        return offset(a, -as_tile(b))
    return arithmetic(np.subtract, *unify(a, b))


def multiply(a, b):
    x, y, dtype = unify(a, b)
    product = arithmetic(np.multiply, x, y, dtype)
    if dtype.is_float:
        # A double holds the product of two singles exactly.
        are_singles = dtype is not F64 or all(np.all(v == v.astype(np.float32)) for v in (x, y))
        is_exact = np.array_equal(x.astype(np.float64) * y, product.data, equal_nan=True)
        Tile.rounded_products += not (are_singles and is_exact)
    return product


def divide(a, b):
    x, y, dtype = unify(a, b, divides=True)
    dtype = dtype if dtype.is_float else F32
    Tile.rounded_products += 1  # a quotient by a power of two may become a product
    return Tile(convert(x, dtype) / convert(y, dtype), dtype)


def remainder(a, b):
    x, y, dtype = unify(a, b, divides=True)
    require(dtype is not BOOL, "division of bools")
    if dtype.is_float:
        return Tile(np.fmod(x, y), dtype)
    divides_all = (y == 0) | (y == -1)
    return Tile(np.fmod(x, np.where(divides_all, 1, y)), dtype)


def quotient(a, b):
    x, y, dtype = unify(a, b, divides=True)
    require(dtype.is_integer and dtype is not BOOL, "// of floats or bools")
    note_wraps(np.divide, dtype, x, np.where(y == 0, 1, y))
    return Tile(np.where(y == 0, 0, (x - remainder(a, b).data) // y), dtype)


def bitwise(function):
    def apply(a, b):
        x, y, dtype = unify(a, b)
        require(dtype.is_integer, "bits of a float")
        return Tile(function(x, y), dtype)

    return apply


def shift(function):
    def apply(a, b):
        x, y, dtype = unify(a, b)
        require(dtype.is_integer and dtype is not BOOL, "a shift of floats or bools")
        require(as_tile(a).dtype.kind == dtype.kind, "a shift whose operand changes its sign")
        if function is np.left_shift:
            note_wraps(lambda x, y: x * 2 ** np.where(y < 0, 32, np.minimum(y, 32)), dtype, x, y)
        is_inside = (y >= 0) & (y < dtype.bits)
        emptied = function(function(x, dtype.bits - 1), 1)
        return Tile(np.where(is_inside, function(x, np.where(is_inside, y, 0)), emptied), dtype)

    return apply


def comparison(function):
    return lambda a, b: Tile(function(*unify(as_tile(a), as_tile(b))[:2]), BOOL)


def reflected(function):
    return lambda a, b: function(b, a)


OPERATORS = {
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "truediv": divide,
    "floordiv": quotient,
    "mod": remainder,
    "and": bitwise(np.bitwise_and),
    "or": bitwise(np.bitwise_or),
    "xor": bitwise(np.bitwise_xor),
    "lshift": shift(np.left_shift),
    "rshift": shift(np.right_shift),
}
COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
for name, function in OPERATORS.items():
    setattr(Tile, f"__{name}__", function)
    setattr(Tile, f"__r{name}__", reflected(function))
for name, function in COMPARISONS.items():
    setattr(Tile, f"__{name}__", comparison(function))
