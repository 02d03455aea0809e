"""Mistakes in a kernel's source."""

import os

from .. import _native
from ..errors import TritonError


class CompilationError(TritonError):
    """Its text gives the position, the source line and what would work.

    `error_message` is the reason alone. `file`, `line` and `column` are "", 0 and 0 where no
    position applies.
    """

    file = ""
    line = 0
    column = 0

    def __init__(
        self, src: str | None = None, node: object = None, error_message: str | None = None
    ) -> None:
        super().__init__(src, node, error_message)
        self.src = src
        self.node = node
        self.error_message = error_message
        self.message = "\n".join(part for part in (src, error_message) if part)

    def __str__(self) -> str:
        return self.message


class CompileTimeAssertionFailure(CompilationError):
    pass


class UnsupportedLanguageConstruct(CompilationError):
    pass


_LAUNCH_ERRORS: dict[int, type[Exception]] = {
    _native.ERROR_MEMORY: MemoryError,
    _native.ERROR_TYPE: TypeError,
    _native.ERROR_VALUE: ValueError,
    _native.ERROR_LIMIT: ValueError,
    _native.ERROR_OVERFLOW: OverflowError,
    _native.ERROR_INDEX: IndexError,
}
_SOURCE_ERRORS = {
    _native.ERROR_COMPILE: CompilationError,
    _native.ERROR_HOST: CompilationError,
    _native.ERROR_STATIC_ASSERT: CompileTimeAssertionFailure,
}


def error_from_status(
    status: int,
    message: bytes,
    reason: bytes,
    file: bytes,
    line: int,
    column: int,
    cause: BaseException | None,
    shortage: tuple[str, int, int],
) -> BaseException:
    """The exception for a tw_error. `cause` is what a host callback raised."""
    if cause is not None and not isinstance(cause, Exception):
        return cause
    if status == _native.ERROR_STOPPED:
        from .._debugger import take_ending

        if (ending := take_ending()) is not None:
            return ending
    text = message.decode(errors="replace")
    if status in (_native.ERROR_RESOURCES, _native.ERROR_ASSEMBLER):
        from ..runtime.errors import OutOfResources, PTXASError

        resource, required, limit = shortage
        return OutOfResources(required, limit, resource) if resource else PTXASError(text)
    if status in (_native.ERROR_AXIS, _native.ERROR_LINALG):
        from ..array._errors import AxisError, LinAlgError

        return AxisError(text) if status == _native.ERROR_AXIS else LinAlgError(text)
    is_in_source = status in _SOURCE_ERRORS or (line > 0 and status == _native.ERROR_LIMIT)
    if not is_in_source:
        return _LAUNCH_ERRORS.get(status, RuntimeError)(text)
    kind = _SOURCE_ERRORS.get(status, CompilationError)
    error = kind(error_message=reason.decode(errors="replace"))
    error.message = text
    error.file, error.line, error.column = os.fsdecode(file), line, column
    error.__cause__ = cause
    return error
