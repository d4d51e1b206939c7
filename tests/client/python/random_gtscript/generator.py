"""Makes random stencils that GTScript nearly always allows."""

import random

from random_gtscript.tree import FIELDS, INPUTS, LOCAL, NARROW, OUTPUTS, WIDE

INTERVALS = [(0, None), (0, None), (1, None), (0, -1), (1, -1), (0, 1), (-1, None), (1, 3)]
INTERVALS += [(0, "m"), ("m", None), ("top", None), (0, "top")]
NEIGHBOURS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1)]


def generate(seed):
    generator = Generator(random.Random(seed))
    return [generator.computation(local) for local in list(LOCAL)[: generator.dice.randint(1, 4)]]


def number(value):
    return ("number", value)


def here(name):
    return ("field", name, 0, 0, 0, None)


class Generator:
    def __init__(self, dice):
        self.dice = dice
        self.in_region = False

    def chance(self, percent):
        return self.dice.randrange(100) < percent

    def computation(self, local):
        order = self.dice.choice(["PARALLEL", "FORWARD", "BACKWARD"])
        self.is_sweep = order != "PARALLEL"
        names = [n for n in OUTPUTS | WIDE | NARROW if self.is_sweep or "K" in FIELDS[n][1]]
        self.written = self.dice.sample(names, self.dice.randint(1, 4))
        body = []
        self.local = None
        for _ in range(self.dice.randint(1, 4)):
            if not self.local and self.chance(40):
                self.is_wide = True
                body.append(("assign", here(local), ("call", "float64", self.value(1))))
                self.local = local
            # A statement that is computed beyond the domain can write no argument.
            self.is_wide = self.dice.choice(self.written) in WIDE
            body += self.statement(depth=0)
        return ("computation", order, self.dice.choice(INTERVALS), body)

    def block(self, depth):
        return [s for _ in range(self.dice.randint(1, 2)) for s in self.statement(depth)]

    def statement(self, depth):
        kind = self.dice.randrange(100) if depth < 3 else 100
        if kind < 18:
            condition = self.condition(1)
            otherwise = self.block(depth + 1) if self.chance(50) else []
            return [("if", condition, self.block(depth + 1), otherwise)]
        if kind < 26:
            # Statements of the two widths have separate counters.
            counter = here(f"i{depth if not self.is_wide else min(depth, 1) + 3}")
            if self.is_wide and depth > 1:
                return self.statement(3)
            condition = ("infix", "<", counter, ("infix", "+", self.small(), number(1)))
            step = ("assign", counter, ("infix", "+", counter, number(1)))
            loop = ("while", condition, [*self.block(depth + 1), step])
            return [("assign", counter, number(0)), loop]
        if kind < 36 and depth == 0:
            self.in_region = True
            body = self.block(depth + 1)
            self.in_region = False
            return [("region", (*self.range(), *self.range()), body)]
        name = self.dice.choice([n for n in self.written if (n in WIDE) == self.is_wide])
        k = 0
        if self.is_sweep and name in OUTPUTS and self.chance(12):
            k = self.dice.choice([-1, 1, 1, self.small()])
        target = ("field", name, 0, 0, k if "K" in FIELDS[name][1] else 0, self.index(name))
        value = self.value(2)
        if FIELDS[name][0].__name__.startswith("int"):
            value = ("call", "max", ("call", "min", value, number(50)), number(-50))
        return [("assign", target, value)]

    def range(self):
        """The two bounds of a region along one axis, each as (from_end, offset)."""
        from_end, offset = self.chance(50), self.dice.randint(-1, 1)
        start, stop = (from_end, offset - from_end), (from_end, offset - from_end + 1)
        return self.dice.choice(
            [(None, None), (start, stop), (start, None), (None, stop), ((False, 1), (True, -1))]
        )

    def small(self):
        """An integer from -1 to 1."""
        if self.chance(70) or self.is_wide:
            return here("n")
        return ("infix", "-", ("infix", "%", here("u"), number(3)), number(1))

    def index(self, name):
        sizes = FIELDS[name][2]
        if not sizes:
            return None
        if self.chance(60):
            return number(self.dice.randrange(sizes[0]))
        return ("call", "abs", self.small())

    def condition(self, depth):
        if depth and self.chance(25):
            return ("infix", self.dice.choice(["and", "or"]), self.condition(0), self.condition(0))
        if self.chance(10):
            return ("infix", ">", ("scalar", "c"), number(self.dice.randint(-1, 1)))
        return ("infix", self.dice.choice(["<", ">=", "!="]), self.read(), self.value(depth))

    def value(self, depth):
        if depth == 0:
            others = [number(self.dice.randint(-3, 3)), number(self.dice.randint(-9, 9) / 10)]
            others += [("scalar", "c"), ("scalar", "m"), ("level",)]
            return self.read() if self.chance(80) else self.dice.choice(others)
        a, b = self.value(depth - 1), self.value(self.dice.randrange(depth))
        positive = ("infix", "+", ("call", "abs", b), number(1))
        unary = self.dice.choice(["float32", "float64", "round", "round_away_from_zero", "floor"])
        return self.dice.choice(
            [
                *(("infix", symbol, a, b) for symbol in "++--"),
                ("infix", "*", a, ("call", "max", ("call", "min", b, number(2)), number(-2))),
                ("infix", self.dice.choice("/%"), a, positive),
                ("call", self.dice.choice(["min", "max"]), a, b),
                ("call", "sqrt", positive),
                ("call", unary, a),
                ("where", self.condition(0), a, b),
            ]
        )

    def read(self):
        readable = INPUTS | WIDE if self.is_wide else INPUTS | WIDE | OUTPUTS | NARROW
        # GT4Py refuses a region that reads a written field at an offset.
        if self.local and not self.in_region and self.chance(25):
            return ("field", self.local, *self.dice.choice(NEIGHBOURS), 0, None)
        written = [name for name in self.written if name in readable]
        name = self.dice.choice(written if written and self.chance(45) else list(readable))
        axes, is_written = FIELDS[name][1], name in self.written
        i = j = k = 0
        shiftable = INPUTS if self.in_region else INPUTS | WIDE
        if "I" in axes and name in shiftable and not is_written and self.chance(40):
            i, j = self.dice.choice(NEIGHBOURS)
        if "K" in axes and (self.is_sweep or not is_written) and self.chance(45):
            k = self.dice.choice([-1, -1, -1, 1, 1, -2, 2])
            if i == j == 0 and self.chance(8 if is_written else 25):
                # GT4Py's front end fails on `at` in a region.
                if FIELDS[name][1:] == ("IJK", ()) and not self.in_region and self.chance(40):
                    level = ("infix", "+", self.small(), number(1))
                    return ("at", name, self.dice.choice([number(1), ("scalar", "m"), level]))
                k = self.small()
        return ("field", name, i, j, k, self.index(name))
