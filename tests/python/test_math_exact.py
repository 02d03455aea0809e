"""The `libdevice` functions that have exactly one right answer."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import tilewright
from math_support import assert_identical, evaluate, random_bits, special_values
from tilewright.language.extra import libdevice

FLOATS = [np.float32, np.float64]
DIRECTIONS = ["rn", "rz", "rd", "ru"]
INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(dtype, count=2000, seed=0):
    rng = np.random.default_rng(seed)
    halves = rng.integers(-40, 40, count) / 2
    below_half = np.nextafter(dtype(0.5), dtype(0))
    parts = [random_bits(dtype, count, seed), rng.normal(0, 100, count), halves, [below_half]]
    return np.concatenate(parts).astype(dtype)


def singles(dtype, count=2000):
    return np.concatenate([special_values(dtype), floats(dtype, count)])


def pairs(dtype, count=2000):
    specials = np.meshgrid(special_values(dtype), special_values(dtype))
    return [np.concatenate([specials[i].ravel(), floats(dtype, count, i)]) for i in range(2)]


def integers(dtype, seed=0, count=200):
    info = np.iinfo(dtype)
    bits = random_bits(dtype, count, seed)
    shortened = bits >> (np.arange(count) % info.bits).astype(dtype)
    return np.concatenate([np.array([0, 1, info.min, info.max], dtype), bits, shortened])


def remainder(x, y):
    if math.isinf(x) or y == 0:
        return math.nan
    return math.remainder(x, y)


def round_half_away(x):
    return np.copysign(np.floor(np.abs(x).astype(np.longdouble) + 0.5), x).astype(x.dtype)


def logb(x):
    ordinary = np.isfinite(x) & (x != 0)
    return np.where(ordinary, np.frexp(x)[1] - 1, np.log2(np.abs(x))).astype(x.dtype)


def saturate(x, dtype):
    info = np.iinfo(dtype)
    whole = [0 if math.isnan(v) else int(max(info.min, min(info.max, v))) for v in x.tolist()]
    return np.array(whole, dtype)


UNARY = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "nearbyint": np.rint,
    "round": round_half_away,
    "llrint": lambda x: saturate(np.rint(x), np.int64),
    "llround": lambda x: saturate(round_half_away(x), np.int64),
    "saturatef": lambda x: np.where(x > 0, np.minimum(x, 1), 0),
    "logb": logb,
    "ilogb": lambda x: saturate(np.where(np.isnan(x), -np.inf, logb(x)), np.int32),
    "isnan": np.isnan,
    "isinf": np.isinf,
    "finitef": np.isfinite,
    "isfinited": np.isfinite,
    "signbit": lambda x: np.signbit(x).astype(np.int32),
}

BINARY = {
    "fmod": np.fmod,
    "remainder": lambda x, y: np.array(list(map(remainder, x, y)), x.dtype),
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "copysign": np.copysign,
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
    "fast_dividef": np.divide,
}


def check(name, expected, *arguments):
    actual = evaluate(getattr(libdevice, name), expected.dtype, *arguments)
    assert_identical(actual, expected, *arguments)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    x = singles(dtype)
    check(name, UNARY[name](x), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, dtype):
    x, y = pairs(dtype)
    check(name, BINARY[name](x, y), x, y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_remainder_operator_next_to_exact_multiples(dtype):
    @tilewright.jit
    def modulo(x, y):
        return x % y

    y = floats(dtype)
    multiples = y * np.floor(2 ** np.linspace(0, 60, len(y))).astype(dtype)
    for x in (multiples, np.nextafter(multiples, dtype(0))):
        assert_identical(evaluate(modulo, dtype, x, y), np.fmod(x, y), x, y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_ldexp(dtype):
    x = singles(dtype)
    reach = 3 * np.finfo(dtype).maxexp
    n = np.random.default_rng(0).integers(-reach, reach, len(x), np.int32)
    n[::7] = 2**31 - 1
    n[::11] = -(2**31)
    check("ldexp", np.ldexp(x, n), x, n)
    check("scalbn", np.ldexp(x, n), x, n)


def test_fma_rounds_once():
    x = np.array([1 + 2**-12], np.float32)
    check("fma", np.array([2**-24], np.float32), x, x, np.array([-1 - 2**-11], np.float32))


def test_rsqrt_rn_is_correctly_rounded():
    x = np.abs(singles(np.float32, 100_000))
    check("rsqrt_rn", (1 / np.sqrt(x.astype(np.longdouble))).astype(np.float32), x)


def redirect(nearest, exact, direction):
    """`nearest` rounded instead in the direction, given the exact values (None to keep it)."""
    result = nearest.copy()
    for i, (near, value) in enumerate(zip(nearest.tolist(), exact, strict=True)):
        if value is None or value == near or direction == "rn":
            continue
        upward = direction == "ru" or (direction == "rz" and value < 0)
        if upward == (value > near):
            result[i] = np.nextafter(nearest[i], result.dtype.type(np.inf if upward else -np.inf))
    return result


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_directed_arithmetic(name, direction, dtype):
    operation = getattr(operator, "truediv" if name == "div" else name)
    x, y = pairs(dtype, 300)
    defined = np.isfinite(x) & np.isfinite(y) & (y != 0)
    exact = [
        operation(Fraction(a), Fraction(b)) if both else None
        for a, b, both in zip(x.tolist(), y.tolist(), defined, strict=True)
    ]
    nearest = operation(x, y)
    if direction == "rd" and name in ("add", "sub"):
        nearest = -operation(-x, -y)
    check(f"{name}_{direction}", redirect(nearest, exact, direction), x, y)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_directed_root_and_reciprocal(direction, dtype):
    x = singles(dtype, 300)
    roots = [
        Fraction(math.isqrt(int(Fraction(v) * 4**700)), 2**700) if 0 < v < math.inf else None
        for v in x.tolist()
    ]
    check(f"sqrt_{direction}", redirect(np.sqrt(x), roots, direction), x)
    reciprocals = [1 / Fraction(v) if 0 < abs(v) < math.inf else None for v in x.tolist()]
    check(f"rcp_{direction}", redirect(1 / x, reciprocals, direction), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_directed_fma(direction, dtype):
    x, y = pairs(dtype, 300)
    unrelated = np.random.default_rng(2).choice(singles(dtype, 100), len(x))
    x, y, z = np.tile(x, 3), np.tile(y, 3), np.concatenate([unrelated, -x * y, x * y / 3])
    exact = [
        Fraction(a) * Fraction(b) + Fraction(c) if np.isfinite([a, b, c]).all() else None
        for a, b, c in zip(x.tolist(), y.tolist(), z.tolist(), strict=True)
    ]
    sign = dtype(-1 if direction == "rd" else 1)  # settles the sign of an exact zero
    nearest = sign * evaluate(libdevice.fma, dtype, sign * x, y, sign * z)
    check(f"fma_{direction}", redirect(nearest, exact, direction), x, y, z)


def test_an_integer_function_refuses_floats():
    with pytest.raises(tilewright.CompilationError, match="needs an integer argument"):
        evaluate(libdevice.clz, np.int32, np.ones(1, np.float32))


def test_mul_rn_is_not_fused():
    @tilewright.jit
    def unfused(x, y):
        return libdevice.mul_rn(x, x) + y

    x = np.array([1 + 2**-12], np.float32)
    assert evaluate(unfused, np.float32, x, np.array([-1 - 2**-11], np.float32)) == 0


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_double_to_float(direction):
    x = singles(np.float64, 300)
    exact = [v if math.isfinite(v) else None for v in x.tolist()]
    check(f"double2float_{direction}", redirect(x.astype(np.float32), exact, direction), x)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("integer", INTEGERS)
@pytest.mark.parametrize(("real", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_integer_conversions(real, dtype, integer, direction):
    x = singles(dtype, 300)
    rounded = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}[direction](x)
    signed = INTEGERS[integer.removeprefix("u")]
    check(f"{real}2{integer}_{direction}", saturate(rounded, INTEGERS[integer]).view(signed), x)
    if direction == "rn" or real == "float" or signed == np.int64:
        n = integers(INTEGERS[integer])
        check(f"{integer}2{real}_{direction}", redirect(n.astype(dtype), n.tolist(), direction), n)


def test_reinterpretations():
    single = singles(np.float32)
    double = singles(np.float64)
    low, high = double.view(np.int32).reshape(-1, 2).T
    check("float_as_int", single.view(np.int32), single)
    check("float_as_uint", single.view(np.int32), single)
    check("int_as_float", single, single.view(np.int32))
    check("uint_as_float", single, single.view(np.uint32))
    check("double_as_longlong", double.view(np.int64), double)
    check("longlong_as_double", double, double.view(np.int64))
    check("double2hiint", high, double)
    check("double2loint", low, double)
    check("hiloint2double", double, high, low)


def wrapped(values, dtype):
    return np.array([value % 2**64 for value in values], np.uint64).astype(dtype)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_bit_functions(dtype):
    x = integers(dtype)
    width = np.iinfo(dtype).bits
    digits = [f"{value % 2**width:0{width}b}" for value in x.tolist()]
    check("clz", np.array([(text + "1").index("1") for text in digits], np.int32), x)
    check("popc", np.array([text.count("1") for text in digits], np.int32), x)
    check("ffs", np.array([text[::-1].find("1") + 1 for text in digits], np.int32), x)
    check("brev", wrapped([int(text[::-1], 2) for text in digits], dtype), x)


@pytest.mark.parametrize("dtype", INTEGERS.values())
def test_integer_arithmetic(dtype):
    x, y = integers(dtype), integers(dtype, 1)[::-1]
    a, b = x.astype(object), y.astype(object)
    check("mulhi", wrapped(a * b >> np.iinfo(dtype).bits, dtype), x, y)
    check("hadd", wrapped((a + b) // 2, dtype), x, y)
    check("rhadd", wrapped((a + b + 1) // 2, dtype), x, y)
    check("sad", wrapped(abs(a - b) + a, dtype), x, y, x)


def test_mul24_and_byte_perm():
    x = np.array([0x01000003, 0x00FFFFFF], np.int32)
    y = np.array([5, 5], np.int32)
    check("mul24", np.array([15, -5], np.int32), x, y)
    check("mul24", np.array([15, 5 * 0xFFFFFF], np.uint32), x.view(np.uint32), y.view(np.uint32))
    low, high = np.full(2, 0x33221100, np.int32), np.full(2, 0x77665544, np.int32)
    selector = np.array([0x0123, 0x7F40], np.int32)
    check("byte_perm", np.array([0x00112233, 0x77774400], np.int32), low, high, selector)
