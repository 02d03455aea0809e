"""The element-wise rows of operations.h, on bools, integers and real floats.

Operands have one dtype, which the row takes, and shapes that broadcast. Narrow floats arrive as
float32, except at `nextafter`. Nothing here is one of a GPU's approximations.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice

INFINITY: tl.constexpr = float("inf")


@triton.jit
def like(x, value: tl.constexpr):
    """The constant in x's dtype. A bare float would pass through float32 in a comparison."""
    return tl.full((), value, x.dtype)


@triton.jit
def pick(x, single: tl.constexpr, double: tl.constexpr):
    """The constant that suits x's dtype."""
    return like(x, single if x.dtype == tl.float32 else double)


@triton.jit
def word(x):
    """The bits of a float, as a signed integer."""
    return x.to(tl.core.get_int_dtype(x.dtype.primitive_bitwidth, True), bitcast=True)


# ---- Functions of floats ----


@triton.jit
def acos(x):
    return libdevice.acos(x)


@triton.jit
def acosh(x):
    return libdevice.acosh(x)


@triton.jit
def asin(x):
    return libdevice.asin(x)


@triton.jit
def asinh(x):
    return libdevice.asinh(x)


@triton.jit
def atan(x):
    return libdevice.atan(x)


@triton.jit
def atanh(x):
    return libdevice.atanh(x)


@triton.jit
def cos(x):
    return libdevice.cos(x)


@triton.jit
def cosh(x):
    return libdevice.cosh(x)


@triton.jit
def erf(x):
    return libdevice.erf(x)


@triton.jit
def exp(x):
    return libdevice.exp(x)


@triton.jit
def expm1(x):
    return libdevice.expm1(x)


@triton.jit
def log(x):
    return libdevice.log(x)


@triton.jit
def log1p(x):
    return libdevice.log1p(x)


@triton.jit
def log2(x):
    return libdevice.log2(x)


@triton.jit
def log10(x):
    return libdevice.log10(x)


@triton.jit
def sin(x):
    return libdevice.sin(x)


@triton.jit
def sinh(x):
    return libdevice.sinh(x)


@triton.jit
def tan(x):
    return libdevice.tan(x)


@triton.jit
def tanh(x):
    return libdevice.tanh(x)


@triton.jit
def sqrt(x):
    return tl.sqrt_rn(x)


@triton.jit
def atan2(x, y):
    return libdevice.atan2(x, y)


@triton.jit
def copysign(x, y):
    return libdevice.copysign(x, y)


@triton.jit
def hypot(x, y):
    return libdevice.hypot(x, y)


@triton.jit
def logaddexp(x, y):
    high = tl.where(x > y, x, y)
    # The difference of equal infinities would be NaN. That of other equals has a slope.
    gap = tl.where((x == y) & isinf(x), 0.0, tl.where(x > y, y, x) - high)
    return high + log1p(exp(gap))


@triton.jit
def nextafter(x, y):
    if x.dtype.primitive_bitwidth >= 32:
        return libdevice.nextafter(x, y)
    return next_narrow_float(x, y)


@triton.jit
def next_narrow_float(x, y):
    SIGN: tl.constexpr = -(1 << (x.dtype.primitive_bitwidth - 1))
    start = x.to(tl.float32)
    goal = y.to(tl.float32)
    bits = tl.where((start < goal) == (start > 0), word(x) + 1, word(x) - 1)
    bits = tl.where(start == 0, (word(y) & SIGN) | 1, bits)
    if x.dtype == tl.float8e4b8 or x.dtype == tl.float8e5b16:
        # These keep NaN where negative zero would be.
        bits = tl.where(bits == SIGN, 0, bits)
    bits = tl.where((start == goal) | isnan(goal), word(y), bits)
    return tl.where(isnan(start), word(x), bits).to(x.dtype, bitcast=True)


# ---- Parts and classes of a number ----


@triton.jit
def abs(x):
    return x if x.dtype.is_int_unsigned() else tl.abs(x)


@triton.jit
def sign(x):
    unit = (x > 0).to(x.dtype) - (x < 0).to(x.dtype)
    return tl.where(isnan(x), x, unit)


@triton.jit
def signbit(x):
    return word(x) < 0


@triton.jit
def positive(x):
    return x


@triton.jit
def conj(x):
    return x


@triton.jit
def real(x):
    return x


@triton.jit
def imag(x):
    return tl.zeros_like(x)


@triton.jit
def ceil(x):
    return tl.ceil(x) if x.dtype.is_floating() else x


@triton.jit
def floor(x):
    return tl.floor(x) if x.dtype.is_floating() else x


@triton.jit
def trunc(x):
    return libdevice.trunc(x) if x.dtype.is_floating() else x


@triton.jit
def round(x):
    return libdevice.rint(x) if x.dtype.is_floating() else x


@triton.jit
def isnan(x):
    return x != x


@triton.jit
def isinf(x):
    return tl.abs(x) == INFINITY if x.dtype.is_floating() else tl.full(x.shape, False, tl.int1)


@triton.jit
def isfinite(x):
    return tl.abs(x) < INFINITY if x.dtype.is_floating() else tl.full(x.shape, True, tl.int1)


# ---- Arithmetic ----


@triton.jit
def negative(x):
    return -x


@triton.jit
def square(x):
    return x * x


@triton.jit
def reciprocal(x):
    return divide(like(x, 1.0), x)


@triton.jit
def add(x, y):
    return x | y if x.dtype == tl.int1 else x + y


@triton.jit
def subtract(x, y):
    return x - y


@triton.jit
def multiply(x, y):
    return x & y if x.dtype == tl.int1 else x * y


@triton.jit
def divide(x, y):
    return tl.div_rn(x, y)


@triton.jit
def opposes(rest, y):
    """Whether a remainder is on the other side of zero from its divisor."""
    return ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))


@triton.jit
def floor_divide(x, y):
    """An integer divided by zero gives 0."""
    if x.dtype.is_floating():
        # Rounding can carry the quotient up to a whole number, which the exact remainder shows.
        quotient = tl.floor(divide(x, y))
        too_high = opposes(tl.fma(-quotient, y, x), y)
        too_high &= tl.abs(quotient) <= pick(x, 2.0**24, 2.0**53)
        return tl.where(too_high, quotient - 1.0, quotient)
    quotient = x // y
    return quotient - opposes(x - quotient * y, y).to(x.dtype)


@triton.jit
def remainder(x, y):
    """An integer's remainder by zero is 0."""
    rest = libdevice.fmod(x, y) if x.dtype.is_floating() else x % y
    rest = tl.where(opposes(rest, y), rest + y, rest)
    return copysign(rest, y) if x.dtype.is_floating() else rest


@triton.jit
def pow(x, y):
    if x.dtype.is_floating():
        return libdevice.pow(x, y)
    base, exponent = tl.broadcast(x, y)
    return tl.map_elementwise(integer_power, base, exponent)


@triton.jit
def take_exponent_bit(power, base, exponent):
    return tl.where((exponent & 1) != 0, power * base, power), base * base, exponent >> 1


@triton.jit
def integer_power(base, exponent):
    """Wraps. A negative exponent gives the true power, rounded toward zero, and 0 for base 0."""
    vanishes = (exponent < 0) & (abs(base) != 1)
    state = like(base, 1), base, tl.where(exponent < 0, exponent & 1, exponent)
    # The loop runs lane by lane, so the bits that are commonly set are taken before it.
    for _ in tl.static_range(5):
        state = take_exponent_bit(*state)
    while state[2] != 0:
        state = take_exponent_bit(*state)
    return tl.where(vanishes, 0, state[0])


# ---- Bits and truths ----


@triton.jit
def bitwise_invert(x):
    return ~x


@triton.jit
def bitwise_and(x, y):
    return x & y


@triton.jit
def bitwise_or(x, y):
    return x | y


@triton.jit
def bitwise_xor(x, y):
    return x ^ y


@triton.jit
def bitwise_left_shift(x, y):
    return x << y


@triton.jit
def bitwise_right_shift(x, y):
    return x >> y


@triton.jit
def logical_not(x):
    return ~x


@triton.jit
def logical_and(x, y):
    return x & y


@triton.jit
def logical_or(x, y):
    return x | y


@triton.jit
def logical_xor(x, y):
    return x ^ y


# ---- Comparing and choosing ----


@triton.jit
def equal(x, y):
    return x == y


@triton.jit
def not_equal(x, y):
    return x != y


@triton.jit
def greater(x, y):
    return x > y


@triton.jit
def greater_equal(x, y):
    return x >= y


@triton.jit
def less(x, y):
    return x < y


@triton.jit
def less_equal(x, y):
    return x <= y


@triton.jit
def maximum(x, y):
    return tl.where((x > y) | isnan(x), x, y)


@triton.jit
def minimum(x, y):
    return tl.where((x < y) | isnan(x), x, y)


@triton.jit
def clip(x, low, high):
    """If the bounds cross, `high` wins."""
    return minimum(maximum(x, low), high)


@triton.jit
def where(condition, x, y):
    return tl.where(condition, x, y)
