"""The comparing mode, on host arrays beside the simulator. arrays/test_debugging.py has a GPU's."""

import inspect
import re

import numpy as np
import pytest
import triton
import triton.language as tl

pytestmark = pytest.mark.cpu_only


@triton.jit
def on_gpu():
    """1 or 0. A GPU's fp32 product rounds its operands to tf32, which loses this last bit."""
    almost_one = tl.full((16, 16), 1 + 2.0**-20, tl.float32) + tl.program_id(2)
    first_row = (tl.arange(0, 16)[:, None] == 0).to(tl.float32) + tl.zeros((16, 16), tl.float32)
    return (tl.max(tl.dot(almost_one, first_row, input_precision="tf32")) == 1).to(tl.int32)


@triton.jit
def diverge(same, out, step):
    at = tl.arange(0, 8)
    tl.store(same + at, at)
    tl.store(out + at, at + tl.where(at >= 5, on_gpu() * step, 0))


def test_the_first_difference_is_named_with_its_store():
    source, first = inspect.getsourcelines(diverge.fn)
    last_line = first + len(source) - 1
    out = np.zeros(8, np.int32)
    with pytest.raises(RuntimeError) as raised:
        diverge[(1,)](np.zeros(8, np.int32), out, 2, compare="sm_80")
    assert str(raised.value) == (
        "diverge: 'out' differs at element 5: 5 on the CPU, 7 on simulated sm_80 (3 of its "
        f"elements are beyond rtol 0 and atol 0); it is written at {__file__}:{last_line}"
    )
    assert out.tolist() == list(range(8))
    diverge[(1,)](np.zeros(8, np.int32), out, 2, compare="sm_80", compare_atol=2)


def test_views_of_one_storage_are_told_apart():
    storage = np.zeros(20, np.int32)
    with pytest.raises(RuntimeError, match=r"'out' differs at element 5: 5 on the CPU, 5\.5 on"):
        diverge[(1,)](storage[:8], storage[10:].view(np.float32), 0.5, compare="sm_80")


def test_updates_in_place_happen_once():
    @triton.jit
    def bump(x, alias, total):
        at = tl.program_id(0) * 4 + tl.arange(0, 4)
        tl.store(x + at, tl.load(x + at) + 1)
        tl.atomic_add(total, tl.sum(tl.load(alias + at)))

    x, total = np.zeros(8, np.float32), np.zeros(1, np.float32)
    bump[(2,)](x, x, total, compare="sm_80")
    assert (x.tolist(), total[0]) == ([1] * 8, 8)


@triton.jit
def product(a, b, out, exponentials, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    left = tl.load(a + at)
    tl.store(out + at, tl.dot(left, tl.load(b + at)))
    tl.store(exponentials + at, tl.exp(left.to(tl.float32)) / 3)


@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.float16, marks=pytest.mark.big)])
def test_documented_differences_pass_until_the_tolerance_is_lowered(dtype, monkeypatch):
    a, b = np.random.default_rng(0).standard_normal((2, 32, 32)).astype(dtype)
    arguments = (a, b, np.empty((32, 32), np.float32), np.empty((32, 32), np.float32), 32)
    product[(1,)](*arguments, compare="sm_80")
    with pytest.raises(RuntimeError, match="differs at element"):
        product[(1,)](*arguments, compare="sm_80", compare_rtol=0)
    monkeypatch.setenv("TILEWRIGHT_COMPARE_RTOL", "1e-9")
    with pytest.raises(RuntimeError, match="beyond rtol 1e-09"):
        product[(1,)](*arguments, compare="sm_80")


def test_each_output_has_the_tolerance_of_its_own_arithmetic():
    @triton.jit
    def two(rough, fine, x):
        at = tl.arange(0, 8)
        value = tl.load(x + at)
        tl.store(rough + at, value.to(tl.bfloat16))
        if on_gpu():
            value *= 1.001
        tl.store(fine + at, value)

    x = np.arange(1, 9, dtype=np.float32)
    with pytest.raises(RuntimeError, match=r"'fine' differs at element 0: 1 on .* rtol 0\.0001 "):
        two[(1,)](np.zeros_like(x), np.zeros_like(x), x, compare="sm_80")


def test_the_variable_compares_every_launch_but_those_that_opt_out(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_COMPARE", "sm_80")
    kernel, out = triton.jit(diverge.fn), np.zeros(8, np.int32)
    with pytest.raises(RuntimeError, match="'out' differs"):
        kernel[(1,)](out.copy(), out, 2)
    kernel[(1,)](out.copy(), out, 2, compare=False)


def test_a_simulated_launch_keeps_the_simulators_result(simulated):
    out = np.zeros(8, np.int32)
    with pytest.raises(RuntimeError, match="5 on the CPU, 7 on simulated sm_80"):
        simulated("sm_80", diverge.fn)[(1,)](out.copy(), out, 2, compare=True)
    assert out.tolist() == [0, 1, 2, 3, 4, 7, 8, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "sm_80"}, "cannot be compared, since it makes pointers from integers"),
        ({"compare": "tpu"}, "tpu"),
        ({"compare": True, "compare_atol": -1}, "compare_atol must be a number of at least 0"),
    ],
)
def test_refusals_come_before_the_launch(options, message):
    @triton.jit
    def poke(address):
        tl.store(address.to(tl.int64).to(tl.pointer_type(tl.int32)), 1)

    out = np.zeros(1, np.int32)
    with pytest.raises(ValueError, match=re.escape(message)):
        poke[(1,)](out.ctypes.data, **options)
    assert out[0] == 0
