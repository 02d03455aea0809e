"""Cold compile time of Tilewright beside real Triton, in one run. Needs both installed, and no GPU.

    python compile_time.py cpu --goal 8    our loadable CPU code, against Triton's cubin for sm_90
    python compile_time.py ptx --goal 15   our PTX for sm_90, against Triton's (without ptxas)
    python compile_time.py ptx --goal 15 --chip 100

Each sample is a new process that first compiles another kernel, so one-time set-up is left out, and
then compiles the kernel into an empty cache. Real Triton has no CPU target, so its GPU time stands
in. `triton.compile` must have finished generating code when it returns: each sample reads the
result.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

from simulator import find_ptxas

UNKNOWN_TO_TRITONS_PTXAS = (103, 110, 121)

# name -> kernel, pointer type, constexprs, warps.
# Pointers and sizes are marked divisible by 16, as the JIT would.
SPECS = {
    "add": ("add_kernel", "*fp32", {"BLOCK": 1024}, 4),
    "softmax": ("softmax_kernel", "*fp32", {"BLOCK": 2048}, 8),
    "matmul_f32": (
        "matmul_kernel",
        "*fp32",
        {"a_sk": 1, "b_sn": 1, "c_sn": 1, "BM": 128, "BN": 128, "BK": 32, "GROUP": 8},
        8,
    ),
    "matmul_bf16": (
        "matmul_kernel",
        "*bf16",
        {"a_sk": 1, "b_sn": 1, "c_sn": 1, "BM": 128, "BN": 128, "BK": 64, "GROUP": 8},
        8,
    ),
    "attention_f16": ("attention_kernel", "*fp16", {"DIM": 64, "BQ": 128, "BKV": 64}, 8),
}
# Only for a GPU, where descriptors take a path of their own.
GPU_SPECS = {
    **SPECS,
    "attention_tma": (
        "causal_attention_kernel",
        "*fp16",
        {"DIM": 64, "BQ": 128, "BKV": 64, "ACCESS": "device", "SPECIALISE": False},
        8,
    ),
}
WARM_UP = ("transpose_kernel", "*fp32", {"TILE": 32}, 4)


def build(spec, target):
    """Compile one of SPECS with whichever `triton` is importable."""
    import triton
    from triton.compiler import ASTSource

    import kernels
    import matrix_kernels

    kernel, pointer, constants, warps = spec
    fn = getattr(kernels, kernel, None) or getattr(matrix_kernels, kernel)
    signature = {
        arg: "constexpr"
        if arg in constants
        else pointer
        if arg.endswith("_ptr") or arg in ("q", "k", "v", "out")
        else "fp32"
        if arg == "scale"
        else "i32"
        for arg in fn.arg_names
    }
    attrs = {
        (i,): [["tt.divisibility", 16]]
        for i, kind in enumerate(signature.values())
        if kind in (pointer, "i32")
    }
    return triton.compile(
        ASTSource(fn, signature, constants, attrs),
        target=target,
        options={"num_warps": warps, "num_stages": 3},
    )


def sample(name, product, chip):
    import triton
    from triton.backends.compiler import GPUTarget

    target = GPUTarget("cpu", "", 32) if product == "cpu" else GPUTarget("cuda", chip, 32)
    for spec in (WARM_UP, GPU_SPECS[name]):
        start = (
            time.process_time() if product == "ptx" else time.perf_counter()
        )  # ptxas is a child process
        built = build(spec, target)
        built._init_handles() if product == "cpu" else built.asm[product]
        seconds = (time.process_time() if product == "ptx" else time.perf_counter()) - start
    print("tilewright" in sys.modules, triton.__version__, seconds)


def measure(launcher, name, product, chip):
    with tempfile.TemporaryDirectory() as cache:
        env = {
            **os.environ,
            "TRITON_CACHE_DIR": cache,
            "TILEWRIGHT_CACHE_DIR": cache,
            "OMP_NUM_THREADS": "1",
        }
        if chip in UNKNOWN_TO_TRITONS_PTXAS and (ptxas := find_ptxas()):
            env["TRITON_PTXAS_PATH"] = ptxas
        command = [sys.executable, *launcher, __file__, product, f"--chip={chip}", "--sample", name]
        ours, version, seconds = subprocess.check_output(command, env=env, text=True).split()[-3:]
    if (ours == "True") != bool(launcher):
        raise SystemExit(
            "the two sides are not Tilewright and real Triton: run this script with plain `python`"
        )
    return float(seconds), version


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("product", choices=("cpu", "ptx", "cubin"))
    parser.add_argument("--chip", type=int, default=90)
    parser.add_argument("--goal", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sample", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.sample:
        return sample(options.sample, options.product, options.chip)
    ratios = []
    for name in SPECS if options.product == "cpu" else GPU_SPECS:
        pairs = [
            (
                measure(["-m", "tilewright"], name, options.product, options.chip),
                measure(
                    [], name, "cubin" if options.product == "cpu" else options.product, options.chip
                ),
            )
            for _ in range(options.repeats)
        ]
        (ours, _), (theirs, version) = map(min, zip(*pairs, strict=True))
        ratios.append(theirs / ours)
        print(
            f"{name:<14} ours {1e3 * ours:7.1f} ms   Triton {1e3 * theirs:7.1f} ms   "
            f"{ratios[-1]:.1f}x",
            flush=True,
        )
    mean = statistics.geometric_mean(ratios)
    where = "" if options.product == "cpu" else f" for sm_{options.chip}"
    print(
        f"{options.product}{where}: compiles {mean:.1f}x as fast as Triton {version} (geomean); "
        f"goal {options.goal:g}"
    )
    return 0 if mean >= options.goal else 1


if __name__ == "__main__":
    raise SystemExit(main())
