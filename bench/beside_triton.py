"""Our code beside real Triton's, chip by chip, judged without a GPU.

    python beside_triton.py --triton FOLDER [--chips 90,100] [--keep FOLDER] [name ...]

FOLDER holds the real `triton` package. Each side's PTX is assembled by the same ptxas, for its
registers and spills, and run in the simulator on the same inputs. Cells read "ours / Triton's", and
a star marks one that misses its goal. These figures can show a large loss; they are not speed.
A name may be a pattern, as in "matmul_*_host".
"""

import argparse
import ctypes
import fnmatch
import hashlib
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

from simulator import BUILD, MAX_DYNAMIC_SHARED_SIZE_BYTES, Simulator, SimulatorError, find_ptxas

CHIPS = (80, 86, 89, 90, 100, 103, 120, 121)
# The one chip on which the timed benchmark's kernels are compared too, and by more goals.
BASELINE = 80
# The cases named "scaled_*" are for the chips that have block-scaled instructions.
SCALING_CHIPS = (100, 103, 120, 121)
TENSOR_MEMORY_COLUMNS = 512
CACHE = Path(os.environ.get("TRITON_CACHE_DIR", BUILD / "triton-cache"))

Figures = dict[str, Any]
Goal = Callable[[Any, Any], bool]


def within_a_tenth(ours: int, theirs: int) -> bool:
    return 10 * ours <= 11 * theirs


def is_same_family(ours: str, theirs: str) -> bool:
    """mma.sync goes by its shape. On some chips Triton widens fp8 for it, and we need not. It
    also keeps int8 on mma.sync where tcgen05 has a form for it."""
    if ours == "tcgen05.i8" and theirs.endswith(".s8"):
        return True

    def families(kinds: str) -> set[str]:
        return {re.sub(r"^m\d.*", "mma", kind.split(".")[0]) for kind in kinds.split("+")}

    return families(ours) == families(theirs)


def is_absent(ours: str, theirs: str) -> bool:
    return ours == "-"


# Each column, and the goal that our figure meets beside Triton's.
COLUMNS: dict[str, Goal | None] = {
    "mma kind": is_same_family,
    "work per mma": operator.ge,
    "mma count": operator.le,
    "registers": None,
    "spill bytes": operator.le,
    "resident blocks": operator.ge,
    "bytes in flight": operator.ge,
    "ptxas notes": is_absent,
    "shared bytes": operator.le,
    "global sectors": within_a_tenth,
    "shared passes": within_a_tenth,
    "barriers": None,
}
BASELINE_GOALS = {"mma count", "shared bytes", "global sectors", "shared passes"}
# Each family of matrix instructions, with the type of its operands.
MATRIX_INSTRUCTIONS = (
    r"\bmma\.sync\.aligned\.(\w+)\.row\.col\.(?:satfinite\.)?[fs]\d+\.(\w+)",
    r"\bmma\.sync\.aligned\.(\w+)\.row\.col\.kind::(\w+)",
    r"\b(wgmma)\.mma_async\.sync\.aligned\.\w+\.(?:satfinite\.)?\w+\.(\w+)",
    r"\b(tcgen05)\.mma\S*\.kind::(\w+)",
)
# Cases in which Triton's own IR is wrong, so that its wrong answer is no fault of the simulator's.
TRITON_MISCOMPILES = {
    (90, "attention_f16_device_specialised"): "it adds 64 twice to its second warp group's rows",
}


def run_side(arguments: list[str], real_triton: Path | None) -> subprocess.CompletedProcess[str]:
    environment = dict(os.environ)
    if real_triton:
        environment |= {"PYTHONPATH": str(real_triton), "TRITON_CACHE_DIR": str(CACHE)}
    command = [sys.executable, *([] if real_triton else ["-m", "tilewright"]), *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def simulate(names: list[str], chip: int, real_triton: Path | None) -> dict[str, Figures]:
    script = Path(__file__).with_name("simulated_kernels.py")
    arguments = [str(script), "--json", "--scale", "aligned", "--chip", str(chip), *names]
    process = run_side(arguments, real_triton)
    # Triton prints when it cannot compile.
    last_line = process.stdout.rstrip().rpartition("\n")[2]
    if not last_line.startswith("{"):
        raise SystemExit(f"{'Triton' if real_triton else 'Tilewright'} failed:\n{process.stderr}")
    found = json.loads(last_line)
    if found["ours"] == bool(real_triton):
        raise SystemExit("the two sides are not Tilewright and real Triton: use plain `python`")
    cases: dict[str, Figures] = found["cases"]
    return cases


def assemble(ptxas: str, ptx: str) -> tuple[bytes, str]:
    """The cubin and the log, which are kept on disk."""
    key = hashlib.sha256(f"{ptxas} {os.stat(ptxas).st_mtime_ns} {ptx}".encode()).hexdigest()
    kept = CACHE / "assembled" / key
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        target = re.findall(r"\.target (\w+)", ptx)[0]
        command = [ptxas, "-v", "-lineinfo", f"-arch={target}", "kernel.ptx", "-o", "kernel.cubin"]
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            Path(folder, "kernel.ptx").write_text(ptx)
            process = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            if process.returncode:
                raise SystemExit(process.stderr.decode())
            both = Path(folder, "both")
            both.write_bytes(process.stderr + b"\0" + Path(folder, "kernel.cubin").read_bytes())
            both.replace(kept)
    log, _, cubin = kept.read_bytes().partition(b"\0")
    return cubin, log.decode()


def tensor_memory_columns(ptx: str) -> int:
    return sum(map(int, re.findall(r"tcgen05\.alloc\.[^;]*,\s*(\d+)\s*;", ptx)))


def resident_blocks(chip: int, cubin: bytes, run: Figures) -> int:
    """0 if the kernel does not fit the chip. Raises if the simulator cannot read it."""
    simulator, blocks = Simulator(f"sm_{chip}"), ctypes.c_int()
    kernel = simulator.load(cubin, run["name"])
    try:
        simulator.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, run["shared"])
    except SimulatorError:
        return 0
    simulator.call(
        "cuOccupancyMaxActiveBlocksPerMultiprocessor",
        *(ctypes.byref(blocks), kernel, run["threads"], ctypes.c_size_t(run["shared"])),
    )
    return min(blocks.value, TENSOR_MEMORY_COLUMNS // max(tensor_memory_columns(run["ptx"]), 1))


def ptxas_notes(cubin: bytes, log: str) -> str:
    """Its warnings of lost performance and of waits that it added, and calls into the driver."""
    notes = {
        re.findall(r"C\d{4}|$", line)[0] or "warning"
        for line in log.splitlines()
        if re.search(r"Performance Loss|\(C75\d\d\)|warning", line)
    }
    if b"__cuda_syscall" in cubin:
        notes.add("syscall")
    return "+".join(sorted(notes)) or "-"


def measure(ptxas: str, chip: int, run: Figures) -> Figures:
    """Leaves out what a kernel that did not compile, load or run cannot tell."""
    if "ptx" not in run:
        return {}
    cubin, log = assemble(ptxas, run["ptx"])
    kinds = {
        ".".join(kind) for form in MATRIX_INSTRUCTIONS for kind in re.findall(form, run["ptx"])
    }
    figures = {
        "mma kind": "+".join(sorted(kinds)) or "-",
        "registers": max(map(int, re.findall(r"Used (\d+) registers", log))),
        "spill bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
        "ptxas notes": ptxas_notes(cubin, log),
        "shared bytes": run["shared"] + sum(map(int, re.findall(r"(\d+) bytes smem", log))),
    }
    try:
        figures["resident blocks"] = resident_blocks(chip, cubin, run)
    except SimulatorError:
        return figures
    if "instructions" not in run:
        return figures
    return figures | {
        "work per mma": run["matrix_multiply_adds"] // max(run["matrix_instructions"], 1),
        "mma count": run["matrix_instructions"],
        "bytes in flight": run["most_bytes_in_flight"],
        "global sectors": sum(run[f"global_{k}_sectors"] for k in ("load", "store", "atomic")),
        "shared passes": run["shared_passes"],
        "barriers": run["barriers"],
    }


def can_launch(figures: Figures) -> bool:
    return bool(figures) and figures.get("resident blocks") != 0


def goal_of(column: str, is_baseline: bool, ours: Figures, theirs: Figures) -> Goal | None:
    if is_baseline:
        return operator.eq if column == "mma kind" else COLUMNS[column]
    # Without TMA, Triton fetches a host's descriptor an element at a time, and keeps no stages.
    only_we_pipeline = ours.get("bytes in flight") and theirs.get("bytes in flight") == 0
    is_moot = column in BASELINE_GOALS or (column == "resident blocks" and only_we_pipeline)
    return None if is_moot else COLUMNS[column]


def cell(column: str, is_baseline: bool, ours: Figures, theirs: Figures) -> str:
    mine, other = ours.get(column, "?"), theirs.get(column, "?")
    goal = goal_of(column, is_baseline, ours, theirs)
    is_comparable = goal is is_absent or (other != "?" and can_launch(theirs))
    star = " *" if goal and mine != "?" and is_comparable and not goal(mine, other) else ""
    return f"{mine}{star}" if isinstance(mine, str) and mine == other else f"{mine} / {other}{star}"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def compare(chip: int, names: list[str], options: argparse.Namespace) -> int:
    """Prints a chip's table, and returns how many goals it misses."""
    theirs = simulate(names, chip, options.triton.resolve())
    rows, remarks = [[f"sm_{chip}", *COLUMNS]], []
    for name, run in simulate(names, chip, None).items():
        runs = {"Tilewright": run, "Triton": theirs[name]}
        figures = {side: measure(options.ptxas, chip, run) for side, run in runs.items()}
        is_baseline = chip == BASELINE and name in options.timed
        rows.append([name, *(cell(column, is_baseline, *figures.values()) for column in COLUMNS)])
        for side, found in runs.items():
            if options.keep and "ptx" in found:
                (options.keep / f"{name}.sm_{chip}.{side.lower()}.ptx").write_text(found["ptx"])
            if side == "Triton" and not can_launch(figures[side]):
                reason = "needs too much of" if figures[side] else "cannot compile it for"
                remarks.append(f"{name}: Triton {reason} this chip.")
            elif side == "Triton" and "error" in found and (chip, name) in TRITON_MISCOMPILES:
                remarks.append(f"{name}: Triton errs, since {TRITON_MISCOMPILES[chip, name]}.")
            elif "error" in found:
                remarks.append(f"{name}: {side} fails: {' '.join(found['error'].split())[:300]} *")
    print_table(rows)
    print("", *remarks, *[""] * bool(remarks), sep="\n", flush=True)
    return sum(text.endswith("*") for row in (*rows, remarks) for text in row)


def list_cases() -> list[list[str]]:
    """The names of the timed benchmark's cases, and of the others."""
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r});"
        "import matrix_kernels as m, simulated_kernels as s; print(*s.CASES); print(*m.CASES)"
    )
    process = run_side(["-c", code], None)
    if process.returncode:
        raise SystemExit(f"Tilewright failed:\n{process.stderr}")
    return [line.split() for line in process.stdout.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--triton", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--chips", type=lambda text: list(map(int, text.split(","))), default=CHIPS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write both sides' PTX there")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    if not (options.triton / "triton").is_dir():
        parser.error(f"{options.triton} holds no `triton` package")
    options.ptxas = find_ptxas() or str(options.triton / "triton/backends/nvidia/bin/ptxas")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    options.timed, others = list_cases()
    known = options.timed + others
    if unknown := [name for name in options.names if not fnmatch.filter(known, name)]:
        parser.error(f"no case is named {', '.join(unknown)}; try {', '.join(known)}")
    misses = 0
    for chip in options.chips:
        patterns = options.names or (known if chip == BASELINE else others)
        names = [name for name in known if any(fnmatch.fnmatch(name, p) for p in patterns)]
        names = [name for name in names if chip in SCALING_CHIPS or not name.startswith("scaled_")]
        misses += compare(chip, names, options) if names else 0
    print(f"Simulated and assembled, not run on a GPU. Goals missed: {misses}.")
    return 1 if misses else 0


if __name__ == "__main__":
    raise SystemExit(main())
