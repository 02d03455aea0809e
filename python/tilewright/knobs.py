"""Settings under Triton's names. Most follow an environment variable until they are assigned."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, TypeVar

from . import _native

_Value = TypeVar("_Value")

# Whether assigning a knob also sets its variable, which the compiler and child processes read.
propagate_env = True


def _set_variable(name: str, text: str | None) -> None:
    if text is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = text


class _Knob(Generic[_Value]):
    def __init__(self, key: str, parse: Callable[[str], _Value], default: Callable[[], _Value]):
        self.key = key
        self._parse = parse
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, group: object, owner: type | None = None) -> _Value:
        if group is not None and self._name in vars(group):
            assigned: _Value = vars(group)[self._name]
            return assigned
        text = os.environ.get(self.key)
        return self._parse(text) if text else self._default()

    def __set__(self, group: object, value: _Value) -> None:
        vars(group)[self._name] = value
        if propagate_env:
            text = str(int(value) if isinstance(value, bool) else value)
            _set_variable(self.key, None if value is None else text)

    def __delete__(self, group: object) -> None:
        vars(group).pop(self._name, None)


def _flag(key: str, default: bool = False) -> _Knob[bool]:
    return _Knob(key, lambda text: text.lower() in ("1", "true", "on", "yes"), lambda: default)


def _optional_text(key: str) -> _Knob[str | None]:
    return _Knob(key, str, lambda: None)


class base_knobs:
    @property
    def knob_descriptors(self) -> dict[str, _Knob[Any]]:
        return {name: knob for name, knob in vars(type(self)).items() if isinstance(knob, _Knob)}

    @property
    def knobs(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.knob_descriptors}

    def copy(self) -> Self:
        return copy.copy(self)

    def reset(self) -> Self:
        """Forgets assignments, so that each knob follows its variable again."""
        for name in self.knob_descriptors:
            delattr(self, name)
        return self

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Undoes, on leaving, whatever was done to this group's knobs and their variables."""
        assigned = dict(vars(self))
        variables = {knob.key: os.environ.get(knob.key) for knob in self.knob_descriptors.values()}
        try:
            yield
        finally:
            vars(self).clear()
            vars(self).update(assigned)
            for name, text in variables.items():
                _set_variable(name, text)


class HookChain:
    """Functions that are called one after another."""

    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Callable[..., object]] = []
        self.reversed = reversed

    def add(self, func: Callable[..., object]) -> None:
        if func not in self.calls:
            self.calls.append(func)
        _native.use_hooks()

    def remove(self, func: Callable[..., object]) -> None:
        self.calls[:] = [call for call in self.calls if call != func]

    def __call__(self, *args: object, **kwargs: object) -> None:
        for call in self.calls[:: -1 if self.reversed else 1]:
            call(*args, **kwargs)


def _default_cache_dir() -> str:
    root = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(root):
        root = os.path.expanduser("~/.cache")
    return os.path.join(root, "tilewright")


class _CacheDirKnob(_Knob[str]):
    def __get__(self, group: object, owner: type | None = None) -> str:
        return os.environ.get("TILEWRIGHT_CACHE_DIR") or super().__get__(group, owner)


class cache_knobs(base_knobs):
    dir = _CacheDirKnob("TRITON_CACHE_DIR", str, _default_cache_dir)


class compilation_knobs(base_knobs):
    always_compile = _flag("TRITON_ALWAYS_COMPILE")


class autotuning_knobs(base_knobs):
    cache = _flag("TRITON_CACHE_AUTOTUNING")
    print = _flag("TRITON_PRINT_AUTOTUNING")


class runtime_knobs(base_knobs):
    # Libraries read this to allow CPU tensors. Kernels are compiled either way.
    interpret = _flag("TRITON_INTERPRET")
    debug = _flag("TRITON_DEBUG")
    launch_enter_hook = HookChain()
    launch_exit_hook = HookChain(reversed=True)
    jit_cache_hook: Callable[..., object] | None = None
    jit_post_compile_hook: Callable[..., object] | None = None

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        # Launches stay in C, and read no knobs, until one has been set.
        _native.use_hooks()


class language_knobs(base_knobs):
    fp32_default = _optional_text("TRITON_F32_DEFAULT")
    default_fp_fusion = _flag("TRITON_DEFAULT_FP_FUSION", default=True)


class nvidia_knobs(base_knobs):
    # PyTorch assigns this. We have our own libdevice.
    libdevice_path = _optional_text("TRITON_LIBDEVICE_PATH")


cache = cache_knobs()
compilation = compilation_knobs()
autotuning = autotuning_knobs()
runtime = runtime_knobs()
language = language_knobs()
nvidia = nvidia_knobs()
