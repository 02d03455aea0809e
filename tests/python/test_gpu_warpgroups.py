"""`dot` by sm_90's wgmma, in the simulator."""

import random
import re

import pytest
import torch
import triton.language as tl

from matrix_kernels import Attention, Matmul
from matrix_sweep import compile_case
from ptx_support import assemble, needs_ptxas
from test_gpu_products import chained, matmul, multiply, small_integers
from test_simulator_mutations import assert_all_are_needed

pytestmark = pytest.mark.cpu_only  # they choose their own chip

DTYPES = [
    torch.float16,
    torch.bfloat16,
    torch.float32,
    torch.int8,
    torch.float8_e4m3fn,
    torch.float8_e5m2,
]


def seeds(quick, total):
    return [pytest.param(i, marks=[pytest.mark.big] * (i >= quick)) for i in range(total)]


def waits(compiled):
    return re.findall(r"wgmma\.wait_group\.sync\.aligned (\d)", compiled.asm["ptx"])


@pytest.mark.parametrize("seed", seeds(36, 360))
def test_products_are_exact(simulated, seed):
    choose = random.Random(seed).choice
    torch.manual_seed(seed)
    dtype = DTYPES[seed % len(DTYPES)]
    depth = choose([32, 64, 128, 256]) // dtype.itemsize
    tile = (choose([64, 128]), choose([16, 32, 64, 128]), depth)
    M, N, K = (choose([16, 80, 144, 160, 37]) for _ in range(3))
    a = small_integers(M, K, dtype, by_columns=choose([False, True]))
    b = small_integers(K, N, dtype, by_columns=choose([False, True]))
    options = {"num_warps": choose([4, 8, 16]), "num_stages": choose([1, 2, 3, 4])}
    c, compiled = multiply(simulated("sm_90", matmul), a, b, tile, **options)
    assert torch.equal(c.double(), a.double() @ b.double())
    assert "wgmma" in compiled.asm["ptx"]


@pytest.mark.parametrize(
    ("tile", "options", "instruction"),
    [
        ((64, 256, 16), {}, "m64n256k16"),
        ((64, 512, 16), {"num_warps": 8}, "m64n256k16"),
        ((256, 128, 16), {"num_warps": 32}, "m16n8k16"),  # a thread has only 64 registers
        ((128, 128, 16), {"maxnreg": 128}, "m16n8k16"),
        ((32, 64, 16), {}, "m16n8k16"),
        ((64, 8, 16), {}, "m16n8k16"),
        ((64, 64, 16), {"num_warps": 2}, "m16n8k16"),
    ],
)
def test_the_instruction_suits_the_shape_and_the_registers(simulated, tile, options, instruction):
    a, b = small_integers(tile[0], 32, torch.float16), small_integers(32, tile[1], torch.float16)
    c, compiled = multiply(simulated("sm_90", matmul), a, b, tile, **options)
    assert torch.equal(c, a.float() @ b.float())
    assert set(re.findall(r"m\d+n\d+k\d+", compiled.asm["ptx"])) == {instruction}


@needs_ptxas
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_a_product_stays_in_flight_across_trips(simulated, dtype, tmp_path):
    a, b = small_integers(64, 128, dtype), small_integers(128, 64, dtype)
    c, compiled = multiply(simulated("sm_90", matmul), a, b, (64, 64, 32), num_stages=4)
    assert torch.equal(c, a.float() @ b.float())
    assert waits(compiled) == ["1", "0"]
    assert compiled.metadata.shared == 4 * 2 * 64 * 32 * dtype.itemsize
    assembled = assemble(compiled.asm["ptx"], tmp_path, "sm_90a")
    assert (assembled.returncode, assembled.stderr) == (0, "")


def two_products(a, b, c, trips, M: tl.constexpr, N: tl.constexpr):
    rows, columns, terms = tl.arange(0, M)[:, None], tl.arange(0, N), tl.arange(0, 32)
    kept = tl.load(a + rows * 32 + terms[None, :])
    total = tl.zeros((M, N), tl.float32)
    for trip in range(trips):
        at = b + trip * N * N + columns[None, :]
        first = tl.dot(kept, tl.load(at + terms[:, None] * N)).to(kept.dtype)
        total = tl.dot(first, tl.load(at + columns[:, None] * N), total)
    tl.store(c + rows * N + columns[None, :], total)


@needs_ptxas
@pytest.mark.parametrize(
    ("M", "N", "options", "is_in_flight"),
    [(64, 64, {}, True), (64, 64, {"maxnreg": 80}, False), (256, 128, {"num_warps": 16}, False)],
)
def test_a_product_stays_in_flight_only_if_the_next_has_registers(
    simulated, tmp_path, M, N, options, is_in_flight
):
    a, b = small_integers(M, 32, torch.float16), small_integers(2 * N, N, torch.float16)
    c = torch.empty(M, N)
    compiled = simulated("sm_90", two_products)[(1,)](a, b, c, 2, M, N, **options)
    assert torch.equal(c, sum(a.float() @ part[:32] @ part for part in b.float().split(N)))
    after_loop = compiled.asm["ptx"].rpartition("bra")[2]
    assert ("wgmma.wait_group" in after_loop) == is_in_flight
    assembled = assemble(compiled.asm["ptx"], tmp_path, "sm_90a")
    assert (assembled.returncode, assembled.stderr) == (0, "")


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float8_e4m3fn])
@pytest.mark.parametrize("warps", [4, 8])
def test_sums_become_a_left_operand(simulated, dtype, warps):
    torch.manual_seed(0)
    a, b, c = (small_integers(64, 64, dtype) for _ in range(3))
    out = torch.empty(64, 64)
    compiled = simulated("sm_90", chained)[(1,)](a, b, c, out, 64, num_warps=warps)
    assert torch.equal(out, (a.float() @ b.float().T).fmod(4) @ c.float())
    ptx = compiled.asm["ptx"]
    assert ("}, {" in ptx) == (warps == 4)  # eight warps split the rows
    assert "stmatrix" in ptx or warps == 4 or dtype != torch.float16


def test_bytes_are_turned_and_shuffled_a_word_at_a_time(simulated):
    def kernel(a, b, c, out):
        at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        total = tl.zeros((64, 64), tl.float32)
        for i in range(3):
            first = tl.dot(tl.load(a + i * 4096 + at), tl.load(b + i * 4096 + at))
            right = tl.load(c + i * 4096 + at).T
            total = tl.dot((first % 4).to(right.dtype), right, total)
        tl.store(out + at, total)

    a, b, c = (small_integers(192, 64, torch.float8_e5m2).view(3, 64, 64) for _ in range(3))
    out = torch.empty(64, 64)
    ptx = simulated("sm_90", kernel)[(1,)](a, b, c, out).asm["ptx"]
    assert torch.equal(out, ((a.float() @ b.float()).fmod(4) @ c.float().mT).sum(0))
    words = 64 * 64 // 128 // 4  # of one tile, in a thread
    assert ptx.count("e5m2x2") == 2 * words
    assert len(re.findall(r"shfl.*%_r\d+, 31", ptx)) == 2 * words
    assert not re.search(r"bfe\.u32.*, 8;", ptx)


def wrapping(a, b, rows, out, start):
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    left = a + tl.load(rows + m)[:, None] * 256 + 64 + ((start + k) % 48)[None, :]
    right = b + k[:, None] * 256 + 64 + ((start + m) % 48)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for i in range(4):
        total = tl.dot(tl.load(left + 32 * i), tl.load(right + 32 * i), total)
    tl.store(out + m[:, None] * 64 + m[None, :], total)


@pytest.mark.parametrize("start", [16, -160])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float8_e5m2])
def test_operands_arrive_where_remainders_are_negative(simulated, dtype, start):
    a, b = small_integers(64, 256, dtype), small_integers(32, 256, dtype)
    rows, out = torch.randperm(64, dtype=torch.int32), torch.empty(64, 64)
    compiled = simulated("sm_90", wrapping)[(1,)](a, b, rows, out, start)
    at = 64 + (start + torch.arange(64)).fmod(48)
    terms = [a.float()[rows][:, at[:32] + 32 * i] @ b.float()[:, at + 32 * i] for i in range(4)]
    assert torch.equal(out, sum(terms))
    assert "cp.async.cg" in compiled.asm["ptx"]


def recurrent(q, x, y, out, count, repeats, FORM: tl.constexpr):
    """Loops in which a product may, or may not, be left in flight."""
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    for repeat in range(repeats):
        fixed = tl.load(q + repeat * 4096 + at)
        first = tl.zeros((64, 64), tl.float32)
        second = tl.zeros((64, 64), tl.float32)
        for i in range(count - repeat):
            left, right = tl.load(x + i * 4096 + at), tl.load(y + i * 4096 + at)
            if FORM == "two sums":
                first = tl.dot(fixed, right, first)
                second = tl.dot(left, tl.trans(right), second)
            if FORM == "scaled":
                first = tl.dot(left, right, first * -1)
            if FORM == "attention":
                weights = (tl.dot(fixed, tl.trans(left)) % 4).to(right.dtype)
                first = tl.dot(weights, right, first * -1)
            if FORM == "scaled early":
                first *= -1
                first = tl.dot((tl.dot(fixed, left) % 4).to(right.dtype), right, first)
            if FORM == "gradients":
                weights = (tl.dot(fixed, tl.trans(left)) % 4).to(right.dtype)
                first = tl.dot(weights, right, first)
                slopes = (tl.dot(fixed, tl.trans(right)) % 4).to(right.dtype)
                second = tl.dot(slopes, left, second)
            if FORM == "old sums":
                first, second = tl.dot(left, right, first), first
            if FORM == "computed":
                first = tl.dot(left, (right.to(tl.float32) + 1).to(right.dtype), first)
            if FORM == "conditional":
                first = tl.dot(left, right, first)
                if i % 2:
                    second = tl.dot(fixed, left, second)
        tl.store(out + repeat * 4096 + at, first + 2 * second)


FORMS = {
    "two sums": ["2", "0"],
    "scaled": ["0"],
    "attention": ["0", "0"],
    "scaled early": ["0", "0"],
    "gradients": ["0", "0", "0"],
    "old sums": ["0"],
    "computed": ["0"],
    "conditional": ["0", "0"],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("dtype", "stages"),
    [
        (torch.float16, 3),
        *(
            pytest.param(dtype, stages, marks=pytest.mark.big)
            for dtype in (torch.bfloat16, torch.float32, torch.float8_e4m3fn)
            for stages in (1, 2, 4)
        ),
    ],
)
def test_loops_agree_with_mma_sync(simulated, form, dtype, stages):
    torch.manual_seed(0)
    q, x, y = (small_integers(5 * 64, 64, dtype) for _ in range(3))
    got, want = torch.empty(2, 5, 64, 64)
    simulated("sm_89", recurrent)[(1,)](q, x, y, want, 4, 5, form, num_stages=1)
    compiled = simulated("sm_90", recurrent)[(1,)](q, x, y, got, 4, 5, form, num_stages=stages)
    assert torch.equal(got, want)
    assert waits(compiled) == FORMS[form] or dtype != torch.float16


def long_sum(a, b, out, LIMIT: tl.constexpr, ADDS: tl.constexpr):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.load(out + at)
    for i in range(2):
        left, right = tl.load(a + i * 4096 + at), tl.load(b + i * 4096 + at).T
        if ADDS:
            total += tl.dot(left, right)
        else:
            total = tl.dot(left, right, total, allow_tf32=False, max_num_imprecise_acc=LIMIT)
    tl.store(out + at, total)


@pytest.mark.parametrize(
    ("limit", "adds", "instruction", "adds_in_place"),
    [
        (None, False, "wgmma", True),
        (None, True, "wgmma", False),
        (64, False, "wgmma", False),
        (32, False, "mma.sync", True),
        (0, False, "mma.sync", True),
    ],
)
def test_a_kernel_can_limit_the_imprecise_sums_of_fp8(
    simulated, limit, adds, instruction, adds_in_place
):
    a, b = (small_integers(128, 64, torch.float8_e4m3fn) for _ in range(2))
    out = torch.ones(64, 64)
    ptx = simulated("sm_90", long_sum)[(1,)](a, b, out, limit, adds).asm["ptx"]
    assert torch.equal(out, 1 + (a.float().view(2, 64, 64) @ b.float().view(2, 64, 64).mT).sum(0))
    assert instruction in ptx
    assert ("add.rn.f32" not in ptx) == adds_in_place


def with_constants(x, out):
    at = tl.arange(0, 64)[:, None] * 512 + tl.arange(0, 512)[None, :]
    tile = tl.load(x + at)
    first, second = tl.full((512, 64), 1, tl.float32), tl.full((512, 64), 2, tl.float32)
    total = tl.zeros((64, 64), tl.float32)
    for _ in range(tl.num_programs(0)):
        total = tl.dot(tile, second, tl.dot(tile, first, total))
    tl.store(out + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], total)


@pytest.mark.big
def test_mma_sync_serves_where_only_it_fits_in_shared_memory(simulated):
    x, out = small_integers(64, 512, torch.float32), torch.empty(64, 64)
    compiled = simulated("sm_90", with_constants)[(1,)](x, out)
    assert torch.equal(out, 3 * x.sum(1, keepdim=True).expand(64, 64))
    assert "mma.sync" in compiled.asm["ptx"]


@pytest.mark.parametrize(
    "case",
    [
        Matmul(dtype="i8", size=(64, 64, 256), tile=(64, 64, 64)),
        *(
            pytest.param(case, marks=pytest.mark.big)
            for case in (
                Matmul(dtype="e4m3", size=(64, 64, 256), tile=(64, 64, 64), a_transposed=True),
                Matmul(dtype="tf32", size=(64, 64, 128), tile=(64, 64, 32), stages=2),
                Matmul(size=(64, 64, 128), tile=(64, 64, 32), stages=1),
                Matmul(size=(64, 64, 131), tile=(64, 64, 32)),
                Attention(dtype="tf32", length=256, tile=(64, 64)),
                Attention(dtype="e4m3", length=256, tile=(64, 64)),
            )
        ),
    ],
    ids=repr,
)
def test_other_routes_to_shared_memory_need_each_wait_and_fence(case):
    assert_all_are_needed(*compile_case(case, 90))


def product_across_a_barrier(a, b, c, trips):
    left = tl.make_tensor_descriptor(a, [384, 64], [64, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [192, 64], [64, 1], [64, 64])
    tall, square = tl.arange(0, 8192).reshape(128, 64), tl.arange(0, 4096).reshape(64, 64)
    flying = tl.zeros((128, 64), tl.float32)
    awaited = tl.zeros((128, 64), tl.float32)
    for trip in range(trips):
        flying = tl.dot(left.load([128 * trip, 0]), right.load([64 * trip, 0]), flying)
        # Staging these takes a barrier, which the first product is in flight across.
        x, y = (tall % 3 + trip).to(tl.float16), (square % 3 + trip).to(tl.float16)
        awaited = tl.dot(x, y, awaited)
    # These take the place of the loop's slots.
    flying = tl.dot(left.load([256, 0]), right.load([128, 0]), flying)
    tl.store(c + tall, flying + awaited)


@pytest.mark.parametrize("trips", [2, 3])
def test_slots_are_reused_only_after_every_group_has_read_them(simulated, trips):
    a, b = small_integers(384, 64, torch.float16), small_integers(192, 64, torch.float16)
    c = torch.empty(128, 64)
    simulated("sm_90", product_across_a_barrier)[(1,)](a, b, c, trips, num_warps=8, num_stages=2)
    products = a.float().view(3, 128, 64) @ b.float().view(3, 64, 64)
    made = torch.arange(8192.0).reshape(128, 64) % 3
    in_loop = sum(products[i] + (made + i) @ (made[:64] + i) for i in range(trips))
    assert torch.equal(c, in_loop + products[2])
