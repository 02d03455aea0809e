"""The error function and its relatives."""

import triton.language as tl

from .math_base import _at_most, _copy_sign, _horner, _like
from .math_exp import _expm1_moderate
from .math_tables import _ERF_32, _ERF_FAR_64, _ERF_NEAR_64


def _erf_body(x):
    """erf(a) = 1 - exp(-a * (1 + p(a))), where the exponential damps the error of p."""
    if x.dtype == tl.float32:
        a = _at_most(tl.abs(x), _like(x, 4.0))
        return _copy_sign(_expm1_moderate(tl.fma(a, _horner(a, _ERF_32), -a)), x)
    else:
        a = _at_most(tl.abs(x), _like(x, 6.0))
        near = tl.fma(a, _horner(a * a, _ERF_NEAR_64), a)
        far = _expm1_moderate(tl.fma(-a, a, _horner(a - 1.0, _ERF_FAR_64)))
        return _copy_sign(tl.where(a < 1, near, far), x)
