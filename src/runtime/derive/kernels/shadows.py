"""Kernels on the memory that reverse mode allocates for itself."""

import triton
import triton.language as tl


@triton.jit
def _stretch(count, BLOCK):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    return at, at < count


@triton.jit
def clear_shadow(target, count: tl.int64, BLOCK: tl.constexpr):
    at, live = _stretch(count, BLOCK)
    tl.store(target + at, 0, live)


@triton.jit
def copy_shadow(target, source, count: tl.int64, BLOCK: tl.constexpr):
    at, live = _stretch(count, BLOCK)
    tl.store(target + at, tl.load(source + at, live), live)


@triton.jit
def add_shadows(
    target, copies, spacing: tl.int64, workers: tl.int64, count: tl.int64, BLOCK: tl.constexpr
):
    at, live = _stretch(count, BLOCK)
    total = tl.load(target + at, live)
    for worker in range(workers):
        total += tl.load(copies + worker * spacing + at, live)
    tl.store(target + at, total, live)
