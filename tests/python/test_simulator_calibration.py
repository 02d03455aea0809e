"""PTX that we did not write gives right answers in the simulator, under all of its rules. Without
this, one misreading of the manual could sit in both our compiler and the simulator."""

import ctypes
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from nvidia_support import CHIPS
from ptx_support import NVCC, PTXAS, ROOT, TRITON_APART, assemble, module, needs_nvcc, refusal, size
from simulated_kernels import CASES
from simulator import BUILD, Simulator

needs_triton = pytest.mark.skipif(
    not TRITON_APART.exists(), reason=f"real Triton 3.5.1 is not installed in {TRITON_APART}"
)


@needs_triton
def test_real_tritons_ptx(run_python):
    process = run_python(
        *(ROOT / "bench/simulated_kernels.py", "--json", "--seed", 1),
        PYTHONPATH=TRITON_APART,
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    found = json.loads(process.stdout)
    assert not found["ours"]
    assert list(found["cases"]) == list(CASES)
    assert found["cases"]["matmul_f32"]["matrix_instructions"] > 0
    assert found["cases"]["matmul_f32_ieee"]["matrix_instructions"] == 0


@needs_triton
def test_real_tritons_other_matrix_instructions(run_python):
    process = run_python(
        Path(__file__).with_name("simulated_dots.py"),
        PYTHONPATH=f"{TRITON_APART}:{ROOT / 'bench'}",
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.split() == [
        "m16n8k32.row.col.satfinite.s32.s8.s8.s32",
        "m16n8k32.row.col.f32.e4m3.e4m3.f32",
        "m16n8k32.row.col.f32.e5m2.e5m2.f32",
        "m16n8k16.row.col.f16.f16.f16.f16",
        "m8n8k4.row.col.f64.f64.f64.f64",
    ]


@needs_triton
@pytest.mark.big
def test_real_tritons_wgmma_in_matmul_and_attention(run_python):
    names = ["matmul_f16", "matmul_bf16", "matmul_f32", "attention_f16", "attention"]
    for scale in ("small", "aligned"):
        process = run_python(
            *(ROOT / "bench/simulated_kernels.py", "--json", "--chip", 90, "--scale", scale),
            *("--seed", 1, *names),
            PYTHONPATH=TRITON_APART,
            TRITON_CACHE_DIR=BUILD / "triton-cache",
        )
        assert process.returncode == 0, process.stderr
        cases = json.loads(process.stdout)["cases"]
        assert [name for name in cases if "wgmma.mma_async" in cases[name]["ptx"]] == names


@needs_triton
@pytest.mark.big
def test_real_tritons_wgmma_in_each_type_and_layout(run_python):
    process = run_python(
        Path(__file__).with_name("simulated_warpgroups.py"),
        PYTHONPATH=f"{TRITON_APART}:{ROOT / 'bench'}",
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.split() == [
        "m64n32k16.f32.f16.f16",
        "m64n16k16.f16.f16.f16",
        "m64n128k16.f32.bf16.bf16",
        "m64n16k16.f32.bf16.bf16",
        "m64n32k16.f32.f16.f16",
        "m64n8k16.f32.f16.f16",
        "m64n16k8.f32.tf32.tf32",
        "m64n32k32.f32.e4m3.e4m3",
        "m64n16k32.f32.e5m2.e5m2",
        "m64n32k32.s32.s8.s8",
    ]


@needs_triton
@pytest.mark.big
@pytest.mark.parametrize("chip", [100, 103])
def test_real_tritons_tcgen05_in_matmul_and_attention(run_python, chip):
    names = [f"matmul_{dtype}_pointers" for dtype in ("f16", "tf32", "e4m3", "i8")]
    names += ["matmul_bf16_host", "matmul_f16_device", "attention", "attention_f16"]
    names += ["attention_f16_pointers", "attention_e5m2_host"]
    process = run_python(
        *(ROOT / "bench/simulated_kernels.py", "--json", "--chip", chip, "--seed", 1, *names),
        PYTHONPATH=TRITON_APART,
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    cases = json.loads(process.stdout)["cases"]
    assert [name for name in names if "tcgen05.mma" not in cases[name]["ptx"]] == [names[3]]


@needs_triton
@pytest.mark.big
def test_real_tritons_tcgen05_and_tma_in_each_form(run_python):
    process = run_python(
        Path(__file__).with_name("simulated_forms.py"),
        PYTHONPATH=f"{TRITON_APART}:{ROOT / 'bench'}",
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.split() == [
        "f16:64x16:-B",
        "f16:64x32:AB",
        "f16:64x64:--",
        "bf16:128x16:A-",
        "f16:128x32:AB",
        "f16:128x256:-B",
        "tf32:64x16:--",
        "e4m3:128x32:-B",
        "e5m2:64x128:-B",
        "f16:64x32:--",
        "tf32:128x32:--",
    ]


@needs_triton
@pytest.mark.big
def test_real_tritons_products_with_scales(run_python):
    process = run_python(
        *(Path(__file__).with_name("simulated_scales.py"), 100, 103, 121),
        PYTHONPATH=f"{TRITON_APART}:{ROOT / 'bench'}",
        TRITON_CACHE_DIR=BUILD / "triton-cache",
    )
    assert process.returncode == 0, process.stderr
    kinds = ["mxf8f6f4", "mxf8f6f4 tcgen05.cp", "mxf8f6f4", "mxf4", "mxf4nvf4"]
    assert process.stdout.splitlines() == 2 * [f"kind::{kind}" for kind in kinds] + ["mma.sync"]


@needs_triton
@pytest.mark.big
@pytest.mark.parametrize("chip", [90, 121])
def test_real_tritons_descriptors(run_python, chip):
    names = ["matmul_f16_host", "matmul_f16_device", "matmul_e4m3_host", "attention_f16_host"]
    names += ["matmul_f16_specialised"] * (chip == 121)
    process = run_python(
        *(ROOT / "bench/simulated_kernels.py", "--json", "--chip", chip, "--seed", 1),
        *("--waive", "", *names),
        PYTHONPATH=TRITON_APART,
        TRITON_CACHE_DIR=BUILD / "triton-cache",
        TRITON_PTXAS_PATH=PTXAS,
    )
    assert process.returncode == 0, process.stderr
    cases = json.loads(process.stdout)["cases"]
    assert [name for name in cases if "cp.async.bulk.tensor" in cases[name]["ptx"]] == names
    assert "tensormap.replace" in cases["matmul_f16_device"]["ptx"]


@needs_triton
@pytest.mark.big
@pytest.mark.parametrize("chip", [90, 100, 103, 121])
def test_real_tritons_specialised_warps_give_right_answers(run_python, chip):
    """For sm_90 it takes only descriptors made in the kernel, and gets attention wrong."""
    names = ["matmul_f16_device_specialised"]
    names += ["matmul_f16_specialised", "attention_f16_specialised"] * (chip != 90)
    process = run_python(
        *(ROOT / "bench/simulated_kernels.py", "--json", "--chip", chip, "--seed", 1, *names),
        PYTHONPATH=TRITON_APART,
        TRITON_CACHE_DIR=BUILD / "triton-cache",
        **({"TRITON_PTXAS_PATH": PTXAS} if chip in (103, 121) else {}),
    )
    assert process.returncode == 0, process.stderr
    cases = json.loads(process.stdout)["cases"]
    assert [name for name in cases if "setmaxnreg" in cases[name]["ptx"]] == names


@pytest.fixture(scope="module")
def nvcc_ptx():
    if not NVCC:
        pytest.skip("the CUDA toolkit's nvcc is not installed")
    source = Path(__file__).with_name("simulator_kernels.cu")
    command = [NVCC, "-arch=sm_80", "-lineinfo", "-ptx", source, "-o", "/dev/stdout"]
    return subprocess.check_output(command, text=True)


@pytest.fixture
def gpu():
    return Simulator()


def test_nvccs_math_library(gpu, nvcc_ptx):
    x = np.geomspace(1e-3, 1e30, 128).astype(np.float32).astype(np.float64)
    singles, doubles = np.zeros((128, 6), np.float32), np.zeros((128, 6))
    gpu.run(gpu.load(nvcc_ptx, "math"), [x, singles, doubles], block=128)
    for got, power in ((singles, float(np.float32(0.3))), (doubles, 0.3)):
        want = [
            [math.sin(v), math.log(v), v**power, math.erf(v), math.atan(v), v % 3.25] for v in x
        ]
        # NVIDIA states at most 4 units in the last place for each of these.
        np.testing.assert_allclose(got, want, rtol=4 * np.finfo(got.dtype).eps)


def test_nvccs_reductions(gpu, nvcc_ptx):
    values, total = np.arange(5000, dtype=np.int32), np.zeros(1, np.int32)
    gpu.run(gpu.load(nvcc_ptx, "sum"), [values, ctypes.c_int(5000), total], grid=3, block=256)
    assert total[0] == values.sum()
    data, counts = np.random.default_rng(0).integers(0, 256, 1024, np.uint8), np.zeros(256, "u4")
    gpu.run(gpu.load(nvcc_ptx, "histogram"), [data, counts], grid=4, block=256)
    assert (counts == np.bincount(data, minlength=256)).all()


def test_nvccs_transpose_needs_its_barrier(gpu, nvcc_ptx):
    matrix, out = np.arange(1024, dtype=np.int16).reshape(32, 32), np.zeros((32, 32), np.int16)
    launch = {"arguments": [matrix, out], "grid": (2, 2), "block": (16, 16)}
    gpu.run(gpu.load(nvcc_ptx, "transpose"), **launch)
    assert (out == matrix.T).all()
    broken = gpu.load(nvcc_ptx.replace("bar.sync \t0;", ""), "transpose")
    assert refusal(gpu.run, broken, **launch).rule in ("shared-race", "warp-race")


def test_nvccs_divergent_calls(gpu, nvcc_ptx):
    def collatz(n):
        return [1] if n == 1 else [n, *collatz(3 * n + 1 if n % 2 else n // 2)]

    out = np.zeros(50, np.int64)
    gpu.run(gpu.load(nvcc_ptx, "calls"), [out], block=50)
    assert list(out) == [
        len(collatz(n)) - 1 if n % 3 else -max(collatz(n + 1)) for n in range(1, 51)
    ]


def test_nvccs_waiting_blocks(gpu, nvcc_ptx):
    links = np.zeros(20, np.int32)
    gpu.run(gpu.load(nvcc_ptx, "chain"), [links], grid=20)
    assert list(links) == list(range(21, 1, -1))


def test_nvccs_narrow_floats(gpu, nvcc_ptx):
    x = torch.linspace(-300, 300, 64).half()
    squares, widened = torch.empty_like(x), torch.empty(64, dtype=torch.bfloat16)
    gpu.run(gpu.load(nvcc_ptx, "halves"), [x, squares, widened])
    assert torch.equal(squares, x * x)
    assert torch.equal(widened, x.bfloat16())


def test_nvccs_printing_and_assertions(gpu, nvcc_ptx):
    error = refusal(gpu.run, gpu.load(nvcc_ptx, "talk"), [ctypes.c_int(1)], block=2)
    assert gpu.printed == "thread 0: 0.0\nthread 1: 0.5\n"
    assert (error.error, error.report.thread[0]) == ("CUDA_ERROR_ASSERT", 1)
    assert "`threadIdx.x < limit` failed at " in str(error)


OCCUPANCY = """#include <cstdio>
#include <cuda_occupancy.h>
int main()
{
    cudaOccDeviceProp device;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    cudaOccResult result;
    int threads;
    size_t shared;
    device.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 49152;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    while (scanf("%d %d %d %zu %zu %zu %d %d %zu", &device.computeMajor, &device.computeMinor,
                 &device.maxThreadsPerMultiprocessor, &device.sharedMemPerMultiprocessor,
                 &device.sharedMemPerBlockOptin, &device.reservedSharedMemPerBlock, &kernel.numRegs,
                 &threads, &shared) == 9) {
        kernel.maxDynamicSharedSizeBytes = shared;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                    shared))
            return 1;
        printf("%d\\n", result.activeBlocksPerMultiprocessor);
    }
}
"""


@needs_nvcc
def test_occupancy_is_that_of_nvidias_calculator(tmp_path):
    def number(name, *arguments):
        value = ctypes.c_int()
        gpu.call(name, ctypes.byref(value), *arguments)
        return value.value

    (tmp_path / "occupancy.cpp").write_text(OCCUPANCY)
    include = Path(NVCC).resolve().parents[1] / "include"
    subprocess.run(["g++", f"-I{include}", "occupancy.cpp"], cwd=tmp_path, check=True)
    loads = "".join(f"ld.volatile.u64 %d{i}, [%a0+{8 * i}];" for i in range(31))
    stores = "".join(f"st.volatile.u64 [%a0+{8 * i}], %d{i};" for i in range(31))
    hungry = module(loads + stores, version="7.0")
    assemble(hungry, tmp_path, "sm_80", "-lineinfo")
    questions, answers = [], []
    for chip in CHIPS:
        gpu = Simulator(f"sm_{chip}")
        device = [number("cuDeviceGetAttribute", a, 0) for a in (75, 76, 39, 81, 97, 111)]
        kernel = gpu.load((tmp_path / "k.cubin").read_bytes() if chip < 90 else hungry, "k")
        gpu.call("cuFuncSetAttribute", kernel, 8, device[4])
        registers = number("cuFuncGetAttribute", 4, kernel)
        for threads in (32, 96, 256, 1024):
            for shared in (0, 4100, 32768, device[4]):
                questions += [*device, registers, threads, shared]
                answers.append(
                    number(
                        "cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, threads, size(shared)
                    )
                )
    text = subprocess.check_output(
        tmp_path / "a.out", input=" ".join(map(str, questions)), text=True
    )
    assert list(map(int, text.split())) == answers
