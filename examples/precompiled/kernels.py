import triton
import triton.language as tl


@triton.jit
def axpy(x, y, a, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < count
    tl.store(y + at, a * tl.load(x + at, live) + tl.load(y + at, live), live)
