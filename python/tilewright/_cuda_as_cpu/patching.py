"""What the replacements for PyTorch's functions have in common."""

import functools
import sys
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def cpu_for_cuda(device: Any) -> Any:
    """Gives "cpu" for any way of naming a CUDA device, and anything else unchanged."""
    if isinstance(device, str):
        is_cuda = device == "cuda" or (device.startswith("cuda:") and device[5:].isdecimal())
    else:
        is_cuda = type(device) is int or getattr(device, "type", None) == "cuda"
    return "cpu" if is_cuda else device


def belongs_to_torch(namespace: dict[str, Any]) -> bool:
    return str(namespace.get("__name__")).startswith("torch.")


def asked_by_torch() -> bool:
    """Whether PyTorch itself called the function that calls this.

    PyTorch must go on seeing a machine without CUDA, or its optimisers, data loaders and compiler
    would take paths that lead into the driver.
    """
    caller = sys._getframe(1).f_back
    return caller is not None and belongs_to_torch(caller.f_globals)


def replace(owner: Any, name: str, wrap: Callable[[Function], Function]) -> None:
    """Puts `wrap(original)` in the place of a function, if this version of PyTorch has it."""
    original = getattr(owner, name, None)
    if original is None:
        return
    replacement = functools.wraps(original)(wrap(original))
    if not isinstance(owner, type):
        # Pickle finds a function by these.
        replacement.__module__, replacement.__qualname__ = owner.__name__, name
    setattr(owner, name, replacement)
    # TorchScript knows its operators by the identity of their functions.
    script = sys.modules.get("torch.jit._builtins")
    if script is not None and (operator := script._find_builtin(original)) is not None:
        script._register_builtin(replacement, operator)


def mapping_argument(position: int, keyword: str) -> Callable[[Function], Function]:
    """A `wrap` for functions that take a device at this position or by this keyword."""

    def wrap(original: Function) -> Function:
        def mapped(*args: Any, **kwargs: Any) -> Any:
            if len(args) > position:
                args = (*args[:position], cpu_for_cuda(args[position]), *args[position + 1 :])
            elif keyword in kwargs:
                kwargs[keyword] = cpu_for_cuda(kwargs[keyword])
            return original(*args, **kwargs)

        return mapped

    return wrap
