"""Makes `triton` and its submodules other names for our own modules."""

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from ._children._tilewright_after_import import after_import

# Present in the environment of the children of `python -m tilewright --cuda-as-cpu`.
CUDA_AS_CPU_VARIABLE = "_TILEWRIGHT_CUDA_AS_CPU"

_OURS = "tilewright"
_THEIRS = "triton"
_CHILD_HOOK_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_children")


def _is_within(name: str, package: str) -> bool:
    return name.partition(".")[0] == package


def _own_name(alias: str) -> str:
    return _OURS + alias.removeprefix(_THEIRS)


def _alias_loaded_modules() -> None:
    # Importing an alias would bind it in its parent afresh, and so undo what a package such as
    # `runtime` did when it gave the name of its submodule `driver` to an object.
    for name, module in list(sys.modules.items()):
        if _is_within(name, _OURS):
            sys.modules.setdefault(_THEIRS + name.removeprefix(_OURS), module)


class _AliasImporter:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _is_within(name, _THEIRS):
            return None
        own_name = _own_name(name)
        if own_name not in sys.modules and importlib.util.find_spec(own_name) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to import

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        # Swapped in only now, so that the import system leaves the real module's __spec__ alone.
        alias = placeholder.__name__
        sys.modules[alias] = importlib.import_module(_own_name(alias))
        _alias_loaded_modules()


_importer = _AliasImporter()


def take_over() -> None:
    """Answers for `triton` from now on, whatever answered before."""
    if _importer not in sys.meta_path:
        sys.meta_path.insert(0, _importer)
    sys.modules[_THEIRS] = sys.modules[_OURS]
    _alias_loaded_modules()


@functools.cache
def adapt_torch(*, cuda_as_cpu: bool) -> None:
    """Has PyTorch, whenever it is imported, take "cuda" for the CPU or else say that it could."""

    def adapt() -> None:
        from . import _cuda_as_cpu

        _cuda_as_cpu.complete_cpu_module()
        _cuda_as_cpu.explain_missing_cuda()
        if cuda_as_cpu:
            _cuda_as_cpu.enable()

    after_import("torch", adapt)


def install(*, cuda_as_cpu: bool = False) -> None:
    """Makes `import triton` give Tilewright in this process and in torch.compile's workers.

    Call it before anything imports Triton, as parts of PyTorch do. Calling it again is harmless.
    With `cuda_as_cpu`, PyTorch's "cuda" device means the CPU for the rest of the process.
    """
    present = sys.modules.get(_THEIRS)
    if present is not None and present is not sys.modules[_OURS]:
        origin = getattr(present, "__file__", None) or "an unknown place"
        raise RuntimeError(
            f"cannot stand in for Triton: it is already imported, from {origin}. "
            "Call tilewright.install() before importing triton or any library that uses it, "
            "or start the program with `python -m tilewright`."
        )
    take_over()
    adapt_torch(cuda_as_cpu=cuda_as_cpu)
    _extend_to_compile_workers()


def extend_to_children() -> None:
    """Has the Python processes that this one starts stand in for Triton too."""
    inherited = os.environ.get("PYTHONPATH")
    folders = inherited.split(os.pathsep) if inherited else []
    others = [folder for folder in folders if folder != _CHILD_HOOK_FOLDER]
    os.environ["PYTHONPATH"] = os.pathsep.join([_CHILD_HOOK_FOLDER, *others])
    _extend_to_compile_workers()


def _extend_to_compile_workers() -> None:
    """PyTorch makes their PYTHONPATH out of sys.path."""
    if _CHILD_HOOK_FOLDER not in sys.path:
        sys.path.insert(0 if sys.flags.safe_path else 1, _CHILD_HOOK_FOLDER)
