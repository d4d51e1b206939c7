"""Helpers for the stand-in CUDA driver, which emulates a GPU on the CPU.

The host cannot touch arrays in the emulated device's memory. The driver does its work only when
something waits for it, so a missing wait shows as a wrong result.
"""

import contextlib
import copy
import ctypes
import functools
import math
import pathlib
import types

import numpy as np
from numpy.lib.array_utils import byte_bounds

FOLDER = pathlib.Path(__file__).parents[3] / "build/tests/stand_in"
ENVIRONMENT = {
    "STENCILD_CUDA_DRIVER": str(FOLDER / "libcuda.so.1"),
    "STENCILD_NVRTC": str(FOLDER / "libnvrtc.so.13"),
}
NON_BLOCKING = 1


@functools.cache
def _driver():
    driver = ctypes.CDLL(ENVIRONMENT["STENCILD_CUDA_DRIVER"])
    driver.StandInCount.restype = ctypes.c_int64
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    return driver


def call(function, *numbers):
    result = getattr(_driver(), function)(*map(ctypes.c_uint64, numbers))
    assert result == 0, f"{function} returned {result}"


def create(function, *numbers):
    """Calls a function whose first parameter receives a handle."""
    handle = ctypes.c_uint64()
    call(function, ctypes.addressof(handle), *numbers)
    return handle.value


def count(what):
    return _driver().StandInCount(what.encode())


def new_stream():
    """Create a stream that does not synchronise with the default stream."""
    return create("cuStreamCreate", NON_BLOCKING)


def await_stream(stream, other):
    event = create("cuEventCreate", 0)
    call("cuEventRecord", event, other)
    call("cuStreamWaitEvent", stream, event, 0)


@contextlib.contextmanager
def managing(arrays):
    """Lets kernels use these NumPy arrays, and waits for the kernels at the end."""
    bounds = set()
    for array in arrays:
        while isinstance(array.base, np.ndarray):
            array = array.base
        bounds.add(byte_bounds(array))
    for low, high in bounds:
        _driver().StandInManage(ctypes.c_uint64(low), ctypes.c_uint64(high - low))
    try:
        yield
    finally:
        call("cuCtxSynchronize")
        for low, _ in bounds:
            _driver().StandInManage(ctypes.c_uint64(low), ctypes.c_uint64(0))


class DeviceArray:
    """A strided array in device memory, as a library that uses `stream` would own it.

    Its memory is never freed.
    """

    def __init__(self, address, shape, dtype, strides, stream=0, writable=True):
        self.address, self.shape, self.strides = address, tuple(shape), tuple(strides)
        self.dtype, self.stream, self.writable = np.dtype(dtype), stream, writable

    @staticmethod
    def of(values, stream=0, order="F", writable=True):
        values = np.array(values, order=order)
        address = create("cuMemAlloc_v2", values.nbytes) if values.size else 0
        array = DeviceArray(address, values.shape, values.dtype, values.strides, stream, writable)
        array.set(values)
        return array

    def untouchable(self):
        """Return a NumPy array at the same address. Reading or printing it would crash."""
        interface = {
            "version": 3,
            "data": (self.address, not self.writable),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
        }
        return np.asarray(types.SimpleNamespace(__array_interface__=interface))

    def __getitem__(self, index):
        view, part = copy.copy(self), self.untouchable()[index]
        view.address, view.shape, view.strides = part.ctypes.data, part.shape, part.strides
        return view

    def get(self):
        """Return a copy on the host. This waits only for the array's own stream."""
        return self._download()[1].copy()

    def set(self, values):
        memory, view = self._download()
        view[...] = values
        if view.size:
            low, _ = byte_bounds(self.untouchable())
            call("cuMemcpyHtoDAsync_v2", low, memory.ctypes.data, memory.size, self.stream)
            call("cuStreamSynchronize", self.stream)

    def enqueue_copy(self, source):
        """Enqueue a copy from `source`. Both arrays must be dense, with the same order of axes."""
        size = math.prod(self.shape) * self.dtype.itemsize
        call("cuMemcpyDtoDAsync_v2", self.address, source.address, size, self.stream)

    def _download(self):
        if 0 in self.shape:
            return None, np.empty(self.shape, self.dtype)
        low, high = byte_bounds(self.untouchable())
        memory = np.empty(high - low, np.uint8)
        call("cuMemcpyDtoHAsync_v2", memory.ctypes.data, low, memory.size, self.stream)
        call("cuStreamSynchronize", self.stream)
        return memory, np.ndarray(self.shape, self.dtype, memory, self.address - low, self.strides)


class Interface:
    """Offers __cuda_array_interface__ and nothing else, with `changes` to its entries."""

    def __init__(self, array, **changes):
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (array.address, not array.writable),
            "shape": array.shape,
            "strides": array.strides,
            "typestr": array.dtype.str,
            "stream": array.stream or 1,
        } | changes


class Tensor:
    """Offers DLPack and nothing else."""

    CUDA = 2

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.CUDA, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        if stream == 0:
            raise ValueError("DLPack has no stream 0")
        if stream != -1:
            await_stream(stream or 1, self.array.stream)
        capsule = self.array.untouchable().__dlpack__(max_version=max_version)
        # In a DLTensor, the device comes after the data pointer. The versioned struct has 32 more
        # bytes before the tensor.
        name, offset = (b"dltensor_versioned", 40) if max_version else (b"dltensor", 8)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_int32.from_address(address + offset).value = self.CUDA
        return capsule
