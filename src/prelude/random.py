"""Counter-based random numbers: Philox (Salmon and others, 2011), with Triton's keys and scaling.

Counters keep their own shapes until a round mixes them, so work on scalars stays scalar.
"""

import triton.language as tl

# The two multipliers, then the two key increments.
_PHILOX_32 = (0xD2511F53, 0xCD9E8D57, 0x9E3779B9, 0xBB67AE85)
_PHILOX_64 = (0xD2E7470EE14C6C93, 0xCA5A826395121157, 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B)

# The largest fp32 factors that keep the greatest int32 and int64 below 1.
_UNIT_32 = 4.6566127342e-10
_UNIT_64 = 1.0842020432385337e-19


def philox_impl(c0, c1, c2, c3, k0, k1, n_rounds=10):
    if c0.dtype != tl.uint32 and c0.dtype != tl.uint64:
        raise ValueError(f"the counters are {c0.dtype}, but must be uint32 or uint64")
    table: tl.constexpr = _PHILOX_32 if c0.dtype == tl.uint32 else _PHILOX_64
    left = tl.full((), table[0], c0.dtype)
    right = tl.full((), table[1], c0.dtype)
    for _ in tl.static_range(n_rounds):
        c0, c1, c2, c3 = (
            tl.umulhi(c2, right) ^ (c1 ^ k0),
            c2 * right,
            tl.umulhi(c0, left) ^ (c3 ^ k1),
            c0 * left,
        )
        k0 += table[2]
        k1 += table[3]
    return c0, c1, c2, c3


def _random_integer(x, role):
    x = tl.to_tensor(x)
    if not x.dtype.is_int():
        raise ValueError(f"the {role} is {x.dtype}, but must be an integer")
    return x


def philox(seed, c0, c1, c2, c3, n_rounds=10):
    seed = _random_integer(seed, "seed").to(tl.uint64)
    if _random_integer(c0, "counter").dtype.primitive_bitwidth == 64:
        word: tl.constexpr = tl.uint64
        keys = seed, tl.full((), 0, word)
    else:
        word: tl.constexpr = tl.uint32
        keys = seed.to(word), (seed >> 32).to(word)
    counters = [tl.cast(counter, word, bitcast=True) for counter in (c0, c1, c2, c3)]
    return philox_impl(*counters, *keys, n_rounds)


def randint4x(seed, offset, n_rounds=10):
    offset = _random_integer(offset, "offset")
    zero = tl.full((), 0, tl.uint32)
    high = (offset >> 32).to(tl.uint32) if offset.dtype.primitive_bitwidth == 64 else zero
    words = philox(seed, offset.to(tl.uint32), high, zero, zero, n_rounds)
    return [tl.broadcast(word, offset)[0] for word in words]


def randint(seed, offset, n_rounds=10):
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x):
    is_wide: tl.constexpr = _random_integer(x, "argument").dtype.primitive_bitwidth == 64
    signed = tl.cast(x, tl.int64 if is_wide else tl.int32, bitcast=True)
    # Complements a negative number.
    folded = signed ^ (signed >> (63 if is_wide else 31))
    return folded.to(tl.float32) * (_UNIT_64 if is_wide else _UNIT_32)


def rand(seed, offset, n_rounds=10):
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


def rand4x(seed, offsets, n_rounds=10):
    return [uint_to_uniform_float(word) for word in randint4x(seed, offsets, n_rounds)]


def pair_uniform_to_normal(u1, u2):
    """The Box-Muller transform."""
    radius = tl.sqrt(-2.0 * tl.log(tl.maximum(u1, 1e-7)))
    angle = 6.283185307179586 * u2
    return radius * tl.cos(angle), radius * tl.sin(angle)


def randn4x(seed, offset, n_rounds=10):
    uniform = rand4x(seed, offset, n_rounds)
    return pair_uniform_to_normal(*uniform[:2]) + pair_uniform_to_normal(*uniform[2:])


def randn(seed, offset, n_rounds=10):
    return randn4x(seed, offset, n_rounds)[0]
