"""Python frames that stand for a program's calls, so that any debugger can look at them."""

import ast
import os
import sys
from collections.abc import Callable
from typing import Any

from . import values

# A tw_stop_frame: its file, function, first line, line and variables.
Call = tuple[bytes, str, int, int, tuple[values.Shown, ...]]


def _globals_of(file: str) -> dict[str, Any]:
    """A copy, since a debugger leaves names of its own there."""
    for module in list(sys.modules.values()):
        scope = getattr(module, "__dict__", {})
        if isinstance(name := scope.get("__file__"), str) and os.path.abspath(name) == file:
            return dict(scope)
    return dict(getattr(sys.modules.get("__main__"), "__dict__", {}))  # as for a notebook's cell


def call_within(calls: tuple[Call, ...], action: Callable[[], object]) -> None:
    """Calls `action` straight from a frame that has the last call's place and variables."""
    path, function, first_line, line, variables = calls[0]
    file = os.fsdecode(path)
    tree = ast.parse("(0).__call__()", mode="eval")
    ast.increment_lineno(tree, max(line - first_line, 0))
    callee = action if len(calls) == 1 else lambda: call_within(calls[1:], action)
    # As a constant, the callee needs no name among the kernel's.
    code = compile(tree, file, "eval").replace(
        co_name=function, co_qualname=function, co_firstlineno=first_line, co_consts=(callee,)
    )
    eval(code, _globals_of(os.path.abspath(file)), values.by_name(variables))
