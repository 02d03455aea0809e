"""Trains a classifier of spirals whose layer and loss are kernels, with no backward code.

python examples/train.py
"""

import torch

import tilewright
import tilewright.language as tl


@tilewright.jit
def norm_swish_kernel(x_ptr, gain_ptr, out_ptr, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    live = column < width
    at = tl.program_id(0) * width + column
    x = tl.load(x_ptr + at, mask=live)
    y = x * tl.rsqrt(tl.sum(x * x) / width + 1e-5) * tl.load(gain_ptr + column, mask=live)
    tl.store(out_ptr + at, y * tl.sigmoid(y), mask=live)


@tilewright.jit
def loss_kernel(logit_ptr, label_ptr, loss_ptr, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    logit_ptr += row * classes
    z = tl.load(logit_ptr + column, mask=column < classes, other=float("-inf"))
    top = tl.max(z)
    right = tl.load(logit_ptr + tl.load(label_ptr + row))
    tl.store(loss_ptr + row, top + tl.log(tl.sum(tl.exp(z - top))) - right)


@tilewright.differentiable
def norm_swish(x, gain):
    x = x.contiguous()
    rows, width = x.shape
    out = torch.empty_like(x)
    norm_swish_kernel[(rows,)](x, gain, out, width, BLOCK=tilewright.next_power_of_2(width))
    return out


@tilewright.differentiable
def cross_entropy(logits, labels):
    logits = logits.contiguous()
    rows, classes = logits.shape
    losses = logits.new_empty(rows)
    loss_kernel[(rows,)](logits, labels, losses, classes, BLOCK=tilewright.next_power_of_2(classes))
    return losses.mean()


class Layer(torch.nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.linear = torch.nn.Linear(inputs, width)
        self.gain = torch.nn.Parameter(torch.ones(width))

    def forward(self, x):
        return norm_swish(self.linear(x), self.gain)


def spirals(arms, count):
    labels = torch.arange(arms).repeat_interleave(count)
    radius = torch.linspace(0.2, 1, count).repeat(arms)
    angle = 2 * torch.pi * labels / arms + 5 * radius + 0.1 * torch.randn(arms * count)
    return radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1), labels


def train(steps=300):
    torch.manual_seed(0)
    points, labels = spirals(3, 100)
    model = torch.nn.Sequential(Layer(2, 48), Layer(48, 48), torch.nn.Linear(48, 3))
    losses = []
    for step in range(steps + 1):
        model.zero_grad()
        logits = model(points)
        loss = cross_entropy(logits, labels)
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad
        losses.append(loss.item())
        if step % 100 == 0:
            accuracy = (logits.argmax(dim=1) == labels).float().mean()
            print(f"step {step:3}  loss {losses[-1]:.3f}  accuracy {accuracy:.0%}")
    return losses


if __name__ == "__main__":
    train()
