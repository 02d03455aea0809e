"""Finding a ptxas and NVIDIA's libraries, with files that pass for them."""

import os
import re
import sys

import pytest

from nvidia_support import compile_for, stand_in_driver
from snippets import kernel_of
from test_cuda_device import LAUNCH, PRELUDE, output_of
from tilewright.runtime.errors import PTXASError

pytestmark = pytest.mark.cpu_only

KERNEL = kernel_of(["x"], "tl.store(x, 1)")
PLACES = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "NVHPC_ROOT", "PATH")
UNKNOWN_CHIP = "echo \"ptxas fatal   : Value '$3' is not defined for option 'gpu-name'\"; exit 255"


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    for name in (*PLACES, "TILEWRIGHT_PTXAS", "TRITON_PTXAS_PATH"):
        monkeypatch.delenv(name, raising=False)


def install(path, version="13.0.1", action='printf "made for $3" > "$6"'):
    """Each run adds a line to the file of the same name that ends in .runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"""#!/bin/sh
[ "$1" = --version ] && echo "Cuda compilation tools, release 0.0, V{version}" && exit
echo >> "$0.runs"
{action}
""")
    path.chmod(0o755)
    return path


def runs(path):
    log = path.with_suffix(".runs")
    return len(log.read_text()) if log.exists() else 0


def cubin(chip=90):
    return compile_for(chip, KERNEL, "*i32").asm["cubin"]


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("CUDA_HOME", "bin/ptxas"),
        ("CUDA_PATH", "bin/ptxas"),
        ("CONDA_PREFIX", "bin/ptxas"),
        ("CONDA_PREFIX", "lib/python3.12/site-packages/nvidia/cuda_nvcc/bin/ptxas"),
        ("VIRTUAL_ENV", "lib/python3.11/site-packages/nvidia/cu13/bin/ptxas"),
        ("VIRTUAL_ENV", "lib/python3.11/site-packages/triton/backends/nvidia/bin/ptxas"),
        ("NVHPC_ROOT", "cuda/12.9/bin/ptxas"),
        ("PATH", "ptxas"),
    ],
)
def test_each_kind_of_tree_is_found(run_python, tmp_path, variable, place):
    root = tmp_path / "a [b] $(c) *"
    ptxas = install(root / place)
    report = output_of(run_python("-m", "tilewright", "doctor", **{variable: root}))
    assert f"{ptxas} (13.0.1)" in report


def install_library(path, is_foreign=False):
    with open(sys.executable, "rb") as program:
        header = bytearray(program.read(64))
    header[18] ^= is_foreign  # the processor
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header)
    return str(path)


def libraries_found(run_python, **variables):
    report = output_of(run_python("-m", "tilewright", "doctor", **variables))
    assert report.endswith("No problems found.\n")
    return dict(re.findall(r"^(\w+) +(.*)", report, re.MULTILINE))


PACKAGES = "lib/python3.12/site-packages"
# The variable, the folder that it names, then the folders of CUPTI and of cuTENSOR.
TREES = {
    "standard": ("CUDA_HOME", "", "extras/CUPTI/lib64", "lib64"),
    "wheel": ("VIRTUAL_ENV", "", f"{PACKAGES}/nvidia/cuda_cupti/lib", f"{PACKAGES}/cutensor/lib"),
    "conda": ("CONDA_PREFIX", "", "targets/x86_64-linux/lib", "lib"),
    "tegra": ("CUDA_PATH", "", "targets/aarch64-linux/lib", "targets/aarch64-linux/lib"),
    "nvhpc": ("NVHPC_ROOT", "", "cuda/12.9/extras/CUPTI/lib64", "math_libs/12.9/lib64"),
    "nvhpc's toolkit": (
        "CUDA_HOME",
        "cuda/12.9",
        "cuda/12.9/extras/CUPTI/lib64",
        "math_libs/12.9/targets/sbsa-linux/lib",
    ),
    "loader": ("LD_LIBRARY_PATH", "", "", ""),
}


@pytest.fixture
def without_packages(monkeypatch, tmp_path):
    """Starts Python by a path that leads to none of this environment's own NVIDIA packages."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin/python"))


@pytest.mark.parametrize("tree", TREES)
def test_libraries_are_found_in_each_kind_of_tree(run_python, without_packages, tmp_path, tree):
    variable, named, of_cupti, of_cutensor = TREES[tree]
    root = tmp_path / "a [b] *"
    cupti = install_library(root / of_cupti / "libcupti.so.12")
    cutensor = install_library(root / of_cutensor / "libcutensor.so.2")
    found = libraries_found(run_python, **{variable: root / named})
    assert (found["CUPTI"], found["cuTENSOR"]) == (cupti, cutensor)


@pytest.mark.parametrize(("lost", "kept"), [("CUPTI", "cuTENSOR"), ("cuTENSOR", "CUPTI")])
def test_a_missing_library_costs_nothing_else(run_python, without_packages, tmp_path, lost, kept):
    elsewhere = libraries_found(run_python).get(lost)
    install_library(tmp_path / f"lib64/lib{lost.lower()}.so.1", is_foreign=True)
    path = install_library(tmp_path / f"lib64/lib{kept.lower()}.so.1")
    ptxas = install(tmp_path / "bin/ptxas")
    found = libraries_found(run_python, CUDA_HOME=tmp_path)
    assert (found[kept], found["ptxas"]) == (path, f"{ptxas} (13.0.1)")
    assert found.get(lost) == elsewhere
    assert elsewhere or lost in found["absent"]


def test_one_that_does_not_know_the_chip_is_passed_over(tmp_path, monkeypatch):
    old = install(tmp_path / "old/bin/ptxas", action=UNKNOWN_CHIP)
    install(tmp_path / "new/bin/ptxas")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "old"))
    monkeypatch.setenv("CUDA_PATH", str(tmp_path / "new"))
    assert cubin(121) == b"made for sm_121a"
    assert runs(old) == 1


def test_the_cache_tells_targets_and_assemblers_apart(tmp_path, monkeypatch):
    first, second = (install(tmp_path / name / "ptxas") for name in "ab")
    for ptxas, chip in [(first, 80), (first, 80), (first, 130), (second, 80)]:
        monkeypatch.setenv("TILEWRIGHT_PTXAS", str(ptxas))
        assert cubin(chip) == f"made for sm_{chip}".encode()
    assert (runs(first), runs(second)) == (2, 1)


def test_an_upgraded_assembler_is_run_again(run_python, tmp_path):
    code = (
        PRELUDE
        + "import nvidia_support\nnvidia_support.compile_for(80, kernel, '*i8').asm['cubin']"
    )
    for version in ("13.0.1", "13.0.1", "13.1.0"):
        ptxas = install(tmp_path / "ptxas", version)
        output_of(run_python("-m", "tilewright", "-c", code, TILEWRIGHT_PTXAS=ptxas))
    assert runs(ptxas) == 2


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (
            "echo out of registers; exit 1",
            PTXASError,
            r"(?s)failed on kernel for sm_90a.*registers",
        ),
        ("kill -KILL $$", PTXASError, "failed on kernel"),
        (UNKNOWN_CHIP, PTXASError, r"sm_90a needs a ptxas, but it is unknown to .*\(13.0.1\)"),
        (None, RuntimeError, "No such file.*set TRITON_PTXAS_PATH to the path of ptxas"),
    ],
)
def test_failures_are_explained(tmp_path, monkeypatch, action, error, message):
    ptxas = install(tmp_path / "ptxas", action=action) if action else tmp_path / "absent"
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(ptxas))
    with pytest.raises(error, match=message):
        cubin()


@pytest.mark.parametrize(
    ("version", "action", "run_count"),
    [("99.0.0", "exit 1", 0), ("11.0.0", UNKNOWN_CHIP, 1), ("11.0.0", 'echo junk > "$6"', 1)],
    ids=["newer than the driver", "too old", "a cubin that does not load"],
)
def test_the_driver_compiles_what_ptxas_cannot(run_python, tmp_path, version, action, run_count):
    ptxas = install(tmp_path / "ptxas", version, action)
    variables = stand_in_driver(tmp_path, chips="sm_120") | {"TILEWRIGHT_PTXAS": ptxas}
    output_of(run_python("-m", "tilewright", "-c", PRELUDE + LAUNCH, **variables))
    assert runs(ptxas) == run_count


@pytest.mark.parametrize(
    ("version", "serves"), [("12.6.1", False), ("12.8.1", True), ("13.0.1", False)]
)
def test_a_newer_ptxas_gives_an_old_driver_its_paths_back(run_python, tmp_path, version, serves):
    ptxas = install(tmp_path / "ptxas", version, UNKNOWN_CHIP)
    variables = stand_in_driver(tmp_path, chips="sm_90", ptx=85)
    variables |= {"TILEWRIGHT_PTXAS": ptxas, "TILEWRIGHT_PORTABLE": "mma,stmatrix"}
    findings = run_python("-m", "tilewright", "doctor", **variables).stdout
    assert ("part of it needs a newer driver or ptxas" in findings) != serves
    # This one only claims to serve, so the driver is given the newer PTX.
    assert ("this is PTX 8.6" in findings) == serves
