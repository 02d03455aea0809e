"""The product with which a GPU shows that a path works. Each FORM leads the compiler to one way of
fetching or multiplying tiles; trials.c has the inputs and the right answers."""

import triton
import triton.language as tl


@triton.jit
def scales(first_term, LINES: tl.constexpr, TERMS: tl.constexpr, FORM: tl.constexpr):
    """Three powers of two in turn, so that every bit of a line's or a group's number matters."""
    group: tl.constexpr = 16 if FORM == "nvfp4" else 32
    groups = first_term // group + tl.arange(0, TERMS // group)
    power = (tl.arange(0, LINES)[:, None] + groups[None, :]) % 3
    if FORM == "nvfp4":
        return tl.where(power == 2, -4.0, power + 1.0).to(tl.float8e4nv)
    else:
        return (127 + power).to(tl.uint8)


@triton.jit
def as_e2m1(x):
    """Packs rows of whole numbers from -3 to 3."""
    number = x.to(tl.float32).to(tl.int32)
    codes = tl.minimum(2 * tl.abs(number), 5) + tl.where(number < 0, 8, 0)
    low, high = codes.reshape(x.shape[0], x.shape[1] // 2, 2).split()
    return (low | high << 4).to(tl.uint8)


@triton.jit
def scaled_product(x, y, total, first_term, FORM: tl.constexpr):
    x_scales = scales(first_term, x.shape[0], x.shape[1], FORM)
    y_scales = scales(first_term, y.shape[1], x.shape[1], FORM)
    if FORM == "mxfp8":
        return tl.dot_scaled(x, x_scales, "e4m3", y, y_scales, "e4m3", total)
    elif FORM == "mixed":
        return tl.dot_scaled(x, x_scales, "e4m3", y, y_scales, "e2m1", total)
    else:
        return tl.dot_scaled(as_e2m1(x), x_scales, "e2m1", as_e2m1(y.T).T, y_scales, "e2m1", total)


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
    rows = tl.arange(0, M) + (tl.program_id(0) * M if M < N else 0)
    columns = tl.arange(0, N)
    terms = tl.arange(0, STEP)
    is_scaled: tl.constexpr = FORM in ("mxfp8", "mixed", "mxfp4", "nvfp4")
    by_pointers: tl.constexpr = FORM not in ("host", "device", "gather", "specialised")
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
    if FORM == "mixed":  # the right factor lies in memory as pairs of e2m1
        pairs = b.to(tl.pointer_type(tl.uint8))
        right = tl.make_tensor_descriptor(pairs, [N, depth // 2], [depth // 2, 1], [N, STEP // 2])
    if FORM == "kept":  # as attention's queries are
        kept = tl.load(a + rows[:, None] * depth + terms[None, :])

    for k in tl.range(0, depth, STEP, warp_specialize=FORM == "specialised"):
        if by_pointers:
            x = kept if FORM == "kept" else tl.load(a + rows[:, None] * depth + k + terms[None, :])
            if FORM == "mixed":
                y = right.load([0, k // 2]).T
            elif TRANSPOSED:
                y = tl.load(b + columns[None, :] * depth + k + terms[:, None])
            else:
                y = tl.load(b + (k + terms[:, None]) * N + columns[None, :])
        else:
            x = left.gather(M - 1 - rows, k) if FORM == "gather" else left.load([0, k])
            y = right.load([0, k]).T if TRANSPOSED else right.load([k, 0])
        if FORM == "registers":
            x = tl.minimum(x, 3).to(x.dtype)  # changes nothing, which the compiler cannot know
        if is_scaled:
            total = scaled_product(x, y, total, k, FORM)
        else:
            total = tl.dot(x, y, total, input_precision="tf32", out_dtype=total.dtype)

    if FORM == "restaged":  # the sums pass through shared memory as a factor, either way round
        identity = (rows[:, None] == rows[None, :]).to(element)
        for _ in tl.static_range(2):
            total = tl.dot(identity, total.to(element))
            total = tl.dot(identity, total.to(element).T)

    if FORM == "chained":  # the sums become a left factor where they are, as attention's weights do
        total = tl.dot(total.to(element), (columns[:, None] == columns[None, :]).to(element))

    if by_pointers:
        tl.store(c + rows[:, None] * N + columns[None, :], total)
    elif FORM == "gather":
        result.scatter(total.to(element), M - 1 - rows, 0)
    else:
        result.store([0, 0], total.to(element))
