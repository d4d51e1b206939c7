"""Loads the benchmarks' GT4Py programs, and makes reproducible arguments for each."""

import dataclasses
import functools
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
    """The arguments of one program, on about `cells` columns of `levels` levels.

    The fields are made on first use, so compiling needs no memory for them.
    """

    def __init__(
        self,
        program: Any,
        cells: int,
        levels: int,
        allocator: Any,
        realistic_masks: bool = False,
        xp: Any = np,
        icosahedral: bool = False,
    ) -> None:
        self._grid = Grid(cells, levels, realistic_masks, xp, icosahedral)
        self._allocator = allocator
        self.offset_provider = {} if is_cartesian(program) else self._connect()

        parsed = program.past_stage.past_node
        output = parsed.body[-1].kwargs["out"].type
        while not isinstance(output, ts.FieldType):
            output = output.types[0]
        self._horizontal: str = output.dims[0].value
        self._declared: dict[str, Any] = parsed.type.definition.pos_or_kw_args

    @functools.cached_property
    def arguments(self) -> dict[str, Any]:
        return {name: self._make(name, type_) for name, type_ in self._declared.items()}

    @property
    def fields(self) -> dict[str, Any]:
        """The fields among the arguments. A member of a collection is named `argument.member`."""
        found: dict[str, Any] = {}
        for name, type_ in self._declared.items():
            if isinstance(type_, ts.NamedCollectionType):
                found |= {f"{name}.{key}": getattr(self.arguments[name], key) for key in type_.keys}
            elif isinstance(type_, ts.FieldType):
                found[name] = self.arguments[name]
        return found

    @functools.cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: field.ndarray for name, field in self.fields.items()}

    def compile(self, program: Any, backend: Any, static_floats: bool = False) -> Any:
        """Compile `program` with its integers and flags as static arguments, as ICON4Py does."""
        scalars = {
            name: self._make(name, type_)
            for name, type_ in self._declared.items()
            if isinstance(type_, ts.ScalarType)
        }
        static = {
            name: [value]
            for name, value in scalars.items()
            if static_floats or isinstance(value, bool | np.integer)
        }
        compiled = program.with_backend(backend).with_compilation_options(enable_jit=False)
        return compiled.compile(offset_provider=self.offset_provider, **static)

    def run(self, compiled: Any) -> None:
        compiled(**self.arguments, offset_provider=self.offset_provider)

    def explain(self, compiled: Any) -> dict[str, Any]:
        return stencild.gt4py.explain(
            compiled, **self.arguments, offset_provider=self.offset_provider
        ).to_dict()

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
            dtype = type_translation.as_dtype(type_).scalar_type
            return self._grid.scalar(name, dtype, self._horizontal)
        dtype = type_translation.as_dtype(type_.dtype).scalar_type
        data: Any = self._grid.field(name, dtype, [each.value for each in type_.dims])
        return gtx.as_field(type_.dims, data, allocator=self._allocator)
