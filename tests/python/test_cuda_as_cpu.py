"""`--cuda-as-cpu` changes PyTorch for good, so each test here starts a process."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu_only

CASES = Path(__file__).with_name("cuda_as_cpu_cases.py")


def test_pytorch_under_the_flag(run_python):
    pytest = ["-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", CASES]
    process = run_python("-m", "tilewright", "--cuda-as-cpu", *pytest)
    assert process.returncode == 0, process.stdout + process.stderr


def test_children_are_mapped_and_torch_is_not_imported_early(run_python):
    child = "import torch; print(torch.ones(1).cuda().device, type(torch.__loader__).__name__)"
    code = (
        "import importlib.util, subprocess, sys\n"
        "print(bool(importlib.util.find_spec('torch')), 'torch' in sys.modules, flush=True)\n"
        f"subprocess.run([sys.executable, '-c', {child!r}])"
    )
    process = run_python("-m", "tilewright", "--cuda-as-cpu", "-c", code)
    assert process.stdout == "True False\ncpu SourceFileLoader\n", process.stderr


def test_the_error_names_the_flag_and_install_maps_a_loaded_torch(run_python):
    code = (
        "import torch, tilewright, traceback\n"
        "torch.cpu.set_stream(torch.cpu.Stream())\n"
        "try:\n"
        "    torch.ones(1, device='cuda')\n"
        "except Exception:\n"
        "    traceback.print_exc()\n"
        "tilewright.install(cuda_as_cpu=True)\n"
        "print(torch.ones(1, device='cuda').device)"
    )
    process = run_python("-m", "tilewright", "-c", code, CUDA_VISIBLE_DEVICES="")
    assert "python -m tilewright --cuda-as-cpu" in process.stderr
    assert process.stdout == "cpu\n"
