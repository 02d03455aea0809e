"""Which block-scaled products the tensor cores make, and that they mean what the CPU's do."""

import re

import numpy as np
import pytest
import torch
import triton.language as tl

import tilewright
from matrix_kernels import CASES, ScaledMatmul
from matrix_sweep import simulate
from ptx_support import assemble, needs_ptxas
from test_dot_scaled import elements, product

pytestmark = pytest.mark.cpu_only

CHIPS = ["sm_100", "sm_121"]
FP4, FP8 = ("e2m1", "e2m1"), ("e4m3", "e5m2")


def kind_of(ptx):
    return "+".join(sorted(set(re.findall(r"kind::(\w+)\.block_scale", ptx))))


def multiply(kernel, *tensors, formats, packs=(True, True), **options):
    """Returns the kind of block-scaled instruction that it took, if any."""
    operands = [x if x is None else (x, tl.constexpr(tuple(x.shape))) for x in tensors]
    return kind_of(kernel[(1,)](*operands, formats, packs, **options).asm.get("ptx", ""))


def scales_of(rng, shape, dtype):
    """What the kernel receives, and its value."""
    if dtype is None:
        return None, np.ones(shape)
    if dtype.is_floating_point:
        values = torch.from_numpy(rng.choice([-3, -0.5, -0.0, 0, 0.25, 1.5, 2], shape))
        return values.to(dtype), values.numpy()
    powers = rng.integers(-3, 4, shape)
    return torch.from_numpy(powers + 127).byte().view(dtype), 2.0**powers


def check_product(
    kernel,
    formats,
    size=(128, 32, 128),
    group=32,
    dtypes=(torch.uint8, torch.uint8),
    packs=(True, True),
    batch=(),
    **options,
):
    rng, (M, N, K) = np.random.default_rng(0), size
    a, left = elements(rng, (*batch, M, K), formats[0], -1 if packs[0] else -2)
    b, right = elements(rng, (*batch, K, N), formats[1], -2 if packs[1] else -1)
    a_scales, a_factors = scales_of(rng, (*batch, M, K // group), dtypes[0])
    b_scales, b_factors = scales_of(rng, (*batch, N, K // group), dtypes[1])
    left = left * a_factors.repeat(group, -1)
    right = right * b_factors.repeat(group, -1).swapaxes(-1, -2)
    out = np.ones((*batch, M, N), np.float32)
    kind = multiply(kernel, out, a, a_scales, b, b_scales, formats=formats, packs=packs, **options)
    assert (abs(out - 1 - left @ right) <= 1e-6 * (1 + abs(left) @ abs(right))).all()
    return kind


E4M3 = torch.float8_e4m3fn
FORMS = {
    "fp8": ("mxf8f6f4", FP8, {}),
    "fp4 on the left": ("mxf8f6f4", ("e2m1", "e5m2"), {}),
    "fp4 on the right": ("mxf8f6f4", ("e4m3", "e2m1"), {"size": (128, 8, 32)}),
    "fp4": ("mxf4", FP4, {"dtypes": (torch.int8, torch.uint8)}),
    "signed scales": ("mxf4nvf4", FP4, {"group": 16, "dtypes": (E4M3, E4M3)}),
    "no left scales": ("mxf4nvf4", FP4, {"group": 16, "dtypes": (None, E4M3)}),
    "no scales": ("mxf8f6f4", FP8, {"dtypes": (None, None)}),
    "packed across the sum": ("mxf8f6f4", FP4, {"packs": (False, True)}),
    "padded": ("mxf4nvf4", FP4, {"size": (70, 6, 96), "group": 16, "dtypes": (E4M3, E4M3)}),
    "too shallow": ("", FP4, {"size": (128, 8, 32)}),
    "fp8 in groups of 16": ("", FP8, {"size": (128, 8, 32), "group": 16}),
    "two kinds of scale": ("", FP4, {"size": (128, 8, 64), "dtypes": (torch.uint8, E4M3)}),
    "checked": ("", FP8, {"size": (128, 8, 32), "check": True}),
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("kind", "formats", "settings"), FORMS.values(), ids=FORMS)
def test_each_form_takes_its_instruction(simulated, chip, kind, formats, settings):
    assert check_product(simulated(chip, product.fn), formats, **settings) == kind


@pytest.mark.parametrize(("chip", "kind"), [("sm_100", ""), ("sm_121", "mxf4nvf4")])
@pytest.mark.parametrize(("batch", "size"), [((), (4, 2, 64)), ((3,), (32, 16, 64))])
def test_only_mma_sync_takes_small_tiles_and_batches(simulated, chip, kind, batch, size):
    kernel = simulated(chip, product.fn)
    assert check_product(kernel, FP4, size, 16, (E4M3, E4M3), batch=batch) == kind


@pytest.mark.parametrize("chip", CHIPS)
def test_the_path_can_be_withheld(simulated, monkeypatch, chip):
    monkeypatch.setenv("TILEWRIGHT_PORTABLE", "block-scaling")
    assert check_product(simulated(chip, product.fn), FP8, (128, 8, 32)) == ""


def test_the_profiler_counts_what_it_does_on_the_cpu(simulated):
    counts = []
    for chip in ("", "sm_121"):
        with tilewright.profile() as profile:
            check_product(simulated(chip, product.fn), FP4, (16, 8, 64))
        counts += [(row.bytes, row.flops) for row in profile.rows]
    assert counts == 2 * counts[:1] and counts[0][1] >= 2 * 16 * 8 * 64


def squares(x, out):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    codes = tl.load(x + at).to(tl.float8e4nv)
    doubles = tl.full((32, 1), 128, tl.uint8)
    tl.store(out + at, tl.dot_scaled(codes, doubles, "e4m3", codes, None, "e4m3"))


def test_a_derivative_goes_through_the_plain_product(simulated):
    kernel = simulated("sm_121", squares)

    @tilewright.differentiable
    def square(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out)
        return out

    x = (torch.arange(1024.0).reshape(32, 32) % 3 - 1).requires_grad_()
    (got,), (want,) = (torch.autograd.grad(y.sum(), x) for y in (square(x), 2 * x @ x))
    assert torch.equal(got, want)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("dtype", "group", "codes", "values"),
    [
        (torch.uint8, 32, [0, 254, 255, 127], [2.0**-127, 2.0**127, np.nan, 1]),
        (E4M3, 16, [0x01, 0xFE, 0x7F, 0xFF], [2.0**-9, -448, np.nan, np.nan]),
    ],
)
def test_the_extreme_scales(simulated, chip, dtype, group, codes, values):
    a, b = np.zeros((128, 32), np.uint8), np.zeros((32, 8), np.uint8)
    a[:, 0] = b[0, :] = 2  # the number 1
    scales = torch.tensor(32 * codes).byte()[:, None].repeat(1, 64 // group).view(dtype)
    out = np.zeros((128, 8), np.float32)
    assert multiply(simulated(chip, product.fn), out, a, scales, b, None, formats=FP4)
    np.testing.assert_array_equal(out, np.tile(values, (8, 32)).T)


def chained_products(codes, scales, out, steps, FORM: tl.constexpr):
    """Every step has its own 128 lines of 128 terms. Each form is run twice, in an outer loop."""
    lines = tl.arange(0, 128)[:, None]
    at, scales_at = lines * 128 + tl.arange(0, 128)[None, :], lines * 4 + tl.arange(0, 4)[None, :]
    kept, kept_scales = tl.load(codes + at), tl.load(scales + scales_at)
    for run in range(2):
        total = tl.zeros((128, 128), tl.float32)
        other = tl.zeros((128, 128), tl.float32)
        for step in range(run, steps):
            x, s = tl.load(codes + step * 128 * 128 + at), tl.load(scales + step * 512 + scales_at)
            if FORM == "added":
                total += tl.dot_scaled(kept, kept_scales, "e4m3", x.T, s, "e4m3")
            elif FORM == "skipped":
                if step != 2:
                    total = tl.dot_scaled(kept, kept_scales, "e4m3", x.T, s, "e4m3", total)
            elif FORM == "beside another":
                total = tl.dot_scaled(kept, kept_scales, "e4m3", x.T, s, "e4m3", total)
                other = tl.dot_scaled(x, s, "e4m3", x.T, s, "e4m3", other)
            elif FORM == "before a plain one":
                total = tl.dot_scaled(kept, kept_scales, "e4m3", x.T, s, "e4m3", total)
                total = tl.dot(x, x.T, total)
            else:
                scores = tl.dot_scaled(kept, kept_scales, "e4m3", x.T, s, "e4m3")
                signs = tl.where(scores > 0, 1.0, -1.0).to(tl.float8e4nv)
                powers = (tl.max(scores.reshape(128, 4, 32), 2) > 99).to(tl.uint8) + 127
                total = tl.dot_scaled(signs, powers, "e4m3", x.T, s, "e4m3", total)
        tl.store(out + run * 128 * 128 + at, total + other)


@pytest.mark.big
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    "form", ["added", "skipped", "beside another", "before a plain one", "from another"]
)
def test_products_in_loops_match_the_cpus(simulated, chip, form):
    torch.manual_seed(0)
    codes = torch.randint(-3, 4, (6, 128, 128)).to(E4M3)
    scales = torch.randint(126, 129, (6, 128, 4)).byte()
    want, got = torch.zeros(2, 2, 128, 128)
    simulated("", chained_products)[(1,)](codes, scales, want, 6, form)
    compiled = simulated(chip, chained_products)[(1,)](codes, scales, got, 6, form, num_warps=8)
    assert kind_of(compiled.asm["ptx"]) == "mxf8f6f4"
    assert want.any() and torch.equal(got, want)


@pytest.mark.big
@pytest.mark.parametrize(
    ("tile", "kind"),
    [((128, 256, 512), "mxf4nvf4"), ((256, 256, 64), "")],
    ids=["with room for one trip's scales", "with no room for scales"],
)
def test_a_product_that_crowds_tensor_memory(tile, kind):
    case = ScaledMatmul(
        size=(*tile[:2], 3 * tile[2]),
        tile=tile,
        formats=FP4,
        group=16,
        has_negative_scales=True,
        warps=8,
        stages=2,
    )
    assert kind_of(simulate(case, 100)) == kind


@pytest.mark.parametrize(
    ("formats", "depth", "terms"),
    [(("e2m1", "e4m3"), 256, 768), (("e5m2", "e2m1"), 128, 160)],
    ids=["in whole boxes", "in rows that no map can describe"],
)
def test_the_copy_engine_spreads_fp4_beside_fp8(formats, depth, terms):
    case = ScaledMatmul(
        size=(128, 16, terms), tile=(128, 16, depth), formats=formats, access="host"
    )
    ptx = simulate(case, 100)
    assert kind_of(ptx) == "mxf8f6f4"
    assert "st.shared.v2" not in ptx


@needs_ptxas
@pytest.mark.big
@pytest.mark.parametrize("chip", [100, 103, 110, 120, 121])
@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("scaled")])
def test_ptxas_takes_each_kind(name, chip, tmp_path):
    ptx = simulate(CASES[name], chip)
    assert kind_of(ptx)
    assert "cp.async" in ptx
    assemble(ptx, tmp_path, f"sm_{chip}a")
