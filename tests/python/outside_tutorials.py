"""The kernels of Triton 3.5's tutorials 06, 08, 09 and 10, read from a checkout of Triton, compiled
for each chip that they support, assembled, and simulated at small sizes against references.

    python -m tilewright -m outside_tutorials CHECKOUT [--chips 90,100] [pattern ...]

Needs bench/ and tests/python/ in PYTHONPATH. Nothing of a tutorial runs but its kernels.
"""

import argparse
import ast
import fnmatch
import functools
import itertools
import math
import re
import types
from pathlib import Path

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from beside_triton import CHIPS, assemble, ptxas_notes
from matrix_kernels import DTYPES, small_integers
from simulated_launch import Interceptor, OwnLaunch
from simulator import TilewrightsSimulator, find_ptxas

# By what the tutorials ask of a chip.
WITH_FP8 = (89, 90, 100, 103, 120, 121)
WITH_TMA = (90, 100, 103, 120, 121)
WITH_SCALING = (100, 103, 120, 121)
WITH_TENSOR_MEMORY = (100, 103)
FAMILIES = r"\b(mma\.sync|wgmma|tcgen05|(?<=\.)block_scale|cp\.async\.(?:bulk|c[ag])|setmaxnreg)"
PROGRAMS = 3  # of a persistent kernel, so that each takes several tiles


@functools.cache
def read_kernels(path):
    """The file's kernels, without their autotuners."""
    functions = []
    for node in ast.parse(path.read_text()).body:
        for decorator in getattr(node, "decorator_list", ()):
            plain = getattr(decorator, "func", decorator)
            if ast.unparse(plain) == "triton.jit":
                node.decorator_list = [plain]
                functions.append(node)
    names = {"triton": triton, "tl": tl, "__name__": "tutorial"}
    exec(compile(ast.Module(functions, []), path, "exec"), names)
    return {node.name: names[node.name] for node in functions}


def simulated_kernels(path, chip, codes):
    """Launching one of these simulates it, and adds its PTX to `codes`."""

    def run(function, *call):
        launch = OwnLaunch(function, chip, *call)
        codes.append(launch.ptx)
        launch.run(TilewrightsSimulator())

    kernels = read_kernels(path).items()
    return types.SimpleNamespace(**{n: Interceptor(functools.partial(run, f)) for n, f in kernels})


def describe(tensor, *block):
    return TensorDescriptor.from_tensor(tensor, list(block))


def assert_exact(got, want):
    torch.testing.assert_close(got.double(), want.to(got.dtype).double(), rtol=0, atol=0)


# ---- 06: attention -------------------------------------------------------------------------------


def attention_reference(q, k, v, scale, causal):
    scores = q @ k.mT * scale
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores).triu(1).bool(), -math.inf)
    return scores.softmax(-1) @ v, scores.logsumexp(-1) / math.log(2)


def attention_forward(kernels, chip, dtype, dim, causal, specialise):
    """With fp8 the tutorial finds a head's values only if there is one head, and keeps them
    transposed."""
    is_fp8 = dtype == "e5m2"
    heads, length, scale, rows, columns = 1 if is_fp8 else 2, 256, 0.5, 128, 64
    q, k, v = (torch.randn(3, heads * length, dim) / 2).to(DTYPES[dtype])
    out, log_sums = torch.zeros_like(q), torch.zeros(heads, length)
    tensors = [q, k, v.T.contiguous() if is_fp8 else v, out]
    if chip in WITH_TMA and not (chip == 90 and specialise):
        of_values = (dim, columns) if is_fp8 else (columns, dim)
        blocks = [(rows, dim), (columns, dim), of_values, (rows, dim)]
        tensors = [describe(x, *block) for x, block in zip(tensors, blocks, strict=True)]
    limit = 168 if dim == 128 and not is_fp8 else 80
    kernels._attn_fwd[length // rows, heads](
        *(scale, log_sums, 1, heads, *tensors, length, dim, rows, columns, is_fp8),
        STAGE=3 if causal else 1,
        warp_specialize=specialise,
        IS_HOPPER=chip == 90,
        num_stages=2,
        maxnreg=limit if specialise and chip in WITH_TENSOR_MEMORY else None,
    )
    q, k, v, out = (x.double().view(heads, length, dim) for x in (q, k, v, out))
    want, want_log_sums = attention_reference(q, k, v, scale, causal)
    # The weights and the result are each rounded once.
    bound = torch.finfo(DTYPES[dtype]).eps * attention_reference(q, k, v.abs(), scale, causal)[0]
    assert ((out - want).abs() <= bound + 1e-4).all(), f"errs by {(out - want).abs().max()}"
    torch.testing.assert_close(log_sums.double(), want_log_sums, rtol=0, atol=1e-4)


def attention_backward(kernels, chip, dim):
    heads, length, scale = 2, 256, 0.5
    q, k, v, pull = (torch.randn(4, 1, heads, length, dim) / 2).half()
    leaves = [x.double().requires_grad_() for x in (q, k, v)]
    out, log_sums = attention_reference(*leaves, scale, causal=True)
    wanted = torch.autograd.grad(out, leaves, pull.double())
    delta, gradients = torch.zeros(heads, length), torch.zeros(3, *q.shape).half()
    kernels._attn_bwd_preprocess[length // 128, heads](
        out.detach().half(), pull, delta, 1, heads, length, BLOCK_M=128, HEAD_DIM=dim
    )
    kernels._attn_bwd[length // 128, 1, heads](
        *(q, k * (scale / math.log(2)), v, scale, pull, *gradients, log_sums.detach().float()),
        *(delta, *q.stride(), heads, length, 32, 128, 128, 32, 2, dim),
        num_stages=5,
    )
    for got, want in zip(gradients, wanted, strict=True):
        torch.testing.assert_close(got.double(), want, rtol=0, atol=1e-2)  # the tutorial's own


# ---- 08: grouped matmul --------------------------------------------------------------------------


def factor(rows, columns, dtype):
    return small_integers(rows, columns, DTYPES[dtype], padded=False)


def grouped(kernels, chip, dtype, described):
    sizes = [(256, 128, 320), (128, 256, 64), (128, 128, 128)]
    a = [factor(m, k, dtype) for m, _, k in sizes]
    b = [factor(n, k, dtype) if described else factor(k, n, dtype) for _, n, k in sizes]
    c = [factor(m, n, dtype) for m, n, _ in sizes]
    addresses = [torch.tensor([x.data_ptr() for x in group]) for group in (a, b, c)]
    strides = [[x.stride(0) for x in trio] for trio in zip(a, b, c, strict=True)]
    tables = [torch.tensor(table, dtype=torch.int32) for table in (sizes, strides)]
    arguments = (*addresses, *tables, len(sizes), PROGRAMS, 128, 128, 64)
    if described:
        kernels.grouped_matmul_tma_kernel[PROGRAMS,](*arguments, FP8=dtype == "e4m3")
    else:
        kernels.grouped_matmul_kernel[PROGRAMS,](*arguments)
    for left, right, got in zip(a, b, c, strict=True):
        assert_exact(got, left.double() @ (right.T if described else right).double())


# ---- 09: persistent matmul -----------------------------------------------------------------------


def persistent(kernels, chip, kernel, dtype, specialise=False, subtile=False):
    (M, N, K), (BM, BN, BK) = (368, 240, 304), (128, 128, 64)
    a, b, c = factor(M, K, dtype), factor(N, K, dtype), factor(M, N, dtype)
    options = {"BLOCK_SIZE_M": BM, "BLOCK_SIZE_N": BN, "BLOCK_SIZE_K": BK, "GROUP_SIZE_M": 8}
    programs = triton.cdiv(M, BM) * triton.cdiv(N, BN)
    arguments = [a, b, c, M, N, K]
    if "persistent" in kernel:
        programs = options["NUM_SMS"] = PROGRAMS
    if "tma" in kernel:
        width = BN // 2 if subtile else BN
        arguments[:3] = describe(a, BM, BK), describe(b, BN, BK), describe(c, BM, width)
        options |= {"FP8_OUTPUT": dtype == "e4m3", "WARP_SPECIALIZE": specialise}
    elif "descriptor" in kernel:
        options |= {"FLATTEN": not (specialise and chip == 90), "WARP_SPECIALIZE": specialise}
    else:
        arguments += [*a.stride(), *b.T.stride(), *c.stride()]
    if kernel in ("_tma_persistent", "_descriptor_persistent"):
        options["EPILOGUE_SUBTILE"] = subtile
    getattr(kernels, f"matmul_kernel{kernel}")[programs,](*arguments, **options)
    assert_exact(c, a.double() @ b.double().T)


# ---- 10: block-scaled matmul ---------------------------------------------------------------------

FP4_VALUES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def scaled_operand(lines, depth, is_fp4, group, block):
    """Descriptors of the elements and of their scales, and the values that they stand for."""
    codes = torch.randint(16, (lines, depth))
    if is_fp4:
        elements = (codes[:, 0::2] | codes[:, 1::2] << 4).to(torch.uint8)
    else:
        elements = FP4_VALUES[codes].to(torch.float8_e4m3fn)
    exponents = torch.randint(-1, 2, (lines, depth // group))
    scales = (2.0**exponents).to(torch.float8_e4m3fn) if group == 16 else (exponents + 127).byte()
    # Each 512 bytes hold four scales of 128 lines, and lines that are 32 apart lie together.
    tiles = scales.view(lines // 128, 4, 32, -1, 4).permute(0, 3, 2, 1, 4)
    tiles = tiles.reshape(1, lines // 128, -1, 2, 256)
    return (
        describe(elements, block[0], block[1] // (1 + is_fp4)),
        describe(tiles, 1, block[0] // 128, block[1] // group // 4, 2, 256),
        (FP4_VALUES[codes] * 2.0 ** exponents.repeat_interleave(group, 1)).double(),
    )


def block_scaled(kernels, chip, kind):
    """The tutorial's tile needs the shared memory of a chip with tensor memory."""
    M, N, K = 256, 256, 1280
    BM, BN, BK = 128, 256 if chip in WITH_TENSOR_MEMORY else 128, 256 if "fp4" in kind else 128
    group, a_is_fp4, b_is_fp4 = 16 if kind == "nvfp4" else 32, "fp4" in kind, kind != "mxfp8"
    *a, a_values = scaled_operand(M, K, a_is_fp4, group, (BM, BK))
    *b, b_values = scaled_operand(N, K, b_is_fp4, group, (BN, BK))
    c = torch.zeros(M, N).half()
    kernels.block_scaled_matmul_kernel[M // BM * (N // BN),](
        *(*a, *b, describe(c, BM, BN), M, N, K, 1, 1 + a_is_fp4, 1 + b_is_fp4, group),
        *(BM, BN, BK, BM // 128, BN // 128, BK // group // 4, 4),
    )
    assert_exact(c, a_values @ b_values.T)


# ---- the cases -----------------------------------------------------------------------------------

BOTH = (False, True)
HALF_AND_FP8 = ("f16", "e4m3")
# The tutorial, the launcher, the chips, and the values of each of its parameters.
FAMILIES_OF_CASES = [
    ("06", attention_forward, CHIPS, ["f16", "e5m2"], [64, 128], BOTH, [False]),
    ("06", attention_forward, WITH_TMA, ["f16", "e5m2"], [64, 128], BOTH, [True]),
    ("06", attention_backward, CHIPS, [64, 128]),
    ("08", grouped, CHIPS, ["f16"], [False]),
    ("08", grouped, WITH_TMA, HALF_AND_FP8, [True]),
    ("09", persistent, CHIPS, ["", "_persistent"], ["f16"]),
    ("09", persistent, WITH_FP8, ["", "_persistent"], ["e4m3"]),
    ("09", persistent, WITH_TMA, ["_tma"], HALF_AND_FP8, BOTH),
    ("09", persistent, WITH_TMA, ["_tma_persistent"], HALF_AND_FP8, BOTH, BOTH),
    ("09", persistent, WITH_TMA, ["_descriptor_persistent"], HALF_AND_FP8, BOTH, BOTH),
    ("10", block_scaled, WITH_SCALING, ["nvfp4", "mxfp4", "mxfp8", "mixed"]),
]


def cases(wanted_chips):
    for number, launcher, chips, *axes in FAMILIES_OF_CASES:
        parameters = launcher.__code__.co_varnames[2:]
        for chip, *values in itertools.product([c for c in chips if c in wanted_chips], *axes):
            pairs = zip(parameters, values, strict=False)
            words = [name if value is True else str(value) for name, value in pairs if value]
            yield (
                " ".join([number, f"sm_{chip}", launcher.__name__, *words]),
                launcher,
                chip,
                values,
            )


def run_case(path, launcher, chip, values, ptxas):
    """Returns what the code uses and what ptxas says of it."""
    codes = []
    torch.manual_seed(0)
    launcher(simulated_kernels(path, chip, codes), chip, *values)
    remarks = sorted({family for ptx in codes for family in re.findall(FAMILIES, ptx)})
    for cubin, log in (assemble(ptxas, ptx) for ptx in codes if ptxas):
        remarks += re.findall(r"[1-9]\d* bytes spill stores", log)
        remarks += {ptxas_notes(cubin, log)} - {"-"}
    return ", ".join(remarks)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--chips", type=lambda text: list(map(int, text.split(","))), default=CHIPS)
    parser.add_argument("--no-ptxas", action="store_true", help="only simulate, which is quicker")
    parser.add_argument("patterns", nargs="*", metavar="pattern", help='such as "09*e4m3*"')
    options = parser.parse_intermixed_args()
    ptxas = None if options.no_ptxas else find_ptxas() or parser.error("there is no ptxas")
    outcomes = []
    for name, launcher, chip, values in cases(options.chips):
        if not any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns or "*"):
            continue
        path = next(options.checkout.glob(f"python/tutorials/{name[:2]}-*.py"), None)
        if not path:
            parser.error(f"{options.checkout} has no tutorial {name[:2]} in python/tutorials")
        try:
            print(f"ok    {name}: {run_case(path, launcher, chip, values, ptxas)}", flush=True)
            outcomes.append(True)
        except (Exception, SystemExit) as error:
            print(f"FAIL  {name}: {type(error).__name__}: {error}", flush=True)
            outcomes.append(False)
    print(f"{sum(outcomes)} of {len(outcomes)} cases passed in the simulator.")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
