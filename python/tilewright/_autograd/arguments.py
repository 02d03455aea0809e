"""A launch's arguments with the tensors taken out, so that others can be put in their places."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from .._arguments import rebuild_tuple
from ..runtime._tensors import TensorWrapper
from ..runtime.jit import JITFunction
from ..tools.tensor_descriptor import TensorDescriptor

_NUMBERS = (int, float, bool)


class _Slot(int):
    """Stands for the tensor with this index."""


def tensors_in(values: Iterable[object]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, tuple | list):
            yield from tensors_in(value)
        elif isinstance(value, dict):
            yield from tensors_in(value.values())
        elif isinstance(value, TensorDescriptor | TensorWrapper):
            yield from tensors_in((value.base,))


def _positional_names(function: JITFunction[Any], count: int) -> tuple[list[str], int]:
    """Their parameters' names, and how many come before the variadic one's."""
    code = function.fn.__code__
    named = code.co_argcount if code.co_flags & inspect.CO_VARARGS else count
    names: list[str] = function.arg_names
    return names[:named] + names[named : named + 1] * (count - named), named


def _take(name: str, value: Any, found: list[tuple[str, torch.Tensor]]) -> Any:
    if isinstance(value, torch.Tensor):
        found.append((name, value))
        return _Slot(len(found) - 1)
    if isinstance(value, TensorDescriptor):
        value = value._as_argument()
    if isinstance(value, tuple | list):
        return rebuild_tuple(value, [_take(name, item, found) for item in value])
    return value


def _fill(value: Any, tensors: Sequence[object]) -> Any:
    if type(value) is _Slot:
        return tensors[value]
    if isinstance(value, tuple):
        return rebuild_tuple(value, [_fill(item, tensors) for item in value])
    return value


def _shadow_of(value: Any, shadows: Sequence[object]) -> Any:
    if type(value) is _Slot:
        return shadows[value]
    if not isinstance(value, tuple):
        return None
    items = tuple(_shadow_of(item, shadows) for item in value)
    return items if any(item is not None for item in items) else None


class Arguments:
    """`found` receives each tensor, beside its parameter's name."""

    def __init__(
        self,
        function: JITFunction[Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        found: list[tuple[str, torch.Tensor]],
    ) -> None:
        names, named = _positional_names(function, len(args))
        self._args = [
            value if type(value) in _NUMBERS else _take(name, value, found)
            for name, value in zip(names, args, strict=False)
        ]
        self._kwargs = {name: _take(name, value, found) for name, value in kwargs.items()}
        self._by_parameter = dict(zip(names[:named], self._args, strict=False)) | self._kwargs
        if named < len(args):
            self._by_parameter[names[named]] = tuple(self._args[named:])
        self._names = dict.fromkeys(name for name, _ in found)

    def with_tensors(self, tensors: Sequence[object]) -> tuple[list[Any], dict[str, Any]]:
        args = [value if type(value) in _NUMBERS else _fill(value, tensors) for value in self._args]
        return args, {name: _fill(value, tensors) for name, value in self._kwargs.items()}

    def name_shadows(self, shadows: Sequence[object]) -> dict[str, Any]:
        return {
            f"{name}.shadow": _shadow_of(self._by_parameter[name], shadows) for name in self._names
        }
