"""`cdiv` and `next_power_of_2`: constexpr functions whose common case is answered in C."""

from typing import Any

from . import _native
from .language._builtins import recognise
from .runtime.jit import ConstexprFunction


class _Cdiv(_native.Cdiv, ConstexprFunction[Any]):
    pass


class _NextPowerOf2(_native.NextPowerOf2, ConstexprFunction[Any]):
    pass


_native.Cdiv._hide_call()
_native.NextPowerOf2._hide_call()


@_Cdiv
def cdiv(x: Any, y: Any) -> Any:
    """x / y, rounded up."""
    return (x + y - 1) // y


@_NextPowerOf2
def next_power_of_2(n: Any) -> Any:
    """The least power of two that is at least n; 0 for n below 1."""
    # With operators alone, so that NumPy's and PyTorch's integers work too.
    filled = n - 1
    for step in range(6):
        filled = filled | filled >> (1 << step)
    return filled + 1


recognise(cdiv, "triton.cdiv")
recognise(next_power_of_2, "triton.next_power_of_2")
