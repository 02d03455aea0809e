"""How kernels are pickled. Stored pickles name this module's public functions and give them a
format version, so those names, and the reading of every earlier version, must stay.

A kernel that cannot be found by name is saved as source text, with the variables that it names.
Unlike bytecode, that opens in any version of Python.
"""

import ast
import functools
import importlib
import pickle
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .runtime._callable import JITCallable
from .runtime._source import Source

FORMAT = 1

_JIT_OPTIONS = {
    "version": "version",
    "do_not_specialize": "do_not_specialize",
    "do_not_specialize_on_alignment": "do_not_specialize_on_alignment",
    "debug": "debug",
    "noinline": "noinline",
    "repr": "_repr",
    "launch_metadata": "launch_metadata",
}


def _check(version: int) -> None:
    if version > FORMAT:
        raise pickle.UnpicklingError(
            f"this kernel was pickled in format {version}, but this Tilewright reads formats up to "
            f"{FORMAT}; upgrade it"
        )


def find(version: int, module: str, qualified_name: str) -> Any:
    """The kernel function that has this name, under any autotuners around it."""
    found = find_outermost(version, module, qualified_name)
    while not isinstance(found, JITCallable):
        found = found.fn
    return found


def find_outermost(version: int, module: str, qualified_name: str) -> Any:
    """Whatever has this name, such as the autotuner around a kernel function."""
    _check(version)
    return functools.reduce(getattr, qualified_name.split("."), importlib.import_module(module))


def blank(version: int, kind: Any) -> Any:
    _check(version)
    return kind.__new__(kind)


def define(function: Any, saved: dict[str, Any]) -> None:
    """Completes what `blank` made. The two steps let kernels refer to one another."""
    tree = ast.parse(saved["source"])
    ast.increment_lineno(tree, saved["line"] - 1)
    definition = tree.body[0]
    if not isinstance(definition, ast.FunctionDef):
        raise pickle.UnpicklingError("the pickled kernel's source is not a function")
    # Annotations and defaults were evaluated in the first process, and come as values.
    definition.returns = None
    definition.args.defaults = []
    definition.args.kw_defaults = [None] * len(definition.args.kwonlyargs)
    for node in ast.walk(definition.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    scope = {"__name__": saved["module"], **saved["variables"]}
    made: dict[str, Any] = {}
    exec(compile(tree, saved["file"], "exec", dont_inherit=True), scope, made)
    fn = made[definition.name]
    fn.__qualname__ = saved["qualified_name"]
    fn.__annotations__ = saved["annotations"]
    fn.__defaults__, fn.__kwdefaults__ = saved["defaults"], saved["keyword_defaults"]
    lines = saved["source"].splitlines(keepends=True)
    fn._tilewright_source = Source(
        saved["source"], saved["line"], saved["indent"], lines, saved["line"]
    )
    function._initialise(fn, **saved["options"])


class _ModuleByName:
    def __init__(self, module: ModuleType) -> None:
        self._name = module.__name__

    def __reduce__(self) -> Any:
        return importlib.import_module, (self._name,)


def _variables_named(function: JITCallable) -> dict[str, object]:
    definition: Any = function.parse().body[0]
    names = [node for line in definition.body for node in ast.walk(line) if type(node) is ast.Name]
    code = function._code_owner.__code__
    used = {node.id for node in names}.difference(code.co_varnames, code.co_cellvars)
    scope = function.get_capture_scope()
    return {
        name: _ModuleByName(scope[name]) if isinstance(scope[name], ModuleType) else scope[name]
        for name in sorted(used & scope.keys())
    }


def _by_value(function: JITCallable) -> Any:
    fn = function._code_owner
    options = {
        keyword: getattr(function, attribute)
        for keyword, attribute in _JIT_OPTIONS.items()
        if hasattr(function, attribute)
    }
    parameters = getattr(function, "params", ())
    saved = {
        "source": function.src,
        "file": function.file_name,
        "line": function._source.line,
        "indent": function._source.indent,
        "module": function.__module__,
        "qualified_name": function.__qualname__,
        "variables": _variables_named(function),
        "annotations": {
            param.name: param._param.annotation for param in parameters if param.annotation
        },
        "defaults": fn.__defaults__,
        "keyword_defaults": fn.__kwdefaults__,
        "options": options,
    }
    return blank, (FORMAT, type(function)), saved, None, None, define


def _is_wanted_by_value(module: str, caller: FrameType | None) -> bool:
    """cloudpickle sends a script's functions to processes that do not have the script."""
    scope = caller.f_globals if caller else {}
    if not any(pickler in scope.get("__name__", "") for pickler in ("cloudpickle", "dill")):
        return False
    registered = scope.get("list_registry_pickle_by_value", set)()
    return any(f"{module}.".startswith(f"{name}.") for name in ("__main__", *registered))


def _by_name(value: object, fn: Any, finder: Callable[..., Any], caller: FrameType | None) -> Any:
    """None unless the name of `fn` will do for the value."""
    reference = (FORMAT, fn.__module__, fn.__qualname__)
    # A module with no spec, such as one that Inductor generated, cannot be imported elsewhere.
    is_importable = getattr(sys.modules.get(fn.__module__), "__spec__", None) is not None
    try:
        is_reachable = (is_importable or fn.__module__ == "__main__") and finder(
            *reference
        ) is value
    except AttributeError:
        return None
    is_enough = is_reachable and not _is_wanted_by_value(fn.__module__, caller)
    return (finder, reference) if is_enough else None


def reduce_function(function: JITCallable, caller: FrameType | None) -> Any:
    """`caller` is the innermost Python frame of the pickler, or of its user."""
    return _by_name(function, function, find, caller) or _by_value(function)


def reduce_wrapper(wrapper: object, fn: object, caller: FrameType | None) -> Any:
    """For an autotuner or heuristics, whose innermost function is `fn`."""
    is_copying = caller is not None and caller.f_globals.get("__name__") == "copy"
    if not is_copying and (reference := _by_name(wrapper, fn, find_outermost, caller)):
        return reference
    # A plain function cannot be pickled once its name belongs to a kernel.
    state = {name: value for name, value in vars(wrapper).items() if name != "base_fn"}
    return blank, (FORMAT, type(wrapper)), state
