"""Times calls on a GPU with events, so that the host's own time and waiting are left out."""

from collections.abc import Callable, Sequence
from typing import Any

_ESTIMATING_CALLS = 5
_REPLAYS = 10


def _between_events(cuda: Any, work: Callable[[], object]) -> tuple[Any, Any]:
    start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    start.record()
    work()
    end.record()
    return start, end


def _read(cuda: Any, pairs: Sequence[tuple[Any, Any]]) -> list[float]:
    cuda.synchronize()
    return [start.elapsed_time(end) for start, end in pairs]


def _calls_within(budget_ms: float, cuda: Any, call: Callable[[], object]) -> int:
    pair = _between_events(cuda, lambda: [call() for _ in range(_ESTIMATING_CALLS)])
    each = max(_read(cuda, [pair])[0] / _ESTIMATING_CALLS, 1e-3)
    return max(1, int(budget_ms / each))


def time_calls(
    driver: Any, fn: Callable[[], object], budget_ms: float, prepare: Callable[[], None]
) -> list[float]:
    """Each call finds the L2 cache cold. Flushing it also lets the host get ahead of the GPU."""
    cuda = driver.get_device_interface()
    filler = driver.get_empty_cache_for_benchmark()

    def measure() -> tuple[Any, Any]:
        prepare()
        driver.clear_cache(filler)
        return _between_events(cuda, fn)

    return _read(cuda, [measure() for _ in range(_calls_within(budget_ms, cuda, measure))])


def time_replays(
    driver: Any, fn: Callable[[], object], budget_ms: float, prepare: Callable[[], None]
) -> list[float]:
    """The mean time of a call in each replay of a graph that holds `budget_ms` of them."""
    cuda = driver.get_device_interface()
    cuda.synchronize()
    with cuda.stream(cuda.Stream()):
        fn()  # libraries set up for each new stream, which they cannot do in a capture
        count = _calls_within(budget_ms, cuda, fn)
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            for _ in range(count):
                prepare()
                fn()
        times = _read(cuda, [_between_events(cuda, graph.replay) for _ in range(_REPLAYS)])
    return [time / count for time in times]
