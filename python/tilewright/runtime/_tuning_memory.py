"""Keeps an autotuner's choices in the disk cache. Whatever goes wrong costs only another tuning."""

import contextlib
import enum
import functools
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _devices, _native
from ..language._builtins import name_of_builtin
from ..language._constexpr import unwrap
from ..language._types import dtype
from ._callable import JITCallable
from ._config import Config

# Part of each topic, so that no release reads another format's notes.
_FORMAT = 1


class _UnspeakableError(Exception):
    """A value has no spelling that means the same in another process."""


def _spell(value: Any) -> str:
    value = unwrap(value)
    if isinstance(value, tuple | list):
        return f"({','.join(map(_spell, value))})"
    if isinstance(value, JITCallable):
        return "\0".join(value._describe(set()))
    if value is None or isinstance(value, int | float | str | dtype | enum.Enum):
        return repr(value)
    is_library_value = type(value).__module__.partition(".")[0] in ("torch", "numpy")
    if is_library_value and not getattr(value, "shape", ()):  # a dtype, a device or a number
        return repr(value)
    if (name := name_of_builtin(value)) is None:
        raise _UnspeakableError
    return name


@functools.cache
def _processor() -> str:
    """The model, since two with the same instructions can differ in their caches."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo", errors="replace") as file:
        first = file.read(4096).partition("\n\n")[0].splitlines()
        fields = ("model", "cpu family", "cache size", "CPU implementer", "CPU part")
        return "\n".join(line for line in first if line.startswith(fields))
    return ""


def _hardware(driver: Any) -> tuple[object, ...]:
    if driver.get_current_target().backend != "cuda":
        return _processor(), _native.thread_count()
    gpu = _native.device_describe(_devices.cuda(driver.get_current_device()))
    return gpu["name"], gpu["processors"], os.environ.get("TRITON_F32_DEFAULT")


def topic_of(
    kernel: Any,
    key: Sequence[object],
    configs: Sequence[Config],
    arguments: Mapping[str, Any],
    driver: Any,
) -> str | None:
    """All that the choice depends on, or None if some of it cannot be written down."""
    # A choice made for other constants might not even compile with these.
    constants = [
        (param.name, arguments.get(param.name, param.default if param.has_default else None))
        for param in kernel.params
        if param.is_constexpr
    ]
    settings = [sorted(config.all_kwargs().items()) for config in configs]
    try:
        spelled = _spell((kernel, key, constants, settings))
    except _UnspeakableError:
        return None
    # The times of checked code must not choose for unchecked code.
    option = arguments.get("check")
    checking = (
        os.environ.get("TILEWRIGHT_CHECK") or None,
        option if isinstance(option, str) else option is True,
    )
    return json.dumps(["autotune", _FORMAT, *_hardware(driver), *checking, spelled])


def recall(topic: str, configs: Sequence[Config]) -> dict[Config, Any] | None:
    try:
        timings = json.loads(_native.load_note(topic) or "")
        return {
            config: [*map(float, times)] if isinstance(times, list) else float(times)
            for config, times in zip(configs, timings, strict=True)
        }
    except (TypeError, ValueError):
        return None


def remember(topic: str, timings: Mapping[Config, Any]) -> None:
    with contextlib.suppress(TypeError, ValueError):  # a benchmarker's own kind of result
        _native.save_note(topic, json.dumps([*timings.values()], default=float))
