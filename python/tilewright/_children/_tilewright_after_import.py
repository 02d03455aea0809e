"""Calls a function once a module has been imported, without importing it.

Child processes load this before Tilewright, so it imports nothing that Python has not already.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class _Loader:
    """Takes the place of a module's loader until the module runs."""

    def __init__(self, spec: "ModuleSpec", finder: "_Finder") -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._finder = finder

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._finder.finish()


class _Finder:
    def __init__(self, name: str, action: "Callable[[], None]") -> None:
        self._name = name
        self._action = action

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != self._name:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec, self)  # type: ignore[assignment]
                return spec
        return None

    def finish(self) -> None:
        # The finder stays on the list, which another thread may be walking.
        self._name = ""
        self._action()


def after_import(name: str, action: "Callable[[], None]") -> None:
    if sys.modules.get(name) is not None:
        action()
    else:
        sys.meta_path.insert(0, _Finder(name, action))
