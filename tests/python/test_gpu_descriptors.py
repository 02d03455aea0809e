"""Descriptors on the chips that have a copy engine: what takes it, what cannot, and their order
among a program's other accesses."""

import random
import re

import numpy as np
import pytest
import torch
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tilewright
from ptx_support import assemble, needs_ptxas
from simulated_launch import OwnLaunch
from simulator import TilewrightsSimulator
from test_simulator_mutations import objects

pytestmark = pytest.mark.cpu_only

LOAD = "global.mbarrier::complete_tx::bytes"
STORE = "global.shared::cta.bulk_group"
BUILD = "tensormap.replace"
DTYPES = [torch.int8, torch.float16, torch.bfloat16, torch.float32, torch.int64, torch.float64]


def counting(*shape, dtype=torch.float32):
    return (torch.arange(np.prod(shape)) % 101 + 1).reshape(shape).to(dtype)


def window(tensor, corner, block):
    """The indices of a block's elements that lie inside, in the tensor and in the block."""
    spans = [
        range(max(at, 0), max(min(at + side, length), at, 0))
        for at, side, length in zip(corner, block, tensor.shape, strict=True)
    ]
    return (
        tuple(slice(span.start, span.stop) for span in spans),
        tuple(slice(s.start - at, s.stop - at) for s, at in zip(spans, corner, strict=True)),
    )


def block_of(tensor, corner, block):
    tile = torch.zeros(block, dtype=tensor.dtype)
    outer, inner = window(tensor, corner, block)
    tile[inner] = tensor[outer]
    return tile


def watch(launch):
    """What the launch compiled, and the bytes that it copied to shared memory asynchronously."""
    compiled = launch((0,))
    counts = TilewrightsSimulator().watch(lambda: launch((1,)))
    return compiled.asm["ptx"], counts["async_copy_bytes"]


def move_block(target, source, to, at):
    target.store(to, source.load(at) + 1)


def move(simulated, chip, source, target, block, at, to, **options):
    """Checks the whole of the target's storage. Returns what `watch` does."""
    storage = torch.empty(0, dtype=target.dtype).set_(target.untyped_storage())
    wanted = storage.clone()
    outer, inner = window(target, to, block)
    wanted.as_strided(target.shape, target.stride(), target.storage_offset())[outer] = (
        block_of(source, at, block) + 1
    )[inner]
    kernel = simulated(chip, move_block)
    descriptors = [TensorDescriptor.from_tensor(x, list(block)) for x in (target, source)]
    found = watch(lambda grid: kernel[grid](*descriptors, tuple(to), tuple(at), **options))
    assert torch.equal(storage, wanted)
    return found


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.big if seed >= 12 else ()) for seed in range(300)]
)
def test_a_random_block(simulated, seed):
    choose = random.Random(seed)
    dtype = choose.choice(DTYPES)
    unit = 16 // dtype.itemsize
    block = [1] * choose.randint(0, 4) + [unit]
    for _ in range(choose.randint(0, 11)):
        block[choose.choice([-1, choose.randrange(len(block))])] *= 2
    shape = [side + choose.randint(0, 3) for side in block[:-1]] + [block[-1] + 3 * unit]
    at = [choose.randint(-1, 3) for _ in block[:-1]] + [choose.randint(-1, 4) * unit]
    to = [choose.randint(0, 3) for _ in block[:-1]] + [choose.randint(0, 4) * unit]
    source = counting(*shape, dtype=dtype)[..., : shape[-1] - choose.randrange(unit)]
    target = torch.zeros(shape, dtype=dtype)
    chip = choose.choice(["sm_90", "sm_100", "sm_121"])
    warps = choose.choice([1, 4, 8])
    ptx, copied = move(simulated, chip, source, target, block, at, to, num_warps=warps)
    if LOAD in ptx:
        assert STORE in ptx and copied == np.prod(block) * dtype.itemsize
    else:
        assert np.prod(block) * dtype.itemsize > 64 * 128, "only too many boxes excuse it"


@pytest.mark.parametrize("block", [(512, 16), (2, 1024), (2, 512, 8), (8, 256), (1, 4)])
def test_a_block_may_be_many_boxes_or_a_tiny_one(simulated, block):
    source = counting(*(side + 4 for side in block))
    corner = [0] * (len(block) - 1) + [4]
    _, copied = move(simulated, "sm_90", source, 0 * source, block, corner, corner)
    assert copied == 4 * np.prod(block)


# The rows and stride of the source, the target's columns, and where to read and write.
IRREGULAR = {
    "a misaligned stride": (12, 50, 48, (0, 0), (0, 0)),
    "a misaligned column": (12, 48, 48, (0, 3), (0, 5)),
    "an empty tensor": (0, 48, 48, (0, 0), (0, 0)),
    "a row past 32 bits": (12, 48, 48, (1 << 32, 0), (0, 0)),
    "a store before the start": (12, 48, 48, (0, 0), (-3, -4)),
    "a store to a row that ends within 16 bytes": (12, 48, 30, (0, 0), (0, 0)),
}


@pytest.mark.parametrize("name", IRREGULAR)
def test_threads_copy_what_the_engine_cannot(simulated, name):
    rows, stride, columns, at, to = IRREGULAR[name]
    source, target = counting(12, stride)[:rows], torch.zeros(12, stride)[:, :columns]
    ptx, copied = move(simulated, "sm_121", source, target, (8, 32), at, to)
    assert LOAD in ptx and STORE in ptx
    assert bool(copied) == ("store" in name)


def test_a_negative_stride(simulated):
    def kernel(out, x, stride):
        source = tl.make_tensor_descriptor(x - 7 * stride, [8, 16], [stride, 1], [8, 16])
        tl.make_tensor_descriptor(out, [8, 16], [16, 1], [8, 16]).store([0, 0], source.load([0, 0]))

    x, out = counting(8, 16), torch.zeros(8, 16)
    assert LOAD in simulated("sm_90", kernel)[(1,)](out, x, -16).asm["ptx"]
    assert torch.equal(out, x.flip(0))


@pytest.mark.parametrize(
    ("chip", "block", "skip"),
    [
        ("sm_80", (8, 32), 0),
        ("sm_90", (8, 24), 0),
        ("sm_90", (8, 2), 0),
        ("sm_90", (8, 32), 1),
        pytest.param("sm_121", (128, 256), 0, marks=pytest.mark.big),
    ],
    ids=["no engine", "no power of two", "short rows", "a misaligned base", "too large"],
)
def test_what_does_not_qualify_is_spelled(simulated, chip, block, skip):
    source, target = (x[:, skip:] for x in (counting(9, 48), torch.zeros(9, 48)))
    ptx, _ = move(simulated, chip, source, target, block, (0, 0), (0, 0))
    assert "cp.async.bulk" not in ptx


def move_rows(target, source, writes, reads, COUNT: tl.constexpr, column):
    at = tl.arange(0, COUNT)
    for trip in tl.range(3, num_stages=3):
        tile = source.gather(tl.load(reads + trip * COUNT + at), column)
        target.scatter(tile + 1, tl.load(writes + trip * COUNT + at), column)


@pytest.mark.parametrize("column", [16, 3], ids=["by the engine", "by threads"])
@pytest.mark.parametrize(
    ("chip", "count", "width", "dtype", "warps"),
    [
        ("sm_100", 32, 64, torch.float32, 4),
        pytest.param("sm_121", 8, 16, torch.float16, 4, marks=pytest.mark.big),
        pytest.param("sm_103", 256, 64, torch.int8, 1, marks=pytest.mark.big),
        pytest.param("sm_100", 128, 32, torch.int64, 8, marks=pytest.mark.big),
        pytest.param("sm_90", 32, 64, torch.float32, 4, marks=pytest.mark.big),
    ],
)
def test_listed_rows(simulated, chip, count, width, dtype, warps, column):
    source = counting(40, width + 16, dtype=dtype)[:, :width]
    target = torch.zeros(3 * count, width, dtype=dtype)
    reads, writes = torch.randint(-2, 43, (3 * count,)), torch.randperm(3 * count) * 2 - 5
    reads[1] = writes[2] = (1 << 32) + 1
    wanted = target.clone()
    for to, at in zip(writes.tolist(), reads.tolist(), strict=True):
        if 0 <= to < len(target):
            wanted[to, column:] = block_of(source, (at, column), (1, width - column))[0] + 1
    descriptors = [TensorDescriptor.from_tensor(x, [1, width]) for x in (target, source)]
    kernel = simulated(chip, move_rows)
    ptx = kernel[(1,)](*descriptors, writes, reads, count, column, num_warps=warps).asm["ptx"]
    assert ("gather4" in ptx) == (chip != "sm_90")
    assert ("scatter4" in ptx) == (chip in ("sm_100", "sm_103"))
    assert torch.equal(target, wanted)


def test_one_of_the_rows_that_collide_wins(simulated):
    def kernel(target):
        rows = tl.arange(0, 32)
        target.scatter(tl.broadcast_to(rows[:, None], (32, 8)), rows % 2, 0)

    x = torch.full((2, 8), -2, dtype=torch.int32)
    compiled = simulated("sm_100", kernel)[(1,)](TensorDescriptor.from_tensor(x, [1, 8]))
    assert "scatter4" in compiled.asm["ptx"]
    assert (x >= 0).all() and (x % 2 == torch.arange(2)[:, None]).all()


def multiply_gathered(a, b, c, rows, depth, SPECIALISE: tl.constexpr):
    listed = tl.load(rows + tl.arange(0, 128))
    total = tl.zeros((128, 64), tl.float32)
    for k in tl.range(0, depth, 32, warp_specialize=SPECIALISE):
        total = tl.dot(a.gather(listed, k), b.load([0, k]).T, total)
    c.scatter(total, listed, 0)


@needs_ptxas
@pytest.mark.big
@pytest.mark.parametrize("specialise", [False, True])
@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize("chip", ["sm_100", "sm_121"])
def test_gathered_rows_feed_a_product(simulated, chip, stages, specialise, tmp_path):
    a, b = (torch.randint(-3, 4, (rows, 160)).half() for rows in (128, 64))
    c, rows = torch.zeros(128, 64), torch.randperm(128).int()
    descriptors = map(TensorDescriptor.from_tensor, (a, b, c), ([1, 32], [64, 32], [1, 64]))
    kernel = simulated(chip, multiply_gathered)
    ptx = kernel[(1,)](*descriptors, rows, 160, specialise, num_stages=stages).asm["ptx"]
    assert "gather4" in ptx and assemble(ptx, tmp_path, f"{chip}a").returncode == 0
    assert b"__cuda_syscall" not in (tmp_path / "k.cubin").read_bytes()
    assert torch.equal(c, a.float() @ b.float().T)


def reduce_twice(target, source, NAME: tl.constexpr, column):
    for row in range(2):
        getattr(target, NAME)([0, column], source.load([8 * row, 0]))


@pytest.mark.parametrize(
    ("kind", "combine", "dtype"),
    [
        ("add", torch.add, torch.float32),
        ("add", torch.add, torch.bfloat16),
        ("min", torch.minimum, torch.int32),
        pytest.param("add", torch.add, torch.float16, marks=pytest.mark.big),
        pytest.param("add", torch.add, torch.int32, marks=pytest.mark.big),
        pytest.param("max", torch.maximum, torch.int64, marks=pytest.mark.big),
        pytest.param("xor", torch.bitwise_xor, torch.int64, marks=pytest.mark.big),
        pytest.param("and", torch.bitwise_and, torch.int32, marks=pytest.mark.big),
    ],
)
@pytest.mark.parametrize("column", [16, 3])
def test_a_reduction(simulated, kind, combine, dtype, column):
    source, target = counting(16, 16, dtype=dtype) - 50, counting(7, 32, dtype=dtype) - 20
    wanted = target.clone()
    place = wanted[:, column : column + 16]
    place[:] = combine(combine(place, source[:7]), source[8:15])
    descriptors = [TensorDescriptor.from_tensor(x, [8, 16]) for x in (target, source)]
    compiled = simulated("sm_90", reduce_twice)[(1,)](*descriptors, f"atomic_{kind}", column)
    assert f"cp.reduce.async.bulk.tensor.2d.global.shared::cta.{kind}" in compiled.asm["ptx"]
    assert torch.equal(target, wanted)


def take_turns(x, column, ORDER: tl.constexpr):
    """Each step takes one way to load and one to store, and all touch the same block."""
    block = tl.make_tensor_descriptor(x, [16, 64], [64, 1], [16, 32])
    pointers = x + tl.arange(0, 16)[:, None] * 64 + column + tl.arange(0, 32)[None, :]
    for _ in range(2):
        for step in tl.static_range(len(ORDER)):
            tile = block.load([0, column]) if ORDER[step][0] == "B" else tl.load(pointers)
            if ORDER[step][1] == "B":
                block.store([0, column], tl.flip(tile, 0) * 2 + step)
            else:
                tl.store(pointers, tl.flip(tile, 0) * 2 + step)


@pytest.mark.parametrize("column", [16, 3], ids=["by the engine", "by threads"])
@pytest.mark.parametrize("order", [("BB",), ("BP",), ("PB",), ("PP", "BB", "PB", "BP")])
def test_accesses_take_effect_in_order(simulated, order, column):
    x = counting(16, 64)
    wanted = x.clone()
    for step in 2 * [*range(len(order))]:
        wanted[:, column : column + 32] = wanted[:, column : column + 32].flip(0) * 2 + step
    assert "cp.async.bulk" in simulated("sm_90", take_turns)[(1,)](x, column, order).asm["ptx"]
    assert torch.equal(x, wanted)


def test_stores_to_one_place_keep_their_order():
    def kernel(target, trips):
        for i in range(trips):
            target.store([0, 0], tl.full((8, 32), i, tl.float32))

    x = torch.zeros(8, 32)
    arguments = TensorDescriptor.from_tensor(x, [8, 32]), 3
    launch = OwnLaunch(tilewright.jit(kernel), 90, (1,), arguments, {})
    assert not objects(launch, launch.ptx) and (x == 2).all()
    assert objects(launch, launch.ptx.replace("cp.async.bulk.wait_group 0;", ""))


def multiply_batches(a, b, c, batches, depth, stride):
    """Only the GPU can make the maps of `a` and `c`, and it makes them again for each batch."""
    right = tl.make_tensor_descriptor(b, [64, depth], [stride, 1], [64, 32])
    for batch in range(tl.program_id(0), batches, tl.num_programs(0)):
        left = tl.make_tensor_descriptor(
            a + batch * 64 * stride, [64, depth], [stride, 1], [64, 32]
        )
        result = tl.make_tensor_descriptor(c + batch * 128 * 64, [128, 64], [64, 1], [64, 64])
        for half in range(2):
            total = tl.zeros((64, 64), tl.float32)
            for k in range(0, depth, 32):
                total = tl.dot(left.load([0, k]), right.load([0, k]).T, total)
            result.store([64 * half, 0], total + half)


def batches_of(stride, depth=150):
    a, b = (torch.randint(-3, 4, (*shape, 64, stride)).half() for shape in ([3], []))
    c = torch.zeros(3, 128, 64)
    product = a[..., :depth].float() @ b[..., :depth].float().T
    return (a, b, c, 3, depth, stride), torch.cat([product, product + 1], 1)


@pytest.mark.parametrize(
    ("chip", "stride", "stages"),
    [
        pytest.param(chip, stride, stages, marks=() if stages == 3 else pytest.mark.big)
        for chip in ("sm_90", "sm_100", "sm_121")
        for stride in (152, 151)
        for stages in (1, 2, 3, 4)
    ],
)
def test_maps_that_the_kernel_builds(simulated, chip, stride, stages):
    arguments, wanted = batches_of(stride)
    ptx = simulated(chip, multiply_batches)[(2,)](*arguments, num_stages=stages).asm["ptx"]
    assert ptx.count("tensormap.cp_fenceproxy") == 2
    assert torch.equal(arguments[2], wanted)


def test_a_map_that_follows_from_the_arguments_is_made_at_the_launch(simulated):
    def kernel(out, x, planes, rows, skipped):
        shape = [planes * rows - 1, tl.cdiv(rows, 3) * 4]
        source = tl.make_tensor_descriptor(x + 4 * skipped, shape, [rows * 8, 1], [16, 8])
        tl.make_tensor_descriptor(out, [16, 8], [8, 1], [16, 8]).store([0, 0], source.load([0, 4]))

    x, out, compiled = counting(16, 40), torch.zeros(16, 8), simulated("sm_90", kernel)
    ptx, copied = watch(lambda grid: compiled[grid](out, x, 3, 5, 2))
    assert BUILD not in ptx and copied == out.nbytes
    assert torch.equal(out, block_of(x[:14, 8:16], (0, 4), (16, 8)))


def multiply_mixed(a, b, c, depth):
    """One factor comes by the engine and one by cp.async."""
    lines = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, depth, 32):
        right = tl.load(b + (k + tl.arange(0, 32))[:, None] * 64 + lines[None, :])
        total = tl.dot(a.load([0, k]), right, total)
    tl.store(c + lines[:, None] * 64 + lines[None, :], total)


@pytest.mark.parametrize(
    ("chip", "stages"),
    [
        pytest.param(chip, stages, marks=() if stages == 3 else pytest.mark.big)
        for chip in ("sm_90", "sm_100", "sm_121")
        for stages in (2, 3)
    ],
)
def test_one_loop_has_both_kinds_of_copy(simulated, chip, stages):
    a, b = torch.randint(-3, 4, (64, 192)).half(), torch.randint(-3, 4, (192, 64)).half()
    c, left = torch.zeros(64, 64), TensorDescriptor.from_tensor(a, [64, 32])
    ptx = simulated(chip, multiply_mixed)[(1,)](left, b, c, 192, num_stages=stages).asm["ptx"]
    assert LOAD in ptx and "cp.async.cg" in ptx
    assert torch.equal(c, a.float() @ b.float())


def test_a_loop_that_names_its_stages_runs_any_load_ahead(simulated):
    def kernel(target, source, rows):
        for row in tl.range(0, rows, 8, num_stages=4):
            target.store([row, 0], source.load([row, 0]) * 2)

    x, out, compiled = counting(60, 32), torch.zeros(60, 32), simulated("sm_90", kernel)
    descriptors = [TensorDescriptor.from_tensor(t, [8, 32]) for t in (out, x)]
    compiled[(0,)](*descriptors, 60)
    counts = TilewrightsSimulator().watch(lambda: compiled[(1,)](*descriptors, 60))
    assert counts["most_bytes_in_flight"] == 3 * 8 * 32 * 4
    assert torch.equal(out, 2 * x)


@pytest.mark.big
@pytest.mark.parametrize(
    ("stride", "pattern"),
    [
        (152, r"fence\.proxy\.tensormap.*"),
        (151, r"fence\.proxy.*// cold"),
        (151, r"bar\.sync.*// cold"),
        (151, r"@\S+ mbarrier\.arrive.*// cold"),
    ],
)
def test_built_maps_and_copies_by_threads_need_their_fences(stride, pattern):
    launch = OwnLaunch(
        tilewright.jit(multiply_batches), 90, (2,), batches_of(stride)[0], {"num_stages": 2}
    )
    assert not objects(launch, launch.ptx)
    assert objects(launch, re.sub(pattern, "", launch.ptx))


@needs_ptxas
@pytest.mark.parametrize(
    "chip", ["sm_121", *(pytest.param(c, marks=pytest.mark.big) for c in ("sm_90", "sm_103"))]
)
def test_ptxas_needs_no_call_to_the_driver(simulated, chip, tmp_path):
    ptx = simulated(chip, multiply_batches)[(0,)](*batches_of(152)[0]).asm["ptx"]
    process = assemble(ptx, tmp_path, f"{chip}a", "-v")
    assert process.returncode == 0 and "Performance" not in process.stderr, process.stderr
    assert b"__cuda_syscall" not in (tmp_path / "k.cubin").read_bytes()


@pytest.mark.parametrize("chip", ["sm_100", "sm_121"])
@pytest.mark.parametrize("rows", [8, 511, 512, 513])
def test_maps_of_small_tensors_with_gaps_do_not_fault(simulated, chip, rows):
    source, target = counting(rows, 64)[:, :32], torch.zeros(rows, 64)[:, :48]
    _, copied = move(simulated, chip, source, target, (8, 32), (rows - 8, 0), (0, 0))
    assert copied


def own_load_before_a_fed_one(a, b, c, trips):
    total = tl.zeros((64, 64), tl.float32)
    for trip in tl.range(trips, warp_specialize=True):
        # The store keeps the load of `a` from running ahead.
        a.store([0, 0], tl.full((64, 64), trip, tl.float16))
        total = tl.dot(a.load([0, 0]), b.load([64 * trip, 0]), total)
    c.store([0, 0], total)


@pytest.mark.parametrize("chip", ["sm_90", "sm_100", "sm_121"])
def test_a_load_is_awaited_though_a_producer_issues_the_next(simulated, chip):
    a, b, c = torch.zeros(64, 64).half(), counting(192, 64).half(), torch.zeros(64, 64)
    descriptors = (TensorDescriptor.from_tensor(x, [64, 64]) for x in (a, b, c))
    compiled = simulated(chip, own_load_before_a_fed_one)[(1,)](*descriptors, 3)
    assert "setmaxnreg" in compiled.asm["ptx"]
    sums = sum(trip * part.sum(0) for trip, part in enumerate(b.float().split(64)))
    assert torch.equal(c, sums.expand(64, 64))
