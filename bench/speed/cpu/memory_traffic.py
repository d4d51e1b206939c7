"""Estimates the least memory traffic of a program: each element that it touches, once.

The elements are found by experiment on a small grid. An index along one axis of a field is touched
if the program writes there, or if changing the values there changes the results.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stencild.gt4py
from bench.common import cases
from bench.common.seeded_arguments import Grid


def minimum_bytes(name: str, cells: int, levels: int) -> int:
    sizes = Grid(cells, levels).sizes
    return sum(
        itemsize * math.prod(sizes[dimension] - count for dimension, count in untouched.items())
        for itemsize, untouched in touched_fields(name, levels).values()
    )


@functools.cache
def touched_fields(name: str, levels: int) -> dict[str, tuple[int, dict[str, int]]]:
    """Return each touched field's item size, and how many indices of each dimension it leaves out.

    Those are levels, slots or a halo, and so their number does not grow with the grid.
    """
    trial = _Trial(cases.load(name), levels)
    touched = {}
    for key, field in trial.case.fields.items():
        if not trial.touches(key, ()):
            continue
        untouched = {}
        for axis, dimension in enumerate(field.domain.dims):
            indices = range(field.ndarray.shape[axis])
            parts = ((*[slice(None)] * axis, slice(i, i + 1)) for i in indices)
            untouched[dimension.value] = sum(not trial.touches(key, part) for part in parts)
        touched[key] = field.ndarray.itemsize, untouched
    return touched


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
