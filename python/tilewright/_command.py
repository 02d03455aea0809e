"""Runs a program just as `python` would, with Tilewright standing in for Triton."""

import builtins
import importlib.machinery
import marshal
import os
import pkgutil
import runpy
import signal
import sys
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType, TracebackType
from typing import Any, NoReturn

from . import __version__, _native, _standin, tilewright_version

_USAGE = """\
usage: python -m tilewright [--cuda-as-cpu] [--profile[=FOLDER]] FILE [ARGUMENT ...]
       python -m tilewright [--cuda-as-cpu] [--profile[=FOLDER]] -m MODULE [ARGUMENT ...]
       python -m tilewright [--cuda-as-cpu] [--profile[=FOLDER]] -c CODE [ARGUMENT ...]
       python -m tilewright COMMAND [OPTION ...]
       python -m tilewright --help | --version"""

_COMMANDS = _native.commands()
_COMMAND_LINES = "\n".join(f"  {name:<9} {summary}" for name, summary in _COMMANDS.items())

_HELP = f"""\
{_USAGE}

Runs a Python program with `import triton` giving Tilewright, in its child processes too.
FILE is a script, a folder or zip file with a __main__.py, or - for standard input.
Options for Python itself go first: python -u -m tilewright app.py

commands, each with its own --help:
{_COMMAND_LINES}

options:
  --cuda-as-cpu         PyTorch's "cuda" device means the CPU
  --profile[=FOLDER]    print a profile on exit; FOLDER also gets a trace, a plot and a report

environment:
  TILEWRIGHT_CACHE_DIR  where compiled kernels are kept (default: ~/.cache/tilewright)
  TILEWRIGHT_DUMP       a folder that receives every stage of each compilation
  TILEWRIGHT_PERF_MAP   if 1, `perf` names the kernels"""

_COMPILED_HEADER_SIZE = 16


def _refuse(problem: str) -> NoReturn:
    print(f"tilewright: {problem}", file=sys.stderr)
    raise SystemExit(2)


def _become_main(argv: list[str], first_path: str | None) -> dict[str, Any]:
    """Sets the process up as Python would for the program, and returns the program's globals."""
    _standin.install()
    _standin.extend_to_children()
    sys.argv = argv
    if not sys.flags.safe_path:
        del sys.path[0]
        if first_path is not None:
            sys.path.insert(0, first_path)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(
        __builtins__=builtins, __annotations__={}, __loader__=importlib.machinery.BuiltinImporter
    )
    return vars(module)


def _run_as_main(module: str, *, names_program: bool) -> None:
    # The function that Python itself calls. run_module would discard __main__ on returning.
    runpy._run_module_as_main(module, names_program)  # type: ignore[attr-defined]


def _run_module(module: str, arguments: list[str]) -> None:
    _become_main(["-m", *arguments], os.getcwd())
    _run_as_main(module, names_program=True)


def _run_text(text: str | bytes, label: str, argv: list[str]) -> None:
    namespace = _become_main(argv, "")
    exec(compile(text, label, "exec", dont_inherit=True), namespace)


def _read_program(path: str) -> CodeType:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        _refuse(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}")
    if content.startswith(MAGIC_NUMBER):
        code: CodeType = marshal.loads(content[_COMPILED_HEADER_SIZE:])
        return code
    return compile(content, path, "exec", dont_inherit=True)


def _run_path(argv: list[str]) -> None:
    path = argv[0] if os.path.isabs(argv[0]) else os.path.join(os.getcwd(), argv[0])
    if pkgutil.get_importer(path) is not None:
        _become_main(argv, None)
        sys.path.insert(0, path)
        _run_as_main("__main__", names_program=False)
        return
    namespace = _become_main(argv, os.path.dirname(os.path.realpath(path)))
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    namespace.update(__file__=path, __cached__=None, __loader__=loader)
    exec(_read_program(path), namespace)


def _run_command(arguments: list[str]) -> NoReturn:
    # Python would put an interrupt off until the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = tuple(os.fsencode(argument) for argument in arguments)
    raise SystemExit(_native.run_command(os.fsencode(_native.__file__), words))


def _start_profile(option: str) -> None:
    from ._profile_command import profile_until_exit

    _, has_folder, folder = option.partition("=")
    if has_folder and not folder:
        _refuse("--profile= needs a folder")
    try:
        profile_until_exit(folder or None)
    except OSError as error:
        _refuse(f"cannot make the folder {folder!r} for the profile: {error.strerror}")


def _take_options(arguments: list[str]) -> list[str]:
    profile = None
    while arguments:
        if arguments[0] == "--cuda-as-cpu":
            _standin.adapt_torch(cuda_as_cpu=True)
            os.environ[_standin.CUDA_AS_CPU_VARIABLE] = "1"
        elif arguments[0].partition("=")[0] == "--profile":
            profile = arguments[0]
        else:
            break
        arguments = arguments[1:]
    if profile and arguments:
        _start_profile(profile)
    return arguments


def _dispatch(arguments: list[str]) -> None:
    arguments = _take_options(arguments)
    if arguments[:1] == ["--"] and arguments[1:]:
        _run_path(arguments[1:])
        return
    if not arguments:
        _refuse(f"name a program to run\n{_USAGE}")
    first, *rest = arguments
    if first in ("-h", "--help"):
        print(_HELP)
    elif first in ("-V", "--version"):
        print(f"Tilewright {tilewright_version} (Triton API {__version__})")
    elif first in _COMMANDS:
        _run_command(arguments)
    elif first.startswith(("-m", "-c")):
        option, attached = first[:2], first[2:]
        if not attached and not rest:
            _refuse(f"{option} needs an argument\n{_USAGE}")
        value = attached or rest.pop(0)
        if option == "-m":
            _run_module(value, rest)
        else:
            _run_text(value, "<string>", ["-c", *rest])
    elif first == "-":
        _run_text(sys.stdin.buffer.read(), "<stdin>", arguments)
    elif first.startswith("-"):
        _refuse(f"unknown option {first}; Python's own options go before -m tilewright\n{_USAGE}")
    else:
        _run_path(arguments)


def _hide_own_frames(failure: BaseException) -> None:
    """Shortens the traceback that Python is about to print, leaving it the exit status to set."""
    frames = failure.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    report = sys.excepthook

    def report_shortened(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        sys.excepthook = report
        if error is failure:
            error.__traceback__ = traceback = frames
        report(kind, error, traceback)

    sys.excepthook = report_shortened


def main() -> None:
    try:
        _dispatch(sys.argv[1:])
    except SystemExit:
        raise
    except BaseException as failure:
        _hide_own_frames(failure)
        raise
