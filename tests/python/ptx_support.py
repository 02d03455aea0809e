"""Small kernels written in PTX, for testing the simulator."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from simulator import Simulator, SimulatorError, find_ptxas, find_tool

ROOT = Path(__file__).resolve().parents[2]
TRITON_APART = Path(sys.prefix) / "apart-triton"
NVCC = find_tool("nvcc")
PTXAS = find_ptxas()

needs_nvcc = pytest.mark.skipif(not NVCC, reason="the CUDA toolkit's nvcc is not installed")
needs_ptxas = pytest.mark.skipif(not PTXAS, reason="the CUDA toolkit's ptxas is not installed")


def module(body, arrays=1, target="sm_80", before="", tuning="", version="9.0"):
    """A kernel `k`. %a0, %a1... hold its arrays, %t the thread, %b the block, %s the address of
    shared memory, and %own and %own_s those of the thread's word in %a0 and in shared memory."""
    parameters = ", ".join(f".param .u64 p{i}" for i in range(arrays))
    loads = "".join(f"ld.param.u64 %a{i}, [p{i}]; " for i in range(arrays))
    return f""".version {version}
.target {target}
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
{before}
.visible .entry k({parameters}) {tuning}
{{
.reg .pred %p<8>; .reg .b8 %q<4>; .reg .b16 %h<16>; .reg .b32 %r<32>; .reg .b64 %d<32>;
.reg .b64 %a<{arrays}>, %own; .reg .b32 %t, %b, %s, %own_s;
{loads}mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %s, dynamic;
mad.wide.u32 %own, %t, 4, %a0; mad.lo.u32 %own_s, %t, 4, %s;
{body}
}}
"""


def run(body, *arrays, before="", chip="sm_80", waived="", seed=0, patience=0, **launch):
    """Returns the counts."""
    simulator = Simulator(chip, multiprocessors=2)
    simulator.configure(waived, seed, patience)
    target = chip + "a" * (int(chip[3:]) >= 90)
    kernel = simulator.load(module(body, len(arrays), target, before), "k")
    return simulator.run(kernel, arrays, **{"shared": 4096, **launch})


def words(count=32):
    return np.zeros(count, np.uint32)


def refusal(action, *arguments, **keywords):
    with pytest.raises(SimulatorError) as caught:
        action(*arguments, **keywords)
    return caught.value


def assemble(ptx, folder, chip, *flags):
    (folder / "k.ptx").write_text(ptx)
    command = [PTXAS, f"-arch={chip}", *flags, "k.ptx", "-o", "k.cubin"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def size(value):
    return ctypes.c_size_t(value)
