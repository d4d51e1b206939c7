"""Loads the benchmarks' GT4Py programs, and makes reproducible arguments for each."""

import dataclasses
import pkgutil
import types
from typing import Any
from unittest import mock

import gt4py.next as gtx
import numpy as np
from gt4py.next import config
from gt4py.next.type_system import type_specifications as ts
from gt4py.next.type_system import type_translation
from icon4py.model.common import dimension as dims
from numpy.typing import NDArray

import stencild.gt4py
from bench.common import cartesian_programs
from bench.common.programs import PROGRAMS
from bench.common.seeded_arguments import Grid
from stencild.gt4py._lowering import Lowered
from stencild.gt4py._transforms import TRANSFORMS


def load(name: str) -> Any:
    return pkgutil.resolve_name(PROGRAMS[name])


def is_cartesian(program: Any) -> bool:
    return bool(program.definition.__module__ == cartesian_programs.__name__)


class Case:
    """The arguments of one program, on about `cells` columns of `levels` levels."""

    def __init__(
        self, program: Any, cells: int, levels: int, allocator: Any, realistic_masks: bool = False
    ) -> None:
        self._grid = Grid(cells, levels, realistic_masks)
        self._allocator = allocator
        self.offset_provider = {} if is_cartesian(program) else self._connect()

        parsed = program.past_stage.past_node
        output = parsed.body[-1].kwargs["out"].type
        while not isinstance(output, ts.FieldType):
            output = output.types[0]
        self.horizontal: str = output.dims[0].value

        self.arrays: dict[str, NDArray[Any]] = {}
        # The kind, name, type and dimensions of each scalar and field, from which it can be made
        # again. They are in the order of the lowered program's parameters.
        self.recipes: list[dict[str, Any]] = []
        declared = parsed.type.definition.pos_or_kw_args
        self.arguments = {name: self._make(name, type_) for name, type_ in declared.items()}

    def compile(self, program: Any, backend: Any) -> Any:
        """Compile `program` with its integers and flags as static arguments, as ICON4Py does."""
        static = {k: [v] for k, v in self.arguments.items() if isinstance(v, bool | np.integer)}
        compiled = program.with_backend(backend).with_compilation_options(enable_jit=False)
        return compiled.compile(offset_provider=self.offset_provider, **static)

    def run(self, compiled: Any) -> None:
        compiled(**self.arguments, offset_provider=self.offset_provider)

    def lower(self, program: Any) -> Lowered:
        """Return the lowered program that `compile` would send to the daemon."""
        found: list[Lowered] = []

        def keep(inp: Any) -> Any:
            found.append(inp.data)
            return types.SimpleNamespace(load=lambda: None)

        backend: Any = stencild.gt4py.cpu
        with mock.patch.object(config, "BUILD_JOBS_MODE", config.BuildJobsMode.SERIAL):
            self.compile(
                program, dataclasses.replace(backend, transforms=TRANSFORMS, executor=keep)
            )
        return found[0]

    def _connect(self) -> dict[str, Any]:
        provider = {}
        for name, table in self._grid.tables.items():
            offset = getattr(dims, name)
            entries: Any = table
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
        self.recipes.append({"kind": "scalar", "name": name, "type": np.dtype(dtype).name})
        return self._grid.scalar(name, dtype, self.horizontal)

    def _make_field(self, name: str, dimensions: list[gtx.Dimension], dtype: Any) -> Any:
        names = [each.value for each in dimensions]
        self.recipes.append(
            {"kind": "field", "name": name, "type": np.dtype(dtype).name, "dimensions": names}
        )
        data: Any = self._grid.field(name, dtype, names)
        field = gtx.as_field(dimensions, data, allocator=self._allocator)
        self.arrays[name] = np.asarray(field.ndarray)
        return field
