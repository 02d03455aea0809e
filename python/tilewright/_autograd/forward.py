"""Forward mode. PyTorch lays a tangent out in its storage as the primal is, so that is a shadow."""

import copy
import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .arguments import tensors_in
from .launch import Launch, Shadows
from .regions import Region, root_of, storage_length, whole_storage

# For each kernel's host: what check_derivable has passed.
_derivable: weakref.WeakKeyDictionary[Any, set[object]] = weakref.WeakKeyDictionary()


def has_open_level() -> bool:
    return bool(forward_ad._current_level >= 0)


def _tangent_of(tensor: Tensor) -> Tensor | None:
    tangent: Tensor | None = forward_ad.unpack_dual(tensor).tangent
    return tangent


def is_dual(values: Iterable[object]) -> bool:
    return has_open_level() and any(_tangent_of(t) is not None for t in tensors_in(values))


def _find_tangent(launch: Launch, region: Region, tensors: list[Tensor]) -> Tensor | None:
    if region.is_output and all(_tangent_of(tensor) is None for tensor in tensors):
        zero = torch.tensor(-0.0, dtype=region.dtype, device=region.device)
        with torch.no_grad():  # an in-place operation is the only way to give a tensor a tangent
            root_of(tensors[0]).add_(forward_ad.make_dual(zero, torch.zeros_like(zero)))
    tangents = [_tangent_of(tensor) for tensor in tensors]
    first = tangents[0]
    if all(tangent is None for tangent in tangents):
        return None
    for tensor, tangent in zip(tensors, tangents, strict=True):
        if (
            first is None
            or tangent is None
            or tangent.untyped_storage().data_ptr() != first.untyped_storage().data_ptr()
            or storage_length(tangent) != region.length
            or tangent.storage_offset() != tensor.storage_offset()
        ):
            launch.refuse(region.name, "has tangents that do not mirror its memory; pass a clone")
    return first


def find_tangents(launch: Launch, members: list[list[Tensor]]) -> Shadows:
    """One for each region that has any, and for each that is an output."""
    pairs = zip(launch.regions, members, strict=True)
    return [_find_tangent(launch, region, tensors) for region, tensors in pairs]


def push(launch: Launch, members: list[list[Tensor]], tangents: Shadows) -> None:
    """Does the launch's work, and writes the tangents in place."""

    def make_shadows(is_generous: bool) -> tuple[Shadows, list[int]]:
        shadows = [None if tangent is None else whole_storage(tangent) for tangent in tangents]
        for index, region in enumerate(launch.regions):
            if is_generous and shadows[index] is None and region.dtype.is_floating_point:
                shadows[index] = region.new_shadow()
        return shadows, []

    launch.derive(False, [whole_storage(tensors[0]) for tensors in members], make_shadows)


def check_derivable(launch: Launch, variant: int, members: list[list[Tensor]]) -> None:
    """Compiles the derivative, and runs no program of it.

    That refuses a kernel that stores the bits of floats in integers, or through a pointer that it
    makes. No gradient follows those, so the backward pass might never come to this launch.
    """
    varied = [tensors[0].requires_grad or is_dual(tensors) for tensors in members]
    key = (variant, *varied)
    if key in _derivable.get(launch.kernel.host, ()):
        return

    def make_shadows(is_generous: bool) -> tuple[Shadows, list[int]]:
        shadows: Shadows = [None] * len(members)
        for index, region in enumerate(launch.regions):
            if region.dtype.is_floating_point and (varied[index] or is_generous):
                shadows[index] = region.new_shadow(is_zero=False)
        return shadows, []

    idle = copy.copy(launch)
    idle.grid = (0,)
    idle.derive(False, [whole_storage(tensors[0]) for tensors in members], make_shadows)
    _derivable.setdefault(launch.kernel.host, set()).add(key)


class KernelTangent(torch.autograd.Function):  # type: ignore[misc]
    """Keeps a tangent that depends on what requires grad from passing for a constant."""

    @staticmethod
    def forward(ctx: Any, name: str, tangent: Tensor, cause: Tensor) -> Tensor:
        ctx.kernel_name = name
        ctx.mark_dirty(tangent)
        return tangent

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        raise RuntimeError(
            f"a tangent that {ctx.kernel_name}() wrote has no gradient: derivatives do not nest"
        )


def note_writes(launch: Launch, members: list[list[Tensor]], tangents: Shadows) -> None:
    causes = [t for t in tensors_in((members, tangents)) if t.requires_grad]
    for region, tangent in zip(launch.regions, tangents, strict=True):
        if tangent is None or not region.is_written:
            continue
        if causes and torch.is_grad_enabled():
            with forward_ad._set_fwd_grad_enabled(False):
                KernelTangent.apply(launch.function.__name__, root_of(tangent), causes[0])
        else:
            torch.autograd.graph.increment_version(tangent)
