"""Accesses a small step apart, short rows and lower bounds, which each have a path of their own."""

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from random_kernels.harness import guarded
from snippets import kernel_of


@tilewright.jit
def copy_strided(source, target, n, FROM: tl.constexpr, TO: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    source += (1 - n) * min(FROM, 0)
    target += (1 - n) * min(TO, 0)
    tl.store(target + i * TO, tl.load(source + i * FROM, mask=i < n), mask=i < n)


@pytest.mark.parametrize("dtype", [np.bool_, np.int16, np.float32, np.float64])
@pytest.mark.parametrize(("read", "write"), [(2, -1), (3, 4), (4, 3), (-1, 2), (-3, -4), (-2, 1)])
def test_small_steps_touch_only_their_own_elements(dtype, read, write):
    for n in (2, 64, 77):
        for ends_at_guard in (False, True):
            values = (np.arange((n - 1) * abs(read) + 1) % 7).astype(dtype)
            source, _ = guarded(values, ends_at_guard)
            target, _ = guarded(np.ones((n - 1) * abs(write) + 1, dtype), ends_at_guard)
            expected = target.copy()
            expected[::write] = values[::read]
            copy_strided[(1,)](source, target, n, read, write, 100)
            np.testing.assert_array_equal(target, expected)


@tilewright.jit
def short_rows(x, across, down, running, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.arange(0, ROWS)
    columns = tl.arange(0, COLUMNS)
    cells = rows[:, None] * COLUMNS + columns[None, :]
    tile = tl.load(x + cells)
    tl.store(across + rows, tl.sum(tile, 1))
    tl.store(down + columns, tl.sum(tile, 0))
    tl.store(running + cells, tl.cumsum(tl.cumsum(tile, 0), 1))


@pytest.mark.parametrize("shape", [(16, 2), (70, 3), (33, 4)])
def test_short_rows_reduce_and_scan_on_either_axis(shape):
    x = np.random.default_rng(0).integers(-99, 99, shape, np.int32)
    across, down, running = np.empty_like(x[:, 0]), np.empty_like(x[0]), np.empty_like(x)
    short_rows[(1,)](x, across, down, running, *shape)
    np.testing.assert_array_equal(across, x.sum(1))
    np.testing.assert_array_equal(down, x.sum(0))
    np.testing.assert_array_equal(running, x.cumsum(0).cumsum(1))


@tilewright.jit
def delay(x, out, by, n, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(x + (i - by), mask=(i - by >= 0) & (i - by < n), other=-1))


@pytest.mark.parametrize("by", [0, 3, 32, 33, 150, 400])
def test_a_lower_bound_holds_back_the_mask_free_loop(by):
    x, _ = guarded(np.arange(100, dtype=np.int32), False)
    out = np.empty(300, np.int32)
    delay[(1,)](x, out, by, x.size, out.size)
    at = np.arange(out.size) - by
    np.testing.assert_array_equal(out, np.where((at >= 0) & (at < x.size), at, -1))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "int8"])
@pytest.mark.parametrize("first", [0, 21, -50, 100])
def test_offsets_made_with_bit_operations(dtype, first):
    table = np.arange(-2000, 2000, dtype=np.int32)
    out = np.empty(150, np.int32)
    body = (
        f"i = (first + tl.arange(0, 150)).to(tl.{dtype})\n"
        "at = ((i >> 3) & 3).to(tl.int32) * 100 + (i & 63)\n"
        "tl.store(out + tl.arange(0, 150), tl.load(table + at, mask=(i & 15) < 12, other=-1))"
    )
    kernel_of(["table", "out", "first"], body)[(1,)](table[2000:], out, first)
    i = (first + np.arange(150)).astype(dtype).astype(np.int64)
    np.testing.assert_array_equal(out, np.where(i & 15 < 12, (i >> 3 & 3) * 100 + (i & 63), -1))


def test_long_chains_of_views_need_no_deep_stack():
    body = (
        "v = tl.load(x + tl.arange(0, 30)).reshape(2, 3, 5)\n"
        "for _ in tl.static_range(20001):\n"
        "    v = v[None].permute(0, 2, 1, 3).reshape(v.shape[1], v.shape[0], 5)\n"
        "tl.store(x + tl.arange(0, 30), v.reshape(30))"
    )
    x = np.arange(30, dtype=np.int32)
    expected = x.reshape(2, 3, 5).transpose(1, 0, 2).flatten()
    kernel_of(["x"], body)[(1,)](x)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("misalignment", [0, 3])
def test_an_output_beyond_any_cache_is_streamed_correctly(misalignment):
    body = "i = tl.program_id(0) * 1024 + tl.arange(0, 1024)\ntl.store(out + i, i, mask=i < n)"
    n = (1 << 20) + 77
    out, _ = guarded(np.full(n + 16, -1, np.int32), False)
    # The masked-off programs count toward the estimate of the output's size.
    kernel_of(["out", "n"], body)[(1 << 19,)](out[misalignment:], n)
    np.testing.assert_array_equal(out[misalignment : misalignment + n], np.arange(n))
    assert (out[:misalignment] == -1).all()
    assert (out[misalignment + n :] == -1).all()
