"""Finding a ptxas, with scripts that answer as one does."""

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
