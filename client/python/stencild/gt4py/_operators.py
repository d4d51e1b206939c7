"""Finds the field operators and scan operators that a program calls, and lowers them lazily."""

import dataclasses
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from gt4py.next import Dimension, FieldOffset
from gt4py.next.ffront import decorator, foast_to_past, gtcallable, stages
from gt4py.next.iterator import ir as itir

from stencild.gt4py import _names

# The GTIR of each operator that has been lowered, by the id of its parsed form. An entry is removed
# when that object dies.
_definitions: dict[int, itir.FunctionDefinition] = {}


@dataclasses.dataclass(frozen=True, eq=False)
class Operator:
    """A placeholder for an operator in GT4Py's transformations, which need only its name and type.

    Given the real operator, they would lower it several times and then walk the result recursively.
    """

    name: str
    original: gtcallable.GTCallable
    parsed: stages.FOASTOperatorDef

    @property
    def key(self) -> int:
        """A number that is equal for all placeholders of the same operator."""
        return id(self.parsed)

    @property
    def axis(self) -> Dimension | None:
        """The dimension that a scan operator runs along, or None for a field operator."""
        return getattr(self.__gt_type__(), "axis", None)

    def callees(self) -> dict[str, "Operator"]:
        """Return the operators in this one's closure, by the names that its GTIR uses for them."""
        return operators_in(self.parsed.closure_vars)

    def define(self) -> itir.FunctionDefinition:
        """Return the operator's GTIR, which is lowered on first use."""
        if self.key not in _definitions:
            _definitions[self.key] = _names.lower_operator(self.parsed)
            weakref.finalize(self.parsed, _definitions.pop, self.key, None)
        return _definitions[self.key]

    def __gt_type__(self) -> Any:
        return self.original.__gt_type__()

    def __gt_closure_vars__(self) -> None:
        return None

    def __gt_itir__(self) -> itir.FunctionDefinition:
        return itir.FunctionDefinition(id=self.name, params=[], expr=itir.OffsetLiteral(value=0))

    __gt_gtir__ = __gt_itir__


def declare(value: object) -> object:
    """Return an Operator for `value` if it is one of GT4Py's operators, and otherwise `value`."""
    if isinstance(value, decorator.FieldOperator):
        parsed = value.foast_stage
    elif isinstance(value, foast_to_past.ItirShim):
        parsed = value.definition.data
    else:
        return value
    return Operator(parsed.foast_node.id, value, parsed)


def operators_in(closure: Mapping[str, object]) -> dict[str, Operator]:
    """Return the operators in `closure`, by the names that GTIR uses for them."""
    declared = {_names.in_gtir(name): declare(value) for name, value in closure.items()}
    return {
        name: dataclasses.replace(value, name=name)
        for name, value in declared.items()
        if isinstance(value, Operator)
    }


def offsets_and_dimensions(operators: Mapping[str, Operator]) -> Iterator[object]:
    """Yield the offsets and dimensions that `operators` use, directly or through their callees."""
    pending, seen = list(operators.values()), set()
    while pending:
        operator = pending.pop()
        if operator.key not in seen:
            seen.add(operator.key)
            pending += operator.callees().values()
            values = operator.parsed.closure_vars.values()
            yield from (each for each in values if isinstance(each, FieldOffset | Dimension))
