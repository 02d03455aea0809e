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
    summands = _as_summand(input, dtype)
    # A long running total in 16 bits stops growing, which a GPU's tree of additions avoids.
    if summands.dtype == tl.float16 or summands.dtype == tl.bfloat16:
        return tl.reduce(summands.to(tl.float32), axis, _add_pair, keep_dims).to(summands.dtype)
    return tl.reduce(summands, axis, _add_pair, keep_dims)


def xor_sum(input, axis=None, keep_dims=False):
    return tl.reduce(input, axis, _xor_pair, keep_dims)


def reduce_or(input, axis, keep_dims=False):
    return tl.reduce(input, axis, _or_pair, keep_dims)


def cumsum(input, axis=0, reverse=False, dtype=None):
    summands = _as_summand(_without_bfloat16(input), dtype)
    return tl.associative_scan(summands, axis, _add_pair, reverse)


def cumprod(input, axis=0, reverse=False, dtype=None):
    factors = _without_bfloat16(input) if dtype is None else tl.cast(input, dtype)
    return tl.associative_scan(factors, axis, _multiply_pair, reverse)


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


def _has_infinities(dtype):
    return dtype.is_standard_floating() or dtype.is_fp8e5()


def _flip_negatives(bits):
    """Between sign-and-magnitude order and two's complement order."""
    return bits ^ ((bits >> (bits.dtype.int_bitwidth - 1)) & bits.dtype.get_int_max_value())


def _sort_keys(x):
    """Integers of 32 bits or more, in the order of `x`."""
    if x.dtype.is_ptr():
        raise TypeError("pointers have no order; cast them to tl.int64")
    if x.dtype.is_floating():
        x = x if _has_infinities(x.dtype) else x.to(tl.float32)
        bits = x.to(tl.get_int_dtype(x.dtype.primitive_bitwidth, True), bitcast=True)
        # The lowest keys are the negative NaNs, which this wraps around to the top.
        x = _flip_negatives(bits) - ((1 << x.dtype.fp_mantissa_width) - 1)
    return _in_32_bits_or_more(x)


def _from_sort_keys(keys, dtype):
    if not dtype.is_floating():
        return keys.to(dtype)
    held: tl.constexpr = dtype if _has_infinities(dtype) else tl.float32
    bits = keys.to(tl.get_int_dtype(held.primitive_bitwidth, True))
    bits = _flip_negatives(bits + ((1 << held.fp_mantissa_width) - 1))
    return bits.to(held, bitcast=True).to(dtype)


def _exchange(keys, axis, toggled, descending):
    """Orders each pair whose positions differ in the bits `toggled`.

    Every pair is ordered the same way, so an element whose partner is past the end stays put.
    """
    own = _positions(keys, axis)
    partner = own ^ toggled
    length: tl.constexpr = keys.shape[axis]
    if length & (length - 1):
        partner = tl.where(partner < length, partner, own)
    other = tl.gather(keys, partner, axis)
    takes_less = own > partner if descending else own < partner
    return tl.where(takes_less, tl.minimum(keys, other), tl.maximum(keys, other))


def _sorted_keys(keys, axis, descending):
    """A bitonic network, as one run-time loop, so that compile time does not grow with length."""
    half = 1  # of the runs that this round leaves sorted
    distance = 1
    while half < keys.shape[axis]:
        toggled = tl.where(distance == half, 2 * half - 1, distance)
        keys = _exchange(keys, axis, toggled, descending)
        half = tl.where(distance == 1, 2 * half, half)
        distance = tl.where(distance == 1, half, distance >> 1)
    return keys


def _greatest_keys(keys, axis, k):
    """Takes out one distinct value in each pass, which beats sorting while `k` is small."""
    chosen = keys[(slice(None),) * axis + (slice(k),)]
    place = _positions(chosen, axis)
    for _ in range(k):
        greatest = max(keys, axis, keep_dims=True)
        chosen = tl.where(place >= 0, greatest, chosen)
        is_taken = keys == greatest
        place -= sum(is_taken.to(tl.int32), axis, keep_dims=True)
        keys = tl.where(is_taken, keys.dtype.get_int_min_value(), keys)
    return chosen


def _sort_axis(x, dim):
    rank: tl.constexpr = len(x.shape)
    axis: tl.constexpr = -1 if dim is None else dim
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise ValueError(f"`dim` is {dim}, but must be a constant axis of the shape {x.shape}")
    return axis % rank


def sort(x, dim=None, descending=False):
    axis: tl.constexpr = _sort_axis(x, dim)
    return _from_sort_keys(_sorted_keys(_sort_keys(x), axis, descending), x.dtype)


def topk(x, k, dim=None, descending=True):
    axis: tl.constexpr = _sort_axis(x, dim)
    if not isinstance(k, int) or not 0 < k <= x.shape[axis]:
        raise ValueError(f"`k` is {k}, but must be a constant from 1 to {x.shape[axis]}")
    keys = _sort_keys(x)
    if k <= 64 and k * k <= x.shape[axis]:
        keys = _greatest_keys(keys, axis, k) if descending else ~_greatest_keys(~keys, axis, k)
    else:
        keys = _sorted_keys(keys, axis, descending)[(slice(None),) * axis + (slice(k),)]
    return _from_sort_keys(keys, x.dtype)


def bitonic_merge(x, dim=None, descending=False):
    axis: tl.constexpr = _sort_axis(x, dim)
    if x.shape[axis] & (x.shape[axis] - 1):
        return sort(x, axis, descending)
    keys = _sort_keys(x)
    distance = x.shape[axis] // 2
    while distance > 0:
        keys = _exchange(keys, axis, distance, descending)
        distance >>= 1
    return _from_sort_keys(keys, x.dtype)


def expect_zero(x, mask):
    tl.device_assert(x == 0, "expect_zero expected x == 0 where mask is true", mask)
    return x


def atomic_load(pointer, mask=None, sem=None, scope=None):
    if not isinstance(pointer, tl.tensor) or not pointer.dtype.is_ptr():
        raise TypeError(f"`pointer` is {pointer}, but must be a pointer, or a tile of pointers")
    element: tl.constexpr = pointer.dtype.element_ty
    word: tl.constexpr = tl.get_int_dtype(8 * (element.itemsize or 1), False)
    bits = tl.atomic_or(pointer.to(tl.pointer_type(word)), 0, mask, sem or "acquire", scope)
    return bits != 0 if element.is_bool() else bits.to(element, bitcast=True)


def atomic_store(pointer, val, mask=None, sem=None, scope=None):
    tl.atomic_xchg(pointer, val, mask, sem or "release", scope)


def atomic_poll(pointer, expected_value, sem=None, scope=None, timeout_ns=None):
    """A kernel has no clock, so the timeout counts rounds, none of which takes under 2 ns."""
    found = atomic_load(pointer, None, sem, scope)
    expected = tl.cast(expected_value, found.dtype)
    seen = found == expected
    waited = tl.full((), 0, tl.int64)
    while min(seen) == 0 and (timeout_ns is None or waited < timeout_ns):
        seen |= atomic_load(pointer, ~seen, sem, scope) == expected
        waited += 2
    return seen
