"""The objects that stand for the compiler's builtins. They are recognised by identity."""

import builtins
import sys
from typing import Any, NoReturn

from .. import _native

_NAMES = frozenset(_native.builtin_names())
_by_name: dict[str, object] = {}
_by_identity: dict[int, str] = {}


class Builtin:
    """A function that exists only inside kernels."""

    __triton_builtin__ = True

    def __init__(self, name: str) -> None:
        self._name = name
        self.__name__ = self.__qualname__ = name.partition(".")[2]

    # PyTorch looks for `_semantic` in this signature.
    def __call__(self, *args: Any, _semantic: object = None, **kwargs: Any) -> NoReturn:
        raise ValueError(
            f"{self._name} can only be called inside a kernel. Did you forget to add @triton.jit?"
        )

    def __repr__(self) -> str:
        return f"<kernel function {self._name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return builtin_named, (self._name,)


def recognise(value: object, name: str) -> None:
    """Has the compiler take this object as its builtin `name`, if it has one."""
    if name in _NAMES:
        if name in _by_name:
            del _by_identity[id(_by_name[name])]
        _by_name[name] = value
        _by_identity[id(value)] = name


def name_of_builtin(value: object) -> str | None:
    return _by_identity.get(id(value))


def builtin_named(name: str) -> object:
    return _by_name[name]


def namespace(prefix: str) -> dict[str, Any]:
    """The builtins whose names start with `prefix`, by the rest of their names."""
    return {
        sys.intern(name.removeprefix(prefix)): value
        for name, value in _by_name.items()
        if name.startswith(prefix)
    }


for _name in sorted(_NAMES):
    _home, _, _member = _name.partition(".")
    recognise(getattr(builtins, _member) if _home == "builtins" else Builtin(_name), _name)
