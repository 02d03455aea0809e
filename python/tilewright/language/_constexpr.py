"""`constexpr`: the annotation, and the wrapper for compile-time values."""

import operator
from collections.abc import Callable, Iterator
from typing import Any


class constexpr:
    """A value that is known while compiling. Operators work on the value inside."""

    def __init__(self, value: Any) -> None:
        self.value: Any = unwrap(value)

    def __class_getitem__(cls, item: object) -> type:
        return cls

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __iter__(self) -> Iterator[Any]:
        yield from self.value

    def __getitem__(self, index: Any) -> Any:
        return self.value[unwrap(index)]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.value(*args, **kwargs)

    def logical_and(self, other: Any) -> "constexpr":
        return constexpr(self.value and unwrap(other))

    def logical_or(self, other: Any) -> "constexpr":
        return constexpr(self.value or unwrap(other))


def unwrap(value: Any) -> Any:
    """Removes constexpr wrappers, also from the items of tuples and lists."""
    if isinstance(value, constexpr):
        return value.value
    if type(value) in (tuple, list):
        items = [unwrap(item) for item in value]
        return value if all(map(operator.is_, items, value)) else type(value)(items)
    return value


def _forward(function: Callable[..., Any]) -> Callable[..., constexpr]:
    return lambda *operands: constexpr(function(*map(unwrap, operands)))


def _reflect(function: Callable[..., Any]) -> Callable[..., constexpr]:
    return lambda self, other: constexpr(function(unwrap(other), self.value))


def _define_operators() -> None:
    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    bitwise = ("and", "or", "xor", "lshift", "rshift")
    comparisons = ("eq", "ne", "lt", "le", "gt", "ge")
    for name in (*arithmetic, *bitwise, *comparisons, "neg", "pos", "invert", "abs"):
        setattr(constexpr, f"__{name}__", _forward(getattr(operator, f"__{name}__")))
    for name in (*arithmetic, *bitwise):
        setattr(constexpr, f"__r{name}__", _reflect(getattr(operator, f"__{name}__")))


_define_operators()
