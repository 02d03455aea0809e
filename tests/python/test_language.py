"""Each name of the language against NumPy, on tiles whose sides are not powers of two."""

import math
import threading

import numpy as np
import pytest
from numpy import float32, int32, int64, uint32

import tilewright
import tilewright.language as tl
from snippets import check, evaluate

rng = np.random.default_rng(0)
x = rng.integers(-9, 10, (5, 19)).astype(float32)
y = rng.integers(1, 10, (5, 19)).astype(float32)
k = rng.integers(0, 19, (5, 19), int32)


@tilewright.jit
def either(a, b):
    return a | b


EXACT = {
    "tl.arange(3, 10)": np.arange(3, 10, dtype=int32),
    "tl.zeros((3, 2), tl.int64)": np.zeros((3, 2), int64),
    "tl.zeros([3], dtype=x.dtype)": np.zeros(3, float32),
    "tl.zeros_like(k)": np.zeros_like(k),
    "tl.full((3,), 2.5, tl.float16)": np.full(3, 2.5, np.float16),
    "tl.full((3,), tl.max(k), tl.int64)": np.full(3, k.max(), int64),
    "tl.where(x > 0, x, y)": np.where(x > 0, x, y),
    "tl.cdiv(k, 4)": -(-k // 4),
    "tl.maximum(x, y)": np.maximum(x, y),
    "tl.minimum(x, y)": np.minimum(x, y),
    "tl.clamp(x, -2.0, 3.0)": x.clip(-2, 3),
    "tl.abs(x)": abs(x),
    "tl.abs(k - 9)": abs(k - 9),
    "tl.floor(x / y)": np.floor(x / y),
    "tl.ceil(x / y)": np.ceil(x / y),
    "tl.sqrt(y)": np.sqrt(y),
    "tl.fma(x, y, x)": x * y + x,
    "tl.fdiv(x, y)": x / y,
    "tl.umulhi(k.to(tl.uint32) << 27, k.to(tl.uint32) << 20)": (k * k << 15).astype(uint32),
    "tl.cast(x, tl.int8)": x.astype(np.int8),
    "x.cast(tl.int32, bitcast=True)": x.view(int32),
    "k.to(x_ptr.dtype.element_ty)": k.astype(float32),
    "k + x.dtype.primitive_bitwidth + x.shape[1]": k + 32 + 19,
    "x if x.type.scalar.is_floating() else y": x,
    "tl.sum(x)": x.sum(),
    "tl.sum(x, 0)": x.sum(0),
    "x.sum(axis=-1, keep_dims=True)": x.sum(1, keepdims=True),
    "tl.max(x, 1)": x.max(1),
    "tl.min(x, 0)": x.min(0),
    "tl.argmax(x, 1)": x.argmax(1).astype(int32),
    "tl.min(x, 0, return_indices=True)[1]": x.argmin(0).astype(int32),
    "tl.xor_sum(k, 1)": np.bitwise_xor.reduce(k, 1),
    "tl.reduce(k, 0, either)": np.bitwise_or.reduce(k, 0),
    "tl.cumsum(y, 0)": y.cumsum(0),
    "tl.cumsum(y, 1, reverse=True)": y[:, ::-1].cumsum(1)[:, ::-1],
    "tl.cumprod(y, 0)": y.cumprod(0),
    "tl.associative_scan(k, 1, either)": np.bitwise_or.accumulate(k, 1),
    "tl.dot(y, tl.trans(y))": y @ y.T,
    "tl.dot(y.T, y, tl.full((19, 19), 1, tl.float32))": y.T @ y + 1,
    "tl.dot(y.to(tl.bfloat16), y.T.to(tl.bfloat16))": y @ y.T,
    "tl.dot(k.to(tl.int8), -k.T.to(tl.int8))": k @ -k.T,
    "tl.dot(y[:, :, None], y[:, None, :])": y[:, :, None] @ y[:, None, :],
    "tl.trans(x)": x.T,
    "tl.permute(x[:, :, None], (2, 1, 0))": x.T[None],
    "tl.reshape(x, (19, 5))": x.reshape(19, 5),
    "x.reshape(95)": x.ravel(),
    "tl.ravel(x.T)": x.T.ravel(),
    "tl.expand_dims(x, 1)": x[:, None],
    "tl.broadcast_to(x[:, None, :], (5, 3, 19))": np.broadcast_to(x[:, None], (5, 3, 19)),
    "tl.join(x, y)": np.stack([x, y], -1),
    "tl.split(tl.join(x, y))[1]": y,
    "tl.interleave(x, y)": np.stack([x, y], -1).reshape(5, 38),
    "tl.flip(x, 1)": x[:, ::-1],
    "tl.gather(x, k, 1)": np.take_along_axis(x, k, 1),
    "tl.multiple_of(k * 4, (4, 4))": k * 4,
    "tl.max_contiguous(tl.arange(0, 8), 8)": np.arange(8, dtype=int32),
    "tl.debug_barrier()\nx": x,
    "min(k, 3) + max(k, 5, 7)": np.minimum(k, 3) + np.maximum(k, 7),
    'x * 0 + float("inf")': np.full_like(x, np.inf),
}

APPROXIMATE = {
    "tl.exp(x)": np.exp(x),
    "tl.exp2(x / y)": np.exp2(x / y),
    "tl.log(y)": np.log(y),
    "tl.log2(y)": np.log2(y),
    "tl.sin(x)": np.sin(x),
    "tl.cos(x)": np.cos(x),
    "tl.rsqrt(y)": 1 / np.sqrt(y),
    "tl.sigmoid(x)": 1 / (1 + np.exp(-x)),
    "tl.erf(x / y)": np.vectorize(math.erf, [float32])(x / y),
    "tl.math.exp(x.to(tl.float64))": np.exp(x.astype(float)),
    "libdevice.rsqrt(y)": 1 / np.sqrt(y),
    "libdevice.tanh(x / y)": np.tanh(x / y),
}


@pytest.mark.parametrize("code", EXACT)
def test_exact(code):
    check(code, EXACT[code], x=x, y=y, k=k, either=either)


@pytest.mark.parametrize("code", APPROXIMATE)
def test_approximate(code):
    expected = APPROXIMATE[code]
    found = evaluate(code, expected, x=x, y=y)
    np.testing.assert_allclose(found, expected, rtol=8 * np.finfo(expected.dtype).eps)


@tilewright.jit
def record_position(out, count):
    i, j, h = tl.program_id(0), tl.program_id(axis=1), tl.program_id(2)
    at = (i * tl.num_programs(1) + j) * tl.num_programs(2) + h
    tl.store(out + at, i * 10000 + j * 100 + h)
    tl.atomic_add(count, tl.num_programs(0))


@pytest.mark.parametrize("grid", [(7, 1, 1), (1, 1, 5), (3, 50, 4)])
def test_every_program_runs_once(grid):
    out, count = np.full(grid, -1, int32), np.zeros(1, int32)
    record_position[grid](out, count)
    np.testing.assert_array_equal(out, np.tensordot([10000, 100, 1], np.indices(grid), 1))
    assert count[0] == out.size * grid[0]


@tilewright.jit
def transpose_in_blocks(source, target, rows, columns, side: tl.constexpr):
    top = tl.program_id(0) * side
    reader = tl.make_block_ptr(
        source, (rows, columns), (columns, 1), (top, 0), (side, side), (1, 0)
    )
    writer = tl.make_block_ptr(target, (rows, columns), (1, rows), (top, 0), (side, side), (0, 1))
    for _ in range(tl.cdiv(columns, side)):
        tl.store(writer, tl.load(reader, boundary_check=(0, 1)), boundary_check=(0, 1))
        reader = tl.advance(reader, (0, side))
        writer = writer.advance((0, side))


def test_block_pointers():
    target = np.zeros((19, 5), float32)
    transpose_in_blocks[(2,)](x, target, 5, 19, 4)
    np.testing.assert_array_equal(target, x.T)


@tilewright.jit
def large_tiles(source, target, side: tl.constexpr):
    at = tl.arange(0, side)[:, None] * side + tl.arange(0, side)[None, :]
    tile = tl.load(source + at)
    for _ in range(2):
        tile = tl.trans(tile) + tl.max(tile, 1)[None, :]
    running = tl.cumsum(tl.reshape(tile, (side * side,)), 0)
    tl.store(target + at, tl.reshape(running, (side, side)))


@pytest.mark.cpu_only
def test_a_million_elements_fit_a_small_stack():
    source = np.random.default_rng(1).integers(0, 100, (1024, 1024), int32)
    target, expected = np.zeros_like(source), source
    for _ in range(2):
        expected = expected.T + expected.max(1)
    large_tiles[(1,)](source, np.zeros_like(source), 1024)
    usual = threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=large_tiles[(1,)], args=(source, target, 1024))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    np.testing.assert_array_equal(target.ravel(), expected.cumsum())
