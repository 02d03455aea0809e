"""The benchmark kernels, compiled to PTX by whichever `triton` is importable and simulated.

    python simulated_kernels.py [--chip 80] [--scale small] [--json] [name ...]

Checks each result, and prints what the simulator counted. Counts are not speed.
"""

import argparse
import ctypes
import dataclasses
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
import torch.nn.functional as F
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import kernels
from simulator import Simulator, SimulatorError

POINTER_TYPES = {
    torch.float32: "*fp32",
    torch.float16: "*fp16",
    torch.bfloat16: "*bf16",
    torch.float64: "*fp64",
    torch.float8_e4m3fn: "*fp8e4nv",
    torch.float8_e5m2: "*fp8e5",
    torch.int8: "*i8",
    torch.int32: "*i32",
    torch.int64: "*i64",
}
# Triton's kernels end with two addresses of scratch memory, which these kernels do not use.
HIDDEN_ARGUMENTS = 2


def attention_widened(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True).half()


CASES = {
    **kernels.CASES,
    "matmul_f16": dataclasses.replace(
        kernels.CASES["matmul_bf16"],
        name="matmul_f16",
        inputs=kernels.matmul_inputs(torch.float16),
        rtol=2**-10,
    ),
    # The weights are rounded to fp16, by at most 2^-11 each, and then average values below 5.
    "attention_f16": dataclasses.replace(
        kernels.CASES["attention"],
        name="attention_f16",
        inputs=lambda *shape: tuple(x.half() for x in kernels.normal(3)(*shape)),
        expected=attention_widened,
        rtol=2**-10,
        atol=5 * 2**-11,
    ),
}

# The other cases round the factors of fp32 products to tf32, as Triton does by default.
CASES |= {f"{name}_ieee": CASES[name] for name in ("matmul_f32", "attention")}

# Sizes that divide by 16 as the timed ones do, so that the same code is compiled, and that are
# just large enough for a few blocks and a few turns of each loop.
ALIGNED_SHAPES = {
    "add_large": (1 << 16,),
    "add_small": (4096,),
    "bias_gelu": (8, 3072),
    "softmax": (16, 1536),
    "layernorm_fwd": (16, 768),
    "layernorm_bwd": (64, 768),
    "cross_entropy": (8, 32000),
    "rope": (16, 32, 128),
    "dropout": (1 << 14,),
    "cumsum": (8, 4000),
    "transpose": (184, 196),
    "matmul_f32": (256, 128, 512),
    "matmul_bf16": (256, 128, 1024),
    "matmul_f16": (256, 128, 1024),
    "attention": (1, 1, 512, 64),
    "attention_f16": (1, 1, 512, 64),
}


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
        hidden = [ctypes.c_uint64(0)] * HIDDEN_ARGUMENTS
        return simulator.run(
            kernel, self.arguments + hidden, self.shared, grid=self.grid, block=self.threads
        )


def compile_launch(
    function: Any, chip: int, grid: Any, positional: tuple[Any, ...], named: dict[str, Any]
) -> Launch:
    """Specialises on the arguments as a launch does: on ones, and on multiples of 16."""
    values = dict(zip(function.arg_names, positional, strict=False))
    constants = {name: value for name, value in named.items() if name in function.arg_names}
    options = {name: value for name, value in named.items() if name not in constants}
    signature = dict.fromkeys(function.arg_names, "constexpr")
    attributes = {}
    arguments: list[Any] = []
    for index, (name, value) in enumerate(values.items()):
        if isinstance(value, float):
            signature[name] = "fp32"
            arguments.append(ctypes.c_float(value))
            continue
        is_tensor = isinstance(value, torch.Tensor)
        if not is_tensor and value == 1:
            constants[name] = value
            continue
        signature[name] = POINTER_TYPES[value.dtype] if is_tensor else "i32"
        arguments.append(value if is_tensor else ctypes.c_int32(value))
        if (value.data_ptr() if is_tensor else value) % 16 == 0:
            attributes[(index,)] = [["tt.divisibility", 16]]
    compiled = triton.compile(
        ASTSource(function, signature, constants, attributes),
        target=GPUTarget("cuda", chip, 32),
        options=options,
    )
    return Launch(
        ptx=compiled.asm["ptx"],
        name=function.__name__,
        arguments=arguments,
        grid=grid(constants) if callable(grid) else grid,
        threads=32 * compiled.metadata.num_warps,
        shared=compiled.metadata.shared,
    )


class Interceptor:
    def __init__(self, function: Any, chip: int, take: Callable[[Launch], object]) -> None:
        self.function, self.chip, self.take = function, chip, take

    def __getitem__(self, grid: Any) -> Callable[..., object]:
        return lambda *positional, **named: self.take(
            compile_launch(self.function, self.chip, grid, positional, named)
        )


@contextmanager
def intercepted(chip: int, precision: str, take: Callable[[Launch], object]) -> Iterator[None]:
    """Hands each launch of a benchmark kernel to `take` instead of running it."""
    originals = {name: value for name, value in vars(kernels).items() if name.endswith("_kernel")}
    stand_ins = {name: Interceptor(function, chip, take) for name, function in originals.items()}
    with patch.dict(vars(kernels), stand_ins), patch.dict(os.environ, TRITON_F32_DEFAULT=precision):
        yield


def launch_case(
    name: str, inputs: tuple[Any, ...], chip: int, take: Callable[[Launch], object]
) -> Any:
    with intercepted(chip, "ieee" if name.endswith("_ieee") else "tf32", take):
        return CASES[name].launch(*inputs)


def make_inputs(name: str, scale: str) -> tuple[Any, ...]:
    case = CASES[name]
    shapes = {**case.shapes, "aligned": ALIGNED_SHAPES[case.name]}
    inputs: tuple[Any, ...] = dataclasses.replace(case, shapes=shapes).make(scale)
    return inputs


def tf32_error(name: str, inputs: tuple[Any, ...]) -> torch.Tensor | None:
    """A bound on each result's error when products keep only 10 bits of each mantissa."""
    # Cutting off may cost each factor 2^-10 of itself.
    of_product = 2 * 2**-10
    if name == "matmul_f32":
        a, b = inputs
        return of_product * (a.abs() @ b.abs())
    if name == "attention":
        # Scores that err by d change each weight by a factor of at most exp(2d).
        q, k, v = inputs
        of_scores = of_product * (q.abs() @ k.abs().mT).tril().amax(-1, True) * q.shape[-1] ** -0.5
        spread = F.scaled_dot_product_attention(q, k, v.abs(), is_causal=True)
        return ((2 * of_scores).exp() * (1 + of_product) - 1) * spread
    return None


def check(name: str, inputs: tuple[Any, ...], got: Any) -> None:
    case = CASES[name]
    want = case.reference(inputs)
    error = tf32_error(name, inputs)
    if error is not None:
        got = want + (got - want).sign() * ((got - want).abs() - error).clamp(min=0)
    case.check(got, want)


def simulate(name: str, chip: int, scale: str, waived: str = "", seed: int = 0) -> dict[str, Any]:
    """Checks the case. Returns its PTX, its launch's size and its counts."""
    simulator = Simulator(f"sm_{chip}")
    simulator.configure(waived, seed)
    found: dict[str, Any] = {}

    def run(launch: Launch) -> None:
        found.update(launch.run(simulator), ptx=launch.ptx)
        found.update(name=launch.name, threads=launch.threads, shared=launch.shared)

    inputs = make_inputs(name, scale)
    check(name, inputs, launch_case(name, inputs, chip, run))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chip", type=int, default=80)
    parser.add_argument("--scale", choices=(*kernels.SCALES, "aligned"), default="small")
    parser.add_argument("--waive", default="", help="rules, with commas")
    parser.add_argument("--seed", type=int, default=0, help="vary the order and the errors")
    parser.add_argument("--json", action="store_true", help="print all that was found")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no case is named {', '.join(sorted(unknown))}; try {', '.join(CASES)}")
    results = {}
    for name in options.names or CASES:
        try:
            results[name] = simulate(name, options.chip, options.scale, options.waive, options.seed)
            line = f"ok    {name:<16} {results[name]['instructions']:>10} warp instructions"
        except (AssertionError, SimulatorError) as error:
            results[name] = {"error": str(error)}
            line = f"FAIL  {name}: {error}"
        print(line, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps({"ours": "tilewright" in sys.modules, "cases": results}))
    return 1 if any("error" in result for result in results.values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
