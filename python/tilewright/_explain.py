"""The part of TILEWRIGHT_EXPLAIN that only Python can tell: which guard no longer holds."""

import functools
import reprlib
import sys
from collections.abc import Callable, Iterable
from types import CellType
from typing import Any

from ._host import GUARD_ATTRIBUTE, GUARD_ENTRY, same_value

_shortener = reprlib.Repr()
_shortener.maxstring = _shortener.maxother = 80


def _inspect(kind: int, owner: Any, key: Any) -> tuple[str, Callable[[], object]]:
    """What the guard is about, and how to read it."""
    if kind == GUARD_ENTRY:
        place = f"global {key!r} of {owner['__name__']}" if "__spec__" in owner else repr(key)
        return place, lambda: owner[key]
    if kind == GUARD_ATTRIBUTE:
        place = f"attribute {key!r} of a {type(owner).__name__}"
        return "a closure variable" if type(owner) is CellType else place, lambda: getattr(
            owner, key
        )
    if isinstance(owner, functools.partial):
        return f"item {key!r} of a {type(owner.args[0]).__name__}", lambda: owner(key)
    return f"the contents of a {type(key).__name__}", lambda: owner(key)


def _show(found: list[object]) -> str:
    return _shortener.repr(found[0]) if found else "undefined"


def explain_changes(name: str, guards: Iterable[tuple[Any, ...]]) -> None:
    changes = []
    for kind, owner, key, *before in list(guards):
        place, read = _inspect(kind, owner, key)
        try:
            now = [read()]
        except Exception:  # as in the guard's own check, whatever cannot be read is absent
            now = []
        if not same_value(before, now):
            changes.append(f"{place} changed from {_show(before)} to {_show(now)}")
    if changes:
        print(
            f"tilewright: dropping the variants of {name}(): {'; '.join(changes)}", file=sys.stderr
        )
