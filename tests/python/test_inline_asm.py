"""Emulated PTX, against each instruction's definition written with Python's numbers."""

import numpy as np
import pytest
import triton

from snippets import check, evaluate, type_name

WORDS = np.random.default_rng(0).integers(0, 1 << 32, (3, 48), dtype=np.uint32)
WORDS[0, :4] = [0, 1, 1 << 31, (1 << 32) - 1]
COUNTS = np.arange(48, dtype=np.uint32)


def call(text, inputs, dtype, pack=1, constraints=None):
    constraints = constraints or ",".join(["=r"] + ["r"] * len(inputs))
    arguments = f"{text!r}, {constraints!r}, [{', '.join(inputs)}], {type_name(dtype)}"
    return f"tl.inline_asm_elementwise({arguments}, True, {pack})"


def check_asm(text, expected, *tiles, **options):
    inputs = dict(zip("abcd", tiles, strict=False))
    check(call(text, inputs, expected.dtype, **options), expected, **inputs)


def on_cpu(*case):
    """For text that ptxas would refuse, on some chips at least."""
    return pytest.param(*case, marks=pytest.mark.cpu_only)


def signed(x):
    return x - (x >> 31 << 32)


def permuted(a, b, selectors):
    result = 0
    for i in range(4):
        byte = (b << 32 | a) >> 8 * (selectors >> 4 * i & 7) & 255
        result |= (255 * (byte >> 7) if selectors >> 4 * i & 8 else byte) << 8 * i
    return result


def signed_field(a, start, length):
    bits = [a >> min(start + min(i, length - 1), 31) & 1 if length else 0 for i in range(32)]
    return sum(bit << i for i, bit in enumerate(bits))


# $1 to $3 are any words, and $4 is a small count.
@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("mov.b32 $0, 0x10U;", lambda a, b, c, n: 16),
        on_cpu("sub.s32 ${0}, $1, -7", lambda a, b, c, n: a + 7),
        ("mul.hi.s32 $0, $1, $2;", lambda a, b, c, n: signed(a) * signed(b) >> 32),
        ("mad.lo.u32 $0, $1, $2, $3;", lambda a, b, c, n: a * b + c),
        on_cpu("mul.wide.u32 t, $1, $2; mov.b64 {_, $0}, t;", lambda a, b, c, n: a * b >> 32),
        ("min.s32 $0, $1, $2;", lambda a, b, c, n: min(signed(a), signed(b))),
        ("max.u32 $0, $1, $2;", lambda a, b, c, n: max(a, b)),
        ("shl.b32 $0, $1, $4;", lambda a, b, c, n: a << n),
        ("shr.s32 $0, $1, $4;", lambda a, b, c, n: signed(a) >> n),
        ("shf.l.wrap.b32 $0, $1, $2, $4;", lambda a, b, c, n: (b << 32 | a) << n % 32 >> 32),
        ("shf.r.clamp.b32 $0, $1, $2, $4;", lambda a, b, c, n: (b << 32 | a) >> min(n, 32)),
        ("prmt.b32 $0, $1, $2, $3;", lambda a, b, c, n: permuted(a, b, c)),
        ("lop3.b32 $0, $1, $2, $3, 0xBA;", lambda a, b, c, n: a & ~b | c),
        ("bfe.u32 $0, $1, $4, 5;", lambda a, b, c, n: a >> n & 31),
        ("bfe.s32 $0, $1, $4, 5;", lambda a, b, c, n: signed_field(a, n, 5)),
        ("bfe.s32 $0, $1, 3, $4;", lambda a, b, c, n: signed_field(a, 3, n)),
        ("bfi.b32 $0, $1, $2, $4, 4;", lambda a, b, c, n: b & ~(15 << n) | (a & 15) << n),
        ("popc.b32 $0, $1;", lambda a, b, c, n: a.bit_count()),
        ("clz.b32 $0, $4;", lambda a, b, c, n: 32 - n.bit_length()),
        ("brev.b32 $0, $1;", lambda a, b, c, n: int(f"{a:032b}"[::-1], 2)),
        ("cvt.s32.s8 $0, $1;", lambda a, b, c, n: (a & 255 ^ 128) - 128),
        (
            "{ .reg .pred p; setp.ge.s32 p, $1, $2; // a comment\n selp.b32 $0, $3, 9, p; }",
            lambda a, b, c, n: c if signed(a) >= signed(b) else 9,
        ),
        on_cpu(
            "setp.lt.u32 p, $4, 9; not.b32 $0, $1; @!p xor.b32 $0, $2, $3;",
            lambda a, b, c, n: ~a if n < 9 else b ^ c,
        ),
    ],
)
def test_integers(text, reference):
    rows = zip(*WORDS.tolist(), COUNTS.tolist(), strict=True)
    check_asm(text, np.uint32([reference(*row) % (1 << 32) for row in rows]), *WORDS, COUNTS)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("sin", np.sin),
        ("cos", np.cos),
        ("tanh", np.tanh),
        ("ex2", np.exp2),
        ("lg2", np.log2),
        ("rcp", np.reciprocal),
        ("sqrt", np.sqrt),
        ("rsqrt", lambda x: x**-0.5),
    ],
)
def test_approximate_functions(name, reference):
    x = np.linspace(0.1, 9, 40, dtype=np.float32)
    found = evaluate(call(f"{name}.approx.f32 $0, $1;", "x", x.dtype), x, x=x)
    np.testing.assert_allclose(found, reference(x.astype(float)), rtol=5e-7)


FLOATS = np.float32([-2.5, -1e-40, 0.75, 1.5, 3e9, np.nan])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mul.ftz.f32 $0, $1, 2.0;", np.float32([-5, -0.0, 1.5, 3, 6e9, np.nan])),
        ("add.sat.f32 $0, $1, 0f00000000;", np.float32([0, 0, 0.75, 1, 1, 0])),
        ("fma.rn.f32 $0, $1, 2.0, 1.0;", FLOATS * 2 + 1),
        ("max.f32 $0, $1, 1.0;", np.float32([1, 1, 1, 1.5, 3e9, 1])),
        on_cpu(
            "min.NaN.xorsign.abs.f32 $0, $1, -1.0;", np.float32([1, 1e-40, -0.75, -1, -1, np.nan])
        ),
        ("cvt.rni.s32.f32 $0, $1;", np.int32([-2, 0, 1, 2, 2**31 - 1, 0])),
        ("cvt.rmi.f32.f32 $0, $1;", np.floor(FLOATS)),
        ("cvt.rz.f16.f32 $0, $1;", np.float16([-2.5, -0.0, 0.75, 1.5, 65504, np.nan])),
        on_cpu("cvt.rn.satfinite.e2m1x2.f32 $0, 1.0, $1;", np.uint8([12, 8, 2, 3, 7, 7]) | 0x20),
        on_cpu(
            "cvt.rn.satfinite.relu.e4m3x2.f32 $0, 0.0, $1;", np.uint16([0, 0, 52, 60, 126, 127])
        ),
    ],
)
def test_floats(text, expected):
    check_asm(text, expected, FLOATS)


@pytest.mark.cpu_only
def test_ties_to_tf32():
    x = np.float32([1 + 2**-11, 1 + 3 * 2**-11])
    check_asm("cvt.rna.tf32.f32 $0, $1;", np.float32([1 + 2**-10, 1 + 2**-9]), x)
    check_asm("cvt.rn.tf32.f32 $0, $1;", np.float32([1, 1 + 2**-9]), x)


def test_packed_halves_of_a_tile_of_odd_size():
    a, b = np.arange(70, dtype=np.float16).reshape(2, 5, 7) / 8
    check_asm(
        "fma.rn.f16x2 $0, $1, $2, $2;", (a.astype(float) * b + b).astype(a.dtype), a, b, pack=2
    )


@pytest.mark.cpu_only
def test_packing_puts_the_first_element_lowest():
    x = np.arange(40, dtype=np.float32)
    check_asm("cvt.rn.f16x2.f32 $0, $2, $1;", x.astype(np.float16), x, pack=2, constraints="=r,f,f")
    codes = np.arange(64, dtype=np.uint8)
    check_asm("shr.u32 $0, $1, 8;", (np.roll(codes, -1) * (codes % 4 < 3)), codes, pack=4)


@pytest.mark.cpu_only
def test_several_outputs_and_a_tied_input():
    code = """
    text: tl.constexpr = "add.u32 $0, $0, 1; cvt.rn.f16x2.e2m1x2 t, $2; mov.b32 {_, $1}, t;"
    n, high = tl.inline_asm_elementwise(text, "=r,=h,0", [x], (tl.int32, tl.float16), False, 1)
    n + high.to(tl.float32)
    """
    check(code, np.float32([1, 17.5, 113 + 6, 193 - 2]), x=np.int32([0, 16, 112, 192]))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ld.global.b32 $0, [$1];", "`ld.global.b32` does not run on the CPU"),
        ("add.rm.f32 $0, $1, $1;", "`add.rm.f32` does not run"),
        ("cvt.sat.s8.s32 $0, $1;", "`cvt.sat.s8.s32` does not run"),
        ("mov.u32 $0, %smid;", "`%smid` is read but never written"),
        ("add.u32 $0, $1;", "has 2 operands, but takes 3"),
        ("add.u32 $0, $1, 2 + 3;", "expected `;`"),
        ("mov.b32 t, $1;", r"output \$0 is never written"),
        (".reg .b32 t; { .reg .b32 t; }", "hides a register"),
    ],
)
def test_what_cannot_run_is_named(text, message):
    with pytest.raises(triton.CompilationError, match=message):
        check_asm(text, COUNTS, COUNTS)


def test_the_constraints_must_count_the_registers():
    with pytest.raises(triton.CompilationError, match="need 2 and 2"):
        check_asm("mov.b32 $0, $1;", COUNTS, COUNTS, pack=2)
