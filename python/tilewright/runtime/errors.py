"""Triton's run-time exceptions, which libraries catch by name."""

from ..errors import TritonError


class _Described(TritonError):
    def __init__(self, error_message: str | None = None) -> None:
        super().__init__(error_message)
        self.error_message = error_message

    def __str__(self) -> str:
        return self.error_message or ""


class InterpreterError(_Described):
    pass


class PTXASError(_Described):
    pass


class AutotunerError(_Described):
    def __str__(self) -> str:
        return f"Autotuner error: {super().__str__()}"


class OutOfResources(TritonError):
    def __init__(self, required: int, limit: int, name: str) -> None:
        super().__init__(required, limit, name)
        self.required = required
        self.limit = limit
        self.name = name

    def __str__(self) -> str:
        return (
            f"out of resource: {self.name}: the kernel needs {self.required}, and the limit is "
            f"{self.limit}; try smaller blocks"
        )
