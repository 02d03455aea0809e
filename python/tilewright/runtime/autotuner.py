"""Kernels that choose their own constexpr arguments: by timing candidates, or by rule.

Libraries subclass these classes, so the attributes and `_bench` keep Triton's names.
"""

import contextlib
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .. import _debugger, _devices, _native, knobs
from ..compiler.errors import CompileTimeAssertionFailure
from . import _tuning_memory
from ._config import Config
from ._progress import progress_line
from .driver import driver, driver_for
from .errors import AutotunerError, OutOfResources, PTXASError
from .jit import JITFunction, KernelInterface

__all__ = [
    "Autotuner",
    "Config",
    "Heuristics",
    "JITFunction",
    "OutOfResources",
    "PTXASError",
    "autotune",
    "heuristics",
]

_Arguments = dict[str, Any]
_Hook = Callable[..., object]

_GPU_OPTIONS = frozenset(
    (
        *("num_warps", "num_stages", "num_ctas", "maxnreg"),
        *("waves_per_eu", "matrix_instr_nonkdim", "kpack"),
    )
)
_QUANTILES = (0.5, 0.2, 0.8)

# Threads tune one at a time, or each would be timing the other's work.
_tuning = threading.RLock()
# Spelling out a NumPy dtype takes longer than a launch.
_dtype_names: dict[object, str] = {}


def _renew_lock() -> None:
    global _tuning
    _tuning = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def _outside_autograd(buffer: Any) -> Any:
    return buffer.data if hasattr(buffer, "requires_grad") else buffer


def _zero(buffer: Any) -> None:
    if hasattr(buffer, "zero_"):
        _outside_autograd(buffer).zero_()
    else:
        buffer[...] = 0


def _snapshot(buffer: Any) -> Any:
    return _outside_autograd(buffer).clone() if hasattr(buffer, "clone") else buffer.copy()


def _restore(buffer: Any, snapshot: Any) -> None:
    if hasattr(buffer, "copy_"):
        _outside_autograd(buffer).copy_(snapshot)
    else:
        buffer[...] = snapshot


def _innermost_function(kernel: Any) -> Any:
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    return kernel


def _jit_function(kernel: Any) -> JITFunction[Any] | None:
    while kernel is not None and not isinstance(kernel, JITFunction):
        kernel = getattr(kernel, "fn", None)
    return kernel


def _median(timing: float | Sequence[float]) -> float:
    return timing[0] if isinstance(timing, Sequence) else timing


@contextlib.contextmanager
def _unrecorded() -> Iterator[None]:
    """Trials are no part of what a function of `differentiable`'s computes."""
    if not _native.set_recording(False):
        yield
        return
    try:
        with sys.modules["torch"].no_grad():
            yield
    finally:
        _native.set_recording(True)


class _Wrapper(KernelInterface[Any]):
    fn: Any

    def __reduce__(self) -> Any:
        from .. import _pickling

        return _pickling.reduce_wrapper(self, _innermost_function(self.fn), sys._getframe().f_back)


class Autotuner(_Wrapper):
    """A kernel that times its configurations once for each key, then launches the fastest."""

    _indexed_keys: list[str] | None = None
    _tuning_driver: Any = None  # while tuning: the one for the device that the arguments are on

    def __init__(
        self,
        fn: Any,
        arg_names: list[str],
        configs: Iterable[Config] | None,
        key: Sequence[str],
        reset_to_zero: Iterable[str] | None,
        restore_value: Iterable[str] | None,
        pre_hook: _Hook | None = None,
        post_hook: _Hook | None = None,
        prune_configs_by: Mapping[str, Any] | None = None,
        warmup: float | None = None,
        rep: float | None = None,
        use_cuda_graph: bool = False,
        do_bench: Callable[..., Any] | None = None,
        cache_results: bool | None = None,
    ) -> None:
        self.fn = fn
        self.base_fn = _innermost_function(fn)
        self.arg_names = arg_names
        self.configs = list(configs or ()) or [Config({})]
        self.keys = key
        self.cache: dict[tuple[Any, ...], Config] = {}
        # What another way of timing measures is unknown, so its results are kept only on request.
        has_own_timing = do_bench is not None or type(self)._bench is not Autotuner._bench
        by_default = knobs.autotuning.cache and not has_own_timing
        self.cache_results = by_default if cache_results is None else cache_results
        self.nargs: _Arguments | None = None

        self.reset_to_zero = list(reset_to_zero or ())
        self.restore_value = list(restore_value or ())
        self.restore_copies: _Arguments = {}
        self.user_defined_pre_hook = pre_hook is not None
        self.user_defined_post_hook = post_hook is not None
        self.pre_hook: _Hook = pre_hook or self._prepare_buffers
        self.post_hook: _Hook = post_hook or self._restore_buffers

        pruning = prune_configs_by or {}
        self.early_config_prune = pruning.get("early_config_prune")
        self.perf_model = pruning.get("perf_model")
        self.configs_top_k = pruning.get("top_k", 1.0)

        self.num_warmups = warmup
        self.num_reps = rep
        self.use_cuda_graph = use_cuda_graph
        self._do_bench = do_bench

    @property
    def do_bench(self) -> Callable[..., Any]:
        return self._do_bench or self._time_with_driver

    @do_bench.setter
    def do_bench(self, benchmarker: Callable[..., Any]) -> None:
        self._do_bench = benchmarker

    def run(self, *args: Any, **kwargs: Any) -> Any:
        if len(self.configs) == 1:
            config = self.configs[0]
        else:
            if [*self.keys] != self._indexed_keys:  # libraries add keys to an existing autotuner
                self._index_keys()
            key = _native.tuning_key(self._names, self._keyed, args, kwargs, _dtype_names)
            config = self.cache.get(key) or self._tune_once(key, args, kwargs)
        self.best_config = config
        chosen = config.all_kwargs()
        keywords = chosen | kwargs
        if len(keywords) < len(chosen) + len(kwargs):
            keywords = self._without_given_options(config, kwargs) | kwargs
        if config.pre_hook is not None:
            config.pre_hook(self._by_name(args) | keywords)
        return self.fn.run(*args, **keywords)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.base_fn = _innermost_function(self.fn)

    def warmup(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Compiles every configuration that survives pruning, and launches nothing."""
        with _tuning:
            self.nargs = self._by_name(args)
            try:
                configs = self.prune_configs(kwargs)
            finally:
                self.nargs = None
        return [
            self.fn.warmup(*args, **kwargs, **self._without_given_options(config, kwargs))
            for config in configs
        ]

    def prune_configs(self, kwargs: _Arguments) -> list[Config]:
        """The configurations worth timing, for the positional arguments in `nargs` and these."""
        configs = self.configs
        if self.early_config_prune is not None:
            configs = list(self.early_config_prune(configs, self.nargs, **kwargs) or ())
        if not configs:
            raise AutotunerError(
                "No valid autotuner configs after pruning. "
                "`early_config_prune` should return at least one config."
            )
        model = self.perf_model
        if model is None or len(configs) <= (count := self._count_to_keep(len(configs))):
            return configs
        given = {**(self.nargs or {}), **kwargs}
        return sorted(configs, key=lambda config: model(**given | config.all_kwargs()))[:count]

    def _count_to_keep(self, available: int) -> int:
        top_k = self.configs_top_k
        if isinstance(top_k, int) and top_k >= 1:
            return top_k
        if isinstance(top_k, float) and 0 <= top_k <= 1:
            return max(1, int(top_k * available))
        raise TypeError(f"top_k is {top_k!r}; it must be a positive int or a float from 0 to 1")

    @property
    def _driver(self) -> Any:
        return self._tuning_driver or driver.active

    def _by_name(self, args: Sequence[Any]) -> _Arguments:
        return dict(zip(self.arg_names, args, strict=False))

    def _index_keys(self) -> None:
        self._indexed_keys = [*self.keys]
        self._names = tuple(self.arg_names)
        self._keyed = tuple(self._names.index(name) for name in self.keys if name in self._names)

    def _without_given_options(self, config: Config, kwargs: _Arguments) -> _Arguments:
        """The keywords that `config` adds to a launch. The caller's own launch options win."""
        if conflicts := sorted(config.kwargs.keys() & kwargs.keys()):
            raise ValueError(
                f"Conflicting meta-parameters: {', '.join(conflicts)}. The autotuner chooses "
                "them, so leave them out of the launch or out of its configs."
            )
        return {name: value for name, value in config.all_kwargs().items() if name not in kwargs}

    def _tune_once(self, key: tuple[Any, ...], args: Sequence[Any], kwargs: _Arguments) -> Config:
        with _tuning:
            if key not in self.cache:
                self.nargs = self._by_name(args)
                try:
                    self._tuning_driver = driver_for((*args, *kwargs.values()))
                    self.cache[key], is_recalled = self._tune(key, args, kwargs)
                finally:
                    self.nargs = self._tuning_driver = None
                self._report(key, is_recalled)
            return self.cache[key]

    def _report(self, key: tuple[Any, ...], is_recalled: bool) -> None:
        if knobs.autotuning.print:
            how = "from the cache" if is_recalled else f"in {self.bench_time:.2f} s"
            print(
                f"Autotuned {self.base_fn.__name__} for the key {key} {how}; "
                f"best config selected: {self.cache[key]}"
            )
        if knobs.autotuning.listener is not None:
            knobs.autotuning.listener(
                fn=_jit_function(self.fn),
                key=key,
                best_config=self.cache[key],
                configs_timings=self.configs_timings,
                duration=None if is_recalled else self.bench_time,
                cache_hit=is_recalled,
            )

    def _tune(
        self, key: tuple[Any, ...], args: Sequence[Any], kwargs: _Arguments
    ) -> tuple[Config, bool]:
        """The best configuration, and whether its times came from the disk."""
        start = time.perf_counter()
        candidates = self.prune_configs(kwargs)
        distinct = self._distinct_on_device(candidates)
        timings: dict[Config, Any] = {}
        is_recalled = False
        if len(distinct) > 1:
            with _unrecorded():
                timings, is_recalled = self._recall_or_time(distinct, key, args, kwargs)
        best = min(timings, key=lambda config: _median(timings[config]), default=distinct[0])
        self.configs_timings = timings
        # Also when nothing was timed, so that a program behaves the same on every run and device.
        if len(candidates) > 1:
            self.pre_hook({**self._by_name(args), **best.all_kwargs(), **kwargs}, reset_only=True)
        self.bench_time = time.perf_counter() - start
        return best, is_recalled

    def _recall_or_time(
        self, configs: list[Config], key: tuple[Any, ...], args: Sequence[Any], kwargs: _Arguments
    ) -> tuple[dict[Config, Any], bool]:
        kernel = _jit_function(self.fn)
        topic = None
        is_comparing = kwargs.get("compare") or os.environ.get("TILEWRIGHT_COMPARE", "0") != "0"
        is_slowed = _devices.checks_gpu_code() or knobs.runtime.interpret or is_comparing
        if self.cache_results and kernel is not None and not is_slowed:
            named = {**self._by_name(args), **kwargs}
            topic = _tuning_memory.topic_of(kernel, key, configs, named, self._driver)
        if topic and (recalled := _tuning_memory.recall(topic, configs)):
            return recalled, True
        timings = {}
        with progress_line() as show, _debugger.muted():
            for number, config in enumerate(configs, 1):
                show(f"Autotuning {self.base_fn.__name__}: {number} of {len(configs)} ({config})")
                timings[config] = self._bench(*args, config=config, **kwargs)
        if topic and any(_median(timing) != math.inf for timing in timings.values()):
            _tuning_memory.remember(topic, timings)
        return timings, False

    def _distinct_on_device(self, configs: list[Config]) -> list[Config]:
        """The first of each group of configurations that come to the same machine code."""
        reports_cpu = self._driver.get_current_target().backend == "cpu"
        on_cpu = reports_cpu and not _devices.checks_gpu_code()
        ignored = _GPU_OPTIONS.difference(self.arg_names) if on_cpu else frozenset()
        firsts: dict[object, Config] = {}
        for config in configs:
            settings = frozenset(
                (name, type(value), value)
                for name, value in config.all_kwargs().items()
                if name not in ignored
            )
            firsts.setdefault((settings, config.pre_hook), config)
        return list(firsts.values())

    def _bench(self, *args: Any, config: Config, **meta: Any) -> Any:
        """The times of one configuration, which are infinite if it cannot be compiled."""
        keywords = {**meta, **self._without_given_options(config, meta)}
        named = {**self._by_name(args), **keywords}

        def launch() -> None:
            if config.pre_hook is not None:
                config.pre_hook(named)
            self.pre_hook(named)
            failure = None
            try:
                self.fn.run(*args, **keywords)
            except BaseException as error:
                failure = error
                raise
            finally:
                self.post_hook(named, exception=failure)

        try:
            return self.do_bench(launch, quantiles=_QUANTILES)
        except (OutOfResources, CompileTimeAssertionFailure, PTXASError) as error:
            if knobs.autotuning.print:
                print(f"Autotuning {self.base_fn.__name__} leaves out {config}: {error}")
            return [math.inf] * len(_QUANTILES)

    def _time_with_driver(self, launch: Callable[[], None], quantiles: Sequence[float]) -> Any:
        durations = {"warmup": self.num_warmups, "rep": self.num_reps}
        given = {name: value for name, value in durations.items() if value is not None}
        return self._driver.get_benchmarker()(launch, quantiles=quantiles, **given)

    def _buffers(self, names: list[str], named: _Arguments) -> _Arguments:
        for name in names:
            if name not in self.arg_names:
                raise ValueError(
                    f"reset_to_zero or restore_value names {name!r}, but the parameters of "
                    f"{self.base_fn.__name__} are {', '.join(self.arg_names)}"
                )
        return {name: named[name] for name in names if named.get(name) is not None}

    def _prepare_buffers(self, named: _Arguments, reset_only: bool = False) -> None:
        for buffer in self._buffers(self.reset_to_zero, named).values():
            _zero(buffer)
        if not reset_only:
            kept = self._buffers(self.restore_value, named)
            self.restore_copies = {name: _snapshot(buffer) for name, buffer in kept.items()}

    def _restore_buffers(self, named: _Arguments, exception: BaseException | None) -> None:
        for name, snapshot in self.restore_copies.items():
            _restore(named[name], snapshot)
        self.restore_copies = {}


def autotune(
    configs: Iterable[Config] | None,
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Iterable[str] | None = None,
    restore_value: Iterable[str] | None = None,
    pre_hook: _Hook | None = None,
    post_hook: _Hook | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool | None = None,
) -> Callable[[Any], Autotuner]:
    """Has a kernel time its `configs` whenever a dtype, or an argument named in `key`, is new.

    Timing launches the kernel many times. Name the buffers that it adds to in `reset_to_zero`,
    and those that it updates in place in `restore_value`. The times are kept in the disk cache
    unless `cache_results` is false.
    """

    def decorate(fn: Any) -> Autotuner:
        return Autotuner(
            fn,
            _parameter_names(fn, "autotune"),
            configs,
            key,
            reset_to_zero,
            restore_value,
            pre_hook=pre_hook,
            post_hook=post_hook,
            prune_configs_by=prune_configs_by,
            warmup=warmup,
            rep=rep,
            use_cuda_graph=use_cuda_graph,
            do_bench=do_bench,
            cache_results=cache_results,
        )

    return decorate


class Heuristics(_Wrapper):
    """A kernel that computes some of its arguments from the others."""

    def __init__(
        self, fn: Any, arg_names: list[str], values: Mapping[str, Callable[[_Arguments], Any]]
    ) -> None:
        self.fn = fn
        self.arg_names = arg_names
        self.values = values

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self.fn.run(*args, **self._complete(args, kwargs))

    def warmup(self, *args: Any, **kwargs: Any) -> Any:
        return self.fn.warmup(*args, **self._complete(args, kwargs))

    def _complete(self, args: Sequence[Any], kwargs: _Arguments) -> _Arguments:
        named = dict(zip(self.arg_names, args, strict=False), **kwargs)
        for name, rule in self.values.items():
            named[name] = kwargs[name] = rule(named)
        return kwargs


def heuristics(values: Mapping[str, Callable[[_Arguments], Any]]) -> Callable[[Any], Heuristics]:
    """Computes each named argument from a dict of the others, earlier results included."""

    def decorate(fn: Any) -> Heuristics:
        return Heuristics(fn, _parameter_names(fn, "heuristics"), values)

    return decorate


def _parameter_names(fn: Any, decorator: str) -> list[str]:
    names: list[str] | None = getattr(fn, "arg_names", None)
    if names is None:
        raise TypeError(f"@{decorator} needs a kernel, not {fn!r}; put @triton.jit beneath it")
    return names
