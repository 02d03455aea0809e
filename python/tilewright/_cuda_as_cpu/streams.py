"""Streams and events for a device whose work has finished when the call that starts it returns."""

import threading
import time
from typing import Any


class Event:
    def __init__(self, enable_timing: bool = False, *args: Any, **kwargs: Any) -> None:
        self._recorded_at: float | None = None

    def record(self, stream: object = None) -> None:
        self._recorded_at = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        """Milliseconds from the recording of this event to that of `end_event`."""
        if self._recorded_at is None or end_event._recorded_at is None:
            raise RuntimeError("Both events must be recorded before calculating elapsed time.")
        return 1e3 * (end_event._recorded_at - self._recorded_at)

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: object = None) -> None:
        pass


class Stream:
    cuda_stream = 0
    device_index = 0

    def __init__(self, device: object = None, priority: int = 0, **kwargs: Any) -> None:
        self.priority = priority
        self._contexts: list[StreamContext] = []

    @property
    def device(self) -> Any:
        import torch

        return torch.device("cpu")

    def __enter__(self) -> "Stream":
        self._contexts.append(StreamContext(self))
        self._contexts[-1].__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        self._contexts.pop().__exit__()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait_event(self, event: Event) -> None:
        pass

    def wait_stream(self, stream: "Stream") -> None:
        pass


class StreamContext:
    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._previous = current_stream()
        set_stream(self.stream)

    def __exit__(self, *failure: object) -> None:
        set_stream(self._previous)


_default = Stream()
_this_thread = threading.local()


def default_stream(device: object = None) -> Stream:
    return _default


def current_stream(device: object = None) -> Stream:
    return getattr(_this_thread, "stream", _default)


def set_stream(stream: Stream | None) -> None:
    if stream is not None:
        _this_thread.stream = stream
