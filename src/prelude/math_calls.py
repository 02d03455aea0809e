"""Turns the arguments of a `libdevice` function, tiles or constants, into a math op.

An op works in fp64 if any tile is fp64, and otherwise in fp32.
"""

import triton.language as tl


def _as_dtype(x, dtype):
    """Unlike a cast, does not take a constant through fp32."""
    if isinstance(x, (int, float)):
        return tl.full((), x, dtype)
    else:
        return x.to(dtype)


def _as_float(x):
    if isinstance(x, (int, float)):
        return tl.full((), x, tl.float32)
    else:
        return x if x.dtype == tl.float64 else x.to(tl.float32)


def _as_integer(x):
    """A tile of 32 or 64 bits."""
    tile = x
    tl.static_assert(tile.dtype.is_int(), "this libdevice function needs an integer argument")
    return tile if tile.dtype.primitive_bitwidth >= 32 else tile.to(tl.int32)


def _conform(x, model):
    """x with the model's dtype and shape. Callers make a model by adding up all their arguments."""
    return tl.broadcast(_as_dtype(x, model.dtype), model)[0]


def _call_unary(name, x):
    value = _as_float(x)
    return tl._math(name, value.dtype, value)


def _call_binary(name, x, y):
    model = _as_float(x) + _as_float(y)
    return tl._math(name, model.dtype, _conform(x, model), _conform(y, model))


def _call_quaternary(name, x, y, z, w):
    model = _as_float(x) + _as_float(y) + _as_float(z) + _as_float(w)
    return tl._math(
        name,
        model.dtype,
        _conform(x, model),
        _conform(y, model),
        _conform(z, model),
        _conform(w, model),
    )


def _call_with_integer(name, x, n):
    value, integer = tl.broadcast(_as_float(x), _as_integer(n))
    return tl._math(name, value.dtype, value, integer)


def _call_directed_unary(name, dtype, x, direction):
    return tl._math(name, dtype, x, tl.full(x.shape, direction, tl.int32))


def _call_directed_binary(name, x, y, direction):
    model = _as_float(x) + _as_float(y)
    directions = tl.full(model.shape, direction, tl.int32)
    return tl._math(name, model.dtype, _conform(x, model), _conform(y, model), directions)


def _call_directed_ternary(name, x, y, z, direction):
    model = _as_float(x) + _as_float(y) + _as_float(z)
    directions = tl.full(model.shape, direction, tl.int32)
    return tl._math(
        name, model.dtype, _conform(x, model), _conform(y, model), _conform(z, model), directions
    )
