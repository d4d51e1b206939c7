"""Implements GT4Py's `**`, and the arithmetic on its results.

GT4Py declares that a power has the type of its base, but neither embedded execution nor gtfn
converts the result to that type. So `astype(10**-3, float64)` is 0.001, and `10**12` does not
overflow although 10 is an int32.

A power of integers whose exponent may be negative is therefore computed as an f64. Its Value also
carries the exact 64-bit integer, in `exact`. That is used wherever the exponent was not negative
and an integer is needed.
"""

import dataclasses
import functools
from collections.abc import Sequence

from stencild.gt4py._graph import Graph
from stencild.gt4py._values import ExactInteger, Value

# These operators give the same result in f64 as in integers, as long as an f64 can hold it.
_SAME_IN_FLOATS = {"add", "subtract", "multiply", "negate", "abs", "minimum", "maximum"}
# These operators are also applied to the exact integers that their operands carry.
_ON_INTEGERS = {
    *_SAME_IN_FLOATS,
    *("divide", "floor_divide", "modulo", "fmod"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
}


def apply(graph: Graph, operator: str, operands: Sequence[Value]) -> Value:
    """Like `graph.apply`, but also handles powers and operands that come from a power."""
    if operator == "power":
        return _power(graph, *operands)
    result = graph.apply(operator, *operands)
    if all(each.exact is None for each in operands) or operator not in _ON_INTEGERS:
        return result
    exact = _on_integers(graph, operator, operands)
    if exact is None:
        return result
    if operator not in _SAME_IN_FLOATS:
        result = graph.select(exact.is_valid, exact.integer, result)
    return result if graph.type_of(result) == "bool" else dataclasses.replace(result, exact=exact)


def cast(graph: Graph, value: Value, type_: str) -> Value:
    """Like `graph.cast`, but also handles a value that comes from a power."""
    if value.exact is None:
        return graph.cast(value, type_)
    converted = graph.cast(dataclasses.replace(value, exact=None), type_)
    if type_[0] not in "iu":
        return converted
    return graph.select(value.exact.is_valid, graph.cast(value.exact.integer, type_), converted)


def _power(graph: Graph, base: Value, exponent: Value) -> Value:
    base_type = graph.type_of(base)
    known = graph.known(exponent)
    if base_type == "f32" and _suits_f32(graph, exponent):
        return graph.apply("power", base, graph.cast(exponent, "f32"))

    real = graph.apply("power", graph.cast(base, "f64"), graph.cast(exponent, "f64"))
    exact = _on_integers(graph, "power", [base, exponent])
    if exact is None or (known is not None and known < 0):
        return real
    if base.exact is None and known is not None and _fits_64_bits(graph, base, int(known)):
        return exact.integer

    power = exponent if exponent.exact is None else exponent.exact.integer
    is_natural = graph.apply("greater_equal", power, graph.constant(0, graph.type_of(power)))
    is_valid = graph.apply("and", exact.is_valid, is_natural)
    # The math library's result may be wrong in the last bit, so the exact integer replaces it
    # wherever that is valid and has not overflowed.
    fits = graph.apply("less", graph.apply("abs", real), graph.constant(2.0**62, "f64"))
    real = graph.select(graph.apply("and", is_valid, fits), exact.integer, real)
    return dataclasses.replace(real, exact=ExactInteger(exact.integer, is_valid))


def _suits_f32(graph: Graph, exponent: Value) -> bool:
    """Return whether an f32 holds `exponent` exactly, as in `x**2` and `x**0.5`."""
    known = graph.known(exponent)
    narrow = graph.cast(exponent, "f32")
    return narrow is exponent or (known is not None and graph.known(narrow) == known)


def _fits_64_bits(graph: Graph, base: Value, exponent: int) -> bool:
    known = graph.known(base)
    largest = 2 ** (int(graph.type_of(base)[1:]) - 1) if known is None else abs(int(known))
    return bool(largest ** min(exponent, 64) < 2**63)


def _on_integers(graph: Graph, operator: str, operands: Sequence[Value]) -> ExactInteger | None:
    """Apply `operator` in 64-bit integers. Returns None unless GT4Py declares only integers."""
    integers = [each if each.exact is None else each.exact.integer for each in operands]
    types = [graph.type_of(each) for each in integers]
    if any(each[0] not in "iu" for each in types):
        return None
    wide = "u64" if types[0] == "u64" else "i64"
    conditions = [each.exact.is_valid for each in operands if each.exact is not None]
    is_valid = functools.reduce(
        functools.partial(graph.apply, "and"), conditions, graph.constant(True, "bool")
    )
    return ExactInteger(
        graph.apply(operator, *(graph.cast(each, wide) for each in integers)), is_valid
    )
