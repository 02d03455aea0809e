"""Python functions that the compiler reads or calls."""

import sys
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..language._constexpr import constexpr, unwrap
from ..language._types import dtype

if TYPE_CHECKING:
    import ast
    import inspect

    from ._source import Source

T = TypeVar("T")


# Every function, since `preload` must find even those that no module names.
_functions: "weakref.WeakSet[JITCallable]" = weakref.WeakSet()


def find_in_memory(name: str, cache_key: str) -> "JITCallable":
    for function in list(_functions):
        if function._fn_name == name and function.cache_key == cache_key:
            return function
    raise RuntimeError(
        f"Unable to resolve JITFunction {name} for preload; it has changed or is not yet defined"
    )


def names_used(code: CodeType) -> Iterator[str]:
    """The names of the globals and attributes that the code mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_used(constant)


class JITCallable:
    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn = fn
        self.hash: str | None = None
        self.used_global_vals: dict[Any, Any] = {}
        self._hash_lock = None  # PyTorch saves and restores this around pickling
        self._fn_name = f"{fn.__module__}.{fn.__qualname__}"
        self._code_owner: Any = fn
        while hasattr(self._code_owner, "__wrapped__"):
            self._code_owner = self._code_owner.__wrapped__
        self.file_name: str = self._code_owner.__code__.co_filename
        self.__globals__: dict[str, Any] = self._code_owner.__globals__
        self.__doc__ = fn.__doc__
        self.__name__ = fn.__name__
        self.__qualname__ = fn.__qualname__
        self.__module__ = fn.__module__
        _functions.add(self)

    def _initialise(self, fn: Callable[..., Any], **options: Any) -> None:
        """For unpickling, which cannot know what a subclass's constructor takes."""
        JITCallable.__init__(self, fn)

    if TYPE_CHECKING:
        src: str
        raw_src: list[str]
        starting_line_number: int
        signature: inspect.Signature
        _source: Source

    def _load_source(self) -> None:
        import inspect

        from ._source import read_source

        # An unpickled function brings its source along.
        self._source = getattr(self.fn, "_tilewright_source", None) or read_source(self.fn)
        self.src = self._source.text
        self.raw_src = self._source.raw_lines
        self.starting_line_number = self._source.raw_line
        self.signature = inspect.signature(self.fn)

    def _unsafe_update_src(self, new_src: str) -> None:
        self.src = new_src
        self.hash = None

    def _cells(self) -> dict[str, Any]:
        owner = self._code_owner
        return dict(zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True))

    def get_capture_scope(self) -> dict[str, Any]:
        scope = dict(self._code_owner.__globals__ if self.__globals__ is None else self.__globals__)
        for name, cell in self._cells().items():
            try:
                scope[name] = cell.cell_contents
            except ValueError:  # the enclosing function has not assigned it yet
                scope.pop(name, None)
        return scope

    def parse(self) -> "ast.Module":
        import ast

        return ast.parse(self.src)

    def _describe(self, seen: set[int]) -> Iterator[str]:
        """This source, and the functions and constants that it names, directly or not."""
        import re

        seen.add(id(self))
        yield self.src
        scope = self.get_capture_scope()
        for path in sorted(set(re.findall(r"[^\W\d][\w.]*", self.src))):
            first, *rest = path.split(".")
            value = scope.get(first)
            for name in rest:
                value = vars(value).get(name) if isinstance(value, ModuleType) else value
            if isinstance(value, constexpr | dtype | int | float | str):
                value = unwrap(value)
                if not isinstance(value, JITCallable):
                    yield f"{path}={value!r}"
            if isinstance(value, JITCallable) and id(value) not in seen:
                yield from value._describe(seen)

    @property
    def cache_key(self) -> str:
        """A digest for libraries that keep caches of their own. Launches do not use it."""
        if self.hash is None:
            import hashlib

            text = "\0".join((str(self.starting_line_number), *self._describe(set())))
            self.hash = hashlib.sha256(text.encode()).hexdigest()
        return self.hash

    def __reduce_ex__(self, protocol: Any) -> Any:
        from .. import _pickling

        return _pickling.reduce_function(self, sys._getframe().f_back)

    def __copy__(self) -> "JITCallable":
        duplicate: JITCallable = type(self).__new__(type(self))
        vars(duplicate).update(vars(self))
        return duplicate

    def __deepcopy__(self, memo: object) -> "JITCallable":
        return self.__copy__()


class ConstexprFunction(JITCallable, Generic[T]):
    """Ordinary Python that a kernel may call, while it compiles, on compile-time values."""

    def __getattr__(self, name: str) -> Any:
        # Few programs ask for these, and reading source is slow.
        if name not in ("src", "raw_src", "starting_line_number", "signature", "_source"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        self._load_source()
        return vars(self)[name]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else BoundConstexprFunction(instance, self)

    def _evaluate(self, *args: Any, _semantic: object = None, **kwargs: Any) -> Any:
        plain = {name: unwrap(value) for name, value in kwargs.items()}
        return self.fn(*map(unwrap, args), **plain)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._evaluate(*args, **kwargs)


class BoundConstexprFunction:
    def __init__(self, instance: object, fn: ConstexprFunction[Any]) -> None:
        self.__self__ = instance
        self.__func__ = fn

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__func__(self.__self__, *args, **kwargs)


def constexpr_function(fn: Callable[..., Any]) -> ConstexprFunction[Any]:
    return ConstexprFunction(fn)
