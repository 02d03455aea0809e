"""Sees each launch that a differentiable function makes."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import CheckpointFunction

from .. import _native
from ..runtime.jit import JITFunction
from . import forward, reverse
from .arguments import Arguments, tensors_in
from .launch import WRITES, Launch, Uses


def call_recording(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    was_recording = _native.set_recording(True)
    try:
        return function(*args, **kwargs)
    finally:
        _native.set_recording(was_recording)


def needs_gradient(tensors: Iterable[Tensor]) -> bool:
    return bool(torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors))


def admit_relaunch(argument: object) -> None:
    """Called from C for each argument of a CompiledKernel's launch."""
    if needs_gradient(tensors_in((argument,))) or forward.is_dual((argument,)):
        raise RuntimeError(
            "cannot differentiate the launch of a CompiledKernel; launch the @jit function, as "
            "kernel[grid](...)"
        )


def _refuse_reentrant_checkpoint(function: JITFunction[Any]) -> None:
    """It repeats its launches after the recording, when they would pass for constants."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not call_recording.__code__:
        is_checkpoint = frame.f_code is CheckpointFunction.forward.__code__
        if is_checkpoint and frame.f_locals["ctx"].next_functions:
            raise RuntimeError(
                f"cannot differentiate this launch of {function.__name__}(), which a checkpoint "
                "would repeat unseen; give checkpoint() a function that is itself differentiable"
            )
        frame = frame.f_back


def _note_writes(tensors: list[Tensor], uses: Uses) -> None:
    """Autograd then refuses any backward pass that had saved what they held."""
    written = {address for (_, address), use in uses.items() if use & WRITES and address}
    for tensor in tensors:
        if tensor.data_ptr() in written and not tensor.is_inference():
            torch.autograd.graph.increment_version(tensor)


def _launch_dual(launch: Launch, members: list[list[Tensor]], is_reverse: bool) -> None:
    tangents = forward.find_tangents(launch, members)
    push = functools.partial(forward.push, launch, members, tangents)
    if is_reverse:
        reverse.record(launch, members, push, has_tangents=True)
    else:
        push()
    forward.note_writes(launch, members, tangents)


def _launch(
    function: JITFunction[Any], args: tuple[Any, ...], kwargs: dict[str, Any], grid: Any
) -> Any:
    kernel, variant, grid, uses = _native.find_uses(function, grid, None, *args, **kwargs)
    run = functools.partial(_native.Launcher.run, function, *args, grid=grid, **kwargs)
    tensors = tensors_in((*args, *kwargs.values()))
    is_reverse = needs_gradient(tensors)
    is_forward = forward.is_dual(tensors)
    if not torch.is_grad_enabled():
        _refuse_reentrant_checkpoint(function)
    if not is_reverse and not is_forward:
        _note_writes(tensors, uses)
        return run()
    named: list[tuple[str, Tensor]] = []
    launch = Launch(function, kernel, grid, Arguments(function, args, kwargs, named))
    members = launch.divide(named, uses)
    forward.check_derivable(launch, variant, members)
    output_count = 0
    for region, sharing in zip(launch.regions, members, strict=True):
        output_count += region.is_output
        # The graph's node notes its own outputs.
        if region.is_written and not (region.is_output and is_reverse):
            _note_writes(sharing, uses)
    if not output_count:
        return run()
    if not is_forward:
        return reverse.record(launch, members, run)
    compiled = run(warmup=True)
    _launch_dual(launch, members, is_reverse)
    return compiled


def _run_recorded(
    function: JITFunction[Any], /, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any
) -> Any:
    """Called from C in place of the direct launch, while the thread is recording."""
    _native.set_recording(False)
    try:
        if warmup:
            return _native.Launcher.run(function, *args, grid=grid, warmup=True, **kwargs)
        return _launch(function, args, kwargs, grid)
    finally:
        _native.set_recording(True)


JITFunction._run_recorded = _run_recorded  # type: ignore[attr-defined]
