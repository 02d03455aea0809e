"""Runs PTX in the simulator, in place on host tensors, without the rest of Tilewright."""

import ctypes
import dataclasses
import functools
import os
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("TILEWRIGHT_TEST_BUILD", Path(__file__).resolve().parents[1] / "build"))
LIBRARY = next(BUILD.glob("lib*/libtilewright_sim.so"), BUILD / "lib/libtilewright_sim.so")

COUNTS = (
    "launches",
    "instructions",
    "global_requests",
    "global_load_sectors",
    "global_store_sectors",
    "global_atomic_sectors",
    "shared_requests",
    "shared_passes",
    "bank_conflicts",
    "barriers",
    "matrix_instructions",
    "matrix_multiply_adds",
    "async_copy_bytes",
    "most_bytes_in_flight",
)
TRAFFIC = (
    "uploads",
    "downloads",
    "local_copies",
    "direct_peer_copies",
    "staged_peer_copies",
    "hints",
)
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
TENSOR_MAP_BYTES = 128
L2_PROMOTION_128_BYTES = 2

Print = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)


class Machine(ctypes.Structure):
    _fields_ = (
        ("chips", ctypes.c_char_p),
        ("memory_bytes", ctypes.c_uint64),
        ("multiprocessors", ctypes.c_int),
        ("ptx_version", ctypes.c_int),
        ("lacks_peer_access", ctypes.c_bool),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("waived", ctypes.c_char_p),
        ("seed", ctypes.c_uint64),
        ("patience", ctypes.c_uint64),
        ("print", Print),
        ("print_data", ctypes.c_void_p),
    )


class Range(ctypes.Structure):
    _fields_ = (
        ("address", ctypes.c_uint64),
        ("size", ctypes.c_uint64),
        ("is_read_only", ctypes.c_bool),
    )


class Report(ctypes.Structure):
    _fields_ = (
        ("rule", ctypes.c_char * 32),
        ("message", ctypes.c_char * 2048),
        ("ptx_line", ctypes.c_int),
        ("source_line", ctypes.c_int),
        ("block", ctypes.c_uint32 * 3),
        ("thread", ctypes.c_uint32 * 3),
    )


class SimulatorError(Exception):
    """`error` is the driver's name for it; `rule` is empty if the simulator gave no reason."""

    def __init__(self, error: str, report: Report) -> None:
        super().__init__(f"{error}: {report.message.decode()}")
        self.error = error
        self.rule: str = report.rule.decode()
        self.report = report


def find_tool(name: str) -> str | None:
    """A program of the CUDA toolkit."""
    folders = [os.environ.get("PATH", ""), "/usr/local/cuda/bin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def find_ptxas() -> str | None:
    packaged = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/ptxas")
    return find_tool("ptxas") or next(map(str, packaged), None)


def range_of(array: Any) -> Range:
    """The bytes of a contiguous tensor or NumPy array."""
    if hasattr(array, "data_ptr"):
        return Range(array.data_ptr(), array.nbytes, False)
    return Range(array.ctypes.data, array.nbytes, not array.flags.writeable)


def is_array(value: object) -> bool:
    return hasattr(value, "nbytes")


def three(extents: int | Sequence[int]) -> tuple[int, ...]:
    return (extents, 1, 1) if isinstance(extents, int) else (*extents, 1, 1)[:3]


@functools.cache
def open_library() -> ctypes.CDLL:
    """Opens a copy, so that resetting it does not disturb Tilewright's own use of the simulator."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        library = ctypes.CDLL(shutil.copy(LIBRARY, folder))
    library.tw_sim_take_report.restype = ctypes.c_bool
    return library


def take_traffic(driver: ctypes.CDLL) -> dict[str, int]:
    """The copies and hints since the last call, without the kinds of which there were none."""
    counts = (ctypes.c_uint64 * len(TRAFFIC))()
    driver.tw_sim_take_traffic(counts)
    return {name: count for name, count in zip(TRAFFIC, counts, strict=True) if count}


class Simulator:
    """Makes the machine anew, with the first device's context current."""

    def __init__(
        self, chips: str = "sm_80", memory_bytes: int = 0, multiprocessors: int = 0, ptx: int = 0
    ) -> None:
        self.driver = open_library()
        self.printed = ""
        self.print = Print(self.take_text)
        machine = Machine(chips.encode(), memory_bytes, multiprocessors, ptx)
        self.call("tw_sim_reset", ctypes.byref(machine))
        self.configure()
        self.call("cuInit", 0)
        self.use_device(0)

    def take_text(self, text: int, size: int, _: int) -> None:
        self.printed += ctypes.string_at(text, size).decode()

    def call(self, name: str, *arguments: object) -> None:
        result = getattr(self.driver, name)(*arguments)
        if result:
            error, report = ctypes.c_char_p(), Report()
            self.driver.cuGetErrorName(result, ctypes.byref(error))
            self.driver.tw_sim_take_report(ctypes.byref(report))
            raise SimulatorError((error.value or b"").decode(), report)

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        """Calls a function that gives a handle or an address through its first parameter."""
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def use_device(self, ordinal: int) -> None:
        self.call("cuCtxSetCurrent", self.create("cuDevicePrimaryCtxRetain", ordinal))

    def configure(self, waived: str = "", seed: int = 0, patience: int = 0) -> None:
        options = Options(waived.encode(), seed, patience, self.print)
        self.call("tw_sim_set_options", ctypes.byref(options))

    def load(self, image: str | bytes, name: str) -> ctypes.c_void_p:
        module = self.create(
            "cuModuleLoadData", image.encode() if isinstance(image, str) else image
        )
        return self.create("cuModuleGetFunction", module, name.encode())

    def submit(
        self,
        kernel: ctypes.c_void_p,
        arguments: Sequence[Any] = (),
        grid: int | Sequence[int] = 1,
        block: int | Sequence[int] = 32,
        shared: int = 0,
        stream: ctypes.c_void_p | None = None,
        unknown_pointers: bool = False,
    ) -> None:
        """Each argument is a ctypes value, or an array that is lent to the kernel."""
        ranges = [range_of(value) for value in arguments if is_array(value)]
        values = [
            ctypes.c_uint64(range_of(value).address) if is_array(value) else value
            for value in arguments
        ]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        lent = (Range * len(ranges))(*ranges)
        self.call("tw_sim_lend_host_memory", lent, ctypes.c_size_t(len(lent)), unknown_pointers)
        self.call(
            "cuLaunchKernel", kernel, *three(grid), *three(block), shared, stream, pointers, None
        )

    def run(
        self, kernel: ctypes.c_void_p, arguments: Sequence[Any] = (), shared: int = 0, **launch: Any
    ) -> dict[str, int]:
        """Launches and waits. Returns the counts."""
        self.take_counts()
        self.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        self.submit(kernel, arguments, shared=shared, **launch)
        try:
            self.call("cuCtxSynchronize")
        finally:
            self.driver.tw_sim_clear_faults()
        return self.take_counts()

    def take_counts(self) -> dict[str, int]:
        counts = (ctypes.c_uint64 * len(COUNTS))()
        self.driver.tw_sim_take_counts(counts)
        return dict(zip(COUNTS, counts, strict=True))


class TilewrightsSimulator(Simulator):
    """The copy that this process's launches under TILEWRIGHT_SIMULATE use, after the first."""

    def __init__(self) -> None:
        path = re.search(rf"/.*/{LIBRARY.name}$", Path("/proc/self/maps").read_text(), re.MULTILINE)
        if not path:
            raise RuntimeError("Tilewright has not yet simulated a launch")
        self.driver = ctypes.CDLL(path[0])
        self.print = Print()
        self.configure()

    def configure(self, waived: str = "", seed: int = 0, patience: int = 0) -> None:
        self.settings = waived, seed, patience

    def watch(self, launch: Callable[[], object], ptx: str | None = None) -> dict[str, int]:
        """Returns a launch's counts. With `ptx`, that is loaded in place of the kernel's own."""
        substitute = ptx and ptx.encode()
        super().configure(*self.settings)
        self.driver.tw_sim_substitute_ptx(substitute)
        self.take_counts()
        try:
            launch()
        except RuntimeError as error:
            message = str(error).partition("the simulator reports: ")[2].encode()
            if not message:
                raise
            report = Report(message.partition(b":")[0], message)
            raise SimulatorError(type(error).__name__, report) from None
        finally:
            self.driver.tw_sim_substitute_ptx(None)
            self.driver.tw_sim_set_options(None)
        return self.take_counts()


@dataclasses.dataclass
class TensorMap:
    """A tiled tensor map. Axes are in a tensor's order, the contiguous one last."""

    address: int
    element_type: int
    shape: list[int]
    byte_strides: list[int]
    box: list[int]
    swizzle: int
    pads_with_nan: bool = False

    def encode(self, simulator: Simulator) -> Any:
        rank = len(self.shape)
        room = ctypes.create_string_buffer(2 * TENSOR_MAP_BYTES)
        start = -ctypes.addressof(room) % TENSOR_MAP_BYTES
        encoded = (ctypes.c_char * TENSOR_MAP_BYTES).from_buffer(room, start)
        simulator.call(
            "cuTensorMapEncodeTiled",
            *(encoded, self.element_type, rank, ctypes.c_void_p(self.address)),
            (ctypes.c_uint64 * rank)(*self.shape[::-1]),
            (ctypes.c_uint64 * rank)(*self.byte_strides[-2::-1]),
            (ctypes.c_uint32 * rank)(*self.box[::-1]),
            (ctypes.c_uint32 * rank)(*[1] * rank),
            *(0, self.swizzle, L2_PROMOTION_128_BYTES, int(self.pads_with_nan)),
        )
        # NVIDIA's remedy for its driver's maps of small tensors, as later Tritons apply it.
        ctypes.c_uint64.from_buffer(encoded, 8).value &= ~(1 << 21)
        return encoded
