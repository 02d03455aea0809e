"""A launch that was intercepted, compiled for a chip, and can be simulated as often as wanted.

Real Triton has no simulator, so its kernels' arguments are laid out here as its launcher would.
Tilewright's go through its own launch, and so do not depend on how it passes them.
"""

import ctypes
import dataclasses
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.tools.tensor_descriptor import TensorDescriptor

from simulator import Simulator, TensorMap, TilewrightsSimulator, find_ptxas

IS_OURS = "tilewright" in sys.modules

ELEMENT_TYPES = {
    torch.float32: "fp32",
    torch.float16: "fp16",
    torch.bfloat16: "bf16",
    torch.float64: "fp64",
    torch.float8_e4m3fn: "fp8e4nv",
    torch.float8_e5m2: "fp8e5",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.int32: "i32",
    torch.int64: "i64",
}
# PTX and the driver number these three of a tensor map's types differently.
DRIVERS_ELEMENT_TYPES = {8: 10, 9: 8, 10: 9}


@dataclasses.dataclass
class Launch:
    """One compiled kernel with all that running it takes."""

    ptx: str
    name: str
    arguments: list[Any]
    grid: tuple[int, ...]
    threads: int
    shared: int

    def run(self, simulator: Simulator, ptx: str | None = None) -> dict[str, int]:
        kernel = simulator.load(ptx or self.ptx, self.name)
        values = [x.encode(simulator) if isinstance(x, TensorMap) else x for x in self.arguments]
        return simulator.run(kernel, values, self.shared, grid=self.grid, block=self.threads)


def whole(tensor: torch.Tensor) -> torch.Tensor:
    """The memory of a tensor whose rows may be padded."""
    return tensor if tensor.is_contiguous() else tensor._base


def descriptor_arguments(descriptor: Any, layout: dict[str, Any] | None) -> list[Any]:
    strides = [ctypes.c_int64(stride) for stride in descriptor.strides]
    fields = [*map(ctypes.c_int32, descriptor.shape), *strides]
    pads_with_nan = descriptor.padding == "nan"
    if layout is None:
        shape = map(ctypes.c_int64, descriptor.shape)
        return [whole(descriptor.base), *shape, *strides, ctypes.c_bool(pads_with_nan), *fields]
    shape = list(descriptor.shape)
    shape[-1] *= 2 if layout["fp4_padded"] else 1
    tensor_map = TensorMap(
        address=descriptor.base.data_ptr(),
        element_type=DRIVERS_ELEMENT_TYPES.get(layout["elem_type"], layout["elem_type"]),
        shape=shape,
        byte_strides=[stride * layout["elem_size"] for stride in descriptor.strides],
        box=layout["block_size"],
        swizzle=layout["swizzle"],
        pads_with_nan=pads_with_nan,
    )
    return [tensor_map, *fields]


def lay_out(values: list[Any], metadata: Any, programs: int) -> list[Any]:
    """Triton's kernels end with two addresses of scratch memory. What follows is only lent."""
    layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())
    arguments, lent = [], []
    for value in values:
        if isinstance(value, TensorDescriptor):
            arguments += descriptor_arguments(value, next(layouts, None))
            lent.append(whole(value.base))
        elif isinstance(value, torch.Tensor):
            arguments.append(whole(value))
        else:
            arguments.append(
                (ctypes.c_float if isinstance(value, float) else ctypes.c_int32)(value)
            )
    size = getattr(metadata, "global_scratch_size", 0) * programs
    scratch = allocate(size, 128, None) if size else ctypes.c_uint64(0)
    return [*arguments, scratch, ctypes.c_uint64(0), *lent]


def allocate(size: int, alignment: int, stream: object) -> torch.Tensor:
    memory = torch.empty(size + alignment, dtype=torch.uint8)
    return memory[-memory.data_ptr() % alignment :][:size]


def type_of(value: Any) -> str:
    if isinstance(value, TensorDescriptor):
        return f"tensordesc<{ELEMENT_TYPES[value.base.dtype]}{list(value.block_shape)}>"
    if isinstance(value, torch.Tensor):
        return "*" + ELEMENT_TYPES[value.dtype]
    return "fp32" if isinstance(value, float) else "i32"


def compile_launch(
    function: Any, chip: int, grid: Any, positional: tuple[Any, ...], named: dict[str, Any]
) -> Launch:
    """Specialises on the arguments as a launch does: on ones, and on multiples of 16."""
    values = dict(zip(function.arg_names, positional, strict=False))
    constants = {name: value for name, value in named.items() if name in function.arg_names}
    options = {name: value for name, value in named.items() if name not in constants}
    signature = dict.fromkeys(function.arg_names, "constexpr")
    attributes = {}
    for index, (name, value) in enumerate(values.items()):
        if isinstance(value, int) and value == 1:
            constants[name] = value
            continue
        signature[name] = type_of(value)
        number = value.data_ptr() if isinstance(value, torch.Tensor) else value
        if isinstance(number, int) and number % 16 == 0:
            attributes[(index,)] = [["tt.divisibility", 16]]
    # The ptxas that comes with Triton 3.5.1 knows neither sm_103 nor sm_121.
    ptxas = None if IS_OURS else find_ptxas()
    with patch.dict(os.environ, {"TRITON_PTXAS_PATH": ptxas} if ptxas else {}):
        compiled = triton.compile(
            ASTSource(function, signature, constants, attributes),
            target=GPUTarget("cuda", chip, 32),
            options=options,
        )
    grid = grid(constants) if callable(grid) else grid
    passed = [value for name, value in values.items() if name not in constants]
    return Launch(
        ptx=compiled.asm["ptx"],
        name=function.__name__,
        arguments=lay_out(passed, compiled.metadata, math.prod(grid)),
        grid=grid,
        threads=32 * compiled.metadata.num_warps,
        shared=compiled.metadata.shared,
    )


class OwnLaunch:
    """As Launch, but for Tilewright alone, which runs it in its own copy of the simulator."""

    def __init__(
        self,
        function: Any,
        chip: int,
        grid: Any,
        positional: tuple[Any, ...],
        named: dict[str, Any],
    ) -> None:
        self.function, self.grid, self.positional, self.named = function, grid, positional, named
        self.environment = {**os.environ, "TILEWRIGHT_SIMULATE": f"sm_{chip}"}
        self.compiled = self.launch((0,))
        self.ptx: str = self.compiled.asm["ptx"]
        self.name: str = self.compiled.metadata.name
        self.threads = math.prod(map(int, self.ptx.split(".reqntid")[1].split("\n")[0].split(",")))
        self.shared: int = self.compiled.metadata.shared

    def launch(self, grid: Any) -> Any:
        """A kernel reads the environment and loads its code once, so each launch has a new one."""
        triton.set_allocator(allocate)
        with patch.dict(os.environ, self.environment):
            return triton.jit(self.function.fn)[grid](*self.positional, **self.named)

    def run(self, simulator: TilewrightsSimulator, ptx: str | None = None) -> dict[str, int]:
        return simulator.watch(lambda: self.launch(self.grid), ptx)


class Interceptor:
    def __init__(self, take: Callable[..., object]) -> None:
        self.take = take

    def __getitem__(self, grid: Any) -> Callable[..., object]:
        return lambda *positional, **named: self.take(grid, positional, named)


@contextmanager
def intercepted(
    modules: list[ModuleType],
    chip: int,
    take: Callable[[Any], object],
    kind: Callable[..., object] = compile_launch,
) -> Iterator[None]:
    """Hands each launch of the modules' `*_kernel` functions to `take` instead of running it."""

    def stand_in(function: Any) -> Interceptor:
        return Interceptor(lambda *launch: take(kind(function, chip, *launch)))

    with ExitStack() as stack:
        for names in map(vars, modules):
            stand_ins = {name: stand_in(names[name]) for name in names if name.endswith("_kernel")}
            stack.enter_context(patch.dict(names, stand_ins))
        yield
