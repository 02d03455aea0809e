"""Users' own PTX and scalar code beside the back end's, in the simulator."""

import numpy as np
import pytest
import triton
import triton.language as tl

pytestmark = pytest.mark.cpu_only  # they choose their own chips


def with_usual_names(x, out):
    i = tl.arange(0, 128)
    doubled = tl.inline_asm_elementwise(
        ".reg .b32 %r<99>; .reg .b64 %rd<99>; .reg .pred %p<9>; "
        "ld.global.b32 %r0, [$1]; add.s32 $0, %r0, %r0;",
        "=r,l",
        [x + i],
        tl.int32,
        is_pure=True,
        pack=1,
    )
    tl.store(out + i, doubled)


def test_assembly_may_declare_the_usual_register_names(simulated):
    x, out = np.arange(128, dtype=np.int32), np.zeros(128, np.int32)
    simulated("sm_80", with_usual_names)[(1,)](x, out)
    np.testing.assert_array_equal(out, 2 * x)


def loaded_in_pairs(x, out, IS_PURE: tl.constexpr):
    at = tl.arange(0, 3)[:, None] * 10 + tl.arange(0, 10)[None, :]
    loaded = tl.inline_asm_elementwise(
        "ld.global.b32 $0, [$2]; ld.global.b32 $1, [$3];",
        "=r,=r,l,l",
        [x + at],
        tl.int32,
        is_pure=IS_PURE,
        pack=2,
    )
    tl.store(out + at, loaded)


def test_assembly_sees_no_address_of_the_padding(simulated):
    x, out = np.arange(30, dtype=np.int32), np.zeros(30, np.int32)
    simulated("sm_80", loaded_in_pairs)[(1,)](x, out, True)
    np.testing.assert_array_equal(out, x)


def test_packed_assembly_with_effects_is_refused_on_padding(simulated):
    x = np.zeros(30, np.int32)
    with pytest.raises(triton.CompilationError, match="needs lengths that are powers of two"):
        simulated("sm_80", loaded_in_pairs)[(1,)](x, x.copy(), False)


def by_thread(out):
    thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, True, 1)
    steps = 0
    while steps < thread % 3:
        steps += 1
    tl.store(out + tl.arange(0, 128), steps)


def test_threads_may_part_on_a_scalar_from_assembly(simulated):
    out = np.zeros(128, np.int32)
    simulated("sm_80", by_thread)[(1,)](out, num_warps=4)
    np.testing.assert_array_equal(out, np.arange(128) % 3)


@triton.jit
def common_divisor(a, b):
    while a != b:  # never ends if just one is zero
        a, b = tl.minimum(a, b), tl.abs(a - b)
    return a


def row_divisors(x, out):
    rows, columns = tl.arange(0, 3), tl.arange(0, 4)
    tile = tl.load(x + rows[:, None] * 4 + columns[None, :]) + 6 * columns[None, :]
    tl.store(out + rows, tl.reduce(tile, 1, common_divisor))


def test_a_combiner_with_a_loop_does_not_run_on_padding(simulated):
    x, out = np.repeat(np.array([[6], [4], [9]], np.int32), 4, 1), np.zeros(3, np.int32)
    simulated("sm_80", row_divisors)[(1,)](x, out)
    assert out.tolist() == [6, 2, 3]
