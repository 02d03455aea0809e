"""Math functions under the names of CUDA's libdevice."""

from typing import TYPE_CHECKING, Any

from .. import _builtins

globals().update(_builtins.namespace("libdevice."))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
