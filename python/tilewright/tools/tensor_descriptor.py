"""PyTorch imports this module whenever it traces a kernel, to look for such arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self


@dataclass
class TensorDescriptor:
    """A strided tensor, to be read and written a block at a time."""

    base: Any
    shape: Sequence[int]
    strides: Sequence[int]
    block_shape: Sequence[int]
    padding: str = "zero"

    def __post_init__(self) -> None:
        if not len(self.shape) == len(self.strides) == len(self.block_shape):
            raise ValueError(
                f"shape {self.shape}, strides {self.strides} and block_shape {self.block_shape} "
                "must have the same length"
            )
        if self.padding not in ("zero", "nan"):
            raise ValueError(f"padding is {self.padding!r}; it must be 'zero' or 'nan'")

    @classmethod
    def from_tensor(cls, tensor: Any, block_shape: Sequence[int], padding: str = "zero") -> Self:
        return cls(tensor, tensor.shape, tensor.stride(), block_shape, padding)
