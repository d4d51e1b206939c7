"""Evaluates the builtins of GTIR that take neither functions nor iterators.

These are the pointwise operators, casts, tuples, domains and conditions on dimensions.
_evaluator.py handles the other builtins.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from gt4py.next.iterator import ir as itir

from stencild._errors import ProgramError
from stencild.gt4py._graph import Graph
from stencild.gt4py._signature import TYPES
from stencild.gt4py._values import (
    Axis,
    Choice,
    Complement,
    Intersection,
    Interval,
    Region,
    Value,
    expect,
    leaves,
    map_leaves,
)

_SAME_NAME = (
    *("abs", "minimum", "maximum", "fmod", "power"),
    *("less", "less_equal", "greater", "greater_equal"),
    *("isfinite", "isinf", "isnan", "floor", "ceil", "trunc"),
    *("sqrt", "cbrt", "exp", "log", "gamma", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
)
# Maps GTIR's name for each pointwise operator to the IR's.
OPERATORS = {
    **{name: name for name in _SAME_NAME},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"{name}_": name for name in ("and", "or", "xor", "not")},
    "plus": "add",
    "minus": "subtract",
    "multiplies": "multiply",
    "divides": "divide",
    "floordiv": "floor_divide",
    "mod": "modulo",
    "neg": "negate",
    "eq": "equal",
    "not_eq": "not_equal",
}
# For each comparison, the one that gives the same result when the operands are swapped.
_MIRRORED = {
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}
_REGIONS = (Interval, Intersection, Complement, Choice)


@dataclasses.dataclass(frozen=True, slots=True)
class Builtin:
    name: str


def call(graph: Graph, name: str, arguments: list[Any]) -> Any:
    if name in OPERATORS:
        return _operate(graph, OPERATORS[name], arguments)
    if name in TYPES:
        return call(graph, "cast_", [*arguments, Builtin(name)])
    if name not in _FUNCTIONS:
        raise ProgramError(f"GTIR's '{name}' is not supported")
    return _FUNCTIONS[name](graph, *arguments)


def _operate(graph: Graph, operator: str, operands: list[Any]) -> Value | Region:
    """Apply an operator to values, or to the dimensions and regions of a condition like `K < 3`."""
    if set(map(type, operands)) == {Value}:
        return graph.apply(operator, *operands)
    match operator, *operands:
        case _, Axis() as axis, Value() as bound:
            return _compare(graph, operator, axis, bound)
        case _, Value() as bound, Axis() as axis:
            return _compare(graph, _MIRRORED.get(operator, operator), axis, bound)
        case "and", left, right if isinstance(left, _REGIONS):
            return graph.intersect(left, _region(right))
        case "or", left, right if isinstance(left, _REGIONS):
            return Complement(Intersection((Complement(left), Complement(_region(right)))))
        case "not", region if isinstance(region, _REGIONS):
            return Complement(region)
    return graph.apply(operator, *(expect(Value, each) for each in operands))


def _compare(graph: Graph, operator: str, axis: Axis, bound: Value) -> Region:
    """Return the region in which `axis <operator> bound` is true."""
    at = graph.cast(bound, "i64")
    after = graph.apply("add", at, graph.constant(1, "i64"))
    if operator == "not_equal":
        return Complement(Interval(axis.dimension, at, after))
    ends: dict[str, tuple[Value | None, Value | None]] = {
        "less": (None, at),
        "less_equal": (None, after),
        "equal": (at, after),
        "greater_equal": (at, None),
        "greater": (after, None),
    }
    if operator not in ends:
        raise ProgramError(f"'{operator}' cannot take a dimension")
    return Interval(axis.dimension, *ends[operator])


def _region(given: object) -> Region:
    if not isinstance(given, _REGIONS):
        raise ProgramError("expected a condition on dimensions, such as 'K < 3'")
    return given


def _cast(graph: Graph, value: Any, type_: Any) -> Value:
    name = expect(Builtin, type_).name
    if name not in TYPES:
        raise ProgramError(f"a cast to '{name}' is not supported")
    return graph.cast(expect(Value, value), TYPES[name])


def _if(graph: Graph, condition: Any, then: Any, otherwise: Any) -> Any:
    def select(a: Any, b: Any) -> Any:
        if isinstance(a, Value) and isinstance(b, Value):
            return graph.select(expect(Value, condition), a, b)
        if a == b:
            return a
        if isinstance(a, _REGIONS) and isinstance(b, _REGIONS):
            return Choice(expect(Value, condition), a, b)
        raise ProgramError("choosing among iterators or functions at run time is not supported")

    return map_leaves(select, then, otherwise)


def _concat_where(graph: Graph, region: Any, inside: Any, outside: Any) -> Any:
    return map_leaves(
        lambda a, b: graph.concat(_region(region), expect(Value, a), expect(Value, b)),
        inside,
        outside,
    )


def _tuple_get(graph: Graph, index: Any, members: Any) -> Any:
    position = graph.known(expect(Value, index))
    if position is None:
        raise ProgramError("indexing a tuple by a computed value is not supported")
    return expect(tuple, members)[int(position)]


def _list_get(graph: Graph, index: Any, neighbours: Any) -> Any:
    slot = graph.slot(expect(Value, index))
    return map_leaves(lambda each: graph.element(expect(Value, each), slot), neighbours)


def _named_range(_graph: Graph, axis: Any, start: Any, stop: Any) -> Interval:
    def end(given: Any, unbounded: itir.InfinityLiteral) -> Value | None:
        return None if not isinstance(given, Value) and given == unbounded else expect(Value, given)

    ends = end(start, itir.InfinityLiteral.NEGATIVE), end(stop, itir.InfinityLiteral.POSITIVE)
    return Interval(expect(Axis, axis).dimension, *ends)


def _domain(_graph: Graph, *intervals: Any) -> Intersection:
    return Intersection(tuple(expect(Interval, each) for each in intervals))


def _get_domain_range(graph: Graph, field: Any, axis: Any) -> tuple[Value, Value]:
    parameter = graph.signature.field_parameter(expect(Value, leaves(field)[0]))
    dimension = expect(Axis, axis).dimension
    builder = graph.builder
    return Value(builder.start(parameter, dimension)), Value(builder.stop(parameter, dimension))


def _broadcast(graph: Graph, field: Any, axes: Any) -> Any:
    dimensions = [expect(Axis, axis).dimension for axis in leaves(axes)]
    return map_leaves(lambda each: graph.broadcast(expect(Value, each), dimensions), field)


def _index(graph: Graph, axis: Any) -> Value:
    return Value(graph.builder.index(expect(Axis, axis).dimension, "i32"))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cast_": _cast,
    "if_": _if,
    "concat_where": _concat_where,
    "make_tuple": lambda _graph, *members: members,
    "tuple_get": _tuple_get,
    "list_get": _list_get,
    "named_range": _named_range,
    "cartesian_domain": _domain,
    "unstructured_domain": _domain,
    "get_domain_range": _get_domain_range,
    "index": _index,
    "broadcast": _broadcast,
    "make_const_list": lambda _graph, value: value,
}
