"""A GPU shows that it gets a path right before it takes it. The simulator is the driver here, and
is told to get one family of instructions wrong."""

import json
import re
from pathlib import Path

import pytest

from nvidia_support import compile_for, stand_in_driver
from snippets import kernel_of

pytestmark = pytest.mark.cpu_only

PRODUCT = """at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at), out_dtype=c.dtype.element_ty))"""
DESCRIBED_PRODUCT = """x = tl.make_tensor_descriptor(a, [64, 64], [64, 1], [64, 64]).load([0, 0])
y = tl.make_tensor_descriptor(b, [64, 64], [64, 1], [64, 64]).load([0, 0])
tl.make_tensor_descriptor(c, [64, 64], [64, 1], [64, 64]).store([0, 0], tl.dot(x, y))"""
HALVES = "*fp16 *fp16 *fp32"
PRELUDE = f"""
import ctypes, json, sys, threading, warnings
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np
import cuda_driver as cuda
from snippets import kernel_of

warned = []
warnings.simplefilter("always")
warnings.showwarning = lambda text, kind, *place: warned.append(f"{{kind.__name__}}: {{text}}")
codes = []

def multiply(body={PRODUCT!r}, factor="f2", result="f4", run=lambda launch: launch(), **place):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 64, 64))
    contents = a.astype(factor), b.astype(factor), 0 * a.astype(result)
    arrays = [cuda.Array(x, **place) for x in contents]
    run(lambda: codes.append(kernel_of(["a", "b", "c"], body)[(1,)](*arrays).asm["ptx"]))
    assert (arrays[2].read() == a @ b).all()
"""
REPORT = """
counts = (ctypes.c_uint64 * 64)()
cuda.library.tw_sim_take_counts(counts)
print(json.dumps({"launches": counts[0], "warned": warned, "codes": codes}))
"""


@pytest.fixture
def run(run_python, tmp_path):
    def run_with(*arguments, portable="", **machine):
        variables = stand_in_driver(tmp_path, **machine)
        variables |= {"TILEWRIGHT_CACHE_DIR": tmp_path / "cache", "TILEWRIGHT_PTXAS": "off"}
        return run_python("-m", "tilewright", *arguments, TILEWRIGHT_PORTABLE=portable, **variables)

    return run_with


@pytest.fixture
def observe(run):
    def observe_with(code="multiply()", **settings):
        process = run("-c", PRELUDE + code + REPORT, **settings)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    return observe_with


def test_a_path_is_checked_once_and_the_verdict_is_remembered(observe):
    first = observe("multiply(); multiply()")
    assert first["launches"] > 2
    assert first["warned"] == []
    assert "mma.sync" in first["codes"][0]
    assert observe()["launches"] == 1
    assert observe(chips="sm_86")["launches"] == first["launches"] - 1


def test_a_kernel_that_takes_no_path_needs_no_check(observe):
    assert observe("multiply(factor='f8', result='f8')")["launches"] == 1


def test_a_wrong_path_is_warned_of_in_each_process_and_done_without(observe):
    found = observe("multiply(); multiply(factor='i1', result='i4')", faulty="mma")
    remembered = observe(faulty="mma")
    assert remembered["launches"] == 1
    for process in (found, remembered):
        (warning,) = process["warned"]
        assert re.match(r"RuntimeWarning: cuda:0 \(Simulated sm_80\) .* 'mma'", warning)
        assert not any("mma.sync" in code for code in process["codes"])


@pytest.mark.parametrize(
    ("chip", "family", "path"),
    [
        ("sm_90", "wgmma", "wgmma"),
        ("sm_90", "cp.async.bulk", "tma"),
        ("sm_100", "tcgen05.ld", "tcgen05"),
        ("sm_121", "cp.async.bulk", "tma"),
    ],
)
def test_each_family_is_checked_by_the_kernels_that_use_it(observe, chip, family, path):
    code = f"multiply({DESCRIBED_PRODUCT!r})"
    found = observe(code, chips=chip, faulty=family)
    assert family not in found["codes"][0]
    usual = compile_for(int(chip[3:]), kernel_of(["a", "b", "c"], DESCRIBED_PRODUCT), HALVES)
    blamed = [re.search(r"path '(.*?)'", text)[1] for text in found["warned"]]
    assert blamed == ([path] if family in usual.asm["ptx"] else [])


@pytest.mark.parametrize("faulty", ["", "mma"])
def test_the_check_does_not_disturb_a_capture(observe, faulty):
    code = """
stream = cuda.new_stream()
def captured(launch):
    replay = cuda.capture(stream, launch)
    cuda.library.tw_sim_take_counts((ctypes.c_uint64 * 64)())
    replay()
multiply(run=captured, stream=stream)"""
    found = observe(code, faulty=faulty)
    assert found["launches"] == 1
    assert len(found["warned"]) == bool(faulty)


def test_threads_that_arrive_together_all_get_right_answers(observe):
    code = """
from concurrent.futures import ThreadPoolExecutor
start = threading.Barrier(4)
def together(launch):
    start.wait()
    launch()
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: multiply(run=together), range(4)))"""
    found = observe(code, faulty="mma")
    assert len(found["codes"]) == 4
    assert len(found["warned"]) == 1


def test_a_launch_that_is_compared_with_the_cpu_is_checked_too(observe):
    code = f"""
x, out = np.ones((64, 64), "f2"), np.zeros((64, 64), "f4")
kernel_of(["a", "b", "c"], {PRODUCT!r})[(1,)](x, x, out, compare=True)"""
    assert len(observe(code, faulty="mma")["warned"]) == 1


def test_each_gpu_has_its_own_verdict(observe):
    found = observe("multiply(gpu=0); multiply(gpu=1)", chips="sm_80,sm_80", faulty="mma")
    assert [re.search(r"cuda:\d", text)[0] for text in found["warned"]] == ["cuda:0", "cuda:1"]


def test_a_path_that_is_switched_off_is_not_checked(observe):
    found = observe(faulty="mma", portable="mma")
    assert (found["launches"], found["warned"]) == (1, [])


@pytest.mark.parametrize("chip", [90, 100, 121])
def test_the_switch_gives_the_instructions_of_the_oldest_chip(chip, monkeypatch):
    def instructions(chip):
        kernel = kernel_of(["a", "b", "c"], DESCRIBED_PRODUCT)
        return compile_for(chip, kernel, HALVES).asm["ptx"].partition(".entry")[2]

    oldest = instructions(80)
    monkeypatch.setenv("TILEWRIGHT_PORTABLE", "1")
    assert instructions(chip) == oldest


def test_the_switch_refuses_an_unknown_path(monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_PORTABLE", "tma,wmma")
    with pytest.raises(ValueError, match=r"names 'wmma', but must be 1 or some of mma,.*wgmma"):
        compile_for(90, kernel_of(["a", "b", "c"], PRODUCT), HALVES)


def test_doctor_shows_the_checks_and_the_switch(run):
    healthy = run("doctor", chips="sm_89").stdout
    assert " mma passed its self-check\n" in healthy
    assert " mma-fp8 passed its self-check\n" in healthy
    assert "TILEWRIGHT_PORTABLE is off" in healthy
    faulty = run("doctor", chips="sm_89", faulty="mma", portable="1").stdout
    assert re.search(r" mma failed its self-check.*\n +problem: ", faulty)
    assert " mma-fp8 is off, as TILEWRIGHT_PORTABLE asks\n" in faulty
    assert "as TILEWRIGHT_PORTABLE=1 asks" in faulty


@pytest.mark.parametrize(
    "chip", [90, 100, 121, *(pytest.param(n, marks=pytest.mark.big) for n in (103, 110, 120))]
)
def test_every_path_of_a_chip_passes_its_check(run, chip):
    own = {90: {"wgmma"}, 120: set(), 121: set()}.get(chip, {"tcgen05"})
    blackwells = set() if chip == 90 else {"block-scaling", "tma-gather"}
    common = {"mma", "mma-fp8", "tma", "stmatrix", "warp-specialisation"}
    findings = run("doctor", chips=f"sm_{chip}").stdout
    assert set(re.findall(r"(\S+) passed its self-check", findings)) == own | blackwells | common
    assert not re.search("failed its|could not be checked|not used by", findings), findings


@pytest.mark.parametrize(
    ("chip", "forms"),
    [
        ("sm_90", [r"wgmma\.mma_async.*\}, \{"]),
        ("sm_100", [r"kind::f16 \[\S+\], \[", r"tcgen05\.ld\S*16x32bx2"]),
    ],
)
def test_the_check_has_the_forms_that_attention_takes(run, tmp_path, monkeypatch, chip, forms):
    monkeypatch.setenv("TILEWRIGHT_DUMP", str(tmp_path / "dump"))
    run("doctor", chips=chip, portable="tma,stmatrix,block-scaling,warp-specialisation")
    code = "".join(path.read_text() for path in (tmp_path / "dump").rglob("*.ptx"))
    assert [form for form in forms if re.search(form, code)] == forms


# Only the kernel can make the map of `a`.
BUILT_PRODUCT = """a += 4096 * tl.program_id(0)
x = tl.make_tensor_descriptor(a, [64, 64], [64, 1], [64, 32])
y = tl.make_tensor_descriptor(b, [64, 64], [64, 1], [32, 64])
total = tl.zeros((64, 64), tl.float32)
for k in range(0, 64, 32):
    total = tl.dot(x.load([0, k]), y.load([k, 0]), total)
tl.store(c + tl.arange(0, 4096).reshape(64, 64), total)"""
FP8_PRODUCT = """at = tl.arange(0, 4096).reshape(64, 64)
x, y = tl.load(a + at).to(tl.float8e4nv), tl.load(b + at).to(tl.float8e4nv)
tl.store(c + at, tl.dot(x, y))"""
SCALED_PRODUCT = """at = tl.arange(0, 8192).reshape(128, 64) % 4096
x = tl.load(a + at).to(tl.float8e4nv)
y = tl.load(b + tl.arange(0, 4096).reshape(64, 64)).to(tl.float8e4nv)
x_scales, y_scales = tl.full((128, 2), 127, tl.uint8), tl.full((64, 2), 127, tl.uint8)
tl.store(c + at, tl.dot_scaled(x, x_scales, "e4m3", y, y_scales, "e4m3"))"""


@pytest.mark.parametrize(
    ("chip", "old", "new", "body", "sign"),
    [
        ("sm_90", 85, 86, BUILT_PRODUCT, "tensormap.replace"),
        ("sm_90", 80, 84, FP8_PRODUCT, "e4m3.e4m3"),
        ("sm_100", 87, 88, SCALED_PRODUCT, "block_scale"),
    ],
    ids=["built maps", "fp8", "scales"],
)
def test_kernels_do_without_what_is_too_new_for_the_driver(observe, chip, old, new, body, sign):
    for version in (old, new):
        seen = observe(f"multiply({body!r})", chips=chip, ptx=version)
        assert not seen["warned"]
        assert (sign in seen["codes"][0]) == (version == new)


def test_doctor_says_what_is_too_new_for_the_driver(run):
    findings = run("doctor", chips="sm_90", ptx=80).stdout
    assert "mma-fp8 is off, since it needs a newer driver or ptxas" in findings
    assert "tma passed its self-check, but part of it needs a newer" in findings
    assert "could not be checked" not in findings
