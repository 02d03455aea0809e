"""Random nests of loops and branches around products give the CPU's results on tensor memory."""

import random
import runpy

import numpy as np
import pytest

import tilewright

pytestmark = pytest.mark.cpu_only  # they choose their own chips

SUMS = ("a", "b", "c")
TILES = 8
SAMPLE = 4
SEEDS = 300


class Writer:
    """Every factor is a small integer, so every sum is exact."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.side = self.draw.choice((64, 64, 128))
        self.sums = SUMS[: self.draw.randint(1, len(SUMS))]
        self.has_descriptors = self.draw.random() < 0.4
        self.lines = []

    def number(self, loops):
        return f"({self.draw.choice(loops) if loops else 1} + {self.draw.randint(0, 2)})"

    def factor(self, loops):
        load = f"tl.load(x + {self.number(loops)} * SIDE * SIDE + at)"
        if self.has_descriptors and self.draw.random() < 0.8:
            load = f"blocks.load([{self.number(loops)} * SIDE, 0])"
        from_sums = f"({self.draw.choice(self.sums)} % 3).to(tl.float16)"
        (factor,) = self.draw.choices((load, "fixed", f"(-{load})", from_sums), (13, 2, 1, 4))
        return factor + ".T" * (self.draw.random() < 0.2)

    def statement(self, loops):
        target, other = self.draw.choice(self.sums), self.draw.choice(self.sums)
        addend = self.draw.choice((target, target, target, other, "None", f"{target} % 5"))
        statements = (
            f"{target} = tl.dot({self.factor(loops)}, {self.factor(loops)}, {addend})",
            f"{target}, {other} = {other}, {target}",
            f"{target} = {target} % 7 + tl.max({other}, 1)[:, None] % 2",
            f"tl.store(out + {len(SUMS)} * SIDE * SIDE + at, {target})",
        )
        return self.draw.choices(statements, (10, 1, 1, 1))[0]

    def block(self, loops, depth):
        indent = "    " * depth
        for _ in range(self.draw.randint(1, 3)):
            chance = self.draw.random()
            if depth <= 2 and chance < (0.6 if depth == 1 else 0.15):
                counter, fewer = f"i{len(self.lines)}", self.draw.choice((0, 0, 1, 4))
                self.lines.append(f"{indent}for {counter} in range(count - {fewer}):")
                self.block([*loops, counter], depth + 1)
            elif depth <= 3 and chance > 0.93:
                heads = (f"if ({self.number(loops)} + count) % 2:", "else:")
                for head in heads[: self.draw.randint(1, 2)]:
                    self.lines.append(indent + head)
                    self.block(loops, depth + 1)
            else:
                self.lines.append(indent + self.statement(loops))

    def source(self):
        self.lines = [
            "import triton.language as tl",
            "def kernel(x, out, count, SIDE: tl.constexpr):",
            "    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]",
            f"    blocks = tl.make_tensor_descriptor(x, [{TILES} * SIDE, SIDE], [SIDE, 1],",
            "                                       [SIDE, SIDE])",
            "    fixed = tl.load(x + at)",
        ]
        for name in self.sums:
            first = self.draw.choice((0, 0, 1))
            self.lines.append(f"    {name} = tl.full((SIDE, SIDE), {first}, tl.float32)")
        self.block([], 1)
        for place, name in enumerate(self.sums):
            self.lines.append(f"    tl.store(out + {place} * SIDE * SIDE + at, {name})")
        return "\n".join(self.lines) + "\n"


@pytest.mark.parametrize(
    "seed",
    [pytest.param(seed, marks=() if seed < SAMPLE else pytest.mark.big) for seed in range(SEEDS)],
)
def test_a_random_kernel(simulated, monkeypatch, tmp_path, seed):
    writer, path = Writer(seed), tmp_path / "kernel.py"
    path.write_text(writer.source())
    function, side = runpy.run_path(path)["kernel"], writer.side
    x = np.random.default_rng(seed).integers(-1, 2, (TILES, side, side)).astype(np.float16)
    want, got = np.zeros((2, len(SUMS) + 1, side, side), np.float32)
    monkeypatch.delenv("TILEWRIGHT_SIMULATE", raising=False)
    tilewright.jit(function)[(1,)](x, want, 4, side)
    warps = writer.draw.choice((4, 8, 16)) if side == 64 else 8
    options = {"num_warps": warps, "num_stages": writer.draw.randint(1, 3)}
    simulated("sm_100", function)[(1,)](x, got, 4, side, **options)
    np.testing.assert_array_equal(got, want)
