"""Prints the public names of the `tilewright` package that is in the given folder."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from types import ModuleType


def exported_names(module: ModuleType) -> list[str]:
    """Its __all__, or else whatever it has not merely imported."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_")
        and not isinstance(value, ModuleType)
        and getattr(value, "__module__", module.__name__) == module.__name__
    ]


def member_names(kind: type) -> set[str]:
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] == "tilewright"]
    return {name for base in ours for name in vars(base) if not name.startswith("_")}


def names_under(path: str) -> Iterator[str]:
    yield path
    try:
        module = importlib.import_module(path)
    except ImportError:
        # It exists only to say that something of Triton's is not supported.
        return
    for name in exported_names(module):
        yield f"{path}.{name}"
        value = getattr(module, name)
        if isinstance(value, type):
            yield from (f"{path}.{name}.{member}" for member in member_names(value))
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from names_under(f"{path}.{child.name}")


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    print("\n".join(names_under("tilewright")))
