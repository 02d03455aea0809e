"""When a simulated launch is held to the bounds of its arrays."""

import numpy as np
import pytest
import triton.language as tl

pytestmark = pytest.mark.cpu_only  # they choose their own chips


def returns_from_a_loop(x, out, trips, last):
    at = x + tl.arange(0, 4)
    while trips > 0:
        trips -= 1
        for _ in range(trips):
            if trips == last:
                return
        if trips == 1:
            continue
        at += 4
    tl.store(out + tl.arange(0, 4), tl.load(at))


def test_an_early_return_keeps_the_check_of_bounds(simulated):
    kernel = simulated("sm_80", returns_from_a_loop)
    x, out = np.arange(12, dtype=np.int32), np.zeros(4, np.int32)
    kernel[(1,)](x, out, 3, -1)
    assert out.tolist() == [8, 9, 10, 11]
    with pytest.raises(RuntimeError, match="out-of-bounds"):
        kernel[(1,)](x, out, 4, -1)


def from_an_argument(address):
    tl.store(address.to(tl.pointer_type(tl.int8)), 1)


def from_a_constant(address: tl.constexpr):
    tl.store(tl.full((), address, tl.int64).to(tl.pointer_type(tl.int8)), 1)


def from_a_literal(address: tl.constexpr):
    tl.store(tl.full((1,), address, tl.pointer_type(tl.int8)), 1)


def from_null(address):
    null = tl.zeros((1,), tl.int64).to(tl.pointer_type(tl.int8))
    tl.store(null + address, 1)


def from_a_chosen_null(address):
    null = tl.zeros((), tl.int64).to(tl.pointer_type(tl.int8))
    chosen = null
    for _ in range(address % 2 + 1):
        chosen = tl.where(address > 0, null, chosen + 1)
    tl.store(chosen + address, 1)


@pytest.mark.parametrize(
    "function", [from_an_argument, from_a_constant, from_a_literal, from_null, from_a_chosen_null]
)
def test_a_pointer_made_from_an_integer_may_reach_other_memory(simulated, function):
    hidden = np.zeros(1, np.int8)
    simulated("sm_80", function)[(1,)](hidden.ctypes.data)
    assert hidden[0] == 1
