"""The launch in Python, which C hands over to for as long as any hook is set."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import knobs
from ..compiler._specialisation import Specialisation
from ._async_compile import FutureKernel, active_mode
from .driver import driver

if TYPE_CHECKING:
    from .jit import JITFunction

_Keywords = dict[str, Any]


class JitFunctionInfo(NamedTuple):
    module: str
    name: str
    jit_function: "JITFunction[Any]"


def _describe(fn: "JITFunction[Any]", wanted: Specialisation, is_warmup: bool) -> _Keywords:
    """The keyword arguments of the two jit hooks."""
    from ..compiler.compiler import make_backend

    target = driver.active.get_current_target()
    signature = wanted.signature(fn.arg_names)
    options = vars(make_backend(target).parse_options(wanted.options))
    details = {
        **options,
        "key": wanted.key,
        "signature": signature,
        "constants": wanted.constants(),
        "device": 0,
        "configs": [wanted.attributes()],
        "specialization_data": wanted.to_json(fn._fn_name, vars(target)),
        "is_warmup": is_warmup,
    }
    settings = ", ".join(f"{name}={value}" for name, value in wanted.options.items())
    types = ", ".join(f"{name}: {spelling}" for name, spelling in signature.items())
    return {
        "key": wanted.key,
        "repr": f"{fn.__qualname__}[{settings}]({types})",
        "fn": JitFunctionInfo(fn.__module__, fn.__qualname__, fn),
        "compile": details,
        "is_manual_warmup": is_warmup,
        "already_compiled": False,
    }


def compile_with_hooks(
    fn: "JITFunction[Any]", args: tuple[Any, ...], kwargs: _Keywords, is_warmup: bool
) -> Any:
    """A CompiledKernel, a FutureKernel from a warm-up, or None if `jit_cache_hook` refuses."""

    def compile_now() -> Any:
        return fn._run_without_hooks(*args, grid=None, warmup=True, **kwargs)

    before, after = knobs.runtime.jit_cache_hook, knobs.runtime.jit_post_compile_hook
    mode = active_mode.get()
    if before is None and after is None and mode is None:
        return compile_now()
    wanted = fn._specialise(*args, **kwargs)
    known = fn._compiled_kernels()
    found = known.get(wanted.key)
    if isinstance(found, FutureKernel):
        if is_warmup:
            return found
        found.result()
    if found is not None:
        return compile_now()
    description = _describe(fn, wanted, is_warmup)
    if before is not None and before(**description):
        return None

    def compile_and_tell() -> Any:
        compiled = compile_now()
        if after is not None:
            after(**description)
        return compiled

    if mode is None or not is_warmup:
        return compile_and_tell()
    return mode._submit(known, wanted.key, compile_and_tell)


def _is_set(hook: Callable[..., object] | None) -> bool:
    return bool(getattr(hook, "calls", hook))


def launch(
    fn: "JITFunction[Any]", args: tuple[Any, ...], kwargs: _Keywords, grid: Any, warmup: bool
) -> Any:
    for hook in fn.pre_run_hooks or ():
        hook(*args, **kwargs)
    if not knobs._update_launcher():
        return fn._run_without_hooks(*args, grid=grid, warmup=warmup, **kwargs)
    if knobs.language.force_disable_fp_fusion and "enable_fp_fusion" not in fn.arg_names:
        kwargs["enable_fp_fusion"] = False
    compiled = compile_with_hooks(fn, args, kwargs, warmup)
    if warmup or compiled is None:
        return compiled
    enter, leave = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
    if not _is_set(enter) and not _is_set(leave):
        return fn._run_without_hooks(*args, grid=grid, **kwargs)
    named = {name: value for name, value in kwargs.items() if name in fn.arg_names}
    bound = fn.signature.bind(*args, **named)
    bound.apply_defaults()
    grid = grid(dict(bound.arguments)) if callable(grid) else grid
    metadata = compiled.launch_metadata(grid, None, *bound.arguments.values())
    compiled._launch(grid, metadata, enter, leave, bound.arguments.values())
    return compiled
