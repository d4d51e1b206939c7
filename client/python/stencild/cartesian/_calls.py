"""Calls a stencil's program with GT4Py's domain and origins.

The first call with a domain and origins checks its arguments here, and prepares a `GridCall`. Later
calls only ask that, in C++, whether their arguments are like the first's.
"""

import dataclasses
import operator
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gt4py.cartesian.definitions import AccessKind

from stencild import _native
from stencild._errors import ArgumentError
from stencild._options import Options, daemon_for
from stencild.cartesian import _lowering
from stencild.cartesian import _tree as tree
from stencild.cartesian._footprint import Footprint
from stencild.cartesian._lowering import Lowered, Variant

DTYPES: dict[str, np.dtype[Any]] = {"bool": np.dtype(np.bool_)}
DTYPES |= {f"{t[0]}{8 * int(t[1])}": np.dtype(t) for t in ("i1", "i2", "i4", "i8", "f4", "f8")}

# A model has few domains for each stencil. This bounds the memory of a caller that has many.
_MOST_PREPARED = 256


def check_domain(domain: Sequence[int]) -> None:
    if len(domain) != 3 or min(domain) < 0:
        raise ArgumentError(f"{tuple(domain)} is not a domain, which has three sizes")


def _as_tuple(indices: Sequence[int]) -> tuple[int, ...]:
    """Unlike `tuple`, this keeps an instance of a subclass, such as GT4Py's Shape."""
    return indices if isinstance(indices, tuple) else tuple(indices)


def _getter(names: Sequence[str]) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
    if len(names) > 1:
        return operator.itemgetter(*names)
    return lambda given: tuple(given[name] for name in names)


@dataclasses.dataclass
class _Field:
    """An array that was passed for a field, with indices that count from the domain."""

    name: str
    # This has the array's address, but may be on a GPU, so its elements must not be touched.
    view: np.typing.NDArray[Any]
    origin: tuple[int, ...]

    @property
    def held(self) -> list[range]:
        return [range(-o, size - o) for o, size in zip(self.origin, self.view.shape, strict=True)]

    def part(self, ranges: Sequence[range]) -> np.typing.NDArray[Any]:
        pairs = zip(ranges, self.origin, strict=True)
        return self.view[tuple(slice(r.start + o, r.stop + o) for r, o in pairs)]

    def is_same_as(self, other: "_Field") -> bool:
        mine, theirs = self.view.__array_interface__, other.view.__array_interface__
        return self.origin == other.origin and mine == theirs


def _view_of(array: Any) -> np.typing.NDArray[Any]:
    if interface := getattr(array, "__cuda_array_interface__", None):
        wanted = {key: interface.get(key) for key in ("shape", "strides", "typestr", "data")}
        array = types.SimpleNamespace(__array_interface__=wanted | {"version": 3})
    return np.asarray(array)


class Caller:
    def __init__(self, stencil: tree.Stencil, options: Options, waits: bool) -> None:
        """With `waits`, a call on a GPU returns only when its kernels have finished."""
        self._stencil = stencil
        self.options = options
        self._waits = waits
        self.footprint = Footprint(stencil)
        self._parameters = _lowering.used_parameters(stencil, self.footprint)
        # Only regions that are switched off use these, so the caller may pass None for them.
        self._placeholders = {
            each.name: DTYPES[each.type].type(0)
            if each.axes is None
            else np.empty([0] * (len(each.axes) + len(each.data_dimensions)), DTYPES[each.type])
            for each in self._parameters
            if self.footprint.usage[each.name].kind == AccessKind.NONE
        }
        self._fields = [
            each
            for each in self._parameters
            if each.axes is not None and each.name not in self._placeholders
        ]
        self._arguments_of = _getter([each.name for each in self._parameters])
        self._origins_of = _getter([each.name for each in self._fields])
        self._lowered: dict[Variant, Lowered] = {}
        self._loaded: dict[Variant, _native.Stencil] = {}
        self._prepared: dict[Any, dict[Variant, _native.GridCall]] = {}
        self._last: tuple[Any, dict[Variant, _native.GridCall]] = (None, None), {}

    def lowered(self, variant: Variant) -> Lowered:
        if variant not in self._lowered:
            self._lowered[variant] = _lowering.lower(self._stencil, self.footprint, variant)
        return self._lowered[variant]

    def usual_variant(self, levels: int) -> Variant:
        """Return the variant for separate arrays that have just the domain's `levels`."""
        names = _lowering.fields_with_computed_levels(self._stencil, {})
        return Variant(columns=tuple((name, range(levels)) for name in names))

    def run(
        self, domain: Sequence[int], origins: Mapping[str, Sequence[int]], given: dict[str, Any]
    ) -> None:
        if self._placeholders:
            given |= self._placeholders
        try:
            arguments = self._arguments_of(given)
            key = (domain, self._origins_of(origins))
            # A frozen stencil passes the same tuples every time, and hashing them takes longer.
            last_key, calls = self._last
            if domain is not last_key[0] or not all(map(operator.is_, key[1], last_key[1])):
                key = (_as_tuple(domain), tuple(map(_as_tuple, key[1])))
                calls = self._prepared.get(key, {})
                self._last = key, calls
        except KeyError as name:
            raise ArgumentError(f"{self._stencil.name}: {name} has no value or no origin") from None
        try:
            for call in calls.values():
                if call.try_to_run(arguments):
                    return
            check_domain(domain)
            if min(domain) > 0:
                self._prepare(key, [int(size) for size in domain], origins, given).run(arguments)
        except ArgumentError as error:
            message = str(error).replace("with concat_where", "with a region or an interval")
            raise ArgumentError(f"{self._stencil.name}: {message}") from None

    def _prepare(
        self,
        key: Any,
        domain: Sequence[int],
        origins: Mapping[str, Sequence[int]],
        given: Mapping[str, Any],
    ) -> _native.GridCall:
        fields = {p.name: self._field(p, given[p.name], origins[p.name]) for p in self._fields}
        needed = {p.name: self._check_ranges(p, fields[p.name], domain) for p in self._fields}
        aliases = self._find_aliases(fields, needed)
        columns = {
            name: fields[name].held[2] if name in fields else range(domain[2])
            for name in _lowering.fields_with_computed_levels(self._stencil, aliases)
        }
        variant = Variant(tuple(aliases.items()), tuple(columns.items()))
        if len(self._prepared) == _MOST_PREPARED:
            self._prepared.clear()
        bounds = tuple(bound.within(domain[axis]) for axis, bound in self.lowered(variant).bounds)
        call = _native.GridCall(self._load(variant, fields), bounds, self._waits)

        position = {each.name: index for index, each in enumerate(self._parameters)}
        for variable in self._fields:
            name, axes = variable.name, variable.axes or ""
            for axis, wanted in enumerate(needed[name]):
                is_exact = axis >= len(axes) or (axes[axis] == "K" and name in columns)
                wanted = fields[name].held[axis] if is_exact else wanted
                origin = fields[name].origin[axis]
                call.add_axis(position[name], origin, wanted.start, wanted.stop, is_exact)
        for a, b in self.footprint.ordered_pairs:
            if a in fields and b in fields:
                call.add_pair(position[a], position[b], aliases.get(a, a) == aliases.get(b, b))
        # The dictionary is replaced, because another thread may be going through it.
        self._prepared[key] = calls = self._prepared.get(key, {}) | {variant: call}
        self._last = key, calls
        return call

    def _field(self, variable: tree.Variable, array: Any, origin: Sequence[int]) -> _Field:
        view, axes = _view_of(array), len(variable.axes or "")
        wanted = f"{variable.axes}{variable.data_dimensions or ''}"
        if view.ndim < axes or list(view.shape[axes:]) != variable.data_dimensions:
            found = "None" if array is None else f"an array of the shape {view.shape}"
            raise ArgumentError(f"'{variable.name}' has the axes {wanted}, but is {found}")
        if len(origin) not in (axes, view.ndim) or any(origin[axes:]):
            raise ArgumentError(f"'{variable.name}' has the axes {wanted}, but the origin {origin}")
        return _Field(variable.name, view, (*map(int, origin[:axes]), *[0] * (view.ndim - axes)))

    def _check_ranges(
        self, variable: tree.Variable, field: _Field, domain: Sequence[int]
    ) -> list[range]:
        """Return the indices that the stencil needs along each of the field's axes."""
        usage = self.footprint.usage[variable.name]
        extent = usage.extent or (0, 0, 0, 0)
        ranges = {
            "I": range(extent[0], domain[0] + extent[1]),
            "J": range(extent[2], domain[1] + extent[3]),
            "K": usage.levels(domain[2]),
        }
        for axis, held in zip(variable.axes or "", field.held, strict=False):
            wanted = ranges[axis]
            if wanted and (wanted.start < held.start or wanted.stop > held.stop):
                raise ArgumentError(
                    f"'{variable.name}' is needed on {axis} in [{wanted.start}, {wanted.stop}) but "
                    f"holds [{held.start}, {held.stop}), counted from its origin {field.origin}\n"
                    "  narrow the domain, move the origin, or pass a larger array"
                )
        return [
            *(ranges[axis] for axis in variable.axes or ""),
            *map(range, variable.data_dimensions),
        ]

    def _find_aliases(
        self, fields: Mapping[str, _Field], needed: Mapping[str, list[range]]
    ) -> dict[str, str]:
        axes = {each.name: each.axes or "" for each in self._fields}

        def used(name: str) -> np.typing.NDArray[Any]:
            ranges = needed[name].copy()
            if self.footprint.usage[name].has_other_levels and "K" in axes[name]:
                k = axes[name].index("K")
                ranges[k] = fields[name].held[k]
            return fields[name].part(ranges)

        aliases: dict[str, str] = {}
        for a, b in sorted(self.footprint.ordered_pairs):
            if a not in fields or b not in fields:
                continue
            if axes[a] == axes[b] and fields[a].is_same_as(fields[b]):
                same = [name for name in fields if axes[name] == axes[a]]
                first, *others = [name for name in same if fields[name].is_same_as(fields[a])]
                aliases |= dict.fromkeys(others, first)
            elif np.shares_memory(used(a), used(b)):
                raise ArgumentError(
                    f"'{a}' and '{b}' overlap, and one is used after the other is written\n"
                    "  pass separate arrays, or the same array with the same origin"
                )
        return aliases

    def _load(self, variant: Variant, fields: Mapping[str, _Field]) -> _native.Stencil:
        """Compile for the layout that these arrays have. Other layouts are compiled when met."""
        if variant not in self._loaded:
            columns = [fields[each.name].view for each in self._fields if each.axes == "IJK"]
            is_vertical = columns and abs(columns[0].strides[2]) < abs(columns[0].strides[0])
            options = dataclasses.replace(
                self.options, layout="vertical" if is_vertical else "horizontal"
            )
            self._loaded[variant] = daemon_for(options).load(self.lowered(variant).program, options)
        return self._loaded[variant]
