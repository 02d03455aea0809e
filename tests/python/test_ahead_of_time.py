"""`tilewright compile`, `flags` and `doctor`, and C programs built with them."""

import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tilewright

pytestmark = pytest.mark.cpu_only

PACKAGE_HOME = str(Path(tilewright.__file__).parent.parent)
ON_X86 = platform.machine() == "x86_64"

KERNELS = """\
import argparse
import torch
import triton
import triton.language as T
from triton import jit as compiled

SCALE = T.constexpr(3)
DEVICE = torch.device("cuda")

@compiled
def größer(x):
    return x * SCALE

@triton.autotune(configs=[triton.Config({"BLOCK": b}) for b in (8, 16)], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % 2 == 0})
@triton.jit
def scale(source, target, n, BLOCK: T.constexpr, EVEN: T.constexpr = False):
    at = T.program_id(0) * BLOCK + T.arange(0, BLOCK)
    T.store(target + at, größer(T.load(source + at, at < n)), at < n)

if __name__ == "__main__":
    raise SystemExit(argparse.ArgumentParser().parse_args())
"""
SCALE = ["k.py", "-k", "scale", "-s", "*i32:16, *i32, i32:1, BLOCK=256"]


def run(*words, env=None, **options):
    env = {**os.environ, "PYTHONPATH": PACKAGE_HOME, **(env or {})}
    return subprocess.run(words, capture_output=True, encoding="utf-8", env=env, **options)


def command(*words, **options):
    return run(sys.executable, "-m", "tilewright", *words, **options)


def output_of(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def flags():
    return shlex.split(output_of(command("flags")))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.py").write_text(KERNELS, encoding="utf-8")
    return tmp_path


@pytest.fixture
def build(flags):
    def build_program(body, name, compiler=("cc", "-std=c11")):
        Path("main.c").write_text(
            f'#include "{name}.h"\n#include "{name}.h"\n#include <stdio.h>\n'
            "#define TRY(call) if ((call) != TW_OK) return puts(tw_last_error()->message), 3\n"
            f"int main(void) {{\n{body}\n}}\n"
        )
        strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        return run(*compiler, *strict, "main.c", f"{name}.o", *flags)

    return build_program


SCALE_IN_PLACE = """
    static int32_t a[1000];
    for (int i = 0; i < 1000; i++) a[i] = i;
    TRY(launch_scale(999 / launch_scale_BLOCK + 1, 1, 1, a, a, 999));
    printf("%d %d %d", a[1], a[998], a[999]);"""


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11")])
def test_an_object_links_into_a_program(build, compiler):
    output_of(command("compile", *SCALE))
    output_of(build(SCALE_IN_PLACE, "scale", compiler))
    assert output_of(run("./a.out")) == "3 2994 999"


def test_overlapping_arguments_are_right(build):
    output_of(command("compile", *SCALE))
    body = """
        static int32_t a[300];
        for (int i = 0; i < 300; i++) a[i] = i;
        TRY(launch_scale(1, 1, 1, a, a + 5, 256));
        for (int i = 0; i < 300; i++) printf("%d ", a[i]);"""
    output_of(build(body, "scale"))
    expected = [*range(5), *range(0, 3 * 256, 3), *range(261, 300)]
    assert [int(word) for word in output_of(run("./a.out")).split()] == expected


def test_every_kind_of_argument_arrives(build):
    Path("k.py").write_text("""\
def mix(out, flag, small, big, half, brain, real, wide, pair, halves, absent, KIND: tl.constexpr):
    tl.static_assert(absent is None and KIND == tl.float16 and pair[1][0] == -7)
    values = (flag, small, big >> 60, half, brain, real, wide, pair[0], tl.load(halves))
    for i in tl.static_range(9):
        tl.store(out + i, values[i].to(tl.float64))
""")
    signature = "*fp64, i1, i8, u64, fp16, bf16, fp32, fp64, (i16, (-7,)), *kfp16, None, fp16"
    output_of(command("compile", "k.py", "-k", "mix", "-s", signature, "--no-overlap"))
    body = """
        double out[9];
        const uint16_t two = 0x4000;
        TRY(launch_mix(1, 1, 1, out, true, -3, UINT64_MAX, 1.5F, -2.5F, 0.25F, 1e100, -300, &two));
        for (int i = 0; i < 9; i++) printf("%g ", out[i]);"""
    output_of(build(body, "mix"))
    assert output_of(run("./a.out")) == "1 -3 15 1.5 -2.5 0.25 1e+100 -300 2 "


def test_names_and_strings_stay_text_in_the_header(build):
    Path("k.py").write_text(
        "def größe(int, ü, NULL, grid_x, NOTE: tl.constexpr):\n"
        "    tl.store(int, ü + NULL + grid_x + len(NOTE))\n",
        encoding="utf-8",
    )
    note = "*/ #error /* ??/\n\\"
    signature = f"*i32, i32, i32, i32, NOTE='{note}'"
    output_of(command("compile", "k.py", "-k", "größe", "-s", signature, "-o", "odd.o"))
    body = 'int32_t n; TRY(launch_gr_c3_b6_c3_9fe(1, 1, 1, &n, 100, 200, 400)); printf("%d", n);'
    output_of(build(body, "odd"))
    assert output_of(run("./a.out")) == str(700 + len(note))


def test_a_launcher_reports_faults_and_bad_grids(build):
    Path("k.py").write_text("def f():\n    tl.device_assert(tl.program_id(0) < 2, 'too far')\n")
    output_of(command("compile", "k.py", "-k", "f", "-s", "debug=True", "--launcher", "go"))
    body = """
        TRY(go(2, 1, 1));
        if (go(-1, 1, 1) != TW_ERROR_VALUE || go(1LL << 32, 1, 1) != TW_ERROR_VALUE) return 1;
        TRY(go(3, 1, 1));"""
    output_of(build(body, "f"))
    result = run("./a.out")
    assert result.returncode == 3
    assert "too far (in program (2, 0, 0) of f)" in result.stdout


def test_a_header_does_not_link_with_an_object_of_another_signature(build):
    output_of(command("compile", *SCALE))
    output_of(command("compile", *SCALE[:-1], "*i32, *i32, i32, 128", "--header", "other.h"))
    assert "launch_scale_code_" in build(SCALE_IN_PLACE, "scale").stderr


@pytest.mark.skipif(not ON_X86, reason="needs two targets of one architecture")
def test_a_processor_that_lacks_the_target_is_refused(build):
    output_of(command("compile", *SCALE, "--target", "avx512"))
    output_of(build(SCALE_IN_PLACE, "scale"))
    result = run("./a.out", env={"TILEWRIGHT_CPU": "x86-64"})
    assert result.returncode == 3
    assert "compiled for avx512, but this processor runs x86-64" in result.stdout


@pytest.mark.parametrize(
    ("target", "machine", "register"), [("avx512", 62, "%zmm"), ("neon", 183, ".4s")]
)
def test_any_target_compiles_anywhere(target, machine, register):
    assert register in output_of(command("compile", *SCALE, "-t", target, "--emit=asm"))
    output_of(command("compile", *SCALE, "-t", target))
    assert Path("scale.o").read_bytes()[18] == machine


def test_text_goes_to_standard_output_or_a_file():
    ir = output_of(command("compile", "-", *SCALE[1:], "--emit", "ir", input=KERNELS))
    assert "store" in ir
    assert "define" not in ir
    assert output_of(command("compile", *SCALE, "--emit", "llvm", "-o", "k.ll")) == ""
    assert "define" in Path("k.ll").read_text()


def test_files_as_editors_save_them():
    expected = output_of(command("compile", *SCALE, "--emit", "ir"))
    saved = KERNELS.replace("    ", "\t").replace("\n", "\r\n").rstrip()
    Path("k.py").write_bytes(saved.encode("utf-8-sig"))
    assert output_of(command("compile", *SCALE, "--emit", "ir")) == expected


HELPERS = {
    "pack/__init__.py": "from .sizes import *\nfrom . import maths\n",
    "pack/sizes.py": "WIDE = 5\nDOUBLE = WIDE * 2\n",
    "pack/other.py": "WIDE = 6\n",
    "pack/broken.py": "def (\n",
    "pack/maths.py": "import triton\nfrom pack import broken, WIDE as STEP\n"
    "@triton.jit\ndef grow(x, by=STEP):\n    return x + by\n"
    "def plain(x):\n    return x\n",
    "pack/a/b/__init__.py": "",
}


def compile_with_helpers(path, imports, expression):
    kernel = f"{imports}\nWIDE = 1\n@triton.jit\ndef f():\n    tl.static_print({expression})\n"
    for name, text in {**HELPERS, path: kernel}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return command("compile", path, "-k", "f", "-e", "ir", "-o", os.devnull)


@pytest.mark.parametrize(
    ("path", "imports", "expression"),
    [
        ("k.py", "from pack.maths import grow\nfrom pack import DOUBLE", "grow(DOUBLE)"),
        ("k.py", "import pack", "pack.maths.grow(pack.DOUBLE)"),
        ("pack/a/b/k.py", "from ...maths import *\nimport pack.sizes as s", "grow(s.DOUBLE)"),
    ],
)
def test_kernels_see_the_users_other_files(path, imports, expression):
    assert output_of(compile_with_helpers(path, imports, expression)) == "15\n"


@pytest.mark.parametrize("reader", ["os.environ.get", "os.getenv", "environ.get", "getenv"])
def test_the_environment_chooses_among_definitions(reader, monkeypatch):
    choice = "import os\nfrom os import environ, getenv\nSTEP = 1\n"
    choice += f"if {reader}('KERNEL_FAST', '0') == '1':\n    STEP = 2"
    monkeypatch.delenv("KERNEL_FAST", raising=False)
    assert output_of(compile_with_helpers("k.py", choice, "STEP")) == "1\n"
    monkeypatch.setenv("KERNEL_FAST", "1")
    assert output_of(compile_with_helpers("k.py", choice, "STEP")) == "2\n"


@pytest.mark.parametrize(
    ("imports", "expression", "message"),
    [
        ("from pack.broken import g", "g", "broken.py:1:"),
        ("from pack.maths import plain", "plain(1)", "maths.py) needs Python"),
        ("DOUBLE = 1\nfrom pack import *", "DOUBLE", "more than one meaning"),
        ("from k import X", "X + 1", "needs Python"),
        (
            "if input():\n  from pack.sizes import WIDE as W\n"
            "else:\n  from pack.other import WIDE as W",
            "W",
            "under a condition that needs Python",
        ),
    ],
)
def test_an_import_is_never_guessed(imports, expression, message):
    result = compile_with_helpers("k.py", imports, expression)
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["k.py"], 2, "name a kernel with --kernel"),
        ([*SCALE, "--fast"], 2, "unknown option --fast"),
        ([*SCALE, "--target"], 2, "--target needs a value"),
        ([*SCALE, "--emit", "ptx"], 2, "use ir, llvm, asm or object"),
        ([*SCALE, "-t", "sm_80", "--emit", "object"], 2, "use ir, ptx, cubin or c"),
        ([*SCALE, "-t", "sm_80", "-o", "k.o"], 2, "does not end in .c"),
        ([*SCALE, "-t", "sm_70"], 1, "sm_70 is too old"),
        ([*SCALE, "-t", "sm_80a"], 1, "does not name an NVIDIA chip"),
        ([*SCALE, "--header", "./k.py"], 2, "would replace the source"),
        ([*SCALE, "--header", "./scale.o"], 2, "both the object and its header"),
        ([*SCALE[:-1], "*float"], 2, "'*float' in the signature is neither"),
        ([*SCALE[:-1], "18446744073709551616"], 2, "up to 64 bits"),
        ([*SCALE[:-1], "n=i32, 4"], 2, "needs NAME="),
        ([*SCALE[:-1], "(i32"], 2, "closing parenthesis"),
        ([*SCALE[:-1], "(" * 99], 2, "more than 16 deep"),
        ([*SCALE[:-1], "(1, 2)," * 200], 2, "more than 512 items"),
        (["none.py", *SCALE[1:]], 1, "cannot read 'none.py': No such file"),
        (["k.py", "-k", "shift"], 1, "it has größer, scale"),
        ([*SCALE[:-1], "*i32, *i32, i32"], 1, "missing its argument 'BLOCK'"),
        ([*SCALE[:-1], "i32, *i32, i32, 8"], 1, "k.py:19:"),
        ([*SCALE, "--target", "z80"], 1, "use x86-64, avx2, avx512, neon, sm_80"),
        ([*SCALE, "--launcher", "f();"], 1, "cannot name a C function"),
        ([*SCALE, "--header", "none/k.h"], 1, "cannot write 'none/k.h'"),
        ([*SCALE, "--header", "."], 1, "cannot write '.'"),
    ],
)
def test_a_failure_is_explained_and_changes_no_file(folder, words, status, message):
    Path("scale.o").write_text("older")
    result = command("compile", *words)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    files = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    assert files == {"k.py": KERNELS, "scale.o": "older"}


@pytest.mark.parametrize("name", ["compile", "flags", "doctor"])
def test_every_command_has_help(name):
    assert f"\n  {name} " in output_of(command("--help"))
    assert output_of(command(name, "--help")).startswith(f"usage: tilewright {name}")


def test_a_gpu_gets_ptx_or_a_cubin():
    ptx = output_of(command("compile", *SCALE, "--target", "sm_90a", "--emit", "ptx"))
    assert ".target sm_90a" in ptx
    output_of(command("compile", *SCALE, "--target", "sm_121", "--emit", "cubin"))
    assert Path("scale.cubin").read_bytes().startswith(b"\x7fELF")


def test_only_a_hint_promises_a_multiple_of_16():
    Path("k.py").write_text("def put(out, n=32):\n    tl.store(out, n)\n")
    ir = output_of(
        command("compile", "k.py", "-k", "put", "-s", "*i32:16", "-t", "sm_80", "-e", "front")
    )
    assert ir.count("divisible 16") == 1


def test_the_doctor_finds_nothing_wrong():
    report = output_of(command("doctor", env={"TILEWRIGHT_CACHE_DIR": "cache"}))
    topics = {line.split()[0] for line in report.splitlines() if line}
    assert topics >= {"processor", "threads", "devices", "libraries", "cache"}
    assert "ran and gave the right answer" in report
    assert report.endswith("No problems found.\n")


@pytest.mark.parametrize(
    ("variable", "value", "status", "remedy"),
    [
        ("TILEWRIGHT_CACHE_DIR", "k.py", 0, "set TILEWRIGHT_CACHE_DIR to a folder of your own"),
        ("TILEWRIGHT_CACHE_DIR", "open", 0, "others can write to it"),
        ("TILEWRIGHT_NUM_THREADS", "many", 0, "set it to a positive number"),
        ("TILEWRIGHT_CPU", "neon" if ON_X86 else "avx2", 0, "which this processor lacks"),
        ("TILEWRIGHT_CPU", "z80", 1, "or unset it"),
    ],
)
def test_the_doctor_gives_remedies(variable, value, status, remedy):
    Path("open/tilewright-kernels").mkdir(parents=True)
    Path("open/tilewright-kernels").chmod(0o777)
    result = command("doctor", env={variable: value})
    assert result.returncode == status
    assert remedy in result.stdout
