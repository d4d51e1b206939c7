"""Turns a stencil's tree into a program of the IR, which has a single statement.

Temporaries and the order of the assignments disappear into the graph, so the compiler can fuse
across all of them. The statement assigns each argument its final contents.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from stencild import _native
from stencild.cartesian import _computations
from stencild.cartesian import _tree as tree
from stencild.cartesian._fields import Element, Fields
from stencild.cartesian._footprint import Footprint
from stencild.cartesian._graph import Graph, I, J, K, Levels
from stencild.cartesian._statements import Cell

type _Assignment = tuple[int, int, list[tuple[int, int, int]]]


@dataclasses.dataclass(frozen=True)
class Variant:
    """What a program assumes about a call. For most stencils and calls, that is nothing."""

    # Each argument that is the same array as an earlier one, and that one.
    aliases: tuple[tuple[str, str], ...] = ()
    # The levels of each field that `fields_with_computed_levels` gives.
    columns: tuple[tuple[str, range], ...] = ()


@dataclasses.dataclass(frozen=True)
class Lowered:
    program: _native.Program
    # The program's parameters after those of the stencil, as the axis and the bound along it.
    bounds: Sequence[tuple[int, tree.Bound]]


def used_parameters(stencil: tree.Stencil, footprint: Footprint) -> list[tree.Variable]:
    return [each for each in stencil.parameters if each.name in footprint.usage]


def fields_with_computed_levels(stencil: tree.Stencil, aliases: Mapping[str, str]) -> list[str]:
    found = [_computations.with_computed_levels(each, aliases) for each in stencil.computations]
    return sorted(set().union(*found))


def lower(stencil: tree.Stencil, footprint: Footprint, variant: Variant) -> Lowered:
    return _Lowering(stencil, footprint, variant).run()


class _RegionalParallel(_computations.Parallel):
    """Also notes what each outermost region assigns."""

    def __init__(self, graph: Graph, fields: Fields, computation: tree.Computation) -> None:
        super().__init__(graph, fields, computation)
        self.by_region: list[tuple[Element, Sequence[int], int]] = []

    def run_region(self, region: tree.Region) -> dict[Cell, int]:
        cells = super().run_region(region)
        if len(self.branches) == 1:
            self.by_region += [(cell.element, self.boxes[region], cells[cell]) for cell in cells]
        return cells


class _Lowering:
    def __init__(self, stencil: tree.Stencil, footprint: Footprint, variant: Variant) -> None:
        self._stencil = stencil
        self._footprint = footprint
        self._columns = dict(variant.columns)
        self._graph = graph = Graph(stencil.name, stencil.file)
        parameters = {p.name: graph.add_parameter(p) for p in used_parameters(stencil, footprint)}
        graph.add_sizes()
        self._fields = Fields(graph, stencil, parameters, dict(variant.aliases))
        # An argument that only regions write is assigned on just their boxes, in their order.
        self._regional = self._fields.assigned & set(parameters)
        self._by_region: list[tuple[Element, Sequence[int], Levels, int]] = []
        # These are written in an interval whose bound is a field, and so on all levels that it may
        # reach. Their arrays need not have all of those.
        self._clipped: set[str] = set()
        # The other arguments get an empty array if their regions are switched off.
        self._written_outside_regions = {
            self._fields.name_of(statement.target)
            for computation in stencil.computations
            for statement, region in tree.walk(computation.body)
            if isinstance(statement, tree.Assign) and region is None
        }

    def run(self) -> Lowered:
        for computation in self._stencil.computations:
            self._lower_computation(computation)
        if assignments := list(self._assignments()):
            self._graph.builder.assign(assignments)
        return Lowered(self._graph.builder.finish(), self._graph.bounds)

    def _lower_computation(self, computation: tree.Computation) -> None:
        graph, fields = self._graph, self._fields
        lowering: _computations.Parallel
        if _computations.needs_sweep(computation, fields.aliases):
            names = _computations.with_computed_levels(computation, fields.aliases)
            columns = {name: self._columns[name] for name in names}
            lowering = _computations.Sweep(graph, fields, computation, columns)
        else:
            lowering = _RegionalParallel(graph, fields, computation)
        lowering.lower(dict(self._boxes(computation)))

        body = computation.body
        if lowering.mask is not None:
            self._clipped |= lowering.written
        elif isinstance(lowering, _RegionalParallel):
            self._by_region += [(e, box, lowering.levels, v) for e, box, v in lowering.by_region]
            body = [each for each in body if not isinstance(each, tree.Region)]
        self._regional -= {fields.name_of(target) for target in tree.targets(body)}

    def _boxes(self, computation: tree.Computation) -> Iterator[tuple[tree.Statement, list[int]]]:
        for outermost in computation.body:
            extent = self._footprint.extents[outermost]
            for statement, _ in tree.walk([outermost]):
                if isinstance(statement, tree.Region):
                    yield statement, self._graph.add_box(statement.box)
                elif isinstance(statement, tree.While):
                    box: tree.Box = [tree.Bound(i % 2 == 1, end) for i, end in enumerate(extent)]
                    yield statement, self._graph.add_box(box)

    def _assignments(self) -> Iterator[_Assignment]:
        graph, fields = self._graph, self._fields
        regional = set(filter(fields.has_levels, self._regional))
        for element, box, levels, value in self._by_region:
            if element.name in regional:
                inside = [
                    graph.apply("minimum" if side % 2 else "maximum", *ends)
                    for side, ends in enumerate(zip(box, graph.domain(), strict=True))
                ]
                yield self._assignment(element, inside, levels, value)
        for element, column in fields.columns.items():
            if element.name not in fields.parameters or element.name in regional:
                continue
            if not fields.has_levels(element.name):
                yield self._assignment(element, graph.domain(), None, column.base)
            for levels in column.written():
                yield self._assignment(element, graph.domain(), levels, column.on(levels))

    def _assignment(
        self, element: Element, box: Sequence[int], levels: Levels | None, value: int
    ) -> _Assignment:
        graph = self._graph
        domain = [(I, box[0], box[1]), (J, box[2], box[3])]
        if element.name not in self._written_outside_regions:
            domain[0] = self._clip(element.name, *domain[0])
        if levels:
            domain.append((K, graph.node_of(levels.start), graph.node_of(levels.stop)))
            if element.name in self._clipped:
                domain[2] = self._clip(element.name, *domain[2])
        for number, index in enumerate(element.indices):
            ends = graph.integer(index), graph.integer(index + 1)
            domain.append((graph.data_dimension(number), *ends))
        return self._fields.parameters[element.name], value, domain

    def _clip(self, name: str, axis: int, start: int, stop: int) -> tuple[int, int, int]:
        """Return the part of a range that the array of the argument `name` has."""
        graph, parameter = self._graph, self._fields.parameters[name]
        start = graph.apply("maximum", start, graph.builder.start(parameter, axis))
        return axis, start, graph.apply("minimum", stop, graph.builder.stop(parameter, axis))
