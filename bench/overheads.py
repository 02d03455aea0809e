"""What surrounds a kernel's own work: launching, importing, threads, scaling and memory.

    python overheads.py [launch|import|threads|scaling|memory ...]

Each figure is the median of ratios whose two sides were taken in turn. Real Triton must be
installed for `import`. The exit status is 1 if a figure misses its target.
"""

import argparse
import compileall
import resource
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

import tilewright
import tilewright.language as tl
from speed import seconds_per_call, wait_until_idle

ROUNDS = 31
# Elements of fp32: the smaller size is already several times any processor's cache.
OUT_OF_CACHE = 40_000_000


def median_ratio(numerator, denominator):
    return statistics.median(numerator() / denominator() for _ in range(ROUNDS))


@tilewright.jit
def empty(a_ptr, b_ptr, c_ptr):
    pass


def measure_launch():
    a, b, c = (np.ones(8, np.float32) for _ in range(3))
    empty[(1,)](a, b, c)
    ratio = median_ratio(
        lambda: seconds_per_call(lambda: empty[(1,)](a, b, c), (), 50_000),
        lambda: seconds_per_call(lambda: np.add(a, b, out=c), (), 50_000),
    )
    yield "time of an empty launch / numpy.add", ratio, "<=", 3


def import_seconds(name):
    code = f"import time; t = time.perf_counter(); import {name}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def measure_import():
    # As pip would have, and has for Triton.
    compileall.compile_dir(Path(tilewright.__file__).parent, quiet=1)
    ratio = median_ratio(lambda: import_seconds("triton"), lambda: import_seconds("tilewright"))
    yield "time of import triton / import tilewright", ratio, ">=", 5


def seconds_with_threads(count, function, arguments):
    import torch

    torch.set_num_threads(count)
    wait_until_idle()
    return min(seconds_per_call(function, arguments) for _ in range(5))


def measure_threads():
    tilewright.install()
    from kernels import CASES

    for name in ("matmul_f32", "attention", "dropout"):
        call = CASES[name].launch, CASES[name].make()
        ratio = median_ratio(
            lambda call=call: seconds_with_threads(1, *call),
            lambda call=call: seconds_with_threads(2, *call),
        )
        yield f"{name}: time on one thread / on two", ratio, ">=", 1.8


@tilewright.jit
def normalise_rows(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    weights = tl.exp(tl.load(x_ptr + at, column < width, -float("inf")))
    tl.store(out_ptr + at, weights / tl.sum(weights), column < width)


def normalise(x, out, count):
    normalise_rows[(count // 1000,)](x, out, 1000, BLOCK=1024)


def measure_scaling():
    x, out = (np.ones(10 * OUT_OF_CACHE, np.float32) for _ in range(2))
    normalise(x, out, len(x))
    ratio = median_ratio(
        lambda: seconds_per_call(normalise, (x, out, len(x))),
        lambda: seconds_per_call(normalise, (x, out, OUT_OF_CACHE), 10),
    )
    yield "time for ten times the data", ratio, "<=", 11


def growth_in_kib(action):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    before = resident()
    action()
    return (resident() - before) / 1024


def measure_memory():
    x, out = (np.ones(OUT_OF_CACHE, np.float32) for _ in range(2))
    for _ in range(100):
        normalise(x, out, 100_000)
    # One page for each of a few threads' stacks; a leak of one byte a launch is over ten times it.
    allowance = 64
    grown = growth_in_kib(lambda: normalise(x, out, len(x)))
    yield "KiB more for a grid 400 times as large", grown, "<=", allowance
    grown = growth_in_kib(lambda: seconds_per_call(normalise, (x, out, 2000), 1_000_000))
    yield "KiB more after a million launches", grown, "<=", allowance


# Those that need PyTorch come last, so that the others run on Tilewright's own threads.
MEASURES = {
    "launch": measure_launch,
    "import": measure_import,
    "scaling": measure_scaling,
    "memory": measure_memory,
    "threads": measure_threads,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="name")
    names = parser.parse_args().names or MEASURES
    if unknown := set(names) - set(MEASURES):
        parser.error(f"unknown {', '.join(sorted(unknown))}; choose from {', '.join(MEASURES)}")
    missed = False
    for name in names:
        for what, figure, relation, target in MEASURES[name]():
            met = figure <= target if relation == "<=" else figure >= target
            missed |= not met
            verdict = "met" if met else "MISSED"
            print(f"{what:<48} {figure:7.2f}   target {relation} {target:<4} {verdict}", flush=True)
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
