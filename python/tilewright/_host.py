"""Answers the compiler's questions about Python objects, and records each answer as a guard.

The C code rechecks a kernel's guards before every launch. Once one fails, the kernel and its Host
are replaced, and variants are compiled afresh as they are needed.
"""

import builtins
import collections
import contextlib
import functools
import operator
import os
import sys
from collections.abc import Callable
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Answer, NamedItems, as_scalar, describe_memory
from .compiler._specialisation import Specialisation
from .compiler.compiler import GPU_OPTIONS, ASTSource, CompiledKernel
from .language._aggregates import CLASS_FIELD, Aggregate, from_parts, to_parts
from .language._builtins import builtin_named, name_of_builtin
from .language._constexpr import constexpr, unwrap
from .language._types import dtype, dtype_from_native, tensor
from .runtime._callable import BoundConstexprFunction, ConstexprFunction, names_used

if TYPE_CHECKING:
    from .runtime.jit import JITFunction

# As in binding/guards.c.
GUARD_ENTRY, GUARD_ATTRIBUTE, GUARD_CALL = range(3)

# As in binding/native.h.
_IN_RELAUNCH, _IN_DEFAULT = -1, -2

# A program that makes new grid functions for ever gains nothing from our reading them.
_GRID_FUNCTION_LIMIT = 64

_DEFAULT_OPTIONS = {"num_warps": 4, "num_stages": 3, "num_ctas": 1}
_SWITCHES = ("debug", "enable_fp_fusion", "wide_addresses")
# The sets of checks that the option `check` also names by a bool.
_PLAIN_CHECKS = {"": False, "bounds,races": True}

# A value that was found, or () for none.
_Found = tuple[object] | tuple[()]

_CONVERSIONS: dict[str, Callable[..., object]] = {
    "str": str,
    "int": int,
    "float": float,
    "len": len,
    "tuple": tuple,
    "isinstance": isinstance,
    "getattr": getattr,
}


def same_value(old: Any, new: Any) -> bool:
    """Whether a kernel would compile the same with either."""
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, constexpr):
        return same_value(old.value, new.value)
    if isinstance(old, tuple | list):
        return len(old) == len(new) and all(map(same_value, old, new))
    if isinstance(old, MethodType | BoundConstexprFunction | BuiltinMethodType):
        method = "__func__" if hasattr(old, "__func__") else "__name__"
        return old.__self__ is new.__self__ and getattr(old, method) == getattr(new, method)
    if isinstance(old, int | str | bytes | dtype):
        return bool(old == new)
    # By its text, so that NaN equals itself and the two zeros differ.
    return as_scalar(old) is not None and repr(as_scalar(old)) == repr(as_scalar(new))


def _is_kernel(value: object) -> bool:
    return isinstance(value, _native.Launcher)


def _classify_known(value: object) -> Answer | None:
    if (name := name_of_builtin(value)) is not None:
        return _native.ARG_BUILTIN, name
    if callable(value) and value is getattr(sys.modules.get("pdb"), "set_trace", None):
        return _native.ARG_BUILTIN, "pdb.set_trace"
    if isinstance(value, Aggregate):
        return _native.ARG_NONE, to_parts(value)
    if (scalar := as_scalar(value)) is not None:
        return _native.ARG_NONE, scalar
    return None


def _snapshot(container: Any) -> tuple[object, ...]:
    return tuple(container.items() if isinstance(container, dict) else container)


def _normalised(name: str) -> str:
    """The name as Python's parser stores it: the micro sign becomes the letter mu, for one."""
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFKC", name)


def _holds_data(owner: object, name: str) -> bool:
    """Whether the attribute is a stored value, so that reading it runs none of the user's code."""
    import inspect  # slow to import, and not needed until a kernel is defined

    try:
        stored = inspect.getattr_static(owner, name)
    except AttributeError:
        return False
    return isinstance(stored, MemberDescriptorType) or not hasattr(type(stored), "__get__")


class Host:
    """The Python side of one _native.Kernel."""

    def __init__(self, function: "JITFunction[Any]") -> None:
        self._function = function
        # By Specialisation.key. A FutureKernel holds the place of one that is being compiled.
        self.compiled: dict[str, Any] = {}
        self._grid_readings: dict[int, tuple[CodeType, tuple[int, ...] | None]] = {}
        self._guards: list[tuple[object, ...]] = []
        self._guarded: set[tuple[int, int, object]] = set()
        # The kernel's keys hold the addresses of these.
        self._kept: dict[int, object] = {}
        self._kept_by_text: dict[tuple[type, str], object] = {}

    def make_kernel(self) -> _native.Kernel:
        function = self._function
        for param in function.params:
            if param._param.kind == param._param.VAR_KEYWORD:
                raise TypeError(f"{function.__name__}() cannot take **{param.name} in a launch")
        defaults = {param.name: self.watch(param.default) for param in function.params}
        rows = tuple(param._row() for param in function.params)
        return _native.Kernel(self, function, function.__name__, rows, defaults, self._guards)

    def read_grid_function(self, code: CodeType) -> tuple[CodeType, tuple[int, ...] | None]:
        """The code, and the indices of the parameters that it reads; None if it may read any."""
        if reading := self._grid_readings.get(id(code)):
            return reading
        from .runtime._grids import keys_read

        if len(self._grid_readings) >= _GRID_FUNCTION_LIMIT:
            return code, None
        keys, names = keys_read(code), [param.name for param in self._function.params]
        indices = None if keys is None or not keys <= {*names} else tuple(map(names.index, keys))
        return self._grid_readings.setdefault(id(code), (code, indices))

    def begin(self) -> "Session":
        return Session(self)

    def revive(self, kind: int, payload: Any) -> object:
        """The Python object for a part of a specialisation."""
        if kind == _native.ARG_TUPLE:
            fields, items = payload
            return NamedItems(items, fields)
        return Session(self).revive(kind, payload)

    def describe(
        self,
        values: tuple[Any, ...],
        marks: tuple[Any, ...],
        numbers: tuple[int, ...],
        switches: tuple[int, ...],
        checks: str,
        gpu: tuple[str, str, int],
    ) -> Specialisation:
        given = {name: n for name, n in zip(GPU_OPTIONS, numbers, strict=True) if n >= 0}
        options: dict[str, object] = {**_DEFAULT_OPTIONS, **given}
        options.update(zip(_SWITCHES, map(bool, switches), strict=True))
        options["check"] = _PLAIN_CHECKS.get(checks, checks)
        target, precision, is_cooperative = gpu
        if target != "cpu":
            options["arch"] = target.replace("_", "")
            options["default_dot_input_precision"] = precision
            options["launch_cooperative_grid"] = bool(is_cooperative)
        return Specialisation.from_native(values, marks, options)

    def wrap(self, variant: _native.Variant, hash: str, found: Specialisation) -> CompiledKernel:
        known = self.compiled.get(found.key)
        if isinstance(known, CompiledKernel) and known.hash == hash:  # a default was spelled out
            return known
        source = ASTSource._of(self._function, found)
        compiled = self.compiled[found.key] = CompiledKernel(source, variant, hash, found.options)
        # No hook can be set until the program has imported the knobs.
        if (knobs := sys.modules.get(f"{__package__}.knobs")) and hasattr(knobs, "runtime"):
            for hook in (knobs.runtime.kernel_load_start_hook, knobs.runtime.kernel_load_end_hook):
                if hook is not None:
                    hook(compiled.module, compiled.function, compiled.name, {}, hash)
        return compiled

    def classify(self, value: object, index: int, is_constant: bool, compile_only: bool) -> Answer:
        """Explains a launch argument. `index` is its parameter's, where that is known."""
        if answer := _classify_known(value):
            return answer
        if _is_kernel(value):
            self._kept[id(value)] = value
            return _native.ARG_FUNCTION, value
        if index == _IN_DEFAULT:  # the kernel keeps these
            return _native.ARG_OBJECT, value
        param = None if index == _IN_RELAUNCH else self._function.params[index]
        label = f"argument {param.name!r}" if param else "an argument"
        label += f" of {self._function.__name__}()"
        if answer := describe_memory(value, label, compile_only):
            return answer
        if param is None:  # in a constant's place it is ignored, and elsewhere refused
            return _native.ARG_OBJECT, value
        if is_constant or param.is_constexpr:
            return _native.ARG_OBJECT, self._keep(value)
        raise TypeError(
            f"{label} is of type {type(value).__name__}, which cannot be passed at run time; pass "
            "an array, a number or a tuple of them, or annotate the parameter with tl.constexpr"
        )

    def _keep(self, value: object) -> object:
        """One object for all that are alike, so that making it afresh does not recompile."""
        if id(value) in self._kept:
            return value
        first = self._kept_by_text.setdefault((type(value), repr(value)), value)
        if first is not value and (first == value) is True:
            return first
        self._kept[id(value)] = value
        return self.watch(value)

    def guard(self, kind: int, owner: object, key: object, found: _Found) -> _Found:
        identity = (kind, id(owner), key if isinstance(key, str) else id(key))
        if identity not in self._guarded:
            self._guarded.add(identity)
            self._guards.append((kind, owner, key, *found))
            for value in found:
                self.watch(value)
        return found

    def watch(self, value: object) -> object:
        """Guards the parts of a value that can change in place."""
        if isinstance(value, constexpr):
            self.guard(GUARD_ATTRIBUTE, value, "value", (value.value,))
        elif isinstance(value, list | dict | set):
            self.guard(GUARD_CALL, _snapshot, value, (_snapshot(value),))
        elif isinstance(value, tuple):
            for item in value:
                self.watch(item)
        return value

    def entry(self, scope: dict[str, Any], name: str) -> _Found:
        name = sys.intern(name)
        return self.guard(GUARD_ENTRY, scope, name, (scope[name],) if name in scope else ())

    def attribute(self, owner: object, name: str) -> _Found:
        name = sys.intern(name)
        try:
            value = getattr(owner, name)
        except AttributeError:
            return self.guard(GUARD_ATTRIBUTE, owner, name, ())
        if isinstance(owner, ModuleType) and vars(owner).get(name, self) is value:
            return self.entry(vars(owner), name)
        # A guard on a property that makes a new object each time would never hold.
        if same_value(value, getattr(owner, name)):
            self.guard(GUARD_ATTRIBUTE, owner, name, (value,))
        return (value,)

    def item(self, owner: Any, key: object) -> object:
        """Guards an item of a container that is not watched as a whole, such as an array."""
        value = owner[key]
        is_watched = isinstance(owner, list | dict | tuple | str)
        identity = (GUARD_CALL, id(owner), repr(key))
        if not is_watched and identity not in self._guarded and same_value(value, owner[key]):
            self._guarded.add(identity)
            self.guard(GUARD_CALL, functools.partial(operator.getitem, owner), key, (value,))
        return value


class Session:
    """One compilation. Its methods are the callbacks of tw_host."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._tokens: dict[int, tensor] = {}
        self._tuple_classes: dict[tuple[str, ...], Any] = {}
        self._watched_functions: dict[int, FunctionType] = {}

    def source(self, function: "JITFunction[Any]") -> tuple[str, bytes, int, int]:
        if hasattr(type(function), "src"):
            self._host.attribute(function, "src")
        else:
            self._host.entry(vars(function), "src")
        place = function._source
        return function.src, os.fsencode(function.file_name), place.line, place.indent

    def default_value(self, function: "JITFunction[Any]", name: str) -> object:
        parameter = function.signature.parameters.get(_normalised(name))
        if parameter is None or parameter.default is parameter.empty:
            raise TypeError(f"{function.__name__}() was defined with no default for {name!r}")
        return self._host.watch(parameter.default)

    def lookup(self, function: "JITFunction[Any]", name: str) -> _Found:
        name = _normalised(name)
        cell = function._cells().get(name)
        if cell is None:
            return self._host.entry(function.__globals__, name) or self._builtin(name)
        try:
            return self._host.attribute(cell, "cell_contents")
        except ValueError:  # the enclosing function has not assigned it yet
            return self._host.guard(GUARD_ATTRIBUTE, cell, "cell_contents", ())

    def _builtin(self, name: str) -> _Found:
        return self._host.entry(vars(builtins), name)

    def attribute(self, owner: object, name: str) -> _Found:
        return self._host.attribute(owner, _normalised(name))

    def call(self, callee: Any, values: tuple[Any, ...], names: tuple[str | None, ...]) -> object:
        pairs = list(zip(names, values, strict=True))
        keywords = {name: value for name, value in pairs if name is not None}
        if getattr(callee, "__triton_builtin__", False):
            keywords["_semantic"] = None
        self._watch_function(callee, (getattr(callee, "__self__", None), *values))
        result = callee(*(value for name, value in pairs if name is None), **keywords)
        if isinstance(result, tuple) and hasattr(result, "_fields"):
            self._tuple_classes[tuple(result._fields)] = type(result)
        return result

    def _watch_function(self, callee: object, arguments: tuple[object, ...] = ()) -> None:
        """Guards the variables that a function names, and their attributes that it names."""
        plain = unwrap(callee)
        plain = getattr(plain, "__func__", plain)
        plain = plain.fn if isinstance(plain, ConstexprFunction) else plain
        if not isinstance(plain, FunctionType):
            return
        is_new = id(plain) not in self._watched_functions
        self._watched_functions[id(plain)] = plain
        names = set(names_used(plain.__code__))
        values = list(arguments)
        for name in names & plain.__globals__.keys():
            values += self._host.entry(plain.__globals__, name)
        for cell in plain.__closure__ or ():
            with contextlib.suppress(ValueError):
                values += self._host.attribute(cell, "cell_contents")
        for value in values:
            scope = getattr(value, "__dict__", None)
            if isinstance(value, ConstexprFunction):
                if is_new:
                    self._watch_function(value)
                continue
            for name in names:
                if type(scope) is dict and name in scope:
                    self._host.entry(scope, name)
                elif _holds_data(value, name):
                    self._host.attribute(value, name)

    def operate(self, name: str, values: tuple[Any, ...]) -> object:
        if name == "getitem":
            return self._host.item(*values)
        return (_CONVERSIONS.get(name) or getattr(operator, name))(*values)

    def print(self, text: bytes) -> None:
        print(text.decode(errors="replace"), end="", flush=True)

    def classify(self, value: object, index: int, is_constant: bool, compile_only: bool) -> Answer:
        if isinstance(value, tensor):
            if self._tokens.get(value._token) is not value:
                raise TypeError("a tensor from one compilation cannot be used in another")
            return _native.ARG_TOKEN, value._token
        kind = _native.ARG_FUNCTION if _is_kernel(value) else _native.ARG_OBJECT
        return _classify_known(value) or (kind, value)

    def revive(self, kind: int, payload: Any) -> object:
        """The Python object for a value of the compiler's."""
        if kind == _native.ARG_INT:
            high, low = payload
            return (high << 64) + low
        if kind == _native.ARG_TYPE:
            return dtype_from_native(*payload)
        if kind == _native.ARG_BUILTIN:
            return builtin_named(payload)
        if kind == _native.ARG_TOKEN:
            return self._tokens.setdefault(payload, tensor(payload))
        fields, items = payload
        if fields[:1] == (CLASS_FIELD,):
            return from_parts(*items)
        if fields not in self._tuple_classes:
            self._tuple_classes[fields] = collections.namedtuple("tuple", fields)
        return self._tuple_classes[fields]._make(items)
