"""Profiles two kernels and some work on arrays, and says why one of the kernels is slow."""

import numpy as np

import tilewright
import tilewright.array as xp
import tilewright.language as tl


@tilewright.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, at < n)
    y = tl.load(y_ptr + at, at < n)
    tl.store(out_ptr + at, x + y, at < n)


@tilewright.jit
def look_up(table_ptr, index_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    index = tl.load(index_ptr + at, at < n)
    value = tl.load(table_ptr + index, at < n)
    tl.store(out_ptr + at, 2 * value, at < n)


n = 10_000_000
x, y, out = np.ones((3, n), np.float32)
index = np.random.default_rng(0).integers(n, size=n, dtype=np.int32)
matrix = xp.ones((1000, 1000), dtype=xp.float64)
grid = (tilewright.cdiv(n, 1024),)

with tilewright.profile() as p:
    for _ in range(3):
        with tilewright.profile_range("step"):
            add_kernel[grid](x, y, out, n, BLOCK=1024)
            look_up[grid](x, index, out, n, BLOCK=1024)
            xp.sum(matrix @ matrix)

print(p)
print()
print(p.report(), end="")
