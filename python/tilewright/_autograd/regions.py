"""The memory that a launch's pointers reach: a tensor's whole storage, not just its view."""

from collections.abc import Sequence

import torch
from torch import Tensor

# Where a tensor's elements lie in its storage: the arguments of `as_strided`.
Layout = tuple[Sequence[int], tuple[int, ...], int]


def layout_of(tensor: Tensor) -> Layout:
    return tensor.shape, tensor.stride(), tensor.storage_offset()


def storage_length(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.element_size())


def whole_storage(tensor: Tensor) -> Tensor:
    """As a vector, which shares the tensor's count of in-place changes."""
    return tensor.detach().as_strided((storage_length(tensor),), (1,), 0)


def may_overlap_itself(tensor: Tensor) -> bool:
    if tensor.is_contiguous():
        return False
    span = 0
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if length > 1 and stride <= span:
            return True
        span += (length - 1) * stride
    return False


def root_of(tensor: Tensor) -> Tensor:
    base = tensor._base
    return tensor if base is None else base


class Region:
    """A storage with one shadow.

    Arguments that share a storage that is written share a region. Otherwise each tensor has its
    own, and so its own gradient. A region holds no tensor, since autograd's graph holds the region.
    """

    def __init__(self, name: str, tensor: Tensor, size: int, is_written: bool) -> None:
        self.name = name  # of its first parameter
        self.dtype = tensor.dtype
        self.device = tensor.device
        self.length: int = size // self.dtype.itemsize
        self.is_read = False
        self.is_written = is_written
        self.is_output: bool = is_written and self.dtype.is_floating_point

    def new_shadow(self, is_zero: bool = True) -> Tensor:
        dtype = torch.float64 if self.dtype == torch.float64 else torch.float32
        return (torch.zeros if is_zero else torch.empty)(
            self.length, dtype=dtype, device=self.device
        )
