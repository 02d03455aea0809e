"""Run with real Triton: simulates the forms of tcgen05 and TMA that Tilewright emits and the usual
matmul and attention do not reach. Checks each result, and that the PTX has the form."""

import re

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import matrix_kernels
from matrix_kernels import Attention, Matmul
from simulated_kernels import TRITON_BREAKS
from simulated_launch import compile_launch, intercepted
from simulator import Simulator

HALF_LANES = r"tcgen05\.ld\S*16x32bx2"
LEFT_IN_TENSOR_MEMORY = r"kind::{} \[[^]]*\], \["


def simulate(launch, chip, form):
    assert re.search(form, launch.ptx), f"Triton's PTX has no {form}"
    simulator = Simulator(f"sm_{chip}")
    simulator.configure(TRITON_BREAKS.get(chip, ""))
    launch.run(simulator)


def try_case(case, form):
    """Prints the shape of its last product, and which factors it reads along M or N."""
    inputs, launches = case.make(), []
    with intercepted([matrix_kernels], 100, launches.append):
        result = case.launch(*inputs)
    (launch,) = launches
    simulate(launch, 100, form)
    case.check(inputs, result)
    register = re.findall(r"tcgen05\.mma.*, (%r\d+), %p\d+;", launch.ptx)[-1]
    bits = int(re.search(rf"mov\.b32\s+{register}, (\d+);", launch.ptx)[1])
    turned = "-A"[bits >> 15 & 1] + "-B"[bits >> 16 & 1]
    print(f"{case.dtype}:{(bits >> 24 & 31) * 16}x{(bits >> 17 & 63) * 8}:{turned}")


def try_matmul(dtype, tile, order, form="tcgen05.mma", **more):
    """A "t" in `order` transposes a factor in memory. The contiguous side decides its swizzle."""
    size = (*tile[:2], 4 * tile[2])
    turns = {"a_transposed": order[0] == "t", "b_transposed": order[1] == "t"}
    try_case(Matmul(dtype=dtype, size=size, tile=tile, **turns, **more), form)


def try_products():
    try_matmul("f16", (64, 16, 16), "nn", HALF_LANES)
    try_matmul("f16", (64, 32, 32), "tn", HALF_LANES)
    try_matmul("f16", (64, 64, 16), "nt", HALF_LANES, warps=8)
    try_matmul("bf16", (128, 16, 32), "tt")
    try_matmul("f16", (256, 32, 16), "tn", warps=8)
    try_matmul("f16", (128, 256, 16), "nn", warps=8)
    try_matmul("tf32", (64, 16, 16), "nt", "kind::tf32")
    try_matmul("e4m3", (128, 32, 32), "tn", "kind::f8f6f4")
    try_matmul("e5m2", (64, 128, 64), "tn", "kind::f8f6f4")
    for dtype, queries in (("f16", 64), ("tf32", 128)):
        case = Attention(dtype=dtype, length=128, dim=32, tile=(queries, 32))
        try_case(case, LEFT_IN_TENSOR_MEMORY.format(dtype))


@triton.jit
def exchange(source, loaded, target, stored, HOW: tl.constexpr):
    """One side of each copy is by pointers, so that a wrong swizzle cannot cancel itself."""
    corner = source.block_shape
    block = source.load(corner)
    at = tl.arange(0, block.numel).reshape(block.shape)
    tl.store(loaded + at, block)
    if HOW == "store":
        target.store(corner, tl.load(stored + at))
    elif HOW == "add":
        target.atomic_add(corner, tl.load(stored + at))
    else:
        target.atomic_min(corner, tl.load(stored + at))


def try_block(dtype, block, how="store"):
    source, target = (torch.randint(-50, 50, [2 * n for n in block]).to(dtype) for _ in range(2))
    stored = torch.randint(-50, 50, block).to(dtype)
    loaded, wanted = torch.empty_like(stored), target.clone()
    place = tuple(slice(n, None) for n in block)
    combine = {"store": lambda _, new: new, "add": torch.add, "min": torch.minimum}[how]
    wanted[place] = combine(wanted[place], stored)
    first, second = (TensorDescriptor.from_tensor(x, list(block)) for x in (source, target))
    launch = compile_launch(exchange, 90, (1,), (first, loaded, second, stored), {"HOW": how})
    simulate(launch, 90, rf"bulk\.tensor\.{len(block)}d\.global" + rf"\S*{how}" * (how != "store"))
    assert torch.equal(loaded, source[place]) and torch.equal(target, wanted), block


@triton.jit
def exchange_rows(source, loaded, target, stored, rows, WIDTH: tl.constexpr):
    listed = tl.load(rows + tl.arange(0, 32))
    at = tl.arange(0, 32 * WIDTH).reshape(32, WIDTH)
    tl.store(loaded + at, source.gather(listed, WIDTH))
    target.scatter(tl.load(stored + at), listed, WIDTH)


def try_rows(width):
    source, stored = torch.randn(64, 2 * width), torch.randn(32, width)
    target, loaded = torch.zeros_like(source), torch.empty_like(stored)
    rows = torch.randperm(64)[:32].int()
    first, second = (TensorDescriptor.from_tensor(x, [1, width]) for x in (source, target))
    arguments = (first, loaded, second, stored, rows)
    launch = compile_launch(exchange_rows, 100, (1,), arguments, {"WIDTH": width})
    simulate(launch, 100, "(?s)gather4.*scatter4")
    assert torch.equal(loaded, source[rows, width:]) and torch.equal(target[rows, width:], stored)


def try_copies():
    for block in (
        (64,),
        (4, 64),
        (16, 8),
        (16, 16),
        (16, 32),
        (8, 128),
        (2, 8, 32),
        (2, 2, 2, 8, 16),
    ):
        try_block(torch.float16, block)
    for dtype in (torch.float32, torch.bfloat16, torch.int32):
        try_block(dtype, (8, 32), "add")
    try_block(torch.int32, (8, 32), "min")
    for width in (8, 16, 64):
        try_rows(width)


torch.manual_seed(0)
try_products()
try_copies()
