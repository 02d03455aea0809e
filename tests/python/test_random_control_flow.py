"""Seeded random nests of branches, loops and early exits, run by Python and as kernels."""

import itertools
import linecache
import os
import random
import textwrap

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from snippets import kernel_of

SEEDS = range(int(os.environ.get("CONTROL_FLOW_SEEDS", "60")))
ARGUMENTS = list(itertools.product(range(-2, 6), repeat=2))


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()

    def value(self, names):
        x, y = self.random.choice(names), self.random.choice(names)
        forms = [f"({x} * 3 + {y}) & 1023", f"{x} ^ {y}", f"{x} if {y} & 1 else 7", x, "5"]
        return self.random.choice(forms)

    def condition(self, names):
        x, y = self.random.choice(names), self.random.choice(names)
        forms = [f"{x} < {y}", f"{x} & 1", f"{x} & 3 == 2 or not {y}", f"0 < {x} < 4", "True"]
        return self.random.choice(forms)

    def nested(self, header, names, depth, in_loop, first=""):
        body = first + self.block(names, depth - 1, in_loop)
        return f"{header}:\n{textwrap.indent(body, '    ')}"

    def loop(self, names, depth):
        counter = f"i{next(self.numbers)}"
        bound = f"{self.random.choice(names)} & 3"
        inner = [*names, counter]
        source = self.random.choice([f"range({bound})", f"range(5, {bound}, -2)", "(0, 1, 2)", ""])
        if source:
            return self.nested(f"for {counter} in {source}", inner, depth, True)
        loop = self.nested(f"while {counter} > 0", inner, depth, True, f"{counter} -= 1\n")
        return f"{counter} = {bound}\n{loop}"

    def block(self, names, depth, in_loop):
        names, text = list(names), ""
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.choice(["set", "new", *(["if", "if", "loop"] if depth else [])])
            if kind == "loop":
                text += self.loop(names, depth)
            elif kind == "if":
                text += self.nested(f"if {self.condition(names)}", names, depth, in_loop)
                if self.random.random() < 0.5:
                    text += self.nested("else", names, depth, in_loop)
            else:
                target = self.random.choice("abc") if kind == "set" else f"t{next(self.numbers)}"
                text += f"{target} = {self.value(names)}\n"
                names.append(target)
        exits = [f"return {self.value(names)}, c\n", *(["break\n", "continue\n"] * in_loop)]
        return text + (self.random.choice(exits) if self.random.random() < 0.4 else "")

    def function(self):
        body = "".join(self.loop(["a", "b", "c"], 3) for _ in range(2))
        return f"def function(a, b, c):\n{textwrap.indent(body, '    ')}    return a + b, c\n"


def define(source, seed):
    file = f"control_flow_{seed}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names = {"__name__": __name__, "tl": tl}
    exec(compile(source, file, "exec"), names)
    return names["function"]


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_python(seed):
    source = Writer(seed).function()
    function = define(source, seed)
    body = """
at = pairs + 2 * tl.program_id(0)
first, second = function(tl.load(at), tl.load(at + 1), 3)
tl.store(at, first)
tl.store(at + 1, second)
"""
    pairs = np.array(ARGUMENTS, np.int32)
    kernel_of(["pairs"], body, function=tilewright.jit(function))[(len(pairs),)](pairs)
    assert pairs.tolist() == [list(function(a, b, 3)) for a, b in ARGUMENTS], source
