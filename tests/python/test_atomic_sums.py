"""Atomic sums of fp32 may be put off, but only where the kernel cannot tell."""

import numpy as np
import pytest

from snippets import kernel_of

ROW = "tl.atomic_add(sums + tl.arange(0, 64), 1.0)\n"


def check_put_off(compiled, expected):
    """Only the CPU ever does."""
    if compiled.metadata.target.backend == "cpu":
        assert ("tw_cpu_pending_sum" in compiled.asm["loops"]) == expected


@pytest.mark.parametrize("places", [1, 7, 50_000])
def test_overlapping_rows_and_scalars_all_arrive(places):
    kernel = kernel_of(
        ["sums", "starts"],
        "start = tl.load(starts + tl.program_id(0))\n"
        "i = tl.arange(0, 64)\n"
        "tl.atomic_add(sums + start + i, i.to(tl.float32), (i < 50) & (i != start % 64))\n"
        "tl.atomic_add(sums + start, 2.0, start % 2 == 0)",
    )
    starts = np.random.default_rng(0).integers(0, places, 20_000)
    sums, expected = (np.zeros(places + 49, np.float32) for _ in range(2))
    check_put_off(kernel[(len(starts),)](sums, starts), True)
    for i in range(50):
        np.add.at(expected, starts[starts % 64 != i] + i, i)
    np.add.at(expected, starts[starts % 2 == 0], 2)
    np.testing.assert_array_equal(sums, expected)


def test_signs_of_zero_are_kept():
    kernel = kernel_of(
        ["sums", "x"], "i = tl.arange(0, 4)\ntl.atomic_add(sums + i, tl.load(x + i), i < 3)"
    )
    sums = np.float32([-0.0, -0.0, 0.0, -0.0])
    kernel[(3,)](sums, np.float32([-0.0, 0.0, -0.0, 0.0]))
    assert np.signbit(sums).tolist() == [True, False, False, True]


def test_a_later_load_sees_the_sum_only_through_an_overlapping_argument():
    kernel = kernel_of(["sums", "source", "out"], ROW + "tl.store(out, tl.load(source))")
    sums, out = np.zeros(64, np.float32), np.zeros(1, np.float32)
    check_put_off(kernel[(1,)](sums, sums[5:], out), False)
    assert out[0] == 1
    check_put_off(kernel[(1,)](sums, np.float32([9]), out), True)
    assert out[0] == 9 and (sums == 2).all()


@pytest.mark.parametrize(
    ("statement", "first"),
    [
        ("tl.store(sums, 5.0)", 5),
        ("tl.atomic_xchg(flag, 1)", 1),
        ("tl.debug_barrier()\ntl.store(flag, 1)", 1),
        ("while tl.load(flag, volatile=True) != 0:\n    pass", 1),
        ("tl.atomic_add(sums, 1.0, scope='sys')", 2),
        ("tl.store(flag, tl.atomic_add(sums, 1.0).to(tl.int32))", 2),
    ],
)
def test_sums_are_made_at_once_where_something_could_tell(statement, first):
    sums = np.zeros(64, np.float32)
    compiled = kernel_of(["sums", "flag"], ROW + statement)[(1,)](sums, np.zeros(1, np.int32))
    check_put_off(compiled, False)
    assert sums.tolist() == [first] + [1] * 63
