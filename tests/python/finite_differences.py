"""Compares both modes of a kernel's derivative with central differences, in fp64."""

import torch
from torch.autograd import forward_ad

import tilewright

STEP = 1e-6
TOLERANCE = 2e-6


class NotSmoothError(Exception):
    """The differences straddle a kink or a jump, and so prove nothing."""


def on_copies(kernel, grid, *constants):
    """A function from every buffer's contents before the launch to those after it."""

    def launcher(*buffers):
        copies = [buffer.clone() for buffer in buffers]
        kernel[grid](*copies, *constants)
        return torch.cat([copy.flatten() for copy in copies])

    return launcher


def difference(launcher, inputs, directions, step):
    ahead, behind = (
        launcher(*(x + sign * step * v for x, v in zip(inputs, directions, strict=True)))
        for sign in (1, -1)
    )
    return (ahead - behind) / (2 * step)


def is_close(found, expected):
    return bool(((found - expected).abs() <= TOLERANCE * (1 + expected.abs())).all())


def check_derivatives(launcher, *inputs, directions_tried=2):
    generator = torch.Generator().manual_seed(0)

    def noise(like):
        return torch.randn(like.shape, dtype=like.dtype, generator=generator)

    function = tilewright.differentiable(launcher)
    leaves = [x.clone().requires_grad_() for x in inputs]
    result = function(*leaves)
    weights = noise(result)
    gradients = torch.autograd.grad(result, leaves, weights, materialize_grads=True)
    for _ in range(directions_tried):
        directions = [noise(x) for x in inputs]
        expected = difference(launcher, inputs, directions, STEP)
        if not is_close(difference(launcher, inputs, directions, 4 * STEP), expected):
            raise NotSmoothError
        with forward_ad.dual_level():
            duals = map(forward_ad.make_dual, inputs, directions)
            value, tangent = forward_ad.unpack_dual(function(*duals))
        torch.testing.assert_close(value, result.detach(), rtol=1e-10, atol=1e-10)
        torch.testing.assert_close(tangent, expected, rtol=TOLERANCE, atol=TOLERANCE)
        # The tangents are now known to be right, and are more exact than the differences.
        along = sum((g * v).sum() for g, v in zip(gradients, directions, strict=True))
        scale = (weights * tangent).abs().sum()
        assert abs(along - (weights * tangent).sum()) <= 1e-11 * (1 + scale), "reverse differs"
