"""Follows pages of the docs: saves each file, runs each command, and compares what it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tilewright

pytestmark = pytest.mark.cpu_only  # it compiles for the CPU

DOCS = Path(__file__).parents[2] / "docs"
SHELL_FUNCTIONS = 'python() { "$PYTHON" "$@"; }; tilewright() { python -m tilewright "$@"; }\n'


def pattern_for(shown):
    """A line of three dots stands for any lines."""
    return "(?:.*\n)*".join(re.escape(part) for part in shown.split("...\n"))


@pytest.mark.parametrize("page", ["tutorial.md", "checking.md", "debugging.md"])
def test_the_page_does_what_it_says(tmp_path, page):
    text = (DOCS / page).read_text()
    for name, content in re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    sessions = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", sessions)[1:]]
    assert len(steps) == text.count("\n$ ") > 0
    environment = {
        **os.environ,
        "PYTHON": sys.executable,
        "PYTHONPATH": str(Path(tilewright.__file__).parent.parent),
        "PYTHONUNBUFFERED": "1",
    }
    for command, shown in steps:
        result = subprocess.run(
            SHELL_FUNCTIONS + re.sub("^cc ", "eval cc ", command),
            shell=True,
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        printed = result.stdout.replace(f"{tmp_path}/", "")
        assert re.fullmatch(pattern_for(shown), printed), f"$ {command}\n{printed}"
