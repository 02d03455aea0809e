"""Liger-Kernel's own layers, unmodified, against PyTorch in double precision."""

import pytest
import torch
import torch.nn.functional as F
from liger_kernel.ops import LigerSiLUMulFunction
from liger_kernel.transformers import LigerCrossEntropyLoss, LigerRMSNorm, liger_rotary_pos_emb

# Relative to the largest element. A bf16 result has been rounded a few times, by 2**-9 each.
TOLERANCES = {torch.float32: 1e-5, torch.bfloat16: 2**-6}

pytestmark = pytest.mark.parametrize("dtype", TOLERANCES)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def results(function, inputs, dtype):
    """The outputs and the inputs' gradients. Liger works in place, so it only gets copies."""
    leaves = [x.to(dtype, copy=True).requires_grad_() for x in inputs]
    outputs = function(*(leaf.clone() for leaf in leaves))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    values = [y.detach().clone() for y in outputs]
    random = torch.Generator().manual_seed(1)
    seeds = [torch.randn(y.shape, generator=random).bfloat16().to(y.dtype) for y in outputs]
    return [*values, *torch.autograd.grad(outputs, leaves, seeds)]


def check(liger, reference, shapes, dtype):
    inputs = [torch.randn(shape).to(dtype) for shape in shapes]
    got, wanted = results(liger, inputs, dtype), results(reference, inputs, torch.float64)
    for ours, exact in zip(got, wanted, strict=True):
        tolerance = TOLERANCES[dtype] * exact.abs().max().item()
        torch.testing.assert_close(ours.double(), exact, rtol=0, atol=tolerance)


@pytest.mark.parametrize("shape", [(2, 9, 200), (3, 1024)])
def test_rms_norm(dtype, shape):
    layer = LigerRMSNorm(shape[-1], eps=1e-6)
    check(
        lambda x, weight: torch.func.functional_call(layer, {"weight": weight}, x),
        lambda x, weight: F.rms_norm(x, shape[-1:], weight, 1e-6),
        [shape, shape[-1:]],
        dtype,
    )


def test_swiglu(dtype):
    check(LigerSiLUMulFunction.apply, lambda a, b: F.silu(a) * b, [(2, 7, 333)] * 2, dtype)


def test_rope(dtype):
    angles = torch.randn(1, 11, 24).repeat(1, 1, 2)
    cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)

    def rotate(x):
        first, second = x.chunk(2, dim=-1)
        return x * cos + torch.cat([-second, first], dim=-1) * sin

    check(
        lambda q, k: tuple(liger_rotary_pos_emb(q, k, cos, sin)),
        lambda q, k: (rotate(q), rotate(k)),
        [(2, 6, 11, 48), (2, 3, 11, 48)],
        dtype,
    )


@pytest.mark.parametrize(
    ("classes", "options"), [(5001, {}), (40000, {"label_smoothing": 0.1, "reduction": "sum"})]
)
def test_cross_entropy(dtype, classes, options):
    labels = torch.randint(classes, (6,))
    labels[2] = -100
    check(
        lambda logits: LigerCrossEntropyLoss(**options)(logits, labels),
        lambda logits: F.cross_entropy(logits, labels, **options),
        [(6, classes)],
        dtype,
    )


def test_adamw_trains_a_liger_layer_as_it_does_pytorchs(dtype):
    x, target = torch.randn(2, 8, 64).to(dtype)
    layers = LigerRMSNorm(64, eps=1e-6).to(dtype), torch.nn.RMSNorm(64, eps=1e-6).to(dtype)
    for layer in layers:
        optimiser = torch.optim.AdamW(layer.parameters(), lr=0.1, eps=0.1)
        F.mse_loss(layer(x.clone()), target).backward()
        optimiser.step()
    ours, theirs = (layer.weight for layer in layers)
    assert (ours != 1).any()
    torch.testing.assert_close(ours, theirs)
