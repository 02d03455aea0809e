"""The simulator's instructions, against exact arithmetic and the formulas of NVIDIA's manual."""

import math
import operator
import re
from fractions import Fraction

import numpy as np
import pytest
import torch

from ptx_support import assemble, module, needs_ptxas, refusal, run, words
from simulator import Simulator, SimulatorError

COUNT = 256
# Exponent bits, mantissa bits, and the largest finite magnitude.
FORMATS = {
    "f64": (11, 52, 0x7FEFFFFFFFFFFFFF),
    "f32": (8, 23, 0x7F7FFFFF),
    "tf32": (8, 10, 0x3FBFF),
    "bf16": (8, 7, 0x7F7F),
    "f16": (5, 10, 0x7BFF),
    "e5m2": (5, 2, 0x7B),
    "e4m3": (4, 3, 0x7E),
}
INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
ROUNDINGS = ["rn", "rz", "rm", "rp"]


def bits_of(kind):
    return 8 if kind[0] == "e" else int(re.search(r"\d+", kind)[0])


def decode(kind, bits):
    if kind not in FORMATS:
        bits %= 1 << bits_of(kind)
        return bits - (bits >> (bits_of(kind) - 1) << bits_of(kind)) * (kind[0] == "s")
    e, m, largest = FORMATS[kind]
    magnitude, sign = bits % (1 << (e + m)), -1 if bits >> (e + m) & 1 else 1
    if magnitude > largest:
        return sign * math.inf if magnitude == largest + 1 and kind != "e4m3" else math.nan
    exponent, digits = divmod(magnitude, 1 << m)
    scale = max(exponent, 1) - (2 ** (e - 1) - 1) - m
    return sign * math.ldexp(digits + (exponent > 0) * (1 << m), scale)


def encode(kind, value, rounding="rn", finite=False):
    """Of an exact value that is neither zero nor NaN."""
    e, m, largest = FORMATS[kind]
    size, least = abs(Fraction(value)), 2 - 2 ** (e - 1)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), least)
    steps = size / Fraction(2) ** (exponent - m)
    away = rounding == ("rm" if value < 0 else "rp")
    nearest = {"rn": round(steps), "rna": math.floor(steps + Fraction(1, 2))}
    magnitude = nearest.get(rounding, math.ceil(steps) if away else math.floor(steps))
    magnitude += (exponent - least) << m
    if magnitude > largest:
        magnitude = largest + (not finite and (away or rounding in nearest))
    return magnitude | (value < 0) << (e + m)


def samples(kind, seed):
    """Bit patterns: edges, small numbers and random ones."""
    random, bits = np.random.default_rng(seed), bits_of(kind)
    top = 1 << (bits - 1)
    edges = [0, 1, 2, top - 1, top, top + 1, 2 * top - 1, bits - 1, bits, bits + 1]
    if kind in FORMATS:
        edges += [FORMATS[kind][2], FORMATS[kind][2] + 1]
        small = [encode(kind, Fraction(int(n) | 1, 2)) for n in random.integers(-40, 40, 40)]
        small += [encode(kind, float(x)) for x in random.normal(0, 30, 80)]
    else:
        small = [int(n) % (2 * top) for n in random.integers(-70, 70, 80)]
    wide = [int(n) >> (64 - bits) for n in random.integers(0, 2**64, COUNT, np.uint64)]
    chosen = (edges * 4 + small + wide)[:COUNT]
    return [chosen[i] for i in random.permutation(COUNT)]


def compute(instruction, result, kinds, inputs=None, chip="sm_90", seed=0):
    """Returns each thread's inputs and result, as bits. `instruction` may use {d}, {a}, {b}..."""
    inputs = inputs or [samples(kind, i) for i, kind in enumerate(kinds)]
    names = [{8: "%h", 16: "%h", 32: "%r", 64: "%d"}[bits_of(k)] for k in (result, *kinds)]
    names = [f"{name}{i}" for i, name in enumerate(names)]
    if "{d}" not in instruction:
        instruction += " " + ", ".join(names)
    body = "".join(
        f"mad.wide.u32 %d9, %t, 8, %a{i}; ld.b{bits_of(kind)} {names[i]}, [%d9];"
        for i, kind in enumerate(kinds, 1)
    )
    body += instruction.format(**dict(zip("dabce", names, strict=False)))
    body += f"; mad.wide.u32 %d9, %t, 8, %a0; st.b{bits_of(result)} [%d9], {names[0]};"
    arrays = [np.zeros(len(inputs[0]), np.uint64), *(np.array(x, np.uint64) for x in inputs)]
    run(body, *arrays, block=len(inputs[0]), chip=chip, seed=seed)
    return list(zip(zip(*inputs, strict=True), map(int, arrays[0]), strict=True))


def check(instruction, result, kinds, reference):
    """`reference` takes values and gives bits, or None where it has no opinion."""
    compared = 0
    for inputs, got in compute(instruction, result, kinds):
        want = reference(*map(decode, kinds, inputs))
        if want is not None:
            assert got == want % (1 << bits_of(result)), (instruction, [hex(x) for x in inputs])
            compared += 1
    assert compared > COUNT // 4


def quotient(a, b):
    return int(Fraction(a, b))


@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_arithmetic(kind):
    n = bits_of(kind)
    for name, reference in {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "mul.hi": lambda a, b: a * b >> n,
        "min": min,
        "max": max,
        "div": lambda a, b: quotient(a, b) if b else None,
        "rem": lambda a, b: a - b * quotient(a, b) if b else None,
    }.items():
        check(f"{name}.{kind}", kind, [kind] * 2, reference)
    check(f"mad.lo.{kind}", kind, [kind] * 3, lambda a, b, c: a * b + c)
    check(f"mad.hi.{kind}", kind, [kind] * 3, lambda a, b, c: (a * b >> n) + c)
    check(f"sad.{kind}", kind, [kind] * 3, lambda a, b, c: abs(a - b) + c)
    check(f"shr.{kind}", kind, [kind, "u32"], lambda a, b: a >> min(b, n))
    check(f"shl.b{n}", kind, [kind, "u32"], lambda a, b: a << min(b, n))
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        compare = f"setp.{name}.{kind} %p0, {{a}}, {{b}}; selp.u32 {{d}}, 1, 0, %p0"
        check(compare, "u32", [kind] * 2, getattr(operator, name))
    if n < 64:
        wide = f"{kind[0]}{2 * n}"
        check(f"mul.wide.{kind}", wide, [kind] * 2, operator.mul)
        check(f"mad.wide.{kind}", wide, [kind, kind, wide], lambda a, b, c: a * b + c)
    if kind[0] == "s":
        check(f"abs.{kind}", kind, [kind], abs)
        check(f"neg.{kind}", kind, [kind], operator.neg)


@pytest.mark.parametrize("n", [32, 64])
def test_bit_fields(n):
    u, s = f"u{n}", f"s{n}"
    check(f"popc.b{n}", "u32", [u], int.bit_count)
    check(f"clz.b{n}", "u32", [u], lambda a: n - a.bit_length())
    check(f"bfind.{s}", "u32", [s], lambda a: max(a, ~a).bit_length() - 1)
    check(f"brev.b{n}", u, [u], lambda a: int(f"{a:0{n}b}"[::-1], 2))

    def extract(a, start, length):
        return (a >> start % 256) % (1 << length % 256)

    def insert(a, b, start, length):
        field = ((1 << length % 256) - 1) << start % 256
        return b & ~field | a << start % 256 & field

    check(f"bfe.{u}", u, [u, "u32", "u32"], extract)
    check(
        f"bfe.{s}",
        s,
        [s, "u32", "u32"],
        lambda a, b, c: decode(f"s{c % 256}", extract(a, b, c)) if c % 256 else 0,
    )
    check(f"bfi.b{n}", u, [u, u, "u32", "u32"], insert)


def test_words_from_several():
    def permute(a, b, c):
        picked = [((b << 32 | a) >> 8 * (c >> 4 * i & 7)) & 255 for i in range(4)]
        picked = [255 * (x >> 7) if c >> 4 * i & 8 else x for i, x in enumerate(picked)]
        return int.from_bytes(bytes(picked), "little")

    three = ["u32"] * 3
    check("prmt.b32", "u32", three, permute)
    check("prmt.b32.f4e", "u32", three, lambda a, b, c: (b << 32 | a) >> 8 * (c % 4))
    check("lop3.b32 {d}, {a}, {b}, {c}, 0xca", "u32", three, lambda a, b, c: a & b | ~a & c)
    check("shf.l.wrap.b32", "u32", three, lambda a, b, c: (b << 32 | a) << c % 32 >> 32)
    check("shf.r.clamp.b32", "u32", three, lambda a, b, c: (b << 32 | a) >> min(c, 32))
    check("mov.b64 {d}, {{{a}, {b}}}", "u64", ["u32"] * 2, lambda a, b: b << 32 | a)
    check("mov.b32 {{_, {d}}}, {a}", "u16", ["u32"], lambda a: a >> 16)
    check(
        "add.cc.u32 %r9, {a}, {b}; addc.u32 {d}, {c}, 0",
        *("u32", three, lambda a, b, c: c + (a + b >> 32)),
    )
    check(
        "sub.cc.u32 %r9, {a}, {b}; subc.u32 {d}, {c}, 0", "u32", three, lambda a, b, c: c - (a < b)
    )
    check(
        "dp4a.s32.u32",
        *("u32", three),
        lambda a, b, c: c + sum(decode("s8", a >> i) * (b >> i & 255) for i in range(0, 32, 8)),
    )


def rounded(kind, function, rounding="rn", finite=False):
    def reference(*values):
        exact = function(*map(Fraction, values)) if all(map(math.isfinite, values)) else 0
        return encode(kind, exact, rounding, finite) if exact else None

    return reference


@pytest.mark.parametrize(
    ("kind", "rounding"),
    [*((k, r) for k in ("f32", "f64") for r in ROUNDINGS), ("f16", "rn"), ("bf16", "rn")],
)
def test_float_arithmetic(kind, rounding):
    functions = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    if bits_of(kind) > 16:
        functions["div"] = lambda a, b: b and a / b
    for name, function in functions.items():
        check(f"{name}.{rounding}.{kind}", kind, [kind] * 2, rounded(kind, function, rounding))
    fused = rounded(kind, lambda a, b, c: a * b + c, rounding)
    check(f"fma.{rounding}.{kind}", kind, [kind] * 3, fused)


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32", "f64"])
def test_float_comparisons(kind):
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)
        for suffix in ("", "u"):
            check(
                f"setp.{name}{suffix}.{kind} %p0, {{a}}, {{b}}; selp.u32 {{d}}, 1, 0, %p0",
                *("u32", [kind] * 2),
                lambda a, b, f=holds, u=suffix: bool(u) if a != a or b != b else f(a, b),
            )
    check(f"min.{kind}", kind, [kind] * 2, rounded(kind, min))
    check(f"max.{kind}", kind, [kind] * 2, rounded(kind, max))


@pytest.mark.parametrize("source", ["u8", "s8", *INTEGERS, "f16", "bf16", "f32", "f64"])
def test_conversions(source):
    for kind in ("f16", "bf16", "f32", "f64"):
        if source in FORMATS and bits_of(kind) >= bits_of(source):
            if bits_of(kind) > bits_of(source):
                check(f"cvt.{kind}.{source}", kind, [source], rounded(kind, Fraction))
            continue
        for mode in ROUNDINGS:
            check(f"cvt.{mode}.{kind}.{source}", kind, [source], rounded(kind, Fraction, mode))
    for kind in ("u8", "s8", *INTEGERS):
        high = (1 << bits_of(kind) - (kind[0] == "s")) - 1
        low = -high - 1 if kind[0] == "s" else 0

        def clamp(x, low=low, high=high):
            return max(low, min(x, high))

        if source not in FORMATS:
            check(f"cvt.{kind}.{source}", kind, [source], int)
            if bits_of(kind) < bits_of(source):
                check(f"cvt.sat.{kind}.{source}", kind, [source], clamp)
            continue
        for_nan = (source == "f64" or bits_of(kind) == 64) << bits_of(kind) - 1
        for mode, f in {"rni": round, "rzi": int, "rmi": math.floor, "rpi": math.ceil}.items():
            check(
                f"cvt.{mode}.{kind}.{source}",
                *(kind, [source]),
                lambda x, f=f, for_nan=for_nan, clamp=clamp: for_nan if x != x else f(clamp(x)),
            )


@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_fp8(kind):
    narrow = rounded(kind, Fraction, finite=True)
    check(
        f"cvt.rn.satfinite.{kind}x2.f32",
        *("u16", ["f32"] * 2),
        lambda a, b: None if None in (narrow(a), narrow(b)) else narrow(a) << 8 | narrow(b),
    )
    widened = compute(f"cvt.rn.f16x2.{kind}x2", "u32", ["u16"], [[x << 8 for x in range(256)]])
    got = [decode("f16", result >> 16) for _, result in widened]
    np.testing.assert_array_equal(got, [decode(kind, x) for x in range(256)])


def test_tf32():
    narrow = rounded("tf32", Fraction, "rna")
    check("cvt.rna.tf32.f32", "u32", ["f32"], lambda a: narrow(a) and narrow(a) << 13)


@pytest.mark.parametrize(
    ("instruction", "inputs", "want"),
    [
        ("min.f32", [0x80000000, 0], 0x80000000),
        ("max.f32", [0x80000000, 0], 0),
        ("min.f32", [0x7FC00000, 0x3F800000], 0x3F800000),
        ("min.NaN.f32", [0x7FC00000, 0x3F800000], 0x7FFFFFFF),
        ("max.f16x2", [0x7E003C00, 0x40004400], 0x40004400),
        ("min.xorsign.abs.f32", [0xC0000000, 0x3F800000], 0xBF800000),
        ("sub.f32", [0x7F800000, 0x7F800000], 0x7FFFFFFF),
        ("sub.rm.f32", [0x3F800000, 0x3F800000], 0x80000000),
        ("add.ftz.f32", [1, 1], 0),
        ("mul.ftz.f32", [0x80800000, 0x3F000000], 0x80000000),
        ("add.sat.f32", [0x3F800000, 0x3F800000], 0x3F800000),
        ("cvt.sat.f32.f32", [0x7FC00000], 0),
        ("cvt.rni.f32.f32", [0xBF000000], 0x80000000),
        ("cvt.rn.relu.f16x2.f32", [0xBF800000, 0x3F800000], 0x3C00),
        ("cvt.rn.satfinite.bf16x2.f32", [0xFF800000, 0x7FC00000], 0xFF7F7FFF),
        ("copysign.f32", [0x80000000, 0x3F800000], 0xBF800000),
        ("sqrt.rp.f32", [0x40000000], 0x3FB504F4),
        ("div.approx.f32", [0x7F000000, 0x7F000000], 0),
        ("ex2.approx.ftz.f32", [0xC3020000], 0),
        ("set.lt.f16x2.f16x2", [0x3C004000, 0x40003C00], 0x3C000000),
        ("add.sat.s32", [0x7FFFFFFF, 1], 0x7FFFFFFF),
    ],
)
def test_special_values(instruction, inputs, want):
    kinds = ["u32"] * len(inputs)
    assert compute(instruction, "u32", kinds, [[x] for x in inputs])[0][1] == want


@pytest.mark.parametrize(
    ("name", "exact", "relative", "absolute"),
    [
        ("ex2", np.exp2, 2**-22, 0),
        ("lg2", np.log2, 2**-22, 2**-22),
        ("rcp", np.reciprocal, 2**-23, 0),
        ("sqrt", np.sqrt, 2**-23, 0),
        ("rsqrt", lambda x: x**-0.5, 2**-22.9, 0),
        ("sin", np.sin, 0, 2**-20.5),
        ("cos", np.cos, 0, 2**-20.5),
        ("tanh", np.tanh, 2**-11, 0),
    ],
)
def test_approximations_err_only_with_a_seed_and_within_bounds(name, exact, relative, absolute):
    x = np.linspace(0.01, 6, 1024, dtype=np.float32)
    want = exact(x.astype(np.float64))

    def results(seed):
        found = compute(f"{name}.approx.f32", "f32", ["f32"], [x.view(np.uint32)], seed=seed)
        return np.array([bits for _, bits in found], np.uint32).view(np.float32)

    assert (results(0) == want.astype(np.float32)).all()
    assert (results(1) != results(0)).any()
    assert (abs(results(1) - want) <= np.maximum(relative * abs(want), absolute)).all()


LANES = np.arange(32)


@pytest.mark.parametrize(
    ("instruction", "want"),
    [
        ("shfl.sync.up.b32 %r0, %t, 3, 0, -1", np.where(LANES < 3, LANES, LANES - 3)),
        ("shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1", np.where(LANES % 8 > 4, LANES, LANES + 3)),
        ("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", LANES ^ 5),
        ("shfl.sync.idx.b32 %r0, %t, 18, 0x101f, -1", LANES // 16 * 16 + 2),
        ("shfl.sync.up.b32 %r1|%p1, %t, 3, 0, -1; selp.u32 %r0, 1, 0, %p1", LANES >= 3),
        ("vote.sync.ballot.b32 %r0, !%p0, -1", 0xFFFF0000),
        ("vote.sync.all.pred %p1, %p0, %r9; selp.u32 %r0, 1, 0, %p1", LANES < 16),
        ("vote.sync.any.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1", 1),
        ("redux.sync.add.u32 %r0, %t, %r9", np.where(LANES < 16, 120, 376)),
        ("neg.s32 %r1, %t; redux.sync.min.s32 %r0, %r1, -1", 2**32 - 31),
        ("and.b32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1", 0x55555555 << LANES % 2),
        ("mov.u32 %r0, 0; @%p0 activemask.b32 %r0", 0xFFFF * (LANES < 16)),
        ("mov.u32 %r0, %lanemask_lt", 2**LANES - 1),
        ("bar.red.and.pred %p1, 0, %p0; selp.u32 %r0, 1, 0, %p1", 0),
        ("{ .reg .b32 %t; mov.u32 %t, 9; bra L; L: } { bra L; trap; L: } mov.u32 %r0, %t", LANES),
    ],
)
def test_warp_instructions(instruction, want):
    out = words()
    halves = "setp.lt.u32 %p0, %t, 16; selp.b32 %r9, 0xffff, 0xffff0000, %p0;"
    run(f"{halves} {instruction}; st.u32 [%own], %r0;", out)
    assert (out == want).all()


@pytest.mark.parametrize(
    ("operation", "dtype", "start", "operand", "want"),
    [
        ("add.u32", np.uint32, 5, "%t", 501),
        ("max.s64", np.int64, -5, "-3", -3),
        ("min.u32", np.uint32, 7, "-1", 7),
        ("inc.u32", np.uint32, 0, "4", 2),
        ("dec.u32", np.uint32, 0, "4", 3),
        ("xor.b32", np.uint32, 9, "%t", 9),
        ("cas.b16", np.uint16, 1, "1, 8", 8),
        ("add.f32", np.float32, 2**24, "0f3F800000", 2**24),
        ("add.f32", np.float32, 0, "0f00000001", 0),
        ("add.f64", np.float64, 1, "0.5", 17),
        ("add.noftz.f16", np.float16, 2040, "%h1", 2048),
    ],
)
def test_atomics(operation, dtype, start, operand, want):
    cell, old = np.array([start], dtype), np.zeros(1, dtype)
    register = {2: "%h0", 4: "%r0", 8: "%d0"}[cell.itemsize]
    body = f"""mov.b16 %h1, 0x3c00; atom.global.{operation} {register}, [%a0], {operand};
    setp.eq.u32 %p0, %t, 0; @%p0 st.b{8 * cell.itemsize} [%a1], {register};"""
    run(body, cell, old)
    assert (old[0], cell[0]) == (start, want)


def registers(first, count, letter="r"):
    return "{" + ", ".join(f"%{letter}{first + i}" for i in range(count)) + "}"


@pytest.mark.parametrize(
    ("m", "k", "kind", "sums"),
    [
        (16, 8, "f16", "f32"),
        (16, 16, "f16", "f32"),
        (16, 16, "f16", "f16"),
        (16, 16, "bf16", "f32"),
        (16, 4, "tf32", "f32"),
        (16, 8, "tf32", "f32"),
        (8, 16, "s8", "s32"),
        (16, 32, "s8", "s32"),
        (16, 32, "u8", "s32"),
        (16, 32, "e4m3", "f32"),
        (16, 32, "e5m2", "f32"),
        (8, 4, "f64", "f64"),
        (16, 16, "f64", "f64"),
    ],
)
def test_mma(m, k, kind, sums):
    dtypes = {"f16": torch.half, "bf16": torch.bfloat16, "s8": torch.int8, "u8": torch.uint8}
    dtypes |= {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2, "s32": torch.int32}
    dtypes |= {"tf32": torch.float, "f32": torch.float, "f64": torch.double}
    random = np.random.default_rng(0)
    low, high = {"u8": (0, 256), "s8": (-128, 128)}.get(kind, (-7, 8))
    a, b, c = (random.integers(low, high, shape) for shape in ((m, k), (k, 8), (m, 8)))
    g, t = LANES[:, None] // 4, LANES[:, None] % 4
    packed, bands = max(1, 32 // bits_of(kind)), m // 8
    i = np.arange(m * k // 32)
    in_a = g + 8 * (i // packed % bands), (t + 4 * (i // packed // bands)) * packed + i % packed
    i = np.arange(k // 4)
    in_b = (t + 4 * (i // packed)) * packed + i % packed, g
    i = np.arange(m // 4)
    in_c = g + 8 * (i // 2), 2 * t + i % 2
    held = [
        torch.tensor(x).to(dtypes[name]).contiguous()
        for x, name in ((c[in_c], sums), (a[in_a], kind), (b[in_b], kind))
    ]
    letter, width = ("d", 8) if kind == "f64" else ("r", 4)
    body, lists = "", []
    for n, fragment in enumerate(held):
        count = fragment.nbytes // 32 // width
        body += f"mad.wide.u32 %a{n}, %t, {count * width}, %a{n};"
        for j in range(count):
            body += f"ld.b{8 * width} %{letter}{8 * n + j}, [%a{n}+{width * j}];"
        lists.append(registers(8 * n, count, letter))
    body += f"mma.sync.aligned.m{m}n8k{k}.row.col.{sums}.{kind}.{kind}.{sums} "
    body += ", ".join([*lists, lists[0]]) + ";"
    for j in range(held[0].nbytes // 32 // width):
        body += f"st.b{8 * width} [%a0+{width * j}], %{letter}{j};"
    counts = run(body, *held, chip="sm_90")
    assert (held[0].numpy() == (a @ b + c)[in_c]).all()
    assert (counts["matrix_instructions"], counts["matrix_multiply_adds"]) == (1, m * 8 * k)


@pytest.mark.parametrize("trans", ["", ".trans"])
def test_ldmatrix_and_stmatrix(trans):
    matrices = np.arange(256, dtype=np.uint16).reshape(4, 8, 8)
    held, back = np.zeros((32, 4, 2), np.uint16), np.zeros_like(matrices)
    four = registers(0, 4)
    body = "".join(f"mad.wide.u32 %a{i}, %t, 16, %a{i};" for i in range(3))
    body += f"""mad.lo.u32 %r9, %t, 16, %s; cp.async.cg.shared.global [%r9], [%a0], 16;
    cp.async.wait_all; bar.sync 0; ldmatrix.sync.aligned.m8n8.x4{trans}.shared.b16 {four}, [%r9];
    st.v4.u32 [%a1], {four}; stmatrix.sync.aligned.m8n8.x4{trans}.shared.b16 [%r9+512], {four};
    bar.sync 0; ld.shared.v4.u32 {four}, [%r9+512]; st.v4.u32 [%a2], {four};"""
    run(body, matrices, held, back, chip="sm_90")
    rows = matrices.transpose(0, 2, 1) if trans else matrices
    assert (held == rows.reshape(4, 32, 2).transpose(1, 0, 2)).all()
    assert (back == matrices).all()


def test_a_short_copy_fills_with_zeros():
    source, out = np.arange(1, 6, dtype=np.uint8), np.ones(16, np.uint8)
    body = """cp.async.cg.shared.global [%s], [%a0], 16, 5; cp.async.wait_all;
    ld.shared.v2.u64 {%d0, %d1}, [%s]; st.v2.u64 [%a1], {%d0, %d1};"""
    run(body, source, out, block=1)
    assert list(out) == [1, 2, 3, 4, 5] + [0] * 11


def test_printing():
    text = ", ".join(map(str, b"%d %5.2f %llx %.2s %% %n\n\0"))
    before = f""".global .b8 format[] = {{{text}}};
    .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);"""
    body = """.local .align 8 .b8 values[32]; mov.u64 %d0, format; cvta.local.u64 %d1, values;
    st.u32 [%d1], %t; st.f64 [%d1+8], 1.5; st.u64 [%d1+16], 0xabcdef01234; st.u64 [%d1+24], %d0;
    call (%r0), vprintf, (%d0, %d1);"""
    simulator = Simulator()
    simulator.run(simulator.load(module(body, before=before), "k"), [words()], block=2)
    assert simulator.printed == "0  1.50 abcdef01234 %d % %n\n1  1.50 abcdef01234 %d % %n\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("add.u32 %r0, %r1;", "does not take 2 operands"),
        ("add.rn.u32 %r0, %r1, %r2;", "modifiers or types"),
        ("addition.u32 %r0, %r1, %r2;", "no instruction"),
        ("add.u32 %r0, %r1, %d2;", "%d2 is .b64, but this operand is .u32"),
        ("add.u32 %r0, %r1, %r32;", "%r32 is not declared"),
        ("add.f32 %r0, %r1, 1;", "cannot be a .f32"),
        ("add.bf16 %h0, %h1, %h2;", "sm_80 has no `add.bf16`"),
        ("wgmma.fence.sync.aligned;", "sm_80 has no"),
        ("wgmma.mma_async.sp.sync.aligned;", "not simulated"),
        ("{ L: } bra L;", "L is not a label"),
        ("{" * 200 + "}" * 200, "nests more than 100 deep"),
        ("mov.u32 %r0, " + "-" * 200 + "1;", "nests more than 100 deep"),
        ("mov.u32 %r0, é;", "ASCII"),
    ],
)
def test_bad_ptx(body, reason):
    error = refusal(run, body, words())
    assert (error.error, error.rule, error.report.ptx_line) == ("CUDA_ERROR_INVALID_PTX", "ptx", 12)
    assert reason in str(error)


def test_recursion_is_refused():
    error = refusal(run, "call f;", words(), before=".func f() { call f; }")
    assert "recursion is not simulated" in str(error)


def test_ptx_that_is_cut_short_anywhere():
    simulator = Simulator()
    ptx = module("L: @%p0 ld.v2.u32 {%r0, %r1}, [%a0+-8]; /* */", before='.file 1 "a"').rstrip()
    errors = {refusal(simulator.load, ptx[:end], "k").error for end in range(len(ptx))}
    assert errors == {"CUDA_ERROR_INVALID_PTX", "CUDA_ERROR_NOT_FOUND"}


PROBES = [
    "min.xorsign.abs.f32 %r0, %t, %t;",
    "cvt.rn.satfinite.e4m3x2.f32 %h0, %t, %t;",
    "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32 "
    "{%r0, %r1, %r2, %r3}, {%t, %t, %t, %t}, {%t, %t}, {%t, %t, %t, %t};",
    "add.bf16 %h0, %h1, %h1;",
    "fma.rn.bf16 %h0, %h1, %h1, %h1;",
    "setp.lt.bf16 %p0, %h1, %h1;",
    "cvt.rn.bf16.s32 %h0, %t;",
    "cvt.rm.bf16.f32 %h0, %t;",
    "atom.global.add.noftz.bf16 %h0, [%a0], %h1;",
    "red.global.add.v2.f32 [%a0], {%t, %t};",
    "add.s16x2 %r0, %t, %t;",
    "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%s], {%t};",
    "wgmma.fence.sync.aligned;",
    "wgmma.mma_async.sync.aligned.m64n8k32.f16.e4m3.e5m2 {%r0, %r1}, %a0, %a0, 1, 1, 1;",
    "cvt.rn.tf32.f32 %r0, %t;",
    "cvt.rn.satfinite.tf32.f32 %r0, %t;",
    "elect.sync %r0|%p0, -1;",
    "fence.acq_rel.cluster;",
    "fence.proxy.async;",
    "mbarrier.test_wait.parity.shared.b64 %p0, [%s], 0;",
    "mbarrier.try_wait.parity.shared.b64 %p0, [%s], 0;",
    "mbarrier.arrive.shared.b64 %d0, [%s], 2;",
    "cp.async.mbarrier.arrive.noinc.shared.b64 [%s];",
    "cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], 16;",
    "cp.async.bulk.tensor.2d.tile::gather4.shared::cta.global.mbarrier::complete_tx::bytes "
    "[%s], [%a0, {%t, %t, %t, %t, %t}], [%s];",
    "cp.async.bulk.tensor.2d.tile::gather4.shared::cluster.global.mbarrier::complete_tx::bytes "
    "[%s], [%a0, {%t, %t, %t, %t, %t}], [%s];",
    "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group "
    "[%a0, {%t, %t, %t, %t, %t}], [%s];",
    "tensormap.replace.tile.rank.global.b1024.b32 [%a0], 1;",
    "fence.proxy.tensormap::generic.release.gpu;",
    "setmaxnreg.dec.sync.aligned.u32 24;",
    "griddepcontrol.wait;",
    "add.f32x2 %d0, %a0, %a0;",
    "min.f32 %r0, %t, %t, %t;",
    "ld.global.v4.b64 {%d0, %d1, %d2, %d3}, [%a0];",
    "cvt.rn.satfinite.e2m1x2.f32 %q0, %t, %t;",
    "redux.sync.min.f32 %r0, %t, -1;",
]
TARGETS = ["80", "86", "87", "88", "89", "90a", "100a", "103a", "110a", "120a", "121a", "121"]


@needs_ptxas
@pytest.mark.parametrize("target", TARGETS)
def test_each_chip_has_the_instructions_that_ptxas_gives_it(target, tmp_path):
    target = f"sm_{target}"
    ptx = module("\n".join(PROBES), target=target)
    log = assemble(ptx, tmp_path, target).stderr
    if "fatal" in log and not re.search(r"line \d+; error", log):
        pytest.skip(f"this ptxas is too old for PTX 9.0 and {target}")
    lines = ptx.splitlines()
    by_ptxas = {lines[int(n) - 1] for n in re.findall(r"line (\d+); error", log)}
    simulator, by_simulator = Simulator(target), set()
    for probe in PROBES:
        try:
            simulator.load(module(probe, target=target), "k")
        except SimulatorError:
            by_simulator.add(probe)
    assert by_simulator == by_ptxas
