"""Matmul and attention in every form that a GPU's matrix and copy engines care about: the dtype,
tile, transposes, stages and warps, and whether tiles come by pointers or by tensor descriptors.

Each case makes its inputs, launches, and checks the result. It runs under any `triton`.
"""

import dataclasses

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "tf32": torch.float32,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "i8": torch.int8,
}
# By pointers, by descriptors made on the host, or by descriptors made in the kernel.
ACCESSES = ("pointers", "host", "device")
# The value of each code of four bits.
E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6)


@triton.jit
def open_matrix(
    x, rows, columns, stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr, ACCESS: tl.constexpr
):
    if ACCESS == "device":
        return tl.make_tensor_descriptor(x, [rows, columns], [stride, 1], [ROWS, COLUMNS])
    else:
        return x


@triton.jit
def locate(x, rows, columns, stride, row, column, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i = row + tl.arange(0, ROWS)[:, None]
    j = column + tl.arange(0, COLUMNS)[None, :]
    return x + i * stride + j, (i < rows) & (j < columns)


@triton.jit
def load_tile(
    x,
    rows,
    columns,
    stride,
    row,
    column,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    ACCESS: tl.constexpr,
):
    if ACCESS == "pointers":
        pointers, inside = locate(x, rows, columns, stride, row, column, ROWS, COLUMNS)
        return tl.load(pointers, inside, other=0.0)
    else:
        return x.load([row, column])


@triton.jit
def store_tile(x, rows, columns, stride, row, column, tile, ACCESS: tl.constexpr):
    if ACCESS == "pointers":
        pointers, inside = locate(
            x, rows, columns, stride, row, column, tile.shape[0], tile.shape[1]
        )
        tl.store(pointers, tile, inside)
    else:
        x.store([row, column], tile.to(x.dtype))


@triton.jit
def product_kernel(
    a,
    b,
    c,
    M,
    N,
    K,
    a_stride,
    b_stride,
    c_stride,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    A_TRANSPOSED: tl.constexpr,
    B_TRANSPOSED: tl.constexpr,
    SUM: tl.constexpr,
    ACCESS: tl.constexpr,
    SPECIALISE: tl.constexpr,
):
    m = tl.program_id(0) * BM
    n = tl.program_id(1) * BN
    if A_TRANSPOSED:
        left = open_matrix(a, K, M, a_stride, BK, BM, ACCESS)
    else:
        left = open_matrix(a, M, K, a_stride, BM, BK, ACCESS)
    if B_TRANSPOSED:
        right = open_matrix(b, N, K, b_stride, BN, BK, ACCESS)
    else:
        right = open_matrix(b, K, N, b_stride, BK, BN, ACCESS)
    result = open_matrix(c, M, N, c_stride, BM, BN, ACCESS)
    total = tl.zeros((BM, BN), SUM)
    for step in tl.range(tl.cdiv(K, BK), warp_specialize=SPECIALISE):
        k = step * BK
        if A_TRANSPOSED:
            x = load_tile(left, K, M, a_stride, k, m, BK, BM, ACCESS).T
        else:
            x = load_tile(left, M, K, a_stride, m, k, BM, BK, ACCESS)
        if B_TRANSPOSED:
            y = load_tile(right, N, K, b_stride, n, k, BN, BK, ACCESS).T
        else:
            y = load_tile(right, K, N, b_stride, k, n, BK, BN, ACCESS)
        total = tl.dot(x, y, total, input_precision="tf32", out_dtype=SUM)
    store_tile(result, M, N, c_stride, m, n, total, ACCESS)


@triton.jit
def load_scales(
    x, lines, count, line, first, LINES: tl.constexpr, COUNT: tl.constexpr, TILED: tl.constexpr
):
    if TILED:
        tiles = x.load([0, line // 128, first // 4, 0, 0])
        tiles = tiles.reshape(LINES // 128, COUNT // 4, 32, 4, 4)
        return tiles.trans(0, 3, 2, 1, 4).reshape(LINES, COUNT)
    else:
        return load_tile(x, lines, count, count, line, first, LINES, COUNT, "pointers")


@triton.jit
def scaled_product_kernel(
    a,
    a_scales,
    b,
    b_scales,
    c,
    M,
    N,
    a_bytes,
    b_bytes,
    scale_count,
    a_stride,
    b_stride,
    c_stride,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    A_FORMAT: tl.constexpr,
    B_FORMAT: tl.constexpr,
    GROUP: tl.constexpr,
    B_TRANSPOSED: tl.constexpr,
    TILED: tl.constexpr,
    ACCESS: tl.constexpr,
    SPECIALISE: tl.constexpr,
):
    AK: tl.constexpr = BK // 2 if A_FORMAT == "e2m1" else BK
    KB: tl.constexpr = BK // 2 if B_FORMAT == "e2m1" else BK
    COUNT: tl.constexpr = BK // GROUP
    m = tl.program_id(0) * BM
    n = tl.program_id(1) * BN
    left = open_matrix(a, M, a_bytes, a_stride, BM, AK, ACCESS)
    if B_TRANSPOSED:
        right = open_matrix(b, N, b_bytes, b_stride, BN, KB, ACCESS)
    else:
        right = open_matrix(b, b_bytes, N, b_stride, KB, BN, ACCESS)
    result = open_matrix(c, M, N, c_stride, BM, BN, ACCESS)
    total = tl.zeros((BM, BN), tl.float32)
    for step in tl.range(tl.cdiv(scale_count, COUNT), warp_specialize=SPECIALISE):
        x = load_tile(left, M, a_bytes, a_stride, m, step * AK, BM, AK, ACCESS)
        if B_TRANSPOSED:
            y = load_tile(right, N, b_bytes, b_stride, n, step * KB, BN, KB, ACCESS).T
        else:
            y = load_tile(right, b_bytes, N, b_stride, step * KB, n, KB, BN, ACCESS)
        x_scales = load_scales(a_scales, M, scale_count, m, step * COUNT, BM, COUNT, TILED)
        y_scales = load_scales(b_scales, N, scale_count, n, step * COUNT, BN, COUNT, TILED)
        total = tl.dot_scaled(x, x_scales, A_FORMAT, y, y_scales, B_FORMAT, total)
    store_tile(result, M, N, c_stride, m, n, total, ACCESS)


@triton.jit
def causal_attention_kernel(
    q,
    k,
    v,
    out,
    length,
    scale,
    DIM: tl.constexpr,
    BQ: tl.constexpr,
    BKV: tl.constexpr,
    ACCESS: tl.constexpr,
    SPECIALISE: tl.constexpr,
):
    first = tl.program_id(0) * BQ
    queries = open_matrix(q, length, DIM, DIM, BQ, DIM, ACCESS)
    keys = open_matrix(k, length, DIM, DIM, BKV, DIM, ACCESS)
    values = open_matrix(v, length, DIM, DIM, BKV, DIM, ACCESS)
    result = open_matrix(out, length, DIM, DIM, BQ, DIM, ACCESS)
    query = load_tile(queries, length, DIM, DIM, first, 0, BQ, DIM, ACCESS)
    rows = first + tl.arange(0, BQ)
    top = tl.full((BQ,), float("-inf"), tl.float32)
    mass = tl.zeros((BQ,), tl.float32)
    total = tl.zeros((BQ, DIM), tl.float32)
    for start in tl.range(0, tl.minimum(first + BQ, length), BKV, warp_specialize=SPECIALISE):
        key = load_tile(keys, length, DIM, DIM, start, 0, BKV, DIM, ACCESS)
        score = tl.dot(query, key.T, input_precision="tf32") * scale
        is_visible = rows[:, None] >= start + tl.arange(0, BKV)[None, :]
        score = tl.where(is_visible, score, float("-inf"))
        new_top = tl.maximum(top, tl.max(score, 1))
        weight = tl.exp2(score - new_top[:, None])
        decay = tl.exp2(top - new_top)
        mass = mass * decay + tl.sum(weight, 1)
        value = load_tile(values, length, DIM, DIM, start, 0, BKV, DIM, ACCESS)
        total = tl.dot(
            weight.to(value.dtype), value, total * decay[:, None], input_precision="tf32"
        )
        top = new_top
    store_tile(result, length, DIM, DIM, first, 0, total / mass[:, None], ACCESS)


def small_integers(rows, columns, dtype, padded):
    """Every dtype holds these, and every matrix unit multiplies and sums them exactly. With
    `padded` each row starts at a multiple of 16 bytes, as a descriptor needs."""
    stride = triton.cdiv(columns, 16) * 16 if padded else columns
    return torch.randint(-3, 4, (rows, stride)).to(dtype)[:, :columns]


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatrixCase:
    dtype: str = "f16"
    access: str = "pointers"
    warps: int = 4
    stages: int = 3
    specialise: bool = False
    ctas: int = 1

    def make(self, seed=0):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return self.inputs()

    def argument(self, tensor, *block):
        if self.access == "host":
            return TensorDescriptor.from_tensor(tensor, list(block))
        return tensor

    def options(self):
        return {
            "ACCESS": self.access,
            "SPECIALISE": self.specialise,
            "num_warps": self.warps,
            "num_stages": self.stages,
            "num_ctas": self.ctas,
        }

    def result_dtype(self):
        wider = {"e4m3": torch.float16, "e5m2": torch.float16, "i8": torch.int32}
        return wider.get(self.dtype, DTYPES[self.dtype])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Matmul(MatrixCase):
    size: tuple[int, int, int] = (256, 128, 512)  # M, N, K
    tile: tuple[int, int, int] = (128, 128, 64)
    a_transposed: bool = False  # in memory
    b_transposed: bool = False

    def inputs(self):
        M, N, K = self.size
        shapes = [(K, M) if self.a_transposed else (M, K), (N, K) if self.b_transposed else (K, N)]
        padded = self.access != "pointers"
        return tuple(small_integers(*shape, DTYPES[self.dtype], padded) for shape in shapes)

    def launch(self, a, b, c=None):
        (M, N, K), (BM, BN, BK) = self.size, self.tile
        if c is None:
            c = small_integers(M, N, self.result_dtype(), self.access != "pointers")
        product_kernel[(triton.cdiv(M, BM), triton.cdiv(N, BN))](
            self.argument(a, *((BK, BM) if self.a_transposed else (BM, BK))),
            self.argument(b, *((BN, BK) if self.b_transposed else (BK, BN))),
            self.argument(c, BM, BN),
            *(M, N, K, a.stride(0), b.stride(0), c.stride(0)),
            BM=BM,
            BN=BN,
            BK=BK,
            A_TRANSPOSED=self.a_transposed,
            B_TRANSPOSED=self.b_transposed,
            SUM=tl.int32 if self.dtype == "i8" else tl.float32,
            **self.options(),
        )
        return c

    def check(self, inputs, got):
        a, b = (x.double() for x in inputs)
        want = (a.T if self.a_transposed else a) @ (b.T if self.b_transposed else b)
        torch.testing.assert_close(got, want.to(got.dtype), rtol=0, atol=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScaledMatmul(MatrixCase):
    """`dtype` is that of the result. Every sum is exact in float32."""

    size: tuple[int, int, int] = (256, 128, 2048)
    tile: tuple[int, int, int] = (128, 128, 128)
    formats: tuple[str, str] = ("e4m3", "e4m3")
    group: int = 32  # terms for each scale, which is e8m0; or 16, and e4m3
    b_transposed: bool = True
    has_negative_scales: bool = False
    holds_bytes: bool = False  # fp8 comes as uint8

    def has_tiled_scales(self):
        """Each 512 bytes then hold four scales of 128 lines, and come by a descriptor. It has a
        leading axis of 1, without which Triton 3.5.1 copies the wrong scales."""
        BM, BN, BK = self.tile
        return self.access == "host" and min(BM, BN) >= 128 and BK >= 4 * self.group

    def factor(self, lines, format):
        """Its codes, its scales and its values, with a row for each line."""
        depth = self.size[2]
        codes = torch.randint(len(E2M1), (lines, depth))
        values = torch.tensor(E2M1)[codes]
        if format == "e2m1":
            codes = (codes[:, 0::2] | codes[:, 1::2] << 4).byte()
        else:
            codes = values.to(DTYPES[format])
            codes = codes.view(torch.uint8) if self.holds_bytes else codes
        exponents = torch.randint(-1, 2, (lines, depth // self.group))
        factors = 2.0**exponents
        if self.has_negative_scales:
            factors[torch.rand(factors.shape) < 0.01] *= -1
        scales = factors.to(DTYPES["e4m3"]) if self.group == 16 else (exponents + 127).byte()
        return codes, scales, values * factors.repeat_interleave(self.group, 1)

    def inputs(self):
        (M, N, _), (left, right) = self.size, self.formats
        return (*self.factor(M, left), *self.factor(N, right))

    def codes_argument(self, codes, *block):
        """Returns the argument and its stride."""
        stride = codes.shape[1] if self.access == "pointers" else -(-codes.shape[1] // 16) * 16
        rows = codes.new_empty(len(codes), stride)[:, : codes.shape[1]]
        return self.argument(rows.copy_(codes), *block), stride

    def scales_argument(self, scales, lines):
        if not self.has_tiled_scales():
            return scales
        height, count = scales.shape
        padded = torch.nn.functional.pad(
            scales.view(torch.uint8), (0, -count % 4, 0, -height % 128)
        )
        tiles = padded.view(len(padded) // 128, 4, 32, -1, 4).permute(0, 3, 2, 1, 4)
        tiles = tiles.reshape(1, len(tiles), -1, 2, 256).view(scales.dtype)
        return self.argument(tiles, 1, lines // 128, self.tile[2] // self.group // 4, 2, 256)

    def launch(self, a, a_scales, a_values, b, b_scales, b_values):
        (M, N, K), (BM, BN, BK) = self.size, self.tile
        c = small_integers(M, N, self.result_dtype(), self.access != "pointers")
        AK, KB = (BK // 2 if format == "e2m1" else BK for format in self.formats)
        left, a_stride = self.codes_argument(a, BM, AK)
        right, b_stride = (
            self.codes_argument(b, BN, KB)
            if self.b_transposed
            else self.codes_argument(b.T, KB, BN)
        )
        scaled_product_kernel[(triton.cdiv(M, BM), triton.cdiv(N, BN))](
            *(left, self.scales_argument(a_scales, BM), right, self.scales_argument(b_scales, BN)),
            self.argument(c, BM, BN),
            *(M, N, a.shape[1], b.shape[1], K // self.group, a_stride, b_stride, c.stride(0)),
            BM=BM,
            BN=BN,
            BK=BK,
            A_FORMAT=self.formats[0],
            B_FORMAT=self.formats[1],
            GROUP=self.group,
            B_TRANSPOSED=self.b_transposed,
            TILED=self.has_tiled_scales(),
            **self.options(),
        )
        return c

    def check(self, inputs, got):
        _, _, a, _, _, b = inputs
        torch.testing.assert_close(got, (a.double() @ b.double().T).to(got.dtype), rtol=0, atol=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Attention(MatrixCase):
    length: int = 512
    dim: int = 64
    tile: tuple[int, int] = (128, 64)  # queries, keys

    def inputs(self):
        return tuple(
            small_integers(self.length, self.dim, DTYPES[self.dtype], False) for _ in range(3)
        )

    def scale(self):
        """In powers of two. It gives the scores a deviation of 1."""
        return self.dim**-0.5 / 4

    def launch(self, q, k, v):
        BQ, BKV = self.tile
        out = torch.full(q.shape, torch.nan, dtype=self.result_dtype())
        causal_attention_kernel[(triton.cdiv(self.length, BQ),)](
            self.argument(q, BQ, self.dim),
            self.argument(k, BKV, self.dim),
            self.argument(v, BKV, self.dim),
            self.argument(out, BQ, self.dim),
            *(self.length, self.scale()),
            DIM=self.dim,
            BQ=BQ,
            BKV=BKV,
            **self.options(),
        )
        return out

    def check(self, inputs, got):
        """The scores are exact, so the errors are the rounding of weights and of the result."""
        q, k, v = (x.double() for x in inputs)
        weights = (q @ k.T * self.scale()).exp2().tril()
        weights /= weights.amax(1, keepdim=True)
        mass = weights.sum(1, keepdim=True)
        want = weights @ v / mass
        narrow = torch.finfo(DTYPES[self.dtype])
        relative = 2**-10 if self.dtype == "tf32" else narrow.eps / 2
        errors = (weights * relative).clamp(min=narrow.smallest_normal * narrow.eps / 2).tril()
        bound = errors @ v.abs() / mass + want.abs() * torch.finfo(got.dtype).eps + 1e-5
        wrong = ~((got.double() - want).abs() <= bound)
        assert not wrong.any(), f"{wrong.sum()} wrong results, first at {wrong.nonzero()[0]}"


def typical_matmul(dtype, access, **changes):
    """128 bytes deep. Only 16-bit types reach every matrix unit with either axis contiguous."""
    size = DTYPES[dtype].itemsize
    return Matmul(
        dtype=dtype,
        access=access,
        size=(256, 128, 1024 // size),
        tile=(128, 128, 128 // size),
        b_transposed=size != 2 or access != "pointers",
        **changes,
    )


SCALED_KINDS = {
    "mxfp8": {},
    "mixed": {"formats": ("e4m3", "e2m1")},
    "mxfp4": {"formats": ("e2m1", "e2m1"), "tile": (128, 128, 256)},
    "nvfp4": {"formats": ("e2m1", "e2m1"), "tile": (128, 128, 256), "group": 16},
}

CASES = {
    **{
        f"matmul_{t}_pointers": typical_matmul(t, "pointers") for t in ("f16", "tf32", "e4m3", "i8")
    },
    **{
        f"matmul_{t}_host": typical_matmul(t, "host") for t in ("f16", "bf16", "tf32", "e4m3", "i8")
    },
    "matmul_f16_device": typical_matmul("f16", "device"),
    "matmul_f16_specialised": typical_matmul("f16", "host", specialise=True),
    "matmul_f16_device_specialised": typical_matmul("f16", "device", specialise=True),
    **{
        f"scaled_{kind}_{access}": ScaledMatmul(access=access, **settings)
        for kind, settings in SCALED_KINDS.items()
        for access in ("pointers", "host")
    },
    "scaled_mxfp8_specialised": ScaledMatmul(access="host", specialise=True),
    **{f"attention_{t}_pointers": Attention(dtype=t) for t in ("f16", "bf16")},
    **{f"attention_{t}_host": Attention(dtype=t, access="host") for t in ("f16", "e5m2")},
    "attention_f16_device": Attention(access="device"),
    "attention_f16_specialised": Attention(access="host", specialise=True),
    "attention_f16_device_specialised": Attention(access="device", specialise=True),
}
