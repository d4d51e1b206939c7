"""Where the elements of a new field lie in memory."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gt4py._core.definitions import Device, DeviceType, DType
from gt4py.next import Dimension, DimensionKind, common
from gt4py.storage.allocators import BufferLayoutMap, TensorBuffer

_ALIGNMENT = 64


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

        memory = np.empty(math.prod(shape) * dtype.byte_size + _ALIGNMENT, np.uint8)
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
