"""Where the elements of a new field lie in memory."""

import contextlib
import dataclasses
import math
import mmap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gt4py._core.definitions import Device, DeviceType, DType
from gt4py.next import Dimension, DimensionKind, common
from gt4py.storage.allocators import BufferLayoutMap, TensorBuffer

_ALIGNMENT = 64
# From this size on, a field is sure to contain a whole huge page.
_LARGE_BYTES = 4 << 20


def _allocate(size: int) -> Any:
    """Bytes, on huge pages if there are many.

    NumPy asks for those too, but malloc often hands it recycled memory that already has small
    pages, which slows a stencil that streams through it.
    """
    if size < _LARGE_BYTES:
        return np.empty(size, np.uint8)
    try:
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size >> 20} MiB for a field") from error
    # A kernel without transparent huge pages refuses the advice.
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8)


@dataclasses.dataclass(frozen=True)
class DenseAllocator:
    """Allocates CPU fields whose first element, or `aligned_index`, starts a cache line.

    GT4Py's own allocator pads every row. This one never does, because ICON4Py reshapes and ravels
    its fields and would get copies.
    """

    layout: Literal["vertical", "horizontal"]

    @property
    def __gt_device_type__(self) -> DeviceType:
        return DeviceType.CPU

    # ICON4Py asks by this name.
    device_type = __gt_device_type__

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

        memory = _allocate(math.prod(shape) * dtype.byte_size + _ALIGNMENT)
        offset = -(memory.ctypes.data + int(math.sumprod(aligned, strides))) % _ALIGNMENT
        array: Any = np.ndarray(shape, dtype.scalar_type, memory, offset, strides)
        return TensorBuffer(
            buffer=memory,
            memory_address=memory.ctypes.data,
            device=Device(DeviceType.CPU, device_id),
            dtype=dtype,
            shape=shape,
            strides=strides,
            layout_map=BufferLayoutMap(places),
            byte_offset=offset,
            byte_alignment=_ALIGNMENT,
            aligned_index=aligned,
            ndarray=array,
        )

    def _slowest_first(self, dimensions: Sequence[Dimension]) -> list[int]:
        def axes(*kinds: DimensionKind) -> list[int]:
            return [i for kind in kinds for i, each in enumerate(dimensions) if each.kind is kind]

        if self.layout == "vertical":
            return axes(DimensionKind.HORIZONTAL, DimensionKind.LOCAL, DimensionKind.VERTICAL)
        return axes(DimensionKind.HORIZONTAL, DimensionKind.VERTICAL, DimensionKind.LOCAL)[::-1]
