"""Finding and using a CUDA driver, with the simulator in its place."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from nvidia_support import ROOT, TALL_PRODUCT, stand_in_driver
from tilewright import _native

pytestmark = pytest.mark.cpu_only

HERE = Path(__file__).parent
PRELUDE = f"""
import sys
sys.path.insert(0, {str(HERE)!r})
import numpy as np, triton, triton.language as tl
from snippets import kernel_of
kernel = kernel_of(["x"], "i = tl.arange(0, 8)\\ntl.store(x + i, tl.load(x + i) * 2)")
"""
LAUNCH = """
from cuda_driver import Array
x = Array(np.arange(8, dtype=np.float32))
compiled = kernel[(1,)](x)
assert x.read().tolist() == list(range(0, 16, 2))
"""


@pytest.fixture
def run(run_python, tmp_path):
    def run_against(code, variables=None, **machine):
        settings = stand_in_driver(tmp_path, **machine) | (variables or {})
        return run_python("-m", "tilewright", "-c", PRELUDE + code, **settings)

    return run_against


def output_of(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.parametrize(
    ("chips", "ptxas"), [("sm_80,sm_121", ""), ("sm_130,sm_90", "off")], ids=["cubin", "ptx"]
)
def test_the_device(run_python, tmp_path, chips, ptxas):
    variables = stand_in_driver(tmp_path, chips=chips) | {"TILEWRIGHT_PTXAS": ptxas}
    cases = HERE / "cuda_device_cases.py"
    output_of(run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", cases, **variables))


def test_our_declarations_are_those_of_cuda_h(tmp_path):
    packages = Path(sysconfig.get_path("purelib"))
    headers = [*packages.glob("nvidia/*/include/cuda.h"), *Path("/usr/local").glob("cuda/*/cuda.h")]
    assert headers, "install requirements/test.txt, which brings cuda.h"
    source = tmp_path / "check.c"
    source.write_text("""
        #include <cuda.h>
        #include "device/cuda/api.h"
        #define SAME_VALUE(ours, theirs, value) _Static_assert((int)theirs == value, #theirs);
        #define SAME_TYPE(ours, theirs, parameters) _Static_assert(__builtin_types_compatible_p( \\
            __typeof__(&theirs), __typeof__(((tw_cuda_api *)0)->ours)), #theirs);
        /* cuda.h renames a function that has a later version. */
        #define SPELL(name) #name
        #define IS_LATEST(ours, theirs, parameters) \\
            _Static_assert(sizeof SPELL(theirs) == sizeof #theirs, #theirs);
        TW_CUDA_CONSTANTS(SAME_VALUE)
        TW_CUDA_FUNCTIONS(SAME_TYPE)
        TW_CUDA_FUNCTIONS(IS_LATEST)
        TW_CUDA_OPTIONAL_FUNCTIONS(SAME_TYPE)
        TW_CUDA_OPTIONAL_FUNCTIONS(IS_LATEST)
    """)
    for header in headers:
        command = ["cc", "-fsyntax-only", "-I", header.parent, "-I", ROOT / "src", source]
        output_of(subprocess.run(command, capture_output=True, text=True))


@pytest.mark.skipif(_native.device_count() > 1, reason="this machine has a GPU")
def test_without_a_driver_the_cpu_is_the_only_device(run_python):
    code = """
assert triton.runtime.driver.active.get_current_target().backend == "cpu"
class Remote:
    device, dtype = "cuda:0", tl.float32
    def data_ptr(self): return 4096
try:
    kernel[(1,)](Remote())
except RuntimeError as error:
    print(error)"""
    process = run_python("-m", "tilewright", "-c", PRELUDE + code, TRITON_DEFAULT_BACKEND="")
    assert re.search("driver.*libcuda.so.1|start the CUDA driver", output_of(process))
    assert not process.stderr


def test_asking_about_gpus_creates_no_context(run):
    code = """
assert "libtilewright_sim" not in open("/proc/self/maps").read()
driver = triton.runtime.driver.active
print(driver.get_current_target().arch, driver.utils.get_device_properties(1)["max_shared_mem"])
kernel.warmup(triton.MockTensor(tl.float32), grid=(1,))
import ctypes, cuda_driver
for gpu in range(2):
    flags, is_active = ctypes.c_uint(), ctypes.c_int()
    cuda_driver.call("cuDevicePrimaryCtxGetState", gpu, *map(ctypes.byref, (flags, is_active)))
    print(is_active.value)"""
    assert output_of(run(code, chips="sm_89,sm_90")).split() == ["89", "232448", "0", "0"]


def test_host_arrays_stay_on_the_cpu_beside_a_gpu(run):
    code = (
        LAUNCH
        + """
on_cpu = kernel[(1,)](np.ones(8, np.float32))
print(on_cpu.metadata.target.backend)
on_cpu[(1,)](x)"""
    )
    process = run(code, chips="sm_80")
    assert process.stdout == "cpu\n"
    assert "compiled for the CPU, but its arguments are on a GPU" in process.stderr


@pytest.mark.parametrize(
    ("variables", "backend"),
    [({"TRITON_DEFAULT_BACKEND": "cpu"}, "cpu"), ({"TRITON_INTERPRET": "1"}, "cpu"), ({}, "cuda")],
)
def test_the_default_driver_can_be_chosen(run, variables, backend):
    code = "print(triton.runtime.driver.active.get_current_target().backend)"
    assert output_of(run(code, variables, chips="sm_80")).strip() == backend


def test_an_absent_gpu_is_named(run):
    code = """
class Remote:
    device, dtype = "cuda:3", tl.float32
    def data_ptr(self): return 4096
kernel[(1,)](Remote())"""
    assert "there is no cuda:3; the driver shows 1 GPU" in run(code, chips="sm_80").stderr


def test_an_unknown_chip_gets_portable_ptx_and_the_drivers_limit(run):
    code = (
        LAUNCH
        + f"""
print(compiled.metadata.target.arch, ".target sm_80" in compiled.asm["ptx"])
limit = triton.runtime.driver.active.utils.get_device_properties(0)["max_shared_mem"]
huge = kernel_of(["x", "out", "N: tl.constexpr"], {TALL_PRODUCT!r})
try:
    huge[(1,)](x, x, 8192, num_warps=16)
except triton.OutOfResources as error:
    print(error.limit == limit != 99 * 1024)"""
    )
    assert output_of(run(code, chips="sm_130")).split() == ["130", "True", "True"]


def test_a_driver_that_is_too_old_for_the_ptx_says_so(run):
    process = run(LAUNCH, {"TILEWRIGHT_PTXAS": "off"}, chips="sm_121", ptx=80)
    assert "cannot load kernel, compiled for sm_121, on an sm_121" in process.stderr


def test_host_arrays_can_be_copied_to_the_gpu(run):
    code = """
whole = np.arange(40, dtype=np.float32)
shift = kernel_of(["x", "y"], "i = tl.arange(0, 16)\\ntl.store(y + i, tl.load(x + i))")
print(shift[(1,)](whole[1:], whole[5:]).metadata.target.arch)
assert whole.tolist() == [*range(5), *range(1, 17), *range(21, 40)]
kernel_of(["n"], "tl.store(n.to(tl.pointer_type(tl.int8)), 0)")[(1,)](whole.ctypes.data)"""
    process = run(code, {"TILEWRIGHT_HOST_ON_GPU": "1"}, chips="sm_86")
    assert process.stdout == "86\n"
    assert "a pointer has no known bounds" in process.stderr


def test_the_doctor_tries_each_gpu(run_python, tmp_path):
    variables = stand_in_driver(tmp_path, chips="sm_80,sm_130")
    report = output_of(run_python("-m", "tilewright", "doctor", **variables))
    assert re.search(r"CUDA +the simulator", report)
    assert re.search(r"cuda:1 .*sm_130.*portable code", report)
    assert "ran on cuda:1 and gave the right answer" in report
    assert report.endswith("No problems found.\n")


COMMAND = (sys.executable, "-m", "tilewright")


def shell(folder, *words, **variables):
    env = {**os.environ, **variables}
    return output_of(subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True))


def build_and_run(folder, program, chip):
    """Links it with k.c and the stand-in driver."""
    variables = stand_in_driver(folder, chips=chip)
    (folder / "main.c").write_text(program)
    library = (folder / "driver/libcuda.so.1").resolve()
    flags = shlex.split(shell(folder, *COMMAND, "flags"))
    linking = (library, f"-Wl,-rpath,{library.parent}", *flags)
    shell(folder, "cc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "main.c", "k.c", *linking)
    return shell(folder, "./a.out", **variables)


PROGRAM = """
#include "k.h"
#include <stdio.h>
#include <tilewright/device.h>
int cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(float **, size_t), cuMemcpyDtoH_v2(void *, float *, size_t);
int main(void)
{
    void *context;
    float *memory, result[8];
    if (tw_device_count() != 2 || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context) || cuMemAlloc_v2(&memory, sizeof result) ||
        tw_device_of(memory) != TW_CUDA(0) || tw_device_of(result) != TW_CPU)
        return 1;
    if (launch_fill(TW_CUDA(0), NULL, 2, 1, 1, memory, 0.5F) || tw_device_wait(TW_CUDA(0), NULL))
        return puts(tw_last_error()->message), 0;
    cuMemcpyDtoH_v2(result, memory, sizeof result);
    printf("%g %g\\n", result[1], result[7]);
    if (launch_fill(TW_CUDA(0), NULL, 1, 1, 1, memory + 1, 0.5F))
        puts(tw_last_error()->message);
}
"""


@pytest.mark.parametrize(
    ("target", "chip", "ptxas", "printed"),
    [
        ("sm_90", "sm_90", "", "0.5 3.5\nargument 1 of fill is not a multiple of 16"),
        ("sm_80", "sm_121", "", "0.5 3.5"),
        ("sm_80", "sm_80", "off", "0.5 3.5"),
        ("sm_90", "sm_80", "", "cannot load fill, compiled for sm_90, on an sm_80"),
    ],
)
def test_a_c_program_launches_a_precompiled_kernel(tmp_path, target, chip, ptxas, printed):
    (tmp_path / "k.py").write_text(
        "def fill(out, step):\n"
        "    i = tl.program_id(0) * 4 + tl.arange(0, 4)\n"
        "    tl.store(out + i, i * step)\n"
    )
    kernel = ("k.py", "-k", "fill", "-s", "*fp32:16, fp32", "-t", target)
    shell(tmp_path, *COMMAND, "compile", *kernel, "-o", "k.c", TILEWRIGHT_PTXAS=ptxas)
    assert ("PTX alone" in (tmp_path / "k.c").read_text()) == (ptxas == "off")
    assert build_and_run(tmp_path, PROGRAM, chip).startswith(printed)


PRODUCT_KERNEL = """
def product(a, b, c, depth):
    b += tl.program_id(0) * 64 * depth  # so that the kernel builds this map
    left = tl.make_tensor_descriptor(a, [64, depth], [depth, 1], [64, 32])
    right = tl.make_tensor_descriptor(b, [64, depth], [depth, 1], [64, 32])
    total = tl.zeros((64, 64), tl.float32)
    for k in tl.range(0, depth, 32, warp_specialize=True):
        total = tl.dot(left.load([0, k]), right.load([0, k]).T, total)
    result = tl.make_tensor_descriptor(c, [128, 64], [64, 1], [64, 64])
    result.store([64 * tl.program_id(0), 0], total)
"""
PRODUCT_PROGRAM = """
#include "k.h"
#include <stdio.h>
#include <tilewright/device.h>
int cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(float **, size_t), cuMemcpy(void *, const void *, size_t);
enum { DEPTH = 144, AT_B = 64 * DEPTH, AT_C = 3 * AT_B, COUNT = AT_C + 128 * 64 };
int main(void)
{
    static float host[COUNT];
    void *context;
    float *gpu;
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        host[i] = i % 11 - i % 7;
    if (tw_device_count() != 2 || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context) || cuMemAlloc_v2(&gpu, sizeof host) ||
        cuMemcpy(gpu, host, sizeof host))
        return 1;
    if (launch_product(TW_CUDA(0), NULL, 2, 1, 1, gpu, gpu + AT_B, gpu + AT_C, DEPTH) ||
        tw_device_wait(TW_CUDA(0), NULL))
        return puts(tw_last_error()->message), 0;
    cuMemcpy(host, gpu, sizeof host);
    for (int i = 0; i < 128 * 64; i++) {
        int row = i / 64 % 64, column = i / 4096 * 64 + i % 64;
        float sum = 0;
        for (int k = 0; k < DEPTH; k++)
            sum += host[row * DEPTH + k] * host[AT_B + column * DEPTH + k];
        wrong += sum != host[AT_C + i];
    }
    printf("%d wrong", wrong);
}
"""


@pytest.mark.parametrize(("chip", "family"), [("sm_90", "wgmma"), ("sm_100", "tcgen05")])
def test_a_precompiled_kernel_has_descriptors_and_products(tmp_path, chip, family):
    (tmp_path / "k.py").write_text(PRODUCT_KERNEL)
    kernel = ("k.py", "-k", "product", "-s", "*fp32:16, *fp32:16, *fp32:16, i32", "-t", chip)
    ptx = shell(tmp_path, *COMMAND, "compile", *kernel, "--emit", "ptx")
    assert family in ptx and "$map" in ptx and "tensormap.replace" in ptx
    shell(tmp_path, *COMMAND, "compile", *kernel, "-o", "k.c")
    assert build_and_run(tmp_path, PRODUCT_PROGRAM, chip) == "0 wrong"
