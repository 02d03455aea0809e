"""The derivative of each kind of op, in both modes, against finite differences in fp64."""

import textwrap

import pytest
import torch

import random_derivatives
import tilewright
import tilewright.language as tl
from finite_differences import check_derivatives, on_copies
from snippets import kernel_of

ROWS, COLUMNS = 4, 6
PROLOGUE = f"""\
row = tl.arange(0, {ROWS})[:, None]
col = tl.arange(0, {COLUMNS})[None, :]
at = row * {COLUMNS} + col
"""


@tilewright.jit
def multiply(a, b):
    return a * b


@tilewright.jit
def leaky(x):
    if x > 0.5:
        return tl.sqrt(x - 0.5)
    return 0.1 * x


@tilewright.jit
def halvings(x):
    while x > 0.01:
        x /= 2
    return x


def kernel_from(body, parameters=("x", "y", "out")):
    functions = {"multiply": multiply, "leaky": leaky, "halvings": halvings}
    return kernel_of(parameters, PROLOGUE + textwrap.dedent(body).strip(), **functions)


def uniform(*shape, seed=0, dtype=torch.float64):
    return 0.1 + 0.8 * torch.rand(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def check(body, grid=(1,), outputs=1):
    inputs = [uniform(ROWS, COLUMNS, seed=seed) for seed in (1, 2)]
    check_derivatives(on_copies(kernel_from(body), grid), *inputs, uniform(outputs, ROWS, COLUMNS))


def check_expressions(expressions):
    lines = ["a = tl.load(x + at)", "b = tl.load(y + at)"]
    lines += [
        f"tl.store(out + {index * ROWS * COLUMNS} + at, {expression})"
        for index, expression in enumerate(expressions)
    ]
    check("\n".join(lines), outputs=len(expressions))


def calls(names, arguments="a"):
    return [f"libdevice.{name}({arguments})" for name in names.split()]


EXPRESSIONS = {
    "arithmetic": [
        "a * b - a / b + (-a)",
        "tl.fma(a, b, a)",
        "(5 * a) % b",
        "tl.abs(a - b) + tl.sqrt(a)",
        "tl.minimum(a, b) * tl.maximum(a, b, tl.PropagateNan.ALL)",
        "tl.maximum(a, a) + tl.clamp(a, 0.3, 0.6)",
        "tl.floor(3 * a) * b + (3 * a).to(tl.int32)",
    ],
    "exponentials": calls("exp exp2 exp10 expm1 log log2 log10 log1p rsqrt cbrt rcbrt"),
    "angles": calls("sin cos tan sinpi cospi asin acos atan sinh cosh tanh asinh atanh")
    + calls("acosh", "1 + a"),
    "errors": [
        *calls("erf erfc erfcx erfinv erfcinv normcdf normcdfinv"),
        "libdevice.erfcx(40 + a) * 1000",
    ],
    "gammas": calls("lgamma tgamma") + calls("lgamma tgamma", "a - 2"),
    "pairs": calls("pow atan2 hypot rhypot fdim fmod remainder copysign", "a, b")
    + calls("add_rn sub_rz mul_ru div_rd", "a, b")
    + calls("norm3d rnorm3d fma_rz", "a, b, a * b")
    + ["libdevice.pow(a - 1, col - 2)", "libdevice.ldexp(a, col)", "libdevice.sqrt_rz(a)"],
    "views": [
        "tl.trans(tl.reshape(a, 6, 4))",
        "tl.cat(a[:, 1::2], b[:, ::-2], dim=1)",
        "tl.reshape(tl.permute(tl.reshape(a, 2, 3, 4), 2, 0, 1), 4, 6)",
        "tl.gather(a, (row + col * col) % 6, 1)",
        "tl.split(tl.join(a * b, b))[0] + a[1:2, :]",
    ],
    "reductions": [
        "a * tl.sum(a * b, 0)[None, :] + tl.sum(b)",
        "b * tl.max(a, 1)[:, None] + tl.min(b)",
        "b * tl.reduce(a, 1, multiply)[:, None]",
        "b * tl.max(a, 0, return_indices=True)[0][None, :]",
        "tl.cumsum(a, 1) * tl.cumsum(b, 0, reverse=True)",
        "tl.cumprod(a, 1, reverse=True)",
        "tl.map_elementwise(leaky, a)",
    ],
    "products": [
        "tl.dot(tl.dot(a, tl.trans(b)), a, b)",
        "tl.reshape(tl.dot(tl.reshape(a, 2, 2, 6)[:, :, :2], tl.reshape(b, 2, 2, 6)), 4, 6)",
    ],
}


@pytest.mark.parametrize("kind", EXPRESSIONS)
def test_expressions(kind):
    check_expressions(EXPRESSIONS[kind])


@pytest.mark.big
def test_bessel_functions():
    names = "j0 j1 y0 y1 cyl_bessel_i0 cyl_bessel_i1"
    check_expressions(calls(names, "3 * a") + calls("jn yn", "col % 3, 1 + a"))


BODIES = {
    "stores that overwrite": """
        tl.store(out + at, tl.load(x + at))
        tl.store(out + at, tl.load(y + at) * 3, col > 2)""",
    "lanes that store to one place": "tl.store(out + row + 0 * col, tl.load(x + row) * 2)",
    "a load of an earlier store": """
        tl.store(out + at, tl.sin(tl.load(x + at)))
        tl.store(out + at, tl.load(out + 23 - at) * tl.load(out + at))""",
    "updates in place in a loop": """
        for i in range(1, 4):
            before = tl.load(x + (i - 1) * 6 + col)
            tl.store(x + i * 6 + col, tl.load(x + i * 6 + col) * before)""",
    "repeated gathers": "tl.store(out + at, tl.load(x + at * at % 5) * tl.load(y + col, row > 0))",
    "atomic sums": "tl.atomic_add(out + at % 5, tl.load(x + at) * tl.load(y + at), col != 1)",
    "a loop whose length depends on the data": """
        a = tl.load(x + at)
        while tl.sum(a) > 0.5:
            a *= tl.load(y + at)
        tl.store(out + at, a)""",
    "a branch on what was stored": """
        for i in range(1, 4):
            before = tl.load(x + (i - 1) * 6 + col)
            if tl.sum(before) > 2:
                tl.store(x + i * 6 + col, tl.load(x + i * 6 + col) * before)""",
    "pointers that swap": """
        source, target = x + at, y + at
        for _ in range(3):
            tl.store(target, tl.sin(tl.load(source)) * tl.load(target))
            source, target = target, source""",
    "descriptors": """
        source = tl.make_tensor_descriptor(x, [3, 6], [6, 1], [4, 4])
        target = tl.make_tensor_descriptor(out, [4, 6], [6, 1], [4, 4])
        target.store([0, 4], tl.exp(source.load([0, 0])))""",
    "bits that are only tested": """
        a = tl.load(x + at) - 0.5
        tl.store(out + at, tl.where(libdevice.signbit(a) != 0, a * a, a))""",
    "padding of minus infinity": """
        a = tl.load(x + at, col <= row, float("-inf")) * tl.load(y + row)
        tl.store(out + at, tl.softmax(a, 1) * tl.load(y + at))""",
    "NaN in lanes that are passed over": """
        a = tl.load(x + at, col < 4, 0.0)
        tl.store(out + at, tl.where(col < 4, tl.sqrt(a) * tl.log(a), tl.load(y + at)))""",
    "NaN in rows of a product that are not stored": """
        a = tl.load(x + at, row < 3, 0.0)
        a /= tl.sum(a, 1)[:, None]
        tl.store(out + at, tl.dot(a[:, :4], tl.load(y + at)), row < 3)""",
}


@pytest.mark.parametrize("case", BODIES)
def test_programs(case):
    check(BODIES[case])


@pytest.mark.cpu_only
def test_programs_that_store_the_same_value_count_it_once():
    check("tl.store(out + at, tl.load(x + at) * tl.load(y + at))", grid=(5,))


@pytest.mark.cpu_only
def test_the_lane_whose_store_is_kept_gets_the_gradient():
    check("tl.store(out + at * at % 7, tl.load(x + at) * tl.load(y + at), col != 4)")


def test_programs_that_share_an_input_add_to_its_gradient():
    body = """
        a = tl.load(x + col) * tl.load(y + tl.program_id(0) * 6 + col)
        tl.store(out + tl.program_id(0) * 6 + col, a)"""
    check(body, grid=(ROWS,))


def test_a_survey_is_not_recalled_for_other_numbers_or_other_indices():
    body = "i = tl.program_id(0)\ntl.store(out + {}, 2 * tl.load(x + i * step))"
    for place in ("i * step", "tl.load(index + i)"):
        kernel = kernel_of(["x", "out", "index", "step"], body.format(place))

        @tilewright.differentiable
        def launcher(x, step, kernel=kernel):
            out = torch.zeros(8)
            kernel[(4,)](x, out, torch.arange(4) * step, step)
            return out

        for step, expected in ((2, [2, 0] * 4), (0, [2] + [0] * 7)):
            x = torch.ones(8, requires_grad=True)
            (gradient,) = torch.autograd.grad(launcher(x, step), x, torch.ones(8))
            assert gradient.tolist() == expected


@pytest.mark.cpu_only
def test_a_profile_tells_the_passes_apart():
    kernel = kernel_from("tl.store(out + at, 2 * tl.load(x + at))")
    launcher = tilewright.differentiable(on_copies(kernel, (1,)))
    with tilewright.profile() as profile:
        launcher(*(uniform(ROWS, COLUMNS).requires_grad_() for _ in range(3))).sum().backward()
    assert "kernel (reverse)" in str(profile)
    assert "kernel (survey)" in str(profile)


@pytest.mark.cpu_only
def test_a_survey_is_not_recalled_if_it_reads_through_an_address():
    body = """
        a = tl.load(x + at)
        for _ in range(tl.load(address.to(tl.int64).to(tl.pointer_type(tl.int64)))):
            a = 1.1 * tl.sin(a)
        tl.store(out + at, a)"""
    trips = torch.tensor(0)
    launcher = on_copies(kernel_from(body, ("x", "out", "address")), (1,), trips.data_ptr())
    for count in (1, 50_000):
        trips.fill_(count)
        check_derivatives(launcher, uniform(ROWS, COLUMNS), uniform(ROWS, COLUMNS))


@pytest.mark.parametrize(
    "grid", [(1,), pytest.param((3,), marks=pytest.mark.cpu_only)], ids=["stored once", "thrice"]
)
def test_outputs_may_have_the_same_gradient(grid):
    body = "a = tl.load(x + at)\ntl.store(y + at, 2 * a)\ntl.store(out + at, a * a)"
    kernel = kernel_from(body)

    def launcher(x):
        first, second = torch.empty_like(x), torch.empty_like(x)
        kernel[grid](x, first, second)
        return first + second

    check_derivatives(launcher, uniform(ROWS, COLUMNS))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_floats_have_gradients(dtype):
    body = "a = tl.load(x + at)\ntl.store(out + at, tl.dot(a[:, :4], tl.load(y + at)) * a)"
    launcher = tilewright.differentiable(on_copies(kernel_from(body), (1,)))
    x, y = (uniform(ROWS, COLUMNS, seed=seed).to(dtype).requires_grad_() for seed in (1, 2))
    found = torch.autograd.grad(launcher(x, y, torch.zeros_like(x))[-x.numel() :].sum(), (x, y))
    wide = x.float()
    expected = torch.autograd.grad((wide[:, :4] @ y.float() * wide).sum(), (x, y))
    torch.testing.assert_close(found, expected, rtol=2 * torch.finfo(dtype).eps, atol=0)


REFUSED = {
    "tl.store(out + at, tl.sort(tl.load(x + at)))": "a float's bits",
    "tl.store(out.to(tl.pointer_type(tl.int64)) + at, at)": "cast to another type",
    "tl.store(out, tl.load((x.to(tl.int64) + 8).to(x.dtype)))": "made from an integer",
    "tl.atomic_max(out + at, tl.load(x + at))": "an atomic other than",
    "tl.store(out, tl.atomic_add(y, tl.load(x)))": "an atomic gives back",
    "tl.store(out, tl.load(x, volatile=True))": "signal to each other",
    "tl.store(out + at, tl.map_elementwise(halvings, tl.load(x + at)))": "has a loop",
}


@pytest.mark.parametrize("line", REFUSED)
def test_what_has_no_derivative_is_refused_with_its_line(line):
    launcher = tilewright.differentiable(on_copies(kernel_from(line), (1,)))
    inputs = [uniform(ROWS, COLUMNS).requires_grad_() for _ in range(3)]
    with pytest.raises(tilewright.CompilationError, match=REFUSED[line]) as caught:
        launcher(*inputs).sum().backward()
    assert line in str(caught.value)


def test_a_loop_whose_length_depends_on_a_store_is_refused_in_reverse():
    body = """
        while tl.load(x) > 0.01:
            tl.store(x, tl.load(x) * tl.load(y))"""
    launcher = tilewright.differentiable(on_copies(kernel_from(body), (1,)))
    inputs = [uniform(ROWS, COLUMNS).requires_grad_() for _ in range(3)]
    with pytest.raises(tilewright.CompilationError, match="depend on this load"):
        launcher(*inputs).sum().backward()


@pytest.mark.cpu_only
def test_a_stray_load_does_not_become_a_stray_store():
    kernel = kernel_from("tl.store(out + at, tl.load(x + at + 1), at < 23)")
    launcher = tilewright.differentiable(on_copies(kernel, (1,)))
    inputs = [uniform(ROWS, COLUMNS).requires_grad_() for _ in range(3)]
    with pytest.raises(RuntimeError, match=r"outside 'x\.shadow': offset 24"):
        launcher(*inputs).sum().backward()


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 300), marks=pytest.mark.big)], ids=["few", "many"]
)
def test_random_kernels(seeds):
    judged = sum(map(random_derivatives.check, seeds))
    assert judged >= 0.9 * len(seeds)
