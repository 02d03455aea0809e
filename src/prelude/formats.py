"""Number formats that are not dtypes: the OCP microscaling formats, and tf32."""

import triton.language as tl


def _rounded_to_tf32(x, wanted):
    bits = x.to(tl.uint32, bitcast=True)
    rounded = (bits + 0xFFF + ((bits >> 13) & 1)) & 0xFFFFE000
    return tl.where((x == x) & wanted, rounded.to(tl.float32, bitcast=True), x)


def _from_e2m1(code):
    """Decodes the low four bits of an int32."""
    magnitude = code & 7
    bits = tl.where(magnitude < 2, magnitude * 0x3F000000, (magnitude << 22) + 0x3F000000)
    return (bits | ((code & 8) << 28)).to(tl.float32, bitcast=True)


def _from_e2m1_body(code):
    return _from_e2m1(code.to(tl.int32))


def _to_e2m1_body(x):
    """Rounds to nearest even and saturates. NaN gives the largest positive number."""
    size = tl.abs(x)
    code = tl.zeros_like(x).to(tl.uint8)
    for below_even, below_odd in ((0.75, 0.25), (1.75, 1.25), (3.5, 2.5)):
        code += (size >= below_even).to(tl.uint8) + (size > below_odd).to(tl.uint8)
    sign = (x.to(tl.uint32, bitcast=True) >> 31 << 3).to(tl.uint8)
    return tl.where(x == x, (code + (size > 5).to(tl.uint8)) | sign, 7)


def _from_e8m0(code):
    bits = tl.maximum(code.to(tl.int32) << 23, 0x400000)  # 2^-127 is subnormal
    return tl.where(code == 255, float("nan"), bits.to(tl.float32, bitcast=True))


def _unpacked_e2m1(packed, axis):
    """Each byte holds two neighbours along the axis, the first in its low bits."""
    before: tl.constexpr = packed.shape[:axis]
    after: tl.constexpr = packed.shape[axis:][1:]
    codes = tl.expand_dims(packed.to(tl.int32), axis)
    pairs = tl.cat(_from_e2m1(codes), _from_e2m1(codes >> 4), dim=axis)
    return tl.reshape(pairs, *before, 2 * packed.shape[axis], *after)


def _microscaled_elements(x, side, format, k_axis, k_pack):
    """An operand of dot_scaled as float32, before scaling."""
    if not isinstance(x, tl.tensor) or len(x.shape) not in (2, 3):
        raise ValueError(f"`{side}` is {x}, but must be a tile with two or three axes")
    if format == "e2m1":
        if x.dtype != tl.uint8:
            raise ValueError(f"`{side}` is {x.dtype}, but e2m1 must be packed in uint8")
        return _unpacked_e2m1(x, k_axis if k_pack else -3 - k_axis)
    if format == "e4m3":
        dtype = tl.float8e4nv
    elif format == "e5m2":
        dtype = tl.float8e5
    elif format == "bf16":
        dtype = tl.bfloat16
    elif format == "fp16":
        dtype = tl.float16
    else:
        raise ValueError(
            f"`{side}_format` is {format!r}, but must be 'e2m1', 'e4m3', 'e5m2', 'bf16' or 'fp16'"
        )
    if not k_pack:
        raise ValueError(f"`{side}_k_pack` is False, which is only for e2m1; leave it out")
    raw = tl.get_int_dtype(dtype.primitive_bitwidth, False)
    if x.dtype not in (dtype, raw):
        raise ValueError(f"`{side}` is {x.dtype}, but {format} must be held in {dtype} or {raw}")
    return x.to(dtype, bitcast=True).to(tl.float32)


def _scale_factors(scale, side, length, depth):
    """The scales as float32. Each serves 16 or 32 neighbours of the `depth` in a row or column."""
    if (
        not isinstance(scale, tl.tensor)
        or len(scale.shape) < 2
        or scale.shape[-2] != length
        or depth not in (16 * scale.shape[-1], 32 * scale.shape[-1])
    ):
        raise ValueError(
            f"{side}_scale must be a tensor of shape [..., {length}, {depth // 32}], or "
            f"[..., {length}, {depth // 16}] for groups of 16, but is {scale}"
        )
    if scale.dtype.is_floating():
        return scale.to(tl.float32)
    if scale.dtype not in (tl.uint8, tl.int8):
        raise ValueError(f"`{side}_scale` is {scale.dtype}, but must be e8m0 in uint8, or floats")
    return _from_e8m0(scale.to(tl.uint8))


def _with_scaled_rows(x, scale):
    factors = _scale_factors(scale, "lhs", x.shape[-2], x.shape[-1])
    count: tl.constexpr = factors.shape[-1]
    groups = tl.reshape(x, *x.shape[:-1], count, x.shape[-1] // count)
    return tl.reshape(groups * factors[..., None], x.shape)


def _with_scaled_columns(x, scale):
    factors = _scale_factors(scale, "rhs", x.shape[-1], x.shape[-2])
    count: tl.constexpr = factors.shape[-1]
    groups = tl.reshape(x, *x.shape[:-2], count, x.shape[-2] // count, x.shape[-1])
    return tl.reshape(groups * tl.trans(factors)[..., None, :], x.shape)


def _can_encode(x, scale, format):
    if format not in ("e2m1", "e4m3", "e5m2"):
        return False
    if scale is None:
        return True
    return scale.shape[:-2] == x.shape[:-2] and (
        not scale.dtype.is_floating() or scale.dtype == tl.float8e4nv
    )


def _codes(x, elements, format, k_pack):
    """The operand as tensor cores take it. They find pairs of e2m1 only along the sum."""
    if format == "e2m1":
        return x if k_pack else elements.to(tl.float8e4nv)
    return x.to(tl.float8e4nv if format == "e4m3" else tl.float8e5, bitcast=True)


def _scale_codes(scale, other, rows, depth):
    """Missing scales are ones, of the same kind as the other operand's."""
    if scale is not None:
        return scale if scale.dtype.is_floating() else scale.to(tl.uint8, bitcast=True)
    count: tl.constexpr = depth // 32 if other is None else other.shape[-1]
    if other is not None and other.dtype.is_floating():
        return tl.full((*rows, count), 1, other.dtype)
    return tl.full((*rows, count), 127, tl.uint8)


def dot_scaled(
    lhs,
    lhs_scale,
    lhs_format,
    rhs,
    rhs_scale,
    rhs_format,
    acc=None,
    fast_math=False,
    lhs_k_pack=True,
    rhs_k_pack=True,
    out_dtype=tl.float32,
):
    if out_dtype != tl.float32:
        raise ValueError(f"`out_dtype` is {out_dtype}, but must be tl.float32; cast the result")
    left = _microscaled_elements(lhs, "lhs", lhs_format, -1, lhs_k_pack)
    right = _microscaled_elements(rhs, "rhs", rhs_format, -2, rhs_k_pack)
    scaled_left = left if lhs_scale is None else _with_scaled_rows(left, lhs_scale)
    scaled_right = right if rhs_scale is None else _with_scaled_columns(right, rhs_scale)
    depth: tl.constexpr = left.shape[-1]
    is_encoded: tl.constexpr = (
        depth % 32 == 0
        and _can_encode(lhs, lhs_scale, lhs_format)
        and _can_encode(rhs, rhs_scale, rhs_format)
        and depth == right.shape[-2]
    )
    if is_encoded:
        columns: tl.constexpr = (*right.shape[:-2], right.shape[-1])
        encodings = (
            _scale_codes(lhs_scale, rhs_scale, left.shape[:-1], depth),
            tl.trans(_scale_codes(rhs_scale, lhs_scale, columns, depth)),
            _codes(lhs, left, lhs_format, lhs_k_pack),
            _codes(rhs, right, rhs_format, rhs_k_pack),
        )
    # No format has more digits than tf32.
    product = tl.dot(scaled_left, scaled_right, acc, input_precision="tf32")
    return tl._encode(product, *encodings) if is_encoded else product
