"""Derived functions, under their module in Triton. They are the same objects as in `tl`."""

from typing import TYPE_CHECKING, Any

from . import core


def _log2(n: Any) -> int:
    return (int(n) >> 1).bit_length() if n > 0 else 0


def _is_power_of_two(n: Any) -> bool:
    return bool(n > 0 and n == 1 << _log2(n))


globals().update(core._NAMES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
