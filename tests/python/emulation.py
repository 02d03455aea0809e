"""Runs kernels on a processor that qemu-user emulates, by way of `tilewright compile`.

The pages that the arguments lie in go to the emulated program as files, which it maps between
unreadable pages. An access just outside a guarded buffer therefore crashes there too.
"""

import ctypes
import mmap
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEWRIGHT_TEST_BUILD", ROOT / "build"))


@dataclass(frozen=True)
class Processor:
    target: str
    compiler: str
    libraries: Path
    emulator: tuple


PROCESSORS = {
    # The first processors of the architecture had nothing past SSE2.
    "x86-64": Processor("x86-64", "cc", BUILD / "lib", ("qemu-x86_64", "-cpu", "Opteron_G1")),
    "neon": Processor(
        "neon",
        "aarch64-linux-gnu-gcc",
        BUILD / "neon/lib",
        ("qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"),
    ),
}

PROGRAM = """
#include "kernel.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static char *map(const char *path, size_t size)
{
    const size_t guard = 1 << 22;
    char *area = mmap(NULL, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int file = open(path, O_RDWR);
    if (area == MAP_FAILED || mmap(area + guard, size, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        abort();
    return area + guard;
}

static float from_bits(uint32_t bits)
{
    return (union { uint32_t bits; float value; }){bits}.value;
}

int main(void)
{
    char *pages[] = {%s};
    if (launch(%s) == TW_OK)
        return 0;
    puts(tw_last_error()->message);
    return 1;
}
"""


def run(*words, folder=None):
    done = subprocess.run(
        list(map(str, words)), cwd=folder, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, f"{words[0]} gave {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def array_of(argument):
    """The array behind a pointer argument, or None for any other."""
    array = getattr(argument, "array", argument)
    return array if isinstance(array, np.ndarray) else None


def page_ranges(arrays):
    """Disjoint ranges of addresses that cover the contiguous arrays."""
    ranges = []
    for array in sorted(arrays, key=lambda array: array.ctypes.data):
        start = array.ctypes.data // mmap.PAGESIZE * mmap.PAGESIZE
        stop = -(-(array.ctypes.data + array.nbytes) // mmap.PAGESIZE) * mmap.PAGESIZE
        if ranges and start < ranges[-1].stop:
            earlier = ranges.pop()
            start, stop = earlier.start, max(stop, earlier.stop)
        ranges.append(range(start, stop))
    return ranges


def bytes_in(addresses):
    return np.ctypeslib.as_array((ctypes.c_uint8 * len(addresses)).from_address(addresses.start))


def element_name(dtype):
    if not isinstance(dtype, np.dtype):
        return {"int1": "i1"}.get(dtype.name, dtype.name.replace("uint", "u").replace("int", "i"))
    if dtype == np.bool_:
        return "i1"
    return f"{'fp' if dtype.kind == 'f' else dtype.kind}{8 * dtype.itemsize}"


def describe(argument, ranges):
    """The argument's item of the signature, and its C expression unless it is compiled in."""
    if (array := array_of(argument)) is not None:
        address = array.ctypes.data
        number = next(i for i, addresses in enumerate(ranges) if address in addresses)
        pointer = f"(void *)(pages[{number}] + {address - ranges[number].start})"
        return f"*{element_name(argument.dtype)}", pointer
    if isinstance(argument, float):
        return "fp32", f"from_bits({np.float32(argument).view(np.uint32)}U)"
    if argument == 1:
        return "1", None
    return "i32" if -(2**31) <= argument < 2**31 else "i64", f"{argument % 2**64}U"


class EmulatedKernel:
    """Launches like the jit function `kernel`, which the file `source` defines."""

    def __init__(self, kernel, source, processor):
        self.kernel, self.source, self.processor = kernel, source, PROCESSORS[processor]

    def __getitem__(self, grid):
        return lambda *arguments, **options: self.launch((*grid, 1, 1)[:3], arguments, options)

    def build(self, folder, grid, arguments, options, ranges):
        items, values = [], list(map(str, grid))
        for parameter, argument in zip(self.kernel.params, arguments, strict=False):
            item, value = (
                (repr(argument), None) if parameter.is_constexpr else describe(argument, ranges)
            )
            items.append(item)
            values += [value] if value else []
        items += [f"{name}={value!r}" for name, value in options.items()]
        maps = (f'map("{number}", {len(addresses)})' for number, addresses in enumerate(ranges))
        Path(folder, "kernel.py").write_text(self.source)
        Path(folder, "main.c").write_text(PROGRAM % (", ".join(maps), ", ".join(values)))
        run(
            *(BUILD / "bin/tilewright", "compile", "kernel.py", "--kernel", self.kernel.__name__),
            *("--signature", ", ".join(items), "--target", self.processor.target),
            *("--output", "kernel.o", "--launcher", "launch"),
            folder=folder,
        )
        run(
            *(self.processor.compiler, "-w", "main.c", "kernel.o", f"-I{ROOT / 'include'}"),
            *(f"-L{self.processor.libraries}", "-ltilewright_runtime", "-lm", "-pthread"),
            folder=folder,
        )

    def launch(self, grid, arguments, options):
        ranges = page_ranges(array for array in map(array_of, arguments) if array is not None)
        with tempfile.TemporaryDirectory() as folder:
            self.build(folder, grid, arguments, options, ranges)
            before = [bytes_in(addresses).copy() for addresses in ranges]
            for number, contents in enumerate(before):
                contents.tofile(Path(folder, str(number)))
            run(*self.processor.emulator, "a.out", folder=folder)
            for number, addresses in enumerate(ranges):
                after = np.fromfile(Path(folder, str(number)), np.uint8)
                # The pages may hold other things of this process, which have moved on since.
                changed = after != before[number]
                bytes_in(addresses)[changed] = after[changed]
