"""Makes PyTorch's "cuda" device mean the CPU.

Only the functions that take a device are replaced. A `TorchFunctionMode` would need no list of
them, but it slows every operator, holds in one thread only, and turns off PyTorch's fast paths.
Importing this package changes nothing.
"""

import functools
import sys

_SUGGESTION = (
    "To run this program on the CPU, start it with `python -m tilewright --cuda-as-cpu`, "
    "or call tilewright.install(cuda_as_cpu=True)."
)
_NOT_MAPPED = "Tilewright's --cuda-as-cpu is on, but has no CPU counterpart for this use of CUDA."


@functools.cache
def enable() -> None:
    import torch

    from ..backends import backends
    from ..runtime.driver import driver
    from . import autocast, device, tensors

    driver.default = driver.active = backends["cpu"].driver()
    tensors.patch(torch)
    autocast.patch(torch)
    device.patch(torch)


def complete_cpu_module() -> None:
    """Portable Triton code calls `getattr(torch, device.type).set_stream`, which the CPU lacks."""
    cpu = sys.modules.get("torch.cpu")
    if cpu is not None:
        vars(cpu).setdefault("set_stream", lambda stream: None)


@functools.cache
def explain_missing_cuda() -> None:
    """Adds a line to the error that PyTorch raises when it cannot start CUDA."""
    start = getattr(sys.modules.get("torch.cuda"), "_lazy_init", None)
    if start is None:
        return

    @functools.wraps(start)
    def start_or_explain() -> None:
        try:
            start()
        except (AssertionError, RuntimeError) as error:
            error.add_note(_NOT_MAPPED if enable.cache_info().currsize else _SUGGESTION)
            raise

    for name, module in list(sys.modules.items()):
        if name.startswith("torch.cuda") and vars(module).get("_lazy_init") is start:
            vars(module)["_lazy_init"] = start_or_explain
