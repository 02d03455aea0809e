"""Kernels, autotuning and the driver."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .errors import InterpreterError, OutOfResources
from .jit import JITFunction, KernelInterface, MockTensor, TensorWrapper, reinterpret

if TYPE_CHECKING:
    from .autotuner import Autotuner, Config, Heuristics, autotune, heuristics
    from .driver import driver

__all__ = [
    "Autotuner",
    "Config",
    "Heuristics",
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "autotune",
    "driver",
    "heuristics",
    "reinterpret",
]


def __getattr__(name: str) -> Any:
    if name in ("autotuner", "cache", "interpreter"):
        return importlib.import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(".driver" if name == "driver" else ".autotuner", __name__)
    value = globals()[name] = getattr(home, name)
    return value


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # `driver` names the object, not the submodule that the import system would put here.
        if name != "driver" or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
