"""Triton's extras for its cpu back end."""

import sys

from .. import libdevice

__all__ = ["libdevice"]

sys.modules[f"{__name__}.libdevice"] = libdevice
