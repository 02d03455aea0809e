"""Run with real Triton: simulates its sm_90 products in each type, with each operand transposed and
with each width of swizzle, checks them, and prints the wgmma that each used."""

import re

import torch
import triton
import triton.language as tl

from simulated_launch import compile_launch
from simulator import Simulator


@triton.jit
def product(
    a_ptr,
    b_ptr,
    c_ptr,
    K,
    a_sm,
    a_sk,
    b_sk,
    b_sn,
    M: tl.constexpr,
    N: tl.constexpr,
    BK: tl.constexpr,
):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, BK)
    sums = tl.zeros((M, N), c_ptr.dtype.element_ty)
    for done in range(0, K, BK):
        a = tl.load(a_ptr + m[:, None] * a_sm + (done + k)[None, :] * a_sk)
        b = tl.load(b_ptr + (done + k)[:, None] * b_sk + n[None, :] * b_sn)
        sums = tl.dot(a, b, sums, out_dtype=sums.dtype)
    tl.store(c_ptr + m[:, None] * N + n[None, :], sums)


torch.manual_seed(0)
for factors, sums, order, columns, depth, warps in (
    (torch.float16, torch.float32, "tn", 32, 16, 4),
    (torch.float16, torch.float16, "nt", 16, 32, 4),
    (torch.bfloat16, torch.float32, "tn", 128, 32, 4),
    (torch.bfloat16, torch.float32, "nn", 16, 16, 4),
    (torch.float16, torch.float32, "nn", 64, 32, 8),
    (torch.float16, torch.float32, "nn", 16, 32, 8),
    (torch.float32, torch.float32, "nt", 16, 64, 4),
    (torch.float8_e4m3fn, torch.float32, "nt", 32, 64, 4),
    (torch.float8_e5m2, torch.float32, "nt", 16, 32, 4),
    (torch.int8, torch.int32, "nt", 32, 128, 4),
):
    a, b = torch.randint(-2, 3, (64, 4 * depth)), torch.randint(-2, 3, (4 * depth, columns))
    left, right = (
        x.to(factors).mT.contiguous().mT if way == "t" else x.to(factors)
        for x, way in zip((a, b), order, strict=True)
    )
    c = torch.empty(64, columns, dtype=sums)
    arguments = (left, right, c, 4 * depth, *left.stride(), *right.stride())
    named = {"M": 64, "N": columns, "BK": depth, "num_warps": warps}
    launch = compile_launch(product, 90, (1,), arguments, named)
    simulator = Simulator("sm_90")
    # Triton unpacks fp16 sums in flight, by moves that it trusts ptxas to drop.
    simulator.configure("proxy-fence" + ",async-register" * (sums == torch.float16))
    launch.run(simulator)
    assert torch.equal(c.long(), a @ b), factors
    print(re.search(r"wgmma\.mma_async\.sync\.aligned\.(\S+)", launch.ptx)[1])
