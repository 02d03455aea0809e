"""Matmul and attention on the chips that have matrix and copy engines of their own."""

import numpy as np
import pytest
import triton.language as tl

from beside_triton import SCALING_CHIPS
from matrix_kernels import CASES
from matrix_sweep import CHIPS, case_of, compile_case, simulate
from ptx_support import assemble, needs_ptxas
from simulator import TilewrightsSimulator

pytestmark = pytest.mark.cpu_only

SAMPLE = 8
SEEDS = 200


@pytest.mark.parametrize(
    ("seed", "chip"),
    [
        pytest.param(seed, chip, marks=() if seed // SAMPLE == place else pytest.mark.big)
        for seed in range(SEEDS)
        for place, chip in enumerate(CHIPS)
    ],
)
def test_a_random_case(seed, chip):
    simulate(case_of(seed), chip, seed)


@pytest.mark.parametrize(
    ("seed", "chip"),
    [
        pytest.param(seed, chip, marks=() if seed // 4 == place else pytest.mark.big)
        for seed in range(SEEDS // 2)
        for place, chip in enumerate(SCALING_CHIPS)
    ],
)
def test_a_random_block_scaled_case(seed, chip):
    simulate(case_of(seed, is_scaled=True), chip, seed)


@needs_ptxas
@pytest.mark.parametrize("name", ["matmul_f16_pointers", "attention_f16_host"])
def test_sm_103_has_the_kernels_that_triton_3_5_0_could_not_compile(name, tmp_path):
    ptx = simulate(CASES[name], 103)
    assert "tcgen05.wait::ld" in ptx  # which its LLVM did not know for this chip
    assert assemble(ptx, tmp_path, "sm_103a").returncode == 0


def mark_place(counts, places):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    number = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
    tl.atomic_add(counts + number, 1)
    tl.store(places + number * 256 + tl.arange(0, 256), tl.num_programs(2) * 100 + number)


@pytest.mark.parametrize(("chip", "ctas"), [("sm_90", 2), ("sm_100", 4)])
def test_a_program_of_several_ctas_is_still_one_point_of_the_grid(simulated, chip, ctas):
    counts, places = np.zeros(30, np.int32), np.zeros((30, 256), np.int32)
    compiled = simulated(chip, mark_place)[3, 2, 5](counts, places, num_ctas=ctas)
    assert compiled.metadata.num_ctas == ctas
    assert (counts == 1).all()
    assert (places == 500 + np.arange(30)[:, None]).all()


def test_bytes_in_flight_count_the_copies_of_all_warps():
    launch, _ = compile_case(CASES["matmul_f16_pointers"], 80)
    stage = (128 + 128) * 64 * 2
    assert launch.run(TilewrightsSimulator())["most_bytes_in_flight"] in (stage, 2 * stage)


def reuse_left_factor(a, out):
    i = tl.arange(0, 128)
    at = i[:, None] * 128 + i[None, :]
    identity = (i[:, None] == i[None, :]).to(tl.float16)
    x = tl.load(a + at)
    for _ in tl.static_range(2):
        x = tl.dot(identity, x).to(tl.float16)
    tl.store(out + at, x)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_barrier_for_one_factor_does_not_free_the_other(simulated, chip):
    a = np.random.default_rng(0).integers(-9, 10, (128, 128)).astype(np.float16)
    out = np.zeros_like(a)
    simulated(f"sm_{chip}", reuse_left_factor)[(1,)](a, out)
    np.testing.assert_array_equal(out, a)
