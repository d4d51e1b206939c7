"""A GTScript stencil as a small typed tree, which is all that the rest of the adapter sees.

Every conversion is explicit here, and types and operators have the IR's names. The tree can be
written as JSON, so that a later process need not run GT4Py's front end.
"""

import dataclasses
import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, dataclass_transform

_CLASSES: dict[str, type] = {}


@dataclass_transform(eq_default=False)
def _node[T](cls: type[T]) -> type[T]:
    """Make a dataclass whose instances are compared by identity, and that JSON can name."""
    _CLASSES[cls.__name__] = cls = dataclasses.dataclass(eq=False, slots=True)(cls)
    return cls


@_node
class Constant:
    value: float
    type: str


@_node
class Scalar:
    name: str
    type: str


@_node
class CurrentLevel:
    type: str


@_node
class Access:
    """An element of a field. Along K it is at `level`, if there is one, and otherwise at `k`."""

    name: str
    type: str
    i: int
    j: int
    k: int
    # This counts from the current level, unless `is_absolute`.
    level: "Expression | None"
    is_absolute: bool
    # The index along each data dimension.
    index: list["Expression"]


@_node
class Apply:
    """One of the IR's operators, or "cast"."""

    operator: str
    operands: list["Expression"]
    type: str


type Expression = Constant | Scalar | CurrentLevel | Access | Apply


@_node
class Bound:
    """An index that counts from the start of the domain or from its end."""

    from_end: bool
    offset: int

    def within(self, size: int) -> int:
        return self.offset + self.from_end * size


# The start and the stop along I, and then along J. None leaves a side open.
type Box = list[Bound | None]


@_node
class Assign:
    target: Access
    value: Expression
    line: int
    column: int


@_node
class If:
    condition: Expression
    body: list["Statement"]
    otherwise: list["Statement"]
    line: int
    column: int


@_node
class While:
    condition: Expression
    body: list["Statement"]
    line: int
    column: int


@_node
class Region:
    box: Box
    body: list["Statement"]


type Statement = Assign | If | While | Region


@_node
class Computation:
    """One interval of a computation. A bound that is an expression is known only in a call."""

    order: Literal["parallel", "forward", "backward"]
    start: Bound | Expression
    stop: Bound | Expression
    body: list[Statement]
    line: int
    column: int


@_node
class Variable:
    name: str
    type: str
    # The letters of a field's axes, or None for a scalar.
    axes: str | None
    data_dimensions: list[int]
    # How many levels GT4Py wants a field to have before and after the domain.
    extra_levels: list[int]


@_node
class Stencil:
    name: str
    file: str
    parameters: list[Variable]
    temporaries: list[Variable]
    computations: list[Computation]
    fewest_levels: int


def reads(expression: Expression | Bound | None) -> Iterator[Access | Scalar]:
    """Yield the fields and scalars that are read in `expression`, in the order of evaluation."""
    match expression:
        case Apply():
            for operand in expression.operands:
                yield from reads(operand)
        case Access():
            yield from reads_to_locate(expression)
            yield expression
        case Scalar():
            yield expression


def reads_to_locate(access: Access) -> Iterator[Access | Scalar]:
    for part in (access.level, *access.index):
        yield from reads(part)


def own_reads(statement: Statement) -> Iterator[Access | Scalar]:
    """Yield what `statement` reads, apart from what the statements within it do."""
    if isinstance(statement, Assign):
        yield from reads(statement.value)
        yield from reads_to_locate(statement.target)
    elif not isinstance(statement, Region):
        yield from reads(statement.condition)


def walk(
    body: Iterable[Statement], region: Region | None = None
) -> Iterator[tuple[Statement, Region | None]]:
    """Yield each statement at any depth, with the innermost region around it."""
    for statement in body:
        yield statement, region
        if not isinstance(statement, Assign):
            yield from walk(statement.body, statement if isinstance(statement, Region) else region)
        if isinstance(statement, If):
            yield from walk(statement.otherwise, region)


def targets(body: Iterable[Statement]) -> list[Access]:
    return [each.target for each, _ in walk(body) if isinstance(each, Assign)]


def to_json(stencil: Stencil) -> str:
    def encode(node: Any) -> dict[str, list[Any]]:
        return {type(node).__name__: [getattr(node, name) for name in node.__slots__]}

    return json.dumps(stencil, default=encode, separators=(",", ":"))


def from_json(text: str) -> Stencil:
    def decode(entry: dict[str, list[Any]]) -> Any:
        [(name, members)] = entry.items()
        return _CLASSES[name](*members)

    stencil: Stencil = json.loads(text, object_hook=decode)
    return stencil
