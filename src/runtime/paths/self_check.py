"""The product with which a GPU shows that a path works. Each FORM leads the compiler to one way of
fetching or multiplying tiles; trials.c has the inputs and the right answers."""

import triton
import triton.language as tl


@triton.jit
def powers_of_two(LENGTH: tl.constexpr, TERMS: tl.constexpr):
    """A scale for each 32 terms: 1 and 2, as on a chessboard."""
    parity = (tl.arange(0, LENGTH)[:, None] + tl.arange(0, TERMS // 32)[None, :]) % 2
    return (127 + parity).to(tl.uint8)


@triton.jit
def self_check(
    a,
    b,
    c,
    depth,
    M: tl.constexpr,
    N: tl.constexpr,
    STEP: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    FORM: tl.constexpr,
):
    rows = tl.arange(0, M)
    columns = tl.arange(0, N)
    terms = tl.arange(0, STEP)
    by_pointers: tl.constexpr = FORM in ("pointers", "registers", "scaled", "restaged", "kept")
    if by_pointers or FORM == "host":
        left, right, result = a, b, c
    else:
        height: tl.constexpr = 1 if FORM == "gather" else M
        if FORM == "device":
            a += tl.program_id(0) * M * STEP  # so that only the GPU can make the tensor map
        left = tl.make_tensor_descriptor(a, [M, depth], [depth, 1], [height, STEP])
        result = tl.make_tensor_descriptor(c, [M, N], [N, 1], [height, N])
        if TRANSPOSED:
            right = tl.make_tensor_descriptor(b, [N, depth], [depth, 1], [N, STEP])
        else:
            right = tl.make_tensor_descriptor(b, [depth, N], [N, 1], [STEP, N])
    element: tl.constexpr = c.dtype.element_ty if by_pointers else result.dtype
    total = tl.zeros((M, N), tl.int32 if element == tl.int32 else tl.float32)
    if FORM == "kept":  # as attention's queries are
        kept = tl.load(a + rows[:, None] * depth + terms[None, :])

    for k in tl.range(0, depth, STEP, warp_specialize=FORM == "specialised"):
        if by_pointers:
            x = kept if FORM == "kept" else tl.load(a + rows[:, None] * depth + k + terms[None, :])
            if TRANSPOSED:
                y = tl.load(b + columns[None, :] * depth + k + terms[:, None])
            else:
                y = tl.load(b + (k + terms[:, None]) * N + columns[None, :])
        else:
            x = left.gather(M - 1 - rows, k) if FORM == "gather" else left.load([0, k])
            y = right.load([0, k]).T if TRANSPOSED else right.load([k, 0])
        if FORM == "registers":
            x = tl.minimum(x, 3).to(x.dtype)  # changes nothing, which the compiler cannot know
        if FORM == "scaled":
            x_scales, y_scales = powers_of_two(M, STEP), powers_of_two(N, STEP)
            total = tl.dot_scaled(x, x_scales, "e4m3", y, y_scales, "e4m3", total)
        else:
            total = tl.dot(x, y, total, input_precision="tf32", out_dtype=total.dtype)

    if FORM == "restaged":  # the sums pass through shared memory as a factor, either way round
        identity = (rows[:, None] == rows[None, :]).to(element)
        for _ in tl.static_range(2):
            total = tl.dot(identity, total.to(element))
            total = tl.dot(identity, total.to(element).T)

    if by_pointers:
        tl.store(c + rows[:, None] * N + columns[None, :], total)
    elif FORM == "gather":
        result.scatter(total.to(element), M - 1 - rows, 0)
    else:
        result.store([0, 0], total.to(element))
