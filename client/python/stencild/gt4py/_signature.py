"""Translates GT4Py's dimensions, parameters and offsets into the signature of an IR program."""

import dataclasses
from typing import Any

import numpy as np
from gt4py.next import Dimension, common
from gt4py.next.otf.arguments import StaticArg
from gt4py.next.type_system import type_specifications as ts

from stencild import _native
from stencild._errors import ProgramError
from stencild.gt4py._tables import is_table, skip_value
from stencild.gt4py._values import Slots, Value

# Maps the names of scalar types that GT4Py and NumPy share to the IR's names.
TYPES = {
    "bool": "bool",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (32, 64)},
}
_KINDS = {ts.ScalarKind[theirs.upper()]: ours for theirs, ours in TYPES.items()}


def type_name(type_: ts.TypeSpec) -> str:
    if not isinstance(type_, ts.ScalarType) or type_.shape or type_.kind not in _KINDS:
        raise ProgramError(f"values of the type '{type_}' are not supported")
    return _KINDS[type_.kind]


@dataclasses.dataclass(frozen=True)
class Table:
    """A neighbour table that the program takes. Its entries are indices along `target`."""

    parameter: int
    target: int
    slots: Slots


class Signature:
    """Builds a program's signature.

    Dimensions and tables are added on first use, so that unused ones do not affect the cache key.
    """

    def __init__(
        self, builder: _native.Builder, offset_provider: common.OffsetProvider, may_assume: bool
    ) -> None:
        """With `may_assume`, a table without a skip value may be given one. See _tables.py."""
        self._may_assume = may_assume
        # The skip values that the program depends on.
        self.skip_values: dict[str, int | None] = {}
        self.static_parameters: list[str] = []
        # Whether a table is read only because it has been given a skip value.
        self.has_assumed_mask = False
        self._builder = builder
        self._provider = offset_provider
        self._dimensions: dict[str, int] = {}
        self._horizontal: set[int] = set()
        self._sizes: dict[int, int] = {}
        self._slots: dict[int, Slots] = {}
        self._names: set[str] = set()
        self._fields: dict[int, int] = {}
        self._tables: dict[str, Table] = {}

    def dimension(self, dimension: Dimension) -> int:
        if dimension.value not in self._dimensions:
            kind = _native.DimensionKind[dimension.kind.name]
            offset = self._offset_along(dimension)
            size = int(self._provider[offset].domain.shape[1]) if offset else 0
            added = self._builder.add_dimension(dimension.value, kind, size)
            self._dimensions[dimension.value] = added
            self._sizes[added] = size
            if kind is _native.DimensionKind.HORIZONTAL:
                self._horizontal.add(added)
            if kind is _native.DimensionKind.LOCAL:
                self._slots[added] = Slots(added, offset or dimension.value)
        return self._dimensions[dimension.value]

    def is_horizontal(self, dimension: int) -> bool:
        return dimension in self._horizontal

    def slots_along(self, dimension: int) -> Slots | None:
        """Return the Slots of a field that has `dimension`, or None if that is not local."""
        return self._slots.get(dimension)

    def declare(self, name: str, type_: ts.TypeSpec | None, static: Any) -> Any:
        """Add a parameter for each member of an argument, and return the argument's value.

        `static` has the argument's shape, with a StaticArg wherever GT4Py knows the value.
        """
        if isinstance(static, StaticArg):
            static = static.value
        if isinstance(type_, ts.TupleType):
            return tuple(
                self.declare(f"{name}_{i}", member, None if static is None else static[i])
                for i, member in enumerate(type_.types)
            )
        if isinstance(type_, ts.FieldType):
            return self._declare_field(name, type_)
        if isinstance(type_, ts.ScalarType):
            return self._declare_scalar(name, type_name(type_), static)
        raise ProgramError(f"'{name}' has the type '{type_}', which is not supported")

    def field_parameter(self, field: Value) -> int:
        if field.node not in self._fields:
            raise ProgramError("only a field that the program takes can be written or measured")
        return self._fields[field.node]

    def table(self, offset: str) -> Table:
        """Return the table with this name, and add it as a parameter on first use.

        Tables come after all other parameters, so those must be declared first.
        """
        if offset in self._tables:
            return self._tables[offset]
        if offset not in self._provider:
            known = ", ".join(self._provider) or "none"
            raise ProgramError(
                f"the offset '{offset}' is not in the offset provider, which has {known}"
            )
        given = self._provider[offset]
        if not is_table(given):
            raise ProgramError(
                f"the offset '{offset}' is a {type(given).__name__}; only neighbour tables are "
                "supported"
            )
        rows, local = (self.dimension(each) for each in given.domain.dims)
        target = self.dimension(given.codomain)
        parameter = self._builder.add_table(
            self._unique(offset),
            TYPES[np.dtype(given.dtype.scalar_type).name],
            [rows, local],
            target,
            self._skip_value(offset),
        )
        self._tables[offset] = Table(parameter, target, Slots(local, offset, gathered=True))
        return self._tables[offset]

    def mask(self, slots: Slots) -> int:
        """Return the table parameter that marks missing `slots`, or NONE if none can be missing."""
        self.size(slots)
        if slots.offset not in self._provider or self._skip_value(slots.offset) is None:
            return _native.NONE
        if not slots.gathered and self._provider[slots.offset].skip_value is None:
            self.has_assumed_mask = True
        return self.table(slots.offset).parameter

    def masked_rows(self, slots: Slots) -> int | None:
        """Return the dimension of the rows of `mask(slots)`, or None if no slot can be missing."""
        if self._sizes[slots.dimension] == 0 or self._skip_value(slots.offset) is None:
            return None
        return self.dimension(self._provider[slots.offset].domain.dims[0])

    def size(self, slots: Slots) -> int:
        if self._sizes[slots.dimension] == 0:
            raise ProgramError(
                f"a reduction over {slots.offset} needs the table '{slots.offset}' in the offset "
                "provider"
            )
        return self._sizes[slots.dimension]

    def tables(self) -> tuple[str, ...]:
        """Return the names of the offsets whose tables the program takes, in order."""
        return tuple(map(str, self._tables))

    def _skip_value(self, offset: str) -> int | None:
        if offset not in self.skip_values:
            self.skip_values[str(offset)] = skip_value(self._provider[offset], self._may_assume)
        return self.skip_values[offset]

    def _offset_along(self, local: Dimension) -> str | None:
        """Return the name of a table whose slots run along `local`, preferably its namesake."""
        if local.kind is not common.DimensionKind.LOCAL:
            return None
        for offset in sorted(self._provider, key=lambda name: name != local.value):
            table = self._provider[offset]
            if is_table(table) and table.domain.dims[1] == local:
                return offset
        return None

    def _declare_field(self, name: str, type_: ts.FieldType) -> Value:
        dimensions = [self.dimension(each) for each in type_.dims]
        parameter = self._builder.add_field(self._unique(name), type_name(type_.dtype), dimensions)
        node = self._builder.read(parameter)
        self._fields[node] = parameter
        return Value(node, next(filter(None, map(self.slots_along, dimensions)), None))

    def _declare_scalar(self, name: str, type_: str, static: object) -> Value:
        name = self._unique(name)
        node = self._builder.read(self._builder.add_scalar(name, type_))
        if static is None:
            return Value(node)
        self.static_parameters.append(name)
        constant = self._builder.constant(static, type_)
        if type_[0] == "f":
            return Value(node, folded=constant)
        return Value(constant, unfolded=None if type_ == "bool" else node)

    def _unique(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name
