"""Triton's rules that are easy to get wrong, and our answers where it gives none."""

import numpy as np
import pytest
from numpy import (
    bool_,
    float16,
    float32,
    float64,
    inf,
    int8,
    int32,
    int64,
    nan,
    uint8,
    uint32,
    uint64,
)

import tilewright
import tilewright.language as tl
from snippets import check, evaluate, kernel_of
from tilewright.compiler.errors import CompilationError

TYPES = {
    "b": "int1", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u32": "uint32", "u64": "uint64",
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64",
}  # fmt: skip
TILES = "".join(f"{name} = tl.full((2,), 1, tl.{dtype})\n" for name, dtype in TYPES.items())

RESULT_TYPES = {
    # Promotion
    "f64 + f32": "f64",
    "f16 + f32": "f32",
    "bf16 + f16": "f16",
    "bf16 + bf16": "bf16",
    "bf16 + i8": "f32",
    "f16 + i64": "f16",
    "i8 + i8": "i8",
    "b + b": "b",
    "b + i8": "i8",
    "i8 + u8": "u8",
    "i16 + u8": "i16",
    "i32 + u32": "u32",
    "i64 + u32": "i64",
    "f16 / f16": "f32",
    "bf16 % bf16": "f32",
    "i64 / i64": "f32",
    # Literals
    "b + (2**31 - 1)": "i32",
    "b + 2**31": "u32",
    "b + 2**32": "i64",
    "b + (-(2**31) - 1)": "i64",
    "b + 2**63": "u64",
    "i8 + 1.0": "f32",
    "i8 + 1e-40": "f64",
    "i8 + 1e39": "f64",
    "i8 + 1": "i8",
    "f16 * 0.1": "f16",
    "bf16 + 1": "bf16",
    "f16 / 2": "f32",
    "tl.where(b, f16, 0.0)": "f16",
    "tl.maximum(f16, 0.0)": "f32",
    "tl.minimum(i8, 0)": "i32",
    # Reductions
    "tl.sum(i8)": "i32",
    "tl.sum(u8)": "u32",
    "tl.sum(b)": "u32",
    "tl.sum(f16)": "f16",
    "tl.sum(bf16)": "bf16",
    "tl.sum(i8, dtype=tl.int64)": "i64",
    "tl.max(u8)": "i32",
    "tl.min(f16)": "f32",
    "tl.max(f16, 0, return_indices=True)[0]": "f16",
    "tl.max(i8, 0, return_indices=True)[0]": "i8",
    "tl.min(bf16, 0, return_indices=True)[0]": "f32",
    "tl.argmax(f64, 0)": "i32",
    "tl.cumsum(bf16)": "f32",
    "tl.maximum(bf16, bf16)": "f32",
    # Products
    "tl.dot(i8[:, None], i8[None, :])": "i32",
    "tl.dot(f16[:, None], f16[None, :])": "f32",
    "tl.dot(f16[:, None], f16[None, :], out_dtype=tl.float16)": "f16",
    "tl.dot(bf16[:, None], bf16[None, :])": "f32",
    "tl.dot(f64[:, None], f64[None, :])": "f64",
}


def compile_with_tiles(code):
    kernel_of(["n"], TILES + code)[(1,)](2)


@pytest.mark.parametrize("code", RESULT_TYPES)
def test_result_type(code):
    compile_with_tiles(f"tl.static_assert(({code}).dtype == {RESULT_TYPES[code]}.dtype)")


def test_a_wrong_result_type_would_be_noticed():
    with pytest.raises(CompilationError):
        compile_with_tiles("tl.static_assert((i8 + i8).dtype == i32.dtype)")


@pytest.mark.parametrize(
    "code",
    [
        "i32 / u32",
        "i32 // u32",
        "u8 % i8",
        "i8 + 300",
        "u32 + -1",
        "tl.where(b, i8, 128)",
        "f32 // f32",
        "f32 ** 2",
        "tl.dot(f16[:, None], f16[None, :], out_dtype=tl.bfloat16)",
        "for i in range(n):\n    inner = i\ninner + 1",
        "if n > 0:\n    one_arm = n\none_arm + 1",
        "for i in range(n):\n    f16 = f16 + f32",
        "for i in range(n):\n    f32 = f32[:, None]",
        "if n > 0:\n    i8 = i32\ni8 + 1",
    ],
)
def test_refused(code):
    with pytest.raises(CompilationError):
        compile_with_tiles(code)


def test_narrow_integers_wrap():
    check("x + x", int8([-56, 0]), x=int8([100, -128]))
    check("x + x", bool_([False, False]), x=bool_([True, False]))
    check("x + 1 > x", bool_([False, True]), x=int32([2**31 - 1, 5]))


def test_a_comparison_types_its_literal_first():
    check("x < 300", bool_([True, True]), x=int8([127, -1]))
    check("x == 0.1", bool_([False]), x=float16([0.1]))


def test_a_constant_zero_keeps_its_sign():
    check("x * -0.0", float32([-0.0, 0.0]), x=float32([1, -1]))
    check("x + 0.0", float32([0.0]), x=float32([-0.0]))
    check("0.0 - x", float32([0.0, 0.0]), x=float32([0.0, -0.0]))


def test_special_values_survive_folding():
    x = float32([inf, nan, 1])
    check("x - x", float32([nan, nan, 0]), x=x)
    check("x * 0.0", float32([nan, nan, 0]), x=x)
    check("x == x", bool_([True, False, True]), x=x)


def test_assignment_makes_a_tensor():
    check("c = 1.0\nx + c", float32([3]), x=float16([2]))
    check("c: tl.constexpr = 1.0\nx + c", float16([3]), x=float16([2]))


def test_division_truncates_on_tensors_and_floors_on_constants():
    x = int32([-7, 7])
    check("x // 2", int32([-3, 3]), x=x)
    check("x % -2", int32([-1, 1]), x=x)
    check("x * 0 + -7 // 2", int32([-4, -4]), x=x)
    check("x * 0 + -7 % 2", int32([1, 1]), x=x)
    check("x % 2.0", float32([-1.5, 1.5]), x=float32([-7.5, 7.5]))


@pytest.mark.parametrize("dtype", [int8, int32, int64])
def test_integer_division_never_traps(dtype):
    lowest = np.iinfo(dtype).min
    x, y = dtype([5, lowest, 7]), dtype([0, -1, 2])
    check("x // y", dtype([0, lowest, 3]), x=x, y=y)
    check("x % y", dtype([0, 0, 1]), x=x, y=y)


def test_long_shifts_empty_the_value():
    count = int32([31, 32, 100, -1])
    check("x << count", int32([-(2**31), 0, 0, 0]), x=int32(1), count=count)
    check("x >> count", int32([-1, -1, -1, -1]), x=int32(-8), count=count)
    check("x >> count", uint32([1, 0, 0, 0]), x=uint32(2**31), count=count)


@pytest.mark.parametrize(
    "expected",
    [
        int32(5),
        int32(-(2**31)),
        int64(2**31),
        int64(-(2**63)),
        uint64(2**63),
        float32(0.1),
        bool_(True),
    ],
    ids=repr,
)
def test_type_of_an_argument(expected):
    check("n", expected, n=expected.item())


def test_an_argument_of_one_is_a_constant():
    check("x + n", int8([3]), x=int8([2]), n=1)
    check("x + n", int32([4]), x=int8([2]), n=2)


def test_none_is_a_constant():
    check("x if n is None else x + n", int8([2]), x=int8([2]), n=None)


def test_an_annotation_types_an_argument():
    out = np.zeros(1)
    kernel_of(["out", "x: tl.float64"], "tl.store(out, x)")[(1,)](out, 0.1)
    assert out[0] == 0.1


def test_masked_lanes_read_zero_or_other():
    load = "i = tl.arange(0, 3)\ntl.load(x_ptr + i, i < 1{})"
    x = int32([5, 6, 7])
    check(load.format(""), int32([5, 0, 0]), x=x)
    check(load.format(", other=-2.9"), int32([5, -2, -2]), x=x)
    check(load.format(", other=i * 10"), int32([5, 10, 20]), x=x)


def test_a_bool_in_memory_is_any_nonzero_byte():
    check("x.to(tl.int32)", int32([0, 1, 1, 1]), x=uint8([0, 1, 2, 128]).view(bool_))


def test_a_store_casts():
    code = "tl.store(x_ptr + tl.arange(0, 2), y)\ntl.load(x_ptr + tl.arange(0, 2))"
    check(code, int8([2, -3]), x=int8([0, 0]), y=float32([2.9, -3.9]))
    check(code, bool_([True, False]), x=bool_([False, True]), y=int32([256, 0]))


def test_a_narrow_offset_is_extended_by_its_own_sign():
    x = np.arange(256, dtype=int32)
    check("tl.load(x_ptr + i)", int32([200, 255]), x=x, i=uint8([200, 255]))
    check("tl.load(x_ptr + 128 + i)", int32([0, 127]), x=x, i=int8([-128, -1]))


@pytest.mark.parametrize("shift", [-17, -1, 0, 1, 17])
def test_a_load_is_whole_before_a_store_begins(shift):
    memory = np.arange(300, dtype=float32)
    expected = memory.copy()
    expected[20 + shift : 276 + shift] = memory[20:276] * 2
    kernel = kernel_of(["x", "y"], "i = tl.arange(0, 256)\ntl.store(y + i, tl.load(x + i) * 2)")
    kernel[(1,)](memory[20:276], memory[20 + shift : 276 + shift])
    np.testing.assert_array_equal(memory, expected)


def test_a_loaded_tile_outlives_a_store():
    x = np.arange(100, dtype=int32)
    check("tl.store(x_ptr + tl.arange(0, 100), 0)\nx + tl.sum(x)", x + int32(4950), x=x)


def test_constant_control_flow_opens_no_scope():
    check("if True:\n    y = x + 1\nelse:\n    y = tl.no_such_name(x)\ny", int32(3), x=int32(2))
    check("for i in tl.static_range(3):\n    y = x + i\ny", int32(4), x=int32(2))


@tilewright.jit
def mark(pointer):
    tl.store(pointer, 9)
    return tl.load(pointer) > 0


def test_logic_on_tensors_runs_both_sides():
    check("y = x < 0 and mark(x_ptr)\ntl.load(x_ptr)", int32(9), x=int32(2), mark=mark)


def test_min_and_max_ignore_nan():
    x, y = float32([nan, 1, nan, 4]), float32([2, nan, nan, 3])
    check("tl.maximum(x, y)", float32([2, 1, nan, 4]), x=x, y=y)
    check("tl.minimum(x, y)", float32([2, 1, nan, 3]), x=x, y=y)
    check("tl.maximum(x, y, tl.PropagateNan.ALL)", float32([nan, nan, nan, 4]), x=x, y=y)
    check("tl.max(x)", float32(4), x=x)
    check("tl.min(x)", float32(1), x=x)
    check("tl.max(x)", float32(nan), x=np.full(40, nan, float32))


@pytest.mark.parametrize("operator", ["<", "<=", ">", ">=", "==", "!="])
def test_only_inequality_is_true_of_nan(operator):
    x, y = float32([nan, 1, nan]), float32([1, nan, nan])
    check(f"x {operator} y", np.full(3, operator == "!="), x=x, y=y)


def test_argmax_takes_the_first_tie_and_skips_nan():
    x = np.tile(float32([nan, 1, 7, nan, 7, 1]), 20)
    check("tl.argmax(x, 0)", int32(2), x=x)
    check("tl.argmin(x, 0)", int32(1), x=x)
    check("tl.argmax(x, 0)", int32(1), x=float32([nan, -inf, nan]))


@pytest.mark.parametrize("dtype", [int8, uint8, int32, uint32, int64, uint64])
def test_float_to_integer_truncates_and_saturates(dtype):
    limits = np.iinfo(dtype)
    expected = dtype([2, 0, limits.max, limits.min, limits.max, 0])
    check(f"x.to(tl.{limits.dtype})", expected, x=float32([2.9, -0.9, 1e30, -inf, inf, nan]))


def test_narrowing_rounds_once_to_nearest_even():
    check("x.to(tl.float16)", float16([2048, 2052, inf]), x=float32([2049, 2051, 65520]))
    check("x.to(tl.float16)", float16([2050]), x=float64([2049 + 1e-9]))
    check("x.to(tl.bfloat16).to(tl.float32)", float32([256, 260]), x=float32([257, 259]))
    check("x.to(tl.bfloat16).to(tl.float32)", float32([258]), x=float64([257 + 1e-9]))


def test_dot_of_singles_keeps_every_bit():
    x = np.full((16, 16), 1 + 2**-20, float32)
    check("tl.dot(x, y)", x, x=x, y=np.eye(16, dtype=float32))


def test_without_fusion_a_dot_is_complete_before_it_is_added():
    code = """p = x + tl.arange(0, 4)[:, None] * 4 + tl.arange(0, 4)[None, :]
ones = tl.full((4, 4), 1, tl.float32)
tl.store(p, tl.load(p) + tl.dot(ones, ones))"""
    x = np.full((4, 4), 2**24, float32)
    kernel_of(["x"], code)[(1,)](x, enable_fp_fusion=False)
    assert np.all(x == 2**24 + 4)


def test_assertions_are_off_without_debug():
    check("tl.device_assert(x < 0, 'no')\nassert x < 0\nx", int32(2), x=int32(2))


def philox(seed, counter):
    key, words = [seed % 2**32, seed >> 32], [counter % 2**32, counter >> 32, 0, 0]
    for _ in range(10):
        (high0, low0), (high2, low2) = (
            divmod(words[0] * 0xD2511F53, 2**32),
            divmod(words[2] * 0xCD9E8D57, 2**32),
        )
        words = [high2 ^ words[1] ^ key[0], low2, high0 ^ words[3] ^ key[1], low0]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return words


def test_philox_gives_its_published_answer():
    expected = uint32([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
    assert philox(0, 0) == expected.tolist()
    for word in range(4):
        check(f"tl.philox(0, z, z, z, z)[{word}]", expected[word], z=uint32(0))


@pytest.mark.parametrize("offsets", [int32([0, 1, 99999]), int64([5, 2**40 + 3])], ids=["32", "64"])
def test_rand_matches_bit_for_bit(offsets):
    seed = 2**35 + 11
    words = uint32([philox(seed, int(offset))[0] for offset in offsets]).view(int32)
    expected = np.where(words < 0, ~words, words).astype(float32) * float32(4.6566127342e-10)
    check("tl.rand(seed, offsets)", expected, seed=seed, offsets=offsets)


@pytest.mark.parametrize(
    ("name", "stored"), [("add", [-3, 1]), ("max", [-1, 3]), ("min", [-2, -2]), ("xchg", [-1, -2])]
)
@pytest.mark.parametrize("dtype", [int32, float32, float64])
def test_an_atomic_gives_the_old_value(name, stored, dtype):
    code = f"p = x_ptr + tl.arange(0, 2)\nold = tl.atomic_{name}(p, y)\ntl.join(old, tl.load(p))"
    check(code, dtype([[-2, stored[0]], [3, stored[1]]]), x=dtype([-2, 3]), y=dtype([-1, -2]))


def test_colliding_atomics_each_take_effect():
    old = evaluate(
        "tl.atomic_add(x_ptr + tl.zeros((40,), tl.int32), 1)", np.zeros(40, int32), x=int32(0)
    )
    assert sorted(old) == list(range(40))


@tilewright.jit
def count_under_lock(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total) + 1)
    tl.atomic_xchg(lock, 0)


def test_a_lock_excludes():
    lock, total = np.zeros(1, int32), np.zeros(1, int32)
    count_under_lock[(5000,)](lock, total)
    assert (lock[0], total[0]) == (0, 5000)


@tilewright.jit
def look_back(flags, sums):
    program = tl.program_id(0)
    before = 0
    if program > 0:
        while tl.atomic_add(flags + program - 1, 0) == 0:
            pass
        before = tl.load(sums + program - 1)
    tl.store(sums + program, before + program)
    tl.atomic_xchg(flags + program, 1)


def test_a_program_may_wait_for_an_earlier_one():
    flags, sums = np.zeros(300, int32), np.zeros(300, int32)
    look_back[(300,)](flags, sums)
    np.testing.assert_array_equal(sums, np.arange(300).cumsum())


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_a_huge_integer_rounds_to_bfloat16_once(dtype):
    tie = (1 << 62) + (1 << 54)
    x = np.array([tie - 1, tie, tie + 1, 257], dtype)
    nearest = np.array([1 << 62, 1 << 62, (1 << 62) + (1 << 55), 256], np.float32)
    check("x.to(tl.bfloat16).to(tl.float32)", nearest, x=x)
    if dtype is np.int64:
        check("x.to(tl.bfloat16).to(tl.float32)", -nearest, x=-x)


@tilewright.jit
def plus(a, b):
    return a + b


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(1 << 15, 16), (16, 1 << 15)])
def test_a_long_sum_of_narrow_floats_does_not_stall(dtype, shape):
    code = f"tl.reduce(x.to(tl.{dtype}), {np.argmax(shape)}, plus).to(tl.float32)"
    check(code, np.full(16, 1 << 15, np.float32), x=np.ones(shape, np.float32), plus=plus)


def test_a_running_sum_of_float16_is_rounded_once():
    x = np.ones((3000, 16), np.float16)
    check("tl.cumsum(x, 0)", x.cumsum(0, float32).astype(float16), x=x)
