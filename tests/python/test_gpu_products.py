"""`dot` and its pipelined loops, as GPU code in the simulator."""

import random

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.cpu_only  # they choose their own chips

DTYPES = [
    torch.float16,
    torch.bfloat16,
    torch.float32,
    torch.float64,
    torch.int8,
    torch.float8_e4m3fn,
    torch.float8_e5m2,
]


def matmul(a, b, c, M, N, K, a_m, a_k, b_k, b_n, TILE: tl.constexpr, PRECISION: tl.constexpr):
    m = tl.program_id(0) * TILE[0] + tl.arange(0, TILE[0])
    n = tl.program_id(1) * TILE[1] + tl.arange(0, TILE[1])
    k = tl.arange(0, TILE[2])
    left = a + (m % M)[:, None] * a_m + k[None, :] * a_k
    right = b + k[:, None] * b_k + (n % N)[None, :] * b_n
    total = tl.zeros((TILE[0], TILE[1]), c.dtype.element_ty)
    for done in range(0, K, TILE[2]):
        x = tl.load(left, mask=k[None, :] < K - done, other=0.0)
        y = tl.load(right, mask=k[:, None] < K - done, other=0.0)
        total = tl.dot(x, y, total, input_precision=PRECISION, out_dtype=total.dtype)
        left += TILE[2] * a_k
        right += TILE[2] * b_k
    tl.store(c + m[:, None] * N + n[None, :], total, mask=(m[:, None] < M) & (n[None, :] < N))


def multiply(kernel, a, b, tile, precision=None, **options):
    (M, K), N = a.shape, b.shape[1]
    sums = {torch.int8: torch.int32, torch.float64: torch.float64}.get(a.dtype, torch.float32)
    c = torch.full((M, N), -1, dtype=sums)
    grid = (triton.cdiv(M, tile[0]), triton.cdiv(N, tile[1]))
    compiled = kernel[grid](a, b, c, M, N, K, *a.stride(), *b.stride(), tile, precision, **options)
    return c, compiled


def small_integers(rows, columns, dtype, by_columns=False):
    """Every format holds them, and their sums are exact in any order."""
    if by_columns:
        return small_integers(columns, rows, dtype).T
    return torch.randint(-4, 5, (rows, columns)).to(dtype)


@pytest.mark.parametrize("seed", range(70))
def test_products_are_exact(simulated, seed):
    choose = random.Random(seed).choice
    torch.manual_seed(seed)
    dtype = DTYPES[seed % len(DTYPES)]
    tile = (choose([1, 8, 16, 32, 64]), choose([2, 8, 16, 32, 64]), choose([4, 16, 32, 64]))
    M, N, K = (choose([16, 48, 80, 96, 37]) for _ in range(3))
    a = small_integers(M, K, dtype, by_columns=choose([False, True]))
    b = small_integers(K, N, dtype, by_columns=choose([False, True]))
    kernel = simulated(choose(["sm_80", "sm_89", "sm_121"]), matmul)
    options = {"num_warps": choose([1, 2, 4, 8]), "num_stages": choose([1, 2, 3, 4, 5])}
    c, _ = multiply(kernel, a, b, tile, choose(["ieee", "tf32"]), **options)
    assert torch.equal(c.double(), a.double() @ b.double())


@pytest.mark.parametrize(
    ("precision", "error_of_a_term"),
    [
        (None, 2 * 2.0**-10),  # each factor is cut to 10 bits after the point
        ("tf32x3", 2 * 2.0**-21 + 2.0**-22),  # each tail is cut so, and their product is left out
        ("ieee", 0.0),
    ],
)
def test_each_precision_keeps_its_bound(simulated, precision, error_of_a_term):
    torch.manual_seed(0)
    a, b = torch.randn(32, 32), torch.randn(32, 32)
    c, compiled = multiply(simulated("sm_80", matmul), a, b, (32, 32, 32), precision)
    error = (c.double() - a.double() @ b.double()).abs()
    error_of_the_sum = 32 * 2.0**-23
    assert (error <= (error_of_a_term + error_of_the_sum) * (a.abs() @ b.abs())).all()
    assert ("tf32" in compiled.asm["ptx"]) == (precision != "ieee")


def test_a_product_is_pipelined_through_matrix_instructions(simulated):
    a, b = small_integers(64, 128, torch.float16), small_integers(128, 64, torch.float16)
    c, compiled = multiply(simulated("sm_80", matmul), a, b, (64, 64, 32), num_stages=4)
    assert torch.equal(c, a.float() @ b.float())
    ptx = compiled.asm["ptx"]
    for instruction in ("cp.async.cg", "cp.async.wait_group 2", "x4.trans", "m16n8k16"):
        assert instruction in ptx
    assert compiled.metadata.shared == 3 * 2 * 64 * 32 * 2


def test_stages_are_dropped_until_the_kernel_fits(simulated):
    a, b = small_integers(128, 256, torch.float16), small_integers(256, 128, torch.float16)
    kernel = simulated("sm_86", matmul)
    c, compiled = multiply(kernel, a, b, (128, 128, 64), num_warps=8, num_stages=8)
    assert torch.equal(c, a.float() @ b.float())
    assert compiled.metadata.shared == 3 * 2 * 128 * 64 * 2


@pytest.mark.parametrize("precision", ["ieee", "tf32", "tf32x3"])
def test_operands_larger_than_shared_memory_go_in_parts(simulated, precision):
    a, b = small_integers(32, 512, torch.float32), small_integers(512, 32, torch.float32)
    c, _ = multiply(simulated("sm_86", matmul), a, b, (32, 32, 512), precision)
    assert torch.equal(c, a @ b)


def chained(a, b, c, out, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    first = tl.dot(tl.load(a + at), tl.trans(tl.load(b + at)))
    right = tl.load(c + at)
    tl.store(out + at, tl.dot((first % 4).to(right.dtype), right))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float8_e4m3fn])
@pytest.mark.parametrize("warps", [1, 4, 8])
def test_sums_become_a_left_operand(simulated, dtype, warps):
    torch.manual_seed(0)
    a, b, c = (small_integers(64, 64, dtype) for _ in range(3))
    out = torch.empty(64, 64)
    compiled = simulated("sm_89", chained)[(1,)](a, b, c, out, 64, num_warps=warps)
    assert torch.equal(out, (a.float() @ b.float().T).fmod(4) @ c.float())
    if warps * 16 <= 64:  # each warp has whole rows, so only the loaded tiles are staged
        assert compiled.metadata.shared <= 2 * a.nbytes
        assert "shfl" not in compiled.asm["ptx"]


def paged(x, pages, weights, out, count, repeats):
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    at = rows * 32 + columns
    for repeat in range(repeats):
        total = tl.zeros((32, 32), tl.float32)
        for i in range(count - repeat):
            page = tl.load(x + tl.load(pages + i) * 1024 + at)
            total = tl.dot(page, tl.load(weights + i * 1024 + at).to(tl.float16), total)
        tl.store(out + repeat * 1024 + at, total)


@pytest.mark.parametrize("stages", [2, 3, 5])
def test_a_pipeline_follows_loaded_addresses_and_starts_again(simulated, stages):
    torch.manual_seed(0)
    x = small_integers(5 * 32, 32, torch.float16).view(5, 32, 32)
    weights = small_integers(4 * 32, 32, torch.int8).view(4, 32, 32)
    pages = torch.tensor([3, 0, 4, 1], dtype=torch.int32)
    out = torch.empty(5, 32, 32)
    compiled = simulated("sm_80", paged)[(1,)](x, pages, weights, out, 4, 5, num_stages=stages)
    products = x[pages.long()].float() @ weights.float()
    assert torch.equal(out, torch.stack([products[:count].sum(0) for count in range(4, -1, -1)]))
    assert "cp.async" in compiled.asm["ptx"]


def powers(x, count):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    for i in range(count):
        tile = tl.load(x + i * 256 + at)
        tl.store(x + (i + 1) * 256 + at, tl.dot(tile, tile) % 3)


def test_a_load_does_not_run_ahead_of_the_store_that_feeds_it(simulated):
    torch.manual_seed(0)
    x = small_integers(5 * 16, 16, torch.float32).view(5, 16, 16)
    simulated("sm_80", powers)[(1,)](x, 4, num_stages=4)
    assert torch.equal(x[1:], (x[:-1] @ x[:-1]).fmod(3))


def coherent_squares(x, out, trips, step):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for i in range(trips):
        tile = tl.load(x + i * step + at, cache_modifier=".cg")
        total = tl.dot(tile, tile, total)
    tl.store(out + at, total + tl.load(x + at, cache_modifier=".cg"))


@pytest.mark.parametrize("step", [1024, 1025])
def test_a_coherent_load_never_reads_l1(simulated, step):
    x, out = small_integers(3, step, torch.float32), torch.empty(32, 32)
    ptx = simulated("sm_80", coherent_squares)[(1,)](x, out, 3, step).asm["ptx"]
    tiles = x[:, :1024].view(3, 32, 32)
    assert torch.equal(out, (tiles @ tiles).sum(0) + tiles[0])
    assert ptx.count("ld.global") == ptx.count("ld.global.cg") > 0
    assert "cp.async.ca" not in ptx
    assert ("cp.async.cg" in ptx) == (step == 1024)
