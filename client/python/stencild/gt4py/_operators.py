"""Finds the field operators and scan operators that a program calls, and lowers them lazily."""

import dataclasses
import functools
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from gt4py.next import Dimension, FieldOffset
from gt4py.next.ffront import decorator, foast_to_past, stages
from gt4py.next.iterator import ir as itir

from stencild.gt4py import _names
from stencild.gt4py._definition import Definition, definition_of


class _Parsed:
    """Offers what a Definition does, for an operator that GT4Py has parsed already."""

    def __init__(self, parsed: stages.FOASTOperatorDef) -> None:
        self.name = str(parsed.foast_node.id)
        self.type = parsed.foast_node.type
        self.closure_vars = parsed.closure_vars
        self._parsed = dataclasses.replace(parsed)

    @functools.cached_property
    def gtir(self) -> itir.FunctionDefinition:
        return _names.lower_operator(self._parsed)


# These are filed by the id of GT4Py's stage. An entry holds a copy of that, and is removed when the
# original dies.
_parsed: dict[int, _Parsed] = {}


def _wrap(parsed: stages.FOASTOperatorDef) -> _Parsed:
    if id(parsed) not in _parsed:
        _parsed[id(parsed)] = _Parsed(parsed)
        weakref.finalize(parsed, _parsed.pop, id(parsed), None)
    return _parsed[id(parsed)]


@dataclasses.dataclass(frozen=True, eq=False)
class Operator:
    """A placeholder for an operator in GT4Py's transformations, which need only its name and type.

    Given the real operator, they would lower it several times and then walk the result recursively.
    """

    name: str
    # All placeholders of the same operator share this.
    source: Definition | _Parsed

    @property
    def axis(self) -> Dimension | None:
        """The dimension that a scan operator runs along, or None for a field operator."""
        return getattr(self.source.type, "axis", None)

    def callees(self) -> dict[str, "Operator"]:
        """Return the operators in this one's closure, by the names that its GTIR uses for them."""
        return operators_in(self.source.closure_vars)

    def define(self) -> itir.FunctionDefinition:
        """Return the operator's GTIR, which is lowered on first use."""
        return self.source.gtir

    def __gt_type__(self) -> Any:
        return self.source.type

    def __gt_closure_vars__(self) -> None:
        return None

    def __gt_itir__(self) -> itir.FunctionDefinition:
        return itir.FunctionDefinition(id=self.name, params=[], expr=itir.OffsetLiteral(value=0))

    __gt_gtir__ = __gt_itir__


def declare(value: object) -> object:
    """Return an Operator for `value` if it is an operator of any kind, and otherwise `value`."""
    source: Definition | _Parsed
    if isinstance(value, Definition):
        source = value
    elif isinstance(value, decorator.FieldOperator):
        source = definition_of(value) or _wrap(value.foast_stage)
    elif isinstance(value, foast_to_past.ItirShim):
        source = _wrap(value.definition.data)
    else:
        return value
    return Operator(source.name, source)


def operators_in(closure: Mapping[str, object]) -> dict[str, Operator]:
    """Return the operators in `closure`, by the names that GTIR uses for them."""
    declared = {_names.in_gtir(name): declare(value) for name, value in closure.items()}
    return {
        name: Operator(name, value.source)
        for name, value in declared.items()
        if isinstance(value, Operator)
    }


def offsets_and_dimensions(operators: Mapping[str, Operator]) -> Iterator[object]:
    """Yield the offsets and dimensions that `operators` use, directly or through their callees."""
    pending, seen = list(operators.values()), set()
    while pending:
        operator = pending.pop()
        if operator.source not in seen:
            seen.add(operator.source)
            pending += operator.callees().values()
            values = operator.source.closure_vars.values()
            yield from (each for each in values if isinstance(each, FieldOffset | Dimension))
