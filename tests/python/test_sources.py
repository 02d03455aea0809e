"""Kernels that have no file of their own, and kernels that travel to other processes."""

import base64
import linecache
import os
import pickle
import pty
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import triton
import triton.language as tl

PROGRAM = """\
import array, tilewright as triton, tilewright.language as tl
BASE = tl.constexpr(20)
@triton.constexpr_function
def twice(n):
    return 2 * n

@triton.jit
def offset(x):
    return x + BASE

@triton.jit(do_not_specialize=["n"])
def kernel(out_ptr, n: tl.int64, STEP: tl.constexpr = 3):
    double: tl.constexpr = twice(STEP)
    tl.store(out_ptr, offset(n) + double)

"""
LAUNCH = """\
import numpy
out = numpy.zeros(1, "int64")
_ = kernel[(1,)](out, 16)
print("result", out[0])
"""


def result_of(kernel):
    out = np.zeros(1, np.int64)
    kernel[(1,)](out, 16)
    return out[0]


def test_exec():
    scope = {}
    exec(PROGRAM, scope)
    assert result_of(scope["kernel"]) == 42


def test_exec_picks_the_text_that_was_run():
    for text in (PROGRAM, PROGRAM.replace("+ double", "- double")):
        scope = {}
        exec(compile(text, "<generated>", "exec"), scope)
    assert result_of(scope["kernel"]) == 30


def test_text_that_is_gone_is_a_clear_error():
    with pytest.raises(ValueError, match=r"source of offset.*<string>.*keep the text"):
        exec(PROGRAM.replace("x + BASE", "x - BASE"), {})


def test_a_notebook_cell(monkeypatch):
    """IPython and Jupyter make a cell's text known in this way."""
    name, scope = "<ipython-input-1-0a1b>", {"__name__": "__main__"}
    lines = PROGRAM.replace("+ double", "* double").splitlines(keepends=True)
    monkeypatch.setitem(linecache.cache, name, (0, None, lines, name))
    exec(compile("".join(lines), name, "exec"), scope)
    assert result_of(scope["kernel"]) == 216


@pytest.mark.parametrize(
    "command",
    [("-c", PROGRAM + LAUNCH), ("-m", "tilewright", "-c", PROGRAM + LAUNCH), ("-mtilewright", "-")],
    ids=["-c", "tilewright -c", "tilewright -"],
)
def test_a_program_on_the_command_line(run_python, command):
    done = run_python(*command, stdin=PROGRAM + LAUNCH)
    assert done.stdout == "result 42\n", done.stderr


def test_the_repl(tmp_path):
    pytest.importorskip("readline")
    ours, theirs = pty.openpty()
    environment = {**os.environ, "HOME": str(tmp_path), "TERM": "dumb", "PYTHON_BASIC_REPL": "1"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    screen = b""
    with subprocess.Popen([sys.executable], env=environment, **streams) as repl:
        os.close(theirs)
        for line in (PROGRAM + LAUNCH + "exit()").splitlines():
            shown = b""
            while not shown.endswith((b">>> ", b"... ")):
                shown += os.read(ours, 4096)
            screen += shown
            os.write(ours, line.encode() + b"\n")
        repl.wait(timeout=100)
    os.close(ours)
    assert b"result 42" in screen, screen.decode()


def test_cloudpickle_sends_a_scripts_kernel_by_value(run_python, tmp_path):
    save = """\
import cloudpickle, pickle
assert pickle.loads(pickle.dumps(kernel)) is kernel
tuned = triton.autotune([triton.Config({"STEP": 4})], key=[])(kernel)
open("kernels", "wb").write(cloudpickle.dumps((kernel, tuned)))
"""
    (tmp_path / "script.py").write_text(PROGRAM + save)
    done = run_python("script.py", PYTHONPATH=os.pathsep.join(sys.path))
    assert done.returncode == 0, done.stderr
    (tmp_path / "script.py").unlink()
    kernel, tuned = pickle.loads((tmp_path / "kernels").read_bytes())
    assert (result_of(kernel), result_of(tuned)) == (42, 44)
    assert tuned.fn is kernel
    assert kernel.params[1].do_not_specialize
    assert result_of(pickle.loads(pickle.dumps(kernel))) == 42


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_closure_pickles_by_value(pickler):
    dtype, magnitude = tl.int64, tl.abs

    @triton.jit
    def power(x, N: tl.constexpr):
        if N == 1:
            return x
        else:
            return x * power(x, N - 1)

    @triton.jit
    def kernel(out_ptr, n):
        tl.store(out_ptr, magnitude(power(-n.to(dtype), 3)))

    assert result_of(pickler.loads(pickler.dumps(kernel))) == 4096


@triton.autotune([triton.Config({"STEP": 1}), triton.Config({"STEP": 1}, num_warps=2)], key=["n"])
@triton.heuristics({"SIGN": lambda arguments: -1})
@triton.jit
def tuned_kernel(out_ptr, n, STEP: tl.constexpr, SIGN: tl.constexpr):
    tl.store(out_ptr, SIGN * (n + STEP))


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_modules_tuned_kernel_pickles_by_name(pickler):
    for kernel in (tuned_kernel, tuned_kernel.fn.fn):
        assert pickler.loads(pickler.dumps(kernel)) is kernel
    assert result_of(tuned_kernel) == -17


def test_every_released_format_still_opens():
    """Each file holds PROGRAM's kernel. Add one for each new format, and never rewrite one."""
    paths = sorted(Path(__file__).with_name("pickles").glob("format-*.base64"))
    assert paths
    for path in paths:
        assert result_of(pickle.loads(base64.b64decode(path.read_bytes()))) == 42


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tilewright._pickling.FORMAT", 99)
        data = pickle.dumps(tuned_kernel)
    with pytest.raises(pickle.UnpicklingError, match=r"format 99.*upgrade"):
        pickle.loads(data)
