"""A kernel being written. Each piece is evaluated as it is made, for one program and the first
trip of each loop, which gives its type and values near which to put bounds."""

import contextlib
import functools
import itertools
import math
from dataclasses import dataclass

from . import dtypes
from .dtypes import F32, I32, RejectedError
from .kernel import Kernel, Line, modelled_scalar
from .memory import CONTENTS, Allocation, Memory, View
from .model import Language

ATTEMPTS = 6
LENGTHS = (1, 2, 2, 3, 4, 5, 7, 8, 8, 9, 12, 15, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 65, 100)
LONG_LENGTHS = (127, 128, 129, 200, 256, 257, 300, 512, 1000, 1024, 2049, 3000)
MOST_ELEMENTS = 5000


@dataclass(eq=False)
class Term:
    text: str
    value: object

    @property
    def shape(self):
        return self.value.shape

    @property
    def dtype(self):
        return self.value.dtype


@dataclass(eq=False)
class Variable(Term):
    # "value", "index", "counter", "pointer" or "block"
    role: str = "value"
    mask: Term | None = None  # that a pointer's accesses need
    is_writable: bool = False
    is_used: bool = False


@functools.lru_cache(4096)
def compiled(template, count):
    return compile(template.format(*(f"_[{i}]" for i in range(count))), "<template>", "eval")


def as_term(value):
    if isinstance(value, Term):
        return value
    if isinstance(value, tuple):
        items = [as_term(item) for item in value]
        text = ", ".join(item.text for item in items) + "," * (len(items) == 1)
        return Term(f"({text})", tuple(item.value for item in items))
    if isinstance(value, float) and not math.isfinite(value):
        return Term(f'float("{value}")', value)
    return Term(repr(value), value)


class Draft:
    def __init__(self, seed, rng):
        self.rng = rng
        self.numbers = itertools.count()
        self.tastes = {}
        self.is_regular = self.chance(0.35)  # keeps to the addresses and masks of everyday kernels
        self.lengths = self.choose_lengths()
        grid = rng.choice([(1, 1, 1)] * 7 + [(2, 1, 1), (3, 1, 1), (5, 1, 1), (2, 2, 1), (2, 1, 2)])
        self.kernel = Kernel(seed, grid)
        self.memory = Memory(self.kernel.views)
        self.language = Language(self.memory, grid)
        self.language.position = tuple(rng.choice([n - 1, rng.randrange(n)]) for n in grid)
        self.names = self.language.namespace()
        # A kernel keeps to a few types, so that its values meet and its arguments can overlap.
        self.dtypes = [rng.choice([F32, F32, I32, *dtypes.ALL]) for _ in range(rng.randint(1, 3))]
        self.variables = []
        self.writable, self.readable = [], []  # scalar pointers
        self.depth = 0
        self.loops = 0

    def choose_lengths(self):
        rank = self.pick({1: 8, 2: 10, 3: 3, 4: 0.5})
        while True:
            pool = LENGTHS + LONG_LENGTHS * (2 if rank == 1 else 1)
            lengths = [self.rng.choice(pool) for _ in range(rank)]
            if self.chance(0.25):
                lengths[0] = lengths[-1]
            if math.prod(lengths) <= MOST_ELEMENTS:
                return tuple(lengths)

    @property
    def programs(self):
        return math.prod(self.kernel.grid)

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def favourite(self, weights):
        """As `pick`, but each kernel has its own tastes, so that rare things come in clusters."""
        for choice in weights:
            self.tastes.setdefault(choice, self.rng.choice([0.1, 0.3, 1, 1, 1, 3, 10]))
        return self.pick({choice: n * self.tastes[choice] for choice, n in weights.items()})

    def recent(self, items):
        """Mostly one of the last few, so that values form chains."""
        dtypes.require(items, "nothing to choose from")
        return self.rng.choice(items[-3:] if self.chance(0.6) else items)

    def dtype(self):
        return self.rng.choice(self.dtypes if self.chance(0.85) else dtypes.ALL)

    def shape(self):
        if self.chance(0.7):
            return self.lengths
        return tuple(self.rng.sample(self.lengths, self.rng.randint(0, len(self.lengths))))

    def in_scope(self, *roles):
        return [variable for variable in self.variables if variable.role in roles]

    def apply(self, template, *operands):
        terms = [as_term(operand) for operand in operands]
        self.names["_"] = [term.value for term in terms]
        value = eval(compiled(template, len(terms)), self.names)
        return Term(template.format(*(term.text for term in terms)), value)

    def attempt(self, make, *arguments):
        """Calls `make` until the model accepts what it writes."""
        for attempts_left in reversed(range(ATTEMPTS)):
            lines, variables = len(self.kernel.lines), list(self.variables)
            try:
                return make(self, *arguments)
            except RejectedError:
                del self.kernel.lines[lines:]
                self.variables = variables
                if not attempts_left:
                    raise
        raise AssertionError

    def emit(self, text, stand_in="pass"):
        self.kernel.lines.append(Line(self.depth, text, stand_in))

    def name(self, role):
        return f"{role[0]}{next(self.numbers)}"

    def define(self, term, role="value", **facts):
        variable = Variable(self.name(role), term.value, role, **facts)
        stand_in = None
        if role == "value":
            stand_in = f"{variable.text} = tl.full({term.shape}, 1, {term.dtype})"
        self.emit(f"{variable.text} = {term.text}", stand_in)
        self.variables.append(variable)
        return variable

    @contextlib.contextmanager
    def block(self, header, is_loop=False):
        self.emit(header, None)
        outer = list(self.variables)
        self.depth += 1
        self.loops += is_loop
        try:
            yield
        finally:
            self.depth -= 1
            self.loops -= is_loop
            self.variables = outer

    def number(self, value):
        """As a literal, a constexpr or an argument; so it may or may not be a tensor."""
        kind = self.pick({"literal": 3, "N": 1, "n": 4})
        if kind == "literal":
            return as_term(value)
        name = self.name(kind)
        self.kernel.scalars[name] = value
        return Term(name, modelled_scalar(name, value))

    def argument(self, value):
        """A scalar tensor that is known only at run time."""
        name = self.name("n")
        is_special = isinstance(value, int) and value == 1
        self.kernel.scalars[name] = 2 if is_special else value
        term = Term(name, modelled_scalar(name, self.kernel.scalars[name]))
        return self.apply("({} - 1)", term) if is_special else term

    def view(self, allocation, start=0):
        view = View(self.name("x"), allocation, start)
        self.kernel.views.append(view)
        return Term(view.name, self.memory.pointer(view))

    def allocate(self, dtype, contents=None, accumulates=False):
        contents = contents or self.pick(CONTENTS)
        return Allocation(dtype, contents, self.rng.getrandbits(32), accumulates)
