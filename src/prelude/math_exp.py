"""Exponentials, and the functions that are one step from them."""

import triton.language as tl

from .math_base import (
    _LN_2,
    _LOG2_E,
    _LOG10_2,
    _at_least,
    _at_most,
    _copy_sign,
    _from_word,
    _like,
    _ln_2_rest,
    _log10_2_rest,
    _pick,
    _polynomial,
    _power_of_two,
    _rounder,
    _word,
)
from .math_tables import (
    _EXP2_32,
    _EXP2_64,
    _EXP_32,
    _EXP_64,
    _EXPM1_32,
    _EXPM1_64,
    _SINH_32,
    _SINH_64,
)


def _exponent_rounder(x):
    """The rounder whose sums _scale takes: its offset is twice the exponent's bias."""
    return _rounder(x, 254 if x.dtype == tl.float32 else 2046)


def _scale(x, rounded):
    """x * 2**n, given rounded = n + _exponent_rounder(x) and |n| at most twice the bias.

    The lowest n gives zero outright, so the masked lanes of a softmax meet no underflow, which is
    slow on some processors.
    """
    return tl._math("scale", x.dtype, x, rounded)


def _scale_natively_body(x, rounded):
    n = rounded - _exponent_rounder(x)
    return tl.where(n == _pick(x, -254.0, -2046.0), 0.0, tl._op("scale", x, n))


def _scale_body(x, rounded):
    """Two factors reach the subnormals with one rounding. At the lowest n both are zero."""
    fields = _word(rounded)
    half = _power_of_two(fields >> 1)
    rest = _from_word(_word(_power_of_two(fields)) - _word(half))
    return x * half * rest


def _subtract_ln2(x, n):
    """x - n * ln(2), with ln(2) in two parts."""
    r = tl.fma(n, _like(x, -_LN_2), x)
    return tl.fma(n, -_ln_2_rest(x), r)


def _exp_body(x):
    x = _at_most(_at_least(x, _pick(x, -176.0, -1418.0)), _pick(x, 90.0, 712.0))
    rounded = tl.fma(x, _like(x, _LOG2_E), _exponent_rounder(x))
    r = _subtract_ln2(x, rounded - _exponent_rounder(x))
    return _scale(_polynomial(r, _EXP_32, _EXP_64), rounded)


def _accurate_exp_body(x):
    """For `libdevice`. A GPU has a quicker `exp`, whose error grows with x."""
    return _exp_body(x)


def _exp2_body(x):
    x = _at_most(_at_least(x, _pick(x, -254.0, -2046.0)), _pick(x, 129.0, 1025.0))
    rounded = x + _exponent_rounder(x)
    r = x - (rounded - _exponent_rounder(x))
    return _scale(_polynomial(r, _EXP2_32, _EXP2_64), rounded)


def _expm1_reduced(r):
    """exp(r) - 1 for |r| <= ln(2) / 2."""
    return tl.fma(r * r, _polynomial(r, _EXPM1_32, _EXPM1_64), r)


def _expm1_moderate(x):
    """exp(x) - 1 where exp(x) is a normal number. Its error grows with x, as ln(2) has one part."""
    rounder = _rounder(x, 127 if x.dtype == tl.float32 else 1023)
    rounded = tl.fma(x, _like(x, _LOG2_E), rounder)
    r = tl.fma(rounded - rounder, _like(x, -_LN_2), x)
    power = _power_of_two(_word(rounded))
    return tl.fma(power, _expm1_reduced(r), power - 1.0)


def _tanh_body(x):
    a = _at_most(tl.abs(x), _pick(x, 10.0, 20.0))
    grown = _expm1_moderate(a + a)
    return _copy_sign(grown / (grown + 2.0), x)


def _exp_times(factor, x, rest):
    """factor * exp(x + rest) for a tiny `rest`, even where the exponential alone would overflow."""
    limit = _pick(x, 176.0, 1418.0)
    rest = tl.where(tl.abs(x) < limit, rest, 0.0)
    x = _at_most(_at_least(x, -limit), limit)
    rounded = tl.fma(x, _like(x, _LOG2_E), _exponent_rounder(x))
    r = _subtract_ln2(x, rounded - _exponent_rounder(x)) + rest
    return _scale(tl.fma(factor, _expm1_reduced(r), factor), rounded)


def _exp10_body(x):
    x = _at_most(_at_least(x, _pick(x, -76.0, -615.0)), _pick(x, 39.0, 309.0))
    rounded = tl.fma(x, _like(x, 3.321928094887362), _exponent_rounder(x))
    n = rounded - _exponent_rounder(x)
    r = tl.fma(n, _like(x, -_LOG10_2), x)
    r = tl.fma(n, -_log10_2_rest(x), r)
    r = tl.fma(
        r,
        _like(x, 2.302585092994046),
        r * _pick(x, -3.1975436e-08, -2.1707562233822494e-16),
    )
    return _scale(_expm1_reduced(r) + 1.0, rounded)


def _expm1_body(x):
    bounded = _at_most(_at_least(x, _like(x, -40.0)), _pick(x, 89.0, 710.0))
    # Half of the power of two stays finite at the top of the range.
    rounder = _rounder(x, 126 if x.dtype == tl.float32 else 1022)
    rounded = tl.fma(bounded, _like(x, _LOG2_E), rounder)
    r = _subtract_ln2(bounded, rounded - rounder)
    half = _power_of_two(_word(rounded))
    return tl.where(tl.abs(x) < 2.0**-60, x, 2.0 * tl.fma(half, _expm1_reduced(r), half - 0.5))


def _cosh_body(x):
    half = _exp_times(_like(x, 0.5), tl.abs(x), _like(x, 0.0))
    return half + 0.25 / half


def _sinh_body(x):
    a = tl.abs(x)
    half = _exp_times(_like(x, 0.5), a, _like(x, 0.0))
    near = tl.fma(a * (a * a), _polynomial(a * a, _SINH_32, _SINH_64), a)
    return _copy_sign(tl.where(a < 1, near, half - 0.25 / half), x)
