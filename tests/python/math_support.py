"""Runs element-wise functions on arrays, and compares floats closely."""

import numpy as np

import tilewright
import tilewright.language as tl

BLOCK = 256


def evaluate(function, result_dtype, *arrays):
    """Applies a function of the tile language to up to four arrays of one length."""

    @tilewright.jit
    def kernel(out, a, b, c, d, size, COUNT: tl.constexpr, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        mask = i < size
        x = tl.load(a + i, mask)
        y = tl.load(b + i, mask)
        z = tl.load(c + i, mask)
        if COUNT == 1:
            result = function(x)
        elif COUNT == 2:
            result = function(x, y)
        elif COUNT == 3:
            result = function(x, y, z)
        else:
            result = function(x, y, z, tl.load(d + i, mask))
        tl.static_assert(result.dtype == out.dtype.element_ty)
        tl.store(out + i, result, mask)

    size = len(arrays[0])
    out = np.empty(size, result_dtype)
    operands = [np.ascontiguousarray(array) for array in (arrays * 4)[:4]]
    kernel[(tilewright.cdiv(size, BLOCK),)](out, *operands, size, len(arrays), BLOCK)
    return out


def random_bits(dtype, count, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def special_values(dtype):
    info = np.finfo(dtype)
    values = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 2.5, 3, info.max, np.inf]
    return np.array([*values, *(-float(value) for value in values), np.nan], dtype)


def identical(actual, expected):
    """Tells the zeros apart, and takes all NaNs as one."""
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return same | (np.isnan(actual) & np.isnan(expected))


def assert_identical(actual, expected, *inputs):
    wrong = np.flatnonzero(~identical(actual, expected))[:5]
    assert not wrong.size, f"{[x[wrong] for x in inputs]}: {actual[wrong]} for {expected[wrong]}"


def ulp_errors(actual, exact, floor=0):
    """In last places of max(|exact|, floor). A wrong NaN, infinity or sign of zero is infinite."""
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype)
        info = np.finfo(actual.dtype)
        _, exponent = np.frexp(np.maximum(np.abs(exact), np.maximum(floor, info.tiny)))
        errors = np.abs(actual - exact) / np.ldexp(np.longdouble(1), exponent - info.nmant - 1)
    same = identical(actual, rounded)
    measurable = np.isfinite(rounded) & np.isfinite(actual) & (same | (actual != rounded))
    return np.where(measurable, errors, np.where(same, 0, np.inf))
