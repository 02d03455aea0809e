"""Functions that Triton keeps apart by back end. Ours serve every back end."""

from . import cpu, cuda, libdevice

__all__ = ["cpu", "cuda", "libdevice"]
