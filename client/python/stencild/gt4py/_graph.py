"""Builds the IR nodes for GT4Py's operations on whole fields.

The evaluator decides which operations a program performs, and `Graph` adds them to the IR's
builder. GT4Py converts types and broadcasts implicitly where the IR is strict, so `Graph` inserts
the nodes that make this explicit. It also tracks what a Value knows beyond its node: which
neighbours of a list may be missing, and which numbers came from static arguments. For example,
with a table E2C that has missing neighbours:

    GT4Py:  neighbor_sum(w * p(E2C), axis=E2CDim)
    IR:     sum_over(w * p[E2C], E2C)

`gather` makes `p[E2C]`, and notes in the Value's Slots that the list came through E2C. `apply`
multiplies, and passes the Slots on. `reduce` then finds the table E2C in the Slots, and uses it as
the mask that leaves missing neighbours out of the sum.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

from stencild import _native
from stencild._errors import ProgramError
from stencild.gt4py._signature import TYPES, Signature
from stencild.gt4py._values import (
    Choice,
    Complement,
    Direction,
    Intersection,
    Interval,
    Move,
    Region,
    Slots,
    Value,
)

# The IR defines these operators only for floats, so an integer operand is cast to f64.
_FLOAT_FUNCTIONS = {
    *("isfinite", "isinf", "isnan", "floor", "ceil", "trunc"),
    *("sqrt", "cbrt", "exp", "log", "gamma"),
    *(f"{a}{name}{h}" for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")),
}
_DTYPES = {ours: np.dtype(theirs) for theirs, ours in TYPES.items()}


def _common_type(types: Sequence[str]) -> str:
    """Return the widest of `types`. As in C, any float is wider than any integer."""
    if len(set(types)) == 1:
        return types[0]
    floats = [each for each in types if each[0] == "f"]
    return TYPES[np.result_type(*(_DTYPES[each] for each in floats or types)).name]


def _reduction_start(operator: str, type_: str) -> float:
    """Return the initial value from which the IR's reduction with `operator` starts."""
    if operator == "add":
        return 0
    limits = np.finfo(_DTYPES[type_]) if type_[0] == "f" else np.iinfo(_DTYPES[type_])
    return limits.max if operator == "minimum" else limits.min


class Graph:
    """Adds nodes to one program. Its methods take and return Values."""

    def __init__(self, builder: _native.Builder, signature: Signature) -> None:
        self.builder = builder
        self.signature = signature

    def constant(self, number: float, type_: str) -> Value:
        return Value(self.builder.constant(number, type_))

    def known(self, value: Value) -> float | None:
        """Return the number that `value` holds if it is a constant, and otherwise None."""
        return self.builder.value_of(value.at_compilation)

    def type_of(self, value: Value) -> str:
        return self.builder.type_of(value.node)

    def cast(self, value: Value, type_: str) -> Value:
        if self.type_of(value) == type_:
            return value
        unfolded = None if value.unfolded is None else self.builder.cast(value.unfolded, type_)
        result = Value(self.builder.cast(value.node, type_), value.slots, unfolded)
        if value.folded is None:
            return result
        return self._with_constant(result, self.builder.cast(value.folded, type_))

    def apply(self, operator: str, *operands: Value) -> Value:
        """Cast the operands to their common type, and apply a pointwise operator to them."""
        types = [self.builder.type_of(each.node) for each in operands]
        common = _common_type(types)
        if operator in _FLOAT_FUNCTIONS and common[0] != "f":
            common = "f64"
        if types.count(common) == len(types):
            return self._apply(operator, operands)
        return self._apply(operator, [self.cast(each, common) for each in operands])

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        def choose(a: Value, b: Value) -> Value:
            return self._apply("where", [condition, a, b])

        return self._choose(choose, then, otherwise)

    def move(self, value: Value, move: Move) -> Value:
        """Return a field that holds, at each point, `value` at the point that `move` leads to."""
        if isinstance(move.offset, Direction):
            source = move.offset.source
            moved = self._shift(value, move.offset, move.amount)
        else:
            source = self.signature.table(move.offset).target
            moved = self.gather(value, move.offset, self.slot(move.amount))
        # If `value` is a list of neighbours, its missing slots are those of the point that it is
        # read from. So the mask of present slots must be moved along with it.
        slots = value.slots
        if slots is None or (slots.present is None and self.signature.masked_rows(slots) != source):
            return moved
        present = self.move(self._present(slots), move)
        return Value(moved.node, dataclasses.replace(slots, present=present.node))

    def gather(self, value: Value, offset: str, slot: int | None) -> Value:
        """Return `value` at the neighbour in `slot`, or at all neighbours if `slot` is None."""
        table = self.signature.table(offset)
        if slot is None and value.slots is not None:
            raise ProgramError("lists of lists of neighbours are not supported")
        slots = table.slots if slot is None else value.slots
        if not self._varies(value, table.target):
            return Value(value.node, slots)
        return Value(self.builder.gather(value.node, table.parameter, slot), slots)

    def broadcast(self, value: Value, dimensions: Sequence[int]) -> Value:
        """Mark `value` as a list of neighbours if one of `dimensions` is local.

        This adds no node, because the IR's pointwise operators broadcast implicitly.
        """
        for dimension in dimensions:
            if value.slots is None and (slots := self.signature.slots_along(dimension)):
                return Value(value.node, slots)
        return value

    def has_slot(self, slots: Slots, slot: int) -> Value | None:
        """Return a mask of the points where `slot` is present, or None if it is never missing."""
        if slots.present is not None:
            return self.element(Value(slots.present, slots), slot)
        if self.signature.mask(slots) == _native.NONE:
            return None
        return self.has_neighbour(slots.offset, slot)

    def slots_of(self, values: Sequence[Value]) -> Slots | None:
        """Return the Slots of a combination of `values`, or None if none of them is a list.

        The lists that were gathered through a table decide which slots are present. Other fields
        that have the local dimension decide that only if there is no such list.
        """
        lists = [value.slots for value in values if value.slots is not None]
        if not lists:
            return None
        if len({each.dimension for each in lists}) > 1:
            offsets = " and ".join(sorted({each.offset for each in lists}))
            raise ProgramError(f"lists of neighbours along {offsets} cannot be combined")
        first, *others = [each for each in lists if each.gathered] or lists
        for other in others:
            if other.present != first.present:
                both = self.apply("and", self._present(first), self._present(other))
                first = dataclasses.replace(first, present=both.node)
        return first

    def has_neighbour(self, offset: str, slot: int) -> Value:
        return Value(self.builder.has_neighbour(self.signature.table(offset).parameter, slot))

    def slot(self, index: Value) -> int:
        known = self.known(index)
        if known is None:
            raise ProgramError("choosing a neighbour by a computed index is not supported")
        return int(known)

    def element(self, neighbours: Value, slot: int) -> Value:
        if neighbours.slots is None or not self._varies(neighbours, neighbours.slots.dimension):
            return Value(neighbours.node)
        return Value(self.builder.slice(neighbours.node, neighbours.slots.dimension, slot))

    def slots(self, lists: Sequence[Value]) -> Slots:
        """Return the Slots that a reduction of `lists` runs over."""
        slots = self.slots_of(lists)
        if slots is None:
            raise ProgramError("a reduction needs neighbours, or a field with a local dimension")
        return slots

    def reduce(self, operator: str, initial: Value, neighbours: Value) -> Value | None:
        """Return the sum, minimum or maximum over a list of neighbours, as one reduction node.

        Returns None if the IR's reduction would not start from `initial`. The caller then unrolls
        it.
        """
        type_ = self.type_of(neighbours)
        if type_ == "bool" or self.type_of(initial) != type_:
            return None
        if self.known(initial) != _reduction_start(operator, type_):
            return None
        slots = self.slots([neighbours])
        if slots.present is None:
            mask = self.signature.mask(slots)
        else:
            mask = _native.NONE
            neighbours = self.select(Value(slots.present), neighbours, initial)
        spread = self.builder.broadcast(neighbours.node, slots.dimension)
        return Value(self.builder.reduce(operator, spread, slots.dimension, mask))

    def intersect(self, left: Region, right: Region) -> Region:
        if not (
            isinstance(left, Interval)
            and isinstance(right, Interval)
            and left.dimension == right.dimension
        ):
            return Intersection((left, right))

        def tighter(operator: str, a: Value | None, b: Value | None) -> Value | None:
            return a or b if a is None or b is None else self.apply(operator, a, b)

        start = tighter("maximum", left.start, right.start)
        return Interval(left.dimension, start, tighter("minimum", left.stop, right.stop))

    def concat(self, region: Region, inside: Value, outside: Value) -> Value:
        """Return `inside` within `region` and `outside` elsewhere, as `concat_where` does."""
        match region:
            case Complement():
                return self.concat(region.region, outside, inside)
            case Intersection():
                return functools.reduce(
                    lambda within, part: self.concat(part, within, outside),
                    reversed(region.parts),
                    inside,
                )
            case Choice():
                then = self.concat(region.then, inside, outside)
                otherwise = self.concat(region.otherwise, inside, outside)
                return self.select(region.condition, then, otherwise)

        def choose(a: Value, b: Value) -> Value:
            node = self.builder.concat(*self.bounds(region), a.node, b.node)
            return Value(node, self.slots_of([a, b]))

        return self.broadcast(self._choose(choose, inside, outside), [region.dimension])

    def bounds(self, interval: Interval) -> tuple[int, int, int]:
        """Return the interval's dimension, and the nodes of its start and its stop.

        Horizontal bounds are computed from the call's arguments even if those are static, so that
        one binary serves every grid and every MPI rank.
        """

        def end(value: Value | None, unbounded: int) -> int:
            if value is None:
                return self.builder.constant(unbounded, "i64")
            value = self._as_integer(value)
            horizontal = self.signature.is_horizontal(interval.dimension)
            return value.at_launch if horizontal else value.node

        limit = _native.UNBOUNDED
        return interval.dimension, end(interval.start, -limit), end(interval.stop, limit)

    def _apply(self, operator: str, operands: Sequence[Value]) -> Value:
        node = self.builder.apply(operator, [each.node for each in operands])
        unfolded = None
        if self.builder.is_uniform(node) and any(each.unfolded is not None for each in operands):
            unfolded = self.builder.apply(operator, [each.at_launch for each in operands])
        result = Value(node, self.slots_of(operands), unfolded)
        if all(each.folded is None for each in operands):
            return result
        folded = self.builder.apply(operator, [each.at_compilation for each in operands])
        return self._with_constant(result, folded)

    def _with_constant(self, value: Value, folded: int) -> Value:
        """Note that `value`, which depends on a static float, equals the node `folded`.

        A condition or an integer becomes that constant, since it may rule out a branch.
        """
        if self.builder.value_of(folded) is None:
            return value
        if self.type_of(value)[0] == "f":
            return dataclasses.replace(value, folded=folded)
        return Value(folded, value.slots)

    def _choose(self, choose: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
        """Call `choose` on both values in their common type.

        If both are lists of neighbours, the same choice is made between their masks of present
        slots.
        """
        common = _common_type([self.type_of(a), self.type_of(b)])
        chosen = choose(self.cast(a, common), self.cast(b, common))
        if not (chosen.slots and a.slots and b.slots) or a.slots.present == b.slots.present:
            return chosen
        present = choose(self._present(a.slots), self._present(b.slots))
        return Value(chosen.node, dataclasses.replace(chosen.slots, present=present.node))

    def _present(self, slots: Slots) -> Value:
        """Return a mask of the slots that are present. The mask itself has no Slots."""
        if slots.present is not None:
            return Value(slots.present)
        mask = self.signature.mask(slots)
        if mask == _native.NONE:
            return self.constant(True, "bool")
        return Value(self.builder.has_neighbour(mask, None))

    def _as_integer(self, value: Value) -> Value:
        """Cast `value` back to an integer, if a power of integers has made it a float."""
        return self.cast(value, "i64") if self.type_of(value)[0] == "f" else value

    def _shift(self, value: Value, direction: Direction, distance: Value) -> Value:
        if not self._varies(value, direction.source):
            return value
        node = self.builder.shift(
            value.node, direction.dimension, direction.source, 0, self._as_integer(distance).node
        )
        return Value(node, self.slots_of([value, distance]))

    def _varies(self, value: Value, dimension: int) -> bool:
        return dimension in self.builder.dimensions_of(value.node)
