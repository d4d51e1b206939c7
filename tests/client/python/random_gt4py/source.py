"""Writes a program as a Python module for GT4Py."""

from random_gt4py.tree import OFFSETS

HEADER = """
import gt4py.next as gtx
from gt4py.next import (
    astype, broadcast, float32, float64, floor, int32, int64, max_over, maximum, min_over, minimum,
    neighbor_sum, where,
)
from gt4py.next.experimental import as_offset, concat_where

Vertex, Edge = gtx.Dimension("Vertex"), gtx.Dimension("Edge")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Koff = gtx.FieldOffset("Koff", source=K, target=(K,))
""" + "".join(
    f'{name}Dim = gtx.Dimension("{name}", gtx.DimensionKind.LOCAL)\n'
    f'{name} = gtx.FieldOffset("{name}", source={each.target}, target=({each.rows}, {name}Dim))\n'
    for name, each in OFFSETS.items()
)

SCAN = """
@gtx.scan_operator(axis=K, forward={forward}, init=({dtype}(1), {dtype}(0)))
def {name}(carry: tuple[{dtype}, {dtype}], x: {dtype}) -> tuple[{dtype}, {dtype}]:
    return carry[0] + x, carry[0] - carry[1]
"""

# All helpers have an inner operator of one name, whose parameter is named like a builtin of GTIR.
HELPER = """
def make_{name}():
    @gtx.field_operator
    def inner(plus: {type}) -> {type}:
        return plus + {dtype}({amount})

    @gtx.field_operator
    def {name}(x: {type}) -> {type}:
        return inner(x)

    return {name}

{name} = make_{name}()
"""

PROGRAM = """
@gtx.field_operator
def operator({inputs}) -> tuple[{types}]:
{body}    return ({results})

@gtx.program
def program({inputs}{outputs}):
    operator({arguments}out=({targets}))
"""

# The children are {0}, {1} and so on, and `s` has the settings.
FORMS = {
    "literal": "{dtype}({s[0]})",
    "cast": "astype({0}, {dtype})",
    # The rounding hides the last bits of the math library.
    "power": "floor(astype({0} ** {1}, float64) * 64.0 + 0.25)",
    "square": "{0} ** int64(2)",
    "quotient": "{0} {s[0]} {dtype}({s[1]})",
    "choice": "{1} if {0} else {2}",
    "where": "where({0}, {1}, {2})",
    "where_of_tuples": "where({0}, ({2}, {1}), ({1}, {2}))[1]",
    "region": "{s[0]} {s[1]} {0}",
    "concat": "concat_where({0}, {1}, {2})",
    "dynamic_shift": "{0}(as_offset(Koff, {1}))",
    "scan": "{name}_operator({0})[{s[1]}]",
    "neighbour": "{0}({s[0]}[{s[1]}])",
    "neighbours": "{0}({node.type.local})",
    "reduce": "{s[0]}({0}, axis={first.local}Dim)",
    "slot": "{0}[{first.local}Dim({s[0]})]",
    "broadcast": "broadcast({0}, ({dimensions},))",
    "helper": "{name}_operator({0})",
}


def annotation(type_):
    if not type_.dimensions:
        return type_.dtype
    return f"gtx.Field[gtx.Dims[{', '.join(type_.dimensions)}], {type_.dtype}]"


def expression(node, name, children):
    settings = node.settings
    if node.kind == "binary":
        form = "{s[0]}({0}, {1})" if settings[0].isalpha() else "{0} {s[0]} {1}"
    elif node.kind == "shift":
        form = f"{{0}}(K {'+' if settings[0] > 0 else '-'} {abs(settings[0])})"
    else:
        form = FORMS[node.kind]
    return form.format(
        *children,
        s=settings,
        name=name,
        node=node,
        dtype=node.type.dtype,
        dimensions=", ".join(node.type.dimensions),
        first=node.children[0].type if node.children else None,
    )


def to_source(program):
    """The module's text after HEADER. It defines `program`, which takes its outputs last."""
    names, definitions, body = {}, [], []
    for node in program.nodes():
        if node.kind == "input":
            names[node] = node.settings[0]
            continue
        name = names[node] = f"v{len(body)}"
        body.append(f"    {name} = {expression(node, name, [names[c] for c in node.children])}\n")
        facts = {
            "name": f"{name}_operator",
            "dtype": node.type.dtype,
            "type": annotation(node.type),
        }
        if node.kind == "scan":
            definitions.append(SCAN.format(forward=node.settings[0], **facts))
        if node.kind == "helper":
            definitions.append(HELPER.format(amount=node.settings[0], **facts))

    def listed(items):
        return "".join(f"{item}, " for item in items)

    inputs = program.inputs()
    outputs = {f"out{i}": output.type for i, output in enumerate(program.outputs)}
    return "".join(definitions) + PROGRAM.format(
        inputs=listed(f"{name}: {annotation(type_)}" for name, type_ in inputs.items()),
        outputs=listed(f"{name}: {annotation(type_)}" for name, type_ in outputs.items()),
        types=listed(map(annotation, outputs.values())),
        body="".join(body),
        results=listed(names[output] for output in program.outputs),
        arguments=listed(inputs),
        targets=listed(outputs),
    )
