"""Breakpoints under TRITON_INTERPRET=1, with the real pdb reading its commands from a pipe."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu_only

KERNELS = Path(__file__).with_name("debugged_kernels.py")
WALKED = "out: [13, 14, 15, 16, 49, 50, 51, 52, 85, 86, 87, 88]"


def line_of(text):
    lines = KERNELS.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture
def debug(run_python, monkeypatch):
    """Gives what came before the first prompt, and then what followed each command."""
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)

    def run(case, *commands, status=0, **variables):
        typed = "".join(f"{command}\n" for command in commands)
        done = run_python(KERNELS, case, stdin=typed, **{"TRITON_INTERPRET": 1, **variables})
        assert done.returncode == status, done.stderr
        return [part.strip() for part in (done.stdout + done.stderr).split("(Pdb) ")]

    return run


def test_a_stop_shows_the_chosen_programs_variables(debug):
    answers = {
        "p value": "array([4., 5., 6., 7.], dtype=float32)",
        "p int(pid), BLOCK, SCALE": "(1, 4, 10)",
        "p source": "x + [4 5 6 7]",
        "p source.argument, source.offsets.tolist()": "('x', [4, 5, 6, 7])",
        "p brief.tolist(), tiny.tolist()": "([4.0, 5.0, 6.0, 7.0], [4.0, 5.0, 6.0, 7.0])",
        "value[0] = 1": "*** ValueError: assignment destination is read-only",
        "p total": "*** NameError: name 'total' is not defined",
        "launch(busy)": "out: [64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0]",
        "continue": WALKED,
    }
    first, listing, *rest = debug("walk", "list", *answers, TILEWRIGHT_BREAK_PROGRAM=1)
    assert first.splitlines() == [
        "walk: stopped in program (1, 0, 0)",
        f"> {KERNELS}({line_of('breakpoint()')})walk()",
        "-> breakpoint()",
    ]
    assert f"{line_of('breakpoint()')}  ->\t    breakpoint()" in listing
    assert rest == list(answers.values())


def test_stepping_follows_statements_loops_and_calls(debug):
    commands = ["n", "n", "n", "step", "n", "p moved", "return", "p int(trip)", "n", "p value", "n"]
    shown = [part.splitlines()[-1] for part in debug("walk", *commands)]
    assert shown == [
        "-> breakpoint()",
        "-> total = tl.reduce(value, 0, add_pair)",
        "-> for trip in range(2):",
        "-> value = shift(value, trip + total)",
        "-> moved = tile + amount",
        "-> return moved",
        "array([6., 7., 8., 9.], dtype=float32)",
        "-> value = shift(value, trip + total)",
        "1",
        "-> tl.store(out + at, value)",
        "array([13., 14., 15., 16.], dtype=float32)",
        WALKED,
    ]


def test_a_called_function_stops_below_its_caller_and_quit_ends_the_launch(debug):
    commands = ["c", "where", "p doubled.tolist()", "up", "p at.tolist()", "quit"]
    shown = debug("outer", *commands, status=1, TILEWRIGHT_BREAK_PROGRAM="all")
    places = [line.rpartition(")")[0] for line in shown[2].splitlines() if "->" not in line]
    assert [place.rpartition(")")[2] for place in places] == [
        "<module>(",
        "launch(",
        "outer(",
        "inner(",
    ]
    assert shown[3] == "[8.0, 10.0, 12.0, 14.0]"
    assert shown[5] == "[4, 5, 6, 7]"
    assert shown[6].startswith("out: [0, 2, 4, 6, 0, 0, 0, 0, 0, 0, 0, 0]")
    assert shown[6].endswith("BdbQuit")


def test_a_run_time_condition_chooses_the_program(debug):
    shown = debug("guarded", "p moving", "p block.base, int(block.offsets[0])", "c")
    assert shown[0].startswith("guarded: stopped in program (2, 0, 0)")
    assert shown[1:] == ["x + [6 7 8 9]", "(x + 0, 8)", f"out: {list(range(12))}"]


@pytest.mark.big
def test_pdbs_own_breakpoints_stop_the_same_program(debug):
    line = line_of("moved = tile + amount")
    shown = debug("walk", f"break {line}, amount > 6", "c", "p float(amount)", "c")
    assert shown[2].endswith("-> moved = tile + amount")
    assert shown[3:] == ["7.0", WALKED]


@pytest.mark.big
def test_display_follows_a_variable_from_step_to_step(debug):
    shown = debug("walk", "display value.tolist()", f"until {line_of('out + at, value')}", "c")
    assert "display value.tolist(): [13.0, 14.0, 15.0, 16.0]" in shown[2]


@pytest.mark.big
def test_pythonbreakpoint_turns_stops_off_or_replaces_pdb(debug):
    assert debug("walk", PYTHONBREAKPOINT=0) == [WALKED]
    assert debug("walk", PYTHONBREAKPOINT=0, TRITON_INTERPRET=0) == [WALKED]
    assert debug("walk", PYTHONBREAKPOINT="__main__.hook") == [
        f"hook: walk [0. 1. 2. 3.]\n{WALKED}"
    ]


@pytest.mark.big
def test_autotuning_stops_only_in_the_real_launch(debug):
    assert "".join(debug("tuned", "c")).count("stopped in program") == 1


@pytest.mark.big
def test_pytest_lifts_its_capture_for_a_stop(run_python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        f"import sys\nsys.path.append({str(KERNELS.parent)!r})\nimport debugged_kernels as k\n"
        "def test_it():\n    k.launch(k.outer)\n"
    )
    done = run_python("-m", "pytest", stdin="n\np doubled\nc\n", TRITON_INTERPRET=1)
    assert "-> return doubled" in done.stdout
    assert "array([0., 2., 4., 6.], dtype=float32)" in done.stdout
    assert "1 passed" in done.stdout
