"""Tilewright as torch.compile's back end. examples/torch_compile.py does this with whole models."""

import copy

import pytest
import torch
import triton
import triton.language as tl
from torch import nn
from torch._inductor import config

pytestmark = pytest.mark.cpu_only


@pytest.fixture(autouse=True)
def launched(monkeypatch, tmp_path):
    """The names of the kernels that ran."""
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.manual_seed(0)
    names = []
    with config.patch(cpu_backend="triton", compile_threads=1), triton.knobs.runtime.scope():
        triton.knobs.runtime.launch_enter_hook = lambda launch: names.append(launch.get()["name"])
        yield names


class ConvolutionThenAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 6, 3), nn.BatchNorm2d(6), nn.MaxPool2d(2))
        self.norm = nn.LayerNorm(6)

    def forward(self, images):
        tokens = self.norm(self.stem(images).flatten(2).mT)
        return nn.functional.gelu((tokens @ tokens.mT).softmax(-1) @ tokens)


def test_forward_and_backward_match_eager(launched):
    model, images, slope = ConvolutionThenAttention(), torch.randn(3, 2, 8, 8), torch.randn(3, 9, 6)
    eager = copy.deepcopy(model)
    expected = eager(images)
    expected.backward(slope / 10)
    result = torch.compile(model, fullgraph=True)(images)
    forward_count = len(launched)
    result.backward(slope / 10)
    assert 0 < forward_count < len(launched)
    torch.testing.assert_close(result, expected)
    torch.testing.assert_close(model.state_dict(), eager.state_dict())
    for ours, theirs in zip(model.parameters(), eager.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)


@triton.jit
def square(x):
    return x * x


@triton.autotune([triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 64})], key=["n"])
@triton.jit
def square_kernel(out_ptr, x_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + offsets, square(tl.load(x_ptr + offsets, offsets < n)), offsets < n)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        out, n = torch.empty_like(x), x.numel()
        square_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](out, x, n)
        return out

    @staticmethod
    def backward(context, slope):
        return 2 * slope * context.saved_tensors[0]


def test_a_users_kernel_joins_the_graph(launched):
    x = torch.randn(100, requires_grad=True)
    result = torch.compile(lambda x: Square.apply(x).sin(), fullgraph=True)(x)
    result.sum().backward()
    assert any("square_kernel" in name for name in launched)
    torch.testing.assert_close(result, (x * x).sin())
    torch.testing.assert_close(x.grad, 2 * x * (x * x).cos())


WITH_WORKERS = """
import tilewright
tilewright.install()
import torch, triton, triton.language as tl
from torch._inductor import async_compile, config

config.cpu_backend = "triton"
async_compile.AsyncCompile.warm_pool()
async_compile.AsyncCompile.wait_pool_ready()
launched = []
triton.knobs.runtime.launch_enter_hook.add(launched.append)
triton.compile = None  # so that only a worker can have compiled them

@triton.jit
def twice(x):
    return 2 * x

@triton.jit
def double_kernel(x_ptr):
    tl.store(x_ptr + tl.arange(0, 8), twice(tl.load(x_ptr + tl.arange(0, 8))))

def function(x):
    y = x.sin().amax(1)
    double_kernel[(1,)](y)
    return y

x = torch.randn(8, 40)
result = torch.compile(function, fullgraph=True)(x)
torch.testing.assert_close(result, 2 * x.sin().amax(1))
print(len(launched))
"""


def test_compile_workers(run_python, tmp_path):
    (tmp_path / "script.py").write_text(WITH_WORKERS)
    done = run_python("script.py", TORCHINDUCTOR_COMPILE_THREADS=2)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 2
