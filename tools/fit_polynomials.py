"""Writes src/prelude/math_tables.py: the minimax polynomials behind the math functions.

Run `python tools/fit_polynomials.py > src/prelude/math_tables.py`. It needs mpmath.
"""

import itertools
import struct
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

Real = Any  # mpmath has no type annotations
GRID_POINTS = 500


@dataclass(frozen=True)
class Fit:
    """A polynomial p that minimises the largest |p(x) - target(x)| * weight(x) on an interval."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    interval: tuple[float, float]
    terms: dict[int, int]  # the number of coefficients, by the float's width
    weight: Callable[[Real], Real] | None = None  # None minimises the relative error
    exact: tuple[float, ...] = ()  # the lowest coefficients, where they are prescribed


def per_ulp(value: Real) -> Real:
    """The weight that counts an error in units of this result's last place."""
    return 2 ** -mp.floor(mp.log(value, 2) + 1)


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda square: function(mp.sqrt(square))


def erfcx(a: Real) -> Real:
    return mp.erfc(a) * mp.exp(a * a)


def erfcx_times_line(x: Real) -> Real:
    a = 2 * (1 + x) / (1 - x)
    return (a + 0.5) * erfcx(a)


def inverse_erf(w: Real) -> Real:
    """erfinv(y), where w = -log(1 - y**2)."""
    complement = mp.exp(-w) / (1 + mp.sqrt(-mp.expm1(-w)))
    return mp.findroot(lambda a: mp.log(mp.erfc(a) / complement), mp.sqrt(w))


def stirling_rest(a: Real) -> Real:
    return a * (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2)


def absolute(_: Real) -> Real:
    return 1


def bessel_fits(n: int) -> list[Fit]:
    def regular_y(a: Real) -> Real:
        return (mp.bessely(n, a) - 2 / mp.pi * (mp.log(a) * mp.besselj(n, a) - n / a)) / a**n

    def hankel(a: Real) -> Real:
        phase = a - (2 * n + 1) * mp.pi / 4
        return mp.hankel1(n, a) * mp.sqrt(a / 2) * mp.expj(-phase)

    def near(name: str, meaning: str, target: Callable[[Real], Real]) -> Fit:
        meaning += " with x = a**2 - 32"
        return Fit(
            name,
            meaning,
            lambda x: target(mp.sqrt(x + 32)),
            (-32, 32),
            {64: 17},
            absolute,
        )

    def far(name: str, meaning: str, target: Callable[[Real], Real]) -> Fit:
        meaning += " with x = 1 / a**2"
        return Fit(name, meaning, lambda x: target(x**-0.5), (0, 1 / 64), {64: 13}, absolute)

    return [
        near(f"J{n}", f"J{n}(a) / a**{n}", lambda a: mp.besselj(n, a) / a**n),
        near(f"Y{n}", f"(Y{n}(a) less its logarithm and pole) / a**{n}", regular_y),
        far(f"P{n}", f"Hankel's P{n}(a) / sqrt(pi)", lambda a: hankel(a).real),
        far(f"Q{n}", f"Hankel's Q{n}(a) * a / sqrt(pi)", lambda a: hankel(a).imag * a),
        Fit(
            f"I{n}_NEAR",
            f"I{n}(a) / a**{n} with x = a**2",
            of_root(lambda a: mp.besseli(n, a) / a**n),
            (0, 100),
            {64: 17},
            exact=(0.5**n,),
        ),
        Fit(
            f"I{n}_FAR",
            f"I{n}(a) * sqrt(a) / exp(a) with x = 1 / a",
            lambda x: mp.besseli(n, 1 / x) / mp.sqrt(x) / mp.exp(1 / x),
            (0.001, 0.1),
            {64: 19},
        ),
    ]


FITS = [
    Fit(
        "EXP",
        "exp(x)",
        mp.exp,
        (-0.3466, 0.3466),
        {32: 6, 64: 12},
        lambda x: per_ulp(mp.exp(x)),
        exact=(1,),
    ),
    Fit(
        "EXP2",
        "2**x",
        lambda x: 2**x,
        (-0.5, 0.5),
        {32: 6, 64: 12},
        lambda x: per_ulp(2**x),
        exact=(1,),
    ),
    Fit(
        "EXPM1",
        "(exp(x) - 1 - x) / x**2",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.3466, 0.3466),
        {32: 5, 64: 11},
        lambda x: x**2 / mp.expm1(x),
    ),
    Fit(
        "LOG",
        "(log(1 + x) - x) / x**2",
        lambda x: (mp.log1p(x) - x) / x**2,
        (-0.2929, 0.4143),
        {32: 8},
        lambda x: x**2 / mp.log1p(x),
    ),
    Fit(
        "LOG",
        "2 * (atanh(s) - s) / s**3 with x = s**2",
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        (0, 0.02944),
        {64: 7},
        lambda x: x / 2,
    ),
    Fit(
        "SIN",
        "(sin(r) - r) / r**3 with x = r**2",
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        (0, 0.69),
        {32: 3, 64: 6},
        lambda x: x,
    ),
    Fit(
        "COS",
        "cos(r) with x = r**2",
        of_root(mp.cos),
        (0, 0.69),
        {32: 5, 64: 8},
        exact=(1,),
    ),
    Fit(
        "ERF",
        "log(erfc(x)) / x + 1",
        lambda x: mp.log(mp.erfc(x)) / x + 1,
        (0, 4),
        {32: 9},
        lambda x: x * mp.erfc(x) / mp.erf(x),
    ),
    Fit(
        "ERF_NEAR",
        "erf(a) / a - 1 with x = a**2",
        of_root(lambda a: mp.erf(a) / a - 1),
        (0, 1),
        {64: 12},
        absolute,
    ),
    Fit(
        "ERF_FAR",
        "log(erfc(a)) + a**2 with x = a - 1",
        lambda x: mp.log(mp.erfc(x + 1)) + (x + 1) ** 2,
        (0, 5),
        {64: 17},
        lambda x: mp.erfc(x + 1),
    ),
    Fit(
        "SINH",
        "(sinh(a) - a) / a**3 with x = a**2",
        of_root(lambda a: (mp.sinh(a) - a) / a**3),
        (0, 1),
        {32: 4, 64: 7},
        lambda x: x,
    ),
    Fit(
        "LONG_LOG",
        "2 * (atanh(s) - s - s**3 / 3) / s**5 with x = s**2",
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        (0, 0.02944),
        {64: 8},
        lambda x: x**2 / 2,
    ),
    Fit(
        "SHORT_LOG2",
        "log2(1 + x) / x",
        lambda x: mp.log(1 + x, 2) / x,
        (-0.293, 0.415),
        {64: 12},
    ),
    Fit("SHORT_EXP2", "2**x", lambda x: 2**x, (-0.5, 0.5), {64: 7}, exact=(1,)),
    Fit("CBRT", "cbrt(x)", mp.cbrt, (1, 2), {32: 4, 64: 10}),
    Fit(
        "ATAN",
        "(atan(a) - a) / a**3 with x = a**2",
        of_root(lambda a: (mp.atan(a) - a) / a**3),
        (0, 1),
        {32: 8, 64: 20},
        lambda x: x,
    ),
    Fit(
        "ASIN",
        "(asin(a) - a) / a**3 with x = a**2",
        of_root(lambda a: (mp.asin(a) - a) / a**3),
        (0, 0.25),
        {32: 5, 64: 12},
        lambda x: x,
    ),
    Fit(
        "ERFCX",
        "(a + 1/2) * erfcx(a) with x = (a - 2) / (a + 2)",
        erfcx_times_line,
        (-1, 1),
        {32: 12, 64: 28},
    ),
    Fit(
        "ERFINV_NEAR",
        "erfinv(y) / y with x = -log(1 - y**2) - 2",
        lambda x: inverse_erf(x + 2) / mp.sqrt(-mp.expm1(-x - 2)),
        (-2, 3),
        {32: 11, 64: 22},
    ),
    Fit(
        "ERFINV_FAR",
        "erfinv(y) / r with r**2 = -log(1 - y**2), x = r**-0.5 - 7/16",
        lambda x: inverse_erf((x + 7 / 16) ** -4) * (x + 7 / 16) ** 2,
        (-0.247, 0.232),
        {32: 11, 64: 40},
    ),
    Fit(
        "LGAMMA",
        "lgamma(2 + x) / x",
        lambda x: mp.loggamma(2 + x) / x,
        (-0.5, 0.5),
        {64: 19},
    ),
    Fit(
        "STIRLING",
        "a * (lgamma(a) less Stirling's formula) with x = 1 / a**2",
        lambda x: stirling_rest(x**-0.5),
        (0, 0.014),
        {64: 7},
        mp.sqrt,
    ),
    *bessel_fits(0),
    *bessel_fits(1),
]


def alternating_peaks(errors: list[Real], least: Real, count: int) -> list[int]:
    """The indices of `count` errors of alternating sign, none smaller than `least`."""
    large = [i for i, error in enumerate(errors) if abs(error) >= least]
    runs = itertools.groupby(large, key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(samples: list[tuple[Real, Real, Real]], terms: int) -> tuple[list[Real], Real]:
    """The best coefficients for samples of (x, target, weight), and their weighted error."""
    peaks = [(2 * i + 1) * len(samples) // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(30):
        chosen = [samples[i] for i in peaks]
        rows = [
            [x**k for k in range(terms)] + [(-1) ** i / weight]
            for i, (x, _, weight) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in chosen])
        errors = [(mp.polyval(coefficients[::-1], x) - y) * weight for x, y, weight in samples]
        worst = max(map(abs, errors))
        if worst <= 1.01 * abs(level):
            return coefficients, worst
        peaks = alternating_peaks(errors, 0.999 * abs(level), terms + 1)
    raise ArithmeticError("the Remez exchange did not settle")


def round_to(width: int, value: Real) -> float:
    code = "f" if width == 32 else "d"
    return float(struct.unpack(code, struct.pack(code, float(value)))[0])


def solve(fit: Fit, width: int) -> tuple[list[float], Real]:
    """Rounds the lowest coefficients one by one, and lets the others make up for it."""
    low, high = map(mp.mpf, fit.interval)
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [(low + high) / 2 - (high - low) / 2 * mp.cos(angle) for angle in angles]
    samples = [(x, fit.target(x), 0) for x in grid]
    samples = [(x, y, abs(fit.weight(x) if fit.weight else 1 / y)) for x, y, _ in samples]
    result: list[float] = []
    for k in range(2):
        lowest = fit.exact[k] if k < len(fit.exact) else remez(samples, fit.terms[width] - k)[0][0]
        result.append(round_to(width, lowest))
        samples = [(x, (y - result[-1]) / x, weight * abs(x)) for x, y, weight in samples]
    rest, error = remez(samples, fit.terms[width] - 2)
    return result + [round_to(width, value) for value in rest], error


def table(name: str, comment: str, items: list[str]) -> str:
    body = textwrap.indent(textwrap.fill(", ".join(items) + ",", 96), "    ")
    return f"# {comment}\n_{name} = (\n{body}\n)"


def polynomial_tables(fit: Fit) -> Iterator[str]:
    for width in fit.terms:
        coefficients, error = solve(fit, width)
        comment = f"{fit.meaning}, on {list(fit.interval)}. Error {float(error):.1e}."
        items = [f"{value:.9g}" if width == 32 else repr(value) for value in coefficients]
        yield table(f"{fit.name}_{width}", comment, items)


def two_over_pi_table() -> str:
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    comment = "2/pi in base 2**64, beginning with its whole part."
    return table("TWO_OVER_PI_WORDS", comment, [f"0x{word:016X}" for word in words])


def main() -> None:
    mp.mp.dps = 70
    print('"""Coefficients, lowest order first. Written by tools/fit_polynomials.py."""\n')
    print("# fmt: off")
    for fit in FITS:
        print(*polynomial_tables(fit), sep="\n")
    print(two_over_pi_table())


if __name__ == "__main__":
    main()
