"""PyTorch's autograd through forward kernels."""

import gc
import re
import runpy
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from triton.tools.tensor_descriptor import TensorDescriptor

import tilewright

ROOT = Path(__file__).parents[2]
CASES = runpy.run_path(str(ROOT / "bench" / "kernels.py"))["CASES"]
NINE = "bias_gelu softmax layernorm_fwd cross_entropy rope cumsum transpose matmul_f32 attention"


def leaf(*shape, seed=0, dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, generator=generator).to(dtype).requires_grad_()


def gradients(function, inputs):
    """Of the first result, with respect to each input that requires one."""
    result = function(*inputs)
    result = result[0] if isinstance(result, tuple) else result
    weights = leaf(*result.shape, seed=9, dtype=result.dtype).detach()
    wanted = [x for x in inputs if x.requires_grad]
    return result, *torch.autograd.grad((result * weights).sum(), wanted)


def tangent(function, inputs):
    with forward_ad.dual_level():
        duals = [
            forward_ad.make_dual(x.detach().clone(), leaf(*x.shape, seed=5, dtype=x.dtype).detach())
            if x.requires_grad
            else x
            for x in inputs
        ]
        result = function(*duals)
        return tuple(forward_ad.unpack_dual(result[0] if isinstance(result, tuple) else result))


def agrees(launcher, eager, *inputs, **tolerances):
    ours = tilewright.differentiable(launcher)
    assert_close(gradients(ours, inputs), gradients(eager, inputs), **tolerances)
    assert_close(tangent(ours, inputs), tangent(eager, inputs), **tolerances)


def inputs_of(case):
    return [x.requires_grad_(x.is_floating_point()) for x in case.make("small")]


@pytest.mark.parametrize("name", NINE.split())
def test_gradients_of_the_benchmark_kernels(name):
    case = CASES[name]
    inputs = inputs_of(case)
    found = gradients(tilewright.differentiable(case.launch), inputs)
    exact = [x.detach().double().requires_grad_() if x.requires_grad else x for x in inputs]
    for ours, theirs in zip(found, gradients(case.eager, exact), strict=True):
        assert_close(ours.double(), theirs, rtol=1e-4, atol=1e-5 * theirs.abs().max().item())


@pytest.mark.big
@pytest.mark.parametrize("name", NINE.split())
def test_tangents_of_the_benchmark_kernels(name):
    case = CASES[name]
    inputs = inputs_of(case)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = tangent(case.eager, inputs)[1]
    found = tangent(tilewright.differentiable(case.launch), inputs)[1]
    assert_close(found, expected, rtol=1e-4, atol=1e-5 * expected.abs().max().item())


@pytest.mark.cpu_only
def test_attention_saves_only_its_inputs():
    def saved_bytes(length):
        sizes = []

        def note(tensor):
            sizes.append(tensor.untyped_storage().nbytes())
            return tensor

        inputs = [leaf(1, 2, length, 64, seed=seed, dtype=torch.float32) for seed in range(3)]
        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            tilewright.differentiable(CASES["attention"].launch)(*inputs)
        return sum(sizes)

    assert [saved_bytes(length) for length in (200, 800)] == [
        3 * 2 * n * 64 * 4 for n in (200, 800)
    ]


def test_infinite_padding_gives_no_nan():
    x = leaf(9, 333, dtype=torch.float32).detach()
    x[:, 100:] = -torch.inf
    case = CASES["softmax"]
    found = gradients(tilewright.differentiable(case.launch), [x.requires_grad_()])
    assert_close(found, gradients(case.eager, [x]))


@triton.jit
def product_kernel(a, b, out, a_step, b_step, out_step, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < count
    value = tl.load(a + at * a_step, live) * tl.load(b + at * b_step, live)
    tl.store(out + at * out_step, value, live)


def product(a, b, out=None, kernel=product_kernel):
    out = a.new_empty(a.shape) if out is None else out
    grid = lambda meta: (triton.cdiv(len(a), meta["BLOCK"]),)  # noqa: E731
    block = {"BLOCK": 4} if kernel is product_kernel else {}
    kernel[grid](a, b, out, a.stride(0), b.stride(0), out.stride(0), count=len(a), **block)
    return out


def eager_product(a, b, out=None):
    return a * b if out is None else out.copy_(a.clone() * b.clone())


def in_place(f, x):
    y = x.exp() + 1
    f(y, x, y)
    return f(y, y, y).sin()


def in_parts(f, x):
    out = x.new_ones(8)
    f(x[:3], x[3:], out[:3])
    f(x[::2], x[1::2], out[4:7])
    return out


def over_older_values(f, x):
    y = x * 3
    f(x[:3], x[:3], y[::2])
    return y


def within_one_tensor(f, x):
    y = x + 1
    f(y[:2], y[2:4], y[4:])
    return y


ALIASINGS = {
    "twice": lambda f, x: f(x, x),
    "detached": lambda f, x: f(x, x.detach()),
    "overlapping": lambda f, x: f(x[1:], x[:-1]),
    "columns": lambda f, x: f(*x.view(3, 2).unbind(1)),
    "expanded": lambda f, x: f(x, x[2].expand(6)),
    "between operations": lambda f, x: f(f(x.cos(), x).view(2, 3).t().contiguous().view(6), x),
    "in place": in_place,
    "in parts": in_parts,
    "over older values": over_older_values,
    "within one tensor": within_one_tensor,
}


@pytest.mark.parametrize("name", ALIASINGS)
def test_arguments_that_share_memory(name):
    program = ALIASINGS[name]
    agrees(lambda x: program(product, x), lambda x: program(eager_product, x), leaf(6))


@pytest.mark.cpu_only
def test_a_view_gets_its_own_gradient():
    a, b = leaf(3, 2).unbind(1)
    assert_close(
        torch.autograd.grad(tilewright.differentiable(product)(a, b).sum(), (a, b)), (b, a)
    )


@pytest.mark.parametrize("is_view", [False, True])
@pytest.mark.cpu_only
def test_a_pointer_reaches_past_its_view(is_view):
    def launcher(x):
        out = x.new_empty(6)
        product_kernel[(2,)](x[0], x[0], out, 1, 1, 1, 6, BLOCK=4)
        return out

    x = leaf(6).detach().view(2, 3).requires_grad_() if is_view else leaf(2, 3)
    agrees(launcher, lambda x: x.flatten() ** 2, x)


def test_a_narrow_input_gathers_its_gradient_in_float32():
    scale = torch.ones(1, dtype=torch.bfloat16, requires_grad=True)
    ones = torch.ones(600, dtype=torch.bfloat16)
    tilewright.differentiable(product)(ones, scale.expand(600)).sum().backward()
    assert scale.grad.item() == 600


@pytest.mark.cpu_only
def test_incoming_gradients_are_left_alone_and_a_graph_runs_twice():
    x, weights = leaf(6), leaf(6, seed=1).detach()
    kept = weights.clone()
    for program in (ALIASINGS["twice"], in_place):
        y = tilewright.differentiable(program)(product, x)
        first, second = (torch.autograd.grad(y, x, weights, retain_graph=True) for _ in range(2))
        assert_close((first, weights), (second, kept))


@triton.jit
def overwrite_kernel(x, out, again):
    at = tl.arange(0, 4)
    value = tl.load(x + at)
    tl.store(out + at, value * 5)
    tl.store(again + at, value * value, at < 2)


def test_an_output_that_is_stored_twice():
    def launcher(x):
        out = torch.empty_like(x)
        overwrite_kernel[(1,)](x, out, out)
        return out

    agrees(launcher, lambda x: torch.cat([x[:2] ** 2, x[2:] * 5]), leaf(4))


@triton.jit
def choice_kernel(pair, out):
    source = pair[0] if tl.program_id(0) == 0 else pair[1]
    at = tl.arange(0, 4)
    tl.store(out + tl.program_id(0) * 4 + at, tl.load(source + at) * 2)


def test_a_pointer_that_may_be_a_constants():
    def launcher(a, b):
        out = a.new_empty(8)
        choice_kernel[(2,)]((a, b), out)
        return out

    agrees(launcher, lambda a, b: torch.cat([a, b]) * 2, leaf(4), leaf(4, seed=1).detach())


@triton.jit
def variadic_kernel(out, *terms):
    at = tl.arange(0, 4)
    tl.store(out + at, tl.load(terms[0] + at) * terms[1] * tl.load(terms[2] + at))


@pytest.mark.cpu_only
def test_variadic_arguments():
    def launcher(a, b):
        out = torch.empty_like(a)
        variadic_kernel[(1,)](out, a, 3, b)
        return out

    agrees(launcher, lambda a, b: a * 3 * b, leaf(4), leaf(4, seed=1))


@triton.jit
def descriptor_kernel(source, target):
    corner = [tl.program_id(0) * 8, 0]
    target.store(corner, tl.exp(source.load(corner)))


def test_descriptors():
    def launcher(x):
        out = torch.empty_like(x)
        descriptor_kernel[(2,)](*(TensorDescriptor.from_tensor(t, [8, 16]) for t in (x, out)))
        return out

    agrees(launcher, torch.exp, leaf(11, 12, dtype=torch.float32))


@pytest.mark.cpu_only
def test_the_trials_of_an_autotuner_stay_out_of_the_graph():
    def three_trials(launch, quantiles):
        for _ in range(3):
            launch()
        return [1.0] * len(quantiles)

    configs = [triton.Config({"BLOCK": block}) for block in (4, 8)]
    tune = triton.autotune(configs, ["count"], restore_value=["out"], do_bench=three_trials)
    kernel = tune(triton.heuristics({"count": lambda args: args["count"]})(product_kernel))

    def launcher(x):
        y = x + 1
        return product(y, x, y, kernel)

    agrees(launcher, lambda x: (x + 1) * x, leaf(6))


@pytest.mark.big
@pytest.mark.cpu_only
def test_checkpointing_and_offloading():
    x = leaf(6)
    function = tilewright.differentiable(lambda x: product(x[1:], x[:-1]))
    expected = gradients(lambda x: x[1:] * x[:-1], [x])
    checkpointed = lambda x: torch.utils.checkpoint.checkpoint(function, x, use_reentrant=False)  # noqa: E731
    assert_close(gradients(checkpointed, [x]), expected)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda tensor: tensor):
        assert_close(gradients(function, [x]), expected)


@pytest.mark.cpu_only
def test_empty_tensors():
    x = leaf(0)
    tilewright.differentiable(product)(x, x).sum().backward()
    assert x.grad.shape == (0,)


@pytest.mark.cpu_only
def test_a_graph_is_freed_without_a_collection():
    function = tilewright.differentiable(product)
    function(leaf(6), leaf(6))
    gc.disable()
    try:
        y = function(leaf(6), leaf(6))
        reference = weakref.ref(y)
        del y
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.cpu_only
def test_nothing_is_recorded_outside_or_without_grad():
    x = leaf(6)
    with pytest.raises(ZeroDivisionError):
        tilewright.differentiable(lambda: 1 / 0)()
    assert not product(x, x).requires_grad
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not tilewright.differentiable(product)(x, x).requires_grad


@pytest.mark.parametrize("by_kernel", [False, True])
@pytest.mark.cpu_only
def test_a_later_change_to_a_saved_tensor_is_detected(by_kernel):
    function = tilewright.differentiable(product)
    scale = torch.ones(6, dtype=torch.float64)
    y = function(leaf(6), scale)
    function(scale, scale, scale) if by_kernel else scale.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.cpu_only
def test_derivatives_do_not_nest():
    function = tilewright.differentiable(product)
    x = leaf(6)
    with pytest.raises(RuntimeError, match=r"product_kernel.*no double backward"):
        torch.autograd.grad(function(x, x).sum(), x, create_graph=True)
    with forward_ad.dual_level():
        y = function(forward_ad.make_dual(torch.ones_like(x), torch.ones_like(x)), x)
        with pytest.raises(RuntimeError, match="no double backward"):
            torch.autograd.grad(y.sum(), x, retain_graph=True)
        slope = forward_ad.unpack_dual(y).tangent
    assert_close(slope, x)
    assert_close(torch.autograd.grad(y.sum(), x)[0], torch.ones_like(x))
    with pytest.raises(RuntimeError, match="do not nest"):
        slope.sum().backward()


def relaunch(x):
    product_kernel.warmup(x, x, x, 2, 2, 2, 3, BLOCK=4, grid=(1,))[(1, 1, 1)](
        x, x, x, 2, 2, 2, 3, 4
    )


def into_detached(x):
    y = x + 1
    product(y, y, y.detach())


REFUSED = {
    "is a leaf that requires grad": lambda x: product(x, x, x),
    "was detached from it": into_detached,
    "no plain PyTorch tensor": lambda x: product_kernel[(1,)](
        x, x, np.zeros(6), 1, 1, 1, 4, BLOCK=4
    ),
    "elements that share memory": lambda x: product(x, x.new_ones(1).expand(6).requires_grad_()),
    "launch of a CompiledKernel": relaunch,
}


@pytest.mark.parametrize("reason", REFUSED)
@pytest.mark.cpu_only
def test_launches_that_are_refused(reason):
    x = leaf(6)
    with pytest.raises(RuntimeError, match=reason):
        tilewright.differentiable(REFUSED[reason])(x)
    assert_close(x, leaf(6))


@triton.jit
def exchange_kernel(x, out):
    tl.atomic_xchg(out, tl.load(x + tl.program_id(0)))


@pytest.mark.cpu_only
def test_a_kernel_without_a_derivative_is_refused_at_its_line():
    def launcher(x):
        out = x.new_zeros(1)
        exchange_kernel[(4,)](x, out)
        return out

    with pytest.raises(triton.CompilationError, match=r"tl\.atomic_xchg\(out") as caught:
        tilewright.differentiable(launcher)(leaf(4, dtype=torch.float32)).backward()
    assert caught.value.file == __file__


@triton.jit
def integer_kernel(x, out, AS_BITS: tl.constexpr):
    tl.store(out, tl.load(x).to(tl.int64, bitcast=AS_BITS))


@pytest.mark.cpu_only
def test_integers_may_take_a_floats_value_but_not_its_bits():
    @tilewright.differentiable
    def launcher(x, as_bits):
        out = torch.empty(1, dtype=torch.int64)
        integer_kernel[(1,)](x, out, as_bits)
        return out

    x = torch.tensor([2.5], dtype=torch.float64, requires_grad=True)
    assert launcher(x, False).item() == 2
    with pytest.raises(triton.CompilationError, match="float's bits"):
        launcher(x, True)


@triton.jit
def address_kernel(x, address):
    tl.store(address.to(tl.pointer_type(tl.float64)), tl.load(x))


@pytest.mark.cpu_only
def test_a_store_through_an_address_is_refused():
    out = torch.zeros(1, dtype=torch.float64)
    with pytest.raises(triton.CompilationError, match="made from an integer"):
        tilewright.differentiable(lambda x: address_kernel[(1,)](x, out.data_ptr()))(leaf(1))
    assert out.item() == 0


SCALE = tl.constexpr(2.0)


@triton.jit
def scale_kernel(x, out):
    tl.store(out, tl.load(x) * SCALE)


@pytest.mark.cpu_only
def test_a_global_that_changes_before_the_backward_pass(monkeypatch):
    x, out = leaf(1), torch.empty(1, dtype=torch.float64)
    tilewright.differentiable(lambda: scale_kernel[(1,)](x, out))()
    monkeypatch.setitem(globals(), "SCALE", tl.constexpr(3.0))
    with pytest.raises(RuntimeError, match="global that the kernel reads has changed"):
        out.backward()


@pytest.mark.cpu_only
def test_a_backward_kernel_of_ones_own():
    @tilewright.differentiable
    def scaled(a, b, factor=1):
        return product(a, b) * factor

    calls = []

    @scaled.register_backward
    def backward(gradient, result, a, b, factor=1):
        calls.append(result)
        return product(gradient, b) * factor, product(gradient, a) * factor

    inputs = leaf(6), leaf(6, seed=1)
    ours, eager = (lambda a, b: scaled(a, b, factor=3)), (lambda a, b: a * b * 3)
    assert_close(gradients(ours, inputs), gradients(eager, inputs))
    assert_close(calls, [eager(*inputs)])
    assert_close(tangent(ours, inputs), tangent(eager, inputs))
    with pytest.raises(TypeError, match="positional argument of its own"):
        scaled(inputs[0], b=inputs[1])
    scaled.register_backward(lambda gradient, *rest: gradient)
    with pytest.raises(RuntimeError, match="returned 1 gradients for 2"):
        scaled(*inputs).sum().backward()


@pytest.mark.cpu_only
def test_a_method():
    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(leaf(6))

        @tilewright.differentiable
        def forward(self, x):
            return product(x, self.weight)

    module, x = Scale(), leaf(6, seed=1).detach()
    module(x).sum().backward()
    assert_close(module.weight.grad, x)


@pytest.mark.big
@pytest.mark.cpu_only
def test_under_torch_compile():
    function = tilewright.differentiable(product)
    compiled = torch.compile(lambda x: function(x.sin(), x), backend="aot_eager")
    assert_close(gradients(compiled, [leaf(6)]), gradients(lambda x: x.sin() * x, [leaf(6)]))


@pytest.mark.cpu_only
def test_the_example_learns(capsys):
    losses = runpy.run_path(str(ROOT / "examples" / "train.py"))["train"]()
    assert losses[-1] < losses[0] / 10
    assert "accuracy 100%" in capsys.readouterr().out


@pytest.mark.big
@pytest.mark.cpu_only
def test_the_guide_prints_what_it_shows(run_python, tmp_path):
    guide = (ROOT / "docs" / "derivatives.md").read_text()
    pairs = re.findall(r"```python\n([^`]*)```\n\n```text\n([^`]*)```", guide)
    assert len(pairs) >= 3
    (tmp_path / "guide.py").write_text("".join(code for code, _ in pairs))
    process = run_python("guide.py")
    assert process.stdout == "".join(printed for _, printed in pairs), process.stderr


@triton.jit
def square_four(x, out):
    value = tl.load(x + tl.arange(0, 4))
    tl.store(out + tl.arange(0, 4), value * value)


def squares(x):
    out = torch.empty_like(x)
    square_four[(1,)](x, out)
    return out


def test_a_gradient_may_be_sparse_or_have_no_memory():
    x = leaf(2, 2)
    y = tilewright.differentiable(squares)(x)
    assert_close(torch.autograd.grad(y.sgn().sum(), x, retain_graph=True)[0], torch.zeros_like(x))
    picked = torch.nn.functional.embedding(torch.tensor([1, 1]), y, sparse=True)
    assert_close(torch.autograd.grad(picked.sum(), x)[0], x * torch.tensor([[0], [4]]))


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_needs_a_differentiable_function(use_reentrant):
    @tilewright.differentiable
    def model(x, layer):
        return checkpoint(lambda x: x + layer(x), x, use_reentrant=use_reentrant)

    x = leaf(4)
    model(x, tilewright.differentiable(squares)).sum().backward()
    assert_close(x.grad, 1 + 2 * x)
    with pytest.raises(RuntimeError, match="checkpoint"):
        model(x, squares).sum().backward()
    with torch.no_grad():
        assert_close(model(x, squares), x + x * x)
