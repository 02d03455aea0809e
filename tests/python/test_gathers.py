"""Loads whose lanes lie close together or far apart, right up against unreadable pages."""

import numpy as np
import pytest

from random_kernels.harness import guarded
from snippets import kernel_of

SIZE = 4096 + 192
PATTERNS = {
    "swapped": lambda i: i ^ 1,
    "repeated": lambda i: i // 2,
    "reversed": lambda i: SIZE - 1 - i,
    "first_table": lambda i: i * 7 % 16,
    "last_table": lambda i: SIZE - 1 - i * 7 % 16,
    "just_out_of_reach": lambda i: np.minimum(i + i % 2 * (i // 64), SIZE - 1),
    "scattered": lambda i: i * 1237 % SIZE,
}

copy_chosen = kernel_of(
    ["out", "source", "indices"],
    "at = tl.program_id(0) * 64 + tl.arange(0, 64)\n"
    "index = tl.load(indices + at)\n"
    "tl.store(out + at, tl.load(source + index, index >= 0, 1))",
)


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float32, np.uint64])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_gather(dtype, pattern):
    rng = np.random.default_rng(0)
    contents = rng.integers(0, 2 if dtype == np.bool_ else 120, SIZE).astype(dtype)
    for ends_at_guard in (False, True):
        source, _ = guarded(contents, ends_at_guard)
        for share_masked in (0, 0.3, 1):
            indices = PATTERNS[pattern](np.arange(SIZE))
            is_masked = rng.random(SIZE) < share_masked
            out = np.zeros(SIZE, dtype)
            copy_chosen[(SIZE // 64,)](out, source, np.where(is_masked, -5000, indices))
            np.testing.assert_array_equal(out, np.where(is_masked, dtype(1), contents[indices]))
