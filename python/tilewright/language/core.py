"""The language's types, and a name for every function in the compiler's table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from . import _builtins, _types
from ._constexpr import constexpr
from ._constexpr import unwrap as _unwrap_if_constexpr
from ._types import (
    TRITON_MAX_TENSOR_NUMEL,
    PropagateNan,
    block_type,
    const,
    dtype,
    get_int_dtype,
    pointer_type,
    tensor,
)

_Function = TypeVar("_Function", bound=Callable[..., Any])

_constexpr_to_value = _unwrap_if_constexpr
void = dtype("void")
pi32_t = pointer_type(_types.SCALAR_TYPES["i32"])


def must_use_result(fn: _Function, s: str | bool = True) -> Any:
    """Marks a function whose result should not be dropped. We do not check that it is used."""
    return (lambda function: function) if isinstance(fn, str) else fn


def _collect_names() -> dict[str, Any]:
    classes = (block_type, const, constexpr, dtype, get_int_dtype, pointer_type, tensor)
    real = {value.__name__: value for value in classes} | {"tuple": _types.kernel_tuple}
    for name, value in real.items():
        _builtins.recognise(value, f"tl.{name}")
    scalars = {scalar.codegen_name(): scalar for scalar in _types.SCALAR_TYPES.values()}
    others = {
        "PropagateNan": PropagateNan,
        "TRITON_MAX_TENSOR_NUMEL": TRITON_MAX_TENSOR_NUMEL,
        "pi32_t": pi32_t,
        "void": void,
    }
    return _builtins.namespace("tl.") | real | scalars | others


_NAMES = _collect_names()
globals().update(_NAMES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
