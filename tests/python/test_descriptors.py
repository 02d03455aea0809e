"""Tensor descriptors, made in a kernel and on the host."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.ragged_tma import (
    atomic_add_ragged,
    create_ragged_descriptor,
    load_ragged,
    store_ragged,
)
from triton.tools.tensor_descriptor import TensorDescriptor


def counting(*shape, dtype=np.float32):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


@triton.jit
def store_whole(out, tile):
    tl.store(out + tl.arange(0, tile.numel), tl.ravel(tile))


@triton.jit
def read_block(out, desc, row, column):
    store_whole(out, desc.load([row, column]))


@triton.jit
def describe_and_read(out, x, rows, columns, stride, row, column, PADDING: tl.constexpr):
    desc = tl.make_tensor_descriptor(x, [rows, columns], [stride, 1], [4, 24], PADDING)
    read_block(out, desc, row, column)


@pytest.mark.parametrize("padding", ["zero", "nan"])
@pytest.mark.parametrize("corner", [(0, 0), (-2, -5), (7, 20), (-9, 3), (2, 50)])
def test_a_load_is_padded_on_every_side(corner, padding):
    x = counting(9, 40)[:, :30]
    padded = np.pad(x, 64, constant_values=np.nan if padding == "nan" else 0)
    expected = padded[64 + corner[0] :, 64 + corner[1] :][:4, :24]
    inside, outside = np.ones((2, 4, 24), np.float32)
    describe_and_read[(1,)](inside, x, 9, 30, 40, *corner, padding)
    read_block[(1,)](outside, TensorDescriptor.from_tensor(x, [4, 24], padding), *corner)
    np.testing.assert_array_equal(inside, expected)
    np.testing.assert_array_equal(outside, expected)


def test_a_store_is_clipped_and_cast():
    @triton.jit
    def kernel(desc):
        desc.store([-1, 1, 3], tl.full(desc.block_shape, 2.5, tl.float32))

    whole = np.zeros((4, 5, 12), np.float16)
    kernel[(1,)](TensorDescriptor.from_tensor(whole[1:, :3, :9], [2, 4, 8]))
    expected = np.zeros_like(whole)
    expected[1, 1:3, 3:9] = 2.5
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize(
    ("kind", "combine", "dtype"),
    [
        ("add", np.add, np.float32),
        ("add", np.add, np.float16),
        ("min", np.minimum, np.int64),
        ("max", np.maximum, np.float16),
        ("and", np.bitwise_and, np.int32),
        ("or", np.bitwise_or, np.uint32),
        ("xor", np.bitwise_xor, np.uint64),
    ],
)
def test_reductions(kind, combine, dtype):
    @triton.jit
    def kernel(target, source, NAME: tl.constexpr):
        getattr(target, NAME)([0], source.load([tl.program_id(0), 0]).reshape(16))

    source = np.random.default_rng(0).integers(0, 100, (3, 16)).astype(dtype)
    target = counting(16, dtype=dtype) * 5
    expected = np.concatenate([combine.reduce([target, *source])[:13], target[13:]])
    descriptors = [
        TensorDescriptor.from_tensor(*pair) for pair in ((target[:13], [16]), (source, [1, 16]))
    ]
    kernel[(3,)](*descriptors, f"atomic_{kind}")
    np.testing.assert_array_equal(target, expected)


def test_gather_and_scatter_skip_rows_outside():
    @triton.jit
    def kernel(target, source, reads, writes):
        at = tl.arange(0, 5)
        target.scatter(source.gather(tl.load(reads + at), 4), tl.load(writes + at), -2)

    source, target = counting(6, 10), np.full((5, 8), -1, np.float32)
    descriptors = [TensorDescriptor.from_tensor(x, [1, 8]) for x in (target, source)]
    kernel[(1,)](*descriptors, np.int32([5, -1, 0, 2, 3]), np.int16([0, 1, 3, 5, -1]))
    expected = np.full_like(target, -1)
    expected[[0, 1, 3], :6] = 0
    expected[[0, 3], :4] = source[[5, 0], 6:]
    np.testing.assert_array_equal(target, expected)


def test_loops_branches_and_calls_carry_descriptors():
    @triton.jit
    def describe(x, length, padding: tl.constexpr):
        return tl.make_tensor_descriptor(x, [length], [1], [4], padding)

    @triton.jit
    def kernel(out, x, trips):
        desc = describe(x, 1, "zero")
        target = describe(out, 4 * trips, "zero")
        for i in range(trips):
            tl.static_assert(isinstance(desc, tl.tensor_descriptor))
            tl.store_tensor_descriptor(target, [4 * i], tl.load_tensor_descriptor(desc, [0]))
            if i % 2 == 0:
                desc = describe(x + i + 1, desc.shape[0] + 1, "nan")

    out = np.zeros((4, 4), np.float32)
    kernel[(1,)](out, counting(8), 4)
    nan = np.nan
    expected = [[1, 0, 0, 0], [2, 3, nan, nan], [2, 3, nan, nan], [4, 5, 6, nan]]
    np.testing.assert_array_equal(out, expected)


def test_overlapping_descriptors_keep_their_order():
    @triton.jit
    def kernel(target, source):
        for _ in range(2):
            target.store([0], source.load([0]))

    x = counting(101)
    kernel[(1,)](*(TensorDescriptor.from_tensor(part, [100]) for part in (x[1:], x)))
    np.testing.assert_array_equal(x, [1, 1, *range(1, 100)])


@pytest.mark.cpu_only
def test_a_matrix_product_keeps_block_ops_until_the_back_end():
    @triton.jit
    def kernel(a, b, c):
        row, column = tl.program_id(0) * 16, tl.program_id(1) * 32
        total = tl.zeros(c.block_shape, c.dtype)
        for k in range(0, a.shape[1], a.block_shape[1]):
            total += tl.dot(a.load([row, k]), b.load([column, k]).T)
        c.store([row, column], total)

    a, b, c = counting(20, 37) % 7, counting(50, 37) % 5, np.zeros((20, 50), np.float32)
    pairs = ((a, [16, 8]), (b, [32, 8]), (c, [16, 32]))
    compiled = kernel[(2, 2)](*(TensorDescriptor.from_tensor(*pair) for pair in pairs))
    np.testing.assert_array_equal(c, a @ b.T)
    assert compiled.asm["optimised"].count("block_load") == 2
    assert "memory memory" in compiled.asm["plan"], "the operands of dot are not read in place"


def test_a_changed_block_shape_takes_effect():
    desc = TensorDescriptor.from_tensor(counting(4, 4), [1, 2])
    out = np.zeros(4, np.float32)
    read_block[(1,)](out, desc, 0, 0)
    assert list(out) == [1, 2, 0, 0]
    desc.block_shape[0] = 2
    read_block[(1,)](out, desc, 0, 0)
    assert list(out) == [1, 2, 5, 6]


def test_rounding_to_tf32_takes_ties_to_even():
    x = np.float32([[1 + 2**-11, 1 + 3 * 2**-11, -1 - 2**-11 - 2**-23, np.inf, np.nan]])
    out = np.zeros_like(x)
    read_block[(1,)](out, TensorDescriptor.from_tensor(x, [1, 5], round_f32_to_tf32=True), 0, 0)
    np.testing.assert_array_equal(out, [[1, 1 + 2**-9, -1 - 2**-10, np.inf, np.nan]])


def test_compiling_from_a_signature():
    signature = {"out": "*fp32", "desc": "tensordesc<fp32[1, 4]>", "row": "i32", "column": "i32"}
    compiled = triton.compile(triton.compiler.ASTSource(read_block, signature))
    out = np.zeros(4, np.float32)
    compiled[(1, 1, 1)](out, TensorDescriptor.from_tensor(counting(3, 3), [1, 4], "nan"), 2, 0)
    np.testing.assert_array_equal(out, [7, 8, 9, np.nan])


def test_a_read_only_array_is_not_written():
    @triton.jit
    def kernel(desc):
        desc.store([0], tl.zeros([4], tl.float32))

    x = counting(4)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        kernel[(1,)](TensorDescriptor.from_tensor(x, [4]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("stride", "the last is the constant 1"),
        ("padding", "only floats have a NaN"),
        ("offsets", "2 integers, one for each axis"),
        ("value", "numbers of the shape"),
        ("gather", "a single row"),
        ("atomic", "32-bit or 64-bit integers"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    @triton.jit
    def kernel(x, MISTAKE: tl.constexpr):
        strides: tl.constexpr = [4, 2 if MISTAKE == "stride" else 1]
        padding = "nan" if MISTAKE == "padding" else "zero"
        desc = tl.make_tensor_descriptor(x, [4, 4], strides, [2, 2], padding)
        tile = desc.load([0] if MISTAKE == "offsets" else [0, 0])
        desc.store([0, 0], tile.ravel() if MISTAKE == "value" else tile)
        if MISTAKE == "gather":
            desc.gather(tl.arange(0, 2), 0)
        desc.atomic_or([0, 0], tile)

    with pytest.raises(triton.CompilationError, match=message):
        kernel[(1,)](counting(16, dtype=np.int8), mistake)


def test_a_descriptor_has_a_type():
    @triton.jit
    def kernel(out, first, second, other):
        tl.static_assert(isinstance(first.type, tl.tensor_descriptor_type))
        tl.static_assert(first.type == second.type and first.type != other.type)
        tl.static_assert((first, out).type.types[0] == first.type)
        block: tl.constexpr = first.type.block_type
        store_whole(out, tl.full(block.shape, block.numel, block.element_ty))

    out = np.zeros(8, np.float32)
    blocks = ([2, 4], [2, 4], [4, 2])
    kernel[(1,)](out, *(TensorDescriptor.from_tensor(counting(4, 4), block) for block in blocks))
    assert out.tolist() == [8] * 8


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_ragged_accesses_stop_at_the_end_of_their_slice(axis):
    @triton.jit
    def kernel(out, source, target, start, size, AXIS: tl.constexpr):
        block = load_ragged(source, start, size, [0, 0, 0], AXIS)
        store_whole(out, block)
        store_ragged(target, start, size, [0, 0, 0], block + 1, AXIS)
        atomic_add_ragged(target, start, size, [0, 0, 0], block + 1, AXIS)

    x = counting(7, 7, 4)
    out, y = np.zeros((4, 4, 4), np.float32), np.zeros_like(x)
    kernel[(1,)](out, *(create_ragged_descriptor(t, [4, 4, 4], axis) for t in (x, y)), 2, 3, axis)
    x, y, out = (np.moveaxis(t, axis, 0) for t in (x, y, out))
    np.testing.assert_array_equal(out[:3], x[2:5, :4])
    np.testing.assert_array_equal(y[2:5, :4], 2 * x[2:5, :4] + 2)
    assert not out[3].any()
    assert np.count_nonzero(y) == out[:3].size
