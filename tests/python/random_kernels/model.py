"""`tl` over NumPy. Where a result would depend on the order of evaluation, it is rejected; the one
exception is the sign of a zero from min and max, which the generator erases by adding 0.0."""

import builtins
import functools
from dataclasses import dataclass, replace

import numpy as np

from tilewright._devices import checks_gpu_code

from . import dtypes
from .dtypes import BF16, BOOL, F32, F64, I32, U32, require
from .tiles import Tile, as_tile, is_pointer, note_wraps, unify

# Functions that a kernel may call. Python runs them as they are.
HELPERS = {
    "compose": "def compose(a, b, c, d):\n    return a * c, b * c + d\n",
    "add_and_or": "def add_and_or(a, b, c, d):\n    return a + c, b | d\n",
    "larger": "def larger(a, b):\n    if a > b:\n        return a\n    return b\n",
    "rounded_exp": "def rounded_exp(x):\n    return tl.floor(tl.exp(x) + 0.5)\n",
}


def flushed(x):
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(np.zeros_like(x), x), x)


def atomic_sum(old, new):
    """A GPU's fp32 instruction takes and gives no subnormals."""
    if old.dtype == np.float32 and checks_gpu_code():
        return flushed(flushed(old) + flushed(new))
    return np.add(old, new)


# Sums whose lanes may collide are exact in any order, and far from subnormal.
atomic_sum.at = np.add.at


def lifted(tile):
    return tile.to(F32) if tile.dtype is BF16 else tile


def widened(tile):
    """Narrow integers are summed in 32 bits."""
    if tile.dtype.is_integer and tile.dtype.bits < 32:
        return tile.to(I32 if tile.dtype.kind == "i" else U32)
    return tile


def require_exact_sums(terms, bounds, dtype):
    """Every partial sum is exact if all terms lie on a grid that is coarse enough."""
    for grid in (1, 64):
        on_grid = all(np.all(finite(part) * grid % 1 == 0) for part in terms)
        if on_grid and np.max(bounds) * grid ** len(terms) <= 2**dtype.precision:
            return
    require(False, "the order of a sum would matter")


def finite(data):
    return np.where(np.isfinite(data), data, 0).astype(np.float64)


def summands(tile, axis):
    if not tile.dtype.is_float:
        return tile.data
    require_exact_sums([tile.data], np.abs(finite(tile.data)).sum(axis), tile.dtype)
    return tile.data.astype(np.float64)


def extremum(function):
    def apply(a, b):
        x, y, dtype = unify(lifted(as_tile(a)), lifted(as_tile(b)))
        return Tile(function(x, y), dtype)

    return staticmethod(apply)


def extreme(function):
    def apply(tile, axis=None, keep_dims=False):
        if tile.dtype.bits < 32:
            tile = tile.to(F32 if tile.dtype.is_float else I32)
        return tile.rearranged(function.reduce(tile.data, axis, keepdims=keep_dims))

    return staticmethod(apply)


def position_of(function):
    def apply(tile, axis, keep_dims=False):
        best = function.reduce(tile.data, axis, keepdims=True)
        require(np.all(best == best), "the position of the best of only NaNs is open")
        return Tile(np.argmax(tile.data == best, axis, keepdims=keep_dims), I32)

    return staticmethod(apply)


def float_function(function):
    def apply(tile):
        require(tile.dtype in (F32, F64), "math on another type")
        return tile.rearranged(function(tile.data))

    return staticmethod(apply)


def rearrangement(function):
    return staticmethod(lambda tile, *arguments: tile.rearranged(function(tile.data, *arguments)))


def rounded_exp(tile):
    exact = np.exp(tile.data.astype(np.float64))
    is_close_call = (np.abs(exact % 1 - 0.5) < 0.01) | (exact > 1000)
    require(tile.dtype in (F32, F64) and not is_close_call.any(), "exp's error would show")
    return tile.rearranged(np.floor(exact + 0.5))


def larger(a, b):
    return Language.where(a > b, a, b)


def counted(*bounds):
    tiles = [as_tile(bound) for bound in bounds]
    dtype = functools.reduce(lambda a, b: dtypes.promote(a, b, False), (t.dtype for t in tiles))
    numbers = [int(tile.to(dtype).data) for tile in tiles]
    trips = range(*numbers) if numbers[2:] != [0] else ()
    require(len(trips[:100]) < 100, "a long loop")
    return [Tile(number, dtype) for number in trips]


@dataclass
class BlockPointer:
    base: Tile
    shape: tuple
    strides: tuple
    offsets: tuple
    block_shape: tuple
    order: tuple

    def lanes(self, boundary_check):
        pointer, mask = self.base, as_tile(True)
        for axis, steps in enumerate(np.indices(self.block_shape, sparse=True)):
            index = Tile(steps, dtypes.I64) + self.offsets[axis]
            pointer = pointer + index * self.strides[axis]
            if axis in boundary_check:
                mask = mask & (index >= 0) & (index < self.shape[axis])
        return pointer, mask


class Language:
    """One launch's `tl`."""

    def __init__(self, memory, grid):
        self.memory = memory
        self.grid = grid
        self.position = (0, 0, 0)
        vars(self).update({dtype.name: dtype for dtype in dtypes.ALL})
        atomics = {
            "add": atomic_sum,
            "max": np.maximum,
            "min": np.minimum,
            "and": np.bitwise_and,
            "or": np.bitwise_or,
            "xor": np.bitwise_xor,
            "xchg": lambda old, new: new,
        }
        for name, combine in atomics.items():
            setattr(self, f"atomic_{name}", functools.partial(memory.atomic, combine))

    def namespace(self):
        names = {"tl": self, "range": counted}
        exec(HELPERS["compose"] + HELPERS["add_and_or"], names)
        return {**names, "larger": larger, "rounded_exp": rounded_exp}

    def program_id(self, axis):
        return Tile(self.position[axis], I32)

    def num_programs(self, axis):
        return Tile(self.grid[axis], I32)

    def load(self, pointer, mask=None, other=None, **options):
        if isinstance(pointer, BlockPointer):
            pointer, mask = pointer.lanes(options["boundary_check"])
            other = np.nan if options.get("padding_option") == "nan" else 0
        return self.memory.load(pointer, mask, other)

    def store(self, pointer, value, mask=None, boundary_check=()):
        if isinstance(pointer, BlockPointer):
            pointer, mask = pointer.lanes(boundary_check)
        self.memory.store(pointer, value, mask)

    def atomic_cas(self, pointer, expected, value):
        return self.memory.atomic(
            lambda old, new: np.where(old == expected.data, new, old), pointer, value
        )

    make_block_ptr = BlockPointer
    range = staticmethod(counted)
    static_range = builtins.range
    maximum, minimum = extremum(np.fmax), extremum(np.fmin)
    max, min = extreme(np.fmax), extreme(np.fmin)
    argmax, argmin = position_of(np.fmax), position_of(np.fmin)
    sqrt, floor, ceil = float_function(np.sqrt), float_function(np.floor), float_function(np.ceil)
    broadcast_to = rearrangement(np.broadcast_to)
    reshape = rearrangement(np.reshape)
    permute = trans = rearrangement(np.transpose)
    flip = rearrangement(np.flip)

    @staticmethod
    def abs(tile):
        note_wraps(np.abs, tile.dtype, tile.data)
        return tile.rearranged(np.abs(tile.data))

    @staticmethod
    def advance(block, steps):
        offsets = [as_tile(at) + step for at, step in zip(block.offsets, steps, strict=True)]
        return replace(block, offsets=offsets)

    @staticmethod
    def arange(start, stop):
        return Tile(np.arange(start, stop), I32)

    @staticmethod
    def full(shape, value, dtype):
        return Tile(np.broadcast_to(as_tile(value, dtype).data, shape), dtype)

    @staticmethod
    def where(condition, a, b):
        require(condition.dtype is BOOL, "a condition that is not bool")
        if is_pointer(a):
            require(a.dtype is b.dtype, "pointers of two types")
            return a.rearranged(np.where(condition.data, a.data, b.data))
        x, y, dtype = unify(a, b)
        return Tile(np.where(condition.data, x, y), dtype)

    @staticmethod
    def join(a, b):
        return a.rearranged(np.stack(np.broadcast_arrays(a.data, b.data), -1))

    @staticmethod
    def split(tile):
        return tile[..., 0], tile[..., 1]

    @staticmethod
    def cat(a, b, dim):
        return a.rearranged(np.concatenate([a.data, b.data], dim))

    @staticmethod
    def gather(source, index, axis):
        require(np.all((index.data >= 0) & (index.data < source.shape[axis])), "a wild index")
        return source.rearranged(np.take_along_axis(source.data, index.data.astype(int), axis))

    @staticmethod
    def sum(tile, axis=None, keep_dims=False):
        tile = widened(tile)
        terms = summands(tile, axis)
        zero = -0.0 if tile.dtype.is_float else 0
        return tile.rearranged(terms.sum(axis, terms.dtype, keepdims=keep_dims, initial=zero))

    @staticmethod
    def cumsum(tile, axis, reverse=False):
        tile = widened(lifted(tile))
        terms = summands(tile, axis)
        axes = (axis,) if reverse else ()
        return tile.rearranged(np.flip(np.flip(terms, axes).cumsum(axis, terms.dtype), axes))

    @staticmethod
    def associative_scan(tiles, axis, combine, reverse=False):
        if isinstance(tiles, Tile):
            return Language.associative_scan(
                (tiles,), axis, lambda a, b: (combine(a, b),), reverse
            )[0]
        order = slice(None, None, -1 if reverse else 1)
        parts = [t.rearranged(np.moveaxis(t.data, axis, 0)[order].copy()) for t in tiles]
        for level in range((parts[0].shape[0] - 1).bit_length()):
            gap = 1 << level
            combined = combine(*(p[:-gap] for p in parts), *(p[gap:] for p in parts))
            for part, tail in zip(parts, combined, strict=True):
                part.data[gap:] = tail.data
        return tuple(p.rearranged(np.moveaxis(p.data[order], 0, axis)) for p in parts)

    @staticmethod
    def reduce(tiles, axis, combine):
        scanned = Language.associative_scan(tiles, axis, combine)
        if isinstance(tiles, Tile):
            return scanned.rearranged(scanned.data.take(-1, axis))
        return tuple(tile.rearranged(tile.data.take(-1, axis)) for tile in scanned)

    @staticmethod
    def dot(a, b, addend=None):
        dtype = I32 if a.dtype.is_integer else F64 if a.dtype is F64 else F32
        require(a.dtype is b.dtype and (addend is None or addend.dtype is dtype), "dot's types")
        start = np.zeros((), dtype.holder) if addend is None else addend.data
        if dtype is I32:
            return Tile(a.data.astype(np.int32) @ b.data.astype(np.int32) + start, I32)
        bounds = product(np.abs(finite(a.data)), np.abs(finite(b.data))) + np.abs(finite(start))
        require_exact_sums([a.data, b.data, start], bounds, dtype)
        total = product(a.data.astype(np.float64), b.data.astype(np.float64)) + start
        require(not np.any((total == 0) & (start == 0) & np.signbit(start)), "the sign of a zero")
        return Tile(total, dtype)


def product(a, b):
    """Not `@`, whose BLAS starts threads and may skip zeros that meet infinities."""
    return np.einsum("...ik,...kj->...ij", a, b)
