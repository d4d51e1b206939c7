"""Estimates the least memory traffic of a program: each field that it touches, once and in full.

The touched fields are found by experiment on a small grid. A level of a field is touched if the
program writes it, or if changing its values changes the results.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stencild.gt4py
from bench.common import cases
from bench.common.seeded_arguments import Grid

# A field that is touched on at most this many levels, such as only at the surface, does not count.
FEW_LEVELS = 3


def minimum_bytes(name: str, cells: int, levels: int) -> int:
    sizes = Grid(cells, levels).sizes
    return sum(
        field.ndarray.itemsize * math.prod(sizes[each.value] for each in field.domain.dims)
        for field in touched_fields(name, levels).values()
    )


def touched_fields(name: str, levels: int) -> dict[str, Any]:
    """Return the fields that the program touches, by their names, on a small grid."""
    trial = _Trial(cases.load(name), levels)
    touched = {}
    for key, field in trial.case.fields.items():
        parts = list(_levels([each.value for each in field.domain.dims], levels))
        few = min(FEW_LEVELS, len(parts) // 2)
        if sum(trial.touches(key, part) for part in parts) > few:
            touched[key] = field
    return touched


def _levels(dimensions: list[str], levels: int) -> Iterator[tuple[slice, ...]]:
    for k in range(levels + 1 if "K" in dimensions else 1):
        yield tuple(slice(k, k + 1) if each == "K" else slice(None) for each in dimensions)


class _Trial:
    def __init__(self, program: Any, levels: int) -> None:
        self.case = cases.Case(program, 18, levels, stencild.gt4py.cpu)
        self._compiled = self.case.compile(program, stencild.gt4py.cpu)
        self._before = self._copy()
        self.case.run(self._compiled)
        self._after = self._copy()

    def touches(self, field: str, part: tuple[slice, ...]) -> bool:
        if not np.array_equal(self._before[field][part], self._after[field][part]):
            return True
        for name, array in self.case.arrays.items():
            array[...] = self._before[name]
        changed = self.case.arrays[field][part]
        changed[...] = np.nan if changed.dtype.kind == "f" else changed == 0
        self.case.run(self._compiled)
        changed[...] = self._before[field][part]
        return not all(np.array_equal(a, self._after[k]) for k, a in self.case.arrays.items())

    def _copy(self) -> dict[str, NDArray[Any]]:
        return {name: array.copy() for name, array in self.case.arrays.items()}
