"""Functions that Triton keeps apart by back end. Ours serve every back end."""

from . import cpu, cuda, hip, libdevice

__all__ = ["cpu", "cuda", "hip", "libdevice"]
