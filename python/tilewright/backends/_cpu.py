"""The CPU, described in the terms that code written for GPUs expects."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from .. import _devices, _native, knobs
from .compiler import BaseBackend, GPUTarget
from .driver import DriverBase

_TARGET = GPUTarget("cpu", "", 32)


@dataclasses.dataclass(frozen=True)
class CommonOptions:
    debug: bool = False
    enable_fp_fusion: bool = dataclasses.field(
        default_factory=lambda: knobs.language.default_fp_fusion
    )
    wide_addresses: bool = False
    check: bool | str | None = None  # None leaves it to TILEWRIGHT_CHECK
    # Callers set these and read them back, but they change nothing on a CPU.
    num_warps: int = 4
    num_stages: int = 3
    num_ctas: int = 1
    maxnreg: int | None = None
    sanitize_overflow: bool = True
    launch_cooperative_grid: bool = False
    extern_libs: object = None

    @classmethod
    def from_mapping(cls, options: Mapping[str, Any]) -> Self:
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: options[name] for name in names if options.get(name) is not None})


class CPUBackend(BaseBackend):
    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return target.backend == _TARGET.backend

    def hash(self) -> str:
        return f"cpu-{os.uname().machine}-{self.target.arch}"

    def parse_options(self, options: Mapping[str, Any]) -> CommonOptions:
        return CommonOptions.from_mapping(options)


class _Utilities:
    def get_device_properties(self, device: object = 0) -> dict[str, int]:
        # Programs divide by the last three to size their grids, so they are those of a roomy GPU.
        return {
            "multiprocessor_count": _native.thread_count(),
            "max_shared_mem": 256 * 1024,
            "max_num_regs": 64 * 1024,
            "warpSize": _TARGET.warp_size,
        }


def _run_once(fn: Callable[[], object], quantiles: Sequence[float] = (), **_: object) -> Any:
    """Every configuration is checked and all tie, so the first that fits the chip is chosen."""
    fn()
    return [1.0] * len(quantiles) if quantiles else 1.0


class CPUDriver(DriverBase):
    """One device, whose launches have finished when they return."""

    utils = _Utilities()

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_target(self) -> GPUTarget:
        return _TARGET

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: object = 0) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> Callable[..., Any]:
        from ..testing import _bench_on

        if _devices.checks_gpu_code():
            return _run_once
        # A CPU has no clocks to ramp up, so brief runs rank configurations well enough.
        return functools.partial(_bench_on, self, warmup=5, rep=25)
