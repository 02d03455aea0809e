"""Threads, fork, and references."""

import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import tilewright as triton
import tilewright.language as tl


@triton.jit
def fill(out, value, N: tl.constexpr):
    tl.store(out + tl.arange(0, N), value)


def test_threads_share_a_kernel_that_is_being_replaced():
    scale = 1

    @triton.jit
    def kernel(out, value, N: tl.constexpr):
        tl.store(out + tl.arange(0, N), value * scale * scale)

    def work(index):
        nonlocal scale
        if index % 50 == 0:
            scale = -scale
        out = np.zeros(2 << index % 3, np.int32)
        kernel[lambda meta: (1,)](out, index + 2, len(out))
        return set(out.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(400))) == [{index + 2} for index in range(400)]


@pytest.mark.cpu_only
def test_a_waiting_kernel_gives_up_the_gil():
    @triton.jit
    def wait(flags):
        tl.atomic_xchg(flags, 1)
        while tl.load(flags + 1, volatile=True) == 0:
            pass

    flags = np.zeros(2, np.int32)

    def answer():
        while not flags[0]:
            pass
        flags[1] = 1

    thread = threading.Thread(target=answer, daemon=True)
    thread.start()
    wait[(1,)](flags)
    thread.join()
    assert flags.tolist() == [1, 1]


def test_a_forked_child_launches_and_compiles(run_python, tmp_path):
    (tmp_path / "forks.py").write_text(
        "import os, sys, numpy, tilewright, tilewright.language as tl\n"
        "@tilewright.jit\n"
        "def fill(out, VALUE: tl.constexpr):\n"
        "    tl.store(out + tl.program_id(0) * 1024 + tl.arange(0, 1024), VALUE)\n"
        "def total(value):\n"
        "    out = numpy.zeros(1 << 22, numpy.int32)\n"
        "    fill[(4096,)](out, value)\n"
        "    return out.sum() >> 22\n"
        "total(2)\n"
        "if os.fork() == 0:\n"
        "    os._exit(total(2) + total(3))\n"
        "print(os.waitstatus_to_exitcode(os.wait()[1]), total(4), 'torch' in sys.modules)\n"
    )
    result = run_python("forks.py")
    assert result.stdout == "5 4 False\n", result.stderr


class Exporter:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_launches_leak_nothing():
    @triton.jit
    def kernel(a, b, c, rest, TYPE: tl.constexpr):
        tl.store(a, tl.load(b) + tl.load(c) + rest[0])

    array, tensor, number = np.zeros(4), torch.zeros(4), 12345.5
    grid = lambda meta: (1,)  # noqa: E731

    def launch_often():
        for _ in range(500):
            compiled = kernel[grid](array, tensor, Exporter(array), [number], TYPE=tl.int8)
            compiled[(1,)](array, tensor, Exporter(array), (number,))
            with pytest.raises(TypeError):
                kernel[grid](array, tensor, array, (number, {}), tl.int8)
            with pytest.raises(ValueError):
                kernel.run(array, tensor, array, (number,), tl.int8, grid=(-1,), warmup=False)
        gc.collect()
        watched = (array, tensor, number, grid, kernel, compiled, tl.int8)
        return [sys.getrefcount(value) for value in watched], sys.getallocatedblocks()

    references, blocks = launch_often()
    later_references, later_blocks = launch_often()
    assert later_references == references
    assert later_blocks - blocks < 100


def test_a_kernel_is_collected_and_keeps_no_argument():
    kernel = triton.jit(fill.fn)
    out = np.zeros(2, np.int32)
    compiled = kernel[lambda meta: (1,)](out, 5, 2)
    kernel, out = weakref.ref(kernel), weakref.ref(out)
    assert out() is None
    gc.collect()
    later = np.zeros(2, np.int32)
    compiled[(1,)](later, 6)
    assert later.tolist() == [6, 6]
    del compiled
    gc.collect()
    assert kernel() is None
