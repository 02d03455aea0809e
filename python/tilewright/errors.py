"""The root of the exceptions that have Triton's names."""


class TritonError(Exception):
    pass
