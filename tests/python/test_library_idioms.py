"""Ways of writing kernels that turn up in libraries, each reduced to a few lines."""

import numpy as np
import pytest

import tilewright as tw
import tilewright.language as tl


@tw.jit
def larger_or_nan(a, b):
    keep = a > b
    if (a + tl.zeros((1,), tl.int1)).dtype.is_floating():
        keep |= a != a
    return tl.where(keep, a, b)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_combiner_may_build_a_tile_to_learn_its_dtype(dtype):
    @tw.jit
    def peaks(x_ptr, running_ptr, peak_ptr):
        at = tl.arange(0, 8)
        x = tl.load(x_ptr + at)
        tl.store(running_ptr + at, tl.associative_scan(x, 0, larger_or_nan))
        tl.store(
            peak_ptr + tl.arange(0, 1), tl.reduce(x, 0, larger_or_nan) + tl.zeros((1,), tl.int1)
        )

    x = np.array([3, 1, 4, 1, 5, np.nan if dtype == np.float32 else 9, 2, 6], dtype)
    running, peak = np.zeros_like(x), np.zeros(1, dtype)
    peaks[(1,)](x, running, peak)
    np.testing.assert_array_equal(running, np.maximum.accumulate(x))
    np.testing.assert_array_equal(peak, [x.max()])


def test_a_combiner_may_not_compute_with_a_tile():
    @tw.jit
    def add_through_a_tile(a, b):
        return a + tl.sum(b * tl.arange(0, 2))

    @tw.jit
    def total(x_ptr):
        tl.store(x_ptr, tl.reduce(tl.load(x_ptr + tl.arange(0, 8)), 0, add_through_a_tile))

    with pytest.raises(tw.CompilationError, match="build tiles outside it"):
        total[(1,)](np.zeros(8, np.int32))


@pytest.mark.parametrize("dtype", [tl.float16, tl.bfloat16])
def test_a_long_sum_of_narrow_floats_does_not_stall(dtype):
    @tw.jit
    def total(x_ptr, out_ptr, DTYPE: tl.constexpr):
        result = tl.sum(tl.load(x_ptr + tl.arange(0, 2**18)).to(DTYPE))
        tl.static_assert(result.dtype == DTYPE)
        tl.store(out_ptr, result)

    out = np.zeros(1, np.float32)
    total[(1,)](np.full(2**18, 0.125, np.float32), out, dtype)
    assert out[0] == 2**15
