"""sort, topk and bitonic_merge against NumPy."""

import numpy as np
import pytest

import tilewright
from snippets import check, evaluate


def sample(shape, dtype):
    rng = np.random.default_rng(3)
    if np.issubdtype(dtype, np.floating):
        return (rng.standard_normal(shape) * 100).astype(dtype)
    return rng.integers(0, 1 << 64, shape, dtype=np.uint64).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((1,), 0, np.int32),
        ((256,), -1, np.float32),
        ((1000,), 0, np.uint32),
        ((3, 37), 1, np.float16),
        ((13, 20), 0, np.int8),
        ((2, 7, 5), 1, np.float64),
        ((4, 64), 1, np.uint64),
        ((33,), 0, np.uint16),
    ],
)
def test_sort_takes_any_length_and_axis(shape, axis, dtype):
    x = sample(shape, dtype)
    check(f"tl.sort(x, {axis})", np.sort(x, axis), x=x)
    check(f"x.sort({axis}, descending=True)", np.flip(np.sort(x, axis), axis), x=x)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_nan_of_either_sign_is_greatest(dtype):
    x = np.array([np.nan, 0.0, np.inf, -np.nan, -0.0, -np.inf, 1], dtype)
    check("tl.sort(x)", np.array([-np.inf, -0.0, 0.0, 1, np.inf, np.nan, np.nan], dtype), x=x)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8e5", "float8e4nv", "float8e4b8"])
def test_narrow_floats_keep_their_values(dtype):
    x = np.array([3, -0.5, 12, -8, 0, 1.5], np.float32)
    check(f"tl.sort(x.to(tl.{dtype})).to(tl.float32)", np.sort(x), x=x)


@pytest.mark.parametrize("k", [1, 3, 8, 21])
def test_topk(k):
    x = sample((21, 24), np.float16)
    check(f"tl.topk(x, {k})", np.sort(x)[:, ::-1][:, :k], x=x)
    check(f"tl.topk(x, {k}, 0, descending=False)", np.sort(x, 0)[:k], x=x)


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_topk_keeps_repeated_and_extreme_values(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[low] * 14 + [7, 7], [high] * 15 + [3], [5, 9, 9, 2] * 4], dtype)
    check("tl.topk(x, 4)", np.sort(x)[:, ::-1][:, :4], x=x)
    check("tl.topk(x, 4, descending=False)", np.sort(x)[:, :4], x=x)


@pytest.mark.parametrize("length", [1, 64, 45])
def test_bitonic_merge(length):
    x = np.sort(sample((2, length), np.int32))
    x = np.concatenate([x[:, ::2], x[:, 1::2][:, ::-1]], axis=1)
    check("tl.bitonic_merge(x)", np.sort(x), x=x)
    check("tl.bitonic_merge(x, descending=True)", np.sort(x)[:, ::-1], x=x)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("tl.topk(x, 5)", "must be a constant from 1 to 4"),
        ("tl.sort(x, 1)", "must be a constant axis"),
        ("tl.sort(x_ptr + x)", "pointers have no order"),
    ],
)
def test_mistakes(code, reason):
    x = np.zeros(4, np.int32)
    with pytest.raises(tilewright.CompilationError, match=reason):
        evaluate(code, x, x=x)
