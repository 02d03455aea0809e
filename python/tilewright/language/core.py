"""The language's types, and a name for every function in the compiler's table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from . import _builtins, _types
from ._aggregates import aggregate as _aggregate
from ._aggregates import (
    aggregate_replace,
    base_value,
    constexpr_type,
    tensor_descriptor_type,
    tuple_type,
)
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
CONSTEXPR_0 = constexpr(0)
void = dtype("void")
pi32_t = pointer_type(_types.SCALAR_TYPES["i32"])


def must_use_result(fn: _Function, s: str | bool = True) -> Any:
    """Makes it an error for a kernel to drop the function's result. A string is added advice."""
    if isinstance(fn, str):
        return lambda function: must_use_result(function, fn)
    fn._must_use_result = s  # type: ignore[attr-defined]
    return fn


def builtin(fn: _Function) -> _Function:
    """Marks a Python function that kernels call with the keyword `_semantic`, which is None."""
    fn.__triton_builtin__ = True  # type: ignore[attr-defined]
    return fn


extern = builtin


def is_builtin(fn: object) -> bool:
    return bool(getattr(fn, "__triton_builtin__", False))


def _collect_names() -> dict[str, Any]:
    classes = (
        block_type,
        const,
        constexpr,
        constexpr_type,
        tuple_type,
        dtype,
        get_int_dtype,
        pointer_type,
        tensor,
        tensor_descriptor_type,
    )
    real = {value.__name__: value for value in classes} | {"tuple": _types.kernel_tuple}
    for name, value in real.items():
        _builtins.recognise(value, f"tl.{name}")
    scalars = {scalar.codegen_name(): scalar for scalar in _types.SCALAR_TYPES.values()}
    others = {
        "PropagateNan": PropagateNan,
        "TRITON_MAX_TENSOR_NUMEL": TRITON_MAX_TENSOR_NUMEL,
        "aggregate_replace": aggregate_replace,
        "pi32_t": pi32_t,
        "slice": slice,
        "void": void,
    }
    return _builtins.namespace("tl.") | real | scalars | others


_NAMES = _collect_names()
__all__ = ["_aggregate", "base_value", "builtin", "extern", "must_use_result"]
__all__ += list(_NAMES)
globals().update(_NAMES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
