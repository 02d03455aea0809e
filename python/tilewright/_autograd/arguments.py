"""A launch's arguments with the tensors taken out, so that others can be put in their places."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .._arguments import rebuild_tuple
from ..runtime._tensors import TensorWrapper
from ..runtime.jit import JITFunction
from ..tools.tensor_descriptor import TensorDescriptor

_NUMBERS = frozenset((int, float, bool, type(None)))
_SEQUENCES = (tuple, list)


class _Slot(int):
    """Stands for the tensor with this index."""


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    found = []
    for value in values:
        if type(value) in _NUMBERS:
            continue
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, _SEQUENCES):
            found += tensors_in(value)
        elif isinstance(value, dict):
            found += tensors_in(value.values())
        elif isinstance(value, (TensorDescriptor, TensorWrapper)):
            found += tensors_in((value.base,))
    return found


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
    if isinstance(value, _SEQUENCES):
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
        self._keywords = tuple(kwargs)
        self._values = values = [*args, *kwargs.values()]
        self._changing = [at for at, value in enumerate(values) if type(value) not in _NUMBERS]
        self._by_parameter = {}
        for at in self._changing:
            name = names[at] if at < len(args) else self._keywords[at - len(args)]
            values[at] = self._by_parameter[name] = _take(name, values[at], found)
        if named < len(args):
            self._by_parameter[names[named]] = tuple(values[named : len(args)])

    def with_tensors(self, tensors: Sequence[object]) -> tuple[list[Any], dict[str, Any]]:
        values = self._values.copy()
        for at in self._changing:
            values[at] = _fill(values[at], tensors)
        count = len(values) - len(self._keywords)
        return values[:count], dict(zip(self._keywords, values[count:], strict=True))

    def name_shadows(self, shadows: Sequence[object]) -> dict[str, Any]:
        return {
            f"{name}.shadow": shadow
            for name, value in self._by_parameter.items()
            if (shadow := _shadow_of(value, shadows)) is not None
        }
