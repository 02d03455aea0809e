"""Tilewright has no interpreter: TRITON_INTERPRET=1 runs compiled code that can print and stop."""


class InterpretedFunction:
    """No kernel is one of these. PyTorch imports the class to ask."""
