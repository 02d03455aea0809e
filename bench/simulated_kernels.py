"""The benchmark kernels, compiled to PTX by whichever `triton` is importable and simulated.

    python simulated_kernels.py [--chip 80] [--scale small] [--json] [name ...]

Checks each result, and prints what the simulator counted. Counts are not speed. Without names it
runs the cases of kernels.py; those of matrix_kernels.py can be named too.
"""

import argparse
import dataclasses
import json
import os
import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import torch
import torch.nn.functional as F

import kernels
import matrix_kernels
from simulated_launch import IS_OURS, OwnLaunch, compile_launch, intercepted
from simulator import Simulator, SimulatorError, TilewrightsSimulator

# Rules of the PTX manual that Triton 3.5.1's code for a chip does not keep.
TRITON_BREAKS: dict[int, str] = {
    90: "proxy-fence",
    100: "proxy-fence,tensor-fence,tensor-version",
    103: "proxy-fence,tensor-fence,tensor-version",
}
# The further ones that its specialised warps break. They set up valid mbarriers again, arrive twice
# with no wait between, and give up mbarriers that a commit may have yet to reach.
SPECIALISED_TRITON_BREAKS: dict[int, str] = {
    90: "mbarrier",
    100: "mbarrier,async-copy,pending-at-exit",
    103: "mbarrier,async-copy,pending-at-exit",
    120: "proxy-fence",
    121: "proxy-fence",
}
# With descriptors made in the kernel, its attention copies over shared memory that threads wrote.
DEVICE_ATTENTION_BREAKS: dict[int, str] = {120: "proxy-fence", 121: "proxy-fence"}


def broken_rules(name: str, chip: int) -> str:
    tables = [TRITON_BREAKS, *[SPECIALISED_TRITON_BREAKS] * name.endswith("_specialised")]
    if name.startswith("attention") and name.endswith("_device"):
        tables.append(DEVICE_ATTENTION_BREAKS)
    return "" if IS_OURS else ",".join(table[chip] for table in tables if chip in table)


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


def launch_case(
    name: str,
    inputs: tuple[Any, ...],
    chip: int,
    take: Callable[[Any], object],
    kind: Callable[..., object] = compile_launch,
) -> Any:
    """Hands the case's launch to `take` instead of running it."""
    with (
        patch.dict(os.environ, TRITON_F32_DEFAULT="ieee" if name.endswith("_ieee") else "tf32"),
        intercepted([kernels, matrix_kernels], chip, take, kind),
    ):
        return (CASES | matrix_kernels.CASES)[name].launch(*inputs)


def make_inputs(name: str, scale: str) -> tuple[Any, ...]:
    if name in matrix_kernels.CASES:
        return matrix_kernels.CASES[name].make()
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
    if name in matrix_kernels.CASES:
        matrix_kernels.CASES[name].check(inputs, got)
        return
    case = CASES[name]
    want = case.reference(inputs)
    error = tf32_error(name, inputs)
    if error is not None:
        got = want + (got - want).sign() * ((got - want).abs() - error).clamp(min=0)
    case.check(got, want)


def simulate(name: str, chip: int, scale: str, waived: str = "", seed: int = 0) -> dict[str, Any]:
    """Checks the case. Returns its PTX, its launch's size, its counts and its "error", as far as it
    came."""
    found: dict[str, Any] = {}

    def run(launch: Any) -> None:
        found.update(ptx=launch.ptx, name=launch.name, threads=launch.threads, shared=launch.shared)
        simulator = TilewrightsSimulator() if IS_OURS else Simulator(f"sm_{chip}")
        # Triton copies the next scales over those that a product in flight is using.
        copies_scales = not IS_OURS and "tcgen05.cp" in launch.ptx
        simulator.configure(waived + ",tensor-pipeline" * copies_scales, seed)
        found.update(launch.run(simulator))

    inputs = make_inputs(name, scale)
    try:
        kind = OwnLaunch if IS_OURS else compile_launch
        check(name, inputs, launch_case(name, inputs, chip, run, kind))
    except (AssertionError, SimulatorError) as error:
        found["error"] = str(error)
    except Exception as error:  # a compiler refuses a kernel in many ways
        found["error"] = f"{type(error).__name__}: {error}"
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chip", type=int, default=80)
    parser.add_argument("--scale", choices=(*kernels.SCALES, "aligned"), default="small")
    parser.add_argument("--waive", help="rules, with commas; by default those that Triton breaks")
    parser.add_argument("--seed", type=int, default=0, help="vary the order and the errors")
    parser.add_argument("--json", action="store_true", help="print all that was found")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    known = [*CASES, *matrix_kernels.CASES]
    if unknown := set(options.names) - set(known):
        parser.error(f"no case is named {', '.join(sorted(unknown))}; try {', '.join(known)}")
    results = {}
    for name in options.names or CASES:
        waived = broken_rules(name, options.chip) if options.waive is None else options.waive
        found = simulate(name, options.chip, options.scale, waived, options.seed)
        results[name] = found
        if "error" in found:
            line = f"FAIL  {name}: {found['error']}"
        else:
            line = f"ok    {name:<26} {found['instructions']:>10} warp instructions"
        print(line, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps({"ours": IS_OURS, "cases": results}))
    return 1 if any("error" in result for result in results.values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
