"""Mixed precision for "cuda" is the CPU's, made to choose the types that CUDA's would."""

from typing import Any

from .patching import Function, asked_by_torch, cpu_for_cuda, mapping_argument, replace

# From ATen/autocast_mode.h: what CUDA's autocast casts and the CPU's may not.
_IN_FLOAT32 = (
    *("acos", "asin", "cosh", "erfinv", "exp", "expm1", "log", "log10", "log2", "log1p", "pow"),
    *("reciprocal", "rsqrt", "sinh", "tan", "softplus", "softmax", "log_softmax", "logsumexp"),
    *("layer_norm", "native_layer_norm", "rms_norm", "group_norm", "cosine_similarity", "renorm"),
    *("sum", "prod", "cumsum", "cumprod", "linalg_vector_norm", "dist", "pdist"),
)
_IN_LOW_PRECISION = ("addmv", "addr", "einsum", "mv", "linalg_multi_dot")

# PyTorch withdraws what a library registered when the library is collected.
_libraries: list[Any] = []


def _casting(torch: Any, operator: Any, choose_dtype: Function) -> Function:
    autocast_key = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)

    def cast(value: Any) -> Any:
        if isinstance(value, list):
            return [cast(item) for item in value]
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        return value.to(choose_dtype()) if is_float and value.dtype != torch.float64 else value

    def run(*args: Any, **kwargs: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(autocast_key):
            return operator(*map(cast, args), **kwargs)

    return run


def _cast_as_cuda_does(torch: Any, names: tuple[str, ...], choose_dtype: Function) -> None:
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    has_rule = torch._C._dispatch_has_kernel_for_dispatch_key
    with_cuda_rule = set(torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCUDA"))
    for name in names:
        overloads = getattr(torch.ops.aten, name)
        for operator in (getattr(overloads, overload) for overload in overloads.overloads()):
            if operator.name() in with_cuda_rule and not has_rule(operator.name(), "AutocastCPU"):
                library.impl(operator, _casting(torch, operator, choose_dtype), "AutocastCPU")


def _is_enabled(original: Function) -> Function:
    def is_autocast_enabled(device_type: str | None = None) -> Any:
        if device_type is None:
            return original() if asked_by_torch() else original("cpu")
        return original(cpu_for_cuda(device_type))

    return is_autocast_enabled


def _patch_layer_norm(torch: Any) -> None:
    """CUDA sums the gradients of 16-bit weights in float32; the CPU rounds after every row."""

    def wrap(original: Function) -> Function:
        def layer_norm(
            input: Any,
            normalized_shape: Any,
            weight: Any = None,
            bias: Any = None,
            *args: Any,
            **kwargs: Any,
        ) -> Any:
            is_narrow = input.dtype in (torch.float16, torch.bfloat16)
            if not is_narrow or torch.is_autocast_enabled("cpu"):
                return original(input, normalized_shape, weight, bias, *args, **kwargs)
            wide = (None if tensor is None else tensor.float() for tensor in (weight, bias))
            return original(input.float(), normalized_shape, *wide, *args, **kwargs).to(input.dtype)

        return layer_norm

    replace(torch, "layer_norm", wrap)


def patch(torch: Any) -> None:
    cuda_dtype = torch.get_autocast_dtype("cuda")

    def in_force() -> Any:
        return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else cuda_dtype

    def wrap_constructor(original: Function) -> Function:
        def construct(
            self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
        ) -> None:
            if cpu_for_cuda(device_type) != device_type:
                device_type, dtype = "cpu", dtype or in_force()
            original(self, device_type, dtype, *args, **kwargs)

        return construct

    def wrap_dtype_query(original: Function) -> Function:
        def get_autocast_dtype(device_type: str) -> Any:
            return in_force() if device_type == "cuda" else original(device_type)

        return get_autocast_dtype

    _cast_as_cuda_does(torch, _IN_FLOAT32, lambda: torch.float32)
    _cast_as_cuda_does(torch, _IN_LOW_PRECISION, lambda: torch.get_autocast_dtype("cpu"))
    _patch_layer_norm(torch)
    replace(torch.autocast, "__init__", wrap_constructor)
    replace(torch, "is_autocast_enabled", _is_enabled)
    replace(torch, "get_autocast_dtype", wrap_dtype_query)
    replace(torch, "get_autocast_gpu_dtype", lambda _: lambda: in_force())
    replace(torch.amp.GradScaler, "__init__", _scaler)
    # It casts only the inputs whose device has the type that it is given.
    for name in ("custom_fwd", "custom_bwd"):
        replace(torch.amp, name, mapping_argument(1, "device_type"))


def _scaler(original: Function) -> Function:
    def construct(self: Any, device: str = "cuda", *args: Any, **kwargs: Any) -> None:
        original(self, cpu_for_cuda(device), *args, **kwargs)

    return construct
