"""What picks a variant of a kernel, in a form that can be compared, saved and compiled again."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from .._arguments import NamedItems, Placeholder, rebuild_tuple
from ..language._builtins import builtin_named, name_of_builtin
from ..language._constexpr import constexpr, unwrap
from ..language._types import dtype, signature_name, str_to_ty
from ..runtime._callable import JITCallable, find_in_memory

# Of `specialization_data`, which programs store. Every earlier version must still be read.
_FORMAT = 1

_Path = tuple[int, ...]


def _stand_in(value: Any, mark: Any) -> object:
    if isinstance(mark, tuple):
        return rebuild_tuple(value, [*map(_stand_in, value, mark)])
    if mark is True:
        return constexpr(value)
    return Placeholder(value, is_multiple_of_16=bool(mark)) if isinstance(value, dtype) else value


def _spell_type(argument: object) -> Any:
    if isinstance(argument, tuple):
        return rebuild_tuple(argument, [*map(_spell_type, argument)])
    return signature_name(argument.type) if isinstance(argument, Placeholder) else "constexpr"


def _leaves(arguments: tuple[Any, ...], path: _Path = ()) -> Iterator[tuple[_Path, object]]:
    for index, argument in enumerate(arguments):
        if isinstance(argument, tuple):
            yield from _leaves(argument, (*path, index))
        else:
            yield (*path, index), argument


def _encode(value: Any) -> object:
    """The value as JSON's types. A foreign object is only described, and cannot be decoded."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Placeholder):
        alignment = {"multiple_of": 16} if value.is_multiple_of_16 else {}
        return {"run_time": signature_name(value.type), **alignment}
    if isinstance(value, constexpr):
        return {"constexpr": _encode(value.value)}
    if isinstance(value, dtype):
        return {"dtype": signature_name(value)}
    if isinstance(value, tuple):
        return {"tuple": [*map(_encode, value)], "fields": getattr(value, "_fields", None)}
    if isinstance(value, JITCallable):
        return {"function": value._fn_name, "cache_key": value.cache_key}
    if (name := name_of_builtin(value)) is not None:
        return {"builtin": name}
    return {"object": repr(value)}


def _decode(value: Any) -> Any:
    match value:
        case {"run_time": name}:
            return Placeholder(str_to_ty(name), is_multiple_of_16="multiple_of" in value)
        case {"constexpr": inner}:
            return constexpr(_decode(inner))
        case {"dtype": name}:
            return str_to_ty(name)
        case {"tuple": items, "fields": None}:
            return tuple(map(_decode, items))
        case {"tuple": items, "fields": fields}:
            return NamedItems(map(_decode, items), fields)
        case {"function": name, "cache_key": cache_key}:
            return find_in_memory(name, cache_key)
        case {"builtin": name}:
            return builtin_named(name)
        case dict():
            raise RuntimeError(
                f"cannot preload the constant {value.get('object', value)}; only numbers, strings, "
                "dtypes, kernel functions and tuples of them are saved, so use warmup() instead"
            )
    return value


class Specialisation:
    """An argument is a Placeholder, a constexpr, the integer 1, or a tuple of arguments."""

    def __init__(self, arguments: tuple[Any, ...], options: Mapping[str, Any]) -> None:
        self.arguments = arguments
        self.options = options

    @classmethod
    def from_native(
        cls, values: tuple[Any, ...], marks: tuple[Any, ...], options: Mapping[str, Any]
    ) -> "Specialisation":
        return cls(tuple(map(_stand_in, values, marks)), options)

    @cached_property
    def key(self) -> str:
        return f"{[*map(_encode, self.arguments)]}{self.options}"

    def signature(self, names: Sequence[str]) -> dict[str, Any]:
        return dict(zip(names, map(_spell_type, self.arguments), strict=True))

    def constants(self) -> dict[_Path, object]:
        leaves = _leaves(self.arguments)
        return {path: unwrap(leaf) for path, leaf in leaves if not isinstance(leaf, Placeholder)}

    def attributes(self) -> dict[_Path, object]:
        return {
            path: [["tt.divisibility", 16]]
            for path, leaf in _leaves(self.arguments)
            if isinstance(leaf, Placeholder) and leaf.is_multiple_of_16
        }

    def to_json(self, name: str, target: Mapping[str, object]) -> str:
        import json

        arguments = [*map(_encode, self.arguments)]
        header = {"format": _FORMAT, "name": name, "target": target}
        return json.dumps({**header, "arguments": arguments, "options": self.options})

    @classmethod
    def from_json(cls, text: str, name: str, target: Mapping[str, object]) -> "Specialisation":
        import json

        saved = json.loads(text)
        if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
            raise RuntimeError(
                "this specialization data is from Triton or from a later Tilewright; record it "
                "again with knobs.runtime.jit_cache_hook"
            )
        for field, wanted in (("name", name), ("target", target)):
            if saved[field] != wanted:
                raise RuntimeError(f"Specialization data is for {saved[field]}, not for {wanted}")
        return cls(tuple(map(_decode, saved["arguments"])), saved["options"])
