"""Random numbers, under their module in Triton. They are the same objects as in `tl`."""

from typing import TYPE_CHECKING, Any

from . import core
from ._constexpr import constexpr

N_ROUNDS_DEFAULT = constexpr(10)

globals().update(core._NAMES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
