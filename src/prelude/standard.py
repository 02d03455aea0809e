"""The `tl` functions that are written with other `tl` functions."""

import triton.language as tl


def cdiv(x, div):
    return (x + (div - 1)) // div


def zeros(shape, dtype):
    return tl.full(shape, 0, dtype)


def zeros_like(input):
    return tl.full(input.shape, 0, input.dtype)


def ravel(x, can_reorder=False):
    return tl.reshape(x, x.numel)


def squeeze(x, dim):
    if x.shape[dim] != 1:
        raise ValueError(f"axis {dim} has length {x.shape[dim]}, but must have length 1")
    axis: tl.constexpr = dim % len(x.shape)
    return tl.reshape(x, x.shape[:axis] + x.shape[axis + 1 :])


def unsqueeze(x, dim):
    return tl.expand_dims(x, dim)


def interleave(a, b):
    pairs = tl.join(a, b)
    if len(pairs.shape) == 1:
        return pairs
    return tl.reshape(pairs, *pairs.shape[:-2], 2 * pairs.shape[-2])


def swizzle2d(i, j, size_i, size_j, size_g):
    """Renumbers a row-major grid so that it is walked down the columns of bands of size_g rows."""
    position = i * size_j + j
    band_size = size_g * size_j
    top = position // band_size * size_g
    height = tl.minimum(size_i - top, size_g)
    within = position % band_size
    return top + within % height, within // height


def sigmoid(x):
    return 1 / (1 + tl.exp(-x))


def softmax(x, dim=None, keep_dims=False, ieee_rounding=False):
    axis: tl.constexpr = 0 if dim is None else dim
    weights = tl.exp(x - max(x, axis, keep_dims=True))
    return weights / sum(weights, axis, keep_dims=True)


def _add_pair(a, b):
    return a + b


def _multiply_pair(a, b):
    return a * b


def _xor_pair(a, b):
    return a ^ b


def _or_pair(a, b):
    return a | b


def _without_bfloat16(x):
    x = tl.to_tensor(x)
    return x.to(tl.float32) if x.dtype.is_bf16() else x


def _as_summand(x, dtype):
    x = tl.to_tensor(x)
    if dtype is not None:
        return x.to(dtype)
    if x.dtype.is_int() and x.dtype.int_bitwidth < 32:
        return x.to(tl.int32 if x.dtype.is_int_signed() else tl.uint32)
    return x


def sum(input, axis=None, keep_dims=False, dtype=None):
    return tl.reduce(_as_summand(input, dtype), axis, _add_pair, keep_dims)


def xor_sum(input, axis=None, keep_dims=False):
    return tl.reduce(input, axis, _xor_pair, keep_dims)


def reduce_or(input, axis, keep_dims=False):
    return tl.reduce(input, axis, _or_pair, keep_dims)


def cumsum(input, axis=0, reverse=False, dtype=None):
    summands = _as_summand(_without_bfloat16(input), dtype)
    return tl.associative_scan(summands, axis, _add_pair, reverse)


def cumprod(input, axis=0, reverse=False):
    return tl.associative_scan(_without_bfloat16(input), axis, _multiply_pair, reverse)


def _in_32_bits_or_more(x):
    x = tl.to_tensor(x)
    if x.dtype.is_ptr() or x.dtype.primitive_bitwidth >= 32:
        return x
    return x.to(tl.float32 if x.dtype.is_floating() else tl.int32)


def _prefer(a_wins, a, a_index, b, b_index):
    """Any number beats NaN and the lower index breaks a tie, so the order of pairs is free."""
    ties = a == b
    if a.dtype.is_floating():
        a_wins |= (a == a) & (b != b)
        ties |= (a != a) & (b != b)
    a_wins |= ties & (a_index < b_index)
    return tl.where(a_wins, a, b), tl.where(a_wins, a_index, b_index)


def _greater_with_index(a, a_index, b, b_index):
    return _prefer(a > b, a, a_index, b, b_index)


def _lesser_with_index(a, a_index, b, b_index):
    return _prefer(a < b, a, a_index, b, b_index)


def _reduce_with_index(x, axis, combine, keep_dims):
    x = _without_bfloat16(x)
    if axis is None:
        index = tl.reshape(tl.arange(0, x.numel), x.shape)
    else:
        index = _positions(x, axis)
    return tl.reduce((x, index), axis, combine, keep_dims)


def _positions(x, axis):
    """Each element's position along the axis."""
    rank: tl.constexpr = len(x.shape)
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise ValueError(f"the axis is {axis}, but must be a constant from {-rank} to {rank - 1}")
    ramp = tl.reshape(tl.arange(0, x.shape[axis]), x.shape[axis], *[1] * (rank - 1 - axis % rank))
    return tl.broadcast_to(ramp, x.shape)


def max(
    input, axis=None, return_indices=False, return_indices_tie_break_left=True, keep_dims=False
):
    if return_indices:
        return _reduce_with_index(input, axis, _greater_with_index, keep_dims)
    return tl.reduce(_in_32_bits_or_more(input), axis, tl.maximum, keep_dims)


def min(
    input, axis=None, return_indices=False, return_indices_tie_break_left=True, keep_dims=False
):
    if return_indices:
        return _reduce_with_index(input, axis, _lesser_with_index, keep_dims)
    return tl.reduce(_in_32_bits_or_more(input), axis, tl.minimum, keep_dims)


def argmax(input, axis, tie_break_left=True, keep_dims=False):
    return _reduce_with_index(input, axis, _greater_with_index, keep_dims)[1]


def argmin(input, axis, tie_break_left=True, keep_dims=False):
    return _reduce_with_index(input, axis, _lesser_with_index, keep_dims)[1]
