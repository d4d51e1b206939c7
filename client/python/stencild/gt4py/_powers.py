"""Implements GT4Py's `**`, and the arithmetic on its results.

GT4Py declares that a power has the type of its base, but neither embedded execution nor gtfn
converts the result to that type. So `astype(10**-3, float64)` is 0.001, `astype(1 / 2**3, float64)`
is 0.125, and `10**12` does not overflow although 10 is an int32.

A power of integers is therefore an f64. An f64 cannot hold every 64-bit integer, so the Value also
carries the exact integer, with a mask of the points where that is valid: those where the exponent
was not negative and nothing has overflowed. Integer arithmetic, shifts and choices pass all three
on. The compiler removes the ones that no result uses.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence

from stencild.gt4py._graph import Graph
from stencild.gt4py._values import ExactInteger, Move, Region, Value

# These operators are applied to the exact integers too. Division is not, because both of GT4Py's
# own ways to run a program keep the fraction.
_MAY_OVERFLOW = {"add", "subtract", "multiply", "negate", "abs"}
_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_ON_INTEGERS = {
    *_MAY_OVERFLOW,
    *_COMPARISONS,
    *("minimum", "maximum", "floor_divide", "modulo", "fmod"),
}
_BITWISE = {"and", "or", "xor", "not"}

# The magnitudes below which a result has not overflowed, with a margin for the rounding of an f64.
_LIMITS = {"i64": 2.0**63 - 2.0**20, "u64": 2.0**64 - 2.0**21}


class GraphWithPowers(Graph):
    """A Graph that knows `**`, and keeps the exact integer of a Value through each operation."""

    def apply(self, operator: str, *operands: Value) -> Value:
        if operator == "power":
            return self._power(*operands)
        if operator in _BITWISE:
            return super().apply(operator, *map(self._as_integer, operands))
        real = super().apply(operator, *operands)
        if all(each.exact is None for each in operands) or operator not in _ON_INTEGERS:
            return real
        if not self._are_integers(operands):
            return real
        integer = super().apply(operator, *self._integers(operands))
        is_valid = self._all_valid(operands)
        if operator in _COMPARISONS:
            return super().select(is_valid, integer, real)
        if operator in _MAY_OVERFLOW:
            is_valid = super().apply("and", is_valid, self._fits(real, integer))
        return self._combine(real, integer, is_valid)

    def cast(self, value: Value, type_: str) -> Value:
        if value.exact is None:
            return super().cast(value, type_)
        real, integer, is_valid = self._parts(value)
        if type_[0] not in "iu":
            return super().cast(real, type_)
        return super().select(is_valid, super().cast(integer, type_), super().cast(real, type_))

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self._on_parts(functools.partial(super().select, condition), then, otherwise)

    def concat(self, region: Region, inside: Value, outside: Value) -> Value:
        return self._on_parts(functools.partial(super().concat, region), inside, outside)

    def move(self, value: Value, move: Move) -> Value:
        return self._on_parts(functools.partial(super().move, move=move), value)

    def gather(self, value: Value, offset: str, slot: int | None) -> Value:
        return self._on_parts(functools.partial(super().gather, offset=offset, slot=slot), value)

    def element(self, neighbours: Value, slot: int) -> Value:
        return self._on_parts(functools.partial(super().element, slot=slot), neighbours)

    def broadcast(self, value: Value, dimensions: Sequence[int]) -> Value:
        return self._on_parts(functools.partial(super().broadcast, dimensions=dimensions), value)

    def _power(self, base: Value, exponent: Value) -> Value:
        # Powers with a constant exponent are much cheaper, so a static one is compiled in.
        if exponent.folded is not None:
            exponent = Value(exponent.folded, exponent.slots)
        if self.type_of(base) == "f32" and self._suits_f32(exponent):
            return super().apply("power", base, self.cast(exponent, "f32"))

        real = super().apply("power", self.cast(base, "f64"), self.cast(exponent, "f64"))
        operands = [base, exponent]
        if not self._are_integers(operands):
            return real
        integer = super().apply("power", *self._integers(operands))
        is_natural = self.apply("greater_equal", exponent, self.constant(0, self.type_of(exponent)))
        conditions = self._all_valid(operands), is_natural, self._fits(real, integer)
        return self._combine(real, integer, self._all(conditions))

    def _suits_f32(self, exponent: Value) -> bool:
        """Return whether an f32 holds `exponent` exactly, as in `x**2` and `x**0.5`."""
        known = self.known(exponent)
        narrow = self.cast(exponent, "f32")
        return narrow is exponent or (known is not None and self.known(narrow) == known)

    def _on_parts(self, operation: Callable[..., Value], *values: Value) -> Value:
        """Apply an operation that only moves or chooses values, to each of their parts."""
        if all(each.exact is None for each in values):
            return operation(*values)
        reals, _, masks = zip(*map(self._parts, values), strict=True)
        real = operation(*reals)
        if not self._are_integers(values):
            return real
        exact = ExactInteger(
            _without_slots(operation(*self._integers(values))), _without_slots(operation(*masks))
        )
        return dataclasses.replace(real, exact=exact)

    def _parts(self, value: Value) -> tuple[Value, Value, Value]:
        """Return `value` without its exact integer, that integer, and where it is valid."""
        exact = value.exact or ExactInteger(value, self.constant(True, "bool"))
        return (
            dataclasses.replace(value, exact=None),
            dataclasses.replace(exact.integer, slots=value.slots),
            dataclasses.replace(exact.is_valid, slots=value.slots),
        )

    def _combine(self, real: Value, integer: Value, is_valid: Value) -> Value:
        """The inverse of `_parts`. A valid integer replaces `real`, which may have been rounded."""
        exact = ExactInteger(_without_slots(integer), _without_slots(is_valid))
        return dataclasses.replace(super().select(is_valid, integer, real), exact=exact)

    def _are_integers(self, values: Sequence[Value]) -> bool:
        return all(each.exact is not None or self.type_of(each)[0] in "iu" for each in values)

    def _integers(self, values: Sequence[Value]) -> list[Value]:
        """Return the exact integers of `values`, widened to 64 bits."""
        integers = [self._parts(each)[1] for each in values]
        wide = "u64" if self.type_of(integers[0]) == "u64" else "i64"
        return [self.cast(each, wide) for each in integers]

    def _all_valid(self, values: Sequence[Value]) -> Value:
        return self._all([self._parts(each)[2] for each in values if each.exact is not None])

    def _all(self, conditions: Sequence[Value]) -> Value:
        both = functools.partial(super().apply, "and")
        return functools.reduce(both, conditions, self.constant(True, "bool"))

    def _fits(self, real: Value, integer: Value) -> Value:
        limit = self.constant(_LIMITS[self.type_of(integer)], "f64")
        return super().apply("less", super().apply("abs", real), limit)


def _without_slots(value: Value) -> Value:
    return dataclasses.replace(value, slots=None)
