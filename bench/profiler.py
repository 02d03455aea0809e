"""What a running profile adds to the time of the benchmark's kernels, and to the least launches.

    python -m tilewright bench/profiler.py [--scale SCALE] [NAME ...]

Each figure is the median of ratios whose two sides were taken in turn. The exit status is 1 if any
of the benchmark's kernels is slowed by 5% or more. The last lines have no target: they show the
fixed cost of a record, on calls that do next to nothing.
"""

import argparse
import statistics
import time

import numpy as np

import tilewright
import tilewright.array as xp
import tilewright.language as tl
from kernels import CASES, SCALES

TARGET = 0.05
ROUNDS = 61
TURN_SECONDS = 0.01


def seconds_per_call(call, repeats):
    call()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def seconds_in_profile(call, repeats):
    """The profile is dropped and not stopped, so that its counting disturbs no later turn."""
    profile = tilewright.profile().__enter__()
    seconds = seconds_per_call(call, repeats)
    del profile
    return seconds


def measure(name, call):
    repeats = max(1, round(TURN_SECONDS / seconds_per_call(call, 10)))
    pairs = []
    for number in range(ROUNDS):
        sides = (seconds_per_call, seconds_in_profile)[:: 1 if number % 2 else -1]
        times = {side: side(call, repeats) for side in sides}
        pairs.append((times[seconds_per_call], times[seconds_in_profile]))
    plain = statistics.median(off for off, _ in pairs)
    overhead = statistics.median(on / off for off, on in pairs) - 1
    print(f"{name:<20} {plain * 1e6:>10.2f} {overhead:>+9.1%} {overhead * plain * 1e9:>+10.0f}")
    return overhead


@tilewright.jit
def empty(x):
    pass


@tilewright.jit
def add(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", choices=SCALES, action="append")
    parser.add_argument("names", nargs="*", metavar="NAME")
    options = parser.parse_args()
    overheads = []
    for scale in options.scale or ("small", "full"):
        print(f"{scale:<20} {'us a call':>10} {'overhead':>9} {'ns':>10}")
        for name in options.names or CASES:
            case = CASES[name]
            args = case.make(scale)
            overheads.append(measure(name, lambda case=case, args=args: case.launch(*args)))
        print()
    x, y = np.zeros(1000, np.float32), xp.zeros(1000)
    measure("an empty kernel", lambda: empty[(1,)](x))
    measure("1000 elements", lambda: add[(1,)](x, 1000, 1024))
    measure("an array's y + y", lambda: y + y)
    print(
        f"\nthe worst of the benchmark's kernels: {max(overheads):+.1%}, for at most {TARGET:.0%}"
    )
    return max(overheads) >= TARGET


if __name__ == "__main__":
    raise SystemExit(int(main()))
