"""Aggregate classes: immutable records of tensors and constants, with methods.

Constructors run in Python. An instance crosses to the compiler as a named tuple whose first field,
`__class__`, holds the class; front/record.c reads the three tuples of names that the class keeps.
"""

import functools
from types import FunctionType
from typing import Any, ClassVar

from ._constexpr import constexpr, unwrap
from ._types import kernel_tuple, tensor

CLASS_FIELD = "__class__"


class base_value:
    """Triton's root class of kernel values."""


class Aggregate(base_value):
    __triton_aggregate__ = True
    __aggregate_fields__: ClassVar[tuple[str, ...]] = ()
    __aggregate_defaults__: ClassVar[dict[str, object]] = {}
    _tensor_fields: ClassVar[tuple[str, ...]] = ()
    _method_names: ClassVar[tuple[str, ...]] = ()
    _property_names: ClassVar[tuple[str, ...]] = ()
    _parts_class: ClassVar[type[tuple[object, ...]]]

    def __init__(self, *args: object, **kwargs: object) -> None:
        names = self.__aggregate_fields__
        label = f"{type(self).__name__}({', '.join(names)})"
        if len(args) > len(names):
            raise TypeError(f"{label} was given {len(args)} positional arguments")
        given = dict(zip(names, args, strict=False))
        if repeated := given.keys() & kwargs.keys():
            raise TypeError(f"{label} got multiple values for argument {min(repeated)!r}")
        if unknown := kwargs.keys() - set(names):
            raise TypeError(f"{label} got an unexpected keyword argument {min(unknown)!r}")
        values = self.__aggregate_defaults__ | given | kwargs
        for name in names:
            if name not in values:
                raise TypeError(f"{label} is missing required argument {name!r}")
            setattr(self, name, values[name])

    def __setattr__(self, name: str, value: object) -> None:
        kind = type(self).__name__
        if name not in self.__aggregate_fields__:
            raise AttributeError(f"{kind} has no attribute {name!r}; annotate it in the class")
        if "_is_complete" in vars(self):
            raise AttributeError(
                f"cannot assign to field {name!r} on immutable aggregate {kind}; make a "
                "changed copy with tl.aggregate_replace"
            )
        vars(self)[name] = value if name in self._tensor_fields else _as_field(value)


def _as_field(value: Any) -> object:
    if isinstance(value, tensor | constexpr | Aggregate):
        return value
    if not isinstance(value, tuple | list):
        return constexpr(value)
    make = getattr(value, "_make", kernel_tuple)
    return make(map(_as_field, value))


def _parts_class(*fields: str) -> Any:
    return type("parts", (tuple,), {"_fields": (CLASS_FIELD, *fields)})


def to_parts(instance: Aggregate) -> tuple[object, ...]:
    kind = type(instance)
    fields = (getattr(instance, name) for name in kind.__aggregate_fields__)
    return kind._parts_class((constexpr(kind), *fields))


def from_parts(kind: type[Aggregate], *values: object) -> Aggregate:
    instance = object.__new__(kind)
    for name, value in zip(kind.__aggregate_fields__, values, strict=True):
        setattr(instance, name, value)
    vars(instance)["_is_complete"] = True
    return instance


def _checked_constructor(kind: type[Aggregate], given: Any) -> Any:
    # A constructor only stores its arguments, so one marked as a kernel function runs as Python.
    construct = getattr(given, "fn", given)

    @functools.wraps(construct)
    def initialise(self: Aggregate, *args: object, **kwargs: object) -> None:
        construct(self, *args, **kwargs)
        if type(self) is not kind:  # called through super()
            return
        for name in kind.__aggregate_fields__:
            if name not in vars(self):
                raise AttributeError(f"{kind.__name__}.__init__ did not initialize {name!r}")
        vars(self)["_is_complete"] = True

    return initialise


def _is_tensor_annotation(annotation: object) -> bool:
    is_text = isinstance(annotation, str)
    return str(annotation).rpartition(".")[2] == "tensor" if is_text else annotation is tensor


def aggregate(cls: type) -> Any:
    """Makes a class usable in kernels. Its annotated names are the fields."""
    import inspect  # slow to import

    bases = (cls,) if issubclass(cls, Aggregate) else (cls, Aggregate)
    kept = {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
    kind: Any = type(cls.__name__, bases, kept)
    annotations: dict[str, object] = {}
    members: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__):
        if ancestor not in (object, base_value, Aggregate):
            annotations |= inspect.get_annotations(ancestor)
            members |= vars(ancestor)
    kind.__aggregate_fields__ = tuple(annotations)
    kind.__aggregate_defaults__ = {name: members[name] for name in annotations if name in members}
    kind._tensor_fields = tuple(n for n, a in annotations.items() if _is_tensor_annotation(a))
    kind._method_names = tuple(
        name
        for name, member in members.items()
        if isinstance(getattr(member, "fn", member), FunctionType)
    )
    kind._property_names = tuple(n for n, m in members.items() if isinstance(m, property))
    kind._parts_class = _parts_class(*annotations)
    kind.__init__ = _checked_constructor(kind, vars(cls).get("__init__", Aggregate.__init__))
    return kind


def aggregate_replace(instance: object, **changes: object) -> Aggregate:
    """A copy of an aggregate, with other values for some fields."""
    instance = unwrap(instance)
    if not isinstance(instance, Aggregate):
        raise TypeError(f"aggregate_replace() expects an aggregate instance, not {instance!r}")
    kind = type(instance)
    names = kind.__aggregate_fields__
    if unknown := changes.keys() - set(names):
        raise TypeError(f"{kind.__name__} has no field {min(unknown)!r}, only {', '.join(names)}")
    return from_parts(kind, *(changes.get(name, getattr(instance, name)) for name in names))


class constexpr_type(Aggregate):
    """The `.type` of a constant."""

    __aggregate_fields__ = ("value",)
    _parts_class = _parts_class(*__aggregate_fields__)
    value: constexpr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, constexpr_type) and bool(self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"constexpr_type[{self.value.value}]"


class tuple_type(Aggregate):
    """The `.type` of a tuple that holds tensors."""

    __aggregate_fields__ = ("types", "fields")
    __aggregate_defaults__: ClassVar = {"fields": None}
    _parts_class = _parts_class(*__aggregate_fields__)


class tensor_descriptor_type(Aggregate):
    """The `.type` of a tensor descriptor."""

    __aggregate_fields__ = ("block_type",)
    _parts_class = _parts_class(*__aggregate_fields__)
