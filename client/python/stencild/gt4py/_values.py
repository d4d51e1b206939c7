"""What GTIR expressions evaluate to. A GTIR tuple is a Python tuple of these."""

import dataclasses
from collections import abc
from typing import Any

from stencild._errors import ProgramError


@dataclasses.dataclass(frozen=True, slots=True)
class Slots:
    """What a list of neighbours runs along."""

    dimension: int
    # The table that says which slots are missing, if the offset provider has one of this name.
    offset: str
    # Whether the list came through that table, and does not merely share its local dimension.
    gathered: bool = False
    # Set once the list has been moved to other points than the table's rows: the node that says
    # which slots are present.
    present: int | None = None


# Never changed. It is not frozen, because that makes a class three times slower to construct.
@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Value:
    """A node of the IR. It stands for a whole field, and equally for that field at one point."""

    node: int
    # Set if the value is a list of neighbours.
    slots: Slots | None = None
    # Set if static integers were folded into `node`: the same value, from the call's arguments.
    unfolded: int | None = None
    # Set if GT4Py declares an integer here, but a power has made `node` an f64. See _powers.py.
    whole: "Whole | None" = None

    @property
    def at_launch(self) -> int:
        return self.node if self.unfolded is None else self.unfolded


@dataclasses.dataclass(frozen=True, slots=True)
class Whole:
    """An exact `integer`, which stands for a value wherever `holds` is true."""

    integer: Value
    holds: Value


@dataclasses.dataclass(frozen=True, slots=True)
class Axis:
    dimension: int


@dataclasses.dataclass(frozen=True, slots=True)
class Direction:
    """A Cartesian offset: a point on `dimension` reads `source`, which differs if staggered."""

    dimension: int
    source: int


@dataclasses.dataclass(frozen=True, slots=True)
class Move:
    """One step of an iterator: a distance in a direction, or to a slot of the named table."""

    offset: Direction | str
    amount: Value


@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Iterator:
    """A field, or a tuple of them, seen from each point after `moves`."""

    field: Any
    moves: tuple[Move, ...] = ()


@dataclasses.dataclass(frozen=True, slots=True)
class Lifted:
    """An iterator over what `stencil` gives. Moving it moves its arguments."""

    stencil: Any
    arguments: tuple[Any, ...]


@dataclasses.dataclass(frozen=True, slots=True)
class Interval:
    """The indices [start, stop) of one dimension. None leaves a side open."""

    dimension: int
    start: Value | None
    stop: Value | None


@dataclasses.dataclass(frozen=True, slots=True)
class Intersection:
    parts: tuple["Region", ...]


@dataclasses.dataclass(frozen=True, slots=True)
class Complement:
    region: "Region"


@dataclasses.dataclass(frozen=True, slots=True)
class Choice:
    """One of two regions, by a condition that only the call knows."""

    condition: Value
    then: "Region"
    otherwise: "Region"


type Region = Interval | Intersection | Complement | Choice


def leaves(tree: Any) -> list[Any]:
    """The members of nested tuples, from left to right."""
    if not isinstance(tree, tuple):
        return [tree]
    return [leaf for member in tree for leaf in leaves(member)]


def map_leaves(function: abc.Callable[..., Any], *trees: Any) -> Any:
    """Apply `function` to the matching members of nested tuples. A leaf matches a whole tuple."""
    lengths = {len(tree) for tree in trees if isinstance(tree, tuple)}
    if not lengths:
        return function(*trees)
    if len(lengths) > 1:
        raise ProgramError(f"tuples of {min(lengths)} and {max(lengths)} members do not match")
    return tuple(
        map_leaves(function, *(tree[i] if isinstance(tree, tuple) else tree for tree in trees))
        for i in range(lengths.pop())
    )


def expect[T](kind: type[T], given: object) -> T:
    if not isinstance(given, kind):
        raise ProgramError(f"expected a GTIR {kind.__name__}, not a {type(given).__name__}")
    return given
