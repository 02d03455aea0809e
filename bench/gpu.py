"""The benchmark's kernels on a GPU: Tilewright beside the installed Triton and PyTorch's operators,
whose products are cuBLAS's. Each result is checked before it is timed.

    python gpu.py [--aim] [name ...]
    python gpu.py --simulate sm_80     small inputs in the simulator: checks, and times nothing

Precision is equal on all sides: fp32 products are IEEE, except in the row that says tf32. Run it
with plain `python`, so that `import triton` finds the real one. With --aim it fails unless every
kernel is as fast as Triton's, and our best fp16 matmul at 4096 has 90% of cuBLAS's speed.
"""

import argparse
import dataclasses
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys

REPEATS = 30
FLUSHED_BYTES = 256 << 20
SHARE_OF_CUBLAS = 0.9


def cases_at(precision):
    import torch

    import kernels
    from matrix_kernels import Matmul

    def widened(function):
        return lambda *args: function(*(x.float() for x in args)).to(args[0].dtype)

    def variation(of, name, full, **changes):
        case = kernels.CASES[of]
        return dataclasses.replace(case, name=name, shapes={**case.shapes, "full": full}, **changes)

    def wide_matmul(name, **form):
        """With the tile that suits wgmma and tcgen05."""

        def launch(a, b):
            size = (a.shape[0], b.shape[1], a.shape[1])
            case = Matmul(size=size, tile=(128, 256, 64), warps=8, **form)
            return case.launch(a, b, a.new_empty(size[:2]))

        shapes = {"small": (144, 272, 208), "full": large}
        return dataclasses.replace(halves, name=name, shapes=shapes, launch=launch)

    large = (4096, 4096, 4096)
    halves = variation(
        "matmul_bf16", "matmul_f16", large, inputs=kernels.matmul_inputs(torch.float16), rtol=2**-10
    )
    if precision == "tf32":
        # Each factor keeps 10 bits of its fraction, and the terms' sizes add up to under sqrt(K).
        return [variation("matmul_f32", "matmul_tf32", large, atol=2**-9 * math.sqrt(large[2]))]
    return [
        *kernels.CASES.values(),
        halves,
        wide_matmul("matmul_f16_wide"),
        wide_matmul("matmul_f16_tma", access="host"),
        wide_matmul("matmul_f16_ws", access="host", specialise=True),
        # The weights are rounded to fp16, and no value is far beyond 4.
        variation(
            "attention",
            "attention_f16",
            (4, 16, 2048, 64),
            inputs=lambda *shape: tuple(x.half() for x in kernels.normal(3)(*shape)),
            expected=widened(kernels.CASES["attention"].eager),
            rtol=2**-10,
            atol=2**-8,
        ),
    ]


def moved(value, device):
    if isinstance(value, tuple):
        return tuple(moved(item, device) for item in value)
    return value.to(device) if hasattr(value, "to") else value


def microseconds(function, args):
    """One timer for every side: the median between events, with the L2 cache cold."""
    import torch

    filler = torch.empty(FLUSHED_BYTES, dtype=torch.int8, device="cuda")
    pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(REPEATS)]
    function(*args)
    for start, end in pairs:
        filler.zero_()
        start.record()
        function(*args)
        end.record()
    torch.cuda.synchronize()
    return 1e3 * statistics.median(start.elapsed_time(end) for start, end in pairs)


def measure_side(precision, names, simulated):
    """Prints a line for each case, with whichever `triton` this process has."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    for case in cases_at(precision):
        if names and case.name not in names:
            continue
        row = {"name": case.name}
        on_host = case.make("small" if simulated else "full")
        args = on_host if simulated else moved(on_host, "cuda")
        try:
            case.check(moved(case.launch(*args), "cpu"), case.reference(on_host))
            if not simulated:
                row["kernel"] = microseconds(case.launch, args)
                row["torch"] = microseconds(case.eager, args)
        except Exception as error:
            row["error"] = " ".join(str(error).split())[:200]
        print(json.dumps(row), flush=True)


def run_side(launcher, precision, options):
    env = {**os.environ, "TRITON_F32_DEFAULT": precision}
    env["TILEWRIGHT_SIMULATE"] = options.simulate or ""
    command = [sys.executable, *launcher, __file__, "--side", precision, *sys.argv[1:]]
    lines = subprocess.check_output(command, env=env, text=True).splitlines()
    # Triton prints when it cannot compile.
    rows = (json.loads(line) for line in lines if line.startswith('{"name"'))
    return {row["name"]: row for row in rows}


def cell(row, key):
    return f"{row[key]:.1f}" if key in row else "failed" if "error" in row else "-"


def judge_aim(rows, ratios):
    """Prints how far the times are from the aim, and returns whether they meet it."""
    slower = [f"{name} ({ratio:.2f}x)" for name, ratio in ratios.items() if ratio < 1]
    halves = [row for row in rows if row["name"].startswith("matmul_f16") and "torch" in row]
    share = max((row["torch"] / row["kernel"] for row in halves), default=0)
    if ratios:
        print(f"{statistics.geometric_mean(ratios.values()):.2f}x as fast as Triton (geomean)")
        print(f"Slower than Triton: {', '.join(slower) or 'none'}")
    if halves:
        print(
            f"fp16 matmul at 4096: {share:.0%} of cuBLAS's speed; the aim is {SHARE_OF_CUBLAS:.0%}"
        )
    return bool(ratios) and not slower and share >= SHARE_OF_CUBLAS


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="name")
    parser.add_argument("--simulate", metavar="CHIP")
    parser.add_argument("--aim", action="store_true", help="fail if the aim is missed")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        return measure_side(options.side, options.names, options.simulate)
    has_triton = not options.simulate and importlib.util.find_spec("triton") is not None
    print(f"{'microseconds':<16}{'Tilewright':>12}{'Triton':>12}{'PyTorch':>12}")
    rows, ratios = [], {}
    for precision in ("ieee", "tf32"):
        ours = run_side(["-m", "tilewright"], precision, options)
        theirs = run_side([], precision, options) if has_triton else {}
        for name, row in ours.items():
            peer = theirs.get(name, {})
            times = (cell(row, "kernel"), cell(peer, "kernel"), cell(row, "torch"))
            verdict = row.get("error") or peer.get("error") or "correct"
            print(f"{name:<16}{''.join(f'{time:>12}' for time in times)}  {verdict}", flush=True)
            rows.append(row)
            if "kernel" in row and "kernel" in peer:
                ratios[name] = peer["kernel"] / row["kernel"]
    misses_aim = not judge_aim(rows, ratios) and options.aim
    if options.simulate:
        print(f"Simulated on {options.simulate}, so nothing was timed.")
    return 0 if rows and not misses_aim and not any("error" in row for row in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
