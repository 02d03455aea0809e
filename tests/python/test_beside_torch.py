"""PyTorch imports much of Triton as soon as it finds it, and must keep working when that is us."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.cpu_only


@pytest.fixture(autouse=True)
def own_inductor_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))


def test_inductor_finds_what_it_imports():
    from torch._inductor.runtime import triton_compat, triton_helpers
    from torch.utils import _triton

    assert triton_compat.triton.__name__ == "tilewright"
    assert triton_compat.builtins_use_semantic_kwarg
    triton_helpers.set_driver_to_cpu()
    assert len(_triton.triton_hash_with_backend()) == 64


def test_adamw_takes_a_step():
    weight = torch.ones(3, requires_grad=True)
    optimiser = torch.optim.AdamW([weight], lr=0.1, weight_decay=0)
    weight.sum().backward()
    optimiser.step()
    torch.testing.assert_close(weight, torch.full((3,), 0.9))


def test_torch_compile():
    def function(x):
        return (x.sin() * 2).sum(dim=1)

    x = torch.randn(5, 40)
    options = {"cpp_cache_precompile_headers": False}
    compiled = torch.compile(function, fullgraph=True, options=options)
    torch.testing.assert_close(compiled(x), function(x))


@triton.jit
def double_kernel(out_ptr, x_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), 2 * tl.load(x_ptr + tl.arange(0, BLOCK)))


def test_dynamo_traces_through_a_launch():
    def function(x):
        out = torch.empty_like(x)
        double_kernel[(1,)](out, x + 1, BLOCK=16)
        return out + 1

    x = torch.randn(16)
    torch.testing.assert_close(torch.compile(function, backend="eager")(x), 2 * x + 3)
