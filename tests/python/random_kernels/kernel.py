"""A generated kernel: its text, its run on the model, and the launch that must agree with it."""

import base64
import inspect
import itertools
import linecache
import math
import random
import re
import traceback
import zlib
from dataclasses import dataclass, field, replace

import numpy as np

import tilewright
import tilewright.language as tl
from emulation import EmulatedKernel

from . import harness
from .dtypes import BF16, F32, I32, I64, RejectedError
from .memory import Memory
from .model import HELPERS, Language
from .tiles import Tile

MOST_ELEMENTS_IN_A_WARP = 1024
MOST_WARPS = 32
MODEL_FILE = "<model>"
IMPORTS = "import tilewright\nimport tilewright.language as tl\n"


@dataclass(frozen=True)
class Line:
    depth: int
    text: str
    stand_in: str | None = "pass"  # valid in its place whatever the data; None if it must stay


@dataclass
class Kernel:
    seed: int
    grid: tuple
    lines: list = field(default_factory=list)
    views: list = field(default_factory=list)
    scalars: dict = field(default_factory=dict)  # a name in capitals is a constexpr

    def body(self):
        return "".join(f"{'    ' * (line.depth + 1)}{line.text}\n" for line in self.lines)

    def without(self, start, stop, *lines):
        return replace(self, lines=[*self.lines[:start], *lines, *self.lines[stop:]])


def modelled_scalar(name, value):
    if name.isupper() or (isinstance(value, int) and value == 1):
        return value
    if isinstance(value, float):
        return Tile(value, F32)
    return Tile(value, I32 if I32.lowest <= value <= I32.highest else I64)


def simulate(kernel):
    """The memory after every program has run."""
    memory = Memory(kernel.views)
    language = Language(memory, kernel.grid)
    arguments = {view.name: memory.pointer(view) for view in kernel.views}
    arguments |= {name: modelled_scalar(name, value) for name, value in kernel.scalars.items()}
    names = language.namespace()
    exec(compile(f"def run({', '.join(arguments)}):\n{kernel.body()}", MODEL_FILE, "exec"), names)
    for number, position in enumerate(itertools.product(*map(range, kernel.grid)), 1):
        memory.program, language.position = number, position
        names["run"](**arguments)
    return memory


def repaired(kernel):
    """The kernel with stand-ins for the lines that the model rejects, and its launch."""
    while True:
        try:
            return kernel, Launch(kernel)
        except RejectedError as error:
            frames = traceback.walk_tb(error.__traceback__)
            at = next(line for f, line in frames if f.f_code.co_filename == MODEL_FILE) - 2
            line = kernel.lines[at]
            if line.stand_in in (None, line.text):
                raise
            kernel = kernel.without(at, at + 1, replace(line, text=line.stand_in))


def array_text(array):
    packed = base64.b64encode(zlib.compress(array.tobytes())).decode()
    return f"np.frombuffer(zlib.decompress(base64.b64decode({packed!r})), '{array.dtype}')"


def choose_warps(seed, shapes):
    """ptxas takes minutes if a thread has hundreds of elements, so a real GPU gets more warps."""
    warps = (4, 1, 8, 2)[seed % 4]
    if not harness.IS_COPIED:
        return warps
    padded = (math.prod(map(tilewright.next_power_of_2, shape)) for shape in shapes)
    wanted = max(padded, default=1) // MOST_ELEMENTS_IN_A_WARP
    return max(warps, min(wanted, MOST_WARPS))


class TooLargeError(Exception):
    """A product's operands must fit in a GPU's shared memory whole."""


class Launch:
    def __init__(self, kernel):
        Tile.rounded_products = Tile.delicate_sums = Tile.wraps = 0
        Tile.shapes.clear()
        memory = simulate(kernel)
        self.seed, self.grid = kernel.seed, kernel.grid
        self.buffers, self.arguments, self.preamble = [], {}, []
        body = kernel.body()
        words = set(re.findall(r"\w+", body))
        fuses = not Tile.rounded_products and not ("dot" in words and Tile.delicate_sums)
        is_wide = not Tile.wraps and self.seed % 3 == 0
        self.options = {"enable_fp_fusion": fuses, "wide_addresses": is_wide}
        self.options["num_warps"] = choose_warps(self.seed, Tile.shapes)
        views = [view for view in kernel.views if view.name in words]
        for allocation in dict.fromkeys(view.allocation for view in views):
            self.place(allocation, [v for v in views if v.allocation is allocation], memory)
        self.arguments |= {name: value for name, value in kernel.scalars.items() if name in words}
        parameters = (
            f"{name}: tl.constexpr" if name.isupper() else name for name in self.arguments
        )
        preamble = "".join(f"    {line}\n" for line in self.preamble)
        functions = [text for name, text in HELPERS.items() if name in words]
        functions.append(f"def kernel({', '.join(parameters)}):\n{preamble}{body}")
        self.source = "\n\n".join(f"@tilewright.jit\n{text}" for text in functions)

    def place(self, allocation, views, memory):
        """Cuts a buffer to what was touched, and each argument to what it touched."""
        rng = random.Random(allocation.seed)
        ends_at_guard = rng.random() < 0.7
        spans = [memory.touched.get(view, (view.start, view.start)) for view in views]
        if ends_at_guard:
            spans = [(min(low, v.start), high) for v, (low, high) in zip(views, spans, strict=True)]
        first, last = min(low for low, _ in spans), max(high for _, high in spans)
        before = after = allocation.first_contents(np.arange(first, last + 1))
        if cells := memory.cells.get(allocation):
            cells.cover(first, last)
            after = cells.values[first - cells.first :][: len(before)]
        for view, (low, high) in zip(views, spans, strict=True):
            is_bare = rng.random() < (0.3 if allocation.dtype is BF16 else 0.05)
            is_bare = is_bare and not harness.IS_COPIED
            pointer = harness.Pointer(len(self.buffers), low - first, high + 1 - first, is_bare)
            self.arguments[view.name] = pointer
            if allocation.dtype is BF16 and not is_bare:
                self.preamble.append(f"{view.name} = {view.name}.to(tl.pointer_type(tl.bfloat16))")
            if low != view.start:
                self.preamble.append(f"{view.name} += {view.start - low}")
        self.buffers.append(harness.Buffer(allocation.dtype.name, before, after, ends_at_guard))

    def check(self, processor=None):
        """On this processor, or on the emulated one of that name."""
        file = f"random_kernel_{self.seed}.py"
        linecache.cache[file] = (len(self.source), None, self.source.splitlines(True), file)
        names = {"__name__": __name__, "tilewright": tilewright, "tl": tl}
        exec(compile(self.source, file, "exec"), names)
        kernel = names["kernel"]
        if processor:
            kernel = EmulatedKernel(kernel, IMPORTS + self.source, processor)
        try:
            harness.check(kernel, self.grid, self.buffers, self.arguments.values(), self.options)
        except tilewright.OutOfResources as error:
            if "tl.dot(" in self.source and error.name == "shared memory":
                raise TooLargeError(error) from error
            raise
        finally:
            del linecache.cache[file]

    def script(self):
        buffers = "".join(
            f"    Buffer({b.dtype!r}, {array_text(b.before)}, {array_text(b.after)}, "
            f"{b.ends_at_guard}),\n"
            for b in self.buffers
        )
        arguments = "".join(f"    {value!r},  # {name}\n" for name, value in self.arguments.items())
        return (
            f"{inspect.getsource(harness)}\n\nimport base64\nimport zlib\n\nimport tilewright\n\n"
            f"buffers = [\n{buffers}]\n\n\n# Seed {self.seed}\n{self.source}\n\n"
            f"arguments = [\n{arguments}]\n"
            f"check(kernel, {self.grid}, buffers, arguments, {self.options})\n"
        )
