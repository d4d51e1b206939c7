"""The values that GTIR expressions evaluate to. A GTIR tuple becomes a Python tuple of these."""

import dataclasses
from collections import abc
from typing import Any

from stencild._errors import ProgramError


@dataclasses.dataclass(frozen=True, slots=True)
class Slots:
    """Describes the local dimension of a list of neighbours, and which slots may be missing.

    A *slot* is one position in a row of a neighbour table.
    """

    dimension: int
    # The name of the table that says which slots are missing, if the offset provider has it.
    offset: str
    # Whether the list was gathered through that table, and does not merely share its local
    # dimension.
    gathered: bool = False
    # The node of a mask of the present slots. It is set once the list has been moved to other
    # points, where the table's own rows no longer say which slots are missing.
    present: int | None = None


# A Value is never modified. The class is not frozen only because that would make it three times
# slower to construct.
@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Value:
    """A node of the IR. It stands for a whole field, and equally for that field at one point."""

    node: int
    # This is set if the value is a list of neighbours.
    slots: Slots | None = None
    # If static integer arguments were folded into `node` as constants, this node computes the same
    # value from the call's arguments instead.
    unfolded: int | None = None
    # This is set if GT4Py declares an integer here, but a power has made `node` an f64. _powers.py
    # explains why.
    exact: "ExactInteger | None" = None
    # A float that comes from static arguments is computed from the call's arguments, so that one
    # binary serves all its values. This is the node of the constant that it equals.
    folded: int | None = None

    @property
    def at_launch(self) -> int:
        """The node that computes this value from the call's arguments, even from static ones."""
        return self.node if self.unfolded is None else self.unfolded

    @property
    def at_compilation(self) -> int:
        """The node of this value in which all static arguments are constants."""
        return self.node if self.folded is None else self.folded


@dataclasses.dataclass(frozen=True, slots=True)
class ExactInteger:
    """The exact result of integer arithmetic. `integer` counts only where `is_valid` is true.

    Neither has Slots of its own. They share those of the Value that carries them.
    """

    integer: Value
    is_valid: Value


@dataclasses.dataclass(frozen=True, slots=True)
class Axis:
    """A dimension that is used as a value, as K is in `K < 3`."""

    dimension: int


@dataclasses.dataclass(frozen=True, slots=True)
class Direction:
    """A Cartesian offset: a point on `dimension` reads a field along `source`.

    The two dimensions differ only on a staggered grid.
    """

    dimension: int
    source: int


@dataclasses.dataclass(frozen=True, slots=True)
class Move:
    """One shift of an iterator, by a distance in a Direction or to a slot of the named table."""

    offset: Direction | str
    amount: Value


@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Iterator:
    """A GTIR iterator. At each point it refers to the element of `field` that `moves` lead to.

    `field` may be a tuple of fields.
    """

    field: Any
    moves: tuple[Move, ...] = ()


@dataclasses.dataclass(frozen=True, slots=True)
class Lifted:
    """An iterator over the results of `stencil`. Shifting it shifts its arguments."""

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
    """The points that lie in all of `parts`."""

    parts: tuple["Region", ...]


@dataclasses.dataclass(frozen=True, slots=True)
class Complement:
    """The points that lie outside `region`."""

    region: "Region"


@dataclasses.dataclass(frozen=True, slots=True)
class Choice:
    """One of two regions, chosen by a condition that is known only at run time."""

    condition: Value
    then: "Region"
    otherwise: "Region"


type Region = Interval | Intersection | Complement | Choice


def leaves(tree: Any) -> list[Any]:
    """Return the members of nested tuples, from left to right."""
    if not isinstance(tree, tuple):
        return [tree]
    return [leaf for member in tree for leaf in leaves(member)]


def map_leaves(function: abc.Callable[..., Any], *trees: Any) -> Any:
    """Apply `function` to the corresponding members of nested tuples.

    Where one tree has a leaf and another has a tuple, the leaf is paired with every member.
    """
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
    """Return `given`, or raise a ProgramError if it is not of this kind."""
    if not isinstance(given, kind):
        raise ProgramError(f"expected a GTIR {kind.__name__}, not a {type(given).__name__}")
    return given
