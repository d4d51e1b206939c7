"""Runs statements symbolically, for one level of a computation.

The values that can be assigned are called cells. An assignment gives its cell a new node. Each
branch keeps its own assignments, and they are merged at its end:

    if c: t = a          t is  where(c, a, b)
    else: t = b

_computations.py says which cells a field has, and what they hold when the level starts.
"""

import abc
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from stencild._errors import ProgramError
from stencild.cartesian import _tree as tree
from stencild.cartesian._fields import Column, Element, Fields
from stencild.cartesian._graph import Graph, I, J, K, Levels

# A computed index into a field that is written becomes a choice among all its elements.
_MOST_ELEMENTS = 256


class Cell(NamedTuple):
    element: Element
    # Which of the element's levels this is.
    place: int


@dataclasses.dataclass
class Branch:
    # Whether a point takes the branch.
    mask: int
    # Chooses between the values inside and outside the branch.
    choose: Callable[[int, int], int]
    # What the other branch of the same `if` has assigned.
    other: dict[Cell, int] = dataclasses.field(default_factory=dict)
    cells: dict[Cell, int] = dataclasses.field(default_factory=dict)


class Statements(abc.ABC):
    def __init__(self, graph: Graph, fields: Fields, levels: Levels) -> None:
        self.graph = graph
        self.fields = fields
        self.levels = levels
        # The branches around the current statement. The first stands for the whole level.
        self.branches: list[Branch] = []
        # The bounds of each region, and those of the extent around each `while`.
        self.boxes: dict[tree.Statement, list[int]] = {}

    @abc.abstractmethod
    def places(self, access: tree.Access) -> Sequence[int]:
        """Return the places of the cells that `access` may touch. It may read no cell at all.

        A range means that the places are levels, of which the access chooses one as it runs.
        """

    @abc.abstractmethod
    def entry(self, cell: Cell) -> int:
        """Return what the cell holds when the level starts."""

    @abc.abstractmethod
    def column(self, element: Element) -> Column:
        """Return what a read sees if it touches no cell."""

    @abc.abstractmethod
    def at_offset(self, node: int, i: int, j: int) -> int:
        """Return the value of a cell in another column."""

    def start_level(self) -> None:
        self.branches = [self._branch_on(self.graph.builder.constant(True, "bool"))]

    def get(self, cell: Cell, depth: int | None = None) -> int:
        for branch in reversed(self.branches[:depth]):
            if cell in branch.cells:
                return branch.cells[cell]
        return self.entry(cell)

    def get_everywhere(self, cell: Cell) -> int:
        """Like `get`, but also right for the points that are not in the current branch."""
        value = self.get(cell)
        for depth in range(len(self.branches) - 1, 0, -1):
            branch = self.branches[depth]
            outside = branch.other[cell] if cell in branch.other else self.get(cell, depth)
            value = branch.choose(value, outside)
        return value

    def run(self, body: Iterable[tree.Statement]) -> None:
        for statement in body:
            if isinstance(statement, tree.Region):
                self.run_region(statement)
                continue
            self.graph.locate(statement)
            if isinstance(statement, tree.Assign):
                self._assign(statement.target, self.evaluate(statement.value))
            elif isinstance(statement, tree.If):
                self.run_if(self.evaluate(statement.condition), statement.body, statement.otherwise)
            else:
                self._run_while(statement)

    def run_region(self, region: tree.Region) -> dict[Cell, int]:
        """Run the region, and return the values that it assigns within its box."""
        box = self.boxes[region]
        branch = Branch(self.graph.is_in_box(box), partial(self.graph.in_box, box))
        self._run_in(branch, region.body)
        self._merge(branch)
        return branch.cells

    def run_if(
        self, condition: int, body: Sequence[tree.Statement], otherwise: Sequence[tree.Statement]
    ) -> None:
        graph = self.graph
        first = self._branch_on(condition)
        self._run_in(first, body)
        second = Branch(graph.apply("not", condition), lambda a, b: first.choose(b, a), first.cells)
        self._run_in(second, otherwise)
        self._merge(second)

    def _branch_on(self, condition: int) -> Branch:
        return Branch(condition, partial(self.graph.select, condition))

    def _run_in(self, branch: Branch, body: Iterable[tree.Statement]) -> None:
        self.branches.append(branch)
        self.run(body)
        self.branches.pop()

    def _merge(self, branch: Branch) -> None:
        for cell in branch.other | branch.cells:
            inside = branch.cells[cell] if cell in branch.cells else self.get(cell)
            outside = branch.other[cell] if cell in branch.other else self.get(cell)
            self.branches[-1].cells[cell] = branch.choose(inside, outside)

    def _run_while(self, loop: tree.While) -> None:
        graph, builder = self.graph, self.graph.builder
        cells = [cell for target in tree.targets(loop.body) for cell in self._cells(target)]
        carries = {cell: builder.carry(self.get(cell)) for cell in dict.fromkeys(cells)}
        # The IR runs a loop on both sides of a `where`. It might not end where GTScript skips it.
        is_reached = graph.is_in_box(self.boxes[loop])
        for branch in self.branches[1:]:
            is_reached = graph.apply("and", is_reached, branch.mask)

        trip = Branch(is_reached, lambda inside, _: inside, cells=carries.copy())
        self.branches.append(trip)
        condition = graph.apply("and", is_reached, self.evaluate(loop.condition))
        self.run(loop.body)
        self.branches.pop()
        graph.locate(loop)
        node = builder.while_loop([*carries.values()], [*trip.cells.values()], condition)
        for index, cell in enumerate(carries):
            self.branches[-1].cells[cell] = builder.scan_result(node, index)

    def _elements(self, access: tree.Access) -> list[Element]:
        name = self.fields.name_of(access)
        choices = [
            [int(each.value)] if isinstance(each, tree.Constant) else range(size)
            for each, size in zip(
                access.index, self.fields.variables[name].data_dimensions, strict=True
            )
        ]
        if math.prod(map(len, choices)) > _MOST_ELEMENTS:
            raise ProgramError(
                f"{self.graph.location}: a computed index among more than {_MOST_ELEMENTS} "
                f"elements is not supported for a field that is written, such as '{name}'"
            )
        return [Element(name, index) for index in itertools.product(*choices)]

    def _cells(self, access: tree.Access) -> list[Cell]:
        return [Cell(e, place) for e in self._elements(access) for place in self.places(access)]

    def _choices(self, access: tree.Access) -> list[tuple[Cell, int | None]]:
        """Return each cell that `access` may touch, and the condition under which it does."""
        graph = self.graph
        places = self.places(access) or [0]
        level = self._level(access) if isinstance(places, range) else None
        computed = {
            number: graph.builder.cast(self.evaluate(each), "i64")
            for number, each in enumerate(access.index)
            if not isinstance(each, tree.Constant)
        }
        choices = []
        for element, place in itertools.product(self._elements(access), places):
            tests = [(node, element.indices[number]) for number, node in computed.items()]
            condition = None
            for node, value in tests if level is None else [*tests, (level, place)]:
                test = graph.apply("equal", node, graph.integer(value))
                condition = test if condition is None else graph.apply("and", condition, test)
            choices.append((Cell(element, place), condition))
        return choices

    def _assign(self, target: tree.Access, value: int) -> None:
        graph = self.graph
        # An array that is passed twice may be read beyond the domain, where it is not written.
        is_shared = self.fields.name_of(target) in self.fields.aliases.values()
        for cell, condition in self._choices(target):
            new = value if condition is None else graph.select(condition, value, self.get(cell))
            if is_shared:
                new = graph.in_box(graph.domain(), new, self.get(cell))
            self.branches[-1].cells[cell] = new

    def evaluate(self, expression: tree.Expression) -> int:
        builder = self.graph.builder
        match expression:
            case tree.Access():
                return self._read(expression)
            case tree.Apply(operator="cast"):
                return builder.cast(self.evaluate(expression.operands[0]), expression.type)
            case tree.Apply():
                operands = [self.evaluate(each) for each in expression.operands]
                return self.graph.apply(expression.operator, *operands)
            case tree.Constant():
                return builder.constant(expression.value, expression.type)
            case tree.Scalar():
                return builder.read(self.fields.parameters[expression.name])
            case tree.CurrentLevel():
                return builder.index(K, expression.type)

    def _read(self, access: tree.Access) -> int:
        name = self.fields.name_of(access)
        if name not in self.fields.assigned:
            return self._read_initial(access)

        def read(cell: Cell) -> int:
            if not self.places(access):
                return self._read_column(self.column(cell.element), access)
            if access.i == access.j == 0:
                return self.get(cell)
            return self.at_offset(self.get_everywhere(cell), access.i, access.j)

        choices = self._choices(access)
        # If no cell is chosen, the read is outside the array, which checking mode must notice.
        is_certain = any(condition is None for _, condition in choices)
        value = self.graph.zero(access.type) if is_certain else self._read_initial(access)
        for cell, condition in choices:
            inside = read(cell)
            value = inside if condition is None else self.graph.select(condition, inside, value)
        return value

    def _read_initial(self, access: tree.Access) -> int:
        initial = self.fields.initial(self.fields.name_of(access))
        node = self._read_column(Column(self.graph, initial), access)
        return self.graph.at_index(node, [self.evaluate(each) for each in access.index])

    def _read_column(self, column: Column, access: tree.Access) -> int:
        graph = self.graph
        if access.level is None:
            node = graph.shift(column.on(self.levels.plus(access.k)), K, access.k)
            return graph.shift(graph.shift(node, I, access.i), J, access.j)
        level = self.evaluate(access.level)
        if access.is_absolute and graph.builder.is_uniform(level):
            return column.at(graph.level_of(level))
        node = column.anywhere()
        if access.is_absolute or not graph.has(node, K):
            return graph.slice(node, K, level)
        return graph.builder.shift(node, K, K, 0, level)

    def _level(self, access: tree.Access) -> int:
        """Return the index along K that `access` is at, as an i64."""
        graph = self.graph
        level = graph.integer(access.k) if access.level is None else self.evaluate(access.level)
        level = graph.builder.cast(level, "i64")
        return level if access.is_absolute else graph.apply("add", graph.current_level(), level)
