import importlib
import importlib.util
import pkgutil
import sys

import pytest

import tilewright

pytestmark = pytest.mark.cpu_only

MODULES = [
    module.name.removeprefix("tilewright")
    for module in pkgutil.walk_packages(tilewright.__path__, "tilewright.")
    if not module.name.endswith(".gluon")  # exists to refuse its import
]


@pytest.mark.parametrize("suffix", ["", *MODULES])
def test_both_names_give_one_module(suffix):
    assert importlib.util.find_spec(f"triton{suffix}") is not None
    module = importlib.import_module(f"triton{suffix}")
    assert module is sys.modules[f"tilewright{suffix}"]
    assert module.__name__ == module.__spec__.name == f"tilewright{suffix}"


def test_a_missing_submodule_is_not_taken_from_real_triton():
    assert importlib.util.find_spec("triton._C") is None
    with pytest.raises(ModuleNotFoundError, match=r"triton\._C"):
        importlib.import_module("triton._C.libtriton")


@pytest.mark.parametrize(
    "first",
    [
        "import triton",
        "import triton.runtime.driver",
        "import tilewright.runtime.driver",
        "import triton.runtime.autotuner",
    ],
)
def test_driver_is_the_object_in_any_order_of_import(run_python, first):
    code = (
        f"{first}; import triton.runtime.driver\n"
        "print(triton.runtime.driver.active.get_current_target().backend)"
    )
    assert run_python("-m", "tilewright", "-c", code).stdout == "cpu\n"


def test_installing_twice_changes_nothing():
    finders = list(sys.meta_path)
    tilewright.install()
    assert sys.meta_path == finders


def test_installing_too_late_is_explained(run_python):
    process = run_python("-c", "import triton, tilewright; tilewright.install()")
    assert "RuntimeError: cannot stand in for Triton: it is already imported" in process.stderr


def test_importing_us_leaves_triton_and_heavy_libraries_alone(run_python):
    code = (
        "import sys, tilewright.testing, tilewright.runtime.autotuner\n"
        "print({'triton', 'torch', 'numpy'} & sys.modules.keys())\n"
        "import triton; print(triton.__name__)"
    )
    assert run_python("-c", code).stdout == "set()\ntriton\n"


BOTH_COMPILERS = """\
import numpy as np
import {}, {}
import tilewright.language
from triton.backends.compiler import GPUTarget

@triton.jit
def theirs(p, VALUE: triton.language.constexpr):
    triton.language.store(p, VALUE)

@tilewright.jit
def ours(p, VALUE: tilewright.language.constexpr):
    tilewright.language.store(p, VALUE)

x = np.zeros(1, np.int32)
for value in (3, 4):
    source = triton.compiler.ASTSource(theirs, dict(p="*i32", VALUE="constexpr"), dict(VALUE=value))
    assert "st.global" in triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"]
    ours[(1,)](x, value)
    print(x[0])
"""


@pytest.mark.parametrize("order", [("triton", "tilewright"), ("tilewright", "triton")])
def test_our_llvm_and_real_tritons_take_turns(run_python, tmp_path, order):
    (tmp_path / "app.py").write_text(BOTH_COMPILERS.format(*order))
    process = run_python("app.py", TRITON_CACHE_DIR=tmp_path, TILEWRIGHT_CACHE_DIR=tmp_path)
    assert process.stdout == "3\n4\n", process.stderr
