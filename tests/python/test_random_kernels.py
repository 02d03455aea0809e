"""A brief run of the random kernels, and checks that a wrong kernel would be caught."""

import functools
import os
from pathlib import Path

import pytest

from random_kernels.dtypes import I32
from random_kernels.harness import IS_COPIED
from random_kernels.kernel import Kernel, Launch, Line
from random_kernels.memory import Allocation, View

COUNT = 400


@pytest.fixture
def python(run_python):
    path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
    return functools.partial(run_python, PYTHONPATH=path)


def test_random_kernels_agree_with_numpy(python):
    run = python("-m", "random_kernels", "--count", COUNT)
    assert f"{COUNT} kernels, 0 failed, 0 too large" in run.stdout, run.stdout + run.stderr


def test_a_seed_always_gives_one_script(python):
    first, second = (python("-m", "random_kernels", "--show", 7).stdout for _ in range(2))
    assert first == second
    assert first.endswith("# It passes.\n")


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("", None),
        ("tl.store(x0, tl.load(x0) == 0)", "differs"),
        pytest.param(
            "tl.store(x0, tl.load(x0 + 1) + tl.load(x0 - 1))",
            "Segmentation fault",
            marks=pytest.mark.skipif(IS_COPIED, reason="a copy on a GPU has no guard pages"),
        ),
    ],
)
def test_a_reproducer_notices_a_changed_kernel(python, tmp_path, addition, complaint):
    view = View("x0", Allocation(I32, "small", seed=0), start=0)
    launch = Launch(Kernel(0, (1, 1, 1), [Line(0, "tl.store(x0, tl.load(x0) + 1)")], [view]))
    launch.source += f"    {addition}\n"
    script = tmp_path / "reproducer.py"
    script.write_text(launch.script())
    run = python("-X", "faulthandler", script)
    assert complaint in run.stderr if complaint else run.returncode == 0, run.stderr
