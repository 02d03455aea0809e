"""Whose threads run a launch. Each test needs a process of its own."""

import pytest

pytestmark = pytest.mark.cpu_only
PRELUDE = """
import os
import numpy as np
import tilewright
import tilewright.language as tl

@tilewright.jit
def count_kernel(out_ptr, trips):
    total = 0.0
    for _ in range(trips):
        total += 1.0
    tl.store(out_ptr + tl.program_id(0), total)

def launch():
    out = np.zeros(64, np.float32)
    count_kernel[(64,)](out, 50000)
    assert (out == 50000).all()

def threads_started_by(action):
    before = set(os.listdir("/proc/self/task"))
    action()
    return len(set(os.listdir("/proc/self/task")) - before)
"""


def check(run_python, tmp_path, body, threads=""):
    script = tmp_path / "script.py"
    script.write_text(PRELUDE + body)
    result = run_python(script, TILEWRIGHT_NUM_THREADS=threads)
    assert result.returncode == 0, result.stderr


def test_own_pool_starts_once(run_python, tmp_path):
    body = """
assert threads_started_by(launch) == 4
assert threads_started_by(launch) == 0
"""
    check(run_python, tmp_path, body, threads=5)


def test_pytorchs_threads_are_shared_until_a_fork(run_python, tmp_path):
    body = """
launch()
import torch
torch.set_num_threads(5)
assert threads_started_by(launch) == 4
assert threads_started_by(lambda: torch.ones(1 << 22).mul(2)) == 0
child = os.fork()
if child == 0:
    os._exit(threads_started_by(launch))
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
"""
    check(run_python, tmp_path, body)
