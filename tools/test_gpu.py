"""Builds Tilewright without LLVM, tests it on this machine's GPU, and times the benchmark there.

It installs nothing and needs no network. Building takes CMake, a C compiler and Python's headers.
A step whose Python packages are missing is reported as not run, and then the exit status is 2.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TESTS = ROOT / "tests/python"
NO_TESTS_COLLECTED = 5


@dataclass
class Step:
    name: str
    packages: Sequence[str]
    arguments: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)


def build(folder: Path, has_stand_ins: bool) -> Path:
    """Gives a copy of the package with its own extension, which leaves the checkout's alone."""
    package = folder / "python/tilewright"
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "python/tilewright", package, ignore=ignored, dirs_exist_ok=True)
    settings = [
        "-DTILEWRIGHT_CPU=OFF",
        "-DTILEWRIGHT_LIBRARY=OFF",
        f"-DTILEWRIGHT_STAND_INS={has_stand_ins}",
        f"-DTILEWRIGHT_PACKAGE_DIR={package}",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    subprocess.run(
        ["cmake", "--log-level=WARNING", "-S", ROOT, "-B", folder, *settings], check=True
    )
    quiet = {**os.environ, "MAKEFLAGS": "--no-print-directory"}
    targets = ["_native", "stand_ins"] if has_stand_ins else ["_native"]
    jobs = str(len(os.sched_getaffinity(0)))
    subprocess.run(
        ["cmake", "--build", folder, "-j", jobs, "--target", *targets], check=True, env=quiet
    )
    return package.parent


def stand_in(folder: Path, chip: str) -> dict[str, str]:
    link = folder / "driver/libcuda.so.1"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(next(folder.glob("lib*/libtilewright_sim.so")))
    return {
        "LD_LIBRARY_PATH": str(link.parent),
        "TILEWRIGHT_SIM_CHIPS": chip,
        "TILEWRIGHT_CUDA_LIBRARIES": str(folder / "stand-ins"),
    }


def list_steps(home: Path, options: argparse.Namespace) -> list[Step]:
    copied = {"TILEWRIGHT_HOST_ON_GPU": "1", "TRITON_F32_DEFAULT": "ieee"}
    on_gpu = {"TILEWRIGHT_TEST_DEVICE": "cuda:0"}
    pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", f"pythonpath='{home}' bench"]
    sample = [f"--one-in={options.one_in}"]
    count = str(max(1, 2000 // options.one_in))
    matrix_count = max(1, 200 // options.one_in)
    simulate = ["--simulate", options.simulate] if options.simulate else []
    aim = ["--aim"] if options.aim else []
    needed = ("numpy", "pytest")
    return [
        Step("doctor", (), ["-m", "tilewright", "doctor"]),
        Step("the CUDA device", needed, [*pytest, TESTS / "cuda_device_cases.py"]),
        Step(
            "random kernels",
            ("numpy",),
            ["-m", "random_kernels", "--count", count, "--jobs", "2"],
            {**copied, "PYTHONPATH": os.pathsep.join(map(str, (home, TESTS)))},
        ),
        Step(
            "random matmuls and attentions",
            ("torch",),
            ["-m", "tilewright", "-m", "matrix_sweep", "--launch", f"--count={matrix_count}"],
            {**copied, "PYTHONPATH": os.pathsep.join(map(str, (home, TESTS, ROOT / "bench")))},
        ),
        # A process for each file, since a fault on a GPU spoils all that follows it.
        *(
            Step(file.name, (*needed, *imports_of(file)), [*pytest, *sample, file], copied)
            for file in sorted(TESTS.glob("test_*.py"))
            if tests_kernels(file)
        ),
        *(
            Step(
                f"arrays/{file.name}",
                (*needed, *imports_of(file)),
                [*pytest, *sample, file],
                on_gpu,
            )
            for file in sorted(TESTS.glob("arrays/test_*.py"))
        ),
        Step("the benchmark", ("numpy", "torch"), [ROOT / "bench/gpu.py", *simulate, *aim]),
    ]


def tests_kernels(file: Path) -> bool:
    is_cpu_only = re.search(r"^pytestmark = \[?\s*pytest.mark.cpu_only", file.read_text(), re.M)
    return not is_cpu_only and not file.name.startswith("test_simulator_")


def imports_of(file: Path) -> list[str]:
    text = file.read_text()
    optional = ("cloudpickle", "dask", "liger_kernel", "mpmath", "torch")
    return [name for name in optional if f"import {name}" in text or f"from {name}" in text]


def run(step: Step, variables: Mapping[str, str]) -> str:
    if missing := [name for name in step.packages if importlib.util.find_spec(name) is None]:
        return f"not run, for want of {', '.join(missing)}"
    print(f"\n== {step.name}", flush=True)
    env = {**os.environ, **variables, **step.variables}
    status = subprocess.run([sys.executable, *step.arguments], cwd=ROOT, env=env).returncode
    return {0: "passed", NO_TESTS_COLLECTED: "passed, with no test in the sample"}.get(
        status, "FAILED"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build/gpu", metavar="FOLDER")
    parser.add_argument("--simulate", metavar="CHIP", help="use the simulator as the driver")
    parser.add_argument("--one-in", type=int, default=1, metavar="N", help="run a fixed sample")
    parser.add_argument("--aim", action="store_true", help="fail if the speed misses its aim")
    options = parser.parse_args()
    if options.one_in < 1:
        parser.error("--one-in must be at least 1")
    folder = options.build.resolve()
    try:
        home = build(folder, bool(options.simulate))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The build failed: {error}")
    variables = {
        "PYTHONPATH": str(home),
        "TILEWRIGHT_TEST_BUILD": str(folder),
        "TILEWRIGHT_SIMULATE": "",
        "TRITON_DEFAULT_BACKEND": "",
        **(stand_in(folder, options.simulate) if options.simulate else {}),
    }
    doctor, *others = list_steps(home, options)
    if run(doctor, variables) != "passed":
        sys.exit("No kernel runs on a GPU here; the doctor says why.")
    outcomes = {step.name: run(step, variables) for step in others}
    print(f"\nIn the simulator, as {options.simulate}:" if options.simulate else "\nOn the GPU:")
    for name, outcome in outcomes.items():
        print(f"  {name:<32}{outcome}")
    if "FAILED" in outcomes.values():
        return 1
    return 2 if any(outcome.startswith("not run") for outcome in outcomes.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
