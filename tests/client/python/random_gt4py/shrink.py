"""Makes a failing program small."""

import dataclasses

from random_gt4py.tree import OFFSETS, parameter


def shrink(program, fails):
    """A program that still `fails`, and stops failing if any one part is made simpler."""
    while True:
        smaller = next(filter(fails, simplifications(program)), None)
        if smaller is None:
            return program
        program = smaller


def simplifications(program):
    nodes = program.nodes()
    for node in nodes:
        is_output = node.type.dimensions and not node.type.local and node.type.dtype != "bool"
        if is_output and node.kind != "input" and program.outputs != (node,):
            yield dataclasses.replace(program, outputs=(node,))
    for node in reversed(nodes):
        for other in stand_ins(node):
            yield replaced(program, node, other)


def stand_ins(node):
    type_ = node.type
    can_be_passed = not type_.local or OFFSETS[type_.local].rows == type_.location
    if node.children and can_be_passed and type_.dtype not in ("bool", "region"):
        yield parameter(type_)
    yield from (child for child in node.children if child.type == type_)


def replaced(program, old, new):
    copies = {}
    for node in program.nodes():
        children = tuple(copies[child] for child in node.children)
        copies[node] = (
            copies.get(new, new) if node is old else dataclasses.replace(node, children=children)
        )
    return dataclasses.replace(program, outputs=tuple(copies[each] for each in program.outputs))
