"""Vectors, conversions between layouts and the order of memory, as GPU code in the simulator."""

import random

import numpy as np
import pytest
import triton
import triton.language as tl

pytestmark = pytest.mark.cpu_only  # they choose their own chips


def aligned(values):
    """A copy at a multiple of 16 bytes."""
    values = np.ascontiguousarray(values)
    raw = np.empty(values.nbytes + 16, np.uint8)
    copy = raw[-raw.ctypes.data % 16 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def shifted_copy(x, out, shift, count, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    tl.store(out + i, tl.load(x + shift + i, mask=i < count, other=-1))


@pytest.mark.parametrize(
    ("shift", "count", "has_vectors"), [(16, 512, True), (3, 512, False), (16, 509, False)]
)
def test_a_vector_needs_an_aligned_address_and_one_mask(simulated, shift, count, has_vectors):
    x = aligned(np.arange(shift + count, dtype=np.int32))
    out = aligned(np.zeros(1024, np.int32))
    compiled = simulated("sm_80", shifted_copy)[(1,)](x, out, shift, count, 1024)
    assert out.tolist() == list(range(shift, shift + count)) + [-1] * (1024 - count)
    assert ("ld.global.v4" in compiled.asm["ptx"]) == has_vectors


def wrapped(x, out, scattered, start, period):
    i = tl.arange(0, 512)
    at = 512 + (start + i) % period
    tl.store(out + i, tl.load(x + at))
    tl.store(scattered + at, at)


@pytest.mark.parametrize("start", [32, -64, 2**31 - 64])
@pytest.mark.parametrize("period", [48, -48, 0])
def test_remainders_make_vectors_only_where_they_are_consecutive(simulated, start, period):
    x = aligned(np.arange(1024, dtype=np.int32))
    out, scattered = aligned(np.zeros(512, np.int32)), aligned(np.zeros(1024, np.int32))
    compiled = simulated("sm_80", wrapped)[(1,)](x, out, scattered, start, period)
    dividends = (start + np.arange(512)).astype(np.int32)
    at = 512 + (np.fmod(dividends, period) if period else 0 * dividends)
    assert out.tolist() == at.tolist()
    assert scattered.tolist() == np.where(np.isin(x, at), x, 0).tolist()
    assert "ld.global.v4" in compiled.asm["ptx"]


def wrapped_sum(x, out, start, period, trips):
    i = tl.arange(0, 1024)
    total = tl.zeros((1024,), tl.int16)
    for trip in tl.range(trips, num_stages=3):
        total += tl.load(x + 64 + trip * 16 + (start + i) % period)
    tl.store(out + i, total)


@pytest.mark.parametrize("start", [0, -160])
def test_copies_fall_back_where_remainders_are_negative(simulated, start):
    x, out = aligned(np.arange(256, dtype=np.int16)), aligned(np.zeros(1024, np.int16))
    compiled = simulated("sm_80", wrapped_sum)[(1,)](x, out, start, 48, 5)
    at = 64 + np.fmod(start + np.arange(1024), 48)
    assert out.tolist() == sum(x[at + 16 * trip] for trip in range(5)).tolist()
    assert "cp.async.cg" in compiled.asm["ptx"]


def rearranged(x, moved, sums, scans, SHAPE: tl.constexpr, ORDER: tl.constexpr, AXIS: tl.constexpr):
    flat = tl.arange(0, SHAPE[0] * SHAPE[1] * SHAPE[2])
    tile = tl.permute(tl.reshape(tl.load(x + flat), SHAPE), ORDER)
    tl.store(moved + flat, tl.ravel(tl.flip(tile, AXIS)))
    total = tl.ravel(tl.sum(tile, AXIS))
    tl.store(sums + tl.arange(0, total.shape[0]), total)
    tl.store(scans + flat, tl.ravel(tl.cumsum(tile, AXIS, reverse=AXIS == 1)))


@pytest.mark.parametrize("seed", range(60))
def test_tiles_survive_any_change_of_layout(simulated, seed):
    draw = random.Random(seed)
    shape = tuple(draw.choice([1, 2, 4, 8, 16, 32]) for _ in range(3))
    order, axis = tuple(draw.sample(range(3), 3)), draw.randrange(3)
    dtype = draw.choice([np.int8, np.int16, np.float16, np.int32, np.float32, np.int64])
    x = aligned(np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype))
    tile = x.transpose(order)
    moved, scans = aligned(np.zeros_like(tile)), aligned(np.zeros_like(tile))
    sums = aligned(np.zeros_like(tile.sum(axis), dtype))
    warps = draw.choice([1, 2, 4, 8, 16, 32])
    kernel = simulated("sm_80", rearranged)
    kernel[(1,)](x, moved, sums, scans, shape, order, axis, num_warps=warps)
    np.testing.assert_array_equal(moved, np.flip(tile, axis))
    np.testing.assert_array_equal(sums, tile.sum(axis))
    running = np.flip(np.flip(tile, 1).cumsum(1), 1) if axis == 1 else tile.cumsum(axis)
    np.testing.assert_array_equal(scans, running)


def transposed(x, out, FLIPS: tl.constexpr):
    rows, columns = tl.arange(0, 128)[:, None], tl.arange(0, 256)[None, :]
    tile = tl.trans(tl.load(x + rows * 256 + columns))
    tl.store(out + tl.trans(columns * 128 + rows), tl.flip(tile, 1) if FLIPS else tile)


@pytest.mark.parametrize("flips", [False, True])
def test_a_tile_larger_than_shared_memory_changes_layout_in_parts(simulated, flips):
    x = np.arange(2**15 + 1, dtype=np.float64)
    x = aligned(x)[1:].reshape(128, 256)  # unaligned, so that no vector is common to both layouts
    out = aligned(np.zeros(2**15 + 1))[1:].reshape(256, 128)
    simulated("sm_86", transposed)[(1,)](x, out, flips)
    np.testing.assert_array_equal(out, x.T[:, ::-1] if flips else x.T)


def doubled_then_reversed(x, out, reverses: tl.constexpr):
    i = tl.arange(0, 512)
    tl.store(x + i, 2 * tl.load(x + i))
    tl.store(out + i, tl.load(x + (511 - i if reverses else i)))


@pytest.mark.parametrize("reverses", [False, True])
def test_a_barrier_stands_only_between_accesses_of_different_threads(simulated, reverses):
    x, out = aligned(np.arange(512, dtype=np.int32)), aligned(np.zeros(512, np.int32))
    compiled = simulated("sm_80", doubled_then_reversed)[(1,)](x, out, reverses)
    assert out.tolist() == list(range(0, 1024, 2))[:: -1 if reverses else 1]
    assert ("bar.sync" in compiled.asm["ptx"]) == reverses


def divided(x, out, DIVISORS: tl.constexpr):
    i = tl.arange(0, 64)
    dividends = tl.load(x + i)
    for row in tl.static_range(len(DIVISORS)):
        divisor = tl.full((), DIVISORS[row], dividends.dtype)
        tl.store(out + row * 128 + i, dividends // divisor)
        tl.store(out + row * 128 + 64 + i, dividends % divisor)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_division_by_constants_is_exact(simulated, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    divisors = (2, 3, 7, 8, 10, 125, high // 2, high // 2 + 1, high // 2 + 2, high)
    divisors += (-2, -7, -8, low + 1, low) if low else ()
    x = np.random.default_rng(0).integers(low, high, 64, dtype, endpoint=True)
    x[:6] = low, low + 1, 0, 1, high - 1, high
    out = np.zeros((len(divisors), 2, 64), dtype)
    compiled = simulated("sm_80", divided)[(1,)](x, out, divisors)
    for divisor, (quotients, remainders) in zip(divisors, out.tolist(), strict=True):
        wanted = [abs(n) // abs(divisor) * (-1 if n * divisor < 0 else 1) for n in x.tolist()]
        assert quotients == wanted
        assert remainders == [n - q * divisor for n, q in zip(x.tolist(), wanted, strict=True)]
    assert "\tdiv." not in compiled.asm["ptx"]


def quotients(x, y, quick, exact):
    i = tl.arange(0, 256)
    tl.store(quick + i, tl.load(x + i) / tl.load(y + i))
    tl.store(exact + i, tl.div_rn(tl.load(x + i), tl.load(y + i)))


def test_only_div_rn_promises_the_nearest_quotient(simulated):
    x, y = np.random.default_rng(0).normal(size=(2, 256)).astype(np.float32)
    quick, exact = np.zeros_like(x), np.zeros_like(x)
    ptx = simulated("sm_80", quotients)[(1,)](x, y, quick, exact).asm["ptx"]
    np.testing.assert_array_equal(exact, x / y)
    np.testing.assert_array_max_ulp(quick, x / y, 2)
    assert ptx.count("div.rn.f32") == ptx.count("div.full.f32") > 0


def test_a_tile_past_the_limit_is_refused(simulated):
    def huge(out):
        tl.store(out, tl.sum(tl.arange(0, 2**20 + 1)))

    with pytest.raises(triton.CompilationError, match="on a GPU a tile may have at most 1048576"):
        simulated("sm_80", huge)[(1,)](np.zeros(1, np.int32))
