"""Builds one stencil for one backend, and makes reproducible arguments for it."""

from collections.abc import Sequence
from typing import Any

import gt4py.storage
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.definitions import AccessKind
from numpy.typing import NDArray

import stencild.cartesian  # noqa: F401 (it registers the backends)
from bench.cartesian.stencils import STENCILS

HALO = 3
# Other fields lie between 0.5 and 1.5.
_RANGES = {"courant": (-0.5, 0.5), "w": (-0.1, 0.1), "coefficient": (0.01, 0.03)}
_RANGES |= {"t": (250.0, 290.0), "vapour": (1e-3, 8e-3), "cloud": (0.0, 5e-4)}
_PRESSURES = {"before", "after", "p"}


def _values(name: str, shape: Sequence[int]) -> NDArray[np.float64]:
    random = np.random.default_rng(list(name.encode()))
    if name not in _PRESSURES:
        return random.uniform(*_RANGES.get(name, (0.5, 1.5)), shape)
    # Each level is moved by up to a third of a layer, except the first two and the last two.
    levels = np.zeros(shape) + np.arange(shape[-1], dtype=np.float64)
    levels[..., 2:-2] += random.uniform(-1 / 3, 1 / 3, levels[..., 2:-2].shape)
    return 3e4 + 7e4 * levels / shape[-1]


def build(name: str, backend: str) -> Any:
    stencil: Any = gtscript.stencil
    return stencil(backend, STENCILS[name])


class Case:
    def __init__(self, stencil: Any, domain: Sequence[int]) -> None:
        sizes = {"I": domain[0] + 2 * HALO, "J": domain[1] + 2 * HALO, "K": domain[2]}
        self.fields: dict[str, Any] = {}
        origins = {}
        for name, field in stencil.field_info.items():
            origins[name] = tuple(0 if axis == "K" else HALO for axis in field.axes)
            self.fields[name] = gt4py.storage.from_array(
                _values(name, [sizes[axis] for axis in field.axes]),
                backend=stencil.backend,
                aligned_index=origins[name],
                dimensions=field.axes,
            )
        written = [n for n, field in stencil.field_info.items() if field.access & AccessKind.WRITE]
        self.outputs = {name: self.fields[name] for name in written}
        self._initial = {name: array.copy(order="K") for name, array in self.outputs.items()}
        self._arguments = self.fields | dict.fromkeys(stencil.parameter_info, 1.0)
        self._frozen = stencil.freeze(origin=origins, domain=tuple(domain))

    def run(self) -> None:
        self._frozen(**self._arguments)

    def restore(self) -> None:
        for name, array in self._initial.items():
            self.outputs[name][...] = array
