"""Random expressions. Each broadcasts to the shape that was asked for."""

import math

import numpy as np

from . import dtypes
from .draft import as_term
from .dtypes import BOOL, F32, F64, I32, RejectedError, require

INTEGER_LITERALS = (0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 31, 100, 127, 255, -1, -2, -5, 2**31 - 1, 2**40)
FLOAT_LITERALS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.25, 3.0, 0.1, math.inf, -math.inf, math.nan)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def literal(draft, dtype):
    if dtype.is_float and draft.chance(0.7):
        return draft.rng.choice(FLOAT_LITERALS[:-3] * 2 + FLOAT_LITERALS[-3:])
    fitting = [n for n in INTEGER_LITERALS if dtype.lowest <= n <= dtype.highest]
    return draft.rng.choice(INTEGER_LITERALS[:-2] if dtype.is_float else fitting)


def along(draft, term, axes, rank):
    """Puts the term's axes at these positions among `rank`."""
    if len(axes) == rank or not axes:
        return term
    subscript = ", ".join(":" if axis in axes else "None" for axis in range(rank))
    return draft.apply(f"{{}}[{subscript}]", term)


def placement(draft, inner, outer):
    """For each axis of `inner`, one of `outer` that it can broadcast to; None if there is none."""
    trailing = list(range(len(outer) - len(inner), len(outer)))
    if len(inner) > len(outer):
        return None
    for shuffles in range(1 if draft.chance(0.1) else 0, 6):
        axes = draft.rng.sample(range(len(outer)), len(inner)) if shuffles else trailing
        if all(length in (1, outer[axis]) for length, axis in zip(inner, axes, strict=True)):
            return axes
    return None


def fitted(draft, term, shape):
    axes = placement(draft, term.shape, shape)
    if axes is None:
        is_same_size = math.prod(term.shape) == math.prod(shape)
        return draft.apply("tl.reshape({}, {})", term, shape) if is_same_size and shape else None
    order = tuple(np.argsort(axes).tolist())
    if axes != sorted(axes):
        term = draft.apply("tl.trans({})" if len(axes) == 2 else "tl.permute({}, {})", term, order)
    return along(draft, term, axes, len(shape))


def expanded(draft, term, shape):
    if term.shape == shape:
        return term
    return draft.apply("tl.broadcast_to({}, {})", term, shape)


def cast(draft, term, dtype):
    return term if term.dtype is dtype else draft.apply(f"{{}}.to({dtype})", term)


def leaf(draft, shape):
    for _ in range(5):
        pool = draft.in_scope("value") if draft.chance(0.85) else draft.in_scope("index", "counter")
        if not pool:
            continue
        variable = draft.recent(pool)
        if term := fitted(draft, variable, shape):
            variable.is_used = True
            return term
    if draft.chance(0.3):
        return draft.argument(draft.rng.choice([0.5, -3.0, 0.0, 1.7]))
    return draft.argument(draft.rng.choice([0, 1, 2, 3, -1, -7, 16, 1000, 2**31 - 1, 2**33]))


def partner(draft, term, shape, depth):
    if draft.chance(0.3):
        return as_term(literal(draft, term.dtype))
    other = expression(draft, shape, depth - 1)
    return cast(draft, other, term.dtype) if draft.chance(0.4) else other


def either_order(draft, a, b):
    return (a, b) if draft.chance(0.7) else (b, a)


def without_negative_zero(draft, term):
    return draft.apply("({} + 0.0)", term) if term.dtype.is_float else term


def binary(draft, shape, depth):
    a = expression(draft, shape, depth - 1)
    weights = {"+": 6, "-": 4, "*": 4, "/": 0.7, "%": 0.2}
    if a.dtype.is_integer:
        weights |= {"//": 1.5, "%": 1.5, "&": 1, "|": 1, "^": 1, "<<": 1, ">>": 1, "/": 0.2}
    operands = either_order(draft, a, partner(draft, a, shape, depth))
    return draft.apply(f"({{}} {draft.pick(weights)} {{}})", *operands)


def extremum(draft, shape, depth):
    a = expression(draft, shape, depth - 1)
    operands = either_order(draft, a, partner(draft, a, shape, depth))
    name = draft.rng.choice(["maximum", "minimum"])
    return without_negative_zero(draft, draft.apply(f"tl.{name}({{}}, {{}})", *operands))


def unary(draft, shape, depth):
    a = expression(draft, shape, depth - 1)
    templates = ["(-{})", "tl.abs({})"]
    if a.dtype.is_integer:
        templates.append("(~{})")
    if a.dtype in (F32, F64):
        templates += ["tl.sqrt({})", "tl.floor({})", "tl.ceil({})", "rounded_exp({})"]
    return draft.apply(draft.rng.choice(templates), a)


def conversion(draft, shape, depth):
    a = expression(draft, shape, depth - 1)
    if draft.chance(0.15):
        dtype = draft.rng.choice([other for other in dtypes.ALL if other.bits == a.dtype.bits])
        converted = draft.apply(f"{{}}.to({dtype}, bitcast=True)", a)
        require(not np.any(converted.value.data != converted.value.data), "a signalling NaN")
        return converted
    return cast(draft, a, draft.rng.choice(dtypes.ALL) if draft.chance(0.5) else draft.dtype())


def condition(draft, shape, depth=1):
    """A comparison that tends to go both ways."""
    a = expression(draft, shape, depth - 1)
    if a.dtype is BOOL and draft.chance(0.8):
        return a
    sample = a.value.data.flat[draft.rng.randrange(a.value.data.size)].item()
    b = as_term(sample) if draft.chance(0.6) else partner(draft, a, shape, depth)
    return draft.apply(f"({{}} {draft.rng.choice(COMPARISONS)} {{}})", *either_order(draft, a, b))


def choice(draft, shape, depth):
    masks = [p.mask for p in draft.in_scope("pointer") if p.mask and p.shape == shape]
    test = draft.recent(masks) if masks and draft.chance(0.5) else condition(draft, shape, depth)
    a = expression(draft, shape, depth - 1)
    b = partner(draft, a, shape, depth)
    return draft.apply("tl.where({}, {}, {})", test, *either_order(draft, a, b))


def expression(draft, shape, depth):
    if depth <= 0:
        return leaf(draft, shape)
    weights = {binary: 10, extremum: 1.5, unary: 2, conversion: 3, condition: 1, choice: 2.5}
    try:
        return draft.pick(weights)(draft, shape, depth)
    except RejectedError:
        return expression(draft, shape, depth - draft.chance(0.5))


def whole(draft, shape, dtype=None):
    """An expression of exactly this shape."""
    term = expression(draft, shape, draft.rng.choice([0, 0, 1, 1, 2]))
    return expanded(draft, cast(draft, term, dtype or term.dtype), shape)


def tamed(draft, term, dtype):
    """Small integers that depend on the term, whose sums are exact."""
    return cast(draft, draft.apply("({} % 4)", cast(draft, term, I32)), dtype)
