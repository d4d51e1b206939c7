"""Makes a well-typed program from a seed."""

import random

from random_gt4py.tree import LEVELS, OFFSETS, POINTS, Node, Program, Type, parameter

DTYPES = ["float64", "float64", "float32", "int32", "int64"]
COMPARISONS = ["<", "<=", "==", "!=", ">=", ">"]


def generate(seed):
    generator = Generator(random.Random(seed))
    return Program(tuple(generator.output() for _ in range(generator.pick([1, 1, 2]))), seed)


class Generator:
    """Each method for a kind returns a node of exactly the type asked for, or None."""

    def __init__(self, dice):
        self.dice = dice
        self.pick = dice.choice
        # A scan's range depends on its consumers, so nothing that holds one is used twice.
        self.reusable = []
        self.scans = 0
        self.allows_scans = True

    def output(self):
        location = self.pick([*POINTS, *POINTS, None])
        type_ = Type(self.pick(DTYPES), location, None, not location or self.dice.random() < 0.7)
        return self.value(type_, self.dice.randint(2, 5))

    def value(self, type_, depth):
        old = [node for node, height in self.reusable if node.type == type_ and height <= depth]
        if old and self.dice.random() < 0.2:
            return self.pick(old)
        if depth <= 0:
            return self.leaf(type_)
        kinds = [self.binary, self.binary, self.cast, self.choice, self.quotient]
        if type_.dimensions:
            kinds += [self.where, self.concat, self.shift, self.dynamic_shift, self.scan]
            kinds += [self.neighbour, self.reduce, self.reduce, self.slot, self.helper]
            kinds += [self.broadcast, self.neighbours, self.neighbours, self.neighbour]
        scans = self.scans
        while (node := self.pick([*kinds, self.power])(type_, depth - 1)) is None:
            pass
        if scans == self.scans:
            self.reusable.append((node, depth))
        return node

    def value_without_scans(self, type_, depth):
        allowed, self.allows_scans = self.allows_scans, False
        node = self.value(type_, depth)
        self.allows_scans = allowed
        return node

    def leaf(self, type_):
        if not type_.dimensions and self.dice.random() < 0.5:
            return Node("literal", type_, settings=(self.dice.randint(-3, 3),))
        if type_.local and OFFSETS[type_.local].rows != type_.location:
            # Only a shift brings a list to another kind of location.
            origin = type_.but(location=OFFSETS[type_.local].rows)
            offset = "V2E" if type_.location == "Vertex" else "E2V"
            return Node("neighbour", type_, (self.leaf(origin),), (offset, 0))
        return parameter(type_, self.pick(["x", "y"]))

    def narrower(self, type_):
        """A type that broadcasts to `type_`."""
        if self.dice.random() < 0.4:
            type_ = type_.but(local=None, location=self.pick([type_.location, None]))
        return type_.but(has_levels=type_.has_levels and self.dice.random() < 0.7)

    def pair(self, type_, depth):
        values = [self.value(type_, depth), self.value(self.narrower(type_), depth - 1)]
        self.dice.shuffle(values)
        return tuple(values)

    def binary(self, type_, depth):
        operator = self.pick(["+", "+", "-", "*", "minimum", "maximum"])
        return Node("binary", type_, self.pair(type_, depth), (operator,))

    def quotient(self, type_, depth):
        if not type_.dtype.startswith("int"):
            return None
        settings = self.pick(["//", "%"]), self.pick([-3, 2, 7])
        return Node("quotient", type_, (self.value(type_, depth),), settings)

    def cast(self, type_, depth):
        return Node("cast", type_, (self.value(type_.but(dtype=self.pick(DTYPES)), depth),))

    def power(self, type_, depth):
        if type_.dtype == "int64":
            return Node("square", type_, (self.value(type_, depth),))
        if type_.dtype != "float64" or type_.local or self.dice.random() < 0.3:
            return None
        base = parameter(type_.but(dtype=self.pick(DTYPES)), "base")
        exponent_type = self.narrower(type_).but(dtype=self.pick(DTYPES))
        exponent = parameter(exponent_type, "exponent")
        if not exponent_type.dimensions and self.dice.random() < 0.5:
            exponent = Node("literal", exponent_type, settings=(self.dice.randint(-2, 2),))
        return Node("power", type_, (base, exponent))

    def flag(self):
        return parameter(Type("bool"), self.pick(["x", "y"]))

    def choice(self, type_, depth):
        return Node(
            "choice", type_, (self.flag(), self.value(type_, depth), self.value(type_, depth))
        )

    def where(self, type_, depth):
        compared = type_.but(dtype=self.pick(DTYPES))
        operands = self.pair(compared, min(depth, 1))
        condition = Node("binary", type_.but(dtype="bool"), operands, (self.pick(COMPARISONS),))
        if self.dice.random() < 0.7:
            return Node("where", type_, (condition, *self.pair(type_, depth)))
        branches = [self.value_without_scans(type_, depth) for _ in range(2)]
        return Node("where_of_tuples", type_, (condition, *branches))

    def region(self, dimension):
        size = POINTS.get(dimension, LEVELS)
        bound = Node("literal", Type("int32"), settings=(self.dice.randint(0, size),))
        if self.dice.random() < 0.5:
            bound = parameter(Type("int32"), self.pick(["bound", "edge"]))
        return Node("region", Type("region"), (bound,), (dimension, self.pick(COMPARISONS)))

    def concat(self, type_, depth):
        dimensions = [name for name in type_.dimensions if not name.endswith("Dim")]
        dimension, form = self.pick(dimensions), self.pick(["", "", "", "&", "|", "choice"])
        region, value = self.region(dimension), self.value
        if form == "choice":
            region = Node("choice", region.type, (self.flag(), region, self.region(dimension)))
        elif form:
            region = Node(
                "binary", region.type, (region, self.region(self.pick(dimensions))), (form,)
            )
            value = self.value_without_scans
        return Node("concat", type_, (region, value(type_, depth), value(type_, depth)))

    def shift(self, type_, depth):
        if not type_.has_levels:
            return None
        return Node("shift", type_, (self.value(type_, depth),), (self.pick([-2, -1, 1, 2]),))

    def dynamic_shift(self, type_, depth):
        if not type_.has_levels or type_.local:
            return None
        distance = parameter(type_.but(dtype="int32"), self.pick(["exponent", "distance"]))
        return Node("dynamic_shift", type_, (self.value_without_scans(type_, depth), distance))

    def scan(self, type_, depth):
        if not type_.has_levels or not self.allows_scans:
            return None
        self.scans += 1
        # Whether it runs forward, and which member of its carry is taken.
        settings = self.pick([True, False]), self.pick([0, 1])
        return Node("scan", type_, (self.value(type_, depth),), settings)

    def offset_from(self, location):
        return self.pick([name for name, offset in OFFSETS.items() if offset.rows == location])

    def neighbour(self, type_, depth):
        if not type_.location:
            return None
        name = self.offset_from(type_.location)
        source = self.value(type_.but(location=OFFSETS[name].target), depth)
        return Node("neighbour", type_, (source,), (name, self.dice.randrange(OFFSETS[name].slots)))

    def neighbours(self, type_, depth):
        if not type_.local or OFFSETS[type_.local].rows != type_.location:
            return None
        source = type_.but(location=OFFSETS[type_.local].target, local=None)
        return Node("neighbours", type_, (self.value(source, depth),))

    def some_list(self, type_, depth):
        local = self.pick([self.offset_from(type_.location), self.pick(list(OFFSETS))])
        return self.value(type_.but(local=local), max(depth, 1))

    def reduce(self, type_, depth):
        if not type_.location or type_.local:
            return None
        function = self.pick(["neighbor_sum", "neighbor_sum", "max_over", "min_over"])
        return Node("reduce", type_, (self.some_list(type_, depth),), (function,))

    def slot(self, type_, depth):
        if not type_.location or type_.local:
            return None
        return Node("slot", type_, (self.some_list(type_, depth),), (self.pick([0, 1]),))

    def broadcast(self, type_, depth):
        narrow = self.narrower(type_)
        if narrow == type_ or (type_.local and OFFSETS[type_.local].rows != type_.location):
            return None
        return Node("broadcast", type_, (self.value(narrow, depth),))

    def helper(self, type_, depth):
        return Node("helper", type_, (self.value(type_, depth),), (self.dice.randint(1, 3),))
