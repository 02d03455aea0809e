"""Control flow means what it means in Python: each function here is run by both."""

import itertools

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from snippets import check


@tilewright.jit
def chained_branches(a, b):
    if a < b:
        result = 1
    elif a == b:
        result = 2
    elif a > 4 and not b > 2:
        result = 3
    else:
        result = a if b < 0 or a == 3 else b
    return result


@tilewright.jit
def early_returns(a, b):
    if a < 0:
        return b
    a += 1
    if b > 2:
        if a > 3:
            return a * b
        b -= 7
    return a - b


@tilewright.jit
def counting_both_ways(a, b):
    total = 0
    for i in range(a, b):
        total = total * 3 + i
    for i in range(a, b, -2):
        total = total * 2 - i
    return total


@tilewright.jit
def run_time_step(a, b):
    total = 0
    if b != 0:
        for i in range(a, 2, b):
            total = total * 2 + i
    return total


@tilewright.jit
def rotation(a, b):
    c = 1
    for _ in range(a):
        a, b, c = b, c, a + b
    return a * 10000 + b * 100 + c


@tilewright.jit
def assigned_counter(a, b):
    total = 0
    for i in range(a):
        i += b
        total += i
    return total


@tilewright.jit
def break_and_continue(a, b):
    total = 0
    for i in range(9):
        if i == a:
            continue
        total += i
        if i == b:
            break
        total *= 2
    return total


@tilewright.jit
def inner_break(a, b):
    total = 0
    for i in range(a):
        for j in range(6):
            if j > i:
                break
            if j == b:
                continue
            total += j * i
        total += 100
    return total


@tilewright.jit
def return_from_nested_loops(a, b):
    for i in range(6):
        j = 0
        while j < i:
            if i * j == a + b:
                return i * 10 + j
            j += 1
    return -1


@tilewright.jit
def endless_while(a, b):
    steps = 0
    while True:
        a += 2
        if a < 3:
            continue
        steps += 1
        if a > b:
            break
    return steps * 100 + a


@tilewright.jit
def pair(a, b, scale=3):
    if a > b:
        return b * scale, a
    return a * scale, b


@tilewright.jit(do_not_specialize=["a", "b"])
def call(out, a, b, function: tl.constexpr):
    tl.store(out, function(a, b))


@pytest.mark.parametrize(
    "function",
    [
        chained_branches,
        early_returns,
        counting_both_ways,
        run_time_step,
        rotation,
        assigned_counter,
        break_and_continue,
        inner_break,
        return_from_nested_loops,
        endless_while,
    ],
    ids=lambda function: function.fn.__name__,
)
def test_agrees_with_python(function):
    out = np.zeros(1, np.int32)
    for a, b in itertools.product(range(-3, 8), repeat=2):
        call[(1,)](out, a, b, function)
        assert out[0] == function.fn(a, b), (a, b)


def test_a_return_leaves_only_its_own_function():
    code = "for i in range(3):\n    a, b = pair(a, b + i)\na * 100 + b"
    a, b = 5, 2
    for i in range(3):
        a, b = pair.fn(a, b + i)
    check(code, np.int32(a * 100 + b), a=5, b=2, pair=pair)


@pytest.mark.parametrize(
    "bounds",
    [
        (2**31 - 5, 2**31 - 1, 3),
        (5 - 2**31, -(2**31), -4),
        (-(2**31), 2**31 - 1, 2**30),
        (2**40, 2**40 + 5, 2),
    ],
    ids=str,
)
def test_a_counter_does_not_overflow(bounds):
    code = "total = tl.zeros((), tl.int64)\nfor i in range(a, b, c):\n    total += i\ntotal"
    check(code, np.int64(sum(range(*bounds))), **dict(zip("abc", bounds, strict=True)))


def test_a_run_time_step_of_zero_makes_no_trip():
    check("for i in range(0, 5, step):\n    x += 1\nx", np.int32(7), x=np.int32(7), step=0)


@pytest.mark.parametrize("trips", [0, 2, 5])
def test_carried_tiles_change_together(trips):
    x = a = np.arange(49, dtype=np.int32).reshape(7, 7)
    y = b = x * x
    for _ in range(trips):
        a, b = b.T, a + b
    check("for _ in range(n):\n    x, y = y.T, x + y\nx - y", a - b, x=x, y=y, n=trips)


def test_a_loop_leaves_its_initial_tile_alone():
    x = np.arange(40, dtype=np.int32)
    check("y = x * 2\nz = y\nfor _ in range(n):\n    z += y\nz - y", x * 6, x=x, n=3)


def test_a_while_may_test_a_tile():
    x = np.arange(40, dtype=np.int32)
    check("while tl.max(x) > 4:\n    x //= 2\nx", x // 8, x=x)


@tilewright.jit
def fill_some_rows(out, rows):
    row = tl.program_id(0)
    if row >= rows:
        return
    pointers = out + row * 12 + tl.arange(0, 4)
    for i in tl.range(0, 3, num_stages=2):
        tl.store(pointers, row + i)
        if i == row:
            return
        pointers += 4


def test_nothing_is_stored_after_a_return():
    out = np.full((5, 3, 4), -1, np.int32)
    fill_some_rows[(5,)](out, 4)
    row, i, _ = np.indices(out.shape)
    np.testing.assert_array_equal(out, np.where((row < 4) & (i <= row), row + i, -1))


@pytest.mark.parametrize("header", ["if n > 0:", "for _ in range(n):", "while x < n:"])
def test_a_load_that_is_not_reached_is_not_made(header):
    code = f"{header}\n    x += tl.load(address.to(tl.pointer_type(tl.int32)))\nx"
    check(code, np.int32(7), x=np.int32(7), n=0, address=np.int64(0))
