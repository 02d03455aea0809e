"""Benchmark kernels, written as a GPU user writes them: GPU-sized blocks, masks, no CPU tuning.

CASES maps a name to a Case. `case.make(scale)` builds seeded inputs: "full" is the timed size,
"medium" a sixteenth of it (for slow interpreters), "small" a ragged size that exercises the masks.
`case.launch(*inputs)` runs the Triton kernel and `case.eager(*inputs)` is the torch equivalent.
Both allocate their own outputs.

    python kernels.py [--scale small|medium|full] [name ...]     check results only
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

SCALES = ("small", "medium", "full")


@dataclass
class Case:
    name: str
    shapes: dict  # scale -> arguments of `inputs`
    inputs: Callable
    launch: Callable
    eager: Callable
    rtol: float
    atol: float
    work: Callable  # shape -> (amount, "B" or "flop"): the least traffic or arithmetic needed
    expected: Callable | None = None  # the right answer, where `eager` cannot supply it
    alternatives: dict = field(default_factory=dict)  # other ways to get the result from torch

    def make(self, scale="full", seed=0):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return self.inputs(*self.shapes[scale])

    def reference(self, args):
        return (self.expected or self.eager)(*args)

    def check(self, got, want):
        torch.testing.assert_close(got, want, rtol=self.rtol, atol=self.atol)


# ---- elementwise ---------------------------------------------------------------------------------


@triton.jit
def add_kernel(a_ptr, b_ptr, out_ptr, count, BLOCK: tl.constexpr):
    idx = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = idx < count
    total = tl.load(a_ptr + idx, mask=live) + tl.load(b_ptr + idx, mask=live)
    tl.store(out_ptr + idx, total, mask=live)


def add(a, b):
    out = torch.empty_like(a)
    count = a.numel()
    add_kernel[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](a, b, out, count, BLOCK=1024)
    return out


@triton.jit
def bias_gelu_kernel(x_ptr, bias_ptr, out_ptr, count, width, BLOCK: tl.constexpr):
    idx = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = idx < count
    h = tl.load(x_ptr + idx, mask=live) + tl.load(bias_ptr + idx % width, mask=live)
    tl.store(out_ptr + idx, 0.5 * h * (1.0 + tl.erf(h * 0.7071067811865476)), mask=live)


def bias_gelu(x, bias):
    out = torch.empty_like(x)
    bias_gelu_kernel[(triton.cdiv(x.numel(), 1024),)](
        x, bias, out, x.numel(), x.shape[1], BLOCK=1024
    )
    return out


@triton.jit
def dropout_kernel(x_ptr, out_ptr, count, p, seed, BLOCK: tl.constexpr):
    idx = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = idx < count
    x = tl.load(x_ptr + idx, mask=live)
    keep = tl.rand(seed, idx) > p
    tl.store(out_ptr + idx, tl.where(keep, x / (1.0 - p), 0.0), mask=live)


def dropout(x, p, seed):
    out = torch.empty_like(x)
    dropout_kernel[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), p, seed, BLOCK=1024)
    return out


def dropout_expected(x, p, seed):
    """torch draws other random numbers, so the exact mask comes from Philox4x32-10 in numpy."""
    low = 0xFFFFFFFF
    c0 = np.arange(x.numel(), dtype=np.uint64)
    c1 = c2 = c3 = np.zeros_like(c0)
    k0, k1 = seed & low, seed >> 32
    for _ in range(10):
        p0, p1 = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = (p1 >> 32) ^ c1 ^ k0, p1 & low, (p0 >> 32) ^ c3 ^ k1, p0 & low
        k0, k1 = (k0 + 0x9E3779B9) & low, (k1 + 0xBB67AE85) & low
    bits = c0.astype(np.uint32).view(np.int32)
    uniform = np.where(bits < 0, ~bits, bits).astype(np.float32) * np.float32(4.6566127342e-10)
    return torch.where(torch.from_numpy(uniform > np.float32(p)), x / (1 - p), 0.0)


@triton.jit
def rope_kernel(
    x_ptr,
    cos_ptr,
    sin_ptr,
    out_ptr,
    token_stride,
    head_stride,
    heads,
    HALF: tl.constexpr,
    BLOCK_H: tl.constexpr,
):
    token = tl.program_id(0)
    head = tl.arange(0, BLOCK_H)[:, None]
    d = tl.arange(0, HALF)[None, :]
    cos = tl.load(cos_ptr + token * HALF + d)
    sin = tl.load(sin_ptr + token * HALF + d)
    at = token * token_stride + head * head_stride + d
    live = head < heads
    lo = tl.load(x_ptr + at, mask=live, other=0.0)
    hi = tl.load(x_ptr + at + HALF, mask=live, other=0.0)
    tl.store(out_ptr + at, lo * cos - hi * sin, mask=live)
    tl.store(out_ptr + at + HALF, hi * cos + lo * sin, mask=live)


def rope(x, cos, sin):
    tokens, heads, dim = x.shape
    out = torch.empty_like(x)
    rope_kernel[(tokens,)](
        x,
        cos,
        sin,
        out,
        x.stride(0),
        x.stride(1),
        heads,
        HALF=dim // 2,
        BLOCK_H=triton.next_power_of_2(heads),
    )
    return out


def rope_eager(x, cos, sin):
    lo, hi = x.chunk(2, dim=-1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat((lo * cos - hi * sin, hi * cos + lo * sin), dim=-1)


def rope_inputs(tokens, heads, dim):
    angle = torch.outer(torch.arange(tokens).float(), 10000.0 ** (-torch.arange(0, dim, 2) / dim))
    return torch.randn(tokens, heads, dim), angle.cos(), angle.sin()


@triton.jit
def transpose_kernel(src_ptr, dst_ptr, rows, cols, src_stride, dst_stride, TILE: tl.constexpr):
    r = tl.program_id(0) * TILE + tl.arange(0, TILE)
    c = tl.program_id(1) * TILE + tl.arange(0, TILE)
    tile = tl.load(
        src_ptr + r[:, None] * src_stride + c[None, :],
        mask=(r[:, None] < rows) & (c[None, :] < cols),
    )
    tl.store(
        dst_ptr + c[:, None] * dst_stride + r[None, :],
        tl.trans(tile),
        mask=(c[:, None] < cols) & (r[None, :] < rows),
    )


def transpose(x):
    rows, cols = x.shape
    out = x.new_empty(cols, rows)
    grid = (triton.cdiv(rows, 64), triton.cdiv(cols, 64))
    transpose_kernel[grid](x, out, rows, cols, x.stride(0), out.stride(0), TILE=64)
    return out


# ---- reductions and scans ------------------------------------------------------------------------


@triton.jit
def softmax_kernel(x_ptr, out_ptr, row_stride, width, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * row_stride + col
    x = tl.load(x_ptr + at, mask=col < width, other=float("-inf"))
    e = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + at, e / tl.sum(e, axis=0), mask=col < width)


def softmax(x):
    rows, width = x.shape
    out = torch.empty_like(x)
    softmax_kernel[(rows,)](
        x, out, x.stride(0), width, BLOCK=triton.next_power_of_2(width), num_warps=8
    )
    return out


@triton.jit
def layernorm_fwd_kernel(
    x_ptr,
    gain_ptr,
    bias_ptr,
    out_ptr,
    mean_ptr,
    rstd_ptr,
    row_stride,
    width,
    eps,
    BLOCK: tl.constexpr,
):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    live = col < width
    x = tl.load(x_ptr + row * row_stride + col, mask=live, other=0.0).to(tl.float32)
    mean = tl.sum(x, axis=0) / width
    centred = tl.where(live, x - mean, 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred, axis=0) / width + eps)
    tl.store(mean_ptr + row, mean)
    tl.store(rstd_ptr + row, rstd)
    y = centred * rstd * tl.load(gain_ptr + col, mask=live) + tl.load(bias_ptr + col, mask=live)
    tl.store(out_ptr + row * row_stride + col, y, mask=live)


def layernorm_fwd(x, gain, bias):
    rows, width = x.shape
    out, mean, rstd = torch.empty_like(x), x.new_empty(rows, 1), x.new_empty(rows, 1)
    layernorm_fwd_kernel[(rows,)](
        x,
        gain,
        bias,
        out,
        mean,
        rstd,
        x.stride(0),
        width,
        1e-5,
        BLOCK=triton.next_power_of_2(width),
    )
    return out, mean, rstd


def layernorm_fwd_eager(x, gain, bias):
    return torch.native_layer_norm(x, x.shape[1:], gain, bias, 1e-5)


def layernorm_fwd_inputs(rows, width):
    return torch.randn(rows, width) + 0.5, torch.rand(width) + 0.5, torch.randn(width)


@triton.jit
def layernorm_bwd_kernel(
    dy_ptr,
    x_ptr,
    gain_ptr,
    mean_ptr,
    rstd_ptr,
    dx_ptr,
    dgain_ptr,
    dbias_ptr,
    row_stride,
    rows,
    width,
    ROWS_EACH: tl.constexpr,
    BLOCK: tl.constexpr,
):
    col = tl.arange(0, BLOCK)
    live = col < width
    gain = tl.load(gain_ptr + col, mask=live, other=0.0)
    dgain = tl.zeros((BLOCK,), dtype=tl.float32)
    dbias = tl.zeros((BLOCK,), dtype=tl.float32)
    first = tl.program_id(0) * ROWS_EACH
    for row in range(first, tl.minimum(first + ROWS_EACH, rows)):
        at = row * row_stride + col
        dy = tl.load(dy_ptr + at, mask=live, other=0.0)
        x = tl.load(x_ptr + at, mask=live, other=0.0)
        rstd = tl.load(rstd_ptr + row)
        unit = tl.where(live, (x - tl.load(mean_ptr + row)) * rstd, 0.0)
        g = dy * gain
        along = tl.sum(g * unit, axis=0) / width
        shift = tl.sum(g, axis=0) / width
        tl.store(dx_ptr + at, (g - unit * along - shift) * rstd, mask=live)
        dgain += dy * unit
        dbias += dy
    tl.atomic_add(dgain_ptr + col, dgain, mask=live)
    tl.atomic_add(dbias_ptr + col, dbias, mask=live)


def layernorm_bwd(dy, x, gain, bias, mean, rstd):
    rows, width = x.shape
    dx, dgain, dbias = torch.empty_like(x), torch.zeros_like(gain), torch.zeros_like(bias)
    layernorm_bwd_kernel[(triton.cdiv(rows, 32),)](
        dy,
        x,
        gain,
        mean,
        rstd,
        dx,
        dgain,
        dbias,
        x.stride(0),
        rows,
        width,
        ROWS_EACH=32,
        BLOCK=triton.next_power_of_2(width),
    )
    return dx, dgain, dbias


def layernorm_bwd_eager(dy, x, gain, bias, mean, rstd):
    return torch.ops.aten.native_layer_norm_backward(
        dy, x, x.shape[1:], mean, rstd, gain, bias, [True] * 3
    )


def layernorm_bwd_inputs(rows, width):
    x, gain, bias = layernorm_fwd_inputs(rows, width)
    _, mean, rstd = layernorm_fwd_eager(x, gain, bias)
    return 0.1 * torch.randn(rows, width), x, gain, bias, mean, rstd


@triton.jit
def cross_entropy_kernel(
    logit_ptr, label_ptr, loss_ptr, row_stride, classes, IGNORE: tl.constexpr, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    logit_ptr += row * row_stride
    label = tl.load(label_ptr + row)
    if label == IGNORE:
        tl.store(loss_ptr + row, 0.0)
        return
    top = float("-inf")
    mass = 0.0
    for start in range(0, classes, BLOCK):
        col = start + tl.arange(0, BLOCK)
        z = tl.load(logit_ptr + col, mask=col < classes, other=float("-inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(z, axis=0))
        mass = mass * tl.exp(top - new_top) + tl.sum(tl.exp(z - new_top), axis=0)
        top = new_top
    tl.store(loss_ptr + row, top + tl.log(mass) - tl.load(logit_ptr + label))


def cross_entropy(logits, labels):
    rows, classes = logits.shape
    loss = logits.new_empty(rows)
    cross_entropy_kernel[(rows,)](
        logits, labels, loss, logits.stride(0), classes, IGNORE=-100, BLOCK=4096, num_warps=8
    )
    return loss


def cross_entropy_inputs(rows, classes):
    labels = torch.randint(classes, (rows,))
    labels[3::128] = -100  # few enough that skipping them wins under 1%
    return 2 * torch.randn(rows, classes), labels


@triton.jit
def cumsum_kernel(x_ptr, out_ptr, row_stride, width, BLOCK: tl.constexpr):
    base = tl.program_id(0) * row_stride
    carry = 0.0
    for start in range(0, width, BLOCK):
        col = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + base + col, mask=col < width, other=0.0)
        tl.store(out_ptr + base + col, carry + tl.cumsum(x, axis=0), mask=col < width)
        carry += tl.sum(x, axis=0)


def cumsum(x):
    out = torch.empty_like(x)
    cumsum_kernel[(x.shape[0],)](x, out, x.stride(0), x.shape[1], BLOCK=1024)
    return out


# ---- matrix products -----------------------------------------------------------------------------


@triton.jit
def matmul_kernel(
    a_ptr,
    b_ptr,
    c_ptr,
    M,
    N,
    K,
    a_sm,
    a_sk,
    b_sk,
    b_sn,
    c_sm,
    c_sn,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    GROUP: tl.constexpr,
):
    # Walk the output in bands of GROUP tile rows, so that neighbouring programs share tiles of B.
    per_band = GROUP * tl.cdiv(N, BN)
    band_top = tl.program_id(0) // per_band * GROUP
    band_height = tl.minimum(tl.cdiv(M, BM) - band_top, GROUP)
    within = tl.program_id(0) % per_band
    m = (band_top + within % band_height) * BM + tl.arange(0, BM)
    n = (within // band_height) * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    a_tile = a_ptr + m[:, None] * a_sm + k[None, :] * a_sk
    b_tile = b_ptr + k[:, None] * b_sk + n[None, :] * b_sn
    acc = tl.zeros((BM, BN), dtype=tl.float32)
    for done in range(0, K, BK):
        a = tl.load(a_tile, mask=(m[:, None] < M) & (k[None, :] < K - done), other=0.0)
        b = tl.load(b_tile, mask=(k[:, None] < K - done) & (n[None, :] < N), other=0.0)
        acc = tl.dot(a, b, acc)
        a_tile += BK * a_sk
        b_tile += BK * b_sk
    tl.store(
        c_ptr + m[:, None] * c_sm + n[None, :] * c_sn,
        acc.to(c_ptr.dtype.element_ty),
        mask=(m[:, None] < M) & (n[None, :] < N),
    )


def matmul(a, b):
    (M, K), N = a.shape, b.shape[1]
    c = a.new_empty(M, N)
    grid = (triton.cdiv(M, 128) * triton.cdiv(N, 128),)
    matmul_kernel[grid](
        a,
        b,
        c,
        M,
        N,
        K,
        *a.stride(),
        *b.stride(),
        *c.stride(),
        BM=128,
        BN=128,
        BK=32 if a.dtype == torch.float32 else 64,
        GROUP=8,
        num_warps=8,
        num_stages=3,
    )
    return c


def matmul_inputs(dtype):
    return lambda M, N, K: (
        torch.randn(M, K).to(dtype),
        (torch.randn(K, N) / math.sqrt(K)).to(dtype),
    )


def matmul_widened(a, b):
    return (a.float() @ b.float()).to(a.dtype)


@triton.jit
def attention_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    out_ptr,
    head_stride,
    seq_stride,
    seq,
    scale,
    DIM: tl.constexpr,
    BQ: tl.constexpr,
    BKV: tl.constexpr,
):
    head = tl.program_id(1) * head_stride
    q_end = (tl.program_id(0) + 1) * BQ
    qi = tl.program_id(0) * BQ + tl.arange(0, BQ)
    d = tl.arange(0, DIM)
    q_at = head + qi[:, None] * seq_stride + d[None, :]
    q = tl.load(q_ptr + q_at, mask=qi[:, None] < seq, other=0.0)
    top = tl.full((BQ,), float("-inf"), dtype=tl.float32)
    mass = tl.zeros((BQ,), dtype=tl.float32)
    acc = tl.zeros((BQ, DIM), dtype=tl.float32)
    scale_log2 = scale * 1.4426950408889634
    for start in range(0, tl.minimum(q_end, seq), BKV):
        ki = start + tl.arange(0, BKV)
        kv_at = head + ki[:, None] * seq_stride + d[None, :]
        k = tl.load(k_ptr + kv_at, mask=ki[:, None] < seq, other=0.0)
        score = tl.dot(q, tl.trans(k)) * scale_log2
        score = tl.where(qi[:, None] >= ki[None, :], score, float("-inf"))
        new_top = tl.maximum(top, tl.max(score, axis=1))
        weight = tl.exp2(score - new_top[:, None])
        decay = tl.exp2(top - new_top)
        mass = mass * decay + tl.sum(weight, axis=1)
        v = tl.load(v_ptr + kv_at, mask=ki[:, None] < seq, other=0.0)
        acc = tl.dot(weight.to(v.dtype), v, acc * decay[:, None])
        top = new_top
    tl.store(
        out_ptr + q_at, (acc / mass[:, None]).to(out_ptr.dtype.element_ty), mask=qi[:, None] < seq
    )


def attention(q, k, v):
    batch, heads, seq, dim = q.shape
    out = torch.empty_like(q)
    attention_kernel[(triton.cdiv(seq, 128), batch * heads)](
        q,
        k,
        v,
        out,
        q.stride(1),
        q.stride(2),
        seq,
        dim**-0.5,
        DIM=dim,
        BQ=128,
        BKV=64,
        num_warps=8,
        num_stages=3,
    )
    return out


# ---- the cases -----------------------------------------------------------------------------------


def normal(copies):
    return lambda *shape: tuple(torch.randn(shape) for _ in range(copies))


def streams(arrays):
    return lambda *shape: (4 * arrays * math.prod(shape), "B")


def matmul_flop(M, N, K):
    return 2 * M * N * K, "flop"


def sizes(small, full, medium=None):
    return {"small": small, "medium": medium or (full[0] // 16, *full[1:]), "full": full}


CASES = {
    case.name: case
    for case in (
        Case("add_large", sizes((5003,), (1 << 24,)), normal(2), add, torch.add, 0, 0, streams(3)),
        Case(
            "add_small",
            sizes((1000,), (4096,), (4096,)),
            normal(2),
            add,
            torch.add,
            0,
            0,
            streams(3),
        ),
        Case(
            "bias_gelu",
            sizes((7, 300), (2048, 3072)),
            lambda r, c: (torch.randn(r, c), torch.randn(c)),
            bias_gelu,
            lambda x, bias: F.gelu(x + bias),
            1e-5,
            1e-5,
            streams(2),
        ),
        Case(
            "softmax",
            sizes((9, 333), (4096, 1536)),
            normal(1),
            softmax,
            lambda x: torch.softmax(x, dim=1),
            1e-5,
            1e-8,
            streams(2),
        ),
        Case(
            "layernorm_fwd",
            sizes((9, 200), (8192, 768)),
            layernorm_fwd_inputs,
            layernorm_fwd,
            layernorm_fwd_eager,
            1e-5,
            1e-5,
            streams(2),
        ),
        Case(
            "layernorm_bwd",
            sizes((70, 200), (8192, 768)),
            layernorm_bwd_inputs,
            layernorm_bwd,
            layernorm_bwd_eager,
            1e-4,
            2e-4,
            streams(3),
        ),
        Case(
            "cross_entropy",
            sizes((6, 5001), (512, 32000)),
            cross_entropy_inputs,
            cross_entropy,
            lambda logits, labels: F.cross_entropy(logits, labels, reduction="none"),
            1e-5,
            1e-5,
            streams(1),
        ),
        Case(
            "rope",
            sizes((11, 6, 64), (2048, 32, 128)),
            rope_inputs,
            rope,
            rope_eager,
            1e-5,
            1e-5,
            streams(2),
        ),
        Case(
            "dropout",
            sizes((5003,), (1 << 22,)),
            lambda n: (torch.randn(n), 0.1, 20240607),
            dropout,
            lambda x, p, seed: F.dropout(x, p),
            1e-6,
            0,
            streams(2),
            expected=dropout_expected,
        ),
        Case(
            "cumsum",
            sizes((5, 2500), (2048, 4000)),
            normal(1),
            cumsum,
            lambda x: torch.cumsum(x, dim=1),
            1e-4,
            1e-3,
            streams(2),
        ),
        Case(
            "transpose",
            sizes((130, 75), (3000, 2500)),
            normal(1),
            transpose,
            lambda x: x.t().contiguous(),
            0,
            0,
            streams(2),
        ),
        Case(
            "matmul_f32",
            sizes((1100, 140, 70), (1024, 1024, 1024), (128, 512, 1024)),
            matmul_inputs(torch.float32),
            matmul,
            torch.mm,
            1e-4,
            1e-4,
            matmul_flop,
        ),
        # Without bf16 hardware torch.mm is far slower than widening first, and would flatter
        # the kernel.
        Case(
            "matmul_bf16",
            sizes((150, 140, 100), (1024, 1024, 1024), (128, 512, 1024)),
            matmul_inputs(torch.bfloat16),
            matmul,
            torch.mm,
            2**-7,
            1e-4,
            matmul_flop,
            expected=matmul_widened,
            alternatives={"via_f32": matmul_widened},
        ),
        Case(
            "attention",
            sizes((1, 2, 200, 64), (2, 8, 1024, 64), (1, 1, 1024, 64)),
            normal(3),
            attention,
            lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
            1e-4,
            1e-4,
            lambda b, h, s, d: (2 * b * h * s * s * d, "flop"),
        ),  # the causal half of two products
    )
}


def main():
    import argparse

    parser = argparse.ArgumentParser(description="Check each kernel against its reference.")
    parser.add_argument("--scale", choices=SCALES, default="small")
    parser.add_argument("names", nargs="*", metavar="name")
    options = parser.parse_args()
    failures = 0
    for name in options.names or CASES:
        case = CASES[name]
        args = case.make(options.scale)
        try:
            case.check(case.launch(*args), case.reference(args))
            print(f"ok    {name}", flush=True)
        except Exception as error:
            failures += 1
            print(f"FAIL  {name}: {' '.join(str(error).split())[:200]}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
