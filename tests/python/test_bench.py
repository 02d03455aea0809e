"""The benchmark's kernels and the demo give right answers, on small ragged inputs."""

import importlib.util
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def load_cases():
    spec = importlib.util.spec_from_file_location("bench_kernels", ROOT / "bench/kernels.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.CASES


CASES = load_cases()


@pytest.mark.parametrize("name", CASES)
def test_benchmark_case(name):
    case = CASES[name]
    inputs = case.make("small")
    case.check(case.launch(*inputs), case.reference(inputs))


@pytest.mark.cpu_only
def test_checked_mode_raises_no_alarm(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CHECK", "races,loaded_nan")
    for case in load_cases().values():
        inputs = case.make("small")
        case.check(case.launch(*inputs), case.reference(inputs))


def test_demo(run_python):
    process = run_python("-m", "tilewright", ROOT / "examples/demo.py", "--small")
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.count("correct") == 3
