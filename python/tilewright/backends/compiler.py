"""How libraries name a target, and ask which options it has."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class GPUTarget:
    """Names any target, despite Triton's name for it: the CPU is `GPUTarget("cpu", "", 32)`."""

    backend: str
    arch: int | str
    warp_size: int


class BaseBackend(abc.ABC):
    def __init__(self, target: GPUTarget) -> None:
        self.target = target

    @staticmethod
    @abc.abstractmethod
    def supports_target(target: GPUTarget) -> bool: ...

    @abc.abstractmethod
    def hash(self) -> str:
        """Differs between targets whose compiled code may differ."""

    @abc.abstractmethod
    def parse_options(self, options: Mapping[str, Any]) -> Any:
        """An object with one attribute for each option of this target. Other names are dropped."""
