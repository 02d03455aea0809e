"""`torch.cuda` and `torch.accelerator` describe one device, the CPU."""

import dataclasses
from typing import Any

from ..backends._cpu import CPUDriver
from . import memory, streams
from .patching import Function, asked_by_torch, replace

_NAME = "Tilewright CPU"
# Libraries take this to mean bfloat16, but none of the later chips' special hardware.
_CAPABILITY = (8, 0)


@dataclasses.dataclass(frozen=True)
class Properties:
    total_memory: int
    multi_processor_count: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    regs_per_multiprocessor: int
    warp_size: int
    name: str = _NAME
    gcnArchName: str = _NAME
    major: int = _CAPABILITY[0]
    minor: int = _CAPABILITY[1]
    max_threads_per_block: int = 1024
    max_threads_per_multi_processor: int = 2048
    L2_cache_size: int = 32 << 20
    is_integrated: int = 1
    is_multi_gpu_board: int = 0


def _properties(device: object = None) -> Properties:
    driver = CPUDriver.utils.get_device_properties()
    return Properties(
        total_memory=memory.free_and_total()[1],
        multi_processor_count=driver["multiprocessor_count"],
        shared_memory_per_block=driver["max_shared_mem"],
        shared_memory_per_block_optin=driver["max_shared_mem"],
        shared_memory_per_multiprocessor=driver["max_shared_mem"],
        regs_per_multiprocessor=driver["max_num_regs"],
        warp_size=driver["warpSize"],
    )


class DeviceContext:
    idx = 0

    def __init__(self, device: object) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *failure: object) -> None:
        pass


def _constant(value: object) -> Function:
    return lambda *args, **kwargs: value


def _device_functions() -> dict[str, Function]:
    idle = (
        *("init", "synchronize", "set_device", "set_device_index", "empty_cache", "ipc_collect"),
        *("reset_accumulated_memory_stats", "set_per_process_memory_fraction"),
        "set_sync_debug_mode",
    )
    return {
        **dict.fromkeys(idle, _constant(None)),
        "current_device": _constant(0),
        "current_device_index": _constant(0),
        "is_bf16_supported": _constant(True),
        "is_tf32_supported": _constant(False),
        "is_current_stream_capturing": _constant(False),
        "get_device_name": _constant(_NAME),
        "get_device_properties": _properties,
        "current_stream": streams.current_stream,
        "default_stream": streams.default_stream,
        "set_stream": streams.set_stream,
        "stream": streams.StreamContext,
        "memory_allocated": memory.in_use,
        "memory_reserved": memory.in_use,
        "max_memory_allocated": memory.peak,
        "max_memory_reserved": memory.peak,
        "reset_peak_memory_stats": memory.reset_peak,
        "reset_max_memory_allocated": memory.reset_peak,
        "reset_max_memory_cached": memory.reset_peak,
        "mem_get_info": memory.free_and_total,
        "get_memory_info": memory.free_and_total,
        "memory_stats": memory.statistics,
        "memory_summary": memory.summary,
    }


def _random_functions(generator: Any) -> dict[str, Function]:
    def manual_seed(seed: int) -> None:
        generator.manual_seed(int(seed))

    def set_rng_state(new_state: Any, device: object = None) -> None:
        generator.set_state(new_state)

    def set_rng_state_all(new_states: Any) -> None:
        for state in new_states:
            generator.set_state(state)

    return {
        "manual_seed": manual_seed,
        "manual_seed_all": manual_seed,
        "seed": generator.seed,
        "seed_all": generator.seed,
        "initial_seed": generator.initial_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "get_rng_state_all": lambda: [generator.get_state()],
        "set_rng_state": set_rng_state,
        "set_rng_state_all": set_rng_state_all,
    }


def _substitute(module: Any, functions: dict[str, Function]) -> None:
    def forward_to(function: Function) -> Function:
        # A function of its own for each name, since `replace` renames what it is given.
        return lambda _: lambda *args, **kwargs: function(*args, **kwargs)

    for name, function in functions.items():
        replace(module, name, forward_to(function))


def _patch_presence(module: Any) -> None:
    replace(module, "is_available", lambda _: lambda: not asked_by_torch())
    replace(module, "device_count", lambda _: lambda: 0 if asked_by_torch() else 1)


def patch(torch: Any) -> None:
    cuda = torch.cuda
    functions = _device_functions() | _random_functions(torch.default_generator)
    for module in (cuda, cuda.memory, cuda.random):
        _substitute(module, functions)
    _substitute(cuda, {"get_device_capability": _constant(_CAPABILITY)})
    _substitute(cuda.nvtx, dict.fromkeys(("range_push", "range_pop", "mark"), _constant(0)))
    _patch_presence(cuda)
    cuda.Event, cuda.Stream = streams.Event, streams.Stream
    cuda.StreamContext = streams.StreamContext
    cuda.device = DeviceContext
    cuda.device_of = type("device_of", (DeviceContext,), {})
    cuda.default_generators = (torch.default_generator,)

    if (accelerator := getattr(torch, "accelerator", None)) is not None:
        _substitute(accelerator, functions)
        _patch_presence(accelerator)
        accelerator.device_index = DeviceContext
        device = torch.device("cuda")
        replace(
            accelerator,
            "current_accelerator",
            lambda _: lambda check_available=False: None if asked_by_torch() else device,
        )
