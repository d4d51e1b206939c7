"""GT4Py's `**`, and the arithmetic on its results.

GT4Py declares that a power has the type of its base, but neither embedded execution nor gtfn
converts the result to that type. So `astype(10**-3, float64)` is 0.001, and `10**12` does not
overflow although 10 is an int32.

A power of integers whose exponent may be negative is therefore an f64. It carries the exact 64-bit
integer too, which serves wherever the exponent was not negative and an integer is wanted.
"""

import dataclasses
import functools
from collections.abc import Sequence

from stencild.gt4py._graph import Graph
from stencild.gt4py._values import Value, Whole

# Their f64 result is already the integer's, as far as an f64 can hold it.
_SAME_IN_FLOATS = {"add", "subtract", "multiply", "negate", "abs", "minimum", "maximum"}
_ON_INTEGERS = {
    *_SAME_IN_FLOATS,
    *("divide", "floor_divide", "modulo", "fmod"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
}


def apply(graph: Graph, operator: str, operands: Sequence[Value]) -> Value:
    """Like `graph.apply`, but right for powers and for operands that come from one."""
    if operator == "power":
        return _power(graph, *operands)
    result = graph.apply(operator, *operands)
    if all(each.whole is None for each in operands) or operator not in _ON_INTEGERS:
        return result
    whole = _on_integers(graph, operator, operands)
    if whole is None:
        return result
    if operator not in _SAME_IN_FLOATS:
        result = graph.select(whole.holds, whole.integer, result)
    return result if graph.type_of(result) == "bool" else dataclasses.replace(result, whole=whole)


def cast(graph: Graph, value: Value, type_: str) -> Value:
    """Like `graph.cast`, but right for a value that comes from a power."""
    if value.whole is None:
        return graph.cast(value, type_)
    converted = graph.cast(dataclasses.replace(value, whole=None), type_)
    if type_[0] not in "iu":
        return converted
    return graph.select(value.whole.holds, graph.cast(value.whole.integer, type_), converted)


def _power(graph: Graph, base: Value, exponent: Value) -> Value:
    base_type = graph.type_of(base)
    known = graph.known(exponent)
    if base_type == "f32" and _suits_f32(graph, exponent):
        return graph.apply("power", base, graph.cast(exponent, "f32"))

    real = graph.apply("power", graph.cast(base, "f64"), graph.cast(exponent, "f64"))
    whole = _on_integers(graph, "power", [base, exponent])
    if whole is None or (known is not None and known < 0):
        return real
    if base.whole is None and known is not None and _fits_64_bits(graph, base, int(known)):
        return whole.integer

    power = exponent if exponent.whole is None else exponent.whole.integer
    is_natural = graph.apply("greater_equal", power, graph.constant(0, graph.type_of(power)))
    holds = graph.apply("and", whole.holds, is_natural)
    # The math library may be wrong in the last place, so the integer is taken where it can be.
    fits = graph.apply("less", graph.apply("abs", real), graph.constant(2.0**62, "f64"))
    real = graph.select(graph.apply("and", holds, fits), whole.integer, real)
    return dataclasses.replace(real, whole=Whole(whole.integer, holds))


def _suits_f32(graph: Graph, exponent: Value) -> bool:
    """Whether `exponent` loses nothing as an f32, as in `x**2` and `x**0.5`."""
    known = graph.known(exponent)
    narrow = graph.cast(exponent, "f32")
    return narrow is exponent or (known is not None and graph.known(narrow) == known)


def _fits_64_bits(graph: Graph, base: Value, exponent: int) -> bool:
    known = graph.known(base)
    largest = 2 ** (int(graph.type_of(base)[1:]) - 1) if known is None else abs(int(known))
    return bool(largest ** min(exponent, 64) < 2**63)


def _on_integers(graph: Graph, operator: str, operands: Sequence[Value]) -> Whole | None:
    """The operator in 64-bit integers, or None unless GT4Py declares all operands as integers."""
    integers = [each if each.whole is None else each.whole.integer for each in operands]
    types = [graph.type_of(each) for each in integers]
    if any(each[0] not in "iu" for each in types):
        return None
    wide = "u64" if types[0] == "u64" else "i64"
    conditions = [each.whole.holds for each in operands if each.whole is not None]
    holds = functools.reduce(
        functools.partial(graph.apply, "and"), conditions, graph.constant(True, "bool")
    )
    return Whole(graph.apply(operator, *(graph.cast(each, wide) for each in integers)), holds)
