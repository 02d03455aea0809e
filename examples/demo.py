"""Three Triton kernels, written as for a GPU, checked and timed beside NumPy on the CPU.

Run it with `python -m tilewright examples/demo.py`.
"""

import argparse
import sys
import time

import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(out_ptr, x_ptr, columns, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * columns + lanes
    x = tl.load(x_ptr + offsets, mask=lanes < columns, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + offsets, weights / tl.sum(weights, axis=0), mask=lanes < columns)


@triton.jit
def matmul_kernel(c_ptr, a_ptr, b_ptr, M, N, K, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, K, STEP):
        k = start + tl.arange(0, STEP)
        a = tl.load(a_ptr + rows * K + k[None, :], mask=(rows < M) & (k[None, :] < K))
        b = tl.load(b_ptr + k[:, None] * N + columns, mask=(k[:, None] < K) & (columns < N))
        total = tl.dot(a, b, total, input_precision="ieee")
    tl.store(c_ptr + rows * N + columns, total, mask=(rows < M) & (columns < N))


@triton.jit
def attention_kernel(
    out_ptr, q_ptr, k_ptr, v_ptr, length, scale, DIM: tl.constexpr, BLOCK: tl.constexpr
):
    """Causal attention, with the softmax kept up to date one block of keys at a time."""
    head = tl.program_id(1) * length * DIM + tl.arange(0, DIM)[None, :]
    queries = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    q = tl.load(q_ptr + head + queries * DIM, mask=queries < length) * scale
    peak = tl.full((BLOCK,), -float("inf"), dtype=tl.float32)
    mass = tl.zeros((BLOCK,), dtype=tl.float32)
    total = tl.zeros((BLOCK, DIM), dtype=tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        k = tl.load(k_ptr + head + keys[:, None] * DIM, mask=keys[:, None] < length)
        v = tl.load(v_ptr + head + keys[:, None] * DIM, mask=keys[:, None] < length)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee")
        scores = tl.where(keys[None, :] <= queries, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        mass = mass * decay + tl.sum(weights, axis=1)
        total = tl.dot(weights, v, total * decay[:, None], input_precision="ieee")
        peak = new_peak
    tl.store(out_ptr + head + queries * DIM, total / mass[:, None], mask=queries < length)


def softmax(x):
    rows, columns = x.shape
    out = np.empty_like(x)
    softmax_kernel[(rows,)](out, x, columns, BLOCK=triton.next_power_of_2(columns))
    return out


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), a.dtype)
    matmul_kernel[triton.cdiv(m, 128), triton.cdiv(n, 128)](c, a, b, m, n, k, TILE=128, STEP=32)
    return c


def attention(q, k, v):
    heads, length, dim = q.shape
    out = np.empty_like(q)
    grid = (triton.cdiv(length, 64), heads)
    attention_kernel[grid](out, q, k, v, length, dim**-0.5, DIM=dim, BLOCK=64)
    return out


def numpy_softmax(x):
    weights = x - x.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def numpy_attention(q, k, v):
    _, length, dim = q.shape
    scores = (q * dim**-0.5) @ k.transpose(0, 2, 1)
    scores += np.triu(np.full((length, length), -np.inf, q.dtype), 1)
    return numpy_softmax(scores) @ v


# Name, our function, NumPy's, the inputs' shapes, their small shapes, and the absolute tolerance.
CASES = [
    ("softmax", softmax, numpy_softmax, [(4096, 1500)], [(7, 150)], 1e-7),
    ("matmul", matmul, np.matmul, [(1024, 1024)] * 2, [(130, 70), (70, 150)], 1e-3),
    ("attention", attention, numpy_attention, [(8, 1024, 64)] * 3, [(2, 100, 32)] * 3, 1e-5),
]


def milliseconds(function, inputs, small):
    if not small:
        time.sleep(0.3)  # The other side's threads spin for a while after their work.
    budget = 1 if small else 400
    return triton.testing.do_bench(lambda: function(*inputs), budget / 4, budget, quantiles=[0.5])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use small arrays, for a quick check")
    small = parser.parse_args().small
    random = np.random.default_rng(0)
    print(f"{'kernel':<10} {'shape':<14} {'Tilewright':>10} {'NumPy':>10} {'speed-up':>9}  result")
    all_right = True
    for name, ours, theirs, full_shapes, small_shapes, tolerance in CASES:
        shapes = small_shapes if small else full_shapes
        inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
        result = ours(*inputs)
        exact = theirs(*(array.astype(np.float64) for array in inputs))
        right = np.allclose(result, exact, rtol=1e-5, atol=tolerance)
        all_right &= right
        our_ms, their_ms = (milliseconds(function, inputs, small) for function in (ours, theirs))
        print(
            f"{name:<10} {'x'.join(map(str, shapes[0])):<14} {our_ms:7.2f} ms {their_ms:7.2f} ms "
            f"{their_ms / our_ms:8.1f}x  {'correct' if right else 'WRONG'}",
            flush=True,
        )
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
