"""Settings under Triton's names. Most follow an environment variable until they are assigned."""

import contextlib
import copy
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Generic, Self, TypeVar

from . import _native

_Value = TypeVar("_Value")

# Whether assigning a knob also sets its variable, which the compiler and child processes read.
propagate_env = True


# Each AsyncCompileMode that is open, on any thread.
_async_modes: set[object] = set()


def _note_change() -> None:
    """Launches read no knobs. After this, the next one calls `_update_launcher`."""
    _native.use_hooks(True)


def _needs_python() -> bool:
    hooks = (
        *(runtime.launch_enter_hook, runtime.launch_exit_hook),
        *(runtime.jit_cache_hook, runtime.jit_post_compile_hook),
    )
    has_hook = any(getattr(hook, "calls", hook) for hook in hooks)
    return has_hook or bool(_async_modes) or language.force_disable_fp_fusion


def _update_launcher() -> bool:
    """Hands the knobs to the launcher in C. Says whether launches must still go through Python."""
    needs_python = _needs_python()
    if not needs_python:
        _native.use_hooks(False)
        # Another thread may have set a hook since the first look.
        if needs_python := _needs_python():
            _note_change()
    fp_fusion = language.default_fp_fusion and not language.force_disable_fp_fusion
    _native.set_defaults(runtime.debug, fp_fusion)
    return needs_python


def refresh_knobs() -> None:
    """Has launches follow variables, such as TRITON_DEBUG, that changed after the import."""
    _update_launcher()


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


def _text(key: str, default: str = "") -> _Knob[str]:
    return _Knob(key, str, lambda: default)


class base_knobs:
    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        _note_change()

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        _note_change()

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
            _note_change()


class HookChain:
    """Functions that are called one after another."""

    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Callable[..., object]] = []
        self.reversed = reversed

    def add(self, func: Callable[..., object]) -> None:
        if func not in self.calls:
            self.calls.append(func)
        _note_change()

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
    # Libraries keep files of their own in these. We do not use them.
    home_dir: _Knob[str] = _Knob("TRITON_HOME", str, lambda: os.path.expanduser("~/"))
    dump_dir: _Knob[str] = _Knob("TRITON_DUMP_DIR", str, lambda: cache.get_triton_dir("dump"))
    override_dir: _Knob[str] = _Knob(
        "TRITON_OVERRIDE_DIR", str, lambda: cache.get_triton_dir("override")
    )

    def get_triton_dir(self, dirname: str) -> str:
        return os.path.join(self.home_dir, ".triton", dirname)


class compilation_knobs(base_knobs):
    always_compile = _flag("TRITON_ALWAYS_COMPILE")
    explain = _flag("TILEWRIGHT_EXPLAIN")
    # These can be read and set, and change nothing.
    allow_non_constexpr_globals = _flag("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS")
    disable_line_info = _flag("TRITON_DISABLE_LINE_INFO")
    dump_ir = _flag("TRITON_KERNEL_DUMP")
    enable_asan = _flag("TRITON_ENABLE_ASAN")
    front_end_debugging = _flag("TRITON_FRONT_END_DEBUGGING")
    instrumentation_mode = _text("TRITON_INSTRUMENTATION_MODE")
    override = _flag("TRITON_KERNEL_OVERRIDE")
    store_binary_only = _flag("TRITON_STORE_BINARY_ONLY")


class autotuning_knobs(base_knobs):
    cache = _flag("TRITON_CACHE_AUTOTUNING", default=True)
    print = _flag("TRITON_PRINT_AUTOTUNING")
    listener: Callable[..., object] | None = None


class runtime_knobs(base_knobs):
    # The library reads these two from the environment, and `interpret` at a kernel's first use.
    interpret = _flag("TRITON_INTERPRET")
    break_program = _optional_text("TILEWRIGHT_BREAK_PROGRAM")
    debug = _flag("TRITON_DEBUG")
    override_arch = _optional_text("TRITON_OVERRIDE_ARCH")
    launch_enter_hook = HookChain()
    launch_exit_hook = HookChain(reversed=True)
    kernel_load_start_hook = HookChain()
    kernel_load_end_hook = HookChain(reversed=True)
    jit_cache_hook: Callable[..., object] | None = None
    jit_post_compile_hook: Callable[..., object] | None = None


class language_knobs(base_knobs):
    fp32_default = _optional_text("TRITON_F32_DEFAULT")
    default_fp_fusion = _flag("TRITON_DEFAULT_FP_FUSION", default=True)
    force_disable_fp_fusion = _flag("TRITON_FORCE_DISABLE_FP_FUSION")


class nvidia_knobs(base_knobs):
    # PyTorch assigns this. We have our own libdevice.
    libdevice_path = _optional_text("TRITON_LIBDEVICE_PATH")


cache: cache_knobs = cache_knobs()
compilation = compilation_knobs()
autotuning = autotuning_knobs()
runtime = runtime_knobs()
language = language_knobs()
nvidia = nvidia_knobs()


class _Module(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Test fixtures swap a whole group for a copy.
        super().__setattr__(name, value)
        _note_change()


sys.modules[__name__].__class__ = _Module
