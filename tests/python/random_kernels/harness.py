"""Launches a kernel on guarded buffers and compares all of their memory. It needs nothing else
from this package, since its text is the head of every reproducer."""

import ctypes
import mmap
import os
from dataclasses import dataclass

import numpy as np

import tilewright.language as tl

# To be copied to a GPU, memory must have bounds and be readable throughout.
IS_COPIED = bool(os.environ.get("TILEWRIGHT_HOST_ON_GPU"))
GUARD_BYTES = 0 if IS_COPIED else 1 << 22
FILLER = 0xA5

libc = ctypes.CDLL(None)
libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


@dataclass
class Buffer:
    dtype: str
    before: np.ndarray  # bool as uint8, bfloat16 as uint16
    after: np.ndarray
    ends_at_guard: bool  # else it begins at one


@dataclass
class Pointer:
    buffer: int
    start: int
    stop: int
    is_bare: bool  # passed as an address, without bounds


class Address:
    def __init__(self, array, dtype):
        self.array = array
        self.dtype = getattr(tl, dtype)

    def data_ptr(self):
        return self.array.ctypes.data


def guarded(contents, ends_at_guard):
    """A copy of `contents` against an unreadable page, and the bytes on its other side."""
    size = -(-contents.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    mapping = mmap.mmap(-1, size + 2 * GUARD_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    pages = np.frombuffer(mapping, np.uint8, size, GUARD_BYTES)
    for guard in (pages.ctypes.data - GUARD_BYTES, pages.ctypes.data + size):
        assert libc.mprotect(guard, GUARD_BYTES, 0) == 0
    pages[:] = FILLER
    start = size - contents.nbytes if ends_at_guard else 0
    array = np.frombuffer(mapping, contents.dtype, len(contents), GUARD_BYTES + start)
    array[:] = contents
    return array, pages[:start] if ends_at_guard else pages[contents.nbytes :]


def as_numbers(cells, dtype):
    return (cells.astype(np.uint32) << 16).view(np.float32) if dtype == "bfloat16" else cells


def compare(number, buffer, found):
    bits = f"u{found.itemsize}"
    got, want = as_numbers(found, buffer.dtype), as_numbers(buffer.after, buffer.dtype)
    both_nan = (got != got) & (want != want)
    wrong = np.flatnonzero((found.view(bits) != buffer.after.view(bits)) & ~both_nan)
    shown = wrong[:8]
    assert not len(wrong), (
        f"buffer {number} differs in {len(wrong)} of {len(found)} elements: "
        f"at {shown.tolist()} it has {got[shown].tolist()}, not {want[shown].tolist()}"
    )


def check(kernel, grid, buffers, arguments, options):
    placed = [guarded(buffer.before, buffer.ends_at_guard) for buffer in buffers]

    def passed(argument):
        if not isinstance(argument, Pointer):
            return argument
        dtype = buffers[argument.buffer].dtype
        view = placed[argument.buffer][0][argument.start : argument.stop]
        if argument.is_bare:
            return Address(view, dtype)
        return view.view(np.bool_) if dtype == "int1" else view

    kernel[grid](*map(passed, arguments), **options)
    for number, (array, margin) in enumerate(placed):
        compare(number, buffers[number], array)
        assert np.all(margin == FILLER), f"buffer {number} was written out of bounds"
