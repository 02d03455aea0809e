"""Which GPU and stream a program is using. PyTorch is asked only if it has started CUDA itself."""

import os
import sys
from typing import Any

# As in tilewright/types.h.
CPU = 0


def cuda(ordinal: int) -> int:
    return 1 + ordinal


def running_torch() -> Any:
    """PyTorch, or None unless it has imported and started its CUDA side."""
    torch = sys.modules.get("torch")
    return torch if torch is not None and torch.cuda.is_initialized() else None


def torch_stream(ordinal: int) -> int:
    return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(ordinal))


def current_ordinal() -> int:
    torch = running_torch()
    return 0 if torch is None else int(torch.cuda.current_device())


def current_stream(ordinal: int) -> int:
    return 0 if running_torch() is None else torch_stream(ordinal)


def checks_gpu_code() -> bool:
    """Whether launches on host memory run a GPU's code, which says nothing about its speed."""
    is_staged = os.environ.get("TILEWRIGHT_HOST_ON_GPU", "").lower() in ("1", "true", "on", "yes")
    return is_staged or bool(os.environ.get("TILEWRIGHT_SIMULATE"))


def kind_of(value: Any) -> str | None:
    """The kind of device that an argument's memory is on, if it says: "cpu", "cuda"."""
    if hasattr(value, "block_shape"):  # a descriptor
        value = getattr(value, "base", None)
    device = getattr(value, "device", None)
    if kind := device if isinstance(device, str) else getattr(device, "type", None):
        return str(kind).partition(":")[0]
    return "cuda" if hasattr(value, "__cuda_array_interface__") else None


def default_place(device: int = CPU) -> tuple[int, int]:
    """The device and stream for a launch whose arguments name no stream, and perhaps no GPU."""
    if device != CPU:
        return device, current_stream(device - cuda(0))
    from .runtime.driver import driver

    active: Any = driver.active
    if active.get_current_target().backend != "cuda":
        return CPU, 0
    ordinal = active.get_current_device()
    return cuda(ordinal), active.get_current_stream(ordinal)
