"""Tilewright has no interpreter: with TRITON_INTERPRET=1, kernels are compiled as usual."""


class InterpretedFunction:
    """No kernel is one of these. PyTorch imports the class to ask."""
