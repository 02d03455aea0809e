"""NVIDIA GPUs."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .. import _devices, _native, knobs
from ._cpu import CommonOptions
from .compiler import BaseBackend, GPUTarget
from .driver import DriverBase

_WARP_SIZE = 32
_FLUSHED_BYTES = 256 << 20  # more than any chip's L2 cache


def target_of_chip(chip: str) -> GPUTarget:
    return GPUTarget("cuda", int(chip.removeprefix("sm").lstrip("_")), _WARP_SIZE)


@dataclasses.dataclass(frozen=True)
class CUDAOptions(CommonOptions):
    arch: str | None = None
    backend_name: str = "cuda"
    warp_size: int = _WARP_SIZE
    cluster_dims: tuple[int, int, int] = (1, 1, 1)
    default_dot_input_precision: str = "tf32"
    allowed_dot_input_precisions: tuple[str, ...] = ("tf32", "tf32x3", "ieee")
    # A chip that lacks one of these has it emulated.
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4b15", "fp8e4b8", "fp8e4nv", "fp8e5", "fp8e5b16")
    launch_pdl: bool = False


class CUDABackend(BaseBackend):
    binary_ext = "cubin"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return target.backend == "cuda"

    def hash(self) -> str:
        return f"cuda-{self.target.arch}"

    def parse_options(self, options: Mapping[str, Any]) -> CUDAOptions:
        return CUDAOptions.from_mapping({**options, "arch": f"sm{self.target.arch}"})


class _Utilities:
    def get_device_properties(self, device: Any = 0) -> dict[str, int]:
        facts = _native.device_describe(_devices.cuda(_ordinal(device)))
        return {
            "multiprocessor_count": facts["processors"],
            "max_shared_mem": facts["shared_bytes"],
            "max_num_regs": facts["registers"],
            "warpSize": _WARP_SIZE,
        }


def _ordinal(device: Any) -> int:
    """Takes a number, a torch.device or None."""
    index = device if isinstance(device, int) else getattr(device, "index", None)
    return _devices.current_ordinal() if index is None else index


class CUDADriver(DriverBase):
    """The GPU and the stream are PyTorch's current ones, or else the first and its default."""

    utils = _Utilities()

    @classmethod
    def is_active(cls) -> bool:
        if _devices.checks_gpu_code() or knobs.runtime.interpret:
            return False
        torch = sys.modules.get("torch")
        lacks_cuda = torch is not None and torch.version.cuda is None
        return not lacks_cuda and _native.device_count() > _devices.cuda(0)

    def get_current_target(self) -> GPUTarget:
        facts = _native.device_describe(_devices.cuda(self.get_current_device()))
        return target_of_chip(facts["target"])

    def get_current_device(self) -> int:
        return _devices.current_ordinal()

    def set_current_device(self, device: Any) -> None:
        self.get_device_interface().set_device(device)

    def get_current_stream(self, device: Any = None) -> int:
        return _devices.current_stream(_ordinal(device))

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        chip = _native.device_describe(_devices.cuda(_ordinal(device)))["target"]
        return divmod(int(target_of_chip(chip).arch), 10)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", self.get_current_device())

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(_FLUSHED_BYTES, dtype=torch.int8, device=self.get_active_torch_device())

    def clear_cache(self, cache: Any) -> None:
        cache.zero_()

    def get_benchmarker(self) -> Callable[..., Any]:
        from ..testing import _bench_on

        return functools.partial(_bench_on, self)
