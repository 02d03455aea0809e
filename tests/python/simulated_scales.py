"""Run with real Triton: simulates its `dot_scaled` on the chips given, checks it, and prints the
matrix instructions that each case used."""

import re
import sys

import torch
import triton
import triton.language as tl

from simulated_kernels import TRITON_BREAKS
from simulated_launch import compile_launch
from simulator import Simulator

E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
FP8 = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}
M, K, BK = 128, 256, 128


@triton.jit
def load_scales(pointer, k, K, ROWS: tl.constexpr, COUNT: tl.constexpr, TILED: tl.constexpr):
    if TILED:
        # Triton moves scales that lie in this order with tcgen05.cp.
        tiles = tl.load(pointer + k * ROWS + tl.arange(0, ROWS * COUNT)[None, :])
        return tiles.reshape(1, COUNT // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(ROWS, COUNT)
    else:
        return tl.load(pointer + tl.arange(0, ROWS)[:, None] * K + k + tl.arange(0, COUNT)[None, :])


@triton.jit
def product(
    a_ptr,
    b_ptr,
    a_scales,
    b_scales,
    c_ptr,
    K,
    M: tl.constexpr,
    N: tl.constexpr,
    BK: tl.constexpr,
    A: tl.constexpr,
    B: tl.constexpr,
    BLOCK: tl.constexpr,
    TILED: tl.constexpr,
):
    A_PACK: tl.constexpr = 2 if A == "e2m1" else 1
    B_PACK: tl.constexpr = 2 if B == "e2m1" else 1
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(K // BK):
        a_terms = step * (BK // A_PACK) + tl.arange(0, BK // A_PACK)[None, :]
        b_terms = step * (BK // B_PACK) + tl.arange(0, BK // B_PACK)[:, None]
        a = tl.load(a_ptr + m * (K // A_PACK) + a_terms)
        b = tl.load(b_ptr + n * (K // B_PACK) + b_terms)
        first = step * (BK // BLOCK)
        a_scale = load_scales(a_scales, first, K // BLOCK, M, BK // BLOCK, TILED)
        b_scale = load_scales(b_scales, first, K // BLOCK, N, BK // BLOCK, TILED)
        total = tl.dot_scaled(a, a_scale, A, b, b_scale, B, total)
    tl.store(c_ptr + m * N + n, total)


def factor(rows, kind, block, tiled):
    """Its bytes, its scales and its values, all of whose products and sums are exact."""
    codes, powers = torch.randint(0, 16, (rows, K)), torch.randint(-1, 2, (rows, K // block))
    if kind == "e2m1":
        data = (codes[:, ::2] | codes[:, 1::2] << 4).to(torch.uint8)
    else:
        data = E2M1[codes].to(FP8[kind])
    scales = (powers + 127).to(torch.uint8) if block == 32 else (2.0**powers).to(FP8["e4m3"])
    if tiled:
        scales = scales.reshape(4, 32, -1, 4).permute(2, 1, 0, 3).contiguous()
    return data, scales, E2M1[codes] * (2.0**powers).repeat_interleave(block, 1)


CASES = [
    ("e4m3", "e5m2", 32, 128, False),
    ("e4m3", "e4m3", 32, 128, True),
    ("e4m3", "e2m1", 32, 128, False),
    ("e2m1", "e2m1", 32, 256, False),
    ("e2m1", "e2m1", 16, 128, False),
]

torch.manual_seed(0)
for chip in map(int, sys.argv[1:]):
    # Without tensor memory Triton widens the factors, whatever their kinds.
    for left, right, block, N, tiled in CASES if chip in (100, 103) else CASES[:1]:
        a, a_scales, a_values = factor(M, left, block, tiled)
        b, b_scales, b_values = factor(N, right, block, tiled)
        c = torch.empty(M, N)
        constants = {"M": M, "N": N, "BK": BK, "A": left, "B": right, "BLOCK": block}
        arguments = (a, b, a_scales, b_scales, c, K)
        launch = compile_launch(product, chip, (1,), arguments, {**constants, "TILED": tiled})
        simulator = Simulator(f"sm_{chip}")
        # It copies the next scales over those that a product in flight is using.
        simulator.configure(TRITON_BREAKS.get(chip, "") + ",tensor-pipeline" * tiled)
        launch.run(simulator)
        assert torch.equal(c, a_values @ b_values.T), (chip, left, right, block)
        print(*sorted(set(re.findall(r"\b(?:tcgen05\.cp|kind::\w+|mma\.sync)", launch.ptx))))
