"""Lowers one interval of a computation, and lays its results over the fields.

In a parallel computation, a field has one cell: its current level. A sweep becomes a scan, in which
a field has one of three kinds of cells.

    The field is                     Its cells are                      From level to level
    used at constant offsets         a window around the current level  each takes the next's value
    without K                        its one value                      it is carried
    also used at a computed level    all the levels of its column       each is carried

With the last kind, each access is a choice among all levels. That is slow, but a field that is only
read at computed levels, as in a vertical remap, has no cells at all.
"""

from collections.abc import Mapping, Sequence

from stencild._errors import ProgramError
from stencild.cartesian import _tree as tree
from stencild.cartesian._fields import Column, Element, Fields
from stencild.cartesian._graph import Graph, I, J, K, Level, Levels
from stencild.cartesian._statements import Cell, Statements


def _has_one_level(computation: tree.Computation) -> bool:
    start, stop = computation.start, computation.stop
    if not isinstance(start, tree.Bound) or not isinstance(stop, tree.Bound):
        return False
    return start.from_end == stop.from_end and start.offset + 1 == stop.offset


def with_computed_levels(computation: tree.Computation, aliases: Mapping[str, str]) -> set[str]:
    """Return the fields that need a cell for each of their levels."""
    if computation.order == "parallel" and not _has_one_level(computation):
        return set()
    targets = tree.targets(computation.body)
    reads = [read for each, _ in tree.walk(computation.body) for read in tree.own_reads(each)]
    computed = [a for a in (*targets, *reads) if isinstance(a, tree.Access) and a.level]
    written, located = ({aliases.get(a.name, a.name) for a in each} for each in (targets, computed))
    return written & located


def needs_sweep(computation: tree.Computation, aliases: Mapping[str, str]) -> bool:
    """A single level has no order, so it is a sweep only if it needs a sweep's kinds of cells."""
    if not _has_one_level(computation):
        return computation.order != "parallel"
    writes_elsewhere = any(target.k for target in tree.targets(computation.body))
    return writes_elsewhere or bool(with_computed_levels(computation, aliases))


class Parallel(Statements):
    def __init__(self, graph: Graph, fields: Fields, computation: tree.Computation) -> None:
        whole = Levels(graph.level(tree.Bound(False, 0)), graph.level(tree.Bound(True, 0)))
        super().__init__(graph, fields, whole)
        self.body = computation.body
        self._is_one_level = _has_one_level(computation)
        # If a bound is a field, all levels are visited, and this tells which are in the interval.
        self.mask: int | None = None
        # The bounds are evaluated before anything is written.
        self.written: set[str] = set()
        graph.locate(computation)
        self.levels = Levels(
            self._bound(computation.start, "greater_equal") or whole.start,
            self._bound(computation.stop, "less") or whole.stop,
        )
        self.written = {fields.name_of(target) for target in tree.targets(self.body)}

    def _bound(self, bound: tree.Bound | tree.Expression, test: str) -> Level | None:
        """Return the bound's level. If it is a field, add its `test` to the mask instead."""
        graph = self.graph
        if isinstance(bound, tree.Bound):
            return graph.level(bound)
        node = self.evaluate(bound)
        if graph.builder.is_uniform(node):
            return graph.level_of(node)
        inside = graph.apply(test, graph.current_level(), node)
        self.mask = inside if self.mask is None else graph.apply("and", self.mask, inside)
        return None

    def run_level(self) -> None:
        self.start_level()
        if self.mask is None:
            self.run(self.body)
        else:
            self.run_if(self.mask, self.body, [])

    def lower(self, boxes: Mapping[tree.Statement, list[int]]) -> None:
        self.boxes |= boxes
        self.run_level()
        for (element, _), value in self.branches[0].cells.items():
            if self.fields.has_levels(element.name):
                column = self.fields[element].covered(self.levels, value)
            else:
                level = self.graph.node_of(self.levels.start)
                column = Column(self.graph, self.graph.slice(value, K, level))
            self.fields.columns[element] = column

    def places(self, access: tree.Access) -> Sequence[int]:
        is_here = access.k == 0 and access.level is None
        return [0] if is_here and self.fields.name_of(access) in self.written else []

    def entry(self, cell: Cell) -> int:
        return self.fields[cell.element].on(self.levels)

    def column(self, element: Element) -> Column:
        cell = Cell(element, 0)
        if not any(cell in branch.cells or cell in branch.other for branch in self.branches):
            return self.fields[element]
        value = self.get_everywhere(cell)
        if not self._is_one_level:
            self._refuse_if_in_loop(value)
        return self.fields[element].covered(self.levels, value)

    def at_offset(self, node: int, i: int, j: int) -> int:
        self._refuse_if_in_loop(node)
        return self.graph.shift(self.graph.shift(node, I, i), J, j)

    def _refuse_if_in_loop(self, node: int) -> None:
        """GT4Py refuses this itself, unless the two accesses are through different arguments."""
        if self.graph.builder.is_carried(node):
            raise ProgramError(
                f"{self.graph.location}: a 'while' that writes an array and also reads it at an "
                "offset is not supported"
            )


class Sweep(Parallel):
    """`columns` has the levels of the fields that `with_computed_levels` gives."""

    def __init__(
        self,
        graph: Graph,
        fields: Fields,
        computation: tree.Computation,
        columns: Mapping[str, range],
    ) -> None:
        super().__init__(graph, fields, computation)
        self._step = -1 if computation.order == "backward" else 1
        self._columns = columns
        ends = [self.levels.start, self.levels.stop.plus(-1)]
        self._first, self._last = ends[:: self._step]
        # The places at which each window is written. A place counts levels in running order.
        self._windows: dict[str, set[int]] = {}
        for target in tree.targets(self.body):
            name = fields.name_of(target)
            if fields.has_levels(name) and name not in columns:
                self._windows.setdefault(name, set()).add(target.k * self._step)
        # What cells hold when a level starts: first those that an earlier scan has computed.
        self._known: dict[Cell, int] = {}
        self._carries: dict[Cell, int] = {}
        # These stand for carried values in other columns, which a scan cannot read.
        self._unknown: set[int] = set()

    def places(self, access: tree.Access) -> Sequence[int]:
        name = self.fields.name_of(access)
        if name not in self.written:
            return []
        return self._columns.get(name) or [access.k * self._step if name in self._windows else 0]

    def entry(self, cell: Cell) -> int:
        element, place = cell
        window = self._windows.get(element.name)
        if window and place >= max(window):
            offset = place * self._step
            return self.graph.shift(self.fields[element].on(self.levels.plus(offset)), K, offset)
        if cell in self._known:
            return self._known[cell]
        if cell not in self._carries:
            self._carries[cell] = self.graph.builder.carry(self._initial(cell))
        return self._carries[cell]

    def column(self, element: Element) -> Column:
        return self.fields[element]

    def at_offset(self, node: int, i: int, j: int) -> int:
        if not self.graph.builder.is_carried(node):
            return super().at_offset(node, i, j)
        unknown = self.graph.unused_carry(node)
        self._unknown.add(unknown)
        return unknown

    def _initial(self, cell: Cell) -> int:
        graph, column, name = self.graph, self.fields[cell.element], cell.element.name
        if name in self._columns:
            return column.at(graph.level(tree.Bound(False, cell.place)))
        if name not in self._windows:
            return column.base
        level = self._first.plus(cell.place * self._step)
        if self.mask is None or name not in self.fields.parameters:
            return column.at(level)
        # The scan starts before the interval does, where the array may have no earlier level.
        zero = graph.zero(self.fields.variables[name].type)
        return graph.select(graph.is_among(level, self.fields.held(name)), column.at(level), zero)

    def _updates(self) -> dict[Cell, int]:
        """Return the next value of each carry. Finding one may create another carry."""
        updates: dict[Cell, int] = {}
        while missing := [cell for cell in self._carries if cell not in updates]:
            for element, place in missing:
                slides = element.name in self._windows
                updates[Cell(element, place)] = self.get(Cell(element, place + slides))
        return updates

    def lower(self, boxes: Mapping[tree.Statement, list[int]]) -> None:
        self.boxes |= boxes
        self.run_level()
        while self._unknown:
            self._scan_first_stage()
            self.run_level()
        cells = dict.fromkeys(self.branches[0].cells)
        for element in dict.fromkeys(element for element, _ in cells):
            if window := self._windows.get(element.name):
                cells |= {Cell(element, p): None for p in range(min(window), max(window) + 1)}
        results = {cell: self.get(cell) for cell in cells}
        updates = self._updates()
        carried = [cell for cell in results if self.graph.builder.is_carried(results[cell])]
        if carried:
            values = [results[cell] for cell in carried]
            carries = [*map(self.graph.unused_carry, values), *(self._carries[c] for c in updates)]
            results |= zip(carried, self._scan(carries, [*values, *updates.values()]), strict=False)
        # Of a window, the place that is written last goes on top.
        for cell in sorted(results, key=lambda cell: -cell.place):
            self._write_back(cell, results[cell])

    def _scan(self, carries: Sequence[int], updates: Sequence[int]) -> list[int]:
        return self.graph.scan(self.levels, self._step < 0, carries, updates)

    def _scan_first_stage(self) -> None:
        """Compute the carries that need no other column in a scan of their own.

        The level is then run again, with those as plain fields that can be read at any offset.
        """
        graph = self.graph
        updates = self._updates()
        needs = {cell: set(graph.builder.carries_under(updates[cell])) for cell in updates}
        while blocked := [cell for cell in updates if needs[cell] & self._unknown]:
            for cell in blocked:
                self._unknown.add(self._carries[cell])
                del updates[cell]
        if not updates:
            raise ProgramError(
                f"{graph.location}: a sweep whose result at one level depends on its own result in "
                "another column is not supported"
            )
        results = self._scan([self._carries[cell] for cell in updates], [*updates.values()])
        first = Levels(self._first, self._first.plus(1))
        for cell, result in zip(updates, results, strict=True):
            before = graph.shift(result, K, -self._step)
            self._known[cell] = graph.in_levels(first, self._initial(cell), before)
        self._carries, self._unknown = {}, set()

    def _write_back(self, cell: Cell, value: int) -> None:
        graph, (element, place) = self.graph, cell
        column = self.fields[element]
        if element.name in self._windows:
            offset = place * self._step
            column = column.covered(self.levels.plus(offset), graph.shift(value, K, -offset))
        else:
            last = graph.slice(value, K, graph.node_of(self._last))
            last = graph.select(graph.is_among(self._last, self.levels), last, self._initial(cell))
            if element.name in self._columns:
                level = graph.level(tree.Bound(False, place))
                column = column.covered(Levels(level, level.plus(1)), last)
            else:
                column = Column(graph, last)
        self.fields.columns[element] = column
