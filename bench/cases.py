"""The programs of the benchmark, with seeded arguments that follow from their parameters."""

import math
import pkgutil
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.type_system import type_specifications as ts
from gt4py.next.type_system import type_translation
from icon4py.model.common import dimension as dims
from numpy.typing import NDArray

import cartesian
import torus
from programs import PROGRAMS

_FLAGS_ON = {"apply_zdiffusion_t", "at_first_substep", "enable_masking"}
# The physics needs an atmosphere that it can make sense of.
_RANGES = {"te": (230.0, 290.0), "p": (3e4, 1e5), "dz": (100.0, 500.0), "q_in": (0.0, 1e-3)}
_FLOATS = {"dt": 30.0, "qnc": 100.0}


def load(name: str) -> Any:
    return pkgutil.resolve_name(PROGRAMS[name])


def is_cartesian(program: Any) -> bool:
    return bool(program.definition.__module__ == cartesian.__name__)


class Case:
    """The arguments of one program, on about `cells` columns of `levels` levels."""

    def __init__(self, program: Any, cells: int, levels: int, allocator: Any) -> None:
        self._random = np.random.default_rng(0)
        self._levels = levels
        self._allocator = allocator
        self._side = max(3, math.isqrt(cells))
        n = max(3, math.isqrt(cells // 2))
        self._sizes = {
            dims.VertexDim: n * n,
            dims.CellDim: 2 * n * n,
            dims.EdgeDim: 3 * n * n,
            dims.KDim: levels + 1,
            cartesian.I: self._side + 2 * cartesian.HALO,
            cartesian.J: self._side + 2 * cartesian.HALO,
        }
        self.offset_provider = {} if is_cartesian(program) else self._connect(n)

        parsed = program.past_stage.past_node
        output = parsed.body[-1].kwargs["out"].type
        while not isinstance(output, ts.FieldType):
            output = output.types[0]
        self._columns = self._sizes[output.dims[0]]

        self.arrays: dict[str, NDArray[Any]] = {}
        types = parsed.type.definition.pos_or_kw_args
        self.arguments = {name: self._make(name, type_) for name, type_ in types.items()}

    def compile(self, program: Any, backend: Any) -> Any:
        """`program`, with its integers and flags static, as ICON4Py sets it up."""
        static = {k: [v] for k, v in self.arguments.items() if isinstance(v, bool | np.integer)}
        compiled = program.with_backend(backend).with_compilation_options(enable_jit=False)
        return compiled.compile(offset_provider=self.offset_provider, **static)

    def run(self, compiled: Any) -> None:
        compiled(**self.arguments, offset_provider=self.offset_provider)

    def _connect(self, n: int) -> dict[str, Any]:
        provider = {}
        for name, table in torus.tables(n).items():
            offset = getattr(dims, name)
            self._sizes[offset.target[1]] = table.shape[1]
            entries: Any = table.astype(np.int32)
            provider[name] = gtx.as_connectivity(
                offset.target, offset.source, entries, allocator=self._allocator
            )
        return provider

    def _make(self, name: str, type_: Any) -> Any:
        if isinstance(type_, ts.NamedCollectionType):
            members = zip(type_.keys, type_.types, strict=True)
            collection = pkgutil.resolve_name(type_.original_python_type)
            return collection(**{key: self._make(f"{name}.{key}", t) for key, t in members})
        if isinstance(type_, ts.ScalarType):
            return self._make_scalar(name, type_translation.as_dtype(type_).scalar_type)
        return self._make_field(
            name, type_.dims, type_translation.as_dtype(type_.dtype).scalar_type
        )

    def _make_scalar(self, name: str, dtype: Any) -> Any:
        if dtype is np.bool_:
            return name in _FLAGS_ON
        if not issubclass(dtype, np.integer):
            return dtype(_FLOATS.get(name, 0.01))
        k = self._levels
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
        return dtype(known.get(name, 0 if "start" in name else self._columns))

    def _make_field(self, name: str, dimensions: list[gtx.Dimension], dtype: Any) -> Any:
        shape = [self._sizes[each] for each in dimensions]
        data: Any
        if issubclass(dtype, np.integer):
            # These are vertical offsets, which must stay inside the column.
            k = np.arange(shape[-1])
            data = np.clip(k + self._random.integers(-1, 2, shape), 0, self._levels - 1) - k
        else:
            low, high = _RANGES.get(name.split(".")[0], (0.5, 1.5))
            data = self._random.uniform(low, high, shape)
        field = gtx.as_field(dimensions, data.astype(dtype), allocator=self._allocator)
        self.arrays[name] = np.asarray(field.ndarray)
        return field
