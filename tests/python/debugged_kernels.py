"""Kernels that stop. test_breakpoints.py runs one case in a process, and types into its pdb."""

import pdb
import sys

import numpy as np

import tilewright as triton
import tilewright.language as tl

SCALE = 10


@triton.jit
def add_pair(a, b):
    total = a + b
    return total


@triton.jit
def shift(tile, amount):
    moved = tile + amount
    return moved


@triton.jit
def walk(x, out, BLOCK: tl.constexpr):
    pid = tl.program_id(0)
    at = pid * BLOCK + tl.arange(0, BLOCK)
    source = x + at
    value = tl.load(source)
    brief = value.to(tl.bfloat16)  # noqa: F841
    tiny = value.to(tl.float8e4nv)  # noqa: F841
    breakpoint()
    total = tl.reduce(value, 0, add_pair)
    for trip in range(2):
        value = shift(value, trip + total)
    tl.store(out + at, value)


@triton.jit
def inner(tile):
    doubled = 2 * tile
    pdb.set_trace()
    return doubled


@triton.jit
def outer(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, inner(tl.load(x + at)))


@triton.jit
def guarded(x, out, BLOCK: tl.constexpr):
    pid = tl.program_id(0)
    at = pid * BLOCK + tl.arange(0, BLOCK)
    moving = x + at
    for _ in range(pid):
        moving -= 1
    block = tl.make_block_ptr(x, (12,), (1,), (pid * BLOCK,), (BLOCK,), (0,))
    if pid == 2:
        import pdb

        pdb.set_trace()
    tl.store(out + at, tl.load(block))


@triton.jit
def busy(x, out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, 4), tl.sum(tl.exp(tl.zeros((64, 4), tl.float32)), 0))


def launch(kernel):
    out = np.zeros(12, np.float32)
    try:
        kernel[(3,)](np.arange(12, dtype=np.float32), out, BLOCK=4)
    finally:
        print("out:", out.astype(int).tolist())


def tuned():
    configs = [triton.Config({"BLOCK": block}) for block in (2, 4)]
    kernel = triton.autotune(configs, key=[], warmup=1, rep=1)(outer)
    kernel[(1,)](np.ones(4, np.float32), np.ones(4, np.float32))


def hook():
    frame = sys._getframe(1)
    print("hook:", frame.f_code.co_name, frame.f_locals["value"])


if __name__ == "__main__":
    tuned() if sys.argv[1] == "tuned" else launch(globals()[sys.argv[1]])
