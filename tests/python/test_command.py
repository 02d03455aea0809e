"""`python -m tilewright` is compared with `python` itself, on the same programs."""

import py_compile
import sys
import zipapp

import pytest

pytestmark = pytest.mark.cpu_only

DESCRIBE = """\
import atexit, sys
print(sys.argv, sys.path[0], __name__, __package__, __spec__ and __spec__.name)
print(globals().get("__file__"), sorted(globals()), type(__builtins__))
atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
"""
WHOSE_TRITON = "import triton.language as tl; print(tl.__name__)"


def outcome(process):
    return process.returncode, process.stdout, process.stderr


@pytest.fixture
def programs(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__main__.py").write_text(DESCRIBE)
    (tmp_path / "package/app.py").write_text(DESCRIBE)
    (tmp_path / "link.py").symlink_to("package/app.py")
    zipapp.create_archive(tmp_path / "package", tmp_path / "app.pyz")
    py_compile.compile(tmp_path / "package/app.py", tmp_path / "app.pyc")
    (tmp_path / "raises.py").write_text("def f():\n    1 / 0\nf()\n")
    (tmp_path / "unparsable.py").write_text("def f(:\n")
    (tmp_path / "latin.py").write_bytes(b"# coding: latin-1\nprint(ord('\xe9'))\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["package/app.py", "--help", "-m", "a b"],
        ["--", "link.py"],
        ["package", "x"],
        ["app.pyz"],
        ["app.pyc"],
        ["latin.py"],
        ["-m", "package.app", "--version"],
        ["-mpackage"],
        ["-m", "absent"],
        ["-c", DESCRIBE, "x"],
        ["raises.py"],
        ["-m", "raises"],
        ["unparsable.py"],
        ["-c", "raise SystemExit(7)"],
        ["-c", "raise SystemExit('text')"],
        ["-c", "raise KeyboardInterrupt"],
        ["-c", "import sys; sys.excepthook = lambda *a: print(a[2].tb_next); 1 / 0"],
    ],
    ids=lambda arguments: " ".join(arguments)[:30],
)
def test_behaves_as_python_does(run_python, programs, arguments):
    assert outcome(run_python("-m", "tilewright", *arguments)) == outcome(run_python(*arguments))


def test_safe_path_is_honoured(run_python):
    code = "import sys; print('' in sys.path)"
    assert run_python("-P", "-m", "tilewright", "-c", code).stdout == "False\n"


def test_reads_standard_input(run_python):
    assert run_python("-m", "tilewright", "-", stdin=WHOSE_TRITON).stdout == "tilewright.language\n"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "name a program"),
        (["-m"], "-m needs an argument"),
        (["--fast"], "unknown option --fast"),
        (["absent.py"], "can't open file"),
    ],
)
def test_misuse_is_explained(run_python, arguments, complaint):
    process = run_python("-m", "tilewright", *arguments)
    assert process.returncode == 2
    assert complaint in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(("option", "start"), [("--help", "usage:"), ("--version", "Tilewright ")])
def test_describes_itself(run_python, option, start):
    process = run_python("-m", "tilewright", option)
    assert process.returncode == 0
    assert process.stdout.startswith(start)


def starting(code, python=sys.executable):
    return f"import subprocess; subprocess.run([{str(python)!r}, '-c', {code!r}], check=True)"


def test_children_and_grandchildren_stand_in(run_python):
    process = run_python("-m", "tilewright", "-c", starting(starting(WHOSE_TRITON)))
    assert outcome(process) == (0, "tilewright.language\n", "")


def test_children_load_nothing_until_asked(run_python):
    code = (
        "import importlib.util, sys\n"
        "print(bool(importlib.util.find_spec('triton')), 'tilewright' in sys.modules)"
    )
    assert run_python("-m", "tilewright", "-c", starting(code)).stdout == "True False\n"


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_multiprocessing_workers_stand_in(run_python, tmp_path, method):
    (tmp_path / "app.py").write_text(
        "import multiprocessing, triton\n"
        "def whose():\n"
        "    return triton.__name__\n"
        "if __name__ == '__main__':\n"
        f"    with multiprocessing.get_context({method!r}).Pool(1) as pool:\n"
        "        print(pool.apply(whose))\n"
    )
    assert outcome(run_python("-m", "tilewright", "app.py")) == (0, "tilewright\n", "")


def test_the_users_sitecustomize_still_runs(run_python, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('theirs'); MARK = 1")
    code = (
        f"import os; os.environ['PYTHONPATH'] += os.pathsep + {str(tmp_path / 'site')!r}\n"
        + starting(f"import sitecustomize; print(sitecustomize.MARK); {WHOSE_TRITON}")
    )
    process = run_python("-m", "tilewright", "-c", code)
    assert outcome(process) == (0, "theirs\n1\ntilewright.language\n", "")


def test_a_python_without_tilewright_is_unharmed(run_python, tmp_path):
    assert run_python("-m", "venv", "--without-pip", "other").returncode == 0
    (tmp_path / "triton.py").write_text("print('its own triton')")
    code = (
        "import os; os.environ['PYTHONPATH'] = os.environ['PYTHONPATH'].split(os.pathsep)[0]\n"
        + starting("import triton", tmp_path / "other/bin/python")
    )
    assert outcome(run_python("-m", "tilewright", "-c", code)) == (0, "its own triton\n", "")
