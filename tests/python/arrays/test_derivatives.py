"""grad, jvp and vjp, against finite differences of the same programs."""

import gc
import os
import pickle
import threading
import traceback

import numpy as np
import pytest
import triton
import triton.language as tl

import tilewright.array as xp
from tilewright import memory, streams

big = pytest.mark.big
# Each kernel takes several times as long to compile and to simulate there.
big_on_cuda = [big] if os.environ.get("TILEWRIGHT_TEST_DEVICE", "").startswith("cuda") else []


def host(x):
    return np.array(x.to_device("cpu"))


def sample(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.2, 0.8, shape)


def agrees_with_differences(function, *inputs):
    """Both modes, along one random direction."""
    rng = np.random.default_rng(1)
    directions = [rng.standard_normal(x.shape) for x in inputs]

    def at(step):
        moved = (x + step * d for x, d in zip(inputs, directions, strict=True))
        return host(function(*(xp.asarray(np.asarray(x), copy=True) for x in moved)))

    slope = (at(1e-6) - at(-1e-6)) / 2e-6
    arrays = [xp.asarray(x) for x in inputs]
    value, tangent = xp.jvp(function, arrays, [xp.asarray(d) for d in directions])
    np.testing.assert_allclose(host(value), at(0), rtol=1e-13)
    np.testing.assert_allclose(host(tangent), slope, rtol=1e-6, atol=1e-7)
    value, pull_back = xp.vjp(function, *arrays)
    np.testing.assert_allclose(host(value), at(0), rtol=1e-13)
    weights = rng.standard_normal(slope.shape)
    gradients = pull_back(xp.asarray(weights))
    along = sum(np.sum(host(g) * d) for g, d in zip(gradients, directions, strict=True))
    np.testing.assert_allclose(along, np.sum(weights * slope), rtol=1e-6, atol=1e-7)


@triton.jit
def square_kernel(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < count)
    tl.store(out + at, value * value, at < count)


def squared(x, out=None):
    out = xp.empty_like(x) if out is None else out
    square_kernel[(triton.cdiv(x.size, 4),)](x, out, x.size, BLOCK=4)
    return out


@pytest.mark.parametrize("square", [lambda x: x * x, squared], ids=["operator", "kernel"])
def test_a_sum_of_squares(square):
    x = xp.asarray([1.0, 2.0, 3.0])
    assert xp.grad(lambda x: xp.sum(square(x)))(x).tolist() == [2, 4, 6]
    value, tangent = xp.jvp(lambda x: xp.sum(square(x)), (x,), (xp.ones(3),))
    assert (float(value), float(tangent)) == (14, 12)


def test_filling_forgets_what_was_there():
    def fill(s, vector):
        vector[...] = s
        return xp.sum(vector)

    before = xp.asarray([1.0, 2.0, 3.0, 4.0, 5.0])
    by_s, by_vector = xp.grad(fill, (0, 1))(2.0, before)
    assert (float(by_s), by_vector.tolist()) == (5, [0] * 5)
    assert float(xp.jvp(fill, (2.0, before), (1.0, xp.ones(5)))[1]) == 5
    assert float(xp.grad(lambda s: xp.sum(xp.full(5, s)))(2.0)) == 5
    assert before.tolist() == [1, 2, 3, 4, 5]


def updated_in_place(x):
    y = x * x
    z = xp.sin(y)
    y *= x
    y[1] = 7.0
    y[:, 1:] = y[:, :-1]
    y[0] = z[2]
    return y * z


def assigned_through_keys(x):
    y = xp.zeros((3, 4))
    y[xp.asarray([2, 0])] = x[1:]
    y[x > 0.5] = x[0, 0]
    return y


def masked_assignment(x):
    y = x * 2
    y[x > 0.5] = x[x > 0.5] ** 2
    return y


def overwritten_constant(x):
    scale = xp.full(4, 3.0)
    y = x * scale
    scale += 1.0
    return y * scale


def kernel_in_place(x):
    y = x + 1
    return squared(y, y) * x


def with_branch(a, b):
    if a > 0.5:
        return a * b
    return tl.exp(a) + b


def add_and_multiply(a, b):
    return a + b + a * b


def case(name, function, *marks):
    return pytest.param(function, id=name, marks=marks)


PROGRAMS = [
    case("views", lambda x: xp.flip(x.T)[::2] * xp.reshape(x, (4, 3))[1], *big_on_cuda),
    case("in place", updated_in_place, *big_on_cuda),
    case("fused", xp.fuse(lambda x: xp.sum(xp.exp(x) / (1 + x * x), axis=1)), *big_on_cuda),
    case("take", lambda x: x[xp.asarray([2, 0, 2, -1])]),
    case("overwritten constant", overwritten_constant, *big_on_cuda),
    case("kernel in place", kernel_in_place, *big_on_cuda),
    case("map", lambda x: xp.map(with_branch, x, x[0]), big),
    case("max", lambda x: xp.max(x, axis=0), *big_on_cuda),
    case("cumulative_sum", lambda x: xp.cumulative_sum(x, axis=1), big),
    case("concat", lambda x: xp.concat([x, xp.ones((1, 4)), x]), big),
    case("broadcast result", lambda x: xp.broadcast_to(x[1], (2, 4)), big),
    case("keys", assigned_through_keys, big),
    case("mask", masked_assignment, big),
    case("two keys", lambda x: x[xp.asarray([2, 0, 2]), xp.asarray([1, 3, 1])], big),
    case(
        "along", lambda x: xp.take_along_axis(x, xp.argmax(x, axis=1, keepdims=True), axis=1), big
    ),
    case("where", lambda x: xp.where(x > 0.5, xp.sqrt(x - 0.5), x), big),
    case("clip", lambda x: xp.clip(x, 0.3, x[0, 0] + 0.1), big),
    case("stack", lambda x: xp.stack([x, 2 * x], axis=1), big),
    case("roll", lambda x: xp.roll(x, 1, axis=1), big),
    case("tile", lambda x: xp.tile(x, (2, 2)), big),
    case("repeat", lambda x: xp.repeat(x, 2, axis=0), big),
    case("diff", lambda x: xp.diff(x, n=2), big),
    case("tril", xp.tril, big),
    case("cumulative_prod", lambda x: xp.cumulative_prod(x, axis=0, include_initial=True), big),
    case("reduce", lambda x: xp.reduce(add_and_multiply, x, identity=0, axis=1), big),
    case("scan", lambda x: xp.scan(add_and_multiply, x, identity=0, axis=1), big),
    case("vecdot", lambda x: xp.vecdot(x, x * x), big),
    case("tensordot", lambda x: xp.tensordot(x, x.T, axes=1), big),
    case("einsum", lambda x: xp.einsum("ij,kj->ik", x, x), big),
    case("norm", lambda x: xp.linalg.vector_norm(x, axis=0), big),
    *(
        case(name, lambda x, name=name: getattr(xp, name)(x, axis=1), big)
        for name in ("min", "prod", "mean", "var", "std")
    ),
]


@pytest.mark.parametrize("function", PROGRAMS)
def test_programs(function):
    agrees_with_differences(function, sample(3, 4))


UNARY = """abs acos asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 reciprocal sin
sinh sqrt tan tanh erf ceil floor trunc conj positive round negative sign square real"""
BINARY = """add multiply subtract pow divide floor_divide remainder maximum minimum atan2 copysign
hypot logaddexp"""


@big
@pytest.mark.parametrize("name", [*UNARY.split(), "acosh", *BINARY.split()])
def test_each_function(name):
    inputs = [sample(7, seed=seed) for seed in range(1 + (name in BINARY.split()))]
    agrees_with_differences(getattr(xp, name), *(x + (name == "acosh") for x in inputs))


@big
def test_logaddexp_is_smooth_where_its_operands_meet():
    agrees_with_differences(xp.logaddexp, sample(5), sample(5))


@big
@pytest.mark.parametrize("function", [xp.sum, xp.max, xp.cumulative_sum])
def test_folds_of_many_chunks(function):
    agrees_with_differences(
        lambda x: function(x) / 1000,
        np.arange(300_000) % 7919 / 7919 * 1e-2 + (np.arange(300_000) == 77),
    )


@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param(((2, 3, 4), (4, 5)), marks=big_on_cuda),
        pytest.param(((4,), (2, 4, 3)), marks=big),
        pytest.param(((2, 1, 3, 4), (5, 4, 2)), marks=big),
        pytest.param(((4,), (4,)), marks=big),
        pytest.param(((70, 80), (80, 90)), marks=big),
        pytest.param(((3, 0), (0, 2)), marks=big),
    ],
    ids=str,
)
def test_matmul(shapes):
    agrees_with_differences(xp.matmul, sample(*shapes[0]), sample(*shapes[1], seed=2))


@pytest.mark.parametrize(
    ("batch", "sides"),
    [
        pytest.param((), (3,), marks=big_on_cuda),
        *(pytest.param(*p, marks=big) for p in [((2,), (3, 2)), ((), (4, 3, 3)), ((2,), (3,))]),
    ],
    ids=str,
)
def test_solve(batch, sides):
    agrees_with_differences(xp.linalg.solve, sample(*batch, 3, 3) + 2 * np.eye(3), sample(*sides))


@big
def test_narrow_floats_gather_their_gradients_in_float32():
    gradient = xp.grad(lambda s: xp.sum(s * xp.ones(4000, dtype=xp.float16), dtype=xp.float32))
    found = gradient(xp.ones(1, dtype=xp.float16))
    assert (found.dtype, found.tolist()) == (xp.float16, [4000])


def test_nested_arguments_and_results():
    def function(parameters, unused):
        return {"y": parameters["w"] * parameters["more"][0], "constant": xp.ones(3)}

    x = xp.asarray([1.0, 2.0, 3.0])
    _, pull_back = xp.vjp(function, {"w": x, "more": [x]}, x)
    found, unused = pull_back({"constant": x, "y": xp.ones(3)})
    assert found["w"].tolist() == found["more"][0].tolist() == [1, 2, 3]
    assert unused.tolist() == [0, 0, 0]
    with pytest.raises(TypeError, match="nested as their values"):
        pull_back((x, x))
    with pytest.raises(ValueError, match=r"has the shape \(2,\)"):
        pull_back({"constant": x, "y": xp.ones(2)})


def test_later_writes_do_not_reach_a_pull_back():
    x = xp.asarray([1.0, 2.0, 3.0])
    scale = xp.asarray([2.0, 2.0, 2.0])
    leaked = []

    def function(x):
        leaked.append(x * scale)
        return leaked[0] * x

    y, pull_back = xp.vjp(function, x)
    for array in (x, scale, y, *leaked):
        array[...] = 100.0
    for _ in range(2):
        assert pull_back(xp.ones(3))[0].tolist() == [4, 8, 12]


@pytest.mark.needs_cpu
def test_a_constant_that_numpy_changes_between_uses():
    shared = np.full(3, 2.0)
    scale = xp.from_dlpack(shared)

    def function(x):
        y = x * scale
        shared[:] = 5.0
        return xp.sum(y * scale)

    assert xp.grad(function)(xp.ones(3)).tolist() == [10] * 3


def test_a_stopped_gradient_and_a_branch_on_a_value():
    def function(x):
        scale = float(xp.stop_gradient(x)[1])
        return xp.sum(x * scale) if x[0] > 0 else xp.sum(x)

    assert xp.grad(function)(xp.asarray([1.0, 2.0, 3.0])).tolist() == [2, 2, 2]


def test_a_kernel_that_is_gone_before_the_pull_back():
    def function(x):
        out = xp.empty_like(x)
        triton.jit(square_kernel.fn)[(1,)](x, out, 3, BLOCK=4)
        return out

    _, pull_back = xp.vjp(function, xp.asarray([1.0, 2.0, 3.0]))
    gc.collect()
    assert pull_back(xp.ones(3))[0].tolist() == [2, 4, 6]


def test_work_on_another_stream():
    def function(x):
        with streams.Stream():
            y = x * x
        return xp.sum(y)

    assert xp.grad(function)(xp.asarray([1.0, 2.0, 3.0])).tolist() == [2, 4, 6]


@big
@pytest.mark.needs_cuda
def test_copies_between_devices(device):
    agrees_with_differences(lambda x: (x.T.to_device("cpu") ** 2).to_device(device), sample(3, 4))


def test_all_memory_comes_back():
    x = xp.asarray([1.0, 2.0, 3.0])
    gc.collect()
    before = memory.statistics().used_bytes
    xp.grad(lambda x: xp.sum(squared(x) * xp.ones(3)))(x)
    xp.jvp(squared, (x,), (x,))
    assert memory.statistics().used_bytes == before


def test_forward_mode_keeps_no_history():
    used = []

    def function(x):
        for _ in range(50):
            x = x * x
            used.append(memory.statistics().used_bytes)
        return x

    xp.jvp(function, (xp.ones(3),), (xp.ones(3),))
    assert used[-1] <= used[4]


def on_another_thread(x):
    failures = []

    def work():
        try:
            x + x
        except ValueError as error:
            failures.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    raise failures[0]


def into_lent_memory(x):
    out = xp.zeros(3)
    out.data_ptr()
    out[...] = x


def named_twice(x):
    xp.zeros(3)[xp.asarray([0, 1, 0])] = x


def captured(x):
    with streams.Stream(), streams.Graph().capture():
        x += 1


@triton.jit
def bits_kernel(x, out):
    tl.store(out, tl.load(x).to(tl.int64, bitcast=True))


@triton.jit
def address_kernel(x, address):
    tl.store(address.to(tl.pointer_type(tl.float64)), tl.load(x))


def through_an_address(x):
    out = xp.zeros(1)
    address_kernel[(1,)](x, out.data_ptr())


REFUSALS = (ValueError, BufferError, triton.CompilationError)
REFUSED = {
    "bits in a kernel": lambda x: bits_kernel[(1,)](x, xp.empty(1, dtype=xp.int64)),
    "made pointer": through_an_address,
    "float": lambda x: float(x[0]),
    "tolist": lambda x: x.tolist(),
    "repr": repr,
    "numpy": lambda x: np.asarray(x.to_device("cpu")),
    "dlpack": lambda x: x.__dlpack__(),
    "dlpack copy": lambda x: x.__dlpack__(copy=True),
    "address": lambda x: x.data_ptr(),
    "pickle": pickle.dumps,
    "thread": on_another_thread,
    "lent": into_lent_memory,
    "graph": captured,
    "bits": lambda x: x.view(xp.int64) + 1,
    "complex": lambda x: x * 1j,
    "sort": xp.sort,
    "fft": lambda x: xp.fft.rfft(x),
    "inv": lambda x: xp.linalg.inv(xp.reshape(x[:1], (1, 1))),
    "named twice": named_twice,
    "plain buffer": lambda x: square_kernel[(1,)](x, np.zeros(3), 3, BLOCK=4),
    "compiled kernel": lambda x: square_kernel.warmup(x, x, 3, BLOCK=4, grid=(1,))[(1, 1, 1)](
        x, x, 3, 4
    ),
    "nested": lambda x: xp.grad(xp.sum)(x),
}


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("mode", [pytest.param("forward", marks=big), "reverse"])
def test_what_has_no_derivative_is_refused_at_its_line(name, mode, device):
    if name == "plain buffer" and device.type != "cpu":
        pytest.skip("a launch cannot mix devices")

    def function(x):
        REFUSED[name](x)
        return x

    x = xp.asarray([1.0, 2.0, 3.0])
    with pytest.raises(REFUSALS, match="differentiat") as caught:
        xp.jvp(function, (x,), (x,)) if mode == "forward" else xp.vjp(function, x)
    assert "REFUSED[name](x)" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert xp.vjp(lambda x: x, x)[1](x)[0].tolist() == [1, 2, 3]


def test_bad_arguments():
    x = xp.ones(3)
    with pytest.raises(TypeError, match="only real floats"):
        xp.grad(xp.sum)(xp.arange(3))
    with pytest.raises(TypeError, match="rank 0"):
        xp.grad(lambda x: x)(x)
    with pytest.raises(TypeError, match="must return arrays"):
        xp.grad(lambda x: 1.0)(x)
    with pytest.raises(TypeError, match="argnums is 1"):
        xp.grad(xp.sum, 1)(x)
    with pytest.raises(ValueError, match="a tangent has the shape"):
        xp.jvp(xp.sum, (x,), (xp.ones(2),))
