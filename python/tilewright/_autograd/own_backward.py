"""A launcher whose backward pass is the user's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .arguments import tensors_in
from .recording import call_recording, needs_gradient
from .reverse import refuse_second_order


class _Call(NamedTuple):
    name: str
    launcher: Callable[..., Any]
    backward: Callable[..., Any]
    kwargs: dict[str, Any]


def _versions(args: tuple[Any, ...]) -> list[int]:
    return [arg._version for arg in args if isinstance(arg, Tensor) and not arg.is_inference()]


class OwnBackward(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: _Call, *args: Any) -> Any:
        versions = _versions(args)
        result = call_recording(call.launcher, args, call.kwargs)
        if _versions(args) != versions:
            raise RuntimeError(
                f"{call.name}() changed an argument in place, which its registered backward "
                "function would need; have it work on a clone"
            )
        ctx.is_tuple = isinstance(result, tuple)
        outputs = result if ctx.is_tuple else (result,)
        values = (*args, *outputs)
        ctx.call = call
        ctx.argument_count = len(args)
        ctx.others = [None if isinstance(value, Tensor) else value for value in values]
        if tensors_in(ctx.others[len(args) :]):
            raise TypeError(
                f"{call.name}() has a registered backward function, and so must return a tensor "
                "or a flat tuple"
            )
        ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in values))
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        call: _Call = ctx.call
        refuse_second_order(call.name, gradients)
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        values = tuple(other if tensor is None else tensor for tensor, other in pairs)
        args, outputs = values[: ctx.argument_count], values[ctx.argument_count :]
        # Kernels are written for dense gradients, and that of a sum has strides of 0.
        gradients = tuple(g.contiguous() if isinstance(g, Tensor) else g for g in gradients)
        given = (gradients, outputs) if ctx.is_tuple else (gradients[0], outputs[0])
        found = call.backward(*given, *args, **call.kwargs)
        found = tuple(found) if isinstance(found, tuple | list) else (found,)
        if len(found) > len(args) or any(ctx.needs_input_grad[1 + len(found) :]):
            raise RuntimeError(
                f"the backward function of {call.name}() returned {len(found)} gradients for "
                f"{len(args)} positional arguments; return one for each, or None"
            )
        return (None, *found, *[None] * (len(args) - len(found)))


def call(
    launcher: Callable[..., Any],
    backward: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    name = getattr(launcher, "__name__", "the launcher")
    if needs_gradient(tensors_in((kwargs, *(arg for arg in args if not isinstance(arg, Tensor))))):
        raise TypeError(
            f"{name}() has a registered backward function, so each tensor that requires grad must "
            "be a positional argument of its own"
        )
    if not needs_gradient(arg for arg in args if isinstance(arg, Tensor)):
        return call_recording(launcher, args, kwargs)
    return OwnBackward.apply(_Call(name, launcher, backward, kwargs), *args)
