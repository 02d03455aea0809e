"""Run-time indices and assignment to parts of a tile, against NumPy running the same lines."""

import textwrap

import numpy as np
import pytest
import triton

from snippets import check, kernel_of

X = np.arange(6 * 37, dtype=np.float32).reshape(6, 37)


@pytest.mark.parametrize(
    "code",
    [
        "x = x[i]",
        "x = x[:, j]",
        "x = x[i, j]",
        "x = x[None, j, 3:30:4]",
        "x[0] = 1",
        "x[-1, 5] = 0.5",
        "x[:, 2:19] = x[:, 20:] * 2",
        "x[1:4, :9] = x[5, 28:]",
        "x[1:] = x[:-1]",
        "x[:] = x[2]",
        "x[..., 3] = x[:, 4]",
        "x[::2, 30:3:-5] = x[:3, :6]",
        "x[::-1] = x + 1",
        "x[None, 2, 1::3] = 7",
        "x[i] = x[j]",
        "x[i, j] -= 100",
        "x[2:5, j] *= x[0, :3]",
        "x[i][3:9] = -1",
        "x[0], x[1] = x[1] + 0, x[0] + 0",
        "for k in range(1, i + 3):\n    x[k] += x[k - 1]",
        "for k in range(i):\n    x[:, 1:] = x[:, :-1]",
        "k = 0\nwhile k < 30:\n    if k % 4 == 0:\n        x[:, k] = k\n    k += i",
        "if i > j:\n    x[:2] = 0\nelse:\n    x[2:] = 0",
    ],
)
def test_as_numpy(code):
    names = {"x": X.copy(), "i": 3, "j": -2}
    exec(code, names)
    check(f"{code}\nx", names["x"], x=X, i=3, j=-2)


def test_other_names_keep_the_old_tile():
    check("y = x\ny[0] = 5\nx", X, x=X)


def test_the_value_takes_the_tiles_dtype():
    check("x[1] = 2.75\nx[2:] = y\nx", np.int8([0, 2, 3]), x=np.int8([0] * 3), y=np.float32(3.5))


def test_out_of_range_a_read_is_clamped_and_a_write_dropped():
    check("x[i] - x[j]", X[5] - X[0], x=X, i=6, j=-7)
    check("x[i] = 0\nx[j] = 0\nx", X, x=X, i=1 << 32, j=-7)
    check("x[i] = 0\nx", X, x=X, i=np.uint64(2**64 - 1))


def test_an_index_is_evaluated_once():
    code = """
    x = tl.zeros([4], tl.int32)
    x[tl.atomic_add(counter, 1)] += 9
    tl.store(out + tl.arange(0, 4), x)
    """
    out, counter = np.zeros(4, np.int32), np.int32([2])
    kernel_of(["out", "counter"], textwrap.dedent(code))[(1,)](out, counter)
    assert (list(out), counter[0]) == ([0, 0, 9, 0], 3)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x[6] = 0", "out of range"),
        ("x[:, :4] = x[:, :5]", "cannot broadcast"),
        ("x[x > 0] = 0", "must be one integer"),
        ("x[[0, 1]] = 0", "indexed by a list"),
        ("y = x[[0, i]]", "indexed by a list"),
        ("y = x[True]", "is a bool"),
        ("x[i:] = 0", "compile-time integer"),
        ("x_ptr[0] = 0", "write memory with tl.store"),
    ],
)
def test_mistakes_are_explained(code, message):
    with pytest.raises(triton.CompilationError, match=message):
        check(f"{code}\nx", X, x=X, i=3)
