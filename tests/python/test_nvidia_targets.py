"""Compiling for NVIDIA chips with no GPU, and running the result in the simulator."""

import pickle
import re

import numpy as np
import pytest
import triton
import triton.language as tl

from nvidia_support import CHIPS, TALL_PRODUCT, compile_for
from snippets import kernel_of

pytestmark = pytest.mark.cpu_only

COPY = "i = tl.arange(0, 512)\ntl.store(y + i, tl.load(x + i, i < n), i < n)"
PRODUCT = """i = tl.arange(0, N)
at = i[:, None] * N + i[None, :]
tl.store(out + at, tl.dot(tl.load(x + at), tl.load(x + N * N + at)))"""


@pytest.fixture(autouse=True)
def default_precision(monkeypatch):
    monkeypatch.delenv("TRITON_F32_DEFAULT", raising=False)


@pytest.fixture
def simulate(monkeypatch):
    """Kernels that are first used after this run in the simulator."""
    monkeypatch.setenv("TILEWRIGHT_SIMULATE", "sm_80")


def copy_kernel():
    return kernel_of(["x", "y", "n"], COPY)


def product_kernel():
    return kernel_of(["x", "out", "N: tl.constexpr"], PRODUCT)


def aligned(count, dtype=np.float32):
    spare = np.zeros(count + 16, dtype)
    return spare[-spare.ctypes.data % 16 // spare.itemsize :][:count]


@triton.jit
def mark(out):
    tl.store(out, 7)


def test_a_compiled_kernel_has_ptx_a_cubin_and_metadata():
    compiled = compile_for(90, product_kernel(), "*fp16 *fp32", {"N": 64}, num_warps=8)
    assert list(compiled.asm) == ["front", "optimised", "layouts", "ptx", "cubin"]
    assert ".target sm_90a" in compiled.asm["ptx"]
    assert compiled.asm["layouts"]
    assert compiled.asm["cubin"].startswith(b"\x7fELF")
    metadata = compiled.metadata
    assert (metadata.name, metadata.num_warps, metadata.target.arch) == ("kernel", 8, 90)
    assert metadata.shared >= 2 * 64 * 64 * 2
    with pytest.raises(KeyError, match="on sm_90 its stages are"):
        compiled.asm["llir"]


def test_attributes_allow_wide_accesses():
    wide, narrow = (compile_for(80, copy_kernel(), "*fp32 *fp32 i32", aligned=a) for a in (1, 0))
    assert re.search(r"ld\.global\S*\.v4", wide.asm["ptx"])
    assert not re.search(r"ld\.global\S*\.v4", narrow.asm["ptx"])


def test_each_option_gives_other_code(monkeypatch):
    kernel = product_kernel()

    def build(chip=80, **options):
        return compile_for(chip, kernel, "*fp32 *fp32", {"N": 32}, **options)

    default = build()
    assert "tf32" in default.asm["ptx"]
    assert build(num_warps=4, num_stages=3, maxnreg=None).hash == default.hash
    others = [build(86), build(num_warps=2), build(num_stages=2), build(maxnreg=64)]
    assert ".maxnreg 64" in others[-1].asm["ptx"]
    monkeypatch.setenv("TRITON_F32_DEFAULT", "ieee")
    others.append(build())
    assert "tf32" not in others[-1].asm["ptx"]
    assert len({compiled.hash for compiled in (default, *others)}) == 6


@pytest.mark.parametrize(
    ("chip", "options", "error", "message"),
    [
        (75, {}, RuntimeError, "sm_75 is too old"),
        ("hopper", {}, ValueError, "'sm_hopper' does not name an NVIDIA chip"),
        (80, {"num_warps": 3}, ValueError, "must be a power of 2"),
        (80, {"num_warps": 2.5}, TypeError, "'num_warps' .* must be an integer"),
        (80, {"num_stages": -1}, ValueError, "'num_stages' must be from 0"),
        (80, {"num_warps": 64}, triton.OutOfResources, "threads.* 2048.* 1024"),
        (80, {"default_dot_input_precision": "fast"}, ValueError, "must be ieee, tf32 or tf32x3"),
    ],
)
def test_bad_targets_and_options_are_refused(chip, options, error, message):
    with pytest.raises(error, match=message):
        compile_for(chip, mark, "*i32", **options)


def test_too_much_shared_memory_is_out_of_resources():
    kernel = kernel_of(["x", "out", "N: tl.constexpr"], TALL_PRODUCT)
    with pytest.raises(triton.OutOfResources) as caught:
        compile_for(86, kernel, "*fp16 *fp32", {"N": 4096}, num_warps=16)
    assert (caught.value.name, caught.value.limit) == ("shared memory", 99 * 1024)
    assert caught.value.required > caught.value.limit


def test_a_pickled_kernel_keeps_its_target():
    compiled = compile_for(103, mark, "*i32", num_warps=2)
    assert pickle.loads(pickle.dumps(compiled)).asm["ptx"] == compiled.asm["ptx"]


def test_the_cpu_has_no_variants_for_what_only_a_gpu_heeds():
    kernel, x, y = copy_kernel(), aligned(40), aligned(40)
    launches = [kernel[(1,)](x, y, 32), kernel[(1,)](x[1:], y, 33, num_warps=3, num_stages=9)]
    assert launches[0].hash == launches[1].hash


@pytest.mark.parametrize("chip", CHIPS)
def test_every_chip_can_be_simulated(monkeypatch, chip):
    monkeypatch.setenv("TILEWRIGHT_SIMULATE", f"sm_{chip}")
    x = np.random.default_rng(chip).integers(-4, 5, (2, 32, 32)).astype(np.float16)
    out = np.zeros((32, 32), np.float32)
    assert product_kernel()[(1,)](x, out, 32).metadata.target.arch == chip
    np.testing.assert_array_equal(out, x[0].astype(np.float32) @ x[1])


@pytest.mark.parametrize(
    ("chip", "ending"),
    [("sm_130", "130 cpu [7]\n"), ("ampere", "is wrong: 'ampere' does not name an NVIDIA chip")],
)
def test_the_variable_takes_any_chip(run_python, tmp_path, chip, ending):
    (tmp_path / "app.py").write_text("""import numpy, triton, triton.language as tl
@triton.jit
def mark(out):
    tl.store(out, 7)
out = numpy.zeros(1, numpy.int32)
chip = mark[(1,)](out).metadata.target.arch
print(chip, triton.runtime.driver.active.get_current_target().backend, out)""")
    process = run_python("-m", "tilewright", "app.py", TILEWRIGHT_SIMULATE=chip)
    assert ending in process.stdout + process.stderr


def test_the_default_precision_is_tf32s(simulate):
    x = np.random.default_rng(0).standard_normal((2, 32, 32)).astype(np.float32)
    out = np.zeros((32, 32), np.float32)
    product_kernel()[(1,)](x, out, 32)
    error = np.abs(out - x[0].astype(np.float64) @ x[1]) / (np.abs(x[0]) @ np.abs(x[1]))
    # Each factor keeps 10 bits of its fraction, and each of the 32 sums keeps 23.
    assert 32 * 2**-23 < error.max() <= 2 * 2**-10 + 32 * 2**-23


def test_multiples_of_16_are_compiled_in_unless_declined(simulate):
    def promises(kernel, *arguments):
        return sorted(index for (index,) in kernel[(1,)](*arguments).src.attrs)

    x, y = aligned(64), aligned(64)
    kernel = copy_kernel()
    assert promises(kernel, x, y, 32) == [0, 1, 2]
    assert promises(kernel, x[1:], y[4:], 33) == [1]
    options = {"do_not_specialize": ["x"], "do_not_specialize_on_alignment": [2]}
    assert promises(triton.jit(**options)(kernel.fn), x, y, 32) == [1]


def test_an_access_past_an_array_is_an_exception_and_no_more(simulate):
    kernel, x, y = copy_kernel(), np.arange(9, dtype=np.float32), np.zeros(10, np.float32)
    with pytest.raises(
        RuntimeError, match=r"(?s)cannot run kernel: the simulator reports.*snippet"
    ):
        kernel[(1,)](x, y, 10)
    kernel[(1,)](x, y, 9)
    assert y.tolist() == [*range(9), 0]


def test_a_pointer_made_from_an_integer_reaches_other_memory(simulate):
    cell = np.zeros(1, np.int32)
    kernel = kernel_of(["table"], "tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), 5)")
    kernel[(1,)](np.array([cell.ctypes.data], np.uint64))
    assert cell == [5]


def test_the_autotuner_checks_each_configuration_and_skips_one_that_does_not_fit(simulate):
    configs = [
        triton.Config({"N": n}, num_warps=warps) for n, warps in [(8192, 16), (16, 1), (16, 2)]
    ]
    tuned = triton.autotune(configs, key=[])(
        kernel_of(["x", "out", "N: tl.constexpr"], TALL_PRODUCT)
    )
    tuned[(1,)](np.ones((16, 16), np.float16), out := np.zeros((16, 16), np.float32))
    assert (out == 16).all()
    assert tuned.best_config is configs[1]
    assert [np.isfinite(tuned.configs_timings[c][0]) for c in configs] == [False, True, True]


def test_stages_are_dumped_and_recompilations_explained(simulate, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("TILEWRIGHT_DUMP", str(tmp_path))
    monkeypatch.setenv("TILEWRIGHT_EXPLAIN", "1")
    kernel, x, y = copy_kernel(), aligned(64), aligned(64)
    kernel[(1,)](x, y, 32)
    assert {path.suffix for path in tmp_path.iterdir()} == {
        ".front",
        ".optimised",
        ".layouts",
        ".ptx",
    }
    kernel[(1,)](x, y, 33, num_warps=1)
    expected = "'n' changed from i32 (a multiple of 16) to i32; option 'num_warps' changed to 1"
    assert expected in capfd.readouterr().err
