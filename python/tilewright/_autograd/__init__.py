"""`differentiable`: PyTorch's autograd through the kernels that a function launches."""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import torch

from . import own_backward
from .forward import is_dual
from .recording import call_recording

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Backward = TypeVar("_Backward", bound=Callable[..., Any])


class Differentiable(Generic[_Parameters, _Result]):
    """What `differentiable` returns. It is called as the launcher is."""

    def __init__(self, launcher: Callable[_Parameters, _Result]) -> None:
        functools.update_wrapper(self, launcher)
        self._launcher = launcher
        self._backward: Callable[..., Any] | None = None

    def register_backward(self, backward: _Backward) -> _Backward:
        """Has `backward(gradients, result, *args, **kwargs)` run in place of derived kernels.

        `result` is what the launcher returned, and `gradients` is like it. `backward` returns a
        gradient or None for each positional argument, up to the last one that needs any.
        """
        if not callable(backward):
            raise TypeError(f"register_backward() takes a function, not {backward!r}")
        self._backward = backward
        return backward

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._backward is None or is_dual((*args, *kwargs.values())):
            return call_recording(self._launcher, args, kwargs)
        return own_backward.call(self._launcher, self._backward, args, kwargs)

    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        # torch.compile would take the launches into its graph, where they have no derivative.
        call: Any = _call_eagerly() if torch.compiler.is_compiling() else Differentiable._call
        result: _Result = call(self, args, kwargs)
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)


def _call_eagerly() -> Any:
    return torch.compiler.disable(Differentiable._call)


def differentiable(
    launcher: Callable[_Parameters, _Result], /
) -> Differentiable[_Parameters, _Result]:
    """The launcher, with PyTorch's autograd flowing through the kernels that it launches.

    It is an ordinary function that allocates tensors and launches kernels, on the calling thread.
    """
    if not callable(launcher) or hasattr(launcher, "warmup"):
        raise TypeError(
            f"differentiable() takes a function that launches kernels, not {launcher!r}"
        )
    return Differentiable(launcher)
