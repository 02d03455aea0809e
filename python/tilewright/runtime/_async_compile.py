"""Warm-ups that compile on an executor's threads."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

from .. import knobs

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

active_mode: ContextVar["AsyncCompileMode | None"] = ContextVar("active_mode", default=None)


class FutureKernel:
    """Stands for a CompiledKernel, and waits for it when any of its attributes is read."""

    def __init__(self, future: "Future[Any]") -> None:
        self.future = future

    def result(self, ignore_errors: bool = False) -> Any:
        return None if ignore_errors and self.future.exception() else self.future.result()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"'FutureKernel' object has no attribute {name!r}")
        return getattr(self.result(), name)

    def __getitem__(self, grid: object) -> Any:
        return self.result()[grid]


class AsyncCompileMode:
    """Within it, `warmup` returns a FutureKernel at once. Leaving it waits for them all."""

    def __init__(self, executor: "Executor", *, ignore_errors: bool = False) -> None:
        self.executor = executor
        self.ignore_errors = ignore_errors
        self._submitted: list[tuple[dict[str, Any], str, FutureKernel]] = []

    def _submit(self, known: dict[str, Any], key: str, task: Callable[[], Any]) -> FutureKernel:
        pending = FutureKernel(self.executor.submit(task))
        known.setdefault(key, pending)
        self._submitted.append((known, key, pending))
        return pending

    def __enter__(self) -> Self:
        if active_mode.get() is not None:
            raise RuntimeError("another AsyncCompileMode is active; they do not nest")
        active_mode.set(self)
        knobs._async_modes.add(self)
        knobs._note_change()
        return self

    def __exit__(self, *exception: object) -> None:
        active_mode.set(None)
        knobs._async_modes.discard(self)
        submitted, self._submitted = self._submitted, []
        for known, key, pending in submitted:
            pending.future.exception()
            if known.get(key) is pending:
                del known[key]
        for _, _, pending in submitted:
            pending.result(self.ignore_errors)
