"""Evaluates a random stencil by GTScript's rules, statement by statement, with NumPy.

Every field has the same halo around the domain. Temporaries are computed on all of it, and the
values that wrap around its edges never reach the domain.
"""

import operator

import numpy as np

from random_gtscript.tree import FIELDS, TEMPORARIES

HALO = {"I": 7, "J": 7, "K": 2}
TYPES = [np.bool_, np.int32, np.int64, np.float32, np.float64]
INFIX = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
INFIX |= {"%": operator.mod, "and": operator.and_, "or": operator.or_}
INFIX |= {"<": operator.lt, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
FUNCTIONS = {"min": np.minimum, "max": np.maximum, "abs": np.abs}
FLOAT_FUNCTIONS = {"sqrt": np.sqrt, "floor": np.floor, "round": np.rint}
FLOAT_FUNCTIONS["round_away_from_zero"] = lambda x: np.trunc(x) + np.trunc(2 * (x - np.trunc(x)))


def shape_of(name, domain):
    _, axes, sizes = FIELDS[name]
    return (*(domain["IJK".index(axis)] + 2 * HALO[axis] for axis in axes), *sizes)


def promote(values, at_least=np.bool_):
    dtype = max(at_least, *(np.asarray(each).dtype.type for each in values), key=TYPES.index)
    return [np.asarray(each).astype(dtype) for each in values]


class Oracle:
    """Changes the arrays among `arguments` as the stencil would."""

    def __init__(self, arguments, domain):
        self.domain = domain
        self.values = {n: np.zeros(shape_of(n, domain), FIELDS[n][0]) for n in TEMPORARIES}
        self.values |= arguments
        self.shape = shape_of("x", domain)
        # The index of every point along each axis, counted from the domain's start.
        self.at = {a: grid - HALO[a] for a, grid in zip("IJK", np.indices(self.shape), strict=True)}

    def run(self, computations):
        for _, order, (start, stop), body in computations:
            levels = self.between("K", self.level(start), self.level(stop))
            if order == "PARALLEL":
                self.block(body, levels)
                continue
            for k in range(self.domain[2])[:: 1 if order == "FORWARD" else -1]:
                self.block(body, levels & (self.at["K"] == k))

    def level(self, bound):
        if isinstance(bound, str):
            return self.values[bound][..., None] if bound in FIELDS else self.values[bound]
        return self.domain[2] + (bound or 0) if bound is None or bound < 0 else bound

    def between(self, axis, start, stop):
        return (self.at[axis] >= start) & (self.at[axis] < stop)

    def block(self, body, mask):
        for statement in body:
            match statement:
                case ("assign", target, value):
                    self.assign(target, self.value(value), mask)
                case ("if", condition, first, second):
                    holds = self.value(condition)
                    self.block(first, mask & holds)
                    self.block(second, mask & ~holds)
                case ("while", condition, inner):
                    running = mask
                    while (running := running & self.value(condition)).any():
                        self.block(inner, running)
                case ("region", box, inner):
                    ends = [
                        (-99, 99)[side % 2] if b is None else b[1] + b[0] * self.domain[side // 2]
                        for side, b in enumerate(box)
                    ]
                    inside = self.between("I", *ends[:2]) & self.between("J", *ends[2:])
                    self.block(inner, mask & inside)

    def place(self, access):
        """The index into the field's array, for every point."""
        if access[0] == "at":
            name, index, at = access[1], None, self.at | {"K": self.value(access[2])}
        else:
            _, name, i, j, k, index = access
            offsets = {"I": i, "J": j, "K": k if isinstance(k, int) else self.value(k)}
            at = {axis: self.at[axis] + offsets[axis] for axis in "IJK"}
        parts = [(at[a] + HALO[a]) % self.shape["IJK".index(a)] for a in FIELDS[name][1]]
        parts += [self.value(index)] if index else []
        return tuple(np.broadcast_to(part, self.shape) for part in parts)

    def assign(self, target, value, mask):
        name = target[1]
        if name not in TEMPORARIES:
            mask = mask & self.between("I", 0, self.domain[0])
            mask = mask & self.between("J", 0, self.domain[1])
        place = tuple(part[mask] for part in self.place(target))
        self.values[name][place] = np.broadcast_to(value, self.shape)[mask]

    def value(self, node):
        match node:
            case ("number", value):
                return np.asarray(value)
            case ("scalar", name):
                return np.asarray(self.values[name])
            case ("level",):
                return self.at["K"]
            case ("field" | "at", name, *_):
                return self.values[name][self.place(node)]
            case ("where", condition, a, b):
                return np.where(self.value(condition), *promote([self.value(a), self.value(b)]))
            case ("infix", symbol, a, b):
                at_least = np.float32 if symbol == "/" else np.bool_
                return INFIX[symbol](*promote([self.value(a), self.value(b)], at_least))
            case ("call", "float32" | "float64" as name, a):
                return self.value(a).astype(name)
            case ("call", name, a) if name in FLOAT_FUNCTIONS:
                return FLOAT_FUNCTIONS[name](*promote([self.value(a)], np.float32))
            case ("call", name, *operands):
                return FUNCTIONS[name](*promote([self.value(each) for each in operands]))
        raise AssertionError(node)
