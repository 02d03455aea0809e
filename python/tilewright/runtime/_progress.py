"""A line on the terminal that shows a long tuning's progress, and is gone afterwards."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

_QUIET_SECONDS = 0.5


def _terminal_width() -> int:
    """0 unless standard error is a terminal that can redraw a line."""
    try:
        if os.environ.get("TERM") == "dumb" or not sys.stderr.isatty():
            return 0
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 0


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the line's text. Work that ends quickly shows nothing."""
    width = _terminal_width()
    start = time.monotonic()
    is_shown = False

    def draw(text: str) -> None:
        with contextlib.suppress(OSError):
            print(f"\r\x1b[K{text[: width - 1]}", end="", file=sys.stderr, flush=True)

    def show(text: str) -> None:
        nonlocal is_shown
        if width and time.monotonic() - start >= _QUIET_SECONDS:
            is_shown = True
            draw(text)

    try:
        yield show
    finally:
        if is_shown:
            draw("")
