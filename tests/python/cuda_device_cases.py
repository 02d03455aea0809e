"""The CUDA device, against whichever driver the process finds: a real one or the simulator."""

import ctypes
import threading

import numpy as np
import pytest
import triton
import triton.language as tl

import cuda_driver as cuda
from cuda_driver import Array, Pointer, Producer
from nvidia_support import compile_for
from snippets import kernel_of

RAMP = np.arange(100, dtype=np.float32)
needs_two_gpus = pytest.mark.skipif(cuda.GPU_COUNT < 2, reason="needs two GPUs")


@pytest.fixture
def add_one():
    @triton.jit
    def add_one(x, out, count):
        i = tl.arange(0, 128)
        tl.store(out + i, tl.load(x + i, i < count) + 1, i < count)

    return add_one


@pytest.fixture
def checked():
    @triton.jit(debug=True)
    def checked(x):
        tl.device_assert(tl.load(x + tl.program_id(0)) != 3, "three is forbidden")

    return checked


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if hasattr(cuda.library, "tw_sim_reset") or not torch.cuda.is_available():
        pytest.skip("PyTorch needs a real GPU")
    return torch


@pytest.mark.parametrize("kind", [Array, Pointer, Producer])
def test_a_kernel_runs_where_its_arrays_are(add_one, kind):
    out = kind(0 * RAMP)
    compiled = add_one[(1,)](kind(RAMP), out, 100)
    np.testing.assert_array_equal(out.read(), RAMP + 1)
    assert compiled.metadata.target.arch == cuda.capability(0)
    assert 0 < compiled.n_regs <= 255
    assert 128 <= compiled.n_max_threads <= 1024


def test_a_dlpack_producer_is_told_the_stream(add_one):
    x = Producer(RAMP)
    add_one[(1,)](x, x, 100)
    assert x.told_stream == 1


def test_the_active_driver_is_the_gpu():
    driver = triton.runtime.driver.active
    target = driver.get_current_target()
    assert (target.backend, target.arch) == ("cuda", cuda.capability(0))
    properties = driver.utils.get_device_properties(driver.get_current_device())
    assert properties["max_shared_mem"] >= 99 * 1024
    assert properties["multiprocessor_count"] > 0


def test_a_launch_without_arrays_goes_to_the_gpu():
    out = Array(np.zeros(1, np.int32))
    kernel_of(["address"], "tl.store(address.to(tl.pointer_type(tl.int32)), 7)")[(1,)](out.address)
    assert out.read() == [7]


def test_a_warm_up_compiles_what_the_launch_runs():
    kernel = kernel_of(["x"], "tl.store(x, 1)")
    warm = kernel.warmup(triton.MockTensor(tl.float32), grid=(1,))
    assert kernel[(1,)](Array(RAMP)) is warm


def test_unaligned_memory_has_a_variant_of_its_own(add_one):
    aligned = add_one[(1,)](Array(RAMP), Array(RAMP), 96)
    x, out = Array(RAMP, skip=4), Array(RAMP, skip=12)
    assert add_one[(1,)](x, out, 96) is not aligned
    np.testing.assert_array_equal(out.read()[:96], RAMP[:96] + 1)
    with pytest.raises(ValueError, match=r"'x' of add_one.* compiled as a multiple of 16"):
        aligned[(1,)](x, out, 96)


def test_the_callers_context_is_left_alone(add_one):
    x = Array(RAMP)
    before = cuda.made_by("cuCtxGetCurrent").value
    add_one[(1,)](x, x, 100)
    assert cuda.made_by("cuCtxGetCurrent").value == before


def test_any_thread_may_launch(add_one):
    arrays = [Array(RAMP, stream=cuda.new_stream()) for _ in range(4)]

    def launch_often(x):
        for _ in range(10):
            add_one[(1,)](x, x, 100)

    threads = [threading.Thread(target=launch_often, args=(x,)) for x in arrays]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for x in arrays:
        np.testing.assert_array_equal(x.read(), RAMP + 10)


def test_arrays_of_two_streams_stay_in_order(add_one):
    x, y = (Array(RAMP, stream=cuda.new_stream()) for _ in range(2))
    add_one[(1,)](y, y, 100)
    add_one[(1,)](x, y, 50)
    np.testing.assert_array_equal(y.read(), RAMP + 1)
    add_one[(1,)](y, y, 100)
    kernel_of(["x", "y"], "tl.store(x, tl.load(y))")[(1,)](x, y)
    assert x.read()[0] == 2


def test_a_first_launch_can_be_captured(add_one):
    x = Array(RAMP, stream=cuda.new_stream())
    replay = cuda.capture(x.stream, lambda: add_one[(1,)](x, x, 100))
    np.testing.assert_array_equal(x.read(), RAMP)
    add_one.device_caches.clear()
    replay()
    replay()
    np.testing.assert_array_equal(x.read(), RAMP + 2)


def test_a_compiled_kernel_takes_a_stream(add_one):
    compiled = compile_for(cuda.capability(0), add_one, "*fp32 *fp32 i32", aligned=False)
    stream, x = cuda.new_stream(), Pointer(RAMP)
    x.device = "cuda:0"
    cuda.capture(stream, lambda: compiled[(1,)](x, x, 100, stream=stream))()
    np.testing.assert_array_equal(x.read(), RAMP + 1)


def test_a_failed_assertion_is_raised_and_does_no_lasting_harm(checked):
    x = Array(np.arange(8, dtype=np.int32))
    with pytest.raises(RuntimeError, match=r"forbidden.*program \(3, 0, 0\) of checked"):
        checked[(8,)](x)
    checked[(3,)](x)


def test_an_assertion_in_a_graph_is_raised_by_the_next_launch(checked, add_one):
    x = Array(np.arange(100, dtype=np.int32), stream=cuda.new_stream())
    cuda.capture(x.stream, lambda: checked[(8,)](x))()
    with pytest.raises(RuntimeError, match=r"forbidden.*in a graph"):
        add_one[(1,)](x, x, 100)
    add_one[(1,)](x, x, 100)
    assert x.read()[0] == 1


def test_maps_that_kernels_build_serve_graphs_and_other_streams():
    @triton.jit
    def add_rows(x, out, rows):
        x += tl.program_id(0) * rows * 32
        source = tl.make_tensor_descriptor(x, [rows, 32], [32, 1], [8, 32])
        total = tl.zeros((8, 32), tl.float32)
        for row in range(0, rows, 8):
            total += source.load([row, 0])
        at = out + tl.program_id(0) * 32 + tl.arange(0, 32)
        tl.store(at, tl.load(at) + tl.sum(total, 0))

    gpu = next((i for i in range(cuda.GPU_COUNT) if 90 <= cuda.capability(i) <= 121), None)
    if gpu is None:
        pytest.skip("needs a GPU with a copy engine")
    x = np.arange(2 * 3 * 20 * 32, dtype=np.float32).reshape(2, 3, 20, 32)
    streams = [cuda.new_stream(gpu) for _ in x]
    first, second = (
        (Array(part, gpu, stream), Array(0 * part[:, 0], gpu, stream))
        for part, stream in zip(x, streams, strict=True)
    )
    with cuda.on(gpu):
        replay = cuda.capture(streams[0], lambda: add_rows[(3,)](*first, 20))
        for _ in range(2):
            replay()
            compiled = add_rows[(3,)](*second, 20)
    assert "tensormap.replace" in compiled.asm["ptx"]
    np.testing.assert_array_equal([first[1].read(), second[1].read()], 2 * x.sum(2))


def test_more_than_48_kb_of_shared_memory():
    body = """i = tl.arange(0, 128)
at = i[:, None] * 128 + i[None, :]
tl.store(out + at, tl.dot(tl.load(x + at), tl.load(x + 128 * 128 + at)))"""
    x = np.random.default_rng(0).integers(-3, 4, (2, 128, 128)).astype(np.float16)
    out = Array(np.zeros((128, 128), np.float32))
    compiled = kernel_of(["x", "out"], body)[(1,)](Array(x), out, num_warps=8)
    assert compiled.metadata.shared > 48 * 1024
    np.testing.assert_array_equal(out.read(), x[0].astype(np.float32) @ x[1])


def test_a_cooperative_grid_meets():
    body = """tl.atomic_add(x, 1)
while tl.atomic_add(x, 0) < tl.num_programs(0):
    pass"""
    x = Array(np.zeros(1, np.int32))
    kernel_of(["x"], body)[(2,)](x, launch_cooperative_grid=True)
    assert x.read() == [2]


def test_five_hundred_pointers_arrive_and_thousands_are_refused():
    kernel = kernel_of(
        ["cells"], "for i in tl.static_range(len(cells)):\n    tl.store(cells[i], i)"
    )
    cells = tuple(Array(np.zeros(1, np.int32)) for _ in range(500))
    kernel[(1,)](cells)
    assert [cell.read()[0] for cell in cells] == list(range(500))
    with pytest.raises(ValueError, match="32800 bytes; the limit is 512, or 4096 bytes"):
        kernel[(1,)](cells[:1] * 4100)


def test_host_memory_must_be_pinned(add_one):
    out = Array(0 * RAMP)
    with pytest.raises(ValueError, match=r"'x' of add_one\(\) is on the CPU, but .* cuda:0"):
        add_one[(1,)](RAMP, out, 100)
    with cuda.on(0):
        address = cuda.made_by("cuMemHostAlloc", ctypes.c_size_t(RAMP.nbytes), 3).value
    pinned = np.ctypeslib.as_array((ctypes.c_float * 100).from_address(address))
    pinned[:] = RAMP
    add_one[(1,)](pinned, out, 100)
    np.testing.assert_array_equal(out.read(), RAMP + 1)


def test_bad_launches_are_refused(add_one):
    x = Array(RAMP)
    with pytest.raises(ValueError, match="at most 65535 programs on axes 1 and 2"):
        add_one[(1, 65536)](x, x, 100)
    with pytest.raises(TypeError, match="unsupported dtype <c8"):
        add_one[(1,)](Array(RAMP.astype(np.complex64)), x, 100)
    with pytest.raises(ValueError, match="compiled for sm_80, but its arguments are on the CPU"):
        compile_for(80, add_one, "*fp32 *fp32 i32", aligned=False)[(1,)](RAMP, RAMP.copy(), 100)
    x.read_only = True
    with pytest.raises(ValueError, match=r"'out' of add_one\(\) is read-only"):
        add_one[(1,)](x, x, 100)
    add_one[(0,)](Array(RAMP), Array(RAMP), 100)
    np.testing.assert_array_equal(x.read(), RAMP)


@needs_two_gpus
def test_one_kernel_serves_several_gpus(add_one):
    for gpu in (1, 0, 1):
        x = Array(RAMP, gpu)
        assert add_one[(1,)](x, x, 100).metadata.target.arch == cuda.capability(gpu)
        np.testing.assert_array_equal(x.read(), RAMP + 1)
    with pytest.raises(ValueError, match=r"'out' .* is on cuda:0, but the kernel runs on cuda:1"):
        add_one[(1,)](x, Array(RAMP), 100)


def test_the_autotuner_times_each_number_of_warps(add_one):
    configs = [triton.Config({}, num_warps=warps) for warps in (1, 2, 64)]
    tuned = triton.autotune(configs, key=[], warmup=0, rep=0)(add_one)
    out = Array(0 * RAMP)
    tuned[(1,)](Array(RAMP), out, 100)
    np.testing.assert_array_equal(out.read(), RAMP + 1)
    assert [np.isfinite(tuned.configs_timings[c][0]) for c in configs] == [True, True, False]


def test_a_pytorch_tensor_is_read_with_its_device_and_stream(add_one, monkeypatch):
    """Built around our own memory, so that PyTorch need not start CUDA."""
    torch = pytest.importorskip("torch")
    if torch.version.cuda is None:
        pytest.skip("PyTorch was built without CUDA")
    gpu = cuda.GPU_COUNT - 1
    memory = Array(RAMP, gpu, cuda.new_stream(gpu))
    place = torch.device("cuda", gpu)
    storage = torch._C._construct_storage_from_data_pointer(memory.address, place, RAMP.nbytes)
    layout = {"size": (96,), "stride": (1,), "storage_offset": 4, "dtype": torch.float32}
    facts = {**layout, "device": place, "nbytes": RAMP.nbytes, "data_ptr": memory.address}
    x = torch._C._construct_CUDA_Tensor_From_Storage_And_Metadata(facts, storage)
    asked = []
    monkeypatch.setattr(
        torch._C, "_cuda_getCurrentRawStream", lambda n: asked.append(n) or memory.stream
    )
    for argument in (x, x, triton.reinterpret(x, tl.float32)):
        add_one[(1,)](argument, argument, 96)
    assert asked == [gpu] * 3
    np.testing.assert_array_equal(memory.read(), RAMP + 3 * (RAMP >= 4))


def test_pytorch_tensors_follow_its_current_stream_into_a_graph(add_one, torch):
    x = torch.zeros(100, device="cuda")
    add_one[(1,)](x, x, 100)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add_one[(1,)](x, x, 100)
    graph.replay()
    graph.replay()
    assert x.tolist() == [3] * 100


def test_pytorch_launches_are_timed(add_one, torch):
    x = torch.zeros(100, device="cuda")
    for bench in (triton.testing.do_bench, triton.testing.do_bench_cudagraph):
        times = bench(lambda: add_one[(1,)](x, x, 100), rep=1, return_mode="all")
        assert times
        assert min(times) > 0
