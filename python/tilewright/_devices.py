"""Which GPU and stream a program is using. PyTorch is asked only if it has started CUDA itself."""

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


def default_place() -> tuple[int, int]:
    """The device and stream for a launch whose arguments do not say: those of the active driver."""
    from .runtime.driver import driver

    active: Any = driver.active
    if active.get_current_target().backend != "cuda":
        return CPU, 0
    ordinal = active.get_current_device()
    return cuda(ordinal), active.get_current_stream(ordinal)
