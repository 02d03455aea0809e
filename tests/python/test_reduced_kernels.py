"""Kernels of the kinds that random testing once showed to be compiled wrongly."""

import os
import platform
from pathlib import Path

import numpy as np
import pytest

from snippets import check

BOOLS_BESIDE_FLOATS = '''
import numpy as np
from snippets import check

code = """
p = x_ptr + tl.arange(0, 64)[:, None] * 5 + tl.arange(0, 5)[None, :]
flags = tl.zeros((64, 5), tl.int1)
for i in range(n):
    loaded = tl.load(p + i - i, mask=~flags)
    x += tl.flip(loaded, 0)
    flags = loaded < 0
x
"""
x = np.arange(320, dtype=np.float32).reshape(64, 5) + np.float32(0.1)
check(code, x + x[::-1] + x[::-1], x=x, n=2)
'''

HALF_OF_A_MASK_KNOWN_FALSE = '''
import numpy as np
from snippets import check

code = """
i = tl.arange(0, 9)
loaded = tl.load(x_ptr + i, (i < 3) & (n == 2), 1)
total = tl.zeros((9,), tl.int32)
for _ in range(n):
    total += loaded + 2
total
"""
check(code, np.int32([14] * 3 + [6] * 6), x=np.full(16, 5, np.int32), n=2)
'''

CONDITION_KNOWN_FALSE = """
import numpy as np
from snippets import check

for dtype in (np.int8, np.int16, np.int32, np.int64):
    x = np.arange(64, dtype=dtype)
    check("low = x & 1\\ntl.where(low < 0, x + low, y)", -x, x=x, y=-x)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 levels")
@pytest.mark.parametrize("level", ["x86-64", "avx2"])
@pytest.mark.parametrize(
    "script",
    [BOOLS_BESIDE_FLOATS, HALF_OF_A_MASK_KNOWN_FALSE, CONDITION_KNOWN_FALSE],
    ids=["bools", "half_mask", "false_condition"],
)
def test_narrow_vector_units(run_python, script, level):
    path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
    run = run_python("-c", script, PYTHONPATH=path, TILEWRIGHT_CPU=level)
    assert run.returncode == 0, run.stderr


def test_a_dot_operand_may_be_masked_at_its_first_row_and_column():
    x = np.arange(81, dtype=np.float32).reshape(9, 9)
    code = """
        i = tl.arange(0, 9)
        inner = (i[:, None] >= n) & (i[None, :] >= n)
        tl.dot(x, tl.load(x_ptr + i[:, None] * 9 + i[None, :], inner))
    """
    check(code, x @ np.pad(x[3:, 3:], (3, 0)), x=x, n=3)
