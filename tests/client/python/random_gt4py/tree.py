"""A program as a tree of expressions, and the mesh that it runs on."""

import dataclasses

POINTS = {"Vertex": 7, "Edge": 9}
LEVELS = 6
# Inputs have so many more levels at each end, which no chain of shifts can pass.
HALO = 14


@dataclasses.dataclass(frozen=True)
class Offset:
    rows: str
    target: str
    slots: int
    may_skip: bool


OFFSETS = {
    "V2E": Offset("Vertex", "Edge", 3, True),
    "V2V": Offset("Vertex", "Vertex", 2, True),
    "E2V": Offset("Edge", "Vertex", 2, False),
    "E2E": Offset("Edge", "Edge", 2, False),
}


@dataclasses.dataclass(frozen=True)
class Type:
    """A type without dimensions is a scalar. `local` names the offset of a list of neighbours."""

    dtype: str
    location: str | None = None
    local: str | None = None
    has_levels: bool = False

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    @property
    def dimensions(self):
        names = self.location, self.local and f"{self.local}Dim", self.has_levels and "K"
        return [name for name in names if name]


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """source.py says how each kind is written, and oracle.py what it means."""

    kind: str
    type: Type
    children: tuple = ()
    settings: tuple = ()


@dataclasses.dataclass(frozen=True)
class Program:
    outputs: tuple
    # It decides the arguments, the tables, and which scalars are static.
    seed: int

    def nodes(self):
        """Each node once, after its children."""
        seen = {}

        def visit(node):
            if node not in seen:
                for child in node.children:
                    visit(child)
                seen[node] = None

        for output in self.outputs:
            visit(output)
        return list(seen)

    def inputs(self):
        """The type of each parameter, by its name."""
        return {node.settings[0]: node.type for node in self.nodes() if node.kind == "input"}


def parameter(type_, role="x"):
    """Its `role` decides which values it gets: see arguments.py."""
    return Node("input", type_, settings=("_".join([role, type_.dtype, *type_.dimensions]),))
