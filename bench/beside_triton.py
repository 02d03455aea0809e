"""Our code for sm_80 beside real Triton's, judged without a GPU.

    python beside_triton.py --triton FOLDER [name ...]

FOLDER holds the real `triton` package. Each side's PTX is assembled by the same ptxas, for its
registers and spills, and run in the simulator on the same inputs. Cells read "ours / Triton's", and
a star marks one that misses its goal. These figures can show a large loss; they are not speed.
"""

import argparse
import ctypes
import json
import operator
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simulator import MAX_DYNAMIC_SHARED_SIZE_BYTES, Simulator, find_tool

CHIP = "sm_80"

Figures = dict[str, Any]


def within_a_tenth(ours: int, theirs: int) -> bool:
    return 10 * ours <= 11 * theirs


# Each column, and the goal that our figure meets beside Triton's.
COLUMNS: dict[str, Callable[[Any, Any], bool] | None] = {
    "mma kind": operator.eq,
    "mma count": operator.le,
    "registers": None,
    "spill bytes": operator.le,
    "resident blocks": operator.ge,
    "shared bytes": operator.le,
    "global sectors": within_a_tenth,
    "shared passes": within_a_tenth,
    "barriers": None,
}


def simulate(names: list[str], real_triton: Path | None) -> dict[str, Figures]:
    environment = dict(os.environ)
    if real_triton:
        environment["PYTHONPATH"] = str(real_triton)
    launcher = [] if real_triton else ["-m", "tilewright"]
    script = Path(__file__).with_name("simulated_kernels.py")
    command = [sys.executable, *launcher, str(script), "--json", "--scale", "aligned", *names]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if process.returncode:
        raise SystemExit(f"{'Triton' if real_triton else 'Tilewright'} failed:\n{process.stderr}")
    found = json.loads(process.stdout)
    if found["ours"] == bool(real_triton):
        raise SystemExit("the two sides are not Tilewright and real Triton: use plain `python`")
    cases: dict[str, Figures] = found["cases"]
    return cases


def assemble(ptxas: str, ptx: str) -> tuple[bytes, str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        command = [ptxas, "-v", "-lineinfo", f"-arch={CHIP}", "kernel.ptx", "-o", "kernel.cubin"]
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if process.returncode:
            raise SystemExit(process.stderr)
        return Path(folder, "kernel.cubin").read_bytes(), process.stderr


def resident_blocks(cubin: bytes, run: Figures) -> int:
    simulator, blocks = Simulator(CHIP), ctypes.c_int()
    kernel = simulator.load(cubin, run["name"])
    simulator.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, run["shared"])
    simulator.call(
        "cuOccupancyMaxActiveBlocksPerMultiprocessor",
        *(ctypes.byref(blocks), kernel, run["threads"], ctypes.c_size_t(run["shared"])),
    )
    return blocks.value


def measure(ptxas: str, run: Figures) -> Figures:
    cubin, log = assemble(ptxas, run["ptx"])
    kinds = re.findall(
        r"mma\.sync\.aligned\.(\w+)\.row\.col\.(?:satfinite\.)?\w+\.(\w+)", run["ptx"]
    )
    return {
        "mma kind": "+".join(sorted({".".join(kind) for kind in kinds})) or "-",
        "mma count": run["matrix_instructions"],
        "registers": max(map(int, re.findall(r"Used (\d+) registers", log))),
        "spill bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
        "resident blocks": resident_blocks(cubin, run),
        "shared bytes": run["shared"] + sum(map(int, re.findall(r"(\d+) bytes smem", log))),
        "global sectors": sum(run[f"global_{k}_sectors"] for k in ("load", "store", "atomic")),
        "shared passes": run["shared_passes"],
        "barriers": run["barriers"],
    }


def cell(column: str, ours: Figures, theirs: Figures) -> str:
    goal = COLUMNS[column]
    if column == "mma kind" and ours[column] == theirs[column]:
        return str(ours[column])
    star = " *" if goal and not goal(ours[column], theirs[column]) else ""
    return f"{ours[column]} / {theirs[column]}{star}"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--triton", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    if not (options.triton / "triton").is_dir():
        parser.error(f"{options.triton} holds no `triton` package")
    bundled = options.triton / "triton/backends/nvidia/bin/ptxas"
    ptxas = find_tool("ptxas") or str(bundled)
    theirs = simulate(options.names, options.triton.resolve())
    rows = [["kernel", *COLUMNS]]
    for name, run in simulate(options.names, None).items():
        pair = measure(ptxas, run), measure(ptxas, theirs[name])
        rows.append([name, *(cell(column, *pair) for column in COLUMNS)])
    print_table(rows)
    misses = sum(text.endswith("*") for row in rows for text in row)
    print(f"\nSimulated and assembled for {CHIP}, not run on a GPU. Goals missed: {misses}.")
    return 1 if misses else 0


if __name__ == "__main__":
    raise SystemExit(main())
