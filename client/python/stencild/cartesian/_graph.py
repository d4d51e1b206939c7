"""Adds the nodes of a Cartesian stencil to the IR's builder.

Indices count from the domain's first point, so the domain is [0, size) along each axis. The sizes
and the bounds of regions are parameters of the program. One binary therefore serves every domain
and every rank.
"""

from collections.abc import Sequence
from typing import NamedTuple

from stencild import _native
from stencild.cartesian import _tree as tree

I, J, K = range(3)

# The bound of a region's open side.
_FAR = 2**40


class Level(NamedTuple):
    """An index along K: the uniform node `base`, plus a constant."""

    base: int
    offset: int

    def plus(self, levels: int) -> "Level":
        return Level(self.base, self.offset + levels)


class Levels(NamedTuple):
    start: Level
    stop: Level

    def plus(self, levels: int) -> "Levels":
        return Levels(self.start.plus(levels), self.stop.plus(levels))


class Graph:
    def __init__(self, name: str, file: str) -> None:
        self.builder = _native.Builder(name)
        self._file = file
        kinds = _native.DimensionKind
        for axis in "IJK":
            self.builder.add_dimension(axis, kinds.VERTICAL if axis == "K" else kinds.HORIZONTAL, 0)
        self._data_dimensions: list[int] = []
        # The parameters after the stencil's own. Each is a bound along an axis.
        self.bounds: list[tuple[int, tree.Bound]] = []
        self._sizes: list[int] = []
        self._stored: dict[tuple[int, Levels], int] = {}

    def locate(self, node: tree.Assign | tree.If | tree.While | tree.Computation) -> None:
        self.location = f"{self._file}:{node.line}:{node.column}"
        self.builder.set_location(self._file, node.line, node.column)

    def add_parameter(self, variable: tree.Variable) -> int:
        if variable.axes is None:
            return self.builder.add_scalar(variable.name, variable.type)
        dimensions = ["IJK".index(axis) for axis in variable.axes]
        dimensions += map(self.data_dimension, range(len(variable.data_dimensions)))
        return self.builder.add_field(variable.name, variable.type, dimensions)

    def add_sizes(self) -> None:
        """Call this after the last `add_parameter`."""
        self._sizes = [self._add_bound(axis, tree.Bound(True, 0)) for axis in (I, J, K)]

    def data_dimension(self, number: int) -> int:
        while len(self._data_dimensions) <= number:
            name = f"D{len(self._data_dimensions)}"
            kind = _native.DimensionKind.LOCAL
            self._data_dimensions.append(self.builder.add_dimension(name, kind, 0))
        return self._data_dimensions[number]

    def add_box(self, box: tree.Box) -> list[int]:
        """Return the nodes of the bounds of `box`.

        An open side is a parameter too, because GT4Py reports a distant bound as open.
        """
        return [
            self._add_bound(side // 2, bound or tree.Bound(False, _FAR if side % 2 else -_FAR))
            for side, bound in enumerate(box)
        ]

    def _add_bound(self, axis: int, bound: tree.Bound) -> int:
        self.bounds.append((axis, bound))
        # The space keeps the name apart from those of the stencil's own parameters.
        return self.builder.read(self.builder.add_scalar(f"bound {len(self.bounds)}", "i64"))

    def domain(self) -> list[int]:
        """Return the nodes of the domain's bounds, as `add_box` does."""
        return [self.integer(0), self._sizes[I], self.integer(0), self._sizes[J]]

    def integer(self, value: int) -> int:
        return self.builder.constant(value, "i64")

    def zero(self, type_: str) -> int:
        return self.builder.constant(False if type_ == "bool" else 0, type_)

    def apply(self, operator: str, *operands: int) -> int:
        if operator == "round_away_from_zero":
            return self._round_away_from_zero(*operands)
        return self.builder.apply(operator, operands)

    def _round_away_from_zero(self, x: int) -> int:
        half, one = (self.builder.constant(n, self.builder.type_of(x)) for n in (0.5, 1))
        whole = self.apply("trunc", x)
        fraction = self.apply("subtract", x, whole)
        up = self.select(
            self.apply("greater_equal", fraction, half), self.apply("add", whole, one), whole
        )
        is_down = self.apply("less_equal", fraction, self.apply("negate", half))
        return self.select(is_down, self.apply("subtract", whole, one), up)

    def select(self, condition: int, a: int, b: int) -> int:
        return a if a == b else self.builder.apply("where", [condition, a, b])

    def in_box(self, box: Sequence[int], inside: int, outside: int) -> int:
        if inside == outside:
            return inside
        row = self.builder.concat(I, box[0], box[1], inside, outside)
        return self.builder.concat(J, box[2], box[3], row, outside)

    def is_in_box(self, box: Sequence[int]) -> int:
        return self.in_box(box, self.builder.constant(True, "bool"), self.zero("bool"))

    def has(self, node: int, dimension: int) -> bool:
        return dimension in self.builder.dimensions_of(node)

    def shift(self, node: int, axis: int, offset: int) -> int:
        if offset == 0 or not self.has(node, axis):
            return node
        return self.builder.shift(node, axis, axis, offset, _native.NONE)

    def slice(self, node: int, dimension: int, index: int) -> int:
        return self.builder.slice_at(node, dimension, index) if self.has(node, dimension) else node

    def at_index(self, node: int, index: Sequence[int]) -> int:
        """Return `node` at an index along each of its data dimensions."""
        for number, each in enumerate(index):
            node = self.slice(node, self.data_dimension(number), each)
        return node

    def current_level(self) -> int:
        return self.builder.index(K, "i64")

    def level(self, bound: tree.Bound) -> Level:
        return Level(self._sizes[K] if bound.from_end else self.integer(0), bound.offset)

    def level_of(self, node: int) -> Level:
        """Return the Level of a uniform integer."""
        known = self.builder.value_of(node)
        if known is None:
            return Level(self.builder.cast(node, "i64"), 0)
        return Level(self.integer(0), int(known))

    def node_of(self, level: Level) -> int:
        if level.offset == 0:
            return level.base
        return self.apply("add", level.base, self.integer(level.offset))

    def is_at_most(self, a: Level, b: Level) -> bool:
        """Whether `a` is sure to be at most `b`, given that the domain has a level."""
        if a.base == b.base:
            return a.offset <= b.offset
        return (a.base, b.base) == (self.integer(0), self._sizes[K]) and a.offset <= b.offset + 1

    def in_levels(self, levels: Levels, inside: int, outside: int) -> int:
        if inside == outside:
            return inside
        start, stop = map(self.node_of, levels)
        return self.builder.concat(K, start, stop, inside, outside)

    def is_among(self, level: Level, levels: Levels) -> int:
        at, start, stop = map(self.node_of, (level, *levels))
        return self.apply("and", self.apply("less_equal", start, at), self.apply("less", at, stop))

    def scan(
        self, levels: Levels, backward: bool, carries: Sequence[int], updates: Sequence[int]
    ) -> list[int]:
        scan = self.builder.ranged_scan(K, backward, carries, updates, *map(self.node_of, levels))
        results = [self.builder.scan_result(scan, index) for index in range(len(carries))]
        self._stored |= {(result, levels): result for result in results}
        return results

    def unused_carry(self, like: int) -> int:
        """Return a carry with which a scan can give `like` as a result."""
        return self.builder.carry(self.zero(self.builder.type_of(like)))

    def stored(self, node: int, levels: Levels) -> int:
        """Return `node` on `levels`, in a form that is computed once and can be read anywhere."""
        if (node, levels) not in self._stored:
            [self._stored[node, levels]] = self.scan(
                levels, False, [self.unused_carry(node)], [node]
            )
        return self._stored[node, levels]
