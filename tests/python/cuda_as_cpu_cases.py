"""Run by test_cuda_as_cpu.py in a process of its own, because the mapping cannot be undone."""

import concurrent.futures
import io
import pickle
import time

import pytest
import torch

import tilewright
import tilewright.language as tl

SPELLINGS = ["cuda", "cuda:0", "cuda:1", 0, torch.device("cuda"), torch.device("cuda", 0)]


@pytest.mark.parametrize("device", SPELLINGS, ids=repr)
def test_every_spelling_is_the_cpu(device):
    x = torch.arange(3.0, device=device)
    made = [
        x,
        torch.tensor([0.0, 1, 2], device=device),
        torch.zeros_like(x, device=device, pin_memory=True) + x,
        x.new_tensor([0, 1, 2], device=device),
        x.to(device, torch.float64),
        x.to(device=device, non_blocking=True),
        x.pin_memory().cuda(device),
    ]
    for tensor in made:
        assert (tensor.device.type, tensor.is_cuda, tensor.tolist()) == ("cpu", True, [0, 1, 2])
    assert x.to(device) is x
    assert torch.nn.Linear(2, 2, device=device).to(device).cuda().weight.is_cpu
    with torch.device(device if device != 0 else "cuda"):
        assert torch.ones(1).is_cpu


def test_every_public_factory_is_mapped():
    schemas = torch._C._jit_get_all_schemas()
    names = {
        schema.name.removeprefix("aten::")
        for schema in schemas
        if any(argument.name == "device" and argument.kwarg_only for argument in schema.arguments)
    }
    public = [name for name in names if name[0].islower() and hasattr(torch, name)]
    assert len(public) > 30
    assert [name for name in public if not hasattr(getattr(torch, name), "__wrapped__")] == []


def test_other_devices_and_conversions_are_left_alone():
    assert not torch.ones(1, device="meta").is_cuda
    with torch.device("meta"):
        assert torch.ones(1).is_meta
    x = torch.ones(1)
    assert x.to(torch.int8).dtype == x.to(x.char()).dtype == torch.int8
    assert x.type() == "torch.FloatTensor"
    assert x.type("torch.cuda.HalfTensor").dtype == torch.cuda.HalfTensor([1]).dtype == torch.half
    with pytest.raises(RuntimeError, match="cuda:x"):
        torch.ones(1, device="cuda:x")


def test_other_threads_are_mapped():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: torch.ones(1, device="cuda")).result().is_cpu


def test_kernels_launch():
    @tilewright.jit
    def double(pointer):
        at = pointer + tl.arange(0, 4)
        tl.store(at, 2 * tl.load(at))

    class Subclass(torch.Tensor):
        pass

    x = torch.arange(4, device="cuda")
    with torch.cuda.device(x.device), torch.accelerator.device_index(0):
        double[(1,)](x)
        double[(1,)](x.as_subclass(Subclass).cuda())
    assert x.tolist() == [0, 4, 8, 12]


def test_random_numbers():
    generator = torch.Generator(device="cuda").manual_seed(5)
    expected = torch.rand(4, device="cuda", generator=generator)
    assert isinstance(generator, torch.Generator)
    assert isinstance(torch.default_generator, torch.Generator)
    torch.cuda.manual_seed(5)
    state = torch.cuda.get_rng_state()
    assert torch.equal(torch.rand(4, device="cuda"), expected)
    torch.cuda.set_rng_state(state)
    with torch.random.fork_rng():
        torch.rand(4)
    assert torch.equal(torch.rand(4, device="cuda"), expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_autocast():
    x = torch.ones(2, 2, device="cuda")
    for context, dtype in [
        (torch.autocast("cuda"), torch.float16),
        (torch.cuda.amp.autocast(), torch.float16),
        (torch.amp.autocast(device_type="cuda", dtype=torch.bfloat16), torch.bfloat16),
    ]:
        with context:
            assert torch.is_autocast_enabled() and torch.is_autocast_enabled("cuda")
            assert (x @ x).dtype == torch.get_autocast_dtype("cuda") == dtype
            assert x.to(dtype).softmax(0).dtype == (x.to(dtype) ** 2).dtype == torch.float32
            assert x.mv(x[0]).dtype == dtype
            assert (x.long().sum().dtype, x.double().exp().dtype) == (torch.long, torch.double)
            with torch.autocast("cuda", enabled=False):
                assert (x @ x).dtype == torch.float32
    assert not torch.is_autocast_enabled()


def test_layer_norm_sums_narrow_gradients_in_float32():
    layer = torch.nn.LayerNorm(4, device="cuda", dtype=torch.bfloat16)
    output = layer(torch.ones(8192, 4, device="cuda", dtype=torch.bfloat16))
    output.sum().backward()
    assert (output.dtype, layer.bias.grad.tolist()) == (torch.bfloat16, [8192] * 4)


def test_custom_functions_follow_autocast():
    seen = []

    class Probe(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            seen.append((x.dtype, torch.is_autocast_enabled("cuda")))
            return x

    with torch.autocast("cuda"):
        Probe.apply(torch.ones(1, dtype=torch.half))
    assert seen == [(torch.float32, False)]


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_training_step():
    model = torch.nn.Linear(4, 1).cuda()
    before = model.weight.clone()
    optimiser, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler(init_scale=8)
    for batch in torch.utils.data.DataLoader(torch.ones(2, 4), batch_size=2, pin_memory=True):
        with torch.autocast("cuda"):
            loss = model(batch.cuda(non_blocking=True)).sum()
        scaler.scale(loss).backward()
        assert model.bias.grad.item() == 16
        scaler.step(optimiser)
    assert not torch.equal(model.weight, before)


def test_saving_and_loading():
    file = io.BytesIO()
    torch.save(torch.ones(2), file)
    file.seek(0)
    assert torch.load(file, map_location="cuda:0").tolist() == [1, 1]
    assert pickle.loads(pickle.dumps(torch.zeros)) is torch.zeros


def test_events_measure_time_and_streams_nest():
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    with pytest.raises(RuntimeError, match="must be recorded"):
        start.elapsed_time(end)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() is side
        time.sleep(0.01)
        side.record_event(end)
    torch.cuda.synchronize()
    assert torch.cuda.current_stream() is torch.cuda.default_stream()
    assert start.elapsed_time(end) >= 10


def test_the_device_is_described():
    assert torch.cuda.is_available() and torch.accelerator.is_available()
    assert (torch.cuda.device_count(), torch.cuda.current_device()) == (1, 0)
    properties = torch.cuda.get_device_properties("cuda")
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability()
    assert properties.name == torch.cuda.get_device_name(0)
    free, total = torch.cuda.mem_get_info()
    assert 0 < free <= total == properties.total_memory
    before = torch.cuda.memory_allocated()
    block = torch.ones(64 << 20, dtype=torch.int8, device="cuda")
    assert torch.cuda.max_memory_allocated() > before + block.numel() // 2


def test_torch_compile_traces_the_mapping():
    def program(x):
        if not x.is_cuda:
            raise ValueError("needs a GPU")
        with torch.autocast("cuda"):
            return x.to("cuda").cuda() @ torch.ones(2, 2, device="cuda")

    result = torch.compile(program, backend="aot_eager", fullgraph=True)(torch.ones(1, 2))
    assert (result.tolist(), result.dtype) == ([[2, 2]], torch.float16)
