"""Every test runs with Tilewright standing in, the compiler checking itself, and an empty cache."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import tilewright

_cache = tempfile.TemporaryDirectory(prefix="tilewright-tests-")
os.environ["TILEWRIGHT_CACHE_DIR"] = _cache.name
os.environ["TILEWRIGHT_VERIFY"] = "1"
# Child processes test the same copy of the package, whatever their working directory.
os.environ["PYTHONPATH"] = str(Path(tilewright.__file__).resolve().parents[1])

tilewright.install()


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture
def run_python(tmp_path):
    """Runs a new interpreter in `tmp_path`; keywords are added to its environment."""

    def run(*arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )

    return run
