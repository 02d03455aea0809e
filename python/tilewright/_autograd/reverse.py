"""A launch as a node of autograd's graph: an in-place operation on the tensors that it writes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .forward import has_open_level, is_dual
from .launch import Launch, Shadows
from .regions import Layout, Region, layout_of, may_overlap_itself, root_of, whole_storage

_SHADOW_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def refuse_second_order(name: str, gradients: Sequence[object], had_tangents: bool = False) -> None:
    if torch.is_grad_enabled() or (has_open_level() and (had_tangents or is_dual(gradients))):
        raise RuntimeError(
            f"the backward pass of {name}() has no derivative of its own, so it cannot run with "
            "create_graph=True or with tangents: there is no double backward"
        )


def _source_of(view: Tensor) -> Tensor:
    """The tensor that autograd cut the view from. A view can itself be a leaf."""
    base = view._base
    if base is None or view.is_leaf:
        return view
    if base.requires_grad:
        return base if base.dtype == view.dtype else view
    node: Any = view.grad_fn
    while node is not None and len(node.next_functions) == 1:
        node = node.next_functions[0][0]
    leaf: Tensor = getattr(node, "variable", view)
    return leaf if leaf._base is base and leaf.dtype == view.dtype else view


def _without_repeats(tensor: Tensor) -> Tensor:
    for axis, (stride, length) in enumerate(zip(tensor.stride(), tensor.shape, strict=True)):
        if stride == 0 and length > 1:
            tensor = tensor.narrow(axis, 0, 1)
    return tensor


def _owners_of_input(launch: Launch, region: Region, tensor: Tensor) -> list[Tensor]:
    """The view takes the gradient of its own elements, and its source that of any others."""
    if tensor.numel() == region.length and not may_overlap_itself(tensor):
        return [tensor]
    source = _source_of(tensor)
    if may_overlap_itself(source):
        launch.refuse(
            region.name,
            "has elements that share memory, but each needs a gradient of its own; pass "
            ".contiguous() of it",
        )
    view = _without_repeats(tensor)
    if source is tensor or may_overlap_itself(view):
        return [source]
    return [view] if view.numel() == source.numel() else [view, source]


def _owner_of_output(launch: Launch, region: Region, tensors: list[Tensor]) -> Tensor:
    root = root_of(tensors[0])
    if root.is_leaf and (root.requires_grad or any(tensor.requires_grad for tensor in tensors)):
        launch.refuse(
            region.name,
            "is a leaf that requires grad, or a view of one, and the kernel writes to it; pass a "
            "clone",
        )
    if root.dtype != region.dtype or may_overlap_itself(root):
        launch.refuse(
            region.name,
            "is written, and is a view of a tensor of another dtype or with overlapping elements; "
            "pass a new tensor",
        )
    return root


def _is_laid_out_as(gradient: Tensor, layout: Layout) -> bool:
    shape, strides, _ = layout
    if gradient.stride() == strides:
        return True
    pairs = zip(gradient.stride(), strides, shape, strict=True)
    return all(stride == wanted or length == 1 for stride, wanted, length in pairs)


def _take_gradient(region: Region, layout: Layout, gradient: Tensor, may_borrow: bool) -> Tensor:
    """The shadow of an output. A borrowed one starts at the gradient's own address."""
    if gradient.layout != torch.strided:
        gradient = gradient.to_dense()
    is_whole = gradient.numel() == region.length
    is_in_memory = not (gradient.is_neg() or gradient._is_zerotensor())
    if may_borrow and is_whole and is_in_memory and _is_laid_out_as(gradient, layout):
        return gradient.as_strided((region.length,), (1,))
    shadow = region.new_shadow(is_zero=not is_whole)
    shadow.as_strided(*layout).copy_(gradient)
    return shadow


def _contents(region: Region, tensor: Tensor) -> Tensor:
    """What to save of a region. Hooks may replace it by any dense copy."""
    if region.is_written:
        return whole_storage(tensor).clone()
    is_whole = tensor.numel() == region.length and tensor.is_contiguous()
    return tensor if is_whole else whole_storage(tensor)


def _values_before(regions: list[Region], saved: Sequence[Tensor]) -> list[Tensor]:
    """The derivative may overwrite what the kernel writes, and a graph may be run again."""
    remaining = iter(saved)
    values = []
    for region in regions:
        if not region.is_read:
            values.append(torch.empty(region.length, dtype=region.dtype, device=region.device))
        else:
            values.append(next(remaining).clone() if region.is_written else next(remaining))
    return values


def _pull(ctx: Any, gradients: Sequence[Tensor | None]) -> Shadows:
    launch: Launch = ctx.launch
    needed = {
        index
        for (index, _), needs in zip(ctx.owners, ctx.needs_input_grad[1:], strict=True)
        if needs
    }
    outputs = [owner for owner in ctx.owners if launch.regions[owner[0]].is_written]

    def make_shadows(is_generous: bool) -> tuple[Shadows, list[int]]:
        shadows: Shadows = [None] * len(launch.regions)
        read_only = []
        for (index, layout), gradient in zip(outputs, gradients, strict=True):
            if gradient is None:
                continue
            region = launch.regions[index]
            is_final = not (region.is_read or index in needed)
            may_borrow = is_final and gradient.dtype in _SHADOW_DTYPES
            shadows[index] = _take_gradient(region, layout, gradient, may_borrow)
            if is_final:
                read_only.append(index)
        for index, region in enumerate(launch.regions):
            is_wanted = region.is_read and (region.is_written or index in needed)
            if (
                shadows[index] is None
                and region.dtype.is_floating_point
                and (is_wanted or is_generous)
            ):
                shadows[index] = region.new_shadow()
        return shadows, read_only

    return launch.derive(True, _values_before(launch.regions, ctx.saved_tensors), make_shadows)


class KernelLaunch(torch.autograd.Function):  # type: ignore[misc]
    """Its inputs are the regions' owners: the tensors that take their gradients."""

    @staticmethod
    def forward(ctx: Any, start: Callable[[Any], None], *owners: Tensor) -> tuple[Tensor, ...]:
        start(ctx)
        ctx.set_materialize_grads(False)
        pairs = zip(owners, ctx.owners, strict=True)
        outputs = tuple(
            owner for owner, (index, _) in pairs if ctx.launch.regions[index].is_written
        )
        ctx.mark_dirty(*outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        refuse_second_order(ctx.launch.function.__name__, gradients, ctx.had_tangents)
        shadows = _pull(ctx, gradients)
        found: list[Tensor | None] = [None]
        for at, (index, layout) in enumerate(ctx.owners, 1):
            shadow = shadows[index]
            if shadow is None or not ctx.needs_input_grad[at]:
                found.append(None)
                continue
            part = shadow.as_strided(*layout)
            is_shared = at < len(ctx.owners) and ctx.owners[at][0] == index
            found.append(part.clone() if is_shared else part)
            if is_shared:
                part.zero_()
        return tuple(found)


def record(
    launch: Launch, members: list[list[Tensor]], run: Callable[[], Any], has_tangents: bool = False
) -> Any:
    """Calls `run`, which launches, and puts what that writes in the graph. Returns its result."""
    owners: list[tuple[int, Tensor]] = []
    for index, (region, tensors) in enumerate(zip(launch.regions, members, strict=True)):
        if region.is_output:
            owners.append((index, _owner_of_output(launch, region, tensors)))
        elif tensors[0].requires_grad:
            owners += [(index, owner) for owner in _owners_of_input(launch, region, tensors[0])]

    results = []

    def start(ctx: Any) -> None:
        ctx.launch = launch
        ctx.had_tangents = has_tangents
        ctx.owners = [(index, layout_of(owner)) for index, owner in owners]
        saved = [
            _contents(region, tensors[0])
            for region, tensors in zip(launch.regions, members, strict=True)
            if region.is_read
        ]
        ctx.save_for_backward(*saved)
        results.append(run())

    inputs = [owner for _, owner in owners]
    if has_tangents:
        with torch.autograd.forward_ad._set_fwd_grad_enabled(False):  # `run` sees to those
            KernelLaunch.apply(start, *inputs)
    else:
        KernelLaunch.apply(start, *inputs)
    return results[0]
