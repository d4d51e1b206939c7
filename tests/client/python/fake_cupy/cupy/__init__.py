"""As much of CuPy as our own code and GT4Py's fields use, over the stand-in driver.

GT4Py looks for CuPy when it is imported, so only processes that a test starts have this on their
path.
"""

import dataclasses
import math
import sys
import time
import types

import numpy as np

import stand_in

dtype = np.dtype
# These make their arrays on the host. The benchmark copies those to its fields.
arange, full, random = np.arange, np.full, np.random


@dataclasses.dataclass(frozen=True)
class MemoryPointer:
    ptr: int

    def __add__(self, offset):
        return MemoryPointer(self.ptr + offset)

    def copy_from_device_async(self, src, size):
        stand_in.call("cuMemcpyDtoDAsync_v2", self.ptr, src.ptr, size, _streams[-1].ptr)


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else stand_in.create("cuStreamCreate", non_blocking)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    def synchronize(self):
        stand_in.call("cuStreamSynchronize", self.ptr)


_streams = [Stream(null=True)]


class Event:
    """The stand-in has no clock, so this waits for the stream and reads the host's."""

    def record(self):
        _streams[-1].synchronize()
        self.milliseconds = 1e3 * time.perf_counter()

    def synchronize(self):
        pass


class ndarray:
    def __init__(self, shape, dtype, memptr, strides):
        self.shape, self.dtype, self.data, self.strides = shape, np.dtype(dtype), memptr, strides
        self.ndim, self.size, self.device = len(shape), math.prod(shape), cuda.Device(0)

    def __array_namespace__(self, api_version=None):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return stand_in.Tensor.CUDA, 0

    @property
    def __cuda_array_interface__(self):
        return stand_in.Interface(self._on_device()).__cuda_array_interface__

    def __buffer__(self, flags):
        raise TypeError("the host cannot reach this memory")

    def __array_function__(self, function, types, args, kwargs):
        return function(*map(asnumpy, args), **kwargs)

    def copy(self, order):
        return asarray(asnumpy(self), order=order)

    def __getitem__(self, index):
        return _wrap(self._on_device()[index])

    def __setitem__(self, index, values):
        self._on_device()[index].set(asnumpy(values))

    def _on_device(self):
        stream = _streams[-1].ptr
        return stand_in.DeviceArray(self.data.ptr, self.shape, self.dtype, self.strides, stream)


def _wrap(array):
    return ndarray(array.shape, array.dtype, MemoryPointer(array.address), array.strides)


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        assert dtype in (None, a.dtype)
        return a
    return _wrap(stand_in.DeviceArray.of(np.asarray(a, dtype), order=order or "K"))


def empty(shape, dtype=float):
    return asarray(np.empty(shape, dtype))


def asnumpy(a):
    return a._on_device().get() if isinstance(a, ndarray) else np.asarray(a)


def byte_bounds(a):
    return stand_in.byte_bounds(a._on_device().untouchable())


def get_default_memory_pool():
    return types.SimpleNamespace(free_all_blocks=lambda: None)


lib = types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=None))
cuda = types.SimpleNamespace(
    Device=lambda id: types.SimpleNamespace(id=id, compute_capability="90"),
    Event=Event,
    Stream=Stream,
    get_elapsed_time=lambda start, end: end.milliseconds - start.milliseconds,
    runtime=types.SimpleNamespace(
        is_hip=False,
        deviceSynchronize=lambda: stand_in.call("cuCtxSynchronize"),
        getDevice=lambda: 0,
        getDeviceProperties=lambda _: {"name": b"the stand-in"},
    ),
)

# GT4Py asks for this wrapper, which would import all of CuPy's functions.
sys.modules["array_api_compat.cupy"] = sys.modules[__name__]
