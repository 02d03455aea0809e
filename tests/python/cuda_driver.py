"""Just enough of another CUDA library to give kernels memory, streams and graphs."""

import contextlib
import ctypes
import functools
from ctypes import POINTER, byref, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint64, c_void_p

import numpy as np

library = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    result = getattr(library, name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def made_by(name, *arguments, kind=c_void_p):
    """The result that a call gives through its first argument."""
    result = kind()
    call(name, byref(result), *arguments)
    return result


call("cuInit", 0)
GPU_COUNT = made_by("cuDeviceGetCount", kind=c_int).value


def capability(gpu):
    major, minor = (made_by("cuDeviceGetAttribute", n, gpu, kind=c_int).value for n in (75, 76))
    return 10 * major + minor


@functools.cache
def primary_context(gpu):
    return made_by("cuDevicePrimaryCtxRetain", gpu)


@contextlib.contextmanager
def on(gpu):
    call("cuCtxPushCurrent_v2", primary_context(gpu))
    try:
        yield
    finally:
        made_by("cuCtxPopCurrent_v2")


def new_stream(gpu=0):
    """One that does not wait for the default stream."""
    with on(gpu):
        return made_by("cuStreamCreate", 1).value


def capture(stream, work):
    """A function that replays, and waits for, what `work` puts on the stream."""
    handle, graph = c_void_p(stream), c_void_p()
    with on(0):
        call("cuStreamBeginCapture_v2", handle, 0)
        try:
            work()
        finally:
            call("cuStreamEndCapture", handle, byref(graph))
        executable = made_by("cuGraphInstantiateWithFlags", graph, c_uint64(0))

    def replay():
        with on(0):
            call("cuGraphLaunch", executable, handle)
            call("cuStreamSynchronize", handle)

    return replay


class Memory:
    """A copy of a NumPy array on a GPU. Subclasses offer it to kernels in different ways."""

    def __init__(self, contents, gpu=0, stream=None, skip=0):
        self.model, self.gpu, self.stream = np.ascontiguousarray(contents), gpu, stream
        size = self.model.nbytes
        with on(gpu):
            self.address = made_by("cuMemAlloc_v2", c_size_t(size + skip)).value + skip
            host = c_void_p(self.model.ctypes.data)
            call("cuMemcpyHtoD_v2", c_uint64(self.address), host, c_size_t(size))
            call("cuCtxSynchronize")

    def read(self):
        """Waits for its own stream, and for no other."""
        result = np.empty_like(self.model)
        with on(self.gpu):
            call("cuStreamSynchronize", c_void_p(self.stream))
            host = c_void_p(result.ctypes.data)
            call("cuMemcpyDtoH_v2", host, c_uint64(self.address), c_size_t(result.nbytes))
        return result


class Array(Memory):
    read_only = False

    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "shape": self.model.shape,
            "typestr": self.model.dtype.str,
            "data": (self.address, self.read_only),
            "stream": self.stream,
        }


class Pointer(Memory):
    @property
    def dtype(self):
        return self.model.dtype

    def data_ptr(self):
        return self.address


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("dtype", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", c_void_p),
    )


class Producer(Memory):
    """Of fp32 vectors, in the DLPack that came before version 1."""

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream=None):
        self.told_stream = stream
        shape = ctypes.pointer(c_int64(self.model.size))
        self.tensor = ManagedTensor(self.address, (2, self.gpu), 1, (2, 32, 1, 0), shape)
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
        new_capsule = prototype(("PyCapsule_New", ctypes.pythonapi))
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)
