"""The kinds of device that kernels can run on."""

from typing import NamedTuple

from ._cpu import CPUBackend, CPUDriver
from .compiler import BaseBackend, GPUTarget
from .driver import DriverBase

__all__ = ["Backend", "BaseBackend", "DriverBase", "backends", "make_backend"]


class Backend(NamedTuple):
    compiler: type[BaseBackend]
    driver: type[DriverBase]


backends = {"cpu": Backend(CPUBackend, CPUDriver)}


def make_backend(target: GPUTarget) -> BaseBackend:
    for backend in backends.values():
        if backend.compiler.supports_target(target):
            return backend.compiler(target)
    raise RuntimeError(
        f"Tilewright has no back end for the target {target.backend!r}; "
        f"it has {', '.join(map(repr, backends))}"
    )
