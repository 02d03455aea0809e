"""Programs that wait for one another. Run as a script, since a fault here is a hang."""

import numpy as np

import tilewright
import tilewright.language as tl
from tilewright._devices import checks_gpu_code


@tilewright.jit
def add_under_lock(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    at = total + tl.arange(0, 64)
    tl.store(at, tl.load(at) + tl.program_id(0))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def lock():
    total = np.zeros(64, np.int32)
    add_under_lock[(3000,)](np.int32([0]), total)
    assert (total == sum(range(3000))).all()


@tilewright.jit
def scan_by_looking_back(x, states):
    """A state is a sum and two bits: 1 for that of the program's block, 2 for all up to it."""
    me = tl.program_id(0)
    at = x + me * 16 + tl.arange(0, 16)
    block = tl.load(at)
    own = tl.sum(block)
    tl.atomic_xchg(states + me, own * 4 + 1)
    before = own * 0
    other = me - 1
    while other >= 0:
        state = tl.atomic_add(states + other, 0, sem="acquire")
        while state == 0:
            state = tl.atomic_add(states + other, 0, sem="acquire")
        before += state >> 2
        other = -1 if state & 2 else other - 1
    tl.atomic_xchg(states + me, (before + own) * 4 + 2)
    tl.store(at, before + tl.cumsum(block))


def look_back():
    x = np.arange(16 * 3000)
    expected = np.cumsum(x)
    scan_by_looking_back[(3000,)](x, np.zeros(3000, np.int64))
    assert (x == expected).all()


@tilewright.jit
def wait_until_set(flag, HOW: tl.constexpr):
    if HOW == "atomic":
        while tl.atomic_cas(flag, 1, 1) != 1:
            pass
    elif HOW == "volatile":
        while tl.load(flag, volatile=True) != 1:
            pass
    elif HOW == "uncached":
        while tl.load(flag, cache_modifier=".cv") != 1:
            pass
    elif HOW == "barrier":
        while tl.load(flag) != 1:
            tl.debug_barrier()
    elif HOW == "tile":
        while tl.min(tl.load(flag + tl.zeros([4], tl.int32), volatile=True)) != 1:
            pass
    elif HOW == "masked":
        first = tl.arange(0, 4) == 0
        while tl.sum(tl.atomic_add(flag + tl.arange(0, 4), 0, mask=first)) != 1:
            pass
    elif HOW == "break":
        while True:
            if tl.atomic_add(flag, 0) == 1:
                break
    else:
        for _ in range(1 << 62):
            if tl.atomic_add(flag, 0) == 1:
                break


@tilewright.jit
def split_product(a, b, c, parts, flags, SPLIT: tl.constexpr, HOW: tl.constexpr):
    """Stream-K: the first program of each tile waits for the later ones, and adds their parts."""
    me = tl.program_id(0)
    square = tl.arange(0, 64).reshape(8, 8)
    part = tl.dot(tl.load(a + me * 64 + square), tl.load(b + me * 64 + square))
    if me % SPLIT:
        tl.store(parts + me * 64 + square, part)
        tl.atomic_xchg(flags + me, 1)
    else:
        for later in range(me + 1, me + SPLIT):
            wait_until_set(flags + later, HOW)
            part += tl.load(parts + later * 64 + square)
        tl.store(c + me // SPLIT * 64 + square, part)


def stream_k():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 10, 4, 8, 8)).astype(np.float32)
    for how in ("atomic", "volatile", "uncached", "barrier", "tile", "masked", "break", "for"):
        if how == "barrier" and checks_gpu_code():  # a GPU's plain load may never see the flag
            continue
        print(how, flush=True)
        c = np.zeros((10, 8, 8), np.float32)
        split_product[(40,)](a, b, c, np.zeros_like(a), np.zeros(40, np.int32), 4, how)
        assert (c == (a @ b).sum(1)).all()


@tilewright.jit
def rotate_between_barriers(x, arrivals, rounds):
    count = tl.num_programs(0) * tl.num_programs(1)
    me = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    for i in range(rounds):
        tl.store(x + (i + 1) % 2 * count + me, tl.load(x + i % 2 * count + (me + 1) % count))
        tl.atomic_add(arrivals, 1, sem="release")
        while tl.atomic_add(arrivals, 0, sem="acquire") < (i + 1) * count:
            pass


def grid_barrier():
    x = np.arange(48)
    rotate_between_barriers[(6, 4)](x, np.int32([0]), 4)
    assert (x[:24] == np.roll(np.arange(24), -4)).all()


if __name__ == "__main__":
    import faulthandler

    faulthandler.dump_traceback_later(120, exit=True)
    for case in (lock, look_back, stream_k, grid_barrier):
        case()
    print("finished")
