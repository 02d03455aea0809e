"""What libraries ask of the device that kernels run on."""

import abc
from collections.abc import Callable
from typing import Any

from .compiler import GPUTarget


class DriverBase(abc.ABC):
    @classmethod
    @abc.abstractmethod
    def is_active(cls) -> bool:
        """Whether this machine has such a device."""

    @abc.abstractmethod
    def get_current_target(self) -> GPUTarget: ...

    @abc.abstractmethod
    def get_active_torch_device(self) -> Any: ...

    @abc.abstractmethod
    def get_benchmarker(self) -> Callable[..., Any]:
        """A function like `testing.do_bench`, with which the autotuner times kernels."""
