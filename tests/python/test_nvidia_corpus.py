"""ptxas accepts our PTX for every chip: that of the benchmark's kernels, and of a few that use
whatever differs from chip to chip."""

import functools

import pytest
import triton
from triton.backends.compiler import GPUTarget

from nvidia_support import CHIPS, compile_for
from snippets import kernel_of
from test_bench import CASES

pytestmark = pytest.mark.cpu_only

PRODUCT = """i, j = tl.arange(0, 32), tl.arange(0, 64)
total = tl.zeros((32, 32), out.dtype.element_ty)
for k in range(n):
    left = tl.load(x + k * 2048 + i[:, None] * 64 + j[None, :])
    right = tl.load(x + k * 4096 + j[:, None] * 32 + i[None, :])
    total = tl.dot(left, right, total, out_dtype=total.dtype)
tl.store(out + i[:, None] * 32 + i[None, :], total)"""
CASTS = """i = tl.arange(0, 256)
value = tl.load(x + i)
for kind in (tl.float8e4nv, tl.float8e5, tl.float8e4b15, tl.bfloat16, tl.float16, tl.int8):
    value += (value * 3).to(kind).to(tl.float32)
narrow = value.to(tl.bfloat16)
tl.store(out + i, (narrow * narrow + narrow).to(tl.float8e4nv))"""
ATOMICS = """i = tl.arange(0, 256)
tl.atomic_add(brain + i, 1.0)
tl.atomic_add(half + i, 1.0, sem="relaxed")
tl.atomic_max(real + i, tl.atomic_add(real + i + 256, 2.0, scope="sys"))
while tl.atomic_cas(lock, 0, 1) == 1:
    pass
tl.atomic_xchg(lock, 0, sem="release")"""
ODDMENTS = """i = tl.arange(0, 128)
value = tl.load(x + i)
tl.device_assert(value == value, "not a number")
tl.device_print("largest", tl.argmax(value, 0))
ordered = tl.gather(tl.sort(tl.sin(value)), i ^ 5, 0)
tl.store(x + i, tl.cumsum(ordered, 0) + tl.histogram(value.to(tl.int32), 128) + tl.max(value))"""

SNIPPETS = {
    "fp16 product": ("x out n", PRODUCT, "*fp16 *fp32 i32"),
    "int8 product": ("x out n", PRODUCT, "*i8 *i32 i32"),
    "fp8 product": ("x out n", PRODUCT, "*fp8e4nv *fp32 i32"),
    "fp64 product": ("x out n", PRODUCT, "*fp64 *fp64 i32"),
    "casts": ("x out", CASTS, "*fp32 *fp8e4nv"),
    "atomics": ("brain half real lock", ATOMICS, "*bf16 *fp16 *fp32 *i32"),
    "oddments": ("x", ODDMENTS, "*fp32"),
}


def check_assembles(compiled):
    cubin = compiled.asm["cubin"]
    assert cubin.startswith(b"\x7fELF")
    assert b"__cuda_syscall" not in cubin


@functools.cache
def launches_of(name):
    """The source and options of each kernel that the case launches, with all it could promise."""
    found = []

    def note(fn, compile, **_):
        attrs = {(i,): [["tt.divisibility", 16]] for i in range(len(compile["signature"]))}
        source = triton.compiler.ASTSource(
            fn.jit_function, compile["signature"], compile["constants"], attrs
        )
        found.append((source, {"num_warps": compile["num_warps"]}))
        return True  # so that nothing is compiled or run

    for kernel in CASES[name].launch.__globals__.values():
        if isinstance(kernel, triton.JITFunction):
            kernel.device_caches.clear()
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.jit_cache_hook = note
        CASES[name].launch(*CASES[name].make("small"))
    return found


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", CASES)
def test_a_benchmark_kernel_assembles(name, chip):
    assert launches_of(name)
    for source, options in launches_of(name):
        check_assembles(triton.compile(source, GPUTarget("cuda", chip, 32), options))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", SNIPPETS)
def test_a_snippet_assembles(name, chip):
    parameters, body, types = SNIPPETS[name]
    check_assembles(compile_for(chip, kernel_of(parameters.split(), body), types, debug=True))


@pytest.mark.parametrize("name", ["_", "vprintf", "WARP_SZ", "A7", "function_name", "inlined_at"])
def test_a_kernel_may_have_a_name_that_ptx_keeps(name):
    kernel = kernel_of(["x"], 'tl.device_print("x", tl.load(x))', called=name)
    check_assembles(compile_for(80, kernel, "*fp32"))


def test_these_are_all_the_chips(run_python):
    usage = run_python("-m", "tilewright", "compile", "--help").stdout
    assert f" {', '.join(f'sm_{chip}' for chip in CHIPS)}\n" in usage
