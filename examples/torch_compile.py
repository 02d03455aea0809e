"""Trains a transformer and a convolutional network for one step through torch.compile, with
Tilewright as Inductor's back end, and compares the loss and every gradient with eager PyTorch.

    python -m tilewright examples/torch_compile.py
"""

import collections
import copy
import time

import torch
import triton
from torch import nn


def transformer() -> tuple[nn.Module, torch.Tensor]:
    layer = nn.TransformerEncoderLayer(
        32, nhead=4, dim_feedforward=64, dropout=0, activation="gelu", batch_first=True
    )
    encoder = nn.TransformerEncoder(layer, num_layers=2, enable_nested_tensor=False)
    model = nn.Sequential(nn.Embedding(50, 32), encoder, nn.Flatten(), nn.Linear(12 * 32, 10))
    return model, torch.randint(50, (6, 12))


def convolutional_network() -> tuple[nn.Module, torch.Tensor]:
    model = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, padding=1), nn.GroupNorm(4, 16), nn.SiLU(), nn.AvgPool2d(2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)),
    )
    return model, torch.randn(6, 3, 12, 12)


def loss_of(model: nn.Module, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(model(inputs), labels)


def compare(model: nn.Module, inputs: torch.Tensor) -> str:
    labels = torch.randint(10, (len(inputs),))
    eager = copy.deepcopy(model)
    expected = loss_of(eager, inputs, labels)
    torch.autograd.backward(expected)

    kernels: collections.Counter[str] = collections.Counter()
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.launch_enter_hook = lambda launch: kernels.update(
            [launch.get()["name"]]
        )
        loss = torch.compile(loss_of, fullgraph=True)(model, inputs, labels)
        forward = len(kernels)
        torch.autograd.backward(loss)
    backward = len(kernels) - forward

    if not forward or not backward:
        raise AssertionError("Inductor launched no kernel of Tilewright's")
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(model.state_dict(), eager.state_dict())
    for ours, theirs in zip(model.parameters(), eager.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
    return f"matches eager, with {forward} kernels forward and {backward} backward"


def main() -> None:
    import torch._inductor.config

    torch._inductor.config.cpu_backend = "triton"
    torch.manual_seed(0)
    for make in (transformer, convolutional_network):
        start = time.perf_counter()
        outcome = compare(*make())
        print(f"{make.__name__}: {outcome} ({time.perf_counter() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
