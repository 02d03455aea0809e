"""The parts of wgmma that real Triton's PTX does not reach, against the manual."""

import numpy as np
import pytest

from ptx_support import module, refusal, run
from simulator import Simulator

SHARED_BYTES = 16384
COLUMNS = 16
SWIZZLES = {16: 0, 128: 1, 64: 2, 32: 3}
SUMS = [f"%r{16 + i}" for i in range(COLUMNS // 2)]


def multiply(memory, shape_and_types, descriptors, constants, first_sum=0, seed=0):
    """Copies `memory` to shared memory, and returns the sums as 32-bit words."""
    body = "".join(
        f"ld.global.u32 %r0, [%own+{at}]; st.shared.u32 [%own_s+{at}], %r0;"
        for at in range(0, SHARED_BYTES, 512)
    )
    body += "fence.proxy.async; bar.sync 0; shr.u32 %r1, %s, 4; cvt.u64.u32 %d0, %r1;"
    body += "".join(f"add.u64 %d{1 + i}, %d0, {bits};" for i, bits in enumerate(descriptors))
    body += "".join(f"mov.u32 {register}, {first_sum};" for register in SUMS)
    body += f"""wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.{shape_and_types} {{{", ".join(SUMS)}}}, %d1, %d2, {constants};
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
        mad.wide.u32 %d3, %t, 32, %a1;"""
    body += "".join(f"st.global.u32 [%d3+{4 * i}], {name};" for i, name in enumerate(SUMS))
    out = np.zeros((4, 8, 4, 2, 2, 2), np.int32)  # warp, row, lane, tile, band, column
    run(body, memory, out, chip="sm_90", block=128, shared=SHARED_BYTES, seed=seed)
    return out.transpose(0, 4, 1, 3, 2, 5).reshape(64, COLUMNS)


def place(memory, matrix, start, line, is_k_major):
    """Lays out rows of 16 halves by the manual's table. Returns the descriptor."""
    row, k = np.indices(matrix.shape)
    if is_k_major:
        leading, stride = 128, max(256, 8 * line)
        offset = row // 8 * stride + row % 8 * line + 2 * k % line + 2 * k // line * leading
    else:
        along, across = 16 * line, 8 * line
        leading, stride = (across, along) if line == 16 else (along, across)
        offset = 2 * row // line * along + 2 * row % line + k // 8 * across + k % 8 * line
    offset ^= offset // 128 % (line // 16) * 16
    memory[(start + offset) // 2] = matrix
    fields = [(start >> 4, 0), (leading >> 4, 16), (stride >> 4, 32), (SWIZZLES[line], 62)]
    return sum(value << at for value, at in [*fields, (start >> 7 & 7, 49)])


@pytest.mark.parametrize("line", SWIZZLES)
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(("sign", "start"), [(1, 8192), (-1, 8192 + 384)])
def test_every_swizzle_major_and_base_offset(line, transposed, sign, start):
    a, b = np.split(np.random.default_rng(0).integers(-9, 10, (64 + COLUMNS, 16)), [64])
    memory = np.zeros(SHARED_BYTES // 2, np.float16)
    descriptors = (
        place(memory, a, 0, line, transposed),
        place(memory, b, start, line, not transposed),
    )
    constants = f"0, 1, {sign}, {1 - transposed}, {transposed}"
    got = multiply(memory, "m64n16k16.f32.f16.f16", descriptors, constants, first_sum=0x7FFFFFFF)
    assert (got.view(np.float32) == sign * a @ b.T).all()


@pytest.mark.parametrize(
    ("types", "want"),
    [
        ("s32.u8.u8", -(2**31) + 32 * 255 * 255 - 1),
        ("s32.u8.u8.satfinite", 2**31 - 1),
        ("s32.s8.u8", 2**31 - 1 - 32 * 255),
    ],
)
def test_integer_sums_wrap_or_saturate(types, want):
    memory = np.full(SHARED_BYTES, 255, np.uint8)
    assert (multiply(memory, f"m64n16k32.{types}", (0, 0), "1", 2**31 - 1) == want).all()


@pytest.mark.parametrize(("seed", "want"), [(0, 2**20 + 32), (1, 2**20)])
def test_a_seed_cuts_sums_of_fp8_products(seed, want):
    ones, large = np.full(SHARED_BYTES, 0x38, np.uint8), np.float32(2**20).view(np.int32)
    got = multiply(ones, "m64n16k32.f32.e4m3.e4m3", (0, 0), "1, 1, 1", large, seed)
    assert (got.view(np.float32) == want).all()


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        ("m64n12k16.f16.f16.f16 {%r0, %r1, %r2}, %d0, %d0, 1, 1, 1, 0, 0", "no shape"),
        ("m64n8k16.f32.f16.f16 {%r0, %r1}, %d0, %d0, 1, 1, 1, 0, 0", "every two columns"),
        ("m64n8k32.f16.e4m3.e4m3 {%r0, %r1}, %d0, %d0, 1, 1, 1, 0, 1", "does not take 8"),
        ("m64n8k8.f16.f16.f16 {%r0, %r1}, %d0, %d0, 1, 1, 1, 0, 0", "does not know together"),
    ],
)
def test_malformed_instructions_are_refused(instruction, message):
    ptx = module(f"wgmma.mma_async.sync.aligned.{instruction};", target="sm_90a")
    assert message in str(refusal(Simulator("sm_90").load, ptx, "k"))
