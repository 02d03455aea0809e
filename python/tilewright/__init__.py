"""Tilewright compiles Triton kernels and runs them on the CPU. Its API is Triton's."""

import importlib
from typing import TYPE_CHECKING, Any

from . import _native, compiler, language, runtime
from ._integers import cdiv, next_power_of_2
from .compiler import CompilationError, compile
from .errors import TritonError
from .language._aggregates import aggregate
from .language.core import must_use_result
from .runtime._allocation import set_allocator
from .runtime.errors import InterpreterError, OutOfResources
from .runtime.jit import (
    JITFunction,
    KernelInterface,
    MockTensor,
    TensorWrapper,
    constexpr_function,
    jit,
    reinterpret,
)

if TYPE_CHECKING:
    from . import backends, devices, knobs, memory, profiling, streams, testing, tools
    from ._autograd import differentiable as differentiable
    from ._standin import install
    from .profiling import profile, profile_range
    from .runtime._async_compile import AsyncCompileMode, FutureKernel
    from .runtime.autotuner import Config, autotune, heuristics

# Libraries choose their code paths by this, so it is the level of Triton's API that we offer.
__version__ = "3.7.1"
tilewright_version = _native.VERSION

__all__ = [
    "AsyncCompileMode",
    "CompilationError",
    "Config",
    "FutureKernel",
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "TritonError",
    "aggregate",
    "autotune",
    "backends",
    "cdiv",
    "compile",
    "compiler",
    "constexpr_function",
    "devices",
    "heuristics",
    "install",
    "jit",
    "knobs",
    "language",
    "memory",
    "must_use_result",
    "next_power_of_2",
    "profile",
    "profile_range",
    "profiling",
    "reinterpret",
    "runtime",
    "set_allocator",
    "streams",
    "testing",
    "tools",
]

# These load on first use, which keeps `import tilewright` quick.
_LAZY_MODULES = (
    "backends",
    "devices",
    "knobs",
    "memory",
    "profiling",
    "streams",
    "testing",
    "tools",
)
_LAZY_NAMES = {
    "AsyncCompileMode": ".runtime._async_compile",
    "FutureKernel": ".runtime._async_compile",
    "Config": ".runtime.autotuner",
    "autotune": ".runtime.autotuner",
    "differentiable": "._autograd",
    "heuristics": ".runtime.autotuner",
    "install": "._standin",
    "profile": ".profiling",
    "profile_range": ".profiling",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f".{name}", __name__)
    if name == "_C":
        raise AttributeError(
            "Tilewright has no triton._C, since it makes no MLIR. PyTorch carries on without it"
        )
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_LAZY_NAMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
