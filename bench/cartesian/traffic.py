"""Counts the bytes that a stencil's CUDA kernels move, on the stand-in for a GPU."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.cartesian.definitions import AccessKind

from bench.cartesian import case
from bench.common import stand_ins
from stencild.cartesian import _backend


@backend.register
class _Emulated(_backend.Gpu):
    name = "stencild:counted"
    storage_info: ClassVar[Any] = _backend.Gpu.storage_info | {"device": "cpu"}


def over_minimum(name: str, domain: Sequence[int]) -> float:
    """Return the counted bytes, over those that move each field's own points once each way."""
    stencil = case.build(name, _Emulated.name)
    made = case.Case(stencil, domain)
    counted = stand_ins.count_bytes(made.run, made.fields.values())
    minimum = 0
    for field in stencil.field_info.values():
        sizes = [domain["IJK".index(a)] + sum(field.boundary["IJK".index(a)]) for a in field.axes]
        ways = 2 if field.access == AccessKind.READ_WRITE else 1
        minimum += ways * math.prod(sizes) * field.dtype.itemsize
    return counted / minimum
