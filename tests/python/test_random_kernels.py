"""A brief run of the random kernels, and checks that a wrong kernel would be caught."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from random_kernels.statements import generate

import tilewright

COUNT = 500


def python(*arguments):
    paths = [Path(__file__).parent, Path(tilewright.__file__).parent.parent]
    settings = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "TILEWRIGHT_VERIFY": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)


def test_random_kernels_agree_with_numpy():
    run = python("-m", "random_kernels", "--count", COUNT)
    assert f"{COUNT} kernels, 0 failed" in run.stdout, run.stdout + run.stderr


def test_a_seed_always_gives_one_script():
    first, second = (python("-m", "random_kernels", "--show", 7).stdout for _ in range(2))
    assert first == second
    assert first.endswith("# It passes.\n")


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("", None),
        ("tl.store(x0, tl.load(x0) == 0)", "differs"),
        ("tl.store(x0, tl.load(x0 + 100000))", "Segmentation fault"),
    ],
)
def test_a_reproducer_notices_a_changed_kernel(tmp_path, addition, complaint):
    with np.errstate(all="ignore"):
        _, launch = generate(0)
    head, body = launch.source.rsplit("def kernel", 1)
    signature, body = body.split("\n", 1)
    launch.source = f"{head}def kernel{signature}\n    {addition}\n{body}"
    script = tmp_path / "reproducer.py"
    script.write_text(launch.script())
    run = python("-X", "faulthandler", script)
    assert complaint in run.stderr if complaint else run.returncode == 0, run.stderr
