"""The kinds of device that kernels can run on."""

from typing import NamedTuple

from ._cpu import CPUBackend, CPUDriver
from ._cuda import CUDABackend, CUDADriver
from .compiler import BaseBackend, GPUTarget
from .driver import DriverBase

__all__ = ["Backend", "BaseBackend", "DriverBase", "backends", "make_backend"]


class Backend(NamedTuple):
    compiler: type[BaseBackend]
    driver: type[DriverBase]


backends = {"cpu": Backend(CPUBackend, CPUDriver), "nvidia": Backend(CUDABackend, CUDADriver)}


def make_backend(target: GPUTarget) -> BaseBackend:
    for backend in backends.values():
        if backend.compiler.supports_target(target):
            return backend.compiler(target)
    raise RuntimeError(
        f"Tilewright has no back end for the target {target.backend!r}; it has 'cpu' and 'cuda'"
    )
