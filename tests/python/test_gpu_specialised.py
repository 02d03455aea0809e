"""Loops whose descriptor loads a producer warp issues, and those that ask for one in vain."""

import dataclasses
import os
import re
import shlex
import subprocess
import sys

import pytest
import torch
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tilewright
from beside_triton import assemble, ptxas_notes
from matrix_kernels import CASES, Attention, Matmul
from matrix_sweep import compile_case, simulate
from nvidia_support import stand_in_driver
from ptx_support import PTXAS, needs_ptxas
from simulated_launch import OwnLaunch
from simulator import TilewrightsSimulator
from test_simulator_mutations import assert_all_are_needed

pytestmark = pytest.mark.cpu_only  # they choose their own chips

CHIPS = (90, 100, 121)  # one for each kind of product
SIDE = tl.constexpr(64)
TILE_BYTES = 64 * 64 * 2


def matrices(*shape, dtype=torch.float16):
    """Their products and sums are exact."""
    return torch.randint(-2, 3, shape).to(dtype)


def describe(tensor):
    return TensorDescriptor.from_tensor(tensor, [64, 64])


def prepare(function, chip, *arguments, programs=1, **options):
    return OwnLaunch(tilewright.jit(function), chip, (programs,), arguments, options)


def run(launch, seed=0):
    simulator = TilewrightsSimulator()
    simulator.configure(seed=seed)
    return launch.run(simulator)


def has_producer(ptx):
    return "setmaxnreg" in ptx


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("chip", CHIPS)
def test_the_producer_loads_and_the_consumers_never_meet(chip):
    case = Matmul(access="host", specialise=True, size=(64, 64, 320), tile=(64, 64, 64))
    launch, check = compile_case(case, chip)
    counts = run(launch)
    check()
    assert launch.threads == 256
    assert launch.compiled.metadata.num_warps == 8
    assert "complete_tx" not in launch.ptx.partition("setmaxnreg.inc")[2]
    longer, _ = compile_case(dataclasses.replace(case, size=(64, 64, 640)), chip)
    assert run(longer)["barriers"] == counts["barriers"]
    assert counts["most_bytes_in_flight"] == 3 * 2 * TILE_BYTES


def persistent_product(a, b, c, tiles, depth, places):
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), warp_specialize=True):
        total = tl.zeros((SIDE, SIDE), tl.float32)
        for k in range(0, depth, SIDE):
            total = tl.dot(a.load([tile * SIDE, k]), b.load([k, 0]), total)
        c.store([tile % places * SIDE, 0], total.to(tl.float16))


def persistent_launch(chip, tiles, depth, places=None, **options):
    """With fewer places than tiles, later results overwrite earlier ones."""
    places = places or tiles
    a, b = matrices(tiles * 64, max(depth, 64)), matrices(max(depth, 64), 64)
    c = torch.ones(places * 64, 64).half()
    arguments = (*map(describe, (a, b, c)), tiles, depth, places)
    launch = prepare(persistent_product, chip, *arguments, **options)
    assert has_producer(launch.ptx)
    wanted = a[-places * 64 :, :depth].float() @ b[:depth].float()
    return launch, lambda: torch.testing.assert_close(c.float(), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("depth", "stages"), [(0, 2), (128, 3), (320, 2)])
def test_slots_keep_their_turns_across_a_persistent_loop(chip, depth, stages):
    launch, check = persistent_launch(chip, 5, depth, programs=2, num_stages=stages)
    run(launch, seed=depth)
    check()


def test_loads_run_ahead_into_later_tiles():
    launch, check = persistent_launch(90, 4, 64, num_stages=4)
    assert run(launch)["most_bytes_in_flight"] == 4 * 2 * TILE_BYTES
    check()


@pytest.mark.parametrize("chip", [90, *(pytest.param(n, marks=pytest.mark.big) for n in CHIPS[1:])])
def test_a_persistent_loop_needs_all_of_its_waits(chip):
    assert_all_are_needed(*persistent_launch(chip, 4, 128, places=1, num_stages=4))


def two_stretches(a, b, c, middle, depth):
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for k in tl.range(0, middle, SIDE, warp_specialize=True):
        total = tl.dot(a.load([0, k]), b.load([k, 0]), total)
    total *= 2
    for k in tl.range(middle, depth, SIDE, warp_specialize=True):
        total = tl.dot(a.load([0, k]), b.load([k, 0]), total)
    c.store([0, 0], total.to(tl.float16))


@pytest.mark.parametrize("chip", CHIPS)
def test_loops_with_like_tiles_share_their_slots(chip):
    a, b, c = matrices(64, 384), matrices(384, 64), matrices(64, 64)
    for middle in (0, 128, 384):
        launch = prepare(two_stretches, chip, *map(describe, (a, b, c)), middle, 384)
        run(launch)
        doubled = torch.where(torch.arange(384) < middle, 2, 1)
        assert torch.equal(c.float(), a.float() * doubled @ b.float())
    assert has_producer(launch.ptx)
    assert launch.shared < 7 * TILE_BYTES


def sparse_product(a, b, c, starts, columns, rows):
    """Scalars that it loads, branches and carried values decide what the producer does."""
    row = 0
    while row < rows:
        first, last = tl.load(starts + row), tl.load(starts + row + 1)
        total = tl.zeros((SIDE, SIDE), tl.float32)
        if last > first:
            at = first * SIDE
            for i in tl.range(first, last, warp_specialize=True):
                column = tl.load(columns + i)
                if column < 0:
                    column = -column
                total = tl.dot(a.load([at, 0]), b.load([column * SIDE, 0]), total)
                at += SIDE
        c.store([row * SIDE, 0], total.to(tl.float16))
        row += 1


@pytest.mark.parametrize("chip", CHIPS)
def test_the_producer_follows_scalar_loads_and_branches(chip):
    starts, columns = (
        torch.tensor([0, 4, 4, 5, 7]).int(),
        torch.tensor([2, 0, -1, 1, 2, -2, 0]).int(),
    )
    a, b, c = matrices(7, 64, 64), matrices(3, 64, 64), matrices(4, 64, 64)
    tensors = [describe(x.view(-1, 64)) for x in (a, b, c)]
    launch = prepare(sparse_product, chip, *tensors, starts, columns, 4)
    run(launch)
    assert has_producer(launch.ptx)
    products = a.float() @ b.float()[columns.abs()]
    for row in range(4):
        assert torch.equal(c[row].float(), products[starts[row] : starts[row + 1]].sum(0))


def batched_product(a, b, c, count, depth, stride):
    """Only the GPU can make these maps, and each batch has others."""
    for batch in tl.range(count, warp_specialize=True):
        left = tl.make_tensor_descriptor(
            a + batch * SIDE * stride, [SIDE, depth], [stride, 1], [SIDE, SIDE]
        )
        right = tl.make_tensor_descriptor(
            b + batch * SIDE * depth, [depth, SIDE], [SIDE, 1], [SIDE, SIDE]
        )
        total = tl.zeros((SIDE, SIDE), tl.float32)
        for k in range(0, depth, SIDE):
            total = tl.dot(left.load([0, k]), right.load([k, 0]), total)
        result = tl.make_tensor_descriptor(
            c + tl.program_id(0), [count * SIDE, SIDE], [SIDE, 1], [SIDE, SIDE]
        )
        result.store([batch * SIDE, 0], total.to(tl.float16))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("stride", [256, 257], ids=["by the engine", "by its threads"])
def test_the_producer_builds_its_own_maps(chip, stride):
    a, b, c = matrices(3, 64, stride), matrices(3, 256, 64), matrices(3, 64, 64)
    launch = prepare(batched_product, chip, a, b, c, 3, 256, stride)
    counts = run(launch)
    assert "tensormap.replace" in launch.ptx.partition("setmaxnreg.inc")[0]
    assert bool(counts["most_bytes_in_flight"]) == (stride == 256)
    assert torch.equal(c.float(), a[..., :256].float() @ b.float())


def sum_of_tiles(x, out, count):
    total = tl.zeros((SIDE, SIDE), tl.float16)
    previous = total
    for i in tl.range(count, num_stages=3, warp_specialize=True):
        tile = x.load([i * SIDE, 0])
        total += tile * previous
        previous = tile
    out.store([0, 0], total)


def test_a_loop_with_no_product_is_fed_if_it_names_its_stages():
    x, out = matrices(6, 64, 64), matrices(64, 64)
    launch = prepare(sum_of_tiles, 90, describe(x.view(-1, 64)), describe(out), 6)
    run(launch)
    assert has_producer(launch.ptx)
    assert torch.equal(out, (x[1:] * x[:-1]).sum(0))


def hindered_product(a, b, c, b_pointer, word, depth, HINDRANCE: tl.constexpr):
    square = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    first = 0
    if HINDRANCE == "earlier store":
        tl.store(b_pointer + square, 1)
    if HINDRANCE == "unrelated store":
        tl.store(word, 1)
    if HINDRANCE == "earlier acquire":
        tl.store(word + 1, tl.atomic_add(word, 1))
    if HINDRANCE == "offset from a tile":
        first = tl.max(tl.load(word + tl.arange(0, 2)))
    if HINDRANCE == "offset that changes":
        first = tl.load(word)
    if HINDRANCE == "assertion":
        tl.device_assert(depth > 0)
    if HINDRANCE == "print" and depth < 0:
        tl.device_print("depth", depth)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for k in tl.range(first, depth, SIDE, warp_specialize=True):
        if HINDRANCE == "pointers":
            y = tl.load(b_pointer + k * SIDE + square)
        else:
            y = b.load([k, 0])
        total = tl.dot(a.load([0, k]), y, total)
    if HINDRANCE == "offset that changes":
        tl.store(word, depth)
    if HINDRANCE == "later store":
        tl.store(b_pointer + square, 1)
    c.store([0, 0], total.to(tl.float16))


@pytest.mark.parametrize(
    ("hindrance", "options", "suits"),
    [
        ("unrelated store", {}, True),
        ("later store", {}, True),
        ("earlier store", {}, False),
        ("earlier acquire", {}, False),
        ("offset from a tile", {}, False),
        ("offset that changes", {}, False),
        ("assertion", {"debug": True}, False),
        ("print", {}, False),
        ("pointers", {}, False),
        ("", {"num_warps": 16}, True),
        ("", {"num_warps": 2}, False),
        ("", {"num_warps": 32}, False),
        ("", {"num_stages": 1}, False),
        ("", {"maxnreg": 64}, True),
        ("", {"maxnreg": 24}, False),
    ],
    ids=str,
)
def test_a_loop_that_does_not_suit_runs_unspecialised(hindrance, options, suits):
    a, b, c = matrices(64, 256), matrices(256, 64), matrices(64, 64)
    right = b.float()
    if hindrance == "earlier store":
        right[:64] = 1
    arguments = (*map(describe, (a, b, c)), b, torch.zeros(2).int(), 256, hindrance)
    launch = prepare(hindered_product, 90, *arguments, **options)
    run(launch)
    assert has_producer(launch.ptx) == suits
    assert launch.threads == 32 * (options.get("num_warps", 4) + 4 * suits)
    assert torch.equal(c.float(), a.float() @ right)


def chained_product(x, b, count):
    for i in tl.range(count, warp_specialize=True):
        total = tl.zeros((SIDE, SIDE), tl.float32)
        for k in range(0, 2 * SIDE, SIDE):
            total = tl.dot(x.load([i * SIDE, 0]), b.load([k, 0]), total)
        x.store([(i + 1) * SIDE, 0], total.to(tl.float16))


def test_no_load_overtakes_the_store_of_an_earlier_trip():
    x, b = matrices(4, 64, 64), torch.eye(64).repeat(2, 1).half()
    launch = prepare(chained_product, 100, describe(x.view(-1, 64)), describe(b), 3)
    run(launch)
    assert not has_producer(launch.ptx)
    assert torch.equal(x[3], 8 * x[0])


def test_the_path_can_be_withheld(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_PORTABLE", "warp-specialisation")
    ptx = simulate(Matmul(access="host", specialise=True, size=(128, 128, 128)), 90)
    assert "complete_tx" in ptx
    assert not has_producer(ptx)


def test_stages_give_way_to_shared_memory_before_the_producer_does():
    case = Matmul(access="host", specialise=True, size=(128, 128, 512), stages=4)
    assert has_producer(simulate(case, 121))
    assert not has_producer(simulate(dataclasses.replace(case, tile=(128, 128, 128)), 121))


WIDE = Matmul(access="host", specialise=True, stages=2, tile=(64, 128, 16))
ASSEMBLED = [
    WIDE,
    *(
        pytest.param(case, marks=pytest.mark.big)
        for case in (
            dataclasses.replace(WIDE, tile=(64, 256, 16)),
            dataclasses.replace(WIDE, tile=(128, 256, 64), warps=8),
            Attention(access="host", specialise=True, dim=128, warps=8),
            CASES["matmul_f16_specialised"],
            CASES["attention_f16_device_specialised"],
        )
    ),
]


@needs_ptxas
@pytest.mark.parametrize("case", ASSEMBLED)
@pytest.mark.parametrize("chip", [90, *(pytest.param(n, marks=pytest.mark.big) for n in CHIPS[1:])])
def test_ptxas_honours_the_shares_of_registers(chip, case):
    """A consumer would wait for ever for registers that the block was not launched with."""
    launch, _ = compile_case(case, chip)
    cubin, log = assemble(PTXAS, launch.ptx)
    assert ptxas_notes(cubin, log) == "-"
    assert "setmaxnreg" not in log
    assert " 0 bytes spill stores" in log
    given, taken = map(int, re.findall(r"setmaxnreg\S+ (\d+)", launch.ptx))
    at_launch = int(re.search(r"Used (\d+) registers", log)[1])
    assert 128 * given + (launch.threads - 128) * taken <= launch.threads * at_launch


PRECOMPILED = """
def product(x, out, depth):
    rows = tl.make_tensor_descriptor(x, [64, depth], [depth, 1], [64, 64])
    total = tl.zeros((64, 64), tl.float32)
    for k in tl.range(0, depth, 64, warp_specialize=True):
        tile = rows.load([0, k])
        total = tl.dot(tile, tile.T, total)
    tl.store(out, tl.sum(total))
"""
PROGRAM = """
#include "k.h"
#include <stdio.h>
#include <tilewright/device.h>
int cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(float **, size_t), cuMemcpyDtoH_v2(void *, float *, size_t);
int cuMemcpyHtoD_v2(float *, const void *, size_t);
int main(void)
{
    static float ones[64 * 256];
    float *x, *out, sum = 0;
    void *context;
    for (int i = 0; i < 64 * 256; i++)
        ones[i] = 1;
    if (tw_device_count() != 2 || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context) || cuMemAlloc_v2(&x, sizeof ones) ||
        cuMemAlloc_v2(&out, sizeof sum) || cuMemcpyHtoD_v2(x, ones, sizeof ones))
        return 1;
    if (launch_product(TW_CUDA(0), NULL, 1, 1, 1, x, out, 256) || tw_device_wait(TW_CUDA(0), NULL))
        return puts(tw_last_error()->message), 0;
    cuMemcpyDtoH_v2(&sum, out, sizeof sum);
    printf("%.0f", sum);
}
"""


@pytest.mark.big
def test_a_precompiled_kernel_is_launched_with_its_producer(tmp_path):
    environment = {**os.environ, **stand_in_driver(tmp_path, chips="sm_90")}

    def shell(*words):
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)

    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "k.py").write_text(PRECOMPILED)
    command = (sys.executable, "-m", "tilewright")
    kernel = ("compile", "k.py", "-k", "product", "-s", "*fp32:16, *fp32:16, i32:16", "-t", "sm_90")
    assert has_producer(shell(*command, *kernel, "--emit", "ptx"))
    shell(*command, *kernel, "-o", "k.c")
    library = (tmp_path / "driver/libcuda.so.1").resolve()
    flags = shlex.split(shell(*command, "flags"))
    shell("cc", "main.c", "k.c", library, f"-Wl,-rpath,{library.parent}", *flags)
    assert shell("./a.out") == str(64 * 64 * 256)
