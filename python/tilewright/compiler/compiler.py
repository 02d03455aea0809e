"""`compile`, which takes an explicit signature, and the kernels that compilation gives."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .. import _devices, _native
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
    (
        *GPU_OPTIONS,
        *("debug", "enable_fp_fusion", "ir_override", "wide_addresses", "check"),
        *("default_dot_input_precision", "launch_cooperative_grid"),
    )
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

    def _is_multiple_of_16(self, path: _Path) -> bool:
        hints: Any = self.attrs.get(path, ())
        return any(name == "tt.divisibility" and n > 0 and n % 16 == 0 for name, n in hints)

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
            return Placeholder(str_to_ty(spelling), self._is_multiple_of_16(path))
        if len(path) == 1 and param.has_default:
            return constexpr(param.default)
        raise TypeError(f"parameter {param.name!r} of {self.name}() needs a type or a constant")

    @classmethod
    def _of(cls, fn: "JITFunction[Any]", specialisation: "Specialisation") -> "ASTSource":
        signature = specialisation.signature(fn.arg_names)
        source = cls(fn, signature, specialisation.constants(), specialisation.attributes())
        source._ones = {
            path
            for path in source.constants
            if type(_item_at(specialisation.arguments, path)) is int
        }
        return source

    def _compile(self, options: Mapping[str, Any], target: str | None) -> "CompiledKernel":
        from .. import knobs

        fn = self.fn
        values = [self._stand_in((p.num,), self.signature.get(p.name)) for p in fn.params]
        if knobs.language.force_disable_fp_fusion:
            options = {**options, "enable_fp_fusion": False}
        args, kwargs = arrange(fn, values, options)
        knobs._update_launcher()
        compiled: CompiledKernel = fn._compile_for(target, *args, **kwargs)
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


class _Stages(Mapping[str, Any]):
    """The kernel's text after each step of compilation, made when asked for."""

    def __init__(self, variant: _native.Variant) -> None:
        self._variant = variant
        for_gpu = variant.target() != "cpu"
        self._names = _native.stage_names(for_gpu) + (["cubin"] if for_gpu else [])

    def __getitem__(self, stage: str) -> Any:
        if stage not in self:
            target = self._variant.target()
            raise KeyError(
                f"{stage!r}; Tilewright makes no MLIR, and on "
                f"{'a CPU' if target == 'cpu' else target} its stages are {', '.join(self)}"
            )
        if stage == "cubin":
            return self._variant.cubin()
        return self._variant.text("llvm" if stage == "llir" else stage)

    def __contains__(self, stage: object) -> bool:
        return ("llvm" if stage == "llir" else stage) in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Metadata(SimpleNamespace):
    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))


class CompiledKernel:
    """One variant of a kernel. `compiled[grid](...)` launches it with positional arguments."""

    # PyTorch pickles a kernel's __dict__, so the native handle stays out of it.
    __slots__ = ("__dict__", "__weakref__", "_variant")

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
        from ..backends._cuda import target_of_chip
        from ..backends.compiler import GPUTarget

        chip = self._chip
        target = target_of_chip(chip) if chip else self._target or GPUTarget("cpu", "", 32)
        fields = vars(make_backend(target).parse_options(self._options))
        shared = self._init_handles().figure("shared_bytes") if chip else 1
        if chip:  # as in Triton, it counts a producer's warps too
            fields = {**fields, "num_warps": self._init_handles().figure("warps")}
        return _Metadata(
            **{**fields, "name": self.name, "hash": self.hash}, target=target, shared=shared
        )

    @property
    def _chip(self) -> str | None:
        """As in "sm_80"; None for the CPU."""
        arch = self._options.get("arch")
        return arch and f"sm_{arch.removeprefix('sm')}"

    def _loaded_figure(self, name: str, on_cpu: int) -> int:
        """Programs divide by some of a GPU's figures, so where there are none they are not zero."""
        if not self._chip:
            return on_cpu
        return self._init_handles().figure(name, _devices.default_place()[0]) or on_cpu

    @cached_property
    def n_regs(self) -> int:
        return self._loaded_figure("registers", 1)

    @cached_property
    def n_spills(self) -> int:
        """Triton counts them in words of local memory."""
        return self._loaded_figure("local_bytes", 0) // 4

    @cached_property
    def n_max_threads(self) -> int:
        return self._loaded_figure("max_threads", 1024)

    @property
    def asm(self) -> Mapping[str, Any]:
        return _Stages(self._init_handles())

    def report(self) -> str:
        """Which source lines became gathers, masked paths or narrow accesses, and why."""
        return self._init_handles().report()

    def _init_handles(self) -> _native.Variant:
        if not hasattr(self, "_variant"):  # after unpickling
            if self.run is None:  # PyTorch clears it, and expects the method back
                del self.run
            self._variant = self.src._compile(self._options, self._chip or "cpu")._init_handles()
        return self._variant

    def launch_metadata(self, grid: object, stream: object, *args: object) -> LazyDict:
        metadata = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        fn = self.src.fn
        if fn.launch_metadata is not None:
            named = dict(zip(fn.arg_names, args, strict=False))
            metadata.add(fn.launch_metadata, (grid, self.metadata, named))
        return metadata

    def _launch(
        self,
        grid: object,
        metadata: object,
        enter: _Hook,
        leave: _Hook,
        args: Iterable[object],
        stream: Any = None,
    ) -> None:
        handle = getattr(stream, "cuda_stream", stream) if self._chip else None
        if enter is not None:
            enter(metadata)
        self._init_handles().launch(grid, handle, *args)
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
        self._launch((x, y, z), launch_metadata, enter_hook, exit_hook, args, stream)

    def __getitem__(self, grid: object) -> Callable[..., None]:
        from .. import knobs

        def launch(*args: object, stream: object = None) -> None:
            enter, leave = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
            metadata = self.launch_metadata(grid, stream, *args)
            self._launch(grid, metadata, enter, leave, args, stream)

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
    name = None
    if target is not None:
        make_backend(target)
        name = f"sm_{target.arch}" if target.backend == "cuda" else "cpu"
    options = {key: value for key, value in (options or {}).items() if key != "arch"}
    shared = src._compile(options, name)
    compiled = CompiledKernel(
        src, shared._init_handles(), shared.hash, {**options, **shared._options}
    )
    compiled._target = target
    return compiled
