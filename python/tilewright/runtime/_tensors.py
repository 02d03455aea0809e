"""Arguments that stand for tensors."""

from collections.abc import Sequence
from typing import Any


class MockTensor:
    """Stands for any tensor of this dtype in `kernel.warmup(...)`."""

    def __init__(self, dtype: Any, shape: Sequence[int] | None = None) -> None:
        self.dtype = dtype
        self.shape = [1] if shape is None else shape

    @staticmethod
    def wrap_dtype(arg: Any) -> Any:
        kind = type(arg)
        return MockTensor(arg) if (kind.__module__, kind.__name__) == ("torch", "dtype") else arg

    @staticmethod
    def data_ptr() -> int:
        return 0

    @staticmethod
    def ptr_range() -> int:
        return 0

    def stride(self) -> tuple[int, ...]:
        strides = [1] * len(self.shape)
        for axis in range(len(strides) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * self.shape[axis]
        return tuple(strides)


class TensorWrapper:
    """A tensor's memory, seen as another dtype."""

    def __init__(self, base: Any, dtype: Any) -> None:
        self.base = base
        self.dtype = dtype
        self.data = getattr(base, "data", None)
        self.device = getattr(base, "device", "cpu")
        self.shape = getattr(base, "shape", None)

    def __str__(self) -> str:
        return f"TensorWrapper[{self.dtype}]({self.base})"

    def data_ptr(self) -> int:
        return int(self.base.data_ptr())

    def stride(self, *args: int) -> Any:
        return self.base.stride(*args)

    def element_size(self) -> int:
        return int(self.base.element_size())

    def copy_(self, other: "TensorWrapper") -> None:
        self.base.copy_(other.base)

    def clone(self) -> "TensorWrapper":
        return TensorWrapper(self.base.clone(), self.dtype)

    def cpu(self) -> "TensorWrapper":
        return TensorWrapper(self.base.cpu(), self.dtype)

    def to(self, device: Any) -> "TensorWrapper":
        return TensorWrapper(self.base.to(device), self.dtype)

    def new_empty(self, sizes: Any) -> "TensorWrapper":
        return TensorWrapper(self.base.new_empty(sizes), self.dtype)


def reinterpret(tensor: Any, dtype: Any) -> Any:
    """The same memory, which a kernel will see as `dtype`."""
    base = tensor.base if isinstance(tensor, TensorWrapper) else tensor
    if not hasattr(base, "data_ptr"):
        raise TypeError(
            f"cannot reinterpret a {type(tensor).__name__}, which has no data_ptr(); "
            "for a NumPy array, use its view()"
        )
    return base if base is not tensor and dtype == base.dtype else TensorWrapper(base, dtype)
