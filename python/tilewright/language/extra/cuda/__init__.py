"""Triton's extras for its cuda back end."""

import sys

from .. import libdevice

__all__ = ["gdc_launch_dependents", "gdc_wait", "libdevice"]


def gdc_wait() -> None:
    """Does nothing: a launch starts only once the one before it has ended."""


def gdc_launch_dependents() -> None:
    """Does nothing, since it is only a hint."""


sys.modules[f"{__name__}.libdevice"] = libdevice
