"""The error of each approximate function, against long double or mpmath.

Run as a script, this file prints the table of measured errors in docs/math.md.
"""

import math
from dataclasses import dataclass

import mpmath as mp
import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from math_support import (
    assert_identical,
    evaluate,
    random_bits,
    special_values,
    ulp_errors,
)
from tilewright.language.extra import libdevice

INF = math.inf
NAN = math.nan
PI = 4 * np.arctan(np.longdouble(1))
FLOATS = [np.float32, np.float64]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@dataclass
class Case:
    reference: object
    limits: tuple  # in ulp, for fp32 and fp64
    ranges: tuple = ((-1, 1), (-10, 10))
    arity: int = 1
    floor: object = None  # where given: below this function of x, the error counts as absolute
    edges: dict = None  # where given, the reference is mpmath's and takes only `ranges`


def sinpi(x):
    r = np.fmod(np.abs(x), 2)
    folded = np.where(r < 0.5, r, np.where(r < 1.5, 1 - r, r - 2))
    return np.where(np.signbit(x), -1, 1) * np.sin(PI * folded)


def cospi(x):
    return np.sin(PI * (np.abs(np.fmod(np.abs(x), 2) - 1) - 0.5))


def norm(*values):
    return np.hypot.reduce(values)


def erfcinv(q):
    if q > 1:
        return -erfcinv(2 - q)
    start = mp.sqrt(-mp.log(q * (2 - q)))
    return mp.findroot(lambda a: mp.log(mp.erfc(a) / q), (start, 0.9 * start), verify=False)


def bessel_envelope(x):
    return 1 / np.sqrt(np.maximum(np.abs(x), 1))


WIDE = ((-1, 1), (-10, 10), (-110, 110), (-760, 760))
ANGLES = ((-1, 1), (-10, 10), (-3e6, 3e6), (-3e12, 3e12))
POSITIVE = ((0.5, 2), (0, 100))
UNIT = ((-1, 1), (0.99, 1))
TINY = (1e-320, 1)  # a range this lopsided is sampled by its logarithm
WAVES = (TINY, (0, 8), (8, 100), (1e-3, 1e30))

CASES = {
    "exp": Case(np.exp, (2, 1), WIDE),
    "exp2": Case(np.exp2, (2, 1), (*WIDE, (-1100, 1100))),
    "exp10": Case(lambda x: 10**x, (1.5, 1.5), WIDE),
    "expm1": Case(np.expm1, (2, 2), WIDE),
    "log": Case(np.log, (1.5, 1.5), POSITIVE),
    "log2": Case(np.log2, (2, 1.5), POSITIVE),
    "log10": Case(np.log10, (1.5, 1.5), POSITIVE),
    "log1p": Case(np.log1p, (1.5, 1.5)),
    "pow": Case(np.power, (0.6, 1.5), ((0, 2), (-20, 20), (0, 140)), arity=2),
    "rsqrt": Case(lambda x: 1 / np.sqrt(x), (1.5, 1.5), POSITIVE),
    "cbrt": Case(np.cbrt, (0.7, 0.7)),
    "rcbrt": Case(lambda x: 1 / np.cbrt(x), (2, 2)),
    "hypot": Case(norm, (1.5, 1.5), arity=2),
    "rhypot": Case(lambda *v: 1 / norm(*v), (2.5, 2.5), arity=2),
    "norm3d": Case(norm, (2, 2), arity=3),
    "rnorm3d": Case(lambda *v: 1 / norm(*v), (2.5, 2.5), arity=3),
    "norm4d": Case(norm, (2, 2), arity=4),
    "rnorm4d": Case(lambda *v: 1 / norm(*v), (3, 3), arity=4),
    "sin": Case(np.sin, (2, 2), ANGLES),
    "cos": Case(np.cos, (2, 2), ANGLES),
    "tan": Case(np.tan, (4, 4), ANGLES),
    "sinpi": Case(sinpi, (1.5, 1.5), ANGLES),
    "cospi": Case(cospi, (1.5, 1.5), ANGLES),
    "asin": Case(np.arcsin, (2.5, 2.5), UNIT),
    "acos": Case(np.arccos, (1.5, 1.5), UNIT),
    "atan": Case(np.arctan, (2, 2)),
    "atan2": Case(np.arctan2, (2, 2), arity=2),
    "sinh": Case(np.sinh, (2, 2), WIDE),
    "cosh": Case(np.cosh, (2, 2), WIDE),
    "tanh": Case(np.tanh, (3, 3)),
    "asinh": Case(np.arcsinh, (2, 2)),
    "acosh": Case(np.arccosh, (2.5, 2.5), ((1, 1.1), (1, 10))),
    "atanh": Case(np.arctanh, (2.5, 2.5), UNIT),
    "erf": Case(
        mp.erf, (2, 1.5), (TINY, (-1, 1), (-7, 7)), edges={-0.0: -0.0, 7: 1, INF: 1, -INF: -1}
    ),
    "erfc": Case(mp.erfc, (4.5, 4.5), ((-3, 3), (0, 28)), edges={0: 1, 1e30: 0, INF: 0, -INF: 2}),
    "erfcx": Case(
        lambda x: mp.erfc(x) * mp.exp(mp.fmul(x, x, exact=True)),
        (4, 4),
        ((-3, 3), (-27, 30), (1e-3, 1e12)),
        edges={INF: 0, -1e30: INF, -INF: INF},
    ),
    "normcdf": Case(mp.ncdf, (5, 5), ((-3, 3), (-39, 9)), edges={0: 0.5, INF: 1, -INF: 0}),
    "erfinv": Case(
        mp.erfinv, (3.5, 3.5), (TINY, *UNIT), edges={-0.0: -0.0, 1: INF, -1: -INF, 2: NAN, INF: NAN}
    ),
    "erfcinv": Case(
        erfcinv, (4, 4), (TINY, (0, 2)), edges={0: INF, 1: 0, 2: -INF, -1: NAN, 3: NAN}
    ),
    "normcdfinv": Case(
        lambda p: -mp.sqrt(2) * erfcinv(2 * p),
        (5, 5),
        (TINY, (0, 1)),
        edges={0: -INF, 0.5: 0, 1: INF, -1: NAN, 2: NAN},
    ),
    "lgamma": Case(
        lambda x: mp.loggamma(x).real,
        (0.6, 8),
        (TINY, (0, 3), (-20, 20), (1e-3, 1e300)),
        floor=lambda x: np.where(x < 0, 4, 0),
        edges={0: INF, 1: 0, 2: 0, -1: INF, -1e30: INF, INF: INF, -INF: INF},
    ),
    "tgamma": Case(
        mp.gamma,
        (0.6, 7),
        (TINY, (-10, 10), (-40, 40), (-190, 175)),
        edges={-0.0: -INF, 1: 1, 2: 1, 7: 720, -1: NAN, -1e30: NAN, 1e30: INF, INF: INF, -INF: NAN},
    ),
    "j0": Case(mp.j0, (0.6, 12), (*WAVES, (-9, 0)), floor=bessel_envelope, edges={0: 1, INF: 0}),
    "j1": Case(
        mp.j1,
        (0.6, 12),
        (*WAVES, (-9, 0)),
        floor=lambda x: np.minimum(np.abs(x) / 2, bessel_envelope(x)),
        edges={-0.0: -0.0, INF: 0},
    ),
    "y0": Case(
        lambda x: mp.bessely(0, x),
        (0.6, 12),
        WAVES,
        floor=bessel_envelope,
        edges={0: -INF, -1: NAN, -9: NAN, INF: 0, -INF: NAN},
    ),
    "y1": Case(
        lambda x: mp.bessely(1, x),
        (0.6, 12),
        WAVES,
        floor=bessel_envelope,
        edges={0: -INF, -1: NAN, -9: NAN, INF: 0, -INF: NAN},
    ),
    "cyl_bessel_i0": Case(
        lambda x: mp.besseli(0, x), (0.6, 6), ((-12, 12), (0, 720)), edges={0: 1, -INF: INF}
    ),
    "cyl_bessel_i1": Case(
        lambda x: mp.besseli(1, x), (0.6, 6), ((-12, 12), (0, 720)), edges={0: 0, -INF: -INF}
    ),
}


def sample(ranges, dtype, count, seed):
    rng = np.random.default_rng(seed)
    parts = []
    for low, high in ranges:
        if 0 < low < high * 1e-9:
            info = np.finfo(dtype)
            ends = max(low, float(info.smallest_subnormal)), min(high, float(info.max))
            parts.append(np.exp(rng.uniform(*np.log(ends), count)))
        else:
            parts.append(rng.uniform(low, high, count))
    return np.concatenate(parts).astype(dtype)


def with_mpmath(function, x):
    with mp.workprec(90):
        return np.array([np.longdouble(mp.nstr(function(mp.mpf(float(v))), 25)) for v in x])


def arguments_and_reference(case, dtype, effort):
    if case.edges:
        x = sample(case.ranges, dtype, 60 * effort, 0)
        return [x], with_mpmath(case.reference, x)
    specials = np.meshgrid(*[special_values(dtype)] * case.arity)
    arguments = []
    for seed, special in enumerate(specials):
        bits = random_bits(dtype, 10_000 * effort, seed)
        drawn = sample(case.ranges, dtype, 10_000 * effort, seed)
        arguments.append(np.concatenate([special.ravel(), bits, drawn]))
    return arguments, case.reference(*(x.astype(np.longdouble) for x in arguments))


def worst_error(name, dtype, effort=1):
    case = CASES[name]
    arguments, exact = arguments_and_reference(case, dtype, effort)
    actual = evaluate(getattr(libdevice, name), dtype, *arguments)
    errors = ulp_errors(actual, exact, case.floor(arguments[0]) if case.floor else 0)
    worst = errors.argmax()
    return errors[worst], f"{[x[worst] for x in arguments]}: {actual[worst]} for {exact[worst]}"


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", CASES)
def test_error_is_within_its_limit(name, dtype):
    error, where = worst_error(name, dtype)
    assert error <= CASES[name].limits[FLOATS.index(dtype)], where


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.edges])
def test_edges(name, dtype):
    x, expected = np.array([*CASES[name].edges.items(), (NAN, NAN)], dtype).T
    assert_identical(evaluate(getattr(libdevice, name), dtype, x), expected, x)


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["exp", "exp2", "log", "log2", "sin", "cos", "erf", "rsqrt"])
def test_language_function_equals_libdevice(name):
    x = sample(WIDE, np.float32, 500, 0)
    expected = evaluate(getattr(libdevice, name), np.float32, x)
    assert_identical(evaluate(getattr(tl, name), np.float32, x), expected, x)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "name", ["exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "tanh"]
)
def test_fast_form_equals_the_accurate_one(name):
    x = sample(WIDE, np.float32, 500, 0)
    expected = evaluate(getattr(libdevice, name), np.float32, x)
    assert_identical(evaluate(getattr(libdevice, f"fast_{name}f"), np.float32, x), expected, x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_angles_next_to_multiples_of_half_pi(name, dtype):
    hardest = 16367173 * 2.0**72 if dtype == np.float32 else 6381956970095103 * 2.0**797
    multiples = np.concatenate([np.arange(1, 200_000), 3 ** np.arange(12, 38)]) * (PI / 2)
    x = np.array([hardest, 2 * hardest, *multiples], dtype)
    exact = getattr(np, name)(x.astype(np.longdouble))
    assert ulp_errors(evaluate(getattr(libdevice, name), dtype, x), exact).max() <= 2


@pytest.mark.parametrize("dtype", FLOATS)
def test_powers_of_two_are_exact(dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(dtype(1), n)
    assert_identical(evaluate(libdevice.exp2, dtype, n.astype(dtype)), powers, n)
    assert_identical(evaluate(libdevice.log2, dtype, powers), n.astype(dtype), powers)


@pytest.mark.parametrize("dtype", FLOATS)
def test_small_whole_powers_are_exact(dtype):
    x, n = (grid.ravel() for grid in np.meshgrid(np.arange(-10, 11), np.arange(8)))
    for exponent in (n.astype(dtype), n.astype(np.int32)):
        actual = evaluate(libdevice.pow, dtype, x.astype(dtype), exponent)
        assert_identical(actual, (x**n).astype(dtype), x, n)


@pytest.mark.parametrize("dtype", FLOATS)
def test_power_with_a_base_near_one_and_a_huge_exponent(dtype):
    x = sample([(0.7, 1.42), (0.999, 1.001)], dtype, 10_000, 0)
    y = sample([(-1, 1)] * 2, dtype, 10_000, 1) * np.log(np.finfo(dtype).max) / np.log(x)
    exact = x.astype(np.longdouble) ** y
    assert ulp_errors(evaluate(libdevice.pow, dtype, x, y), exact).max() <= 1.5


def test_integer_exponent_keeps_its_parity():
    n = np.array([2**24 + 1, 2**24, -(2**31), 2**31 - 1], np.int32)
    assert evaluate(libdevice.pow, np.float32, np.full(4, -1, np.float32), n).tolist() == [
        -1,
        1,
        1,
        -1,
    ]


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bessel_functions_of_any_order(name):
    reference = mp.besselj if name == "jn" else mp.bessely
    orders = np.array([0, 1, 2, 3, 10, 40, 101], np.int32)
    arguments = [0.5, 2.404825557695773, 3.8317059702075125, 9.5, 39.5, 100.5, 1000]
    n, x = (grid.ravel() for grid in np.meshgrid(orders, arguments))
    exact = np.array([float(reference(int(order), a)) for order, a in zip(n, x, strict=True)])
    scale = np.maximum(np.abs(exact), np.where(x > n, bessel_envelope(x), 0))
    actual = evaluate(getattr(libdevice, name), np.float64, n, x)
    assert (np.abs(actual - exact) / scale).max() < 2e-14


def test_bessel_edges_of_any_order():
    n = np.array([-1, 3, 3, 3, 3], np.int32)
    x = np.array([1, 0, -0.0, INF, NAN])
    assert_identical(evaluate(libdevice.jn, np.float64, n, x), np.array([NAN, 0, -0.0, 0, NAN]), x)
    assert_identical(
        evaluate(libdevice.yn, np.float64, n, x), np.array([NAN, -INF, -INF, 0, NAN]), x
    )


def test_narrow_floats_work_in_fp32():
    x = np.linspace(-4, 4, 100).astype(np.float16)
    expected = evaluate(libdevice.tanh, np.float32, x.astype(np.float32))
    assert_identical(evaluate(libdevice.tanh, np.float32, x), expected, x)


def test_constants_keep_their_precision_and_shapes_broadcast():
    @tilewright.jit
    def mixed(x):
        rows = libdevice.hypot(x[:, None], tl.zeros((1, 2), tl.float32))
        return libdevice.pow(0.1, x) + libdevice.pow(x, 2) + libdevice.pow(x, 3) + tl.sum(rows, 1)

    x = np.linspace(0.5, 3, 100)
    expected = 0.1**x + x**2 + x**3 + 2 * x
    np.testing.assert_allclose(evaluate(mixed, np.float64, x), expected, rtol=1e-15)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        for function_name in CASES:
            single, double = (worst_error(function_name, dtype, 30)[0] for dtype in FLOATS)
            print(f"| `{function_name}` | {single:.1f} | {double:.1f} |", flush=True)
