"""`compile`, which takes an explicit signature, and the kernels that compilation gives."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .. import _native
from ..language._constexpr import constexpr
from ..language._types import str_to_ty

if TYPE_CHECKING:
    from ..backends.compiler import BaseBackend, GPUTarget
    from ..runtime.jit import JITFunction
    from ._specialisation import Specialisation

_Path = tuple[int, ...]
_Hook = Callable[[Any], object] | None

# They change nothing on a CPU, but programs read them back. In the order of tw_kernel_match.
GPU_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_LAUNCH_OPTIONS = frozenset(
    (*GPU_OPTIONS, "debug", "enable_fp_fusion", "ir_override", "wide_addresses")
)


class ASTSource:
    """A kernel with the types of its arguments ("*fp32", "i32", "constexpr") and its constants."""

    def __init__(
        self,
        fn: "JITFunction[Any]",
        signature: Mapping[str, Any],
        constexprs: Mapping[Any, object] | None = None,
        attrs: Mapping[Any, object] | None = None,
    ) -> None:
        for name in [*signature, *(key for key in constexprs or () if not isinstance(key, tuple))]:
            if name not in fn.arg_names:
                raise TypeError(f"{name!r} is not the name of a parameter of {fn.__name__}()")
        self.fn = fn
        self.name = fn.__name__
        self.signature = signature
        self.constants: dict[_Path, object] = {
            key if isinstance(key, tuple) else (fn.arg_names.index(key),): value
            for key, value in (constexprs or {}).items()
        }
        self.attrs = attrs or {}
        # Integer arguments of 1, which unlike other constants have a tensor's methods.
        self._ones: set[_Path] = set()

    def hash(self) -> str:
        import hashlib

        constants = {
            path: getattr(value, "cache_key", value) for path, value in self.constants.items()
        }
        parts = [sorted(table.items()) for table in (self.signature, constants, self.attrs)]
        return hashlib.sha256(f"{self.fn.cache_key}{parts}".encode()).hexdigest()

    def _kernel_name(self) -> str:
        """The function's name, or what its `repr` option makes of this specialisation."""
        if self.fn._repr is None:
            return self.name
        constants: dict[object, object] = dict(self.constants.items())
        for (index, *within), value in self.constants.items():
            if not within:
                constants[self.fn.arg_names[index]] = value
        return self.fn._repr(SimpleNamespace(signature=self.signature, constants=constants))

    def _stand_in(self, path: _Path, spelling: Any) -> object:
        from .._arguments import Placeholder, descriptor_placeholder, rebuild_tuple

        if path in self.constants:
            return 1 if path in self._ones else constexpr(self.constants[path])
        if isinstance(spelling, tuple):
            items = [self._stand_in((*path, i), item) for i, item in enumerate(spelling)]
            return rebuild_tuple(spelling, items)
        param = self.fn.params[path[0]]
        if isinstance(spelling, str) and spelling.startswith("tensordesc<"):
            return descriptor_placeholder(spelling)
        if spelling not in (None, "constexpr"):
            return Placeholder(str_to_ty(spelling))
        if len(path) == 1 and param.has_default:
            return constexpr(param.default)
        raise TypeError(f"parameter {param.name!r} of {self.name}() needs a type or a constant")

    @classmethod
    def _of(cls, fn: "JITFunction[Any]", specialisation: "Specialisation") -> "ASTSource":
        source = cls(fn, specialisation.signature(fn.arg_names), specialisation.constants())
        source._ones = {
            path
            for path in source.constants
            if type(_item_at(specialisation.arguments, path)) is int
        }
        return source

    def _compile(self, options: Mapping[str, Any]) -> "CompiledKernel":
        from .. import knobs

        fn = self.fn
        values = [self._stand_in((p.num,), self.signature.get(p.name)) for p in fn.params]
        if knobs.language.force_disable_fp_fusion:
            options = {**options, "enable_fp_fusion": False}
        args, kwargs = arrange(fn, values, options)
        knobs._update_launcher()
        compiled: CompiledKernel = fn._run_without_hooks(*args, grid=None, warmup=True, **kwargs)
        return compiled


def _item_at(value: Any, path: _Path) -> object:
    return _item_at(value[path[0]], path[1:]) if path else value


def arrange(
    fn: "JITFunction[Any]", values: Sequence[Any], options: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The call that gives each parameter its value, with those options that launches take."""
    args: list[Any] = []
    names = _LAUNCH_OPTIONS.difference(fn.arg_names)
    kwargs = {name: value for name, value in options.items() if name in names}
    for param, value in zip(fn.params, values, strict=True):
        if param._param.kind == param._param.KEYWORD_ONLY:
            kwargs[param.name] = value
        else:
            args += value if param._param.kind == param._param.VAR_POSITIONAL else [value]
    return tuple(args), kwargs


def _refuse_text(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"cannot compile {what}: Tilewright reads neither Triton's MLIR text nor LLVM IR or PTX; "
        "pass ASTSource(kernel, signature) for a @triton.jit function"
    )


class IRSource:
    def __init__(self, path: object, *args: object, **kwargs: object) -> None:
        raise _refuse_text(str(path))


class LazyDict:
    """What launch hooks receive. A kernel's `launch_metadata` runs only if they call `get`."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.extras: list[tuple[Callable[..., dict[str, Any]], tuple[Any, ...]]] = []

    def add(self, func: Callable[..., dict[str, Any]], args: tuple[Any, ...]) -> None:
        self.extras.append((func, args))

    def get(self) -> dict[str, Any]:
        while self.extras:
            func, args = self.extras.pop(0)
            self.data = {**self.data, **func(*args)}
        return self.data


class _Stages(Mapping[str, str]):
    """The kernel's text after each step of compilation, made when asked for."""

    def __init__(self, variant: _native.Variant) -> None:
        self._variant = variant

    def __getitem__(self, stage: str) -> str:
        name = "llvm" if stage == "llir" else stage
        if name not in _native.stage_names():
            raise KeyError(
                f"{stage!r}; Tilewright makes no MLIR, and on a CPU its stages are "
                f"{', '.join(self)}"
            )
        return self._variant.text(name)

    def __contains__(self, stage: object) -> bool:
        return stage == "llir" or stage in _native.stage_names()

    def __iter__(self) -> Iterator[str]:
        return iter(_native.stage_names())

    def __len__(self) -> int:
        return len(_native.stage_names())


class _Metadata(SimpleNamespace):
    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))


class CompiledKernel:
    """One variant of a kernel. `compiled[grid](...)` launches it with positional arguments."""

    # PyTorch pickles a kernel's __dict__, so the native handle stays out of it.
    __slots__ = ("__dict__", "__weakref__", "_variant")

    # Programs divide by these GPU figures, so none that they use that way is zero.
    n_regs = 1
    n_spills = 0
    n_max_threads = 1024
    packed_metadata = None
    module = None
    function = None

    def __init__(
        self, src: ASTSource, variant: _native.Variant, hash: str, options: Mapping[str, Any]
    ) -> None:
        self._variant = variant
        self._options = options
        self._target: GPUTarget | None = None
        self.src = src
        self.name = src._kernel_name()
        self.hash = hash

    @cached_property
    def metadata(self) -> Any:
        from ..backends.compiler import GPUTarget

        target = self._target or GPUTarget("cpu", "", 32)
        fields = vars(make_backend(target).parse_options(self._options))
        return _Metadata(
            **{**fields, "name": self.name, "hash": self.hash}, target=target, shared=1
        )

    @property
    def asm(self) -> Mapping[str, str]:
        return _Stages(self._init_handles())

    def _init_handles(self) -> _native.Variant:
        if not hasattr(self, "_variant"):  # after unpickling
            if self.run is None:  # PyTorch clears it, and expects the method back
                del self.run
            self._variant = self.src._compile(self._options)._init_handles()
        return self._variant

    def launch_metadata(self, grid: object, stream: object, *args: object) -> LazyDict:
        metadata = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        fn = self.src.fn
        if fn.launch_metadata is not None:
            named = dict(zip(fn.arg_names, args, strict=False))
            metadata.add(fn.launch_metadata, (grid, self.metadata, named))
        return metadata

    def _launch(
        self, grid: object, metadata: object, enter: _Hook, leave: _Hook, args: Iterable[object]
    ) -> None:
        if enter is not None:
            enter(metadata)
        self._init_handles().launch(grid, *args)
        if leave is not None:
            leave(metadata)

    def run(
        self,
        x: int,
        y: int,
        z: int,
        stream: object,
        function: object,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: _Hook,
        exit_hook: _Hook,
        *args: object,
    ) -> None:
        """Triton's low-level launch. The arguments may include the constants or leave them out."""
        self._launch((x, y, z), launch_metadata, enter_hook, exit_hook, args)

    def __getitem__(self, grid: object) -> Callable[..., None]:
        from .. import knobs

        def launch(*args: object, stream: object = None) -> None:
            enter, leave = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
            self._launch(grid, self.launch_metadata(grid, stream, *args), enter, leave, args)

        return launch

    def __reduce__(self) -> Any:
        from .. import _pickling

        state = {name: value for name, value in vars(self).items() if name != "run"}
        return _pickling.blank, (_pickling.FORMAT, type(self)), state


def make_backend(target: "GPUTarget") -> "BaseBackend":
    from .. import backends

    return backends.make_backend(target)


def compile(
    src: ASTSource, target: "GPUTarget | None" = None, options: Mapping[str, Any] | None = None
) -> CompiledKernel:
    """Compiles a kernel for an explicit signature. Options that the target lacks are ignored."""
    if isinstance(src, str | os.PathLike):
        raise _refuse_text(f"{src!s:.80}")
    if not isinstance(src, ASTSource):
        raise TypeError(f"compile() takes an ASTSource, not {type(src).__name__}")
    if target is not None:
        make_backend(target)
    options = dict(options or {})
    shared = src._compile(options)
    compiled = CompiledKernel(
        src, shared._init_handles(), shared.hash, {**options, **shared._options}
    )
    compiled._target = target
    return compiled
