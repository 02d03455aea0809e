"""NEON, and x86-64 without AVX, under qemu-user. `make test` builds the runtime for NEON."""

import inspect
import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from emulation import BUILD, PROCESSORS, ROOT, EmulatedKernel, run
from math_support import assert_identical, special_values

pytestmark = [
    pytest.mark.cpu_only,
    pytest.mark.skipif(
        not PROCESSORS["neon"].libraries.exists(), reason="needs `make emulators`, on x86-64"
    ),
]
each_processor = pytest.mark.parametrize("processor", PROCESSORS)
RANDOM_KERNELS = 60


def emulated(kernel, processor):
    source = Path(inspect.getsourcefile(kernel.fn)).read_text()
    return EmulatedKernel(kernel, source, processor)


@each_processor
def test_random_kernels_agree_with_numpy(run_python, processor):
    path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
    arguments = ["--count", RANDOM_KERNELS, "--emulate", processor]
    done = run_python("-m", "random_kernels", *arguments, PYTHONPATH=path)
    assert f"{RANDOM_KERNELS} kernels, 0 failed" in done.stdout, done.stdout + done.stderr


@each_processor
def test_the_demo_kernels(processor):
    demo = runpy.run_path(str(ROOT / "examples/demo.py"))
    rng = np.random.default_rng(0)
    for name, launcher, reference, _, shapes, tolerance in demo["CASES"]:
        launcher.__globals__[f"{name}_kernel"] = emulated(demo[f"{name}_kernel"], processor)
        inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
        np.testing.assert_allclose(launcher(*inputs), reference(*inputs), 1e-5, tolerance)


@tilewright.jit
def functions(x_ptr, out, bits, count):
    at = tl.arange(0, 1024)
    x = tl.load(x_ptr + at, at < count)
    results = (tl.exp(x), tl.log(x), tl.sin(x), tl.erf(x), tl.sqrt(x), tl.floor(x), tl.sigmoid(x))
    for i in tl.static_range(len(results)):
        tl.store(out + i * count + at, results[i], at < count)
    tl.store(bits + at, tl.randint(7, at), at < count)


@each_processor
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_math_agrees_with_this_processor(processor, dtype):
    spread = np.random.default_rng(0).standard_normal(900) * 10.0 ** np.linspace(-3, 3, 900)
    x = np.concatenate([special_values(dtype), spread.astype(dtype)])
    here, there = ((np.zeros(7 * len(x), dtype), np.zeros(len(x), np.uint32)) for _ in range(2))
    functions[(1,)](x, *here, len(x))
    emulated(functions, processor)[(1,)](x, *there, len(x))
    assert_identical(there[0], here[0])
    np.testing.assert_array_equal(there[1], here[1])


@tilewright.jit
def contend(cells, total):
    me = tl.program_id(0)
    value = (me % 101).to(cells.dtype.element_ty)
    tl.atomic_add(cells, value)
    tl.atomic_max(cells + 1, value)
    tl.atomic_min(cells + 2, value + 3)
    tl.atomic_and(cells + 3, value | 9)
    tl.atomic_or(cells + 4, value)
    tl.atomic_xor(cells + 5, value)
    tl.atomic_xchg(cells + 6, 5)
    tl.atomic_add(total + tl.arange(0, 8), 1.0)


@each_processor
@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_atomics_from_many_programs(processor, dtype):
    values = np.arange(50_000) % 101
    cells, total = np.array([0, 0, 50, 127, 0, 0, 0], dtype), np.zeros(8, np.float32)
    emulated(contend, processor)[(len(values),)](cells, total)
    assert cells.tolist() == [values.sum(), 100, 3, 9, 127, np.bitwise_xor.reduce(values), 5]
    assert (total == len(values)).all()


def test_the_compiler_itself_runs_without_avx():
    emulator = PROCESSORS["x86-64"].emulator
    assert "target     x86-64" in run(*emulator, BUILD / "bin/tilewright", "doctor")
    assert "100000 of 100000" in run(*emulator, BUILD / "examples/launch")
