"""Makes reproducible arguments from a parameter's name and type."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import meshes

_HALO = 2
_FLAGS_ON = {"apply_zdiffusion_t", "at_first_substep", "enable_masking"}
# The microphysics programs need physically plausible inputs.
_RANGES = {"te": (230.0, 290.0), "p": (3e4, 1e5), "dz": (100.0, 500.0), "q_in": (0.0, 1e-3)}
_FLOATS = {"dt": 30.0, "qnc": 100.0}

# With realistic masks, these fields vanish outside a part of the domain: steep terrain for the
# first two, and clouds for the water. Each part is a share of the columns, and a range of the
# levels as fractions of the way down.
_STEEP_TERRAIN = (0.1, 0.75, 1.0)
_CLOUDS = (0.25, 0.4, 0.9)
_MASKS = {"zd_diffcoef": _STEEP_TERRAIN, "pg_exdist": _STEEP_TERRAIN, "q_in": _CLOUDS}
# Air outside the clouds keeps this share of its vapour, which is too little to saturate it.
_DRY_AIR = {"q_in.v": 1e-3}


@functools.lru_cache(maxsize=2)
def _tables(n: int, icosahedral: bool) -> dict[str, NDArray[np.int32]]:
    tables = meshes.icosahedral(2 * n * n) if icosahedral else meshes.torus(n)
    return {name: table.astype(np.int32) for name, table in tables.items()}


class Grid:
    """About `cells` columns of `levels` levels, both as a mesh and as a square with a halo.

    Without `realistic_masks`, every point has steep terrain and clouds, which is the most work.
    `xp` is NumPy, or CuPy to draw the fields on a GPU, which is far faster for large ones.
    An icosahedral mesh may be larger than the torus, but the programs get the same bounds on both,
    and so do the same work.
    """

    def __init__(
        self,
        cells: int,
        levels: int,
        realistic_masks: bool = False,
        xp: Any = np,
        icosahedral: bool = False,
    ) -> None:
        self.levels = levels
        self._masks = _MASKS if realistic_masks else {}
        self._xp = xp
        self._random = xp.random.default_rng(0)
        self._side = max(3, math.isqrt(cells))
        n = max(3, math.isqrt(cells // 2))
        self.tables = _tables(n, icosahedral)
        self._ends = {"Vertex": n * n, "Cell": 2 * n * n, "Edge": 3 * n * n}
        # The size of each dimension, by the name that ICON4Py gives it.
        self.sizes = {
            "Vertex": len(self.tables["V2E"]),
            "Cell": len(self.tables["C2E"]),
            "Edge": len(self.tables["E2V"]),
            "K": levels + 1,
            "I": self._side + 2 * _HALO,
            "J": self._side + 2 * _HALO,
            **{name: table.shape[1] for name, table in self.tables.items()},
        }

    def scalar(self, name: str, dtype: Any, horizontal: str) -> Any:
        """Return a scalar argument. The program's horizontal bounds refer to `horizontal`."""
        if dtype is np.bool_:
            return name in _FLAGS_ON
        if not issubclass(dtype, np.integer):
            return dtype(_FLOATS.get(name, 0.01))
        k = self.levels
        known = {
            "ni": self._side,
            "nj": self._side,
            "rayleigh_type": 2,
            "divdamp_type": 3,
            "nflatlev": k // 4,
            "flat_level_index_plus1": k // 4 + 1,
            "nflat_gradp": k // 2,
            "end_index_of_damping_layer": k // 8,
            "kstart_moist": k // 8,
            "vertical_end": k,
            "vertical_end_index_model_surface": k + 1,
        }
        end = (self.sizes | self._ends)[horizontal]
        return dtype(known.get(name, 0 if "start" in name else end))

    def field(self, name: str, dtype: Any, dimensions: Sequence[str]) -> NDArray[Any]:
        shape = tuple(self.sizes[each] for each in dimensions)
        data: NDArray[Any]
        if issubclass(dtype, np.integer):
            # Integer fields are vertical offsets, which must not lead out of the column.
            k = self._xp.arange(shape[-1])
            data = (k + self._random.integers(-1, 2, shape)).clip(0, self.levels - 1) - k
        else:
            low, high = _RANGES.get(name.split(".")[0], (0.5, 1.5))
            data = self._random.uniform(low, high, shape)
        if mask := self._masks.get(name.split(".")[0]):
            columns, top, bottom = mask
            factors = self._xp.full(shape, _DRY_AIR.get(name, 0.0))
            levels = slice(round(top * self.levels), round(bottom * self.levels))
            factors[: round(columns * shape[0]), levels] = 1
            data *= factors
        converted: NDArray[Any] = data.astype(dtype, copy=False)
        return converted
