"""Descriptors for a tensor that holds slices of unequal lengths end to end along one axis.

A descriptor checks only fixed bounds. So the ragged axis is given the length _SPAN, and an access
lines the end of its slice up with that bound. Two more axes in front move the address back to the
slice: the first by -_SPAN rows, and the second by the slice's end.
"""

from collections.abc import Sequence
from typing import Any

from ..runtime.jit import jit
from .tensor_descriptor import TensorDescriptor

_SPAN = 1 << 30


def create_ragged_descriptor(
    T: Any, block_shape: Sequence[int], ragged_dim: int = 0
) -> TensorDescriptor:
    whole = TensorDescriptor.from_tensor(T, block_shape)
    shape = list(whole.shape)
    if not -len(shape) <= ragged_dim < len(shape) - 1 or ragged_dim == -1:
        raise ValueError(f"ragged_dim is {ragged_dim}, but must be an axis before the last")
    if shape[ragged_dim] > _SPAN:
        raise ValueError(f"the ragged axis has length {shape[ragged_dim]}; the limit is {_SPAN}")
    shape[ragged_dim] = _SPAN
    row = whole.strides[ragged_dim]
    strides = [-row * _SPAN, row, *whole.strides]
    return TensorDescriptor(T, [2, _SPAN + 1, *shape], strides, [1, 1, *block_shape])


@jit
def to_ragged_indices(slice_off: Any, slice_size: Any, row: Any) -> Any:
    """The offsets along the two axes in front, and along the ragged one."""
    return 1, slice_off + slice_size, row + (_SPAN - slice_size)


@jit
def _offsets(slice_off: Any, slice_size: Any, coords: Any, ragged_dim: Any) -> Any:
    back, end, coords[ragged_dim] = to_ragged_indices(slice_off, slice_size, coords[ragged_dim])
    return [back, end, *coords]


@jit
def load_ragged(TMA: Any, slice_off: Any, slice_size: Any, coords: Any, ragged_dim: Any = 0) -> Any:
    """The block at `coords` within the slice. Rows past the slice's end read as zero."""
    return TMA.load(_offsets(slice_off, slice_size, coords, ragged_dim))[0, 0]


@jit
def store_ragged(
    TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = 0
) -> None:
    TMA.store(_offsets(slice_off, slice_size, coords, ragged_dim), data[None, None])


@jit
def atomic_add_ragged(
    TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = 0
) -> None:
    TMA.atomic_add(_offsets(slice_off, slice_size, coords, ragged_dim), data[None, None])
