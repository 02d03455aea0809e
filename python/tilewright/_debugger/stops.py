"""pdb at a kernel's breakpoint.

pdb traces nothing here. Its commands only say where to stop next, and the program then reports
each statement until it gets there.
"""

import bdb
import os
import pdb
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from .frames import Call, call_within

# As tw_stop_reason.
_BREAKPOINT, _SET_TRACE, _STEP = range(3)

_FOLDER = os.path.dirname(__file__)
_state = threading.local()


class _KernelCommands(pdb.Pdb):
    """Goes ahead of the class of a debugger that exists already."""

    # Whether to stop at a statement, given its depth in calls and its line. None runs on.
    goal: Callable[[int, int], bool] | None = None
    depth = 0
    displaying: dict[FrameType, Any]  # pdb's own

    def get_stack(self, f: FrameType | None, t: Any) -> tuple[list[tuple[FrameType, int]], int]:
        whole, _ = super().get_stack(f, t)
        stack = [entry for entry in whole if not entry[0].f_code.co_filename.startswith(_FOLDER)]
        return stack, len(stack) - 1

    def enter(self, frame: FrameType, depth: int) -> None:
        """Each stop has new frames, so `display`'s expressions move to the function's latest."""
        for old in list(self.displaying):
            if old.f_code.co_name == frame.f_code.co_name:
                self.displaying[frame] = self.displaying.pop(old)
        self.reset()
        self.depth = depth
        self.interaction(frame, None)

    def _selected_depth(self) -> int:
        return self.depth - (len(self.stack) - 1 - self.curindex)

    def set_step(self) -> None:
        self.goal = lambda depth, line: True

    def set_next(self, frame: FrameType) -> None:
        here = self._selected_depth()
        self.goal = lambda depth, line: depth <= here

    def set_return(self, frame: FrameType) -> None:
        here = self._selected_depth()
        self.goal = lambda depth, line: depth < here

    def set_until(self, frame: FrameType, lineno: int | None = None) -> None:
        here, least = self._selected_depth(), lineno or frame.f_lineno + 1
        self.goal = lambda depth, line: depth < here or (depth == here and line >= least)

    def set_continue(self) -> None:
        self.goal = None

    def set_quit(self) -> None:
        self.quitting = True

    def do_jump(self, arg: str) -> None:
        self.error("A kernel is compiled code, and cannot jump")

    do_j = do_jump


def _new_debugger() -> _KernelCommands:
    # pytest replaces set_trace, to make debuggers that lift its capture of the terminal.
    make = getattr(getattr(pdb.set_trace, "__self__", None), "_init_pdb", None)
    debugger: Any = make("set_trace") if make else pdb.Pdb()
    debugger.__class__ = type("Pdb", (_KernelCommands, type(debugger)), {})
    debugger.nosigint = True  # its handler would start tracing
    commands: _KernelCommands = debugger
    return commands


def _has_other_hook() -> bool:
    chosen = "" if sys.flags.ignore_environment else os.environ.get("PYTHONBREAKPOINT", "")
    return sys.breakpointhook is not sys.__breakpointhook__ or chosen not in ("", "pdb.set_trace")


def _interact(debugger: _KernelCommands, calls: tuple[Call, ...], is_certain: bool) -> None:
    def prompt() -> None:
        frame = sys._getframe(1)
        if is_certain or debugger.break_here(frame):
            debugger.enter(frame, len(calls))

    call_within(calls, prompt)
    if debugger.quitting:
        raise bdb.BdbQuit


def stop(reason: int, program: tuple[int, int, int], calls: tuple[Call, ...]) -> bool:
    """Says whether the program should report its next statement."""
    if reason == _BREAKPOINT and _has_other_hook():
        call_within(calls, breakpoint)
        return False
    if reason == _STEP:
        debugger: _KernelCommands = _state.debugger
        file, _, _, line, _ = calls[-1]
        has_arrived = debugger.goal is not None and debugger.goal(len(calls), line)
        if has_arrived or debugger.get_breaks(os.fsdecode(file), line):
            _interact(debugger, calls, has_arrived)
    else:
        debugger = _new_debugger()
        debugger.message(f"{calls[0][1]}: stopped in program {program}")
        _interact(debugger, calls, True)
    _state.debugger = debugger
    return debugger.goal is not None or bool(debugger.breaks)
