"""The kernel language, conventionally imported as `tl`."""

from typing import TYPE_CHECKING, Any

from . import core, extra, math, random, standard, target_info
from ._constexpr import constexpr
from ._types import PropagateNan, block_type, const, dtype, pointer_type, str_to_ty, tensor

__all__ = [
    "PropagateNan",
    "block_type",
    "const",
    "constexpr",
    "core",
    "dtype",
    "extra",
    "math",
    "pointer_type",
    "random",
    "standard",
    "str_to_ty",
    "target_info",
    "tensor",
]
__all__ += [name for name in core._NAMES if name not in __all__]
globals().update(core._NAMES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
