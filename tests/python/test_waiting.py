"""Locks, look-back scans, stream-K and grid barriers finish, however few the threads."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("threads", [1, 3])
def test_programs_that_wait_finish(run_python, threads):
    result = run_python(
        Path(__file__).with_name("waiting_kernels.py"), TILEWRIGHT_NUM_THREADS=threads
    )
    assert result.stdout.endswith("finished\n"), result.stdout + result.stderr
