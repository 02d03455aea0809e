"""Aggregate classes, inside kernels and as their arguments."""

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from snippets import kernel_of


@tilewright.aggregate
class Cursor:
    pointer: tl.tensor
    offset: tl.tensor
    WIDTH: tl.constexpr = 4

    @tilewright.jit
    def read(self):
        return tl.load(self.pointer + self.offset + tl.arange(0, self.WIDTH))

    @tilewright.jit
    def __add__(self, steps):
        return tl.aggregate_replace(self, offset=self.offset + steps * self.WIDTH)

    @tilewright.jit
    def __getitem__(self, step):
        return (self + step).read()

    @staticmethod
    @tilewright.jit
    def start(pointer):
        return Cursor(pointer, 0)

    @property
    def half(self):
        return self.WIDTH // 2

    @tilewright.constexpr_function
    def times(self, n):
        return self.WIDTH * n


@tilewright.aggregate
class Scaled(Cursor):
    scale: tl.tensor

    @tilewright.constexpr_function
    def __init__(self, cursor, scale):
        self.pointer, self.offset, self.scale = cursor.pointer, cursor.offset, scale
        self.WIDTH = tl.constexpr(cursor.WIDTH)

    @tilewright.jit
    def read(self):
        return Cursor.read(self) * self.scale


@tl.core._aggregate
class Both:
    first: Cursor
    rest: tl.tuple


X = np.arange(32, dtype=np.int32)


def run(body, n=3):
    *lines, last = body.splitlines()
    source = "\n".join([*lines, f"tl.store(out + tl.arange(0, 4), {last})"])
    out = np.zeros(4, np.int32)
    kernel_of(["out", "x", "n"], source, Cursor=Cursor, Scaled=Scaled, Both=Both)[(1,)](out, X, n)
    return out


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Cursor(x, offset=n).read()", X[3:7]),
        ("Cursor.start(x)[n]", X[12:16]),
        ("c = Cursor.start(x)\nc.start(x + 1).read()", X[1:5]),
        ("c = Cursor(x, 0)\nfor _ in range(n):\n    c += 2\nc.read()", X[24:28]),
        ("c = Cursor(x, 0)\nif n > 2:\n    c = Cursor(x + 1, 8)\nc.read()", X[9:13]),
        ("Scaled(Cursor(x, 4), n)[1]", X[8:12] * 3),
        ("c = Cursor(x, 0, 8)\ntl.arange(c.half, c.times(1))", X[4:8]),
        (
            "b = Both(Cursor(x, 2), (n, 4))\nb.first.read() + tl.arange(0, b.rest[1]) * b.rest[0]",
            X[2:6] + X[:4] * 3,
        ),
        ("c = Scaled(Cursor(x, 0), n)\nisinstance(c, Cursor) + 2 * isinstance(c, Both)", [1] * 4),
    ],
)
def test_in_a_kernel(body, expected):
    np.testing.assert_array_equal(run(body), expected)


def test_a_field_made_from_an_argument_of_1_is_carried():
    found = run("c = Cursor(x, n)\nfor _ in range(2):\n    c += 1\nc.read()", n=1)
    np.testing.assert_array_equal(found, X[9:13])


def test_as_a_launch_argument():
    out = np.zeros(8, np.int32)
    kernel = kernel_of(["out", "c"], "tl.store(out + tl.arange(0, c.WIDTH), c[1])")
    for offset, width in ((5, 2), (6, 2), (0, 8)):
        kernel[(1,)](out, Cursor(X, offset, width))
        np.testing.assert_array_equal(out[:width], X[offset + width :][:width])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("Cursor(x)", "missing required argument 'offset'"),
        ("Cursor(x, 0, size=2)", "unexpected keyword argument 'size'"),
        ("Cursor(x, 0).size", r"Cursor\(pointer=.* has no attribute `size`"),
        ("c = Cursor(x, 0)\nc.offset = n\n0", "aggregate_replace"),
        ("c = Cursor(x, 0)\nfor _ in range(n):\n    c = Cursor(x, 0, 8)\n0", "must keep its type"),
        ("tl.aggregate_replace(Cursor(x, 0), size=1)", "no field 'size'"),
    ],
)
def test_mistakes(body, reason):
    with pytest.raises(tilewright.CompilationError, match=reason):
        run(body)


def test_instances_do_not_change():
    cursor = Cursor(X, 0)
    assert cursor.WIDTH.value == 4
    with pytest.raises(AttributeError, match="immutable"):
        cursor.offset = 1
