"""The matmul kernel of kernels.py at more sizes: `python speed.py --cases matmuls`."""

from dataclasses import replace

import kernels

SIDES = (1000, 1024, 2048)


def at_side(case, side):
    return replace(case, name=f"{case.name}_{side}", shapes={**case.shapes, "full": (side,) * 3})


CASES = {
    case.name: case
    for case in (
        at_side(kernels.CASES[name], side)
        for name in ("matmul_f32", "matmul_bf16")
        for side in SIDES
    )
}
