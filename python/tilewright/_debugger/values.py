"""A running program's values as Python objects."""

import struct
from types import SimpleNamespace
from typing import Any

# A tw_shown: its kind, name, format and text, then its items or its (dtype, shape, bytes).
Shown = tuple[int, bytes, bytes, bytes, tuple[Any, ...]]

# As tw_shown_kind.
_TILE, _POINTERS, _GROUP, _NONE, _BOOL, _INT, _FLOAT, _STRING = range(8)

# With codes that both NumPy and `struct` read.
_DTYPES = ("u1", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "fp16", "fp32", "fp64")
_CODES = dict(zip(_DTYPES, "?bhiqBHIQefd", strict=True))


class Pointers:
    """`offsets` count elements from `argument`. If that is None, they are addresses."""

    def __init__(self, argument: str | None, offsets: Any) -> None:
        self.argument = argument
        self.offsets = offsets

    def __repr__(self) -> str:
        return f"{self.argument} + {self.offsets}" if self.argument else f"address {self.offsets}"


class _Spelling(str):
    """A constant that exists only in the compiler, such as a function."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _nested(items: list[Any], shape: tuple[int, ...]) -> Any:
    for length in reversed(shape):
        items = [items[at : at + length] for at in range(0, len(items), length)]
    return items[0]


def _tile(dtype: str, shape: tuple[int, ...], data: bytes) -> Any:
    """A read-only array or a scalar of NumPy's. Without NumPy, lists or a number."""
    try:
        import numpy as np
    except ImportError:
        return _nested([item for (item,) in struct.iter_unpack(_CODES[dtype], data)], shape)
    array = np.frombuffer(data, _CODES[dtype]).reshape(shape)
    return array if shape else array[()]


def _group(items: tuple[Shown, ...]) -> object:
    named = by_name(items)
    if not items or "" in named:
        return tuple(map(revive, items))
    return SimpleNamespace(**{name: item for name, item in named.items() if name.isidentifier()})


def revive(shown: Shown) -> Any:
    kind, _, _, spelling, contents = shown
    text = spelling.decode(errors="replace")
    if kind == _TILE:
        return _tile(*contents)
    if kind == _POINTERS:
        return Pointers(text or None, _tile(*contents))
    if kind == _GROUP:
        return _group(contents)
    if kind in (_NONE, _BOOL):
        return {"None": None, "True": True, "False": False}[text]
    return {_INT: int, _FLOAT: float, _STRING: str}.get(kind, _Spelling)(text)


def by_name(shown: tuple[Shown, ...]) -> dict[str, Any]:
    return {each[1].decode(): revive(each) for each in shown}


def _format(value: Any, specification: str) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_format(item, specification) for item in value)}]"
    if not getattr(value, "ndim", 0):
        return format(value, specification)
    import numpy as np

    return str(np.array2string(value, formatter={"all": lambda item: format(item, specification)}))


def spell(piece: Shown) -> str:
    """One piece of a print. A format applies to each element."""
    value, specification = revive(piece), piece[2].decode()
    return _format(value, specification) if specification else str(value)
