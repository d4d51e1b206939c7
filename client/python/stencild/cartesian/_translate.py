"""Turns GT4Py's raw GTIR into the adapter's tree, and types it by GTScript's rules.

None of GT4Py's passes runs, because they take most of its front end's time, and one of them
miscompiles. For example, with a field `a` of f32 and a field `n` of i32:

    GTScript:  t = a * 2 + sqrt(n)
    Tree:      t: f32 = add(multiply(a, f32(2)), sqrt(f32(n)))
"""

import re
from collections.abc import Sequence
from typing import Any

from gt4py.cartesian.gtc import common, gtir
from gt4py.cartesian.gtc.passes import gtir_k_boundary

from stencild._errors import ProgramError
from stencild.cartesian import _tree as tree

_TYPES = {
    common.DataType.BOOL: "bool",
    common.DataType.INT8: "i8",
    common.DataType.INT16: "i16",
    common.DataType.INT32: "i32",
    common.DataType.INT64: "i64",
    common.DataType.FLOAT32: "f32",
    common.DataType.FLOAT64: "f64",
}
# Operands are promoted to the type that comes last here, so an i64 with an f32 gives an f32.
_PROMOTION = list(_TYPES.values())

# These take and give the operands' common type.
_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "mod": "modulo", "pow": "power"}
_ARITHMETIC |= {"abs": "abs", "min": "minimum", "max": "maximum"}
_COMPARISONS = {"==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal"}
_COMPARISONS |= {">": "greater", ">=": "greater_equal"}
_LOGICAL = {"and", "or", "not"}
_CASTS = {"int32": "i32", "int64": "i64", "float32": "f32", "float64": "f64"}
# All other operators take floats, and turn integers into f32.
_FLOAT_TESTS = {"isfinite", "isinf", "isnan"}

# GT4Py appends the line and the column of a call to the names of the function that it inlines.
_INLINED = re.compile(r"__[0-9a-f]{3}_(\d+)_(\d+)$")


def translate(stencil: Any, file: str, line: int, column: int) -> tree.Stencil:
    """`line` and `column` are those of the stencil's `def` in `file`, and count from 1."""
    return _Translator(stencil, file, line, column).run()


def _cast(value: tree.Expression, type_: str) -> tree.Expression:
    return value if value.type == type_ else tree.Apply("cast", [value], type_)


def _promote(operands: Sequence[tree.Expression], at_least: str) -> list[tree.Expression]:
    type_ = max(at_least, *(each.type for each in operands), key=_PROMOTION.index)
    return [_cast(each, type_) for each in operands]


def _bound(bound: Any) -> tree.Bound:
    return tree.Bound(bound.level == common.LevelMarker.END, bound.offset)


class _Translator:
    def __init__(self, stencil: Any, file: str, line: int, column: int) -> None:
        self._stencil = stencil
        self._file = file
        self._origin = (line, column)
        self._location = self._origin
        self._temporaries = [each for loop in stencil.vertical_loops for each in loop.temporaries]
        # A temporary without an annotation is added at its first assignment.
        self._types = {
            each.name: _TYPES[each.dtype]
            for each in (*stencil.params, *self._temporaries)
            if each.dtype in _TYPES
        }

    def run(self) -> tree.Stencil:
        computations = [self._computation(each) for each in self._stencil.vertical_loops]
        extra_levels = gtir_k_boundary.compute_k_boundary(self._stencil)

        def variable(declaration: Any) -> tree.Variable:
            name, type_ = str(declaration.name), self._types.get(declaration.name, "f64")
            if isinstance(declaration, gtir.ScalarDecl):
                return tree.Variable(name, type_, None, [], [])
            axes = "".join(a for a, has in zip("IJK", declaration.dimensions, strict=True) if has)
            sizes = [int(size) for size in declaration.data_dims]
            return tree.Variable(name, type_, axes, sizes, list(extra_levels[name]))

        return tree.Stencil(
            self._stencil.name,
            self._file,
            [variable(each) for each in self._stencil.params],
            [variable(each) for each in self._temporaries],
            computations,
            gtir_k_boundary.compute_min_k_size(self._stencil),
        )

    def _refusal(self, message: str) -> ProgramError:
        line, column = self._location
        return ProgramError(f"{self._file}:{line}:{column}: {message}")

    def _locate(self, node: Any) -> tuple[int, int]:
        """Note where `node` is in the file. For a function's statement, that is the call."""
        first = node
        while isinstance(first, gtir.FieldIfStmt | gtir.ScalarIfStmt | gtir.While):
            block = first if isinstance(first, gtir.While) else first.true_branch
            first = next(iter(block.body), None)
        line, column = (node.loc.line, node.loc.column) if node.loc else (1, 1)
        if isinstance(first, gtir.ParAssignStmt) and (call := _INLINED.search(first.left.name)):
            line, column = int(call[1]), int(call[2]) + 1
        self._location = (self._origin[0] + line - 1, self._origin[1] + column - 1)
        return self._location

    def _computation(self, loop: Any) -> tree.Computation:
        location = self._locate(loop)
        start, stop = map(self._level, (loop.interval.start, loop.interval.end))
        return tree.Computation(loop.loop_order.value, start, stop, self._block(loop), *location)

    def _level(self, bound: Any) -> tree.Bound | tree.Expression:
        if isinstance(bound, common.AxisBound):
            return _bound(bound)
        return _cast(self._expression(bound.offset), "i64")

    def _block(self, block: Any) -> list[tree.Statement]:
        return [self._statement(each) for each in block.body] if block else []

    def _statement(self, node: Any) -> tree.Statement:
        if isinstance(node, gtir.HorizontalRestriction):
            ends = [end for axis in node.mask.intervals for end in (axis.start, axis.end)]
            return tree.Region([_bound(end) if end else None for end in ends], self._block(node))
        location = self._locate(node)
        if isinstance(node, gtir.ParAssignStmt):
            value = self._expression(node.right)
            type_ = self._types.setdefault(node.left.name, value.type)
            return tree.Assign(self._access(node.left), _cast(value, type_), *location)
        condition = self._condition(node.cond)
        if isinstance(node, gtir.While):
            return tree.While(condition, self._block(node), *location)
        branches = self._block(node.true_branch), self._block(node.false_branch)
        return tree.If(condition, *branches, *location)

    def _condition(self, node: Any) -> tree.Expression:
        condition = self._expression(node)
        if condition.type != "bool":
            raise self._refusal(f"a condition must be a bool, not {condition.type}")
        return condition

    def _index(self, node: Any) -> tree.Expression:
        index = tree.Constant(node, "i64") if isinstance(node, int) else self._expression(node)
        if not index.type.startswith("i"):
            raise self._refusal(f"an index must be an integer, not {index.type}")
        return index

    def _expression(self, node: Any) -> tree.Expression:
        match node:
            case gtir.FieldAccess() | common.FieldAccess():
                return self._access(node)
            case gtir.Literal():
                return self._literal(node.value, _TYPES[node.dtype])
            case common.ScalarAccess():
                return tree.Scalar(str(node.name), self._types[node.name])
            case gtir.IteratorAccess() if node.name == "K":
                return tree.CurrentLevel(_TYPES[node.dtype])
            case gtir.Cast():
                return _cast(self._expression(node.expr), _TYPES[node.dtype])
            case gtir.TernaryOp():
                sides = [self._expression(each) for each in (node.true_expr, node.false_expr)]
                sides = _promote(sides, "bool")
                return tree.Apply("where", [self._condition(node.cond), *sides], sides[0].type)
            case gtir.UnaryOp():
                return self._apply(node.op.value, [node.expr])
            case gtir.BinaryOp():
                return self._apply(node.op.value, [node.left, node.right])
            case gtir.NativeFuncCall():
                return self._apply(node.func.value, node.args)
        raise self._refusal(f"GTScript's {type(node).__name__} is not supported")

    def _literal(self, text: str, type_: str) -> tree.Expression:
        if type_ == "bool":
            return tree.Constant(text.lower() == "true", type_)
        if type_[0] == "f":
            # The cast makes a number that is too large for an f32 infinite.
            return _cast(tree.Constant(float(text), "f64"), type_)
        limit = 2 ** (int(type_[1:]) - 1)
        if not -limit <= int(text) < limit:
            raise self._refusal(f"{type_} cannot hold {text}")
        return tree.Constant(int(text), type_)

    def _access(self, node: Any) -> tree.Access:
        if node.name not in self._types:
            raise self._refusal(f"'{node.name}' is read before it is assigned")
        name, type_, offset = str(node.name), self._types[node.name], node.offset
        index = [self._index(each) for each in node.data_index]
        if isinstance(offset, common.CartesianOffset):
            i, j, k = int(offset.i), int(offset.j), int(offset.k)
            return tree.Access(name, type_, i, j, k, None, False, index)
        is_absolute = isinstance(offset, common.AbsoluteKIndex)
        return tree.Access(name, type_, 0, 0, 0, self._index(offset.k), is_absolute, index)

    def _apply(self, name: str, arguments: Sequence[Any]) -> tree.Expression:
        if name in _LOGICAL:
            return tree.Apply(name, [self._condition(each) for each in arguments], "bool")
        operands = [self._expression(each) for each in arguments]
        if name in _CASTS:
            return _cast(operands[0], _CASTS[name])
        if name in _COMPARISONS:
            return tree.Apply(_COMPARISONS[name], _promote(operands, "bool"), "bool")
        operands = _promote(operands, "i8" if name in _ARITHMETIC else "f32")
        if name == "+" and len(operands) == 1:
            return operands[0]
        if name == "-" and len(operands) == 1:
            return tree.Apply("negate", operands, operands[0].type)
        operator = _ARITHMETIC.get(name) or name.replace("/", "divide").replace("arc", "a")
        return tree.Apply(operator, operands, "bool" if name in _FLOAT_TESTS else operands[0].type)
