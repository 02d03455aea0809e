"""Kernels written with int32 offsets, on memory of more than 2^31 elements.

The mapping is sparse and begins 2 GiB before the array, so that an offset which wraps shows as a
wrong value and not as a crash. Only a few pages are ever touched.
"""

import mmap
import os
import textwrap

import numpy as np
import pytest
import triton
import triton.language as tl

from snippets import kernel_of

FAR = 1 << 31
LENGTH = FAR + 100
ROWS = FAR // 64
MAP_NORESERVE = 0x4000


@pytest.fixture
def whole():
    if os.environ.get("TILEWRIGHT_HOST_ON_GPU"):
        pytest.skip("each launch would copy 4 GiB")
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    return np.frombuffer(mmap.mmap(-1, FAR + LENGTH + 4096, flags=flags), np.uint8)


def run(code, *arguments, **options):
    kernel = kernel_of(["x", "out", "rows", "n"], textwrap.dedent(code))
    return kernel[(1,)](*arguments, **options)


# Each fills the elements from FAR - 64 to the end of the array with ones.
FILLS = {
    "a mask": """
        at = (rows - 1) * 64 + tl.arange(0, 256)
        tl.store(x + at, 1, mask=at < n)""",
    "two axes": """
        at = (rows - 1 + tl.arange(0, 4))[:, None] * 64 + tl.arange(0, 64)[None, :]
        tl.store(x + at, 1, mask=(at >= 0) & (at < n))""",
    "a mask computed apart": """
        at = (rows - 1) * 64 + tl.arange(0, 256)
        tl.store(x + at, 1, mask=rows * 64 + tl.arange(0, 256) - 64 < n)""",
    "where": """
        at = (rows - 1) * 64 + tl.arange(0, 256)
        tl.store(x + at[None, :], tl.where(at[None, :] < n, 1, 0))""",
    "a carried tile": """
        at = (rows - 1) * 64 + tl.arange(0, 32)
        for _ in range(8):
            tl.store(x + at, 1, mask=at < n)
            at += 32""",
    "a counter": """
        for start in range((rows - 1) * 64, (rows + 3) * 64, 32):
            at = start + tl.arange(0, 32)
            tl.store(x + at, 1, mask=at < n)""",
    "while and if": """
        at = (rows - 1) * 64
        while at < rows * 64 + 100:
            tl.store(x + at, 1)
            if at % 2 == 0:
                tl.store(x + at + 1, 1)
                at += 2
            else:
                at += 1""",
    "division": """
        flat = (rows - 1) * 64 + tl.arange(0, 256)
        tl.atomic_add(x + flat // 48 * 48 + flat % 48, 1, mask=tl.minimum(flat, n) != n)""",
    "a late cast": """
        at = ((rows - 1) * 64 + tl.arange(0, 256)).to(tl.int64)
        tl.store(x + at, 1, mask=at < n)""",
    "a loaded row": """
        tl.store(out, rows - 1)
        at = (tl.load(out) << 6) + tl.arange(0, 164)
        tl.store(x + at, 1)""",
    "a descriptor": """
        desc = tl.make_tensor_descriptor(x, [n], [1], [128])
        for i in tl.static_range(2):
            desc.store([(rows - 1 + 2 * i) * 64], tl.full([128], 1, tl.uint8))""",
}


@pytest.mark.parametrize("name", FILLS)
def test_offsets_pass_two_to_the_31(whole, name):
    run(FILLS[name], whole[FAR:], np.int32([0]), ROWS, LENGTH, wide_addresses=True)
    np.testing.assert_array_equal(whole[2 * FAR - 128 :][:400], [0] * 64 + [1] * 164 + [0] * 172)
    assert not whole[:400].any()


def test_the_option_selects_a_variant(whole):
    @triton.jit
    def kernel(x, out, rows):
        tl.store(out, tl.load(x + rows * 64))

    whole[0], whole[2 * FAR] = 1, 2
    out = np.int32([0])
    for wide, expected in [(False, 1), (True, 2), (False, 1)]:
        kernel[(1,)](whole[FAR:], out, ROWS, wide_addresses=wide)
        assert out[0] == expected


def test_the_environment_sets_the_default(whole, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_WIDE_ADDRESSES", "1")
    whole[0], whole[2 * FAR] = 1, 2
    out = np.int32([0])
    for options, expected in [({}, 2), ({"wide_addresses": False}, 1)]:
        run("tl.store(out, tl.load(x + rows * 64))", whole[FAR:], out, ROWS, 0, **options)
        assert out[0] == expected


@pytest.mark.parametrize(
    "value",
    [
        "(at * 1103515245 + 12345) >> 7",
        "tl.where(at * 1103515245 < 0, at * 1103515245 % 1000, 3)",
        "tl.load(x + tl.abs((at * 668265263 ^ at >> 3) * 374761393 % 61))",
        "tl.load(x + (at.to(tl.uint32) * 2654435761 >> 26))",
        "tl.load(x + at % 64, mask=(at ^ 12345) * 1103515245 < 0)",
    ],
)
def test_hashes_still_wrap(value):
    code = f"at = rows + tl.arange(0, 64)\ntl.store(out + at - rows, {value})"
    narrow, wide = np.zeros((2, 64), np.int32)
    table = np.arange(1, 65, dtype=np.int32)
    run(code, table, narrow, 1000, 0)
    run(code, table, wide, 1000, 0, wide_addresses=True)
    assert len(set(narrow)) > 10
    np.testing.assert_array_equal(wide, narrow)
