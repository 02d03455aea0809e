"""Random pointers and masks: affine ones, and many that only look affine."""

import math

import numpy as np

from . import dtypes
from .expressions import along, cast, condition, either_order, expanded, expression

FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def index(draft, length):
    known = [variable for variable in draft.in_scope("index") if variable.shape == (length,)]
    if known and draft.chance(0.8):
        return draft.recent(known)
    start = draft.pick({0: 12, 1: 1, 5: 1})
    term = draft.apply("tl.arange({}, {})", start, start + length)
    axes = [axis for axis, count in enumerate(draft.kernel.grid) if count > 1] or [0]
    counters = draft.in_scope("counter")
    if counters and draft.chance(0.6):
        term = draft.apply(
            "{} * {} + {}", draft.recent(counters), draft.rng.choice([1, length]), term
        )
    elif draft.chance(0.7 if draft.programs > 1 else 0.15):
        term = draft.apply("tl.program_id({}) * {} + {}", draft.rng.choice(axes), length, term)
    elif draft.chance(0.25):
        term = draft.apply("{} + {}", draft.number(draft.rng.randint(-length, 9)), term)
    return draft.define(term, "index")


def span(term):
    return int(term.value.data.max()) - int(term.value.data.min()) + 1


def bound(draft, term):
    """A comparison that cuts the term's range somewhere, or just misses it."""
    low, high = int(term.value.data.min()), int(term.value.data.max())
    inside = draft.rng.randint(low, high)
    limit = draft.pick({low - 1: 0.3, low: 0.5, high: 1, high + 1: 1, high + 20: 0.5} | {inside: 8})
    operator = draft.favourite({"<": 12, "<=": 2, ">=": 3, ">": 1.5, "==": 0.3, "!=": 0.5})
    limit = draft.number(min(max(limit, dtypes.I64.lowest), dtypes.I64.highest))
    if draft.chance(0.25):
        return draft.apply(f"({{}} {FLIPPED[operator]} {{}})", limit, term)
    return draft.apply(f"({{}} {operator} {{}})", term, limit)


def upper_bound(draft, term):
    limit = draft.rng.randint(int(term.value.data.min()) + 1, int(term.value.data.max()) + 1)
    return draft.apply("({} < {})", term, draft.number(limit))


# Each of these turns an index into an offset, and gives the mask that the offset needs, if any.


def plain(draft, i):
    return i, None


def shifted(draft, i):
    return draft.apply(
        "({} + {})", i, draft.number(draft.rng.choice([-17, -2, -1, 1, 2, 16]))
    ), None


def mirrored(draft, i):
    return draft.apply("({} - {})", draft.number(i.shape[0] - 1), i), None


def in_runs(draft, i):
    i = shifted(draft, i)[0] if draft.chance(0.4) else i
    period = draft.rng.choice([1, 2, 3, 4, 8, 16, 20, 32, -4, span(i), max(span(i) - 3, 1)])
    templates = {"({0} % {1})": 4, "({0} // {1})": 2, "({0} // {1} * {2} + {0} % {1})": 3}
    return draft.apply(draft.pick(templates), i, draft.number(period), abs(period) + 3), None


def bit_pattern(draft, i):
    template = draft.rng.choice(["({} ^ 1)", "({} & 15)", "({} >> 1)", "({} << 1)", "({} | 2)"])
    return draft.apply(template, i), None


def clamped(draft, i):
    middle = draft.number(int(i.value.data[i.shape[0] * 2 // 3]))
    templates = ["tl.minimum({0}, {1})", "tl.maximum({0}, {1})", "tl.where({0} < {1}, {0}, 0)"]
    return draft.apply(draft.rng.choice(templates), i, middle), None


def shuffled(draft, i):
    length = i.shape[0]
    factor = next(n for n in (7, 11, 13, 17, 19) if math.gcd(n, length) == 1)
    return draft.apply("({} * {} % {})", i, factor, length), None


def from_data(draft, i):
    return draft.apply("({} % 37)", cast(draft, expression(draft, i.shape, 0), dtypes.I32)), None


def retyped(draft, i):
    dtype = draft.rng.choice([dtypes.I64, dtypes.I64, *dtypes.INTEGERS])
    if dtype.bits < 32 and draft.chance(0.6):
        i = draft.apply("({} + {})", i, draft.number(dtype.highest - i.shape[0] // 2))
    term = cast(draft, i, dtype)
    if dtype.kind == "u" and dtype.bits >= 32 and i.value.data.min() < 0:
        return term, draft.apply("({} < {})", term, draft.number(i.shape[0]))
    return term, None


def overflowing(draft, i):
    """Passes 2**31 part of the way along the index."""
    big = dtypes.I32.highest - max(int(i.value.data[draft.rng.randrange(i.shape[0])]), 0)
    wrapped = draft.apply("({} + {})", i, draft.number(big))
    style = draft.rng.randrange(4)
    if style == 0:
        return draft.apply("({} - {})", wrapped, draft.number(big)), None
    if style == 1:
        factors = draft.number(0x10000001), draft.number(-0xFFFFFFF)  # inverses modulo 2**32
        return draft.apply("({} * {} * {})", i, *factors), None
    if style == 2:
        return i, draft.apply("({} < {})", wrapped, draft.number(draft.rng.choice([0, big])))
    if draft.chance(0.5):
        term = draft.apply("({}.to(tl.int64) - {})", wrapped, draft.number(big))
        return term, draft.apply("({} >= 0)", wrapped)
    term = draft.apply("({}.to(tl.int64) + {})", wrapped, draft.number(dtypes.I32.highest))
    return term, draft.apply("({} < 0)", wrapped)


OFFSETS = {
    plain: 22,
    shifted: 3,
    mirrored: 1.5,
    in_runs: 3,
    bit_pattern: 0.7,
    clamped: 0.7,
    shuffled: 1,
    from_data: 1,
    retyped: 2.5,
    overflowing: 1.5,
}


def conjunction(draft, masks):
    result = None
    for mask in filter(None, masks):
        result = draft.apply("({} & {})", *either_order(draft, result, mask)) if result else mask
    return result


def bounds(draft, indices, shape):
    """A mask over `shape`, or None."""
    if draft.is_regular:
        return conjunction(draft, [upper_bound(draft, i) for i in indices if draft.chance(0.7)])
    masks = [bound(draft, i) for i in indices for odds in (0.6, 0.1) if draft.chance(odds)]
    if len(indices) > 1 and draft.chance(0.12):
        a, b = draft.rng.sample(indices, 2)
        template = draft.rng.choice(["({} + {})", "({} - {})", "({} * 8 + {})"])
        diagonal = draft.apply("({} >= {})", a, b)
        masks.append(diagonal if draft.chance(0.4) else bound(draft, draft.apply(template, a, b)))
    if draft.chance(0.12):
        masks.append(condition(draft, shape))
    if draft.chance(0.1):
        masks.append(condition(draft, ()))
    draft.rng.shuffle(masks)
    if len(masks) > 1 and draft.chance(0.15):
        masks.append(draft.apply("({} | {})", masks.pop(), masks.pop()))
    if masks and draft.chance(0.05):
        masks.append(draft.apply("(~{})", masks.pop()))
    return conjunction(draft, masks)


def base(draft, dtype, for_store):
    """A scalar pointer: into new memory, or into what other arguments point at too."""
    known = draft.writable if for_store else draft.writable + draft.readable
    known = [(term, allocation) for term, allocation in known if dtype in (None, allocation.dtype)]
    if known and draft.chance(0.55):
        term, allocation = draft.rng.choice(known)
        is_writable = (term, allocation) in draft.writable
        if draft.chance(0.5):
            return term, is_writable
        size = math.prod(draft.lengths)
        start = draft.rng.choice([0, 0, 0, 1, -1, 3, -16, 17, draft.lengths[-1], size - 1, size])
    else:
        allocation, start = draft.allocate(dtype or draft.dtype()), 0
        is_writable = for_store or draft.programs == 1 or draft.chance(0.3)
    term = draft.view(allocation, start)
    if is_writable:
        term = private(draft, term, 4 * math.prod(draft.lengths) + 300)
    (draft.writable if is_writable else draft.readable).append((term, allocation))
    return term, is_writable


def private(draft, pointer, pitch):
    """Moves each program to a part of its own."""
    for axis, count in enumerate(draft.kernel.grid):
        if count > 1:
            pointer = draft.apply("({} + tl.program_id({}) * {})", pointer, axis, pitch)
            pitch *= count
    return pointer


def strided(draft, term, stride):
    if stride == 1 and draft.chance(0.7):
        return term
    if term.dtype.kind == "u" and stride < 0:
        term = cast(draft, term, dtypes.I64)
    factor = draft.number(stride) if term.dtype.bits >= 32 else draft.argument(stride)
    return draft.apply("({} * {})", *either_order(draft, term, factor))


def pointers(draft, origin, shape, may_collide):
    """A tile of pointers from `origin`, and its mask or None."""
    rank = len(shape)
    order = (
        list(reversed(range(rank))) if draft.chance(0.8) else draft.rng.sample(range(rank), rank)
    )
    pitch = draft.pick({1: 14, 2: 1.5, 3: 1})
    indices, terms, needed = [], [], []
    for axis in order:
        i = index(draft, shape[axis])
        term, mask = (plain if draft.is_regular else draft.favourite(OFFSETS))(draft, i)
        live = term.value.data[mask.value.data] if mask else term.value.data
        stride = pitch * draft.pick({1: 12, -1: 1.2, 0: 0.6 * may_collide})
        if may_collide and draft.chance(0.05):
            stride = 1
        pitch *= int(np.ptp(live.astype(np.int64))) + 1 if live.size else 1
        pitch += draft.pick({0: 5, 1: 1, 5: 1})
        dtypes.require(pitch < 1 << 17, "too much memory")
        indices.append(along(draft, i, [axis], rank))
        terms.append(strided(draft, along(draft, term, [axis] * bool(term.shape), rank), stride))
        needed.append(mask and along(draft, mask, [axis], rank))
    if draft.in_scope("counter") and draft.chance(0.4):
        step = draft.rng.choice([1, pitch, pitch, -pitch])
        terms.append(strided(draft, draft.recent(draft.in_scope("counter")), step))
    if not terms or draft.chance(0.1):
        terms.append(draft.argument(draft.rng.randint(-3, 20)))
    draft.rng.shuffle(terms)
    template = draft.rng.choice(["{{}} + {}", "{{}} + ({})"]).format(
        " + ".join(["{}"] * len(terms))
    )
    tile = expanded(draft, draft.apply(f"({template})", origin, *terms), shape)
    mask = conjunction(draft, [bounds(draft, indices, shape), *needed])
    dtypes.require(not mask or mask.value.data.any() or draft.chance(0.2), "a dull mask")
    return tile, mask


def row_major(draft, origin, shape):
    terms, pitch = [], math.prod(shape)
    for axis, length in enumerate(shape):
        pitch //= length
        i = along(draft, draft.apply("tl.arange(0, {})", length), [axis], len(shape))
        terms.append(i if pitch == 1 else draft.apply("{} * {}", i, pitch))
    return draft.apply(" + ".join(["{}"] * (len(terms) + 1)), origin, *terms)


def block_pointer(draft, origin, shape):
    rng, rank = draft.rng, len(shape)
    whole = [rng.randint(max(length - 5, 1), 2 * length) for length in shape]
    order = (
        tuple(reversed(range(rank))) if draft.chance(0.7) else tuple(rng.sample(range(rank), rank))
    )
    strides, pitch = [0] * rank, draft.pick({1: 8, 2: 1})
    for axis in order:
        strides[axis] = pitch
        pitch *= whole[axis] + rng.choice([0, 0, 3])
    offsets = [rng.choice([0, 0, -2, 1, length, length // 2]) for length in shape]
    groups = [tuple(map(draft.number, group)) for group in (whole, strides, offsets)]
    return draft.apply("tl.make_block_ptr({}, {}, {}, {}, {}, {})", origin, *groups, shape, order)
