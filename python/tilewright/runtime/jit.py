"""`@jit`, and the kernels that it makes. Binding, look-up and launch are in C."""

import functools
import os
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, Generic, TypeVar, overload

from .. import _arguments, _devices, _host, _native
from ..compiler._specialisation import Specialisation
from ..compiler.compiler import arrange
from ..compiler.errors import error_from_status
from ..language._constexpr import constexpr
from ..language._types import SIGNATURE_NAMES, dtype
from ._callable import BoundConstexprFunction, ConstexprFunction, JITCallable, constexpr_function
from ._parameters import KernelParam, resolve_annotation
from ._tensors import MockTensor, TensorWrapper, reinterpret

__all__ = [
    "BoundConstexprFunction",
    "ConstexprFunction",
    "JITCallable",
    "JITFunction",
    "KernelInterface",
    "KernelParam",
    "MockTensor",
    "T",
    "TensorWrapper",
    "constexpr_function",
    "get_device_key",
    "jit",
    "mangle_type",
    "reinterpret",
    "type_canonicalisation_dict",
]

T = TypeVar("T")

type_canonicalisation_dict = SIGNATURE_NAMES


def _is_on(variable: str, default: str) -> bool:
    return (os.environ.get(variable) or default).lower() in ("1", "true", "on", "yes")


_native.configure(
    FunctionType,
    dtype,
    constexpr,
    error_from_status,
    _arguments.numpy_element,
    _host.same_value,
    _devices.default_place,
    _devices.torch_stream,
)
_native.set_defaults(_is_on("TRITON_DEBUG", "0"), _is_on("TRITON_DEFAULT_FP_FUSION", "1"))
_native.use_hooks(_is_on("TRITON_FORCE_DISABLE_FP_FUSION", "0"))


class KernelInterface(Generic[T]):
    """Anything that is launched as `kernel[grid](...)`. Subclasses define `run`."""

    def run(self, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define run()")

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Any:
        """Compiles without launching. A PyTorch dtype stands for any tensor of that dtype."""
        return self.run(*map(MockTensor.wrap_dtype, args), grid=grid, warmup=True, **kwargs)

    def __getitem__(self, grid: Any) -> Any:
        return functools.partial(self.run, grid=grid, warmup=False)


class JITFunction(_native.Launcher, JITCallable, KernelInterface[T]):
    def __init__(
        self,
        fn: Callable[..., Any],
        version: object = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: Callable[[Any], str] | None = None,
        launch_metadata: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        if not hasattr(fn, "__code__"):
            raise TypeError(f"@jit takes a function written with `def`, not {fn!r}")
        JITCallable.__init__(self, fn)
        self._load_source()
        self.module = fn.__module__
        self.version = version
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug = debug
        self.noinline = noinline
        self._repr = repr
        self.launch_metadata = launch_metadata
        self.pre_run_hooks = []
        self.params = [
            self._describe_parameter(*numbered)
            for numbered in enumerate(self.signature.parameters.values())
        ]
        self.arg_names = [param.name for param in self.params]
        self.constexprs = [param.num for param in self.params if param.is_constexpr]

    def _initialise(self, fn: Callable[..., Any], **options: Any) -> None:
        JITFunction.__init__(self, fn, **options)

    def _describe_parameter(self, index: int, parameter: Any) -> KernelParam:
        annotation = resolve_annotation(parameter.annotation, self.__globals__)
        aliases = {index, parameter.name}
        return KernelParam(
            index,
            parameter.replace(annotation=annotation),
            not aliases.isdisjoint(self.do_not_specialize),
            not aliases.isdisjoint(self.do_not_specialize_on_alignment),
        )

    def _make_kernel(self) -> _native.Kernel:
        """Called from C before the first launch, and after anything the kernel read has changed."""
        if self._kernel is not None and _is_on("TILEWRIGHT_EXPLAIN", "0"):
            from .._explain import explain_changes

            explain_changes(self.__name__, self._kernel.host._guards)
        return _host.Host(self).make_kernel()

    def _run_with_hooks(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        """Called from C in place of the direct launch, once a hook or a knob has been set."""
        from ._hooks import launch

        return launch(self, args, kwargs, grid, warmup)

    def _compiled_kernels(self) -> dict[str, Any]:
        return {} if self._kernel is None else self._kernel.host.compiled

    @property
    def device_caches(self) -> Any:
        from ._device_caches import DeviceCaches

        return DeviceCaches(self)

    def preload(self, specialization_data: str) -> Any:
        """Compiles the variant that `knobs.runtime.jit_cache_hook` was told of, in any process."""
        from .. import knobs
        from ._hooks import compile_with_hooks
        from .driver import driver

        target = vars(driver.active.get_current_target())
        wanted = Specialisation.from_json(specialization_data, self._fn_name, target)
        knobs._update_launcher()
        return compile_with_hooks(self, *arrange(self, wanted.arguments, wanted.options), True)

    def add_pre_run_hook(self, hook: Callable[..., object]) -> None:
        """Has `hook` called with the arguments of each later launch."""
        if not callable(hook):
            raise TypeError(f"a hook must be callable, and {hook!r} is not")
        self.pre_run_hooks = [*(self.pre_run_hooks or ()), hook]

    def is_gluon(self) -> bool:
        return False

    def repr(self, specialization: object) -> str:
        return self._fn_name if self._repr is None else self._repr(specialization)

    def __copy__(self) -> "JITFunction[T]":
        duplicate: Any = super().__copy__()
        duplicate.debug = self.debug
        duplicate.pre_run_hooks = list(self.pre_run_hooks or ())
        result: JITFunction[T] = duplicate
        return result

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            f"Cannot call @triton.jit'd outside of the scope of a kernel; launch it as "
            f"{self.__name__}[grid](...)"
        )

    def __repr__(self) -> str:
        return f"JITFunction({self.module}:{self.__qualname__})"


def get_device_key() -> int:
    """The key of the current device in `device_caches`."""
    return 0


@functools.cache
def _probe() -> JITFunction[Any]:
    def probe(value: object) -> None:
        pass

    return JITFunction(probe, do_not_specialize=["value"])


def mangle_type(arg: object, specialize: bool = False) -> Any:
    """The argument's type as a signature spells it: "*fp32", "i32", "constexpr" or a tuple."""
    if specialize and type(arg) is int and arg == 1:
        return "constexpr"
    return _probe()._specialise(arg).signature(["value"])["value"]


@overload
def jit(fn: Callable[..., Any]) -> JITFunction[Any]: ...


@overload
def jit(
    *,
    version: object = None,
    repr: Callable[[Any], str] | None = None,
    launch_metadata: Callable[..., dict[str, Any]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> Callable[[Callable[..., Any]], JITFunction[Any]]: ...


def jit(
    fn: Callable[..., Any] | None = None,
    *,
    version: object = None,
    repr: Callable[[Any], str] | None = None,
    launch_metadata: Callable[..., dict[str, Any]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> JITFunction[Any] | Callable[[Callable[..., Any]], JITFunction[Any]]:
    """Makes a kernel of a function. It is compiled when first launched."""

    def decorate(function: Callable[..., Any]) -> JITFunction[Any]:
        return JITFunction(
            function,
            version=version,
            do_not_specialize=do_not_specialize,
            do_not_specialize_on_alignment=do_not_specialize_on_alignment,
            debug=debug,
            noinline=noinline,
            repr=repr,
            launch_metadata=launch_metadata,
        )

    return decorate if fn is None else decorate(fn)
