"""Tensors and generators that are made on "cuda", or moved there, stay on the CPU."""

import importlib
import sys
from typing import Any

from .._children._tilewright_after_import import after_import
from .patching import (
    Function,
    asked_by_torch,
    belongs_to_torch,
    cpu_for_cuda,
    mapping_argument,
    replace,
)

_FACTORIES = (
    *("empty", "empty_permuted", "empty_strided", "full", "ones", "zeros", "eye"),
    *("empty_like", "full_like", "ones_like", "zeros_like"),
    *("rand", "randint", "randn", "randperm", "normal", "rand_like", "randint_like", "randn_like"),
    *("arange", "range", "linspace", "logspace", "tril_indices", "triu_indices"),
    *("tensor", "as_tensor", "asarray", "scalar_tensor", "from_file", "empty_quantized"),
    *("bartlett_window", "blackman_window", "hamming_window", "hann_window", "kaiser_window"),
    *("sparse_coo_tensor", "sparse_compressed_tensor", "sparse_csr_tensor", "sparse_csc_tensor"),
    *("sparse_bsr_tensor", "sparse_bsc_tensor"),
)
_FFT_FACTORIES = ("fftfreq", "rfftfreq")
_FACTORY_METHODS = (
    *("new", "new_empty", "new_empty_strided", "new_full", "new_ones", "new_tensor", "new_zeros"),
)
_TYPE_NAMES = (
    "BFloat16",
    "Bool",
    "Byte",
    "Char",
    "Double",
    "Float",
    "Half",
    "Int",
    "Long",
    "Short",
)
_TRACED_TENSORS = "torch._dynamo.variables.tensor"
# Ahead of PyTorch's own reader of CUDA storage, which has 20.
_LOADING_PRIORITY = 19


def _factory(original: Function) -> Function:
    def make(*args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            kwargs["device"] = cpu_for_cuda(kwargs["device"])
        if "pin_memory" in kwargs:
            kwargs["pin_memory"] = False
        return original(*args, **kwargs)

    return make


def _patch_factories(torch: Any) -> None:
    defaults = importlib.import_module("torch.utils._device")
    # `with torch.device(...)` is shown the original functions, so it must list them before we act.
    constructors = defaults._device_constructors()
    for owner, names in ((torch, _FACTORIES), (torch.fft, _FFT_FACTORIES)):
        for name in names:
            takes_default = getattr(owner, name, None) in constructors
            replace(owner, name, _factory)
            if takes_default:
                constructors.add(getattr(owner, name))
    for name in _FACTORY_METHODS:
        replace(torch.Tensor, name, _factory)
    replace(defaults.DeviceContext, "__init__", mapping_argument(1, "device"))


def _to(original: Function) -> Function:
    def to(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args:
            return original(self, cpu_for_cuda(args[0]), *args[1:], **kwargs)
        if "device" in kwargs:
            kwargs["device"] = cpu_for_cuda(kwargs["device"])
        return original(self, **kwargs)

    return to


def _type(original: Function) -> Function:
    def convert(self: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(dtype, str):
            dtype = dtype.replace("torch.cuda.", "torch.")
        return original(self, dtype, *args, **kwargs)

    return convert


def _cuda(self: Any, device: Any = None, non_blocking: bool = False, **layout: Any) -> Any:
    return self.to("cpu", **layout)


def _is_cuda(self: Any) -> bool:
    return bool(self.is_cpu) and not asked_by_torch()


def _patch_traced_is_cuda() -> None:
    """`torch.compile` works out `is_cuda` by itself, without asking the tensor."""

    def wrap(original: Function) -> Function:
        def is_cuda(self: Any, tx: Any) -> Any:
            is_torchs = belongs_to_torch(tx.f_globals)
            if is_torchs or self.device is None or self.device.type != "cpu":
                return original(self, tx)
            return sys.modules["torch._dynamo.variables.constant"].ConstantVariable.create(True)

        return is_cuda

    replace(sys.modules[_TRACED_TENSORS].TensorVariable, "method_attr_is_cuda", wrap)


def _patch_methods(tensor: Any) -> None:
    replace(tensor, "to", _to)
    replace(tensor, "type", _type)
    replace(tensor, "cuda", lambda _: _cuda)
    replace(tensor, "pin_memory", lambda _: lambda self, device=None: self)
    replace(tensor, "record_stream", lambda _: lambda self, stream: None)
    tensor.is_cuda = property(_is_cuda)


def _patch_generator(torch: Any) -> None:
    original = torch.Generator

    class AnyGenerator(type(original)):  # type: ignore[misc]
        def __instancecheck__(cls, value: object) -> bool:
            if cls is Generator:
                return isinstance(value, original)
            return bool(super().__instancecheck__(value))

    class Generator(original, metaclass=AnyGenerator):  # type: ignore[misc, valid-type]
        def __new__(cls, device: Any = "cpu") -> Any:
            return original.__new__(original if cls is Generator else cls, cpu_for_cuda(device))

    Generator.__module__, Generator.__qualname__ = "torch", "Generator"
    torch.Generator = Generator


def _load_on_cpu(storage: Any, location: str) -> Any:
    return storage if location.startswith("cuda") else None


def patch(torch: Any) -> None:
    _patch_factories(torch)
    _patch_methods(torch.Tensor)
    after_import(_TRACED_TENSORS, _patch_traced_is_cuda)
    _patch_generator(torch)
    for name in _TYPE_NAMES:
        setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
    torch.serialization.register_package(_LOADING_PRIORITY, lambda storage: None, _load_on_cpu)
