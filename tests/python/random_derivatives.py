"""Random smooth kernels, whose derivatives must agree with finite differences.

python -m random_derivatives [--count N] [--first SEED] [--show SEED]
"""

import argparse
import random
import sys
import textwrap

import torch

import tilewright
from finite_differences import NotSmoothError, check_derivatives, on_copies
from snippets import kernel_of

BUFFERS = ("x", "shared", "work", "sums", "out")
VARIABLES = ("a", "b", "c")
SHARED_LENGTH = 7

UNARY = (
    "libdevice.tanh({})",
    "tl.sin({})",
    "tl.cos({})",
    "tl.erf({})",
    "tl.sigmoid({})",
    "tl.exp(tl.sin({}))",
    "tl.log(2 + tl.sin({}))",
    "tl.sqrt(2 + tl.cos({}))",
    "tl.rsqrt(2 + tl.cos({}))",
    "libdevice.atan({})",
    "tl.abs({})",
    "(-{})",
    "(0.75 * {})",
    "(zero + tl.sum({}, 0, keep_dims=True) / R)",
    "(zero + tl.sum({}, 1, keep_dims=True) / C)",
    "(zero + tl.sum({}) / (R * C))",
    "(zero + tl.max(tl.where(live, {}, float('-inf'))))",
    "(zero + tl.min({}, 1, keep_dims=True))",
    "(zero + tl.max({}, 0, return_indices=True, keep_dims=True)[0])",
    "tl.softmax(tl.where(col < C - C // 2, {}, float('-inf')), 1)",
    "(tl.cumsum({}, 1) / C)",
    "(tl.cumsum({}, 0, reverse=True) / R)",
    "tl.cumprod(tl.sin({}), 1)",
    "({})[::-1, :]",
    "(zero + ({})[:, C - 1 :])",
    "tl.reshape(tl.trans({}), R, C)",
    "tl.gather({}, (row * 3 + col * col) % C, 1)",
    "tl.load(x + own, live, {})",
    "tl.load(work + own, ~live, {})",
)
BINARY = (
    "({} + {})",
    "({} - {})",
    "(tl.sin({}) * {})",
    "({} / (2 + tl.sin({})))",
    "tl.maximum({}, {})",
    "tl.minimum({}, {})",
    "tl.where(live, {}, {})",
    "tl.where(tl.load(x + own) > 0, {}, {})",
    "(tl.dot(tl.dot(tl.sin({}), tl.trans(a)), tl.cos({})) / (R * C))",
    "tl.associative_scan((tl.sin({}), {}), 1, decay)[1]",
)
LOADS = (
    "tl.load(x + own)",
    "tl.load(x + own, live, 0.5)",
    "tl.load(x + (own * 5 + {turn}) % total)",
    "tl.load(shared + (cell + {turn}) % length)",
    "tl.load(shared + col % length, live, 0.0)",
    "(zero + tl.load(shared + {turn} % length))",
    "tl.load(work + own)",
    "tl.load(work + first + (cell + {turn}) % (R * C))",
    "tl.load(moving)",
)
WRITES = (
    "tl.store(work + own, {})",
    "tl.store(work + own, {}, live)",
    "tl.store(work + first + R * C - 1 - cell, {}, cell % 2 == 0)",
    "tl.store(out + own, {})",
    "tl.store(out + own, {}, ~live)",
    "tl.atomic_add(sums + cell % length, {}, live)",
)


@tilewright.jit
def decay(first_rate, first_sum, second_rate, second_sum):
    return first_rate * second_rate, first_sum * second_rate + second_sum


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = ["program"]

    def expression(self, depth):
        kind = self.random.random()
        if depth == 0 or kind < 0.15:
            leaves = VARIABLES if self.random.random() < 0.6 else LOADS
            return self.random.choice(leaves).format(turn=self.random.choice(self.counters))
        form = self.random.choice(UNARY if kind < 0.55 else BINARY)
        return form.format(*(self.expression(depth - 1) for _ in range(form.count("{}"))))

    def branch(self, depth):
        turn = self.random.choice(self.counters)
        condition = self.random.choice((f"{turn} % 2 == 0", "tl.sum(a) > 0.1"))
        if depth and "sum" in condition:
            condition = "tl.load(x + first) > 0"  # a loop may not depend on what was stored
        return f"if {condition}:\n{self.block(depth)}\nelse:\n{self.block(depth)}"

    def loop(self, depth):
        turn = f"turn{len(self.counters)}"
        stop = self.random.choice(("trips", "3", f"{self.random.choice(self.counters)} % 3"))
        self.counters.append(turn)
        body = self.block(depth)
        self.counters.pop()
        return self.random.choice(
            (
                f"for {turn} in range({stop}):\n{body}",
                f"for {turn} in range(2 * ({stop}), 0, -2):\n{body}",
                f"for {turn} in range({stop}):\n{body}\n    if {turn} == program:\n        break",
                f"{turn} = 0\nwhile {turn} < {stop}:\n{body}\n    {turn} += 1",
            )
        )

    def statement(self, depth):
        kind = self.random.random()
        if depth and kind < 0.3:
            return (self.branch if kind < 0.12 else self.loop)(depth - 1)
        if kind < 0.35:
            return self.random.choice(("moving = work + own", "moving = x + cell"))
        if kind < 0.55:
            return self.random.choice(WRITES).format(self.expression(1))
        return f"{self.random.choice(VARIABLES)} = {self.expression(2)}"

    def block(self, depth, indent="    "):
        statements = [self.statement(depth) for _ in range(self.random.randint(1, 3))]
        return textwrap.indent("\n".join(statements), indent)


PROLOGUE = """\
program = tl.program_id(0) + tl.program_id(1) * tl.num_programs(0)
row = tl.arange(0, R)[:, None]
col = tl.arange(0, C)[None, :]
cell = row * C + col
first = program * R * C
own = first + cell
live = (cell + program) % 3 != 1
zero = tl.zeros((R, C), tl.float64)
moving = x + own
a = tl.load(x + own)
b = zero + tl.load(shared + col % length)
c = zero + 0.25
"""


def body_of(seed):
    writer = Writer(seed)
    middle = "\n".join(writer.block(2, indent="") for _ in range(2))
    return f"{PROLOGUE}{middle}\ntl.store(out + own, a + tl.sin(b) * c, live)"


def check(seed):
    """Returns False if the differences cannot judge this kernel."""
    chance = random.Random(seed)
    rows, columns = chance.choice((2, 3, 4, 8)), chance.choice((2, 4, 5, 16, 40))
    grid = chance.choice(((1,), (3,), (2, 2)))
    total = rows * columns * grid[0] * grid[-1] ** (len(grid) - 1)
    parameters = [*BUFFERS, "total", "length", "trips", "R: tl.constexpr", "C: tl.constexpr"]
    kernel = kernel_of(parameters, body_of(seed), decay=decay)
    launcher = on_copies(
        kernel, grid, total, SHARED_LENGTH, chance.choice((0, 2, 3)), rows, columns
    )
    generator = torch.Generator().manual_seed(seed)
    lengths = (total, SHARED_LENGTH, total, SHARED_LENGTH, total)
    inputs = [torch.randn(n, dtype=torch.float64, generator=generator) for n in lengths]
    try:
        check_derivatives(launcher, *inputs, directions_tried=1)
    except NotSmoothError:
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--show", type=int, metavar="SEED")
    options = parser.parse_args()
    if options.show is not None:
        print(body_of(options.show))
        return 0 if check(options.show) else 1
    failed = rough = 0
    for seed in range(options.first, options.first + options.count):
        try:
            rough += not check(seed)
        except Exception as error:
            failed += 1
            print(f"seed {seed}: {' '.join(str(error).split())[:300]}", flush=True)
    print(f"{options.count} kernels, {failed} failed, {rough} not smooth")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
