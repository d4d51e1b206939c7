"""What a program means, in NumPy alone. It imports neither GT4Py nor stencild."""

import operator
from typing import NamedTuple

import numpy as np

from random_gt4py import arguments
from random_gt4py.tree import HALO, LEVELS, POINTS

OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
    "&": operator.and_,
    "|": operator.or_,
    "minimum": np.minimum,
    "maximum": np.maximum,
}
REDUCTIONS = {
    "neighbor_sum": (np.sum, 0),
    "max_over": (np.max, -np.inf),
    "min_over": (np.min, np.inf),
}
LEVEL = np.arange(-HALO, LEVELS + HALO).reshape(1, 1, -1)


class Values(NamedTuple):
    """Arrays over points, slots and levels, which broadcast against each other."""

    data: np.ndarray
    # False where backends may differ: after a direct read of a missing neighbour, or a number that
    # some type would round.
    known: np.ndarray
    # Of a list: which slots it has.
    present: np.ndarray | None = None

    def map(self, function):
        return Values(*(None if each is None else function(each) for each in self))


def evaluate(program):
    """For each output, its values and where they are known, without the levels of the halo."""
    oracle = Oracle(program.seed)
    results = []
    for output in program.outputs:
        values = oracle.evaluate(output, (LEVEL >= 0) & (LEVEL < LEVELS))
        levels = slice(HALO, -HALO) if output.type.has_levels else slice(None)
        results.append((values.data[:, 0, levels], values.known[:, 0, levels]))
    return results


def combine(data, *operands):
    """A slot that only some of the lists have is present, and unknown."""
    known = np.logical_and.reduce(np.broadcast_arrays(*(each.known for each in operands)))
    lists = np.broadcast_arrays(*(each.present for each in operands if each.present is not None))
    if not lists:
        return Values(data, known)
    present = np.logical_or.reduce(lists)
    return Values(data, known & (present == np.logical_and.reduce(lists)), present)


def choose(condition, a, b):
    a, b = (each._replace(known=each.known & condition.known) for each in (a, b))
    both = combine(None, *(each._replace(known=np.True_) for each in (condition, a, b)))
    known = both.known & np.where(condition.data, a.known, b.known)
    return Values(np.where(condition.data, a.data, b.data), known, both.present)


def hull(levels):
    return (
        np.logical_or.accumulate(levels, 2)
        & np.logical_or.accumulate(levels[..., ::-1], 2)[..., ::-1]
    )


class Oracle:
    """Each kind has a method, which gets the needed levels. A scan runs over just those."""

    def __init__(self, seed):
        self.seed = seed

    def evaluate(self, node, needed):
        values = getattr(self, node.kind)(node, needed, *node.children)
        if node.type.dtype == "region":
            return values
        # Products of two such numbers are exact in float32 and in int32.
        is_exact = (np.abs(values.data) < 512) & (values.data * 8 % 1 == 0)
        values = values._replace(
            data=np.where(is_exact, values.data, 0), known=values.known & is_exact
        )
        if node.type.local and values.present is None:
            values = values._replace(present=self.table(node.type.local) >= 0)
        return values.map(lambda each: np.broadcast_to(each, arguments.shape_of(node.type)))

    def table(self, name):
        return arguments.table(self.seed, name)[..., None]

    def input(self, node, _needed):
        data = arguments.argument(self.seed, node.settings[0], node.type)
        return Values(data.astype(float), np.True_)

    def literal(self, node, _needed):
        return Values(np.float64(node.settings[0]), np.True_)

    def binary(self, node, needed, left, right):
        a, b = self.evaluate(left, needed), self.evaluate(right, needed)
        return combine(OPERATORS[node.settings[0]](a.data, b.data), a, b)

    def cast(self, node, needed, x):
        values = self.evaluate(x, needed)
        return values._replace(data=values.data.astype(node.type.dtype).astype(float))

    def power(self, _node, needed, base, exponent):
        a, b = self.evaluate(base, needed), self.evaluate(exponent, needed)
        return combine(a.data**b.data * 64, a, b)

    def square(self, _node, needed, x):
        values = self.evaluate(x, needed)
        return values._replace(data=values.data**2)

    def quotient(self, node, needed, x):
        values, (symbol, divisor) = self.evaluate(x, needed), node.settings
        return values._replace(data=OPERATORS[symbol](values.data, divisor))

    def choice(self, _node, needed, flag, then, otherwise):
        return self.evaluate(then if self.evaluate(flag, needed).data.item() else otherwise, needed)

    def where(self, _node, needed, *children):
        return choose(*(self.evaluate(child, needed) for child in children))

    where_of_tuples = where

    def region(self, node, needed, bound):
        dimension, comparison = node.settings
        index = LEVEL if dimension == "K" else np.arange(POINTS[dimension]).reshape(-1, 1, 1)
        return Values(OPERATORS[comparison](index, self.evaluate(bound, needed).data), np.True_)

    def concat(self, _node, needed, region, inside, outside):
        condition = self.evaluate(region, needed)
        a = self.evaluate(inside, hull(needed & condition.data.any(0, keepdims=True)))
        b = self.evaluate(outside, hull(needed & ~condition.data.all(0, keepdims=True)))
        return choose(condition, a, b)

    def shift(self, node, needed, x):
        (by,) = node.settings
        return self.evaluate(x, np.roll(needed, by, 2)).map(lambda each: np.roll(each, -by, 2))

    def dynamic_shift(self, _node, needed, x, distance):
        index = (LEVEL + HALO + self.evaluate(distance, needed).data.astype(int)) % LEVEL.size
        return self.evaluate(x, needed).map(lambda each: np.take_along_axis(each, index, 2))

    def scan(self, node, needed, x):
        forward, member = node.settings
        terms = self.evaluate(x, needed)
        data, known = np.zeros(terms.data.shape), np.zeros(terms.data.shape, bool)
        carry, all_known = (1, 0), True
        for k in np.flatnonzero(needed)[:: 1 if forward else -1]:
            carry = carry[0] + terms.data[..., k], carry[0] - carry[1]
            all_known = all_known & terms.known[..., k]
            data[..., k], known[..., k] = carry[member], all_known
        return Values(data, known, terms.present)

    def neighbour(self, node, needed, x):
        name, slot = node.settings
        entries = self.table(name)[:, slot, 0]
        moved = self.evaluate(x, needed).map(lambda each: each[entries])
        is_missing = (entries < 0).reshape(-1, 1, 1)
        present = None if moved.present is None else moved.present | is_missing
        return Values(moved.data, moved.known & ~is_missing, present)

    def neighbours(self, node, needed, x):
        entries = self.table(node.type.local)
        moved = self.evaluate(x, needed).map(lambda each: each[entries[..., 0], 0])
        return Values(moved.data, moved.known & (entries >= 0), entries >= 0)

    def reduce(self, node, needed, x):
        function, neutral = REDUCTIONS[node.settings[0]]
        data, known, present = self.evaluate(x, needed)
        # GT4Py's backends differ on the extreme of no neighbours.
        total = np.nan_to_num(
            function(np.where(present, data, neutral), 1, keepdims=True), posinf=1e9, neginf=1e9
        )
        return Values(total, (known | ~present).all(1, keepdims=True))

    def slot(self, node, needed, x):
        values = self.evaluate(x, needed).map(lambda each: each[:, node.settings])
        return values._replace(present=None)

    def broadcast(self, _node, needed, x):
        return self.evaluate(x, needed)

    def helper(self, node, needed, x):
        values = self.evaluate(x, needed)
        return values._replace(data=values.data + node.settings[0])
