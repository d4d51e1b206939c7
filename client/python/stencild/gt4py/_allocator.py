"""The allocators of stencild's backends, which decide the layout and alignment of new fields."""

import abc
import contextlib
import dataclasses
import importlib
import itertools
import math
import mmap
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from gt4py._core.definitions import Device, DeviceType, DType
from gt4py.next import Dimension, DimensionKind, common
from gt4py.storage.allocators import BufferLayoutMap, TensorBuffer

from stencild._errors import Error

type _Ints = tuple[int, ...]

# From this size on, a field is sure to contain a whole huge page.
_LARGE_BYTES = 4 << 20

# If all fields started at a page boundary, their corresponding elements would compete for the same
# few cache sets. So each large field starts at the next of these byte offsets, which visit every
# cache line of 64 KiB in large strides.
_STAGGERS = itertools.cycle(64 * (67 * n % 1024) for n in range(1024))


@dataclasses.dataclass(frozen=True)
class _DenseAllocator(abc.ABC):
    """Allocates fields whose first element, or `aligned_index`, starts a cache line.

    GT4Py's own allocator pads every row. This one never does, because ICON4Py reshapes and ravels
    its fields and would get copies.
    """

    layout: Literal["vertical", "horizontal"]

    # ICON4Py reads an allocator's device from the attribute with this name.
    device_type: ClassVar[DeviceType]
    _alignment: ClassVar[int]

    @property
    def __gt_device_type__(self) -> DeviceType:
        return self.device_type

    def __gt_allocate__(
        self,
        domain: common.Domain[Any],
        dtype: DType[Any],
        device_id: int = 0,
        aligned_index: Sequence[common.NamedIndex] | None = None,
    ) -> TensorBuffer[Any, Any]:
        shape = tuple(int(size) for size in domain.shape)
        order = self._slowest_first(domain.dims)
        places: list[Any] = [order.index(axis) for axis in range(len(shape))]
        strides = tuple(
            dtype.byte_size * math.prod(shape[axis] for axis in order[place + 1 :])
            for place in places
        )
        chosen = {index.dim: int(index.value) for index in aligned_index or ()}
        aligned = tuple(
            chosen.get(dimension, extent.start) - extent.start
            for dimension, extent in zip(domain.dims, domain.ranges, strict=True)
        )

        memory, address = self._reserve(math.prod(shape) * dtype.byte_size + self._alignment)
        offset = -(address + int(math.sumprod(aligned, strides))) % self._alignment
        return TensorBuffer(
            buffer=memory,
            memory_address=address,
            device=Device(self.device_type, device_id),
            dtype=dtype,
            shape=shape,
            strides=strides,
            layout_map=BufferLayoutMap(places),
            byte_offset=offset,
            byte_alignment=self._alignment,
            aligned_index=aligned,
            ndarray=self._view(memory, offset, dtype.scalar_type, shape, strides),
        )

    @abc.abstractmethod
    def _reserve(self, size: int) -> tuple[Any, int]:
        """Allocate an array of `size` bytes, and return it with its address."""

    @abc.abstractmethod
    def _view(self, memory: Any, offset: int, type_: Any, shape: _Ints, strides: _Ints) -> Any: ...

    def _slowest_first(self, dimensions: Sequence[Dimension]) -> list[int]:
        def axes(*kinds: DimensionKind) -> list[int]:
            return [i for kind in kinds for i, each in enumerate(dimensions) if each.kind is kind]

        if self.layout == "vertical":
            return axes(DimensionKind.HORIZONTAL, DimensionKind.LOCAL, DimensionKind.VERTICAL)
        return axes(DimensionKind.HORIZONTAL, DimensionKind.VERTICAL, DimensionKind.LOCAL)[::-1]


class CpuAllocator(_DenseAllocator):
    device_type = DeviceType.CPU
    _alignment = 64

    def _reserve(self, size: int) -> tuple[Any, int]:
        # NumPy asks for huge pages too, but malloc often hands it recycled memory that already has
        # small pages, which slows a stencil that streams through it.
        memory = np.empty(size, np.uint8) if size < _LARGE_BYTES else _on_huge_pages(size)
        return memory, memory.ctypes.data

    def _view(self, memory: Any, offset: int, type_: Any, shape: _Ints, strides: _Ints) -> Any:
        return np.ndarray(shape, type_, memory, offset, strides)


class GpuAllocator(_DenseAllocator):
    """Allocates on CuPy's current device and ignores `device_id`, as GT4Py's own allocator does."""

    device_type = DeviceType.CUDA
    _alignment = 128

    def _reserve(self, size: int) -> tuple[Any, int]:
        memory = _cupy().empty(size, np.uint8)
        return memory, memory.data.ptr

    def _view(self, memory: Any, offset: int, type_: Any, shape: _Ints, strides: _Ints) -> Any:
        return _cupy().ndarray(shape, type_, memptr=memory.data + offset, strides=strides)


def _on_huge_pages(size: int) -> Any:
    stagger = next(_STAGGERS)
    try:
        pages = mmap.mmap(-1, stagger + size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size >> 20} MiB for a field") from error
    # madvise() fails if Linux was built without transparent huge pages.
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8, offset=stagger)


def _cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise Error(f"fields on a GPU need CuPy, which cannot be imported: {error}") from error
