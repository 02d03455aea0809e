"""Benchmark cases whose kernels are other projects' own, called through those projects' launchers.

They cover styles, dtypes and awkward sizes that kernels.py does not. The packages are those of
requirements/apart-libraries.txt, and `make bench-all` times them.
"""

import math
import os

import torch
import torch.nn.functional as F

import tilewright
from kernels import Case, matmul_flop, matmul_widened, sizes

# The libraries choose their device when they are imported.
tilewright.install(cuda_as_cpu=True)
os.environ["GEMS_VENDOR"] = "nvidia"

# ruff: noqa: E402
import flag_gems
from bitsandbytes.backends.triton import kernels_4bit
from bitsandbytes.functional import get_4bit_type
from fla.modules.causal_conv1d import causal_conv1d
from fla.modules.norm.l2norm import l2norm
from fla.modules.rotary import rotary_embedding
from fla.ops.simple_gla import chunk_simple_gla
from fla.ops.simple_gla.naive import naive_chunk_simple_gla
from liger_kernel.ops import geglu, group_norm, kl_div, rms_norm, swiglu
from liger_kernel.ops.experimental.embedding import LigerEmbeddingFunction
from torchao.prototype.quantized_training.int8_mm import scaled_int8_mm_cuda

# Two steps of the result's type: the sides round their intermediate values in different places.
BF16_ERROR = 2**-6
FP16_ERROR = 2**-9


def normal(dtype, copies=1):
    return lambda *shape: tuple(torch.randn(shape).to(dtype) for _ in range(copies))


def traffic(bytes_each):
    return lambda *shape: (bytes_each * math.prod(shape), "B")


def in_float32(function):
    """The function as a reference for narrow floats, rounded only once."""
    return lambda *args: function(*(arg.float() for arg in args)).to(args[0].dtype)


# ---- Liger-Kernel --------------------------------------------------------------------------------


def rms_norm_eager(x, gain):
    return F.rms_norm(x, gain.shape, gain, 1e-6)


def swiglu_eager(gate, up):
    return F.silu(gate) * up


def geglu_eager(gate, up):
    return F.gelu(gate, approximate="tanh") * up


def kl_div_inputs(rows, classes):
    return torch.randn(rows, classes).log_softmax(1), torch.randn(rows, classes).softmax(1)


def group_norm_inputs(images, channels, side):
    x = torch.randn(images, channels, side, side)
    return x, torch.rand(channels) + 0.5, torch.randn(channels)


class SavedTensors:
    """Stands for autograd's context, so that a backward pass can be called alone."""

    def __init__(self, *tensors):
        self.saved_tensors = tensors


def embedding_backward(gradient, tokens, table):
    return LigerEmbeddingFunction.backward(SavedTensors(tokens, table), gradient)[0]


def embedding_backward_eager(gradient, tokens, table):
    return torch.ops.aten.embedding_dense_backward(gradient, tokens, len(table), -1, False)


def embedding_inputs(tokens, words, width):
    return torch.randn(tokens, width), torch.randint(words, (tokens,)), torch.empty(words, width)


LIGER = (
    Case(
        "rms_norm_bf16",
        sizes((9, 200), (4000, 2560)),
        lambda rows, width: (torch.randn(rows, width).bfloat16(), torch.rand(width).bfloat16()),
        lambda x, gain: rms_norm.rms_norm_forward(x, gain, 1e-6, 0.0, "llama", None)[0],
        rms_norm_eager,
        BF16_ERROR,
        1e-6,
        traffic(4),
    ),
    Case(
        "swiglu_bf16",
        sizes((9, 200), (1500, 5632)),
        normal(torch.bfloat16, 2),
        lambda gate, up: swiglu.swiglu_forward(gate, up)[2],
        swiglu_eager,
        BF16_ERROR,
        1e-6,
        traffic(6),
    ),
    Case(
        "geglu_fp16",
        sizes((9, 200), (1500, 5000)),
        normal(torch.float16, 2),
        lambda gate, up: geglu.geglu_forward(gate, up)[2],
        geglu_eager,
        FP16_ERROR,
        1e-5,
        traffic(6),
    ),
    Case(
        "kl_div",
        sizes((5, 777), (200, 50257)),
        kl_div_inputs,
        lambda guess, truth: kl_div.kldiv_forward_triton(guess, truth, False, "batchmean", 1e-10),
        lambda guess, truth: F.kl_div(guess, truth, reduction="batchmean"),
        1e-4,
        0,
        traffic(8),
    ),
    Case(
        "group_norm",
        sizes((2, 96, 7), (32, 96, 56)),
        group_norm_inputs,
        lambda x, gain, bias: group_norm.group_norm_forward(x, len(gain), 32, gain, bias, 1e-5)[0],
        lambda x, gain, bias: F.group_norm(x, 32, gain, bias),
        1e-4,
        1e-4,
        lambda images, channels, side: (8 * images * channels * side * side, "B"),
    ),
    Case(
        "embedding_bwd",
        sizes((300, 50, 200), (8000, 5000, 768)),
        embedding_inputs,
        embedding_backward,
        embedding_backward_eager,
        1e-5,
        1e-5,
        lambda tokens, words, width: (4 * (tokens + words) * width, "B"),
    ),
)


# ---- flash-linear-attention ----------------------------------------------------------------------


def rotary_inputs(batch, tokens, heads, dim):
    angle = torch.outer(torch.arange(tokens).float(), 10000.0 ** (-torch.arange(0, dim, 2) / dim))
    return torch.randn(batch, tokens, heads, dim).half(), angle.cos().half(), angle.sin().half()


def rotary_eager(x, cos, sin):
    even, odd = x[..., ::2].float(), x[..., 1::2].float()
    cos, sin = cos[:, None].float(), sin[:, None].float()
    pairs = torch.stack((even * cos - odd * sin, odd * cos + even * sin), dim=-1)
    return pairs.flatten(-2).to(x.dtype)


def causal_conv_inputs(batch, tokens, channels):
    return torch.randn(batch, tokens, channels), torch.randn(channels, 4), torch.randn(channels)


def causal_conv_eager(x, weight, bias):
    tokens, taps = x.shape[1], weight.shape[1]
    padded = F.pad(x, (0, 0, taps - 1, 0))
    return F.silu(bias + sum(padded[:, i : i + tokens] * weight[:, i] for i in range(taps)))


def causal_conv_by_library(x, weight, bias):
    channels, taps = weight.shape
    y = F.conv1d(x.transpose(1, 2), weight[:, None], bias, padding=taps - 1, groups=channels)
    return F.silu(y[..., : x.shape[1]]).transpose(1, 2)


def gla_inputs(*shape):
    return *normal(torch.float32, 3)(*shape), F.logsigmoid(torch.randn(shape[:-1]) + 3)


FLA = (
    Case(
        "rotary_fp16",
        sizes((1, 50, 3, 96), (2, 1500, 28, 96)),
        rotary_inputs,
        lambda x, cos, sin: rotary_embedding(x, cos, sin, interleaved=True),
        rotary_eager,
        FP16_ERROR,
        1e-5,
        traffic(4),
    ),
    Case(
        "causal_conv",
        sizes((2, 70, 100), (4, 1000, 1536)),
        causal_conv_inputs,
        lambda x, weight, bias: causal_conv1d(x, weight, bias, activation="silu")[0],
        causal_conv_eager,
        1e-5,
        1e-5,
        traffic(8),
        alternatives={"conv1d": causal_conv_by_library},
    ),
    Case(
        "l2norm_bf16",
        sizes((70, 96), (100_000, 96)),
        normal(torch.bfloat16),
        l2norm,
        in_float32(lambda x: x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-6)),
        BF16_ERROR,
        1e-6,
        traffic(4),
    ),
    Case(
        "chunk_gla",
        sizes((1, 100, 2, 64), (2, 1000, 6, 128), (1, 250, 3, 128)),
        gla_inputs,
        lambda *args: chunk_simple_gla(*args)[0],
        lambda *args: naive_chunk_simple_gla(*args)[0],
        1e-3,
        1e-3,
        lambda b, t, h, d: (4 * b * t * h * d * (d + 64), "flop"),
    ),
)


# ---- bitsandbytes and torchao --------------------------------------------------------------------

NF4_VALUES = get_4bit_type("nf4", device="cpu")
NF4_BLOCK = 64


def nf4_inputs(rows, width):
    codes = torch.randint(256, (rows * width // 2,), dtype=torch.uint8)
    return codes, torch.rand(rows * width // NF4_BLOCK)


def nf4_dequantise(codes, scales):
    out = torch.empty(2 * len(codes), dtype=torch.bfloat16)
    kernels_4bit.dequantize_4bit_impl(codes, scales, NF4_BLOCK, "nf4", out.dtype, out)
    return out


def nf4_eager(codes, scales):
    values = NF4_VALUES[torch.stack((codes >> 4, codes & 15), dim=-1).int()]
    return (values.view(-1, NF4_BLOCK) * scales[:, None]).bfloat16().view(-1)


def int8_inputs(M, N, K):
    left, weight = (torch.randint(-128, 128, (rows, K), dtype=torch.int8) for rows in (M, N))
    return left, weight.t(), torch.rand(M, 1), torch.rand(1, N)


QUANTISED = (
    Case(
        "nf4_dequantise",
        sizes((5, 192), (2880, 2880)),
        nf4_inputs,
        nf4_dequantise,
        nf4_eager,
        0,
        0,
        traffic(2.5),
    ),
    Case(
        "int8_linear",
        sizes((40, 72, 96), (600, 2880, 1440)),
        int8_inputs,
        scaled_int8_mm_cuda,
        lambda a, b, rows, columns: torch._int_mm(a, b) * rows * columns,
        1e-6,
        0,
        matmul_flop,
    ),
)


# ---- FlagGems ------------------------------------------------------------------------------------


def linear_inputs(dtype):
    return lambda M, N, K: (
        torch.randn(M, K).to(dtype),
        (torch.randn(N, K) / math.sqrt(K)).to(dtype).t(),
    )


FLAG_GEMS = (
    Case(
        "skinny_linear",
        sizes((3, 100, 70), (7, 3000, 2560), (7, 200, 2560)),
        linear_inputs(torch.float32),
        flag_gems.mm,
        torch.mm,
        1e-4,
        1e-4,
        matmul_flop,
    ),
    Case(
        "linear_fp16",
        sizes((70, 100, 50), (777, 1111, 555)),
        linear_inputs(torch.float16),
        flag_gems.mm,
        matmul_widened,
        FP16_ERROR,
        1e-4,
        matmul_flop,
    ),
    Case(
        "matvec",
        sizes((70, 300), (3000, 3500)),
        lambda rows, width: (torch.randn(rows, width), torch.randn(width) / math.sqrt(width)),
        flag_gems.mv,
        torch.mv,
        1e-4,
        1e-4,
        traffic(4),
    ),
    Case(
        "column_sum",
        sizes((70, 300), (5000, 2100)),
        normal(torch.float32),
        lambda x: flag_gems.sum_dim(x, [0]),
        lambda x: x.sum(0),
        1e-4,
        1e-3,
        traffic(4),
    ),
    Case(
        "argmax",
        sizes((5, 777), (256, 50257)),
        normal(torch.float32),
        lambda x: flag_gems.argmax(x, 1),
        lambda x: x.argmax(1),
        0,
        0,
        traffic(4),
    ),
    Case(
        "max_pool",
        sizes((1, 3, 19, 19), (16, 64, 75, 75)),
        normal(torch.float32),
        lambda x: flag_gems.max_pool2d_with_indices(x, 3, 2, 1),
        lambda x: F.max_pool2d_with_indices(x, 3, 2, 1),
        0,
        0,
        traffic(7),
    ),
)

CASES = {case.name: case for case in (*LIGER, *FLA, *QUANTISED, *FLAG_GEMS)}
