"""Grids, keywords, hooks, subclasses, and launching what `run`, `warmup` and `compile` return."""

import copy
import pickle
import sys

import numpy as np
import pytest
import torch

import tilewright as triton
import tilewright.language as tl
from tilewright.backends.compiler import GPUTarget
from tilewright.compiler import ASTSource, CompiledKernel


@triton.jit
def fill(out, value, count, BLOCK: tl.constexpr = 4):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, value, i < count)


@triton.jit
def shift(source, target, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(target + i, tl.load(source + i))


@pytest.fixture
def out():
    return np.zeros(8, np.int32)


@pytest.mark.parametrize(
    "grid",
    [
        (2,),
        [2, 1],
        (2, 1, 1),
        (np.int64(2),),
        (torch.tensor(2),),
        (tl.constexpr(2),),
        torch.Size([2]),
        lambda meta: (triton.cdiv(meta["count"], meta["BLOCK"]),),
    ],
)
def test_kinds_of_grid(grid, out):
    fill[grid](out, 7, 6)
    assert out.tolist() == [7] * 6 + [0] * 2


def test_grid_function_sees_every_parameter_in_order_and_no_option(out):
    seen = []
    fill[lambda meta: seen.append(meta) or (1,)](out, count=3, value=5, num_warps=8)
    assert list(seen[0].items()) == [("out", out), ("value", 5), ("count", 3), ("BLOCK", 4)]


def test_addresses_are_read_after_the_grid_function():
    out = torch.zeros(1, dtype=torch.int32)
    fill[lambda meta: (out.resize_(4096).numel() // 4,)](out, 7, 4096)
    assert out.eq(7).all()


@pytest.mark.parametrize("grid", [(0,), (5, 0), (2**31 - 1, 2**31 - 1, 0)])
def test_empty_grid_does_nothing(grid, out):
    fill[grid](out, 7, 8)
    assert not out.any()


@pytest.mark.parametrize(
    ("grid", "error", "text"),
    [
        ((-1,), ValueError, "-1 programs on axis 0"),
        ((1, 2**31), ValueError, "2147483648 programs on axis 1"),
        ((1, 1, 2**70), ValueError, "on axis 2"),
        ((2**31 - 1,) * 3, ValueError, "in all"),
        ((), ValueError, "0 axes"),
        ((1, 1, 1, 1), ValueError, "4 axes"),
        ((2.0,), TypeError, "must be an integer"),
        (2, TypeError, r"such as \(n,\)"),
        (None, TypeError, "the grid is None"),
        (lambda meta: 2, TypeError, "the grid is 2"),
        (lambda meta: meta["absent"], KeyError, "absent"),
    ],
)
def test_bad_grid(grid, error, text, out):
    with pytest.raises(error, match=text):
        fill[grid](out, 7, 8)
    assert not out.any()


@pytest.mark.parametrize(
    ("args", "kwargs", "text"),
    [
        ((7,), {}, r"fill\(\) is missing its argument 'count'"),
        ((7, 8, 4, 0), {}, "takes 4 positional arguments but 5 were given"),
        ((7, 8), {"value": 1}, "multiple values for argument 'value'"),
        ((7, 8), {"BLOK": 4}, "unexpected keyword argument 'BLOK'"),
        ((0,) * 600, {}, "the limit is 512"),
    ],
)
def test_bad_argument_list(args, kwargs, text, out):
    with pytest.raises(TypeError, match=text):
        fill[lambda meta: (meta["count"],)](out, *args, **kwargs)
    assert not out.any()


@pytest.mark.cpu_only
def test_options_of_other_back_ends_change_nothing(out):
    plain = fill[(2,)](out, 7, 8)
    options = {"num_warps": 8, "num_stages": None, "waves_per_eu": 2, "extern_libs": {"a": "b"}}
    assert fill[(2,)](out, 9, 8, **options).hash == plain.hash
    assert out.tolist() == [9] * 8


def test_positional_only_keyword_only_and_variadic_parameters(out):
    @triton.jit
    def kernel(out, /, *rest, LAST: tl.constexpr = 9):
        for i in tl.static_range(len(rest)):
            tl.store(out + i, rest[i])
        tl.store(out + 7, LAST)

    kernel[lambda meta: (len(meta["rest"]) - 2,)](out, 4, 1, 6, LAST=3)
    assert out.tolist() == [4, 1, 6, 0, 0, 0, 0, 3]
    kernel[(1,)](out)
    assert out[7] == 9
    with pytest.raises(TypeError, match="'out' by position only"):
        kernel[(1,)](out=out)


def test_assertions_run_only_in_debug_mode():
    def check(x):
        tl.device_assert(x > 5, "too small")

    triton.jit(check)[(1,)](3)
    with pytest.raises(RuntimeError, match="too small"):
        triton.jit(check)[(1,)](3, debug=True)
    with pytest.raises(RuntimeError, match="too small"):
        triton.jit(debug=True)(check)[(1,)](3)


def test_warm_launch_runs_no_python_code(run_python, tmp_path):
    (tmp_path / "quiet.py").write_text(
        "import sys, numpy, torch, tilewright, tilewright.language as tl\n"
        "@tilewright.jit\n"
        "def kernel(a, b, c, x, T: tl.constexpr, S: tl.constexpr):\n"
        "    tl.store(a, tl.load(b) + tl.load(c) + x)\n"
        "args = numpy.ones(4)[1:], torch.ones(1), torch.nn.Parameter(torch.ones(1)), 2.0\n"
        "frames = []\n"
        "for profiler in None, lambda frame, event, _: frames.append(event):\n"
        "    sys.setprofile(profiler)\n"
        "    kernel[(tilewright.cdiv(3, 4),)](*args, T=tl.float16, S='s', num_warps=4)\n"
        "    sys.setprofile(None)\n"
        "print(frames.count('call'), args[0][0])\n"
    )
    result = run_python("quiet.py")
    assert result.stdout == "0 4.0\n", result.stderr


def test_overridden_run_is_honoured(out, monkeypatch):
    class Doubling(triton.JITFunction):
        def run(self, out, value, *args, **kwargs):
            assert kwargs == {"grid": (1,), "warmup": False, "BLOCK": 2}
            return super().run(out, 2 * value, *args, **kwargs)

    Doubling(fill.fn)[(1,)](out, 7, 8, BLOCK=2)
    assert out[:3].tolist() == [14, 14, 0]

    kernel = triton.jit(fill.fn)
    kernel.run = lambda *args, **kwargs: "on the instance"
    assert kernel[(1,)](out) == "on the instance"
    monkeypatch.setattr(triton.JITFunction, "run", lambda *args, **kwargs: "on the class")
    assert fill[(1,)](out) == "on the class"


def test_pre_run_hook_sees_the_arguments(out):
    kernel = triton.jit(fill.fn)
    seen = []
    kernel.add_pre_run_hook(lambda out, *args, **kwargs: seen.append((out[0], args, kwargs)))
    kernel[(1,)](out, 7, count=8)
    assert seen == [(0, (7,), {"count": 8})]
    assert out[0] == 7


def test_launch_hooks_bracket_the_launch(out, monkeypatch):
    describe = lambda grid, metadata, args: {"size": grid[0] * args["BLOCK"]}  # noqa: E731
    kernel = triton.jit(fill.fn, launch_metadata=describe)
    seen = []
    for name in ("launch_enter_hook", "launch_exit_hook"):
        monkeypatch.setattr(
            triton.knobs.runtime, name, lambda data: seen.append((data.get()["size"], out[0]))
        )
    kernel[lambda meta: (2,)](out, 7, 8, num_warps=2)
    assert seen == [(8, 0), (8, 7)]


@pytest.mark.cpu_only
def test_warmup_compiles_what_the_launch_uses(out):
    kernel = triton.jit(fill.fn)
    compiled = kernel.warmup(torch.int32, 7, 8, grid=(1,))
    assert isinstance(compiled, CompiledKernel)
    assert kernel.warmup(out, 7, 8, grid=(1,)) is compiled
    assert not out.any()
    assert kernel[(1,)](out, 7, 8) is compiled
    assert compiled.name == "fill"
    assert len(bytes.fromhex(compiled.hash)) == 32
    assert compiled.n_regs >= 1 and compiled.metadata.shared >= 1
    assert "define" in compiled.asm["llvm"]
    assert "ptx" not in compiled.asm
    with pytest.raises(TypeError, match="MockTensor"):
        kernel[(1,)](triton.MockTensor(torch.int32), 7, 8)


def test_relaunch_with_or_without_constants(out):
    compiled = fill[(1,)](out, 7, 8)
    compiled[(2, 1, 1)](out, 5, 8, 4)
    assert out.tolist() == [5] * 8
    compiled[(2, 1, 1)](out, 1, 1)
    assert out.tolist() == [1] + [5] * 7
    with pytest.raises(TypeError, match="takes 4 positional arguments, or 3"):
        compiled[(1,)](out)
    with pytest.raises(TypeError, match="holds fp32, but was compiled for i32"):
        compiled[(1,)](out.view(np.float32), 5, 8)
    with pytest.raises(ValueError, match="compiled as the constant 1"):
        fill[(1,)](out, 1, 8)[(1,)](out, 2, 8)


def test_compile_from_a_signature_and_pickle_the_result():
    signature = {"source": "*i32", "target": "*i32", "N": "constexpr"}
    source = ASTSource(shift, signature, {"N": 256}, {(0,): [["tt.divisibility", 16]]})
    options = {"num_warps": 2, "debug": True, "unheard_of": 1}
    compiled = triton.compile(source, target=GPUTarget("cpu", "", 32), options=options)
    assert compiled.src is source and compiled.metadata.num_warps == 2
    for kernel in (compiled, pickle.loads(pickle.dumps(compiled))):
        # The signature says nothing of overlap, so the launch has to notice it.
        x = np.arange(257, dtype=np.int32)
        kernel.run(1, 1, 1, None, kernel.function, None, None, None, None, x, x[1:], 256)
        assert x.tolist() == [0, *range(256)]


def test_bad_signatures():
    with pytest.raises(TypeError, match=r"'target' of shift\(\) needs a type or a constant"):
        triton.compile(ASTSource(shift, {"source": "*i32"}, {"N": 4}))
    with pytest.raises(ValueError, match="no type 'i33'"):
        triton.compile(ASTSource(shift, {"source": "*i33", "target": "*i32"}, {"N": 4}))
    with pytest.raises(TypeError, match="'M' is not the name of a parameter"):
        ASTSource(shift, {}, {"M": 4})
    with pytest.raises(RuntimeError, match="no back end for the target 'hip'"):
        triton.compile(ASTSource(shift, {}), target=GPUTarget("hip", "gfx942", 64))


def test_kernels_pickle_by_name_and_copy(out):
    assert pickle.loads(pickle.dumps(fill)) is fill
    copy.deepcopy(fill)[(1,)](out, 7, 8)
    assert out[0] == 7


def test_error_points_into_the_file(out):
    line = sys._getframe().f_lineno + 4

    @triton.jit
    def kernel(out):
        tl.store(out, absent)  # noqa: F821

    with pytest.raises(triton.CompilationError, match="absent") as caught:
        kernel[(1,)](out)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.file, error.line, error.column) == (__file__, line, 23)
        heading, text, caret = str(error).splitlines()[:3]
        assert heading.startswith(f"{__file__}:{line}:23: ")
        assert text[caret.index("^") :].startswith("absent)")
