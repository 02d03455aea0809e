"""TRITON_INTERPRET=1: the order of programs, and what `print` shows."""

import io
import sys

import numpy as np
import pytest
import triton
import triton.language as tl

import tilewright

pytestmark = pytest.mark.cpu_only


@pytest.fixture(autouse=True)
def interpreting(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)


def test_print_shows_whole_tiles_through_sys_stdout(capsys):
    @triton.jit
    def show(x, BLOCK: tl.constexpr):
        pid = tl.program_id(0)
        at = tl.arange(0, BLOCK)
        value = tl.load(x + at) + pid
        print("pid", pid, value, BLOCK, None, value.dtype)
        print(f"{value.to(tl.bfloat16)} and {value:.2f} {BLOCK=}", at > 0, sep="|", end="!\n")
        if pid == 1:
            print(at[:, None] * 2 + at[None, :])
            print(x + at, *(1, 2.5))
            print()
            tl.device_print("value", value, at)
            tl.device_print("bits", value, hex=True)

    print("before")
    show[(2,)](np.array([0.5, 1.5], np.float32), BLOCK=2)
    print("after")
    assert capsys.readouterr().out.splitlines() == [
        "before",
        "pid 0 [0.5 1.5] 2 None fp32",
        "[0.5 1.5] and [0.50 1.50] BLOCK=2|[False  True]!",
        "pid 1 [1.5 2.5] 2 None fp32",
        "[1.5 2.5] and [1.50 2.50] BLOCK=2|[False  True]!",
        "[[0 1]",
        " [2 3]]",
        "x + [0 1] 1 2.5",
        "",
        "(1, 0, 0) value: [1.5 2.5]",
        "(1, 0, 0) value: [0 1]",
        "(1, 0, 0) bits: [0x3fc00000 0x40200000]",
        "after",
    ]


def test_print_works_without_numpy_and_beside_checked_mode(capsys, monkeypatch):
    @triton.jit
    def overrun(x):
        at = tl.arange(0, 2)
        print(at[:, None] + at[None, :], f"{at:02d}")
        tl.store(x + at, at)

    x = np.zeros(1, np.int32)
    overrun[(1,)](np.zeros(2, np.int32))
    assert capsys.readouterr().out == "[[0 1]\n [1 2]] [00 01]\n"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "numpy", None)
        with pytest.raises(RuntimeError, match="store outside 'x'"):
            overrun[(1,)](x, check=True)
    assert capsys.readouterr().out == "[[0, 1], [1, 2]] [00, 01]\n"


def test_programs_run_in_order_even_with_a_loop_on_a_counter():
    @triton.jit
    def take_tickets(counter, firsts):
        pid = tl.program_id(0) + tl.num_programs(0) * tl.program_id(1)
        ticket = tl.atomic_add(counter, 1)
        tl.store(firsts + pid, ticket)
        while ticket % 1000 != 999:
            ticket = tl.atomic_add(counter, 1)

    firsts = np.zeros(64, np.int32)
    take_tickets[(16, 4)](np.zeros(1, np.int32), firsts)
    assert firsts.tolist() == list(range(0, 64000, 1000))


def test_programs_that_wait_for_later_ones_finish(capsys):
    @triton.jit
    def meet(arrived):
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < tl.num_programs(0):
            pass
        print("past", tl.program_id(0))

    meet[(4,)](np.zeros(1, np.int32))
    assert sorted(capsys.readouterr().out.splitlines()) == [f"past {pid}" for pid in range(4)]


def test_a_failure_to_print_ends_the_launch_with_that_error(monkeypatch):
    @triton.jit
    def mark(out):
        print("marking")
        tl.store(out, 1)

    closed, out = io.StringIO(), np.zeros(1, np.int32)
    closed.close()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", closed)
        with pytest.raises(ValueError, match="closed file"):
            mark[(1,)](out)
    assert out[0] == 0


def test_a_compiled_kernel_prints_too(capsys):
    @triton.jit
    def count(n):
        print(n + tl.arange(0, 2))

    count.warmup(5, grid=(1,))[(1, 1, 1)](7)
    assert capsys.readouterr().out == "[7 8]\n"


def test_static_print_speaks_once_beside_a_breakpoint(capsys, monkeypatch):
    @triton.jit
    def stop():
        tl.static_print("compiling")
        breakpoint()

    monkeypatch.setenv("TILEWRIGHT_BREAK_PROGRAM", "(0, 1)")
    stop[(2,)]()
    assert capsys.readouterr().out == "compiling\n"
    monkeypatch.setenv("TILEWRIGHT_BREAK_PROGRAM", "third")
    with pytest.raises(ValueError, match="must be 'all' or a program"):
        stop[(2,)]()


def test_a_breakpoint_needs_the_variable(monkeypatch):
    @triton.jit
    def stop():
        breakpoint()

    monkeypatch.delenv("TRITON_INTERPRET")
    with pytest.raises(triton.CompilationError, match="only under TRITON_INTERPRET=1"):
        stop[(1,)]()


@pytest.mark.big
def test_the_profiler_lists_an_interpreted_launch(capsys):
    @triton.jit
    def greet():
        print("hello")

    with tilewright.profile() as profile:
        greet[(2,)]()
    assert capsys.readouterr().out == "hello\nhello\n"
    assert [(row.name, row.calls) for row in profile.rows] == [("greet", 1)]
