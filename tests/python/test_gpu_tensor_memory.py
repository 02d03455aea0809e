"""Products by tcgen05, whose sums lie in tensor memory, as GPU code in the simulator."""

import re

import pytest
import torch
import triton.language as tl

import tilewright
from matrix_kernels import CASES, Attention, Matmul
from matrix_sweep import simulate
from ptx_support import assemble, needs_ptxas
from test_gpu_products import matmul, multiply, small_integers

pytestmark = pytest.mark.cpu_only  # they choose their own chips


def columns_of(ptx):
    return int(re.search(r"tcgen05\.alloc\S* \[\S+\], (\d+);", ptx)[1])


def first_loop(ptx):
    return re.search(r"(\$L\d+):\n.*?bra\.uni \1;", ptx, re.DOTALL)[0]


def matrices(count, rows, columns=None, dtype=torch.float16):
    """Their products and sums are exact."""
    torch.manual_seed(0)
    return torch.randint(-2, 3, (count, rows, columns or rows)).to(dtype)


@tilewright.jit
def tile_at(x, number, ROWS: tl.constexpr = 64, COLUMNS: tl.constexpr = 64):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    return x + number * ROWS * COLUMNS + rows * COLUMNS + columns


def test_a_matmuls_sums_stay_in_tensor_memory():
    ptx = simulate(Matmul(size=(128, 128, 256)), 100)
    loop = first_loop(ptx)
    assert (loop.count("tcgen05.mma"), loop.count("bar.sync"), columns_of(ptx)) == (4, 1, 128)
    assert "tcgen05.ld" not in loop
    assert "tcgen05.st" not in ptx


@pytest.mark.parametrize(("dtype", "warps"), [("f16", 4), ("tf32", 8), ("e4m3", 16)])
def test_attentions_weights_never_reach_shared_memory(dtype, warps):
    ptx = simulate(Attention(dtype=dtype, warps=warps, length=128), 100)
    assert re.search(r"tcgen05\.mma\S* \[\S+\], \[", ptx)
    if warps <= 8:  # each has whole rows
        assert not re.search(r"st\.shared|stmatrix", first_loop(ptx))


def test_weights_go_to_shared_memory_if_more_blocks_then_fit():
    ptx = simulate(Attention(dtype="e5m2", length=128), 100)
    assert (ptx.count("tcgen05.mma"), columns_of(ptx)) == (4, 128)


def test_matrices_of_64_rows_share_columns():
    assert columns_of(simulate(Attention(tile=(64, 32), dim=32, length=128), 100)) == 64


@needs_ptxas
@pytest.mark.parametrize(("chip", "family"), [(100, "kind::i8"), (103, "mma.sync")])
def test_int8_has_no_tcgen05_form_on_sm_103(chip, family, tmp_path):
    ptx = simulate(CASES["matmul_i8_pointers"], chip)
    assert set(re.findall(r"kind::i8|mma\.sync", ptx)) == {family}
    assert assemble(ptx, tmp_path, f"sm_{chip}a").returncode == 0


@pytest.mark.parametrize(
    "changes",
    [{"tile": (32, 64, 32)}, {"warps": 2}, {"tile": (256, 512, 16), "warps": 16, "stages": 1}],
)
def test_products_that_do_not_suit_take_mma_sync(changes):
    ptx = simulate(Matmul(size=(64, 64, 32), **changes), 100)
    assert "mma.sync" in ptx
    assert "tcgen05.alloc" not in ptx


@pytest.mark.parametrize(
    ("tile", "warps"),
    [((64, 8, 16), 4), ((64, 512, 16), 8), ((512, 64, 16), 32), ((256, 8, 32), 16)],
)
def test_sums_of_extreme_shapes(tile, warps):
    size = (tile[0], tile[1], 3 * tile[2])
    assert "tcgen05.mma" in simulate(Matmul(size=size, tile=tile, warps=warps), 103)


def in_turn(x, out, COUNT: tl.constexpr):
    for i in tl.static_range(COUNT):
        left = tl.load(tile_at(x, i, 128, 16))
        right = tl.load(tile_at(x, i + 1, 16, 128))
        tl.store(tile_at(out, i, 128, 128), tl.dot(left, right))


@pytest.mark.parametrize("warps", [4, 8])
def test_columns_are_reused(simulated, warps):
    x, out = matrices(6, 128, 16), torch.empty(5, 128, 128)
    compiled = simulated("sm_100", in_turn)[(1,)](x, out, 5, num_warps=warps)
    assert torch.equal(out, x[:5].float() @ x[1:].float().view(5, 16, 128))
    assert columns_of(compiled.asm["ptx"]) == 128


def three_at_once(x, out, count):
    first = second = tl.zeros((128, 256), tl.float32)
    third = tl.zeros((128, 32), tl.float32)
    for i in range(count):
        left = tl.load(tile_at(x, 2 * i, 128, 16))
        first = tl.dot(left, tl.load(tile_at(x, i, 16, 256)), first)
        second = tl.dot(left, tl.load(tile_at(x, i + 1, 16, 256)), second)
        third = tl.dot(left, tl.load(tile_at(x, 8 * i, 16, 32)), third)
    tl.store(tile_at(out, 0, 128, 256), first - second + tl.sum(third, 1)[:, None])


def test_the_largest_products_give_way_when_columns_run_out(simulated):
    x, out = matrices(3, 16, 256), torch.empty(128, 256)
    compiled = simulated("sm_100", three_at_once)[(1,)](x, out, 2, num_warps=16)
    x = x.float()
    lefts, smalls = x.view(6, 128, 16)[:4:2], x.view(24, 16, 32)[:16:8]
    want = lefts @ (x[:2] - x[1:]) + (lefts @ smalls).sum(2, keepdim=True)
    assert torch.equal(out, want.sum(0))
    assert "mma.sync" in compiled.asm["ptx"]
    assert columns_of(compiled.asm["ptx"]) == 32


@tilewright.jit
def product(x, i, total=None):
    return tl.dot(tl.load(tile_at(x, i)), tl.load(tile_at(x, i + 1)), total)


def from_a_bias(x, out, count):
    total = tl.load(tile_at(x, 0)).to(tl.float32)
    for i in range(count):
        total = product(x, i, total)
    tl.store(tile_at(out, 0), total)


def twice_a_trip(x, out, count):
    total = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        total = product(x, i + 1, product(x, i, total))
    tl.store(tile_at(out, 0), total)


def old_sums_outlive_the_product(x, out, count):
    total = before = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        after = product(x, i, total)
        before = 2 * before + total.T
        total = after
    tl.store(tile_at(out, 0), total)
    tl.store(tile_at(out, 1), before)


def sums_trade_places(x, out, count):
    first = second = third = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        first, second = product(x, i, second), product(x, i + 1, first)
        third = first
    tl.store(tile_at(out, 0), first - 2 * second)
    tl.store(tile_at(out, 1), third)


def stored_in_every_trip(x, out, count):
    total = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        total = product(x, i, total)
        tl.store(tile_at(out, i % 2), total)


def only_the_last_counts(x, out, count):
    last = tl.full((64, 64), 7, tl.float32)
    for i in range(count):
        last = product(x, i)
    tl.store(tile_at(out, 0), last)


def in_branches(x, out, count):
    total = product(x, 0)
    for i in range(count):
        if i % 2:
            total = product(x, i, total)
        elif i:
            tl.store(tile_at(out, 1), total + product(x, i))
    tl.store(tile_at(out, 0), total)


def beside_a_branch(x, out, count):
    total, place = tl.zeros((64, 64), tl.float32), 0
    for i in range(count):
        if i % 2:
            place += 1
        total = product(x, place, total)
    tl.store(tile_at(out, 0), total)


def loop_after_loop(x, out, count):
    total = tl.zeros((64, 64), tl.float32)
    for repeat in range(3):
        part = tl.zeros((64, 64), tl.float32)
        for i in range(count - repeat):
            part = product(x, i, part)
        for i in range(repeat):
            total = product(x, i, total)
        tl.store(tile_at(out, 1), part + tl.load(tile_at(out, 1)))
    tl.store(tile_at(out, 0), total)


def a_barrier_between_two_stores(x, out, count):
    first, second = tl.zeros((64, 64), tl.float32), tl.full((64, 64), 1, tl.float32)
    for i in range(count):
        second = second % 7 + tl.max(first, 1)[:, None] % 2
        first = product(x, i, first)
        for j in range(count):
            first, second = product(x, j, first), product(x, j + 1, second)
    tl.store(tile_at(out, 0), first)
    tl.store(tile_at(out, 1), second)


def until_done(x, out, count):
    total = tl.zeros((64, 64), tl.float32)
    while count > 0:
        count -= 1
        total = product(x, count, total)
    tl.store(tile_at(out, 0), total)


def computed_factors(x, out, count):
    first = second = tl.zeros((64, 64), tl.float32)
    fixed = tl.load(tile_at(x, 0))
    for i in range(count):
        first = tl.dot(-tl.load(tile_at(x, i)), fixed + i.to(tl.float16), first)
        second = tl.dot(fixed, tl.load(tile_at(x, i + 1)), second)
    tl.store(tile_at(out, 0), first)
    tl.store(tile_at(out, 1), second)


def sums_as_either_factor(x, out, count):
    first = second = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        weights = (product(x, i) % 3).to(tl.float16)
        first = tl.dot(weights.T, weights, first)
        second = tl.dot(weights, tl.load(tile_at(x, i)), second)
    tl.store(tile_at(out, 0), first)
    tl.store(tile_at(out, 1), second)


def its_own_sums_as_a_factor(x, out, count):
    total = tl.load(tile_at(x, 0)).to(tl.float32)
    for i in range(count):
        total = tl.dot((total % 3).to(tl.float16), tl.load(tile_at(x, i)), total)
    tl.store(tile_at(out, 0), total)


def with_other_engines(x, out, count):
    total = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        left, right = tl.load(tile_at(x, i, 64, 32)), tl.load(tile_at(x, i, 32, 64))
        total += tl.dot(left.to(tl.int8), right.to(tl.int8)).to(tl.float32)
        total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
        total = product(x, i, total)
    tl.store(tile_at(out, 0), total)


@pytest.mark.parametrize(("chip", "warps", "stages"), [("sm_100", 4, 3), ("sm_103", 8, 1)])
@pytest.mark.parametrize(
    "function",
    [
        from_a_bias,
        twice_a_trip,
        old_sums_outlive_the_product,
        sums_trade_places,
        stored_in_every_trip,
        only_the_last_counts,
        in_branches,
        beside_a_branch,
        loop_after_loop,
        a_barrier_between_two_stores,
        until_done,
        computed_factors,
        sums_as_either_factor,
        its_own_sums_as_a_factor,
        with_other_engines,
    ],
)
def test_sums_through_control_flow_are_those_of_mma_sync(simulated, function, chip, warps, stages):
    x, results = matrices(8, 64), []
    for target in ("sm_80", chip):
        kernel = simulated(target, function)
        results.append(torch.zeros(3, 2, 64, 64))
        for out, count in zip(results[-1], (0, 2, 5), strict=True):
            compiled = kernel[(1,)](x, out, count, num_warps=warps, num_stages=stages)
    assert "tcgen05.mma" in compiled.asm["ptx"]
    assert results[0].any()
    assert torch.equal(*results)


def asserting(x, out, count, failing):
    tl.device_assert(failing != 0, "first")
    total = tl.zeros((64, 64), tl.float32)
    for i in range(count):
        total = product(x, i, total)
        tl.device_assert(failing != i + 2, "in flight")
    tl.device_assert(tl.abs(total) < 1000 * failing, "last")
    tl.store(tile_at(out, 0), total)


@pytest.mark.parametrize(("failing", "message"), [(0, "first"), (3, "in flight"), (-2, "last")])
def test_a_failed_assertion_releases_tensor_memory(simulated, failing, message):
    """The simulator would report a block that ends with columns, or with a product in flight."""
    x, out = matrices(4, 64), torch.zeros(64, 64)
    kernel = simulated("sm_100", asserting)
    with pytest.raises(RuntimeError, match=f": {message} "):
        kernel[(1,)](x, out, 3, failing, debug=True)
    kernel[(1,)](x, out, 3, 9, debug=True)
    assert torch.equal(out, (x[:3].float() @ x[1:].float()).sum(0))


@pytest.mark.parametrize(
    ("options", "widest"), [({}, 32), ({"maxnreg": 64}, 8), ({"num_warps": 32}, 8)]
)
def test_moves_are_narrow_where_registers_are_few(simulated, options, widest):
    a, b = small_integers(128, 32, torch.float16), small_integers(32, 256, torch.float16)
    c, compiled = multiply(simulated("sm_100", matmul), a, b, (128, 256, 16), **options)
    assert torch.equal(c, a.float() @ b.float())
    assert max(map(int, re.findall(r"tcgen05\.ld\S*\.x(\d+)", compiled.asm["ptx"]))) == widest
