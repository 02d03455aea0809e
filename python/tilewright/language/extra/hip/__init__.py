"""Triton's extras for its hip back end."""

import sys

from .. import libdevice

__all__ = ["libdevice"]

sys.modules[f"{__name__}.libdevice"] = libdevice
