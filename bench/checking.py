"""Times the kernels of kernels.py in checked mode, against themselves unchecked.

The exit status is 1 if a geometric mean is over its goal. An alarm ends the run with its report.
"""

import argparse
import importlib.util
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import tilewright

GOALS = {"bounds": 3, "races": 30}


def load_cases() -> Any:
    """New kernels each time, since a kernel reads TILEWRIGHT_CHECK only at its first use."""
    spec = importlib.util.spec_from_file_location("kernels", Path(__file__).with_name("kernels.py"))
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.CASES


def measure(cases: dict[str, Any], scale: str, rounds: int) -> dict[str, float]:
    """The least seconds for each setting of the variable. They take turns."""
    inputs = cases["0"].make(scale)
    expected = cases["0"].reference(inputs)
    for checks, case in cases.items():
        os.environ["TILEWRIGHT_CHECK"] = checks
        case.check(case.launch(*inputs), expected)
    seconds = dict.fromkeys(cases, float("inf"))
    for _ in range(rounds):
        for checks, case in cases.items():
            start = time.perf_counter()
            case.launch(*inputs)
            seconds[checks] = min(seconds[checks], time.perf_counter() - start)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", choices=("small", "medium", "full"), default="full")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--nan", action="store_true", help="also time the search for NaN")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    tilewright.install()
    ratios: dict[str, list[float]] = {checks: [] for checks in [*GOALS, *["nan"] * options.nan]}
    copies = {checks: load_cases() for checks in ("0", *ratios)}
    print(f"{'':<16}{'unchecked':>12}", *(f"{checks:>8}" for checks in ratios))
    for name in options.names or copies["0"]:
        cases = {checks: copy[name] for checks, copy in copies.items()}
        seconds = measure(cases, options.scale, options.rounds)
        for checks, found in ratios.items():
            found.append(seconds[checks] / seconds["0"])
        row = (f"{found[-1]:>7.2f}x" for found in ratios.values())
        print(f"{name:<16}{1e3 * seconds['0']:>9.2f} ms", *row, flush=True)
    means = {checks: statistics.geometric_mean(found) for checks, found in ratios.items()}
    print(f"{'geometric mean':<28}", *(f"{mean:>7.2f}x" for mean in means.values()))
    print(f"{'goal':<28}", *(f"{goal:>7.2f}x" for goal in GOALS.values()))
    return int(any(means[checks] > goal for checks, goal in GOALS.items()))


if __name__ == "__main__":
    sys.exit(main())
