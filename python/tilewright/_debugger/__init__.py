"""The callbacks of Python's tw_debugger, which binding/debugger.c forwards."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import values

# As tw_resume.
CONTINUE, STEP, QUIT = range(3)

# What ended a launch, until that launch raises it. A callback may be on another thread.
_endings: list[BaseException] = []
_muting: list[None] = []


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Kernels neither print nor stop meanwhile, on any thread."""
    _muting.append(None)
    try:
        yield
    finally:
        _muting.pop()


def take_ending() -> BaseException | None:
    return _endings.pop() if _endings else None


def _guarded(callback: Callable[[Any], int], event: object) -> int:
    try:
        return CONTINUE if _muting else callback(event)
    except BaseException as ending:
        _endings.append(ending)
        return QUIT


def _print(pieces: tuple[values.Shown, ...]) -> int:
    if sys.stdout is not None:
        print("".join(map(values.spell, pieces)), end="", flush=True)
    return CONTINUE


def _stop(event: Any) -> int:
    from .stops import stop

    return STEP if stop(*event) else CONTINUE


def on_print(pieces: object) -> int:
    return _guarded(_print, pieces)


def on_stop(event: object) -> int:
    return _guarded(_stop, event)
