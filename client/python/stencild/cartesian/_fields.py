"""What each field holds between two computations, as nodes of the IR.

A stencil becomes one statement of the IR, so nothing is written until its end. Instead, each
interval lays its result over what the field held before:

    interval(0, 1): t = a              t is  concat_where(K = 1:n, b, concat_where(K = 0:1, a, 0))
    interval(1, None): t = b           and an interval(1, None) that reads it gets just `b`
"""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from stencild.cartesian import _tree as tree
from stencild.cartesian._graph import Graph, K, Level, Levels


class Element(NamedTuple):
    """A field, at one index along each of its data dimensions."""

    name: str
    indices: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Column:
    """The contents of an Element."""

    graph: Graph
    # What it holds where no layer is. For a field without K, that is all there is.
    base: int
    # The later layers lie over the earlier ones.
    layers: tuple[tuple[Levels, int], ...] = ()

    def covered(self, levels: Levels, node: int) -> "Column":
        return Column(self.graph, self.base, (*self.layers, (levels, node)))

    def on(self, levels: Levels) -> int:
        """Return a node that has the contents on `levels`."""
        *upper, (_, node) = self._visible(levels)
        for layer, inside in reversed(upper):
            node = self.graph.in_levels(layer, inside, node)
        return node

    def at(self, level: Level) -> int:
        """Return the contents at one level, as a node without K."""
        graph, index = self.graph, self.graph.node_of(level)
        *upper, (_, lowest) = self._visible(Levels(level, level.plus(1)))
        node = graph.slice(lowest, K, index)
        for layer, inside in reversed(upper):
            node = graph.select(graph.is_among(level, layer), graph.slice(inside, K, index), node)
        return node

    def anywhere(self) -> int:
        """Return a node that can be read at a level which depends on data."""
        node = self.base
        for levels, inside in self.layers:
            node = self.graph.in_levels(levels, self.graph.stored(inside, levels), node)
        return node

    def written(self) -> list[Levels]:
        """Return the levels of the layers, with those joined that are sure to touch."""
        at_most = self.graph.is_at_most
        joined: list[Levels] = []
        for new, _ in self.layers:
            for old in joined.copy():
                first, second = (old, new) if at_most(old.start, new.start) else (new, old)
                if not (at_most(first.start, second.start) and at_most(second.start, first.stop)):
                    continue
                if at_most(second.stop, first.stop):
                    new = first
                elif at_most(first.stop, second.stop) or first.stop == second.start:
                    new = Levels(first.start, second.stop)
                else:
                    continue
                joined.remove(old)
            joined.append(new)
        return joined

    def _visible(self, wanted: Levels) -> Iterator[tuple[Levels, int]]:
        """Yield the layers that may show within `wanted`, from the top. The last has the rest."""
        at_most = self.graph.is_at_most
        start, stop = wanted
        for layer, node in reversed(self.layers):
            if at_most(layer.stop, start) or at_most(stop, layer.start):
                continue
            yield layer, node
            has_start, has_stop = at_most(layer.start, start), at_most(stop, layer.stop)
            if has_start and has_stop:
                return
            # What is left lies on the other side of the layer. If that is empty, this range is
            # too large, which does no harm.
            if has_start:
                start = layer.stop
            elif has_stop:
                stop = layer.start
        yield wanted, self.base


class Fields:
    """The stencil's variables. `aliases` maps an argument to an earlier one that is the same."""

    def __init__(
        self,
        graph: Graph,
        stencil: tree.Stencil,
        parameters: Mapping[str, int],
        aliases: Mapping[str, str],
    ) -> None:
        self._graph = graph
        self.parameters = parameters
        self.aliases = aliases
        self.variables = {each.name: each for each in (*stencil.parameters, *stencil.temporaries)}
        self.assigned = {
            self.name_of(target)
            for computation in stencil.computations
            for target in tree.targets(computation.body)
        }
        # The elements that have been written.
        self.columns: dict[Element, Column] = {}

    def name_of(self, access: tree.Access) -> str:
        return self.aliases.get(access.name, access.name)

    def has_levels(self, name: str) -> bool:
        return "K" in (self.variables[name].axes or "")

    def held(self, name: str) -> Levels:
        """Return the levels that the array of an argument has."""
        builder, parameter = self._graph.builder, self.parameters[name]
        return Levels(Level(builder.start(parameter, K), 0), Level(builder.stop(parameter, K), 0))

    def __getitem__(self, element: Element) -> Column:
        if element in self.columns:
            return self.columns[element]
        index = [self._graph.integer(each) for each in element.indices]
        return Column(self._graph, self._graph.at_index(self.initial(element.name), index))

    def initial(self, name: str) -> int:
        """Return what a field holds when the stencil starts. A temporary is zero."""
        if name not in self.parameters:
            return self._graph.zero(self.variables[name].type)
        return self._graph.builder.read(self.parameters[name])
