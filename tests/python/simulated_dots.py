"""Run with real Triton: simulates its products in the types that the benchmark lacks, checks them,
and prints the matrix instruction that each used."""

import re

import torch
import triton
import triton.language as tl

from simulated_launch import compile_launch
from simulator import Simulator

SIZE = 64


@triton.jit
def product(a_ptr, b_ptr, c_ptr, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    a, b = tl.load(a_ptr + at), tl.load(b_ptr + at)
    tl.store(c_ptr + at, tl.dot(a, b, out_dtype=c_ptr.dtype.element_ty))


torch.manual_seed(0)
for factors, sums, chip in (
    (torch.int8, torch.int32, 80),
    (torch.float8_e4m3fn, torch.float32, 89),
    (torch.float8_e5m2, torch.float32, 89),
    (torch.float16, torch.float16, 80),
    (torch.float64, torch.float64, 80),
):
    a, b = torch.randint(-5, 6, (2, SIZE, SIZE))
    c = torch.empty(SIZE, SIZE, dtype=sums)
    launch = compile_launch(product, chip, (1,), (a.to(factors), b.to(factors), c), {"SIZE": SIZE})
    launch.run(Simulator(f"sm_{chip}"))
    assert torch.equal(c.long(), a @ b), factors
    print(re.search(r"mma\.sync\.aligned\.(\S+)", launch.ptx)[1])
