"""`kernel.device_caches`: Triton's view of the variants that a kernel has in memory."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..compiler.compiler import make_backend
from .driver import driver

if TYPE_CHECKING:
    from .jit import JITFunction


class _View(Mapping[Any, Any]):
    def __init__(self, fn: "JITFunction[Any]") -> None:
        self._fn = fn

    def __len__(self) -> int:
        return len([*iter(self)])

    def clear(self) -> None:
        """Forgets every variant. A CompiledKernel that the program still holds keeps working."""
        self._fn._kernel = None


class _Kernels(_View):
    def __getitem__(self, key: str) -> Any:
        return self._fn._compiled_kernels()[key]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._fn._compiled_kernels()])


class DeviceCaches(_View):
    """Devices share their variants, so every key gives the same ones."""

    def __getitem__(self, device: object) -> tuple[Any, ...]:
        target = driver.active.get_current_target()
        return _Kernels(self._fn), {}, target, make_backend(target), None

    def __iter__(self) -> Iterator[int]:
        return iter([0] if self._fn._compiled_kernels() else [])
