"""The profiler: what ran, for how long, and how near to the machine's limits."""

import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from . import _native

__all__ = ["Profile", "ProfileWarning", "Row", "profile", "profile_range"]

# In the order of profile.h's enums.
_KINDS = ("kernel", "library", "graph", "copy", "allocation", "range")
_TABLE, _TRACE, _ROOFLINE, _REPORT = range(4)


class ProfileWarning(RuntimeWarning):
    """A profile lacks something, such as CUPTI's records."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """All calls of one name on one device. A figure that is unknown is None."""

    kind: str
    name: str
    device: str
    is_simulated: bool
    timer: str
    calls: int
    seconds: float
    compile_seconds: float
    bytes: float | None
    flops: float | None
    is_estimated: bool
    peak_bytes_per_second: float | None
    peak_flops_per_second: float | None


def _row(values: tuple[Any, ...]) -> Row:
    known = (None if isinstance(value, float) and math.isnan(value) else value for value in values)
    fields: dict[str, Any] = dict(zip(Row.__dataclass_fields__, known, strict=True))
    fields["kind"] = _KINDS[fields["kind"]]
    fields["device"] = f"cuda:{fields['device'] - 1}" if fields["device"] else "cpu"
    return Row(**fields)


class Profile:
    """Records every thread, stream and device while its `with` block runs. See `profile`."""

    def __init__(self, *, trace_limit: int = 1 << 20, cupti: bool = True) -> None:
        if trace_limit < 1:
            raise ValueError(f"trace_limit must be at least 1, not {trace_limit}")
        self._options = (trace_limit, cupti)
        self._lock = threading.Lock()
        self._handle: object = None
        self._results: tuple[tuple[Row, ...], tuple[str, ...]] | None = None

    def __enter__(self) -> Self:
        with self._lock:
            if self._handle is not None:
                raise ValueError("a profile runs once; make another with tilewright.profile()")
            self._handle = _native.profile_start(*self._options)
        return self

    def __exit__(self, *failure: object) -> None:
        self._stop()
        for text in self.warnings:
            warnings.warn(text, ProfileWarning, stacklevel=2)

    def _stop(self) -> None:
        with self._lock:
            rows, texts = _native.profile_stop(self._handle)
            self._results = (tuple(map(_row, rows)), tuple(texts))

    def _finished(self) -> tuple[tuple[Row, ...], tuple[str, ...]]:
        if self._results is None:
            raise ValueError("a profile has its results only after its `with` block")
        return self._results

    def _text(self, form: int) -> str:
        self._finished()
        return _native.profile_text(self._handle, form)

    @property
    def rows(self) -> tuple[Row, ...]:
        """By kind, and then the longest first."""
        return self._finished()[0]

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._finished()[1]

    def table(self) -> str:
        return self._text(_TABLE)

    def report(self) -> str:
        """Which source lines of each kernel became gathers or masked paths, and why."""
        return self._text(_REPORT)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON that Perfetto opens."""
        Path(path).write_text(self._text(_TRACE), encoding="utf-8")

    def save_roofline(self, path: str | os.PathLike[str]) -> None:
        """Writes an SVG plot."""
        Path(path).write_text(self._text(_ROOFLINE), encoding="utf-8")

    def __str__(self) -> str:
        return repr(self) if self._results is None else self.table().rstrip("\n")


def profile(*, trace_limit: int = 1 << 20, cupti: bool = True) -> Profile:
    """For `with tilewright.profile() as p:`. One runs at a time in a process.

    The trace holds the first `trace_limit` calls, and the table all of them. `cupti=False` leaves
    CUPTI to another profiler, since it serves only one.
    """
    return Profile(trace_limit=trace_limit, cupti=cupti)


@contextmanager
def profile_range(name: str) -> Iterator[None]:
    """Names a stretch of the host's time, for a profile and for NVTX. It also decorates."""
    if not isinstance(name, str):
        raise TypeError(f"a range's name is a str, not {type(name).__name__}")
    handle = _native.range_begin(name.replace("\0", "\ufffd").encode(errors="replace"))
    try:
        yield
    finally:
        del handle  # which ends the range
