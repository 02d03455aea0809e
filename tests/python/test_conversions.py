"""Casts to and from the narrow floats: every code, every tie, and the neighbours of both."""

from dataclasses import dataclass

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from math_support import assert_identical, evaluate, random_bits, special_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@dataclass
class Format:
    width: int
    mantissa_bits: int
    bias: int
    largest: int  # the code of the largest finite value
    has_infinity: bool = False
    has_negative_zero: bool = True

    @property
    def bits_dtype(self):
        return np.dtype(f"uint{self.width}")

    @property
    def sign_bit(self):
        return 1 << (self.width - 1)

    def magnitudes(self):
        """The values of the codes up to one past the largest, read as finite."""
        field, mantissa = np.divmod(np.arange(self.largest + 2), 1 << self.mantissa_bits)
        significand = mantissa / (1 << self.mantissa_bits) + (field > 0)
        return np.ldexp(significand, np.maximum(field, 1) - self.bias)

    def values(self):
        """What each code means."""
        positive = np.full(self.sign_bit, np.nan)
        positive[: self.largest + 1] = self.magnitudes()[:-1]
        if self.has_infinity:
            positive[self.largest + 1] = np.inf
        values = np.concatenate([positive, -positive])
        if not self.has_negative_zero:
            values[self.sign_bit] = np.nan
        return values

    def round(self, x, rounding):
        magnitudes = self.magnitudes()
        a = np.abs(x.astype(np.float64))
        code = np.minimum(np.searchsorted(magnitudes, a, side="right") - 1, self.largest)
        if rounding == "rtne":
            middle = (magnitudes[code] + magnitudes[code + 1]) / 2
            code += (a > middle) | ((a == middle) & (code % 2 == 1))
        code[np.isinf(a)] = self.largest + 1
        if self.width == 8:
            code = np.minimum(code, self.largest)
        negative = np.signbit(x) & ((code > 0) | self.has_negative_zero)
        return self.values()[code + negative * self.sign_bit]


FORMATS = {
    "float16": Format(16, 10, 15, 0x7BFF, has_infinity=True),
    "bfloat16": Format(16, 7, 127, 0x7F7F, has_infinity=True),
    "float8e4nv": Format(8, 3, 7, 0x7E),
    "float8e5": Format(8, 2, 15, 0x7B, has_infinity=True),
    "float8e4b8": Format(8, 3, 8, 0x7F, has_negative_zero=False),
    "float8e5b16": Format(8, 2, 16, 0x7F, has_negative_zero=False),
    "float8e4b15": Format(8, 3, 15, 0x7F),
}


def widen(name, wide_dtype, codes):
    narrow = getattr(tl, name)
    wide = getattr(tl, wide_dtype.__name__)

    @tilewright.jit
    def cast(bits):
        return bits.to(narrow, bitcast=True).to(wide)

    return evaluate(cast, wide_dtype, codes)


def narrow_down(name, x, rounding):
    """The values of the codes that the cast gives."""
    narrow = getattr(tl, name)
    bits = getattr(tl, FORMATS[name].bits_dtype.name)
    mode = tl.constexpr(rounding)

    @tilewright.jit
    def cast(value):
        return value.to(narrow, fp_downcast_rounding=mode).to(bits, bitcast=True)

    return FORMATS[name].values()[evaluate(cast, FORMATS[name].bits_dtype, x)]


def with_neighbours(x):
    x = np.concatenate([x, np.nextafter(x, x.dtype.type(0)), np.nextafter(x, x.dtype.type(np.inf))])
    x = np.concatenate([x, -x, special_values(x.dtype), random_bits(x.dtype, 20_000)])
    return x[~np.isnan(x)]


@pytest.mark.parametrize("wide", [np.float32, np.float64])
@pytest.mark.parametrize("name", FORMATS)
def test_every_code_widens_exactly(name, wide):
    form = FORMATS[name]
    codes = np.arange(1 << form.width).astype(form.bits_dtype)
    assert_identical(widen(name, wide, codes), form.values(), codes)


@pytest.mark.parametrize("rounding", ["rtne", "rtz"])
@pytest.mark.parametrize("wide", [np.float32, np.float64])
@pytest.mark.parametrize("name", FORMATS)
def test_narrowing_rounds_once(name, wide, rounding):
    magnitudes = FORMATS[name].magnitudes()
    ties = (magnitudes[:-1] + magnitudes[1:]) / 2
    x = with_neighbours(np.concatenate([magnitudes, ties]).astype(wide))
    assert_identical(narrow_down(name, x, rounding), FORMATS[name].round(x, rounding), x)


@pytest.mark.parametrize("rounding", ["rtne", "rtz"])
@pytest.mark.parametrize("name", [name for name in FORMATS if name != "float8e4b15"])
def test_every_kind_of_nan_stays_nan(name, rounding):
    single = np.array([0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF], np.uint32)
    double = np.array([0x7FF0000000000001, 0xFFFFFFFFFFFFFFFF], np.uint64)
    assert np.isnan(narrow_down(name, single.view(np.float32), rounding)).all()
    assert np.isnan(narrow_down(name, double.view(np.float64), rounding)).all()


def test_the_reference_agrees_with_numpy():
    x = with_neighbours(FORMATS["float16"].magnitudes() * (1 + 2**-11))
    assert_identical(FORMATS["float16"].round(x, "rtne"), x.astype(np.float16), x)


def test_fp64_to_fp32_toward_zero():
    @tilewright.jit
    def cast(value):
        return value.to(tl.float32, fp_downcast_rounding="rtz")

    singles = np.concatenate([special_values(np.float32), random_bits(np.float32, 20_000)])
    x = with_neighbours(singles.astype(np.float64))
    nearest = x.astype(np.float32)
    expected = np.where(np.abs(nearest) > np.abs(x), np.nextafter(nearest, np.float32(0)), nearest)
    assert_identical(evaluate(cast, np.float32, x), expected, x)
