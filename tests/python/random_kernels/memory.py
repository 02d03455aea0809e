"""The model's memory. An allocation has contents at every index; a run records which of them the
kernel touches, and the real buffers are then cut to fit."""

import functools
from dataclasses import dataclass

import numpy as np

from . import dtypes
from .dtypes import BOOL, convert, require
from .tiles import Tile, as_tile

PERIOD = 1021  # of an allocation's first contents; a prime, so that no stride hides a slip
REACH = 1 << 18  # the furthest index
ARGUMENT_SHIFT = 44  # an address is an argument's number, shifted, plus a count of elements
NOBODY, SEVERAL = 0, -1
# Small integers; those with a few infinities and NaNs; any values; any, with edge cases.
CONTENTS = {"small": 5, "spiked": 1.5, "wide": 2, "special": 3}


@dataclass(frozen=True, eq=False)
class Allocation:
    dtype: dtypes.DType
    contents: str  # a key of CONTENTS
    seed: int
    accumulates: bool = False  # takes only atomics that commute, from any lanes and programs

    @functools.cached_property
    def pattern(self):
        rng, dtype = np.random.default_rng(self.seed), self.dtype
        if dtype is BOOL:
            truths = [1, 2, 128, 255] if self.contents == "special" else [1]
            return (rng.integers(0, 2, PERIOD) * rng.choice(truths, PERIOD)).astype(np.uint8)
        if self.contents in ("small", "spiked"):
            values = convert(rng.integers(0 if dtype.kind == "u" else -4, 6, PERIOD), dtype)
        elif dtype.is_float:
            values = convert(rng.normal(size=PERIOD) * 4.0 ** rng.integers(-2, 6, PERIOD), dtype)
        else:
            values = rng.integers(dtype.lowest, dtype.highest, PERIOD, dtype.holder, endpoint=True)
            values >>= rng.integers(0, dtype.bits, PERIOD, dtype.holder)
        if self.contents == "spiked" and dtype.is_float:
            values[rng.integers(0, PERIOD, 4)] = [np.inf, -np.inf, np.nan, -0.0]
        if self.contents == "special":
            is_special = rng.random(PERIOD) < rng.choice([0.02, 0.3])
            values = np.where(is_special, rng.choice(special_values(dtype), PERIOD), values)
        return dtypes.to_memory(values, dtype)

    def first_contents(self, indices):
        return self.pattern[indices % PERIOD]


def special_values(dtype):
    if dtype.is_integer:
        edges = [dtype.lowest, dtype.lowest + 1, dtype.highest, dtype.highest // 2 + 1, 0, 1]
        return np.array([*edges, -1 if dtype.kind == "i" else 2], dtype.holder)
    limits = np.finfo(dtype.holder)
    edges = [0.0, np.inf, np.nan, limits.max, limits.tiny, limits.tiny / 4, 0.5, 2.0**31, 2.0**63]
    magnitudes = np.array(edges, np.float64)
    return convert(np.concatenate([magnitudes, -magnitudes]), dtype)


@dataclass(frozen=True)
class View:
    """A pointer argument."""

    name: str
    allocation: Allocation
    start: int


class Cells:
    """The part of an allocation met so far, and which programs have read and written it."""

    def __init__(self, allocation):
        self.allocation = allocation
        self.first = 0
        self.values = allocation.first_contents(np.arange(0))
        self.readers = self.writers = np.zeros(0, np.int8)

    def cover(self, low, high):
        before, after = self.first - low, high + 1 - self.first - len(self.values)
        if before <= 0 and after <= 0:
            return
        before, after = max(before, 0), max(after, 0)
        end = self.first + len(self.values)
        head = self.allocation.first_contents(np.arange(self.first - before, self.first))
        tail = self.allocation.first_contents(np.arange(end, end + after))
        self.values = np.concatenate([head, self.values, tail])
        head, tail = np.zeros(before, np.int8), np.zeros(after, np.int8)
        self.readers = np.concatenate([head, self.readers, tail])
        self.writers = np.concatenate([head, self.writers, tail])
        self.first -= before

    def read(self, at, program):
        require(only(self.writers[at], program).all(), "a race between programs")
        self.readers[at] = np.where(only(self.readers[at], program), program, SEVERAL)
        return self.values[at]

    def write(self, at, values, program):
        self.read(at, program)
        require((self.readers[at] == program).all(), "a race between programs")
        updated = self.values.copy()
        updated[at] = values
        require(updated[at].tobytes() == values.tobytes(), "colliding stores of different values")
        self.values = updated
        self.writers[at] = program


def only(visitors, program):
    return (visitors == NOBODY) | (visitors == program)


def address_of(number):
    return (2 * number + 1) << ARGUMENT_SHIFT - 1


class Memory:
    def __init__(self, views):
        self.views = views
        self.program = 1
        self.cells = {}  # by allocation
        self.touched = {}  # by view: the lowest and highest index in its allocation

    def pointer(self, view):
        return Tile(address_of(self.views.index(view)), dtypes.POINTER_TO[view.allocation.dtype])

    def locate(self, addresses):
        """The cells of the one argument that the addresses come from, and positions in them."""
        number = int(addresses[0]) >> ARGUMENT_SHIFT
        require(0 <= number < len(self.views), "a wild address")
        view = self.views[number]
        indices = addresses - address_of(number) + view.start
        low, high = int(indices.min()), int(indices.max())
        require(low >= -REACH and high <= REACH, "a wild address")
        lowest, highest = self.touched.get(view, (low, high))
        self.touched[view] = min(low, lowest), max(high, highest)
        if view.allocation not in self.cells:
            self.cells[view.allocation] = Cells(view.allocation)
        cells = self.cells[view.allocation]
        cells.cover(low, high)
        return cells, indices - cells.first

    def load(self, pointer, mask=None, other=None, volatile=False):
        dtype = pointer.dtype.pointee
        addresses, live, result = lanes(pointer, mask, 0 if other is None else other)
        result = result.copy()
        while live.any():
            arguments = addresses >> ARGUMENT_SHIFT
            chosen = live & (arguments == arguments[live][0])
            cells, at = self.locate(addresses[chosen])
            result[chosen] = dtypes.from_memory(cells.read(at, self.program), dtype)
            live = live & ~chosen
        return Tile(result, dtype)

    def store(self, pointer, value, mask=None):
        addresses, live, values = lanes(pointer, mask, value)
        if live.any():
            cells, at = self.locate(addresses[live])
            cells.write(at, dtypes.to_memory(values[live], pointer.dtype.pointee), self.program)

    def atomic(self, combine, pointer, value, mask=None, sem=None):
        dtype = pointer.dtype.pointee
        addresses, live, values = lanes(pointer, mask, value)
        if live.any():
            cells, at = self.locate(addresses[live])
            if cells.allocation.accumulates:
                combine.at(cells.values, at, values[live])
                return None
            require(len(np.unique(at)) == len(at), "the order of colliding atomics is open")
        old = self.load(pointer, mask)
        self.store(pointer, Tile(combine(old.data, values), dtype), mask)
        return old


def lanes(pointer, mask, value):
    mask = as_tile(True if mask is None else mask)
    value = as_tile(value).to(pointer.dtype.pointee)
    require(mask.dtype is BOOL, "a mask that is not bool")
    shape = np.broadcast_shapes(pointer.shape, mask.shape, value.shape)
    require(shape == pointer.shape, "a mask or value larger than its pointers")
    return pointer.data, np.broadcast_to(mask.data, shape), np.broadcast_to(value.data, shape)
