"""What each kind of argument becomes inside a kernel, and which are refused."""

import collections
import ctypes
import dataclasses
import enum
import mmap

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

import tilewright as triton
import tilewright.language as tl


@triton.jit
def expect_type(x, TYPE: tl.constexpr):
    tl.static_assert(x.dtype == TYPE)


@triton.jit
def put(out, value):
    tl.store(out, value)


@triton.jit
def put_constant(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


@triton.jit
def move(source, target, source_start, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(target + i, tl.load(source + source_start + i))


class Raw:
    def __init__(self, array, dtype="float32", **attributes):
        self.array, self.dtype = array, dtype
        vars(self).update(attributes)

    def data_ptr(self):
        return self.array.ctypes.data


class Producer:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class TensorSubclass(torch.Tensor):
    pass


# Each gives another kind of argument over the memory of a float32 array.
KINDS = {
    "numpy": lambda x: x,
    "numpy subclass": lambda x: x.view(np.recarray),
    "torch": torch.from_numpy,
    "parameter": lambda x: torch.nn.Parameter(torch.from_numpy(x)),
    "torch subclass": lambda x: torch.from_numpy(x).as_subclass(TensorSubclass),
    "reinterpreted": lambda x: triton.reinterpret(torch.from_numpy(x.view(np.int32)), tl.float32),
    "data_ptr": Raw,
    "dlpack": Producer,
    "dlpack of torch": lambda x: Producer(torch.from_numpy(x)),
    "old dlpack": OldProducer,
}


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (0, tl.int32),
        (1, tl.int32),
        (-(2**31), tl.int32),
        (2**31 - 1, tl.int32),
        (2**31, tl.int64),
        (-(2**31) - 1, tl.int64),
        (-(2**63), tl.int64),
        (2**63, tl.uint64),
        (2**64 - 1, tl.uint64),
        (True, tl.int1),
        (0.5, tl.float32),
        (np.int8(-3), tl.int32),
        (np.uint64(2**63), tl.uint64),
        (np.float64(0.25), tl.float32),
        (np.float16(0.25), tl.float32),
        (np.True_, tl.int1),
    ],
)
def test_scalar_types_and_values(value, dtype):
    expect_type[(1,)](value, dtype)
    out = np.zeros(1, "bool" if dtype == tl.int1 else dtype.codegen_name())
    put[(1,)](out, value)
    assert out[0] == value


@pytest.mark.parametrize("value", [2**64, -(2**63) - 1, 2**200])
def test_oversized_integer(value):
    with pytest.raises(OverflowError):
        put[(1,)](np.zeros(1), value)


@pytest.mark.cpu_only
def test_only_the_value_one_is_compiled_in():
    out = np.zeros(1, np.int32)
    assert put[(1,)](out, 16) is put[(1,)](out, 17) is not put[(1,)](out, 1)
    for names in (["value"], [1]):
        general = triton.jit(do_not_specialize=names)(put.fn)
        assert general[(1,)](out, 2) is general[(1,)](out, 1)
        assert out[0] == 1


def test_annotations_set_types():
    @triton.jit
    def kernel(out, a: tl.int64, b: tl.float64, c: "tl.float16", d: tl.uint8, e: int):
        tl.static_assert(a.dtype == tl.int64 and c.dtype == tl.float16 and d.dtype == tl.uint8)
        tl.store(out, a << 40)
        tl.store(out + 1, b)
        tl.store(out + 2, c)
        tl.store(out + 3, d)
        tl.store(out + 4, e)

    out = np.zeros(5)
    kernel[(1,)](out, 1, 0.1, -3, 255, 2**40)
    assert out.tolist() == [2**40, 0.1, -3, 255, 2**40]
    with pytest.raises(OverflowError, match=r"'d' of kernel\(\) is 256, which does not fit in u8"):
        kernel[(1,)](out, 1, 0.1, -3, 256, 0)
    with pytest.raises(TypeError, match=r"'a' of kernel\(\) is a float"):
        kernel[(1,)](out, 1.5, 0.1, -3, 0, 0)


def test_pointer_annotations():
    @triton.jit
    def through_address(out: tl.pointer_type(tl.int32)):
        tl.store(out, 7)

    @triton.jit
    def through_const(out: tl.const):
        tl.store(out, 8)

    out = np.zeros(1, np.int32)
    through_address[(1,)](out.ctypes.data)
    with pytest.raises(triton.CompilationError, match="const"):
        through_const[(1,)](out)
    assert out[0] == 7


def test_none_tuples_and_named_tuples():
    @triton.jit
    def kernel(pair, bias):
        value = pair.values[0] + pair.values[1]
        if bias is not None:
            value += tl.load(bias)
        tl.store(pair.out, value)

    Pair = collections.namedtuple("Pair", "out values")
    out = np.zeros(1, np.float32)
    kernel[(1,)](Pair(out, (1, 2.5)), None)
    assert out[0] == 3.5
    kernel[(1,)](Pair(out, [tl.constexpr(4), 2]), out)
    assert out[0] == 9.5


def test_constants_that_python_calls_equal_are_kept_apart():
    out = np.ones(1, np.float32)
    variants = [put_constant[(1,)](out, value) for value in (0, False, 0.0, -0.0)]
    assert len(set(variants)) == 4
    assert np.signbit(out[0])
    assert put_constant[(1,)](out, float("nan")) is put_constant[(1,)](out, float("nan"))


def test_functions_strings_and_foreign_objects_as_constants():
    @dataclasses.dataclass
    class Settings:
        scale: float

    class Mode(enum.Enum):
        NEGATE = "negate"
        KEEP = "keep"

    @triton.jit
    def twice(x):
        return 2 * x

    @triton.jit
    def kernel(out, f, SETTINGS: tl.constexpr, MODE: tl.constexpr, NAME: tl.constexpr):
        x = f(tl.full((), 9.0, tl.float32)) * SETTINGS.scale
        if MODE == Mode.NEGATE:
            x = -x
        tl.store(out, x + (NAME == "a rather long náme"))

    out = np.zeros(1, np.float32)
    first = kernel[(1,)](out, twice, Settings(2.0), Mode.NEGATE, "a rather long náme")
    assert out[0] == -35
    assert kernel[(1,)](out, twice, Settings(2.0), Mode.NEGATE, "a rather long náme") is first
    kernel[(1,)](out, tl.sqrt, Settings(3.0), Mode.KEEP, "a rather long name")
    assert out[0] == 9


@pytest.mark.parametrize(
    "name",
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split(),
)
def test_array_dtypes(name):
    pointer = tl.pointer_type(tl.int1 if name == "bool" else getattr(tl, name))
    array = np.zeros(1, name)
    for argument in (array, torch.from_numpy(array), Producer(array), Raw(array, array.dtype)):
        expect_type[(1,)](argument, pointer)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (torch.bfloat16, tl.bfloat16),
        (torch.float8_e4m3fn, tl.float8e4nv),
        (torch.float8_e5m2, tl.float8e5),
        (torch.float8_e4m3fnuz, tl.float8e4b8),
        (torch.float8_e5m2fnuz, tl.float8e5b16),
    ],
)
def test_narrow_float_dtypes(theirs, ours):
    tensor = torch.empty(1, dtype=theirs)
    for argument in (tensor, tensor.as_subclass(TensorSubclass), Producer(tensor)):
        expect_type[(1,)](argument, tl.pointer_type(ours))


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_shared_and_overlap_is_noticed(kind):
    x, y = np.arange(300, dtype=np.float32), np.zeros(256, np.float32)
    move[(1,)](KINDS[kind](x[3:]), KINDS[kind](y), 0, 256)
    assert y.tolist() == list(range(3, 259))
    move[(1,)](KINDS[kind](x), KINDS[kind](x[1:]), 0, 256)
    assert x[:257].tolist() == [0, *range(256)]


ROOTS = {
    "numpy": lambda: np.empty(600, np.float32),
    "torch": lambda: torch.empty(600),
    "numpy over torch": lambda: torch.empty(600).numpy(),
    "bytearray": lambda: np.frombuffer(bytearray(2400), np.float32),
    "mmap": lambda: np.frombuffer(mmap.mmap(-1, 2400), np.float32),
    "ctypes": lambda: np.ctypeslib.as_array((ctypes.c_float * 600)()),
    "as_strided": lambda: np.lib.stride_tricks.as_strided(np.empty(600, np.float32)),
    "reversed twice": lambda: np.empty((2, 300), np.float32)[::-1][::-1].reshape(600),
}


@pytest.mark.parametrize("root", ROOTS)
def test_a_kernel_may_reach_outside_a_view(root):
    x = ROOTS[root]()
    x[:] = torch.arange(600.0) if root == "torch" else np.arange(600)
    apart = move[(1,)](np.zeros(600, np.float32), np.zeros(600, np.float32), 300, 256)
    assert move[(1,)](x[:1], x[301:], 300, 256) is not apart
    assert x[301:557].tolist() == list(range(300, 556))


@pytest.mark.cpu_only
@pytest.mark.parametrize("root", ["numpy", "torch", "numpy over torch", "bytearray", "mmap"])
def test_separate_memory_shares_one_variant(root):
    apart = move[(1,)](np.zeros(8, np.float32), np.zeros(8, np.float32), 0, 8)
    assert move[(1,)](ROOTS[root]()[1:], ROOTS[root]()[3:], 0, 8) is apart


def test_empty_and_zero_dimensional_arrays():
    for empty in (np.zeros(0), torch.zeros(0).double(), torch.zeros(4).double()[4:]):
        expect_type[(1,)](empty, tl.pointer_type(tl.float64))
    for scalar in (np.zeros(()), torch.zeros((), requires_grad=True)):
        put[(1,)](scalar, 3)
        assert scalar.item() == 3


@pytest.mark.parametrize("kind", ["numpy", "dlpack"])
def test_read_only_arrays_can_only_be_read(kind):
    frozen, out = np.frombuffer(bytes(32), np.float32), np.ones(8, np.float32)
    move[(1,)](KINDS[kind](frozen), out, 0, 8)
    assert not out.any()
    with pytest.raises(ValueError, match=r"'target' of move\(\) is read-only"):
        move[(1,)](out + 1, KINDS[kind](frozen), 0, 8)
    assert not frozen.any()


def freed():
    tensor = torch.zeros(8)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: np.zeros(8, np.complex64), TypeError, "unsupported dtype complex64"),
        (lambda: np.zeros(8, ">f4"), TypeError, "unsupported dtype >f4"),
        (lambda: np.zeros(8, object), TypeError, "unsupported dtype object"),
        (lambda: np.zeros(8, "M8[s]"), TypeError, "unsupported dtype datetime64"),
        (lambda: np.complex64(1), TypeError, "unsupported dtype complex64"),
        (lambda: torch.zeros(8, dtype=torch.complex64), TypeError, "unsupported dtype"),
        (lambda: Producer(np.zeros(8, np.complex64)), TypeError, "unsupported dtype"),
        (lambda: np.zeros(33, np.uint8)[1:].view(np.float32), ValueError, "not aligned"),
        (lambda: torch.zeros(8, device="meta"), ValueError, "on the device meta"),
        (lambda: Raw(np.zeros(8), device="xpu:1"), ValueError, "on the device xpu:1"),
        (lambda: FakeTensorMode().from_tensor(torch.zeros(8)), ValueError, "no memory"),
        (freed, ValueError, "no memory"),
        (lambda: torch.zeros(8).to_sparse(), TypeError, "dense"),
        (lambda: {"a": 1}, TypeError, "of type dict"),
        (lambda: (1, object()), TypeError, "of type object"),
        (lambda: "x" * 20000, ValueError, "limit of 16384 bytes"),
        (lambda: (2,) * 600, ValueError, "limit of 512 run-time values"),
    ],
)
def test_refused_arguments_are_named(make, error, text):
    out = np.ones(8, np.float32)
    with pytest.raises(error, match=rf"argument 'source' of move\(\) .*{text}"):
        move[(1,)](make(), out, 0, 8)
    assert out.all()


def test_array_as_constant_and_endless_nesting():
    out = np.zeros(1)
    with pytest.raises(TypeError, match=r"'VALUE' .* cannot be a constexpr"):
        put_constant[(1,)](out, out)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="at most 16 deep"):
        put[(1,)](out, endless)
