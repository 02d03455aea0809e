"""What libraries ask of the runtime: hooks, knobs, the variants in memory, and explanations."""

import collections
import os
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton import knobs
from triton.runtime.cache import FileCacheManager, get_cache_manager
from triton.runtime.jit import mangle_type
from triton.tools.tensor_descriptor import TensorDescriptor

SCALE = tl.constexpr(2)
Pair = collections.namedtuple("Pair", "first second")


def _scale(out_ptr, x_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(out_ptr + offsets, SCALE * tl.load(x_ptr + offsets), mask=offsets < n.to(tl.int64))


@triton.jit
def count_programs(out_ptr, n, A: tl.constexpr = 10):
    tl.store(out_ptr, tl.num_programs(0))


@triton.jit
def halve(x):
    return x / 2


@pytest.fixture
def scale():
    return triton.jit(_scale)


@pytest.fixture
def out():
    return np.zeros(8, np.float32)


@pytest.fixture
def x():
    return np.arange(1, 9, dtype=np.float32)


@pytest.fixture(autouse=True)
def own_knobs():
    with knobs.runtime.scope(), knobs.language.scope(), knobs.compilation.scope():
        yield


def variants(kernel):
    return kernel.device_caches[0][0]


@pytest.mark.cpu_only
def test_a_launched_kernel_knows_its_signature_and_options(scale, out, x):
    narrow = scale[(1,)](out, x, 1, 8, num_warps=2, num_stages=0)
    plain = scale[(1,)](out, x, 1, 8)
    assert (narrow.metadata.num_warps, narrow.metadata.num_stages) == (2, 0)
    assert (plain.metadata.num_warps, plain.metadata.debug) == (4, False)
    assert plain.hash == narrow.hash
    assert scale[(1,)](out, x, 1, 8, num_stages=0, num_warps=2) is narrow
    assert [*plain.src.signature.values()] == ["*fp32", "*fp32", "constexpr", "constexpr"]
    assert plain.src.constants == {(2,): 1, (3,): 8}
    assert scale[(1,)](out, x, 1, 8, debug=True).metadata.debug


@pytest.mark.parametrize("constants", [(), (8,)])
@pytest.mark.parametrize("n", [1, 5])
def test_a_launched_kernel_relaunches_even_after_pickling(scale, out, x, n, constants):
    compiled = scale.run(x.copy(), x, n, BLOCK=8, grid=(1,), warmup=False)
    for kernel in (compiled, pickle.loads(pickle.dumps(compiled))):
        out[:] = 0
        kernel[(1, 1, 1)](out, x, n, *constants)
        np.testing.assert_array_equal(out, np.where(x <= n, 2 * x, 0))


def test_device_caches_lists_and_forgets_variants(scale, out, x):
    assert len(variants(scale)) == 0
    launched = [scale[(1,)](out, x, n, 8) for n in (1, 5, 6)]
    assert [*variants(scale).values()] == launched[:2]
    variants(scale).clear()
    assert len(variants(scale)) == len(scale.device_caches) == 0
    launched[1][(1,)](out, x, 8)
    assert out[7] == 16


def test_jit_hooks_bracket_each_new_variant(scale, out, x):
    calls = []
    knobs.runtime.jit_cache_hook = lambda **given: calls.append((len(variants(scale)), given))
    knobs.runtime.jit_post_compile_hook = knobs.runtime.jit_cache_hook
    for n in (5, 6):
        scale[(1,)](out, x, n, 8, num_warps=1)
    assert [count for count, _ in calls] == [0, 1]
    given = calls[0][1]
    assert given["key"] in variants(scale)
    assert given["fn"].jit_function is scale
    assert given["compile"]["num_warps"] == 1
    assert given["compile"]["signature"]["n"] == "i32"
    assert out[5] == 12


def test_jit_cache_hook_can_refuse(scale, out, x):
    knobs.runtime.jit_cache_hook = lambda **_: True
    assert scale[(1,)](out, x, 8, 8) is None
    assert not out.any()


def test_preload_gives_the_variant_that_the_launch_finds(out):
    @triton.jit
    def kernel(out_ptr, pair, one, F: tl.constexpr, G: tl.constexpr, T: tl.constexpr):
        tl.store(out_ptr, G(F(pair.first + pair.second[0] + one).to(T)))

    saved = []
    knobs.runtime.jit_cache_hook = lambda compile, **_: saved.append(compile["specialization_data"])
    arguments = (out, Pair(-9.0, (tl.constexpr(2),)), 1, halve, tl.abs, tl.int32)
    kernel.warmup(*arguments, grid=(1,), num_warps=8)
    kernel.device_caches.clear()
    preloaded = kernel.preload(saved[0])
    assert kernel[(1,)](*arguments, num_warps=8) is preloaded
    assert out[0] == 3
    with pytest.raises(RuntimeError, match=r"is for .*kernel, not for .*halve"):
        halve.preload(saved[0])
    with pytest.raises(RuntimeError, match="later Tilewright"):
        kernel.preload(saved[0].replace('"format": 1', '"format": 2'))


def test_load_hooks_see_each_variant_once(scale, out, x):
    hashes = []
    knobs.runtime.kernel_load_end_hook = lambda module, function, name, _, hash: hashes.append(hash)
    assert hashes == [scale[(1,)](out, x, n, 8).hash for n in (5, 6)][:1]


def test_launches_return_to_c_once_no_hook_is_set(out, x):
    class Counting(triton.JITFunction):
        detours = 0

        def _run_with_hooks(self, *args, **kwargs):
            self.detours += 1
            return super()._run_with_hooks(*args, **kwargs)

    kernel, seen = Counting(_scale), []

    def detours_in_three_launches():
        kernel.detours = 0
        for _ in range(3):
            kernel[(1,)](out, x, 8, 8)
        return kernel.detours

    knobs.runtime.launch_enter_hook.add(seen.append)
    assert detours_in_three_launches() == len(seen) == 3
    knobs.runtime.launch_enter_hook.remove(seen.append)
    assert detours_in_three_launches() == 1
    with knobs.runtime.scope(), knobs.language.scope():
        knobs.runtime.debug = True
        knobs.language.default_fp_fusion = False
        assert detours_in_three_launches() == 1
        metadata = kernel[(1,)](out, x, 8, 8).metadata
        assert (metadata.debug, metadata.enable_fp_fusion) == (True, False)
    metadata = kernel[(1,)](out, x, 8, 8).metadata
    assert (metadata.debug, metadata.enable_fp_fusion) == (False, True)


def test_fusion_can_be_forced_off(scale, out, x):
    knobs.language.force_disable_fp_fusion = True
    launched = scale[(1,)](out, x, 8, 8, enable_fp_fusion=True)
    assert not launched.metadata.enable_fp_fusion
    assert triton.compile(launched.src, options={"enable_fp_fusion": True}).hash == launched.hash


def test_async_warmup(scale, out, x):
    with ThreadPoolExecutor(2) as pool, triton.AsyncCompileMode(pool):
        pending = [scale.warmup(out, x, 8, block, grid=(1,)) for block in (4, 8, 8)]
        assert isinstance(pending[0], triton.FutureKernel)
        assert scale[(1,)](out, x, 8, 8) is pending[1].result()
    assert len(variants(scale)) == 2
    np.testing.assert_array_equal(out, 2 * x)
    with (
        pytest.raises(triton.CompilationError),
        ThreadPoolExecutor(1) as pool,
        triton.AsyncCompileMode(pool),
    ):
        scale.warmup(out, x, 8, "eight", grid=(1,))
    assert len(variants(scale)) == 2


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_forks_while_other_threads_compile(scale, out, x):
    knobs.compilation.always_compile = True
    is_done = threading.Event()

    def keep_compiling():
        while not is_done.is_set():
            triton.jit(_scale).warmup(out, x, 8, 4, grid=(1,))

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(keep_compiling)
        try:
            for _ in range(5):
                if (child := os.fork()) == 0:
                    try:
                        scale[(1,)](out, x, 8, 8)
                    finally:
                        os._exit(int(out[7]))
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 16
        finally:
            is_done.set()
        work.result()


@pytest.mark.cpu_only
def test_each_compilation_is_explained(scale, out, x, capfd, monkeypatch):
    def explanation(*args, **options):
        scale[(1,)](*args, **options)
        return capfd.readouterr().err.replace("tilewright: compiling _scale(): ", "").strip()

    assert explanation(out, x, 8, 2) == ""
    knobs.compilation.explain = True
    assert explanation(out, x, 8, 8) == "argument 'BLOCK' changed from 2 to 8"
    assert explanation(out, x, 7, 8, num_warps=1) == ""
    assert explanation(out, x.astype(np.int32), 2**40, 8) == (
        "argument 'x_ptr' changed from *fp32 to *i32; argument 'n' changed from i32 to i64"
    )
    assert explanation(out, x, 1, 8).startswith("argument 'n' changed from i32 to 1 (1 is compiled")
    assert explanation(out, x, 8, 8, debug=True) == "option 'debug' changed to True"
    assert explanation(x, x, 8, 8) == "argument 'x_ptr' may now overlap 'out_ptr'"
    monkeypatch.setitem(globals(), "SCALE", tl.constexpr(3))
    assert explanation(x, x, 8, 8).splitlines() == [
        f"tilewright: dropping the variants of _scale(): global 'SCALE' of {__name__} changed from "
        "constexpr[2] to constexpr[3]",
        "its first variant, for out_ptr = *fp32, x_ptr = *fp32, n = i32, BLOCK = 8",
    ]
    assert explanation(out, x, 8, 8) == "argument 'x_ptr' no longer overlaps 'out_ptr'"


def test_mangle_type(x):
    values = (x, 1, 2**31, 0.5, True, None, (torch.zeros(1, dtype=torch.int8), 3))
    assert mangle_type(values) == ("*fp32", "i32", "i64", "fp32", "u1", "constexpr", ("*i8", "i32"))


def test_gluon_and_mlir_are_refused_clearly(scale, out, x):
    with pytest.raises(ImportError, match="does not support Gluon"):
        from triton.experimental import gluon  # noqa: F401
    with pytest.raises(NotImplementedError, match=r"kernel\.ttgir: .* MLIR text"):
        triton.compile("kernel.ttgir")
    with pytest.raises(ValueError, match=r"ir_override.*MLIR text"):
        scale[(1,)](out, x, 8, 8, ir_override="kernel.ttir")
    with pytest.raises(KeyError, match="no MLIR"):
        scale[(1,)](out, x, 8, 8, ir_override=None).asm["ttir"]


def test_a_lazily_negated_tensor_is_refused(scale, out):
    negated = torch.full((8,), 1 + 1j).conj().imag
    for view in (negated, torch.nn.Parameter(negated), triton.reinterpret(negated, tl.int32)):
        with pytest.raises(ValueError, match=r"'x_ptr'.*resolve_neg"):
            scale[(1,)](out, view, 8, 8)
    scale[(1,)](out, negated.resolve_neg(), 8, 8)
    assert out.tolist() == [-2] * 8


def test_an_empty_grid_may_have_a_read_only_output(scale, out, x):
    out.flags.writeable = False
    scale[(1, 0)](out, x, 8, 8)
    with pytest.raises(ValueError, match="read-only"):
        scale[(1,)](out, x, 8, 8)


def test_a_kernel_that_takes_a_descriptor_is_described_too(out, x):
    @triton.jit
    def kernel(out_ptr, source):
        tl.store(out_ptr + tl.arange(0, 4), source.load([4]))

    saved = []
    knobs.runtime.jit_cache_hook = lambda compile, **_: saved.append(compile["specialization_data"])
    source = TensorDescriptor.from_tensor(x, [4])
    compiled = kernel[(1,)](out.copy(), source)
    assert kernel.preload(saved[0]) is compiled
    pickle.loads(pickle.dumps(compiled))[(1,)](out, source)
    np.testing.assert_array_equal(out[:4], x[4:])


def test_the_repr_option_names_each_variant(out, x):
    kernel = triton.jit(repr=lambda of: f"scale_{of.signature['n']}_{of.constants['BLOCK']}")(
        _scale
    )
    assert kernel[(1,)](out, x, 2**40, 8).name == "scale_i64_8"


def _changing_grid(meta):
    meta["n"] += 1
    return (meta["n"] + meta["A"] - 1,)


@pytest.mark.parametrize(
    "grid",
    [
        lambda meta: (meta["n"] + meta["A"],),
        lambda meta: (meta["n"] + meta["A"] + len(meta["out_ptr"]) - 8,),
        lambda meta: (meta.get("n") + meta["A"],),
        lambda meta: (sum(meta[name] for name in ("n", "A")),),
        lambda meta: (meta["n" if meta["A"] else "absent"] + meta["A"],),
        lambda meta: ((meta if meta["A"] else {})["n"] + meta["A"],),
        lambda meta: (locals()["meta"]["n"] + locals()["meta"]["A"],),
        lambda *metas: (metas[0]["n"] + metas[0]["A"],),
        _changing_grid,
    ],
)
def test_a_grid_function_sees_this_launchs_arguments_however_it_reads_them(grid):
    def programs(*args, **kwargs):
        out = np.zeros(8, np.int32)
        count_programs[grid](out, *args, **kwargs)
        alive, count = weakref.ref(out), out[0]
        del out
        assert alive() is None
        return count

    assert [programs(2, 5), programs(3), programs(A=5, n=4), programs(n=2)] == [7, 13, 9, 12]


def test_a_grid_function_that_reads_an_unknown_name(out):
    with pytest.raises(KeyError, match="absent"):
        count_programs[lambda meta: (meta["absent"],)](out, 2)


def test_a_library_keeps_files_in_the_cache():
    path = get_cache_manager("ab12").put("größe", "note.txt")
    get_cache_manager("ab12").put_group("all", {"note": path})
    assert Path(path).is_relative_to(knobs.cache.dir)
    assert Path(get_cache_manager("ab12").get_file("note.txt")).read_bytes() == "größe".encode()
    assert get_cache_manager("ab13").get_file("note.txt") is None
    assert get_cache_manager("ab12").get_group("all") == {"note": path}
    os.remove(path)
    assert get_cache_manager("ab12").get_group("all") is None


class OwnManager(FileCacheManager):
    pass


def test_the_environment_chooses_the_cache_manager(monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_MANAGER", f"{__name__}:OwnManager")
    assert type(get_cache_manager("00")) is OwnManager
    monkeypatch.setenv("TRITON_CACHE_MANAGER", "OwnManager")
    with pytest.raises(ValueError, match="must be MODULE:CLASS"):
        get_cache_manager("00")
