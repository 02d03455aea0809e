"""Products of microscaled tiles, against a decoding done in float64."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
DTYPES = {
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
}


@triton.jit
def whole(operand):
    if operand is None:
        return None
    pointer, shape = operand
    at = tl.arange(0, tl.zeros(shape, tl.int8).numel)
    return tl.load(pointer + at.reshape(shape))


@triton.jit
def product(out, a, a_scale, b, b_scale, formats: tl.constexpr, packs: tl.constexpr):
    c = tl.dot_scaled(
        whole(a),
        whole(a_scale),
        formats[0],
        whole(b),
        whole(b_scale),
        formats[1],
        whole(out),
        lhs_k_pack=packs[0],
        rhs_k_pack=packs[1],
    )
    tl.store(out[0] + tl.arange(0, c.numel), c.ravel())


def launch(*tensors, formats, packs=(True, True)):
    operands = [x if x is None else (x, tl.constexpr(tuple(x.shape))) for x in tensors]
    product[(1,)](*operands, formats, packs)


def elements(rng, shape, format, packed_axis):
    """What the kernel receives, and its value."""
    if format != "e2m1":
        x = torch.from_numpy(rng.normal(size=shape)).to(DTYPES[format])
        return x.view(torch.uint8) if format == "e5m2" else x, x.double().numpy()
    codes = rng.integers(0, 16, shape, dtype=np.uint8)
    low, high = (codes.take(range(i, shape[packed_axis], 2), packed_axis) for i in (0, 1))
    return low | high << 4, E2M1[codes]


@pytest.mark.parametrize(
    ("formats", "packs", "batch", "group"),
    [
        (("e2m1", "e2m1"), (True, True), (), 32),
        (("e2m1", "e2m1"), (False, False), (), 32),
        (("e2m1", "e4m3"), (True, True), (2,), 32),
        (("e5m2", "e2m1"), (True, False), (3,), 16),
        (("bf16", "fp16"), (True, True), (), 32),
    ],
)
def test_formats_and_packings(formats, packs, batch, group):
    rng = np.random.default_rng(0)
    a, left = elements(rng, (*batch, 6, 96), formats[0], -1 if packs[0] else -2)
    b, right = elements(rng, (*batch, 96, 20), formats[1], -2 if packs[1] else -1)
    scales = [rng.integers(124, 131, (*batch, n, 96 // group), dtype=np.uint8) for n in (6, 20)]
    a_factors, b_factors = (np.repeat(2.0 ** (x - 127.0), group, -1) for x in scales)
    left, right = left * a_factors, right * b_factors.swapaxes(-1, -2)
    out = np.ones((*batch, 6, 20), np.float32)
    launch(out, a, scales[0], b, scales[1], formats=formats, packs=packs)
    assert (abs(out - 1 - left @ right) <= 1e-6 * (1 + abs(left) @ abs(right))).all()


def test_the_extreme_scales():
    a = np.zeros((4, 16), np.uint8)
    a[:3, 0] = 2  # the number 1
    out = np.zeros((4, 1), np.float32)
    scale = np.uint8([[0], [254], [255], [255]])
    launch(out, a, scale, np.ones((32, 1), np.float16), None, formats=("e2m1", "fp16"))
    np.testing.assert_array_equal(out[:, 0], [2.0**-127, 2.0**127, np.nan, np.nan])


def test_scales_that_are_floats():
    ones = np.full((16, 1), 0x22, np.uint8)
    scale = torch.tensor([[1.5, -0.25]]).to(torch.float8_e4m3fn)
    out = np.zeros((1, 1), np.float32)
    launch(out, ones.T, scale, ones, scale, formats=("e2m1", "e2m1"))
    assert out[0, 0] == 16 * (1.5**2 + 0.25**2)


@pytest.mark.parametrize(
    ("format", "pack", "groups", "message"),
    [
        ("e3m2", True, 1, "'e2m1', 'e4m3'"),
        ("bf16", True, 1, "must be held in bf16 or uint16"),
        ("e4m3", False, 1, "only for e2m1"),
        ("e4m3", True, 4, r"shape \[..., 2, 1\]"),
    ],
)
def test_mistakes_are_explained(format, pack, groups, message):
    a, scale = np.zeros((2, 32), np.uint8), np.zeros((2, groups), np.uint8)
    out = np.zeros((2, 2), np.float32)
    with pytest.raises(triton.CompilationError, match=message):
        launch(out, a, scale, a.T, None, formats=(format, "e4m3"), packs=(pack, True))
