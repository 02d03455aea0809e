"""Random statements, and whole kernels made of them."""

import contextlib
import math
import random

import numpy as np

from . import addresses, dtypes
from .draft import MOST_ELEMENTS, Draft, Variable
from .dtypes import BF16, F16, F32, F64, I8, I32, I64, U32, U64, RejectedError, require
from .expressions import (
    cast,
    condition,
    expanded,
    expression,
    literal,
    tamed,
    whole,
    without_negative_zero,
)
from .kernel import repaired

DEEPEST = 3


# Memory


def pointer_variable(draft, shape, for_store, dtype=None):
    known = [
        pointer
        for pointer in draft.in_scope("pointer")
        if pointer.shape == shape
        and dtype in (None, pointer.dtype.pointee)
        and (pointer.is_writable or not for_store)
    ]
    if known and draft.chance(0.4 if for_store else 0.25):
        return draft.recent(known)
    origin, is_writable = addresses.base(draft, dtype, for_store)
    if draft.chance(0.06):
        other, is_other_writable = addresses.base(draft, origin.dtype.pointee, for_store)
        origin = draft.apply("tl.where({}, {}, {})", condition(draft, ()), origin, other)
        is_writable = is_writable and is_other_writable
    tile, mask = addresses.pointers(draft, origin, shape, may_collide=not for_store)
    masks = [p.mask for p in draft.in_scope("pointer") if p.mask and p.shape == shape]
    if masks and draft.chance(0.35):
        mask = draft.recent(masks)
    elif mask:
        mask = draft.define(mask, "mask")
    return draft.define(tile, "pointer", mask=mask, is_writable=is_writable)


def nearby(draft, pointer):
    if draft.chance(0.85):
        return pointer
    return draft.apply("{} + {}", pointer, draft.number(draft.rng.choice([0, 1, -1, 2, 16, -17])))


def loaded(draft, pointer):
    at = nearby(draft, pointer)
    if not pointer.mask:
        return draft.apply(
            "tl.load({}, volatile=True)" if draft.chance(0.03) else "tl.load({})", at
        )
    style = draft.favourite({"absent": 4, "literal": 5, "computed": 2})
    if style == "absent":
        return draft.apply("tl.load({}, mask={})", at, pointer.mask)
    if style == "literal":
        other = literal(draft, pointer.dtype.pointee)
    else:
        other = expression(draft, pointer.shape, 0)
    return draft.apply("tl.load({}, mask={}, other={})", at, pointer.mask, other)


def load(draft):
    draft.define(loaded(draft, pointer_variable(draft, draft.shape(), for_store=False)))


def masked_call(draft, name, pointer, value, mask):
    if mask:
        return draft.apply(f"tl.{name}({{}}, {{}}, mask={{}})", pointer, value, mask)
    return draft.apply(f"tl.{name}({{}}, {{}})", pointer, value)


def store(draft):
    shape = value_shape(draft)
    pointer = pointer_variable(draft, shape, for_store=True)
    value = expression(draft, shape, draft.rng.randrange(3))
    draft.emit(masked_call(draft, "store", nearby(draft, pointer), value, pointer.mask).text)


def observe(draft, variable):
    """Stores a value where nothing else writes."""
    origin = draft.view(draft.allocate(variable.dtype, "small"))
    size = math.prod(variable.shape)
    if draft.chance(0.3):
        with contextlib.suppress(RejectedError):
            own = addresses.private(draft, origin, 16 * size) if draft.chance(0.7) else origin
            pointer, mask = addresses.pointers(draft, own, variable.shape, may_collide=False)
            draft.emit(masked_call(draft, "store", pointer, variable, mask).text)
            return
    pointer = addresses.row_major(draft, addresses.private(draft, origin, size), variable.shape)
    draft.emit(f"tl.store({pointer.text}, {variable.text})")


def atomic(draft):
    shape = value_shape(draft)
    dtype = draft.rng.choice([I32, I32, I64, U32, U64, F32, F64])
    names = ["add", "add", "max", "min"] + ["and", "or", "xor"] * dtype.is_integer
    value = expression(draft, shape, 1)
    if draft.chance(0.5):
        origin = draft.view(draft.allocate(dtype, "small", accumulates=True))
        pointer, mask = addresses.pointers(draft, origin, shape, may_collide=True)
        value = tamed(draft, value, dtype) if dtype.is_float else cast(draft, value, dtype)
        name = draft.rng.choice(names)
        draft.emit(masked_call(draft, f"atomic_{name}", pointer, value, mask).text)
        return
    pointer = pointer_variable(draft, shape, for_store=True, dtype=dtype)
    name = draft.rng.choice(["add", "xchg"] + names * dtype.is_integer)
    value = cast(draft, value, dtype)
    if dtype.is_integer and not pointer.mask and draft.chance(0.4):
        operands = whole(draft, shape, dtype), expanded(draft, value, shape)
        draft.define(draft.apply("tl.atomic_cas({}, {}, {})", pointer, *operands))
    else:
        draft.define(masked_call(draft, f"atomic_{name}", pointer, value, pointer.mask))


def block_access(draft):
    blocks = draft.in_scope("block")
    if not blocks or draft.chance(0.3):
        origin, is_writable = addresses.base(draft, None, draft.chance(0.4))
        term = addresses.block_pointer(draft, origin, draft.shape() or draft.lengths)
        blocks = [draft.define(term, "block", is_writable=is_writable)]
    block = draft.recent(blocks)
    shape, dtype = block.value.block_shape, block.value.base.dtype.pointee
    checked = tuple(axis for axis in range(len(shape)) if draft.chance(0.85))
    if block.is_writable and draft.chance(0.4):
        value = whole(draft, shape, dtype)
        draft.emit(draft.apply("tl.store({}, {}, boundary_check={})", block, value, checked).text)
        return
    padding = draft.rng.choice(["", "zero", "nan" if dtype.is_float else "zero"]) if checked else ""
    draft.define(
        draft.apply("tl.load({}, boundary_check={}, padding_option={})", block, checked, padding)
    )


# Computation


def value_shape(draft):
    values = draft.in_scope("value")
    return draft.recent(values).shape if values and draft.chance(0.7) else draft.shape()


def operand(draft):
    """A tile of rank 1 or more, and one of its axes."""
    shape = value_shape(draft) or draft.lengths
    return whole(draft, shape), draft.rng.randrange(len(shape))


def compute(draft):
    draft.define(expression(draft, value_shape(draft), draft.rng.randint(1, 3)))


def summed(draft, template, tile, *arguments):
    try:
        return draft.apply(template, tile, *arguments)
    except RejectedError:
        return draft.apply(template, tamed(draft, tile, tile.dtype), *arguments)


def reduction(draft):
    tile, axis = operand(draft)
    name = draft.pick({"sum": 6, "max": 2, "min": 1.5, "argmax": 1, "argmin": 0.5})
    if not name.startswith("arg") and draft.chance(0.15):
        axis = None
    template = f"tl.{name}({{}}, {{}}{', keep_dims=True' * draft.chance(0.3)})"
    term = summed(draft, template, tile, axis)
    draft.define(without_negative_zero(draft, term) if name in ("max", "min") else term)


def scan(draft):
    tile, axis = operand(draft)
    draft.define(summed(draft, "tl.cumsum({}, {}, reverse={})", tile, axis, draft.chance(0.3)))


def define_pair(draft, term):
    pair = [Variable(draft.name("value"), value) for value in term.value]
    names = ", ".join(variable.text for variable in pair)
    constants = ", ".join(f"tl.full({variable.shape}, 1, {variable.dtype})" for variable in pair)
    draft.emit(f"{names} = {term.text}", f"{names} = {constants}")
    draft.variables += pair


def combination(draft):
    tile, axis = operand(draft)
    dtype = tile.dtype if tile.dtype in dtypes.INTEGERS else draft.rng.choice(dtypes.INTEGERS)
    tile, reverse = cast(draft, tile, dtype), draft.chance(0.3)
    if draft.chance(0.3):
        templates = ["tl.reduce({}, {}, larger)", "tl.associative_scan({}, {}, larger, reverse={})"]
        draft.define(draft.apply(draft.rng.choice(templates), tile, axis, reverse))
        return
    templates = [
        "tl.reduce(({}, {}), {}, add_and_or)",
        "tl.associative_scan(({} | 1, {}), {}, compose, reverse={})",
    ]
    second = whole(draft, tile.shape, dtype)
    define_pair(draft, draft.apply(draft.rng.choice(templates), tile, second, axis, reverse))


def reshaped(draft, tile, axis):
    size, shape = math.prod(tile.shape), []
    for _ in range(draft.rng.randrange(3)):
        shape.append(draft.rng.choice([n for n in range(1, 65) if size % n == 0]))
        size //= shape[-1]
    shape.insert(draft.rng.randint(0, len(shape)), size)
    return draft.apply("tl.reshape({}, {})", tile, tuple(shape))


def permuted(draft, tile, axis):
    rank = len(tile.shape)
    return draft.apply("tl.permute({}, {})", tile, tuple(draft.rng.sample(range(rank), rank)))


def flipped(draft, tile, axis):
    return draft.apply("tl.flip({}, {})", tile, axis)


def joined(draft, tile, axis):
    require(len(tile.shape) < 4 and math.prod(tile.shape) <= MOST_ELEMENTS, "too large")
    template = draft.rng.choice(["tl.join({}, {})", "tl.cat({}, {}, dim={})"])
    return draft.apply(template, tile, whole(draft, tile.shape, tile.dtype), axis)


def gathered(draft, tile, axis):
    shape = list(tile.shape)
    shape[axis] = draft.rng.choice([shape[axis], 1, 3])
    index = draft.apply("({} % {})", whole(draft, tuple(shape), U32), tile.shape[axis])
    return draft.apply("tl.gather({}, {}, {})", tile, cast(draft, index, I32), axis)


def rearrangement(draft):
    tile, axis = operand(draft)
    if tile.shape[-1] % 2 == 0 and draft.chance(0.25):
        halved = (*tile.shape[:-1], tile.shape[-1] // 2, 2)
        define_pair(draft, draft.apply("tl.split(tl.reshape({}, {}))", tile, halved))
        return
    make = draft.pick({reshaped: 3, permuted: 3, flipped: 2, joined: 2, gathered: 1.5})
    draft.define(make(draft, tile, axis))


def factor(draft, shape, dtype):
    if draft.chance(0.25):
        order = (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)
        transposed = factor(draft, tuple(shape[axis] for axis in order), dtype)
        return draft.apply("tl.permute({}, {})", transposed, order)
    if draft.chance(0.35):
        tile = whole(draft, shape, dtype)
    else:
        tile = draft.define(loaded(draft, pointer_variable(draft, shape, False, dtype)))
        tile.is_used = True
        if draft.chance(0.15):
            draft.attempt(store)
    data = tile.value.data
    is_tame = dtype is I8 or np.all(~np.isfinite(data) | ((data % 1 == 0) & (abs(data) < 100)))
    return tile if is_tame else tamed(draft, tile, dtype)


def product(draft, shape, addend):
    sums = {F32: [F32, F32, F16, BF16], F64: [F64], I32: [I8]}
    dtype = draft.rng.choice(sums[addend.dtype] if addend else [F32, F32, F32, F16, BF16, F64, I8])
    inner = draft.rng.choice([*shape, 1, 3, 8, 16, 17, 32, 40])
    require(max(shape[-2:]) * inner * math.prod(shape[:-2]) <= 2 * MOST_ELEMENTS, "too large")
    left = factor(draft, (*shape[:-1], inner), dtype)
    right = factor(draft, (*shape[:-2], inner, shape[-1]), dtype)
    if not addend:
        return draft.apply("tl.dot({}, {})", left, right)
    template = draft.rng.choice(["tl.dot({0}, {1}, {2})", "({2} + tl.dot({0}, {1}))"])
    return draft.apply(template, left, right, addend)


def can_accumulate(term):
    return len(term.shape) in (2, 3) and term.dtype in (F32, F64, I32)


def dot(draft):
    shape = value_shape(draft)
    require(len(shape) in (2, 3), "no matrix")
    addend = whole(draft, shape)
    is_added = can_accumulate(addend) and draft.chance(0.5)
    draft.define(product(draft, shape, addend if is_added else None))


# Control flow


def update(draft, variable):
    """Gives a variable of an outer block a new value of its type."""
    if variable.role == "block":
        steps = (draft.rng.choice([0, n, -1, 3]) for n in variable.value.block_shape)
        term = draft.apply("tl.advance({}, {})", variable, tuple(map(draft.number, steps)))
    elif variable.role in ("pointer", "index"):
        steps = [1, -1, 7, math.prod(variable.shape), *variable.shape]
        step = draft.number(draft.rng.choice(steps))
        if draft.chance(0.15):
            step = tamed(draft, expression(draft, variable.shape, 0), I32)
        term = draft.apply("{} + {}", variable, step)
        term = (
            term
            if variable.role == "pointer"
            else cast(draft, draft.apply("({})", term), variable.dtype)
        )
    elif can_accumulate(variable) and draft.chance(0.3):
        term = product(draft, variable.shape, variable)
    else:
        term = mixed(draft, variable)
    draft.emit(f"{variable.text} = {term.text}")
    variable.is_used = False


def mixed(draft, variable):
    shape, old = variable.shape, variable
    if shape and draft.chance(0.25):
        # These read other lanes of the tile than the one that they write.
        axis = draft.rng.randrange(len(shape))
        templates = ["tl.flip({0}, {1})", "({0} - tl.max({0}, {1}, keep_dims=True) + 0)"]
        templates += ["tl.cumsum({0}, {1})", "tl.reshape(tl.permute({0}, {2}), {3})"]
        order = tuple(reversed(range(len(shape))))
        old = draft.apply(draft.rng.choice(templates), old, axis, order, shape)
    template = draft.pick({"({0} + {1})": 6, "({1} - {0})": 2, "({0} * {1})": 1, "{1}": 1})
    term = draft.apply(template, old, expression(draft, shape, draft.rng.randrange(2)))
    return expanded(draft, cast(draft, term, variable.dtype), shape)


def swap(draft, outer):
    a = draft.recent(outer)
    require(a.role != "block", "blocks are not swapped")
    twins = [b for b in outer if b.role == a.role and b.shape == a.shape and b.dtype is a.dtype]
    b = draft.recent([b for b in twins if b is not a])
    second = mixed(draft, a) if a.role == "value" and draft.chance(0.5) else a
    draft.emit(f"{a.text}, {b.text} = {b.text}, {second.text}")
    a.is_used = b.is_used = False


def fill(draft, budget):
    """The body of a loop or an arm."""
    outer = draft.in_scope("value", "pointer", "index", "block")
    values = draft.in_scope("value")
    known = len(draft.variables)
    draft.emit("pass")
    sequence(draft, budget)
    for _ in range(draft.rng.randint(1, 3)):
        with contextlib.suppress(RejectedError):
            if draft.chance(0.25):
                draft.attempt(swap, outer)
            else:
                draft.attempt(update, draft.recent(values if draft.chance(0.6) else outer))
    sequence(draft, draft.chance(0.3))
    observe_unused(draft, draft.variables[known:])


def scalar_condition(draft):
    counters = draft.in_scope("counter")
    if counters and draft.chance(0.6):
        counter = draft.recent(counters)
        if draft.chance(0.5):
            return draft.apply("({} % 2 == {})", counter, draft.rng.randrange(2))
        return draft.apply("({} > {})", counter, draft.number(draft.rng.randrange(3)))
    if draft.programs > 1 and draft.chance(0.4):
        return draft.apply("(tl.program_id(0) == tl.num_programs(0) - 1)")
    test = draft.define(condition(draft, ()))
    test.is_used = True
    return test


def branch(draft):
    with draft.block(f"if {scalar_condition(draft).text}:"):
        fill(draft, draft.rng.randrange(3))
    if draft.chance(0.5):
        with draft.block("else:"):
            fill(draft, draft.rng.randrange(2))


def jump(draft):
    words = {"break": 2, "continue": 2, "return": 0.5} if draft.loops else {"return": 1}
    with draft.block(f"if {scalar_condition(draft).text}:"):
        sequence(draft, draft.chance(0.3))
        draft.emit(draft.pick(words))


def prepare_loop(draft):
    if draft.chance(0.5):
        dtype = draft.rng.choice([F32, draft.dtype()])
        draft.define(
            draft.apply(f"tl.full({{}}, {{}}, {dtype})", draft.shape(), draft.pick({0: 3, 1: 1}))
        )
    if draft.chance(0.4):
        pointer_variable(draft, draft.shape(), draft.chance(0.3))
    return draft.pick({0: 1, 1: 1, 2: 3, 3: 4, 4: 2})


def for_loop(draft):
    trips = prepare_loop(draft)
    step = draft.pick({1: 8, 2: 1, -1: 2, -3: 1} | {draft.lengths[-1]: 2})
    start = draft.pick({0: 6, 2: 1, -3: 1}) if step > 0 else trips
    stop = start + trips * step - (step // 2 if step > 1 else 0)
    bounds = [draft.number(number) for number in (start, stop, step)]
    dtype = I32
    if draft.chance(0.1):
        bounds[1] = tamed(draft, expression(draft, (), 0), I32)
    elif draft.chance(0.1):
        bounds[1], dtype = cast(draft, draft.argument(stop), I64), I64
    counter = Variable(
        draft.name("k"), draft.apply(f"tl.full((), {start}, {dtype})").value, "counter"
    )
    call = f"{draft.rng.choice(['range', 'tl.range'])}({', '.join(b.text for b in bounds)})"
    with draft.block(f"for {counter.text} in {call}:", is_loop=True):
        draft.variables.append(counter)
        fill(draft, draft.rng.randint(1, 3))


def while_loop(draft):
    limit = draft.number(prepare_loop(draft))
    counter = draft.define(draft.argument(0), "counter")
    test = f"{counter.text} < {limit.text}"
    if draft.chance(0.3):
        test = f"({test}) & {condition(draft, ()).text}"
    elif draft.chance(0.3):
        shape = value_shape(draft) or draft.lengths
        test = f"({test}) & (tl.sum({expanded(draft, condition(draft, shape), shape).text}) > 1)"
    with draft.block(f"while {test}:", is_loop=True):
        draft.emit(f"{counter.text} += 1", None)
        fill(draft, draft.rng.randint(1, 3))


# Kernels


def statement(draft):
    weights = {load: 7, compute: 5, store: 5, reduction: 3, scan: 0.8, combination: 0.6}
    weights |= {rearrangement: 2, dot: 3, atomic: 0.8, block_access: 1}
    if draft.depth < DEEPEST:
        rarity = 0.5**draft.depth
        weights |= {for_loop: 2.5 * rarity, while_loop: 0.7 * rarity, branch: 1.2 * rarity}
        weights[jump] = 2 if draft.loops else 0.3
    draft.favourite(weights)(draft)


def sequence(draft, count):
    for _ in range(count):
        draft.attempt(statement)


def observe_unused(draft, variables):
    values = [variable for variable in variables if variable.role == "value"]
    for variable in values:
        if not variable.is_used or variable is values[-1] or draft.chance(0.1):
            observe(draft, variable)


def generate(seed):
    """The seed's kernel and its launch."""
    rng = random.Random(seed)
    while True:
        draft = Draft(seed, rng)
        with contextlib.suppress(RejectedError):
            for _ in range(rng.randint(1, 2)):
                draft.attempt(load)
            sequence(draft, rng.randint(2, 5))
            observe_unused(draft, draft.variables)
            return repaired(draft.kernel)
