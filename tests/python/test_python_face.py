"""The names and classes that host code uses outside kernels."""

import pickle

import numpy as np
import pytest
import torch

import tilewright as triton
import tilewright.language as tl


def test_import_loads_no_large_library(run_python):
    heavy = {"numpy", "torch", "inspect", "ast", "dataclasses", "tilewright.testing"}
    result = run_python("-c", f"import sys, tilewright; print(*{heavy} & set(sys.modules))")
    assert result.stdout == "\n", result.stderr


def test_driver_is_the_object_whichever_import_comes_first(run_python):
    code = "import tilewright.runtime.driver; print(tilewright.runtime.driver.active is not None)"
    assert run_python("-c", code).stdout == "True\n"


@pytest.mark.parametrize("x", [-5, 0, 1, 7, 8, 9, 2**62, 2**63 - 1, 2**70])
def test_cdiv(x):
    for y in (1, 4, 2**62):
        assert triton.cdiv(x, y) == triton.cdiv(x=tl.constexpr(x), y=y) == -(-x // y)


def test_next_power_of_2():
    inputs = (-3, 0, 1, 2, 3, 1000, 1024, 2**61 + 1, 2**62 + 1)
    expected = [0, 0, 1, 2, 4, 1024, 1024, 2**62, 2**63]
    assert [triton.next_power_of_2(n) for n in inputs] == expected
    assert triton.next_power_of_2(np.int64(5)) == triton.next_power_of_2(torch.tensor(5)) == 8


def test_torch_compile_traces_through_the_integer_functions():
    def scale(x):
        return x * triton.cdiv(len(x), 4) * triton.next_power_of_2(len(x))

    assert torch.compile(scale, backend="eager", fullgraph=True)(torch.ones(9))[0] == 48


@pytest.mark.parametrize(
    "value",
    [
        tl.bfloat16,
        tl.pointer_type(tl.int8, const=True),
        tl.block_type(tl.float32, [2, 4]),
        tl.constexpr(3),
        tl.PropagateNan.ALL,
        tl.load,
        triton.cdiv,
    ],
)
def test_values_pickle(value):
    restored = pickle.loads(pickle.dumps(value))
    assert restored == value and hash(restored) == hash(value)


def test_dtypes():
    assert (str(tl.float16), repr(tl.float16)) == ("fp16", "triton.language.float16")
    assert tl.float8e5.is_fp8() and tl.bfloat16.is_bf16() and not tl.bfloat16.is_fp16()
    assert tl.int1.is_bool() and tl.int1.is_int_unsigned() and tl.int1.primitive_bitwidth == 1
    assert (tl.int8.get_int_min_value(), tl.uint8.get_int_max_value()) == (-128, 255)
    assert tl.str_to_ty("*kfp32", None) == tl.pointer_type(tl.float32, const=True) != tl.float32
    assert tl.core.get_int_dtype(16, signed=False) == tl.uint16
    with pytest.raises(ValueError, match="no dtype 'float'"):
        tl.dtype("float")


def test_constexpr_acts_as_its_value():
    seven = tl.constexpr(7)
    assert (seven // 2).value == 3 and (10 - seven).value == 3 and (-seven).value == -7
    assert seven > 6 and list(range(tl.constexpr(2))) == [0, 1]
    assert tl.constexpr(seven).value == 7


def test_kernel_functions_refuse_to_run_outside_kernels():
    with pytest.raises(ValueError, match=r"tl\.arange can only be called inside a kernel"):
        tl.arange(0, 4)
    assert tl.math.exp is tl.exp is tl.core.exp
    assert tl.extra.cuda.libdevice.tanh is tl.extra.libdevice.tanh


def test_what_a_kernel_says_of_itself():
    @triton.jit(do_not_specialize=["n"])
    def kernel(x: tl.const, n: tl.int64, BLOCK: "tl.constexpr" = 4):
        """Does nothing."""

    assert (kernel.__name__, kernel.__doc__) == ("kernel", "Does nothing.")
    assert kernel.src.startswith("def kernel(") and kernel.parse().body[0].name == "kernel"
    assert (kernel.arg_names, kernel.constexprs) == (["x", "n", "BLOCK"], [2])
    x, n, block = kernel.params
    assert x.is_const and n.do_not_specialize and n.annotation_type == "i64" and block.default == 4
    with pytest.raises(RuntimeError, match=r"kernel\[grid\]"):
        kernel()


def test_jit_needs_a_def_in_a_file():
    scope = {}
    exec("def lost(): pass".replace("lost", "kernel"), scope)
    with pytest.raises(ValueError, match="defined in a Python file"):
        triton.jit(scope["kernel"])
    with pytest.raises(TypeError, match="written with `def`"):
        triton.jit(3)
