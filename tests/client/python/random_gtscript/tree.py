"""The fields of every random stencil, and how its tree is written as GTScript.

An expression or a statement is a tuple whose first item is its kind.
"""

import numpy as np

# The type, the axes and the data dimensions of each field.
INPUTS = {
    "a": (np.float64, "IJK", ()),
    "b": (np.float32, "IJK", ()),
    "n": (np.int32, "IJK", ()),
    "top": (np.int32, "IJ", ()),
    "z": (np.float64, "K", ()),
    "v": (np.float64, "IJK", (3,)),
    "table": (np.float64, "", (3,)),
}
OUTPUTS = {
    "x": (np.float64, "IJK", ()),
    "y": (np.float64, "IJK", ()),
    "w": (np.float32, "IJK", ()),
    "s": (np.float64, "IJ", ()),
    "q": (np.int64, "IJK", (2,)),
}
# These never depend on an output, so they can be read at offsets along I and J.
WIDE = {"g": (np.float64, "IJK", ()), "h": (np.float64, "IJK", ())}
NARROW = {"t": (np.float64, "IJK", ()), "u": (np.int32, "IJK", ()), "r": (np.float64, "IJ", ())}
COUNTERS = {f"i{depth}": (np.int64, "IJK", ()) for depth in range(5)}
DECLARED = WIDE | NARROW | COUNTERS
# Only the computation that first assigns a temporary may write it and read it at such an offset.
LOCAL = {f"local{number}": (np.float64, "IJK", ()) for number in range(4)}
TEMPORARIES = DECLARED | LOCAL
FIELDS = INPUTS | OUTPUTS | TEMPORARIES
SCALARS = {"c": np.float64, "m": np.int32}

HEADER = """
import numpy as np
from gt4py.cartesian.gtscript import (
    BACKWARD, FORWARD, IJ, IJK, PARALLEL, Field, GlobalTable, I, J, K, computation, float32,
    float64, horizontal, int32, int64, interval, region, round_away_from_zero, sqrt, floor,
)
"""


def annotation(name):
    dtype, axes, sizes = FIELDS[name]
    element = f"(np.{dtype.__name__}, {sizes})" if sizes else f"np.{dtype.__name__}"
    return f"Field[{axes}, {element}]" if axes else f"GlobalTable[{element}]"


def expression(node):
    match node:
        case ("number", value):
            return f"({value})"
        case ("scalar", name):
            return name
        case ("level",):
            return "K"
        case ("at", name, level):
            return f"{name}.at(K={expression(level)})"
        case ("field", name, i, j, k, index):
            axes = FIELDS[name][1]
            offsets = {"I": i, "J": j, "K": k if isinstance(k, int) else expression(k)}
            place = f"[{', '.join(str(offsets[axis]) for axis in axes)}]" if axes else ".A"
            return name + place + (f"[{expression(index)}]" if index else "")
        case ("where", condition, a, b):
            return f"({expression(a)} if {expression(condition)} else {expression(b)})"
        case ("infix", symbol, a, b):
            return f"({expression(a)} {symbol} {expression(b)})"
        case ("call", function, *operands):
            return f"{function}({', '.join(map(expression, operands))})"
    raise AssertionError(node)


def edge(axis, bound):
    if bound is None:
        return ""
    from_end, offset = bound
    return f"{axis}[-1] + {offset + 1}" if from_end else f"{axis}[0] + {offset}"


def lines(body):
    for node in body:
        match node:
            case ("assign", target, value):
                yield f"{expression(target)} = {expression(value)}"
                continue
            case ("if", condition, first, second):
                blocks = [(f"if {expression(condition)}", first), ("else", second)]
            case ("while", condition, inner):
                blocks = [(f"while {expression(condition)}", inner)]
            case ("region", (i0, i1, j0, j1), inner):
                box = f"{edge('I', i0)}:{edge('I', i1)}, {edge('J', j0)}:{edge('J', j1)}"
                blocks = [(f"with horizontal(region[{box}])", inner)]
            case ("computation", order, (start, stop), inner):
                blocks = [(f"with computation({order}), interval({start}, {stop})", inner)]
        for head, inner in blocks:
            if inner:
                yield f"{head}:"
                yield from (f"    {line}" for line in lines(inner))


def to_source(computations):
    parameters = [f"{name}: {annotation(name)}" for name in INPUTS | OUTPUTS]
    parameters += [f"{name}: np.{dtype.__name__}" for name, dtype in SCALARS.items()]
    start = ["with computation(FORWARD), interval(...):"]
    for name, (dtype, axes, _) in DECLARED.items():
        start.append(f"    {name}: {dtype.__name__ if 'K' in axes else annotation(name)} = 0")
    body = "".join(f"    {line}\n" for line in (*start, *lines(computations)))
    return f"def stencil({', '.join(parameters)}):\n{body}"
