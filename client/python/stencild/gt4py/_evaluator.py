"""Evaluates GTIR expressions symbolically, which turns them into nodes of stencild's IR.

GTIR is a functional language with lambdas, tuples and iterators, and the IR has none of these. The
evaluator is an ordinary interpreter of GTIR, except that its values are IR nodes and not numbers
(see _values.py). Functions are called, tuples are unpacked and iterators are followed during
evaluation, and only the operations on fields leave nodes behind (see _graph.py). For example:

    GTIR:  as_fieldop(λ(it) → minus(deref(shift(K, 1)(it)), deref(it)))(x)
    IR:    x[K + 1] - x

Here `as_fieldop` binds `it` to an Iterator over `x`, and `shift` records a Move in a copy of that
iterator. The first `deref` adds a shift node, the second gives `x` itself, and `minus` adds a
subtraction.

GTIR can nest more deeply than Python's recursion limit allows. The recursive methods are therefore
generators: `result = yield self._evaluate(...)` stands for a recursive call, and `_trampoline` runs
it on a stack of its own.

GTIR nodes are tested with `type(node) is`, because their metaclass makes `isinstance` ten times
slower.
"""

import dataclasses
from collections.abc import Generator, Sequence
from typing import Any

from gt4py.eve import SourceLocation
from gt4py.next import Dimension
from gt4py.next.iterator import ir as itir

from stencild._errors import ProgramError
from stencild.gt4py import _builtins
from stencild.gt4py._builtins import Builtin
from stencild.gt4py._graph import Graph
from stencild.gt4py._operators import Operator
from stencild.gt4py._signature import type_name
from stencild.gt4py._values import (
    Axis,
    Direction,
    Iterator,
    Lifted,
    Move,
    Value,
    expect,
    leaves,
    map_leaves,
)

type Scope = dict[str, Any]
# A running call of a recursive method. It yields the calls that it makes, and is sent their
# results.
type _Call = Generator[_Call, Any, Any]

# These builtins are curried: they take settings and return a function, as in `shift(K, 1)(it)`.
_CURRIED = {
    *("as_fieldop", "lift", "shift", "reduce", "scan"),
    *("map_list", "map_tuple", "tree_map_tuple"),
}
# `yield from` is faster than a round trip through `_trampoline`, but it uses Python's stack. At
# most this many nested calls use it in a row.
_MAX_YIELD_FROM_DEPTH = 16
# A `reduce` with one of these functions can become a single reduction node of the IR.
_REDUCTIONS = {Builtin(name) for name in ("plus", "minimum", "maximum")}


@dataclasses.dataclass(slots=True, eq=False)
class _Closure:
    """A GTIR function, with the names that its body can see."""

    function: itir.Lambda | itir.FunctionDefinition
    scope: Scope
    # The dimension of the scan, if the function is one of GT4Py's `@scan_operator`s.
    axis: Dimension | None = None


@dataclasses.dataclass(frozen=True, slots=True)
class _Curried:
    """The function that a curried builtin returns, such as `shift(K, 1)`."""

    name: str
    settings: tuple[Any, ...]


def _trampoline(call: _Call) -> Any:
    """Run a call and all the calls that it yields, without recursion, and return its result."""
    stack = [call]
    result = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return result


def _bind(scope: Scope, parameters: Sequence[itir.Sym], arguments: Sequence[Any]) -> Scope:
    if len(parameters) != len(arguments):
        raise ProgramError(f"a function of {len(parameters)} arguments is given {len(arguments)}")
    inner = scope.copy()
    for i, parameter in enumerate(parameters):
        inner[parameter.id] = arguments[i]
    return inner


def _argument_of(expression: itir.Expr, function: str) -> itir.Expr | None:
    """Return `x` if `expression` is `function(x)`, and otherwise None."""
    if type(expression) is itir.FunCall and len(expression.args) == 1:
        callee = expression.fun
        if type(callee) is itir.SymRef and callee.id == function:
            return expression.args[0]
    return None


def _stencil_of(callee: itir.Expr) -> itir.Lambda | None:
    """Return the lambda if `callee` is `as_fieldop(lambda)`, and otherwise None."""
    stencil = _argument_of(callee, "as_fieldop")
    return stencil if type(stencil) is itir.Lambda else None


def _dereferenced(expression: itir.Expr) -> str | None:
    """Return the name if `expression` is `deref(name)`, and otherwise None."""
    iterator = _argument_of(expression, "deref")
    return iterator.id if type(iterator) is itir.SymRef else None


def _moved(iterator: Any, moves: tuple[Move, ...]) -> Any:
    if isinstance(iterator, Lifted):
        return Lifted(iterator.stencil, _moved(iterator.arguments, moves))
    if isinstance(iterator, tuple):
        return tuple(_moved(each, moves) for each in iterator)
    return Iterator(expect(Iterator, iterator).field, iterator.moves + moves)


class Evaluator:
    """Evaluates the expressions of one program.

    A name is looked up first in the scope, which holds values and Operators, and then among
    `functions`. Any other name is taken for a builtin. `column` is the dimension along which scans
    run, unless a scan operator names its own.
    """

    def __init__(
        self, graph: Graph, functions: Sequence[itir.FunctionDefinition], column: Dimension | None
    ) -> None:
        self._graph = graph
        self._column = column
        self._functions: dict[str, _Closure | Builtin] = {f.id: _Closure(f, {}) for f in functions}
        self._operators: dict[object, _Closure] = {}
        # The results of earlier calls, by the closure and its arguments.
        self._calls: dict[tuple[Any, ...], Any] = {}
        self._scans = 0
        #: The source location of the expression that is being evaluated, for error messages.
        self.location: SourceLocation | None = None

    def evaluate(self, expression: itir.Expr, scope: Scope) -> Any:
        return _trampoline(self._evaluate(expression, scope))

    def locate(self, location: SourceLocation | None) -> None:
        """Attribute later nodes and errors to `location`, unless it is unknown."""
        if location is not None and location.filename is not None:
            self.location = location
            self._graph.builder.set_location(location.filename, location.line, location.column)

    def _evaluate(
        self, expression: itir.Expr, scope: Scope, is_body: bool = False, depth: int = 1
    ) -> _Call:
        while type(expression) is itir.FunCall:
            callee = expression.fun
            function: Any
            stencil = None
            if type(callee) is itir.FunCall:
                if (stencil := _stencil_of(callee)) is not None:
                    function = self._operator_of(stencil, scope) or stencil
                else:
                    function = yield self._evaluate(callee, scope)
            else:
                function = (
                    callee if type(callee) is itir.Lambda else self._evaluate_leaf(callee, scope)
                )

            name = function.name if type(function) is Builtin else None
            arguments: list[Any] = []
            for argument in expression.args:
                if type(argument) is itir.SymRef and argument.id in scope:
                    arguments.append(scope[argument.id])
                elif type(argument) is itir.FunCall:
                    call = self._evaluate(
                        argument, scope, depth=(depth + 1) % _MAX_YIELD_FROM_DEPTH
                    )
                    arguments.append((yield from call) if depth else (yield call))
                else:
                    arguments.append(self._evaluate_leaf(argument, scope))
                if name == "if_" and len(arguments) == 1:
                    known = self._graph.known(expect(Value, arguments[0]))
                    if known is not None:
                        return (yield self._evaluate(expression.args[1 if known else 2], scope))

            # GT4Py gives an operator's body the location of the whole definition, so the location
            # of the body's first argument is more precise.
            self.locate((expression.args[0] if is_body and arguments else expression).location)
            if name is not None and name != "deref":
                return self._call_builtin(name, arguments)
            if type(function) is not itir.Lambda:
                return (yield from self._call(function, arguments))

            # A lambda that is called immediately only binds names, like a `let`. So the loop goes
            # on with its body, instead of making a recursive call.
            if stencil is not None:
                arguments = [Iterator(each) for each in arguments]
            scope = _bind(scope, function.params, arguments)
            expression, is_body = function.expr, False
        return self._evaluate_leaf(expression, scope)

    def _operator_of(self, stencil: itir.Lambda, scope: Scope) -> Builtin | None:
        """Return the builtin if `stencil` only applies one pointwise operator to its arguments.

        For example, the result for `λ(a, b) → plus(deref(a), deref(b))` is `plus`. Most stencils
        have this form. They need no iterators, because a Value stands both for a whole field and
        for that field at one point.
        """
        body = stencil.expr
        if type(body) is not itir.FunCall or type(body.fun) is not itir.SymRef:
            return None
        name = body.fun.id
        if name not in _builtins.OPERATORS or name in scope or body.location is not None:
            return None
        if list(map(_dereferenced, body.args)) != [each.id for each in stencil.params]:
            return None
        function = self._function(name)
        return function if type(function) is Builtin else None

    def _evaluate_leaf(self, expression: itir.Expr, scope: Scope) -> Any:
        """Evaluate an expression that is not a call."""
        if type(expression) is itir.SymRef:
            name = expression.id
            return scope[name] if name in scope else self._function(name)
        if type(expression) is itir.Lambda:
            return _Closure(expression, scope)
        if type(expression) is itir.Literal:
            text, type_ = expression.value, type_name(expression.type)
            if type_ == "bool":
                return self._graph.constant(text == "True", type_)
            return self._graph.constant(float(text) if type_[0] == "f" else int(text), type_)
        if type(expression) is itir.OffsetLiteral:
            offset = expression.value
            return offset if isinstance(offset, str) else self._graph.constant(offset, "i64")
        if type(expression) is itir.AxisLiteral:
            return Axis(self._dimension(expression))
        if type(expression) is itir.CartesianOffset:
            domain, codomain = expression.domain, expression.codomain
            return Direction(self._dimension(domain), self._dimension(codomain))
        if type(expression) is itir.InfinityLiteral:
            return expression
        raise ProgramError(f"GTIR's {type(expression).__name__} is not supported")

    def _dimension(self, axis: itir.AxisLiteral) -> int:
        return self._graph.signature.dimension(Dimension(axis.value, axis.kind))

    def _function(self, name: str) -> _Closure | Builtin:
        if name not in self._functions:
            self._functions[name] = Builtin(name)
        return self._functions[name]

    def _call(self, function: Any, arguments: list[Any]) -> _Call:
        if type(function) is Operator:
            if function.source not in self._operators:
                closure = _Closure(function.define(), function.callees(), function.axis)
                self._operators[function.source] = closure
            function = self._operators[function.source]
        if isinstance(function, _Closure):
            return (yield from self._call_closure(function, arguments))
        if isinstance(function, _Curried):
            return (yield self._call_curried(function.name, function.settings, arguments))
        if not isinstance(function, Builtin):
            raise ProgramError(f"a {type(function).__name__} cannot be called")
        if function.name == "deref" and len(arguments) == 1:
            return (yield from self._deref(arguments[0]))
        return self._call_builtin(function.name, arguments)

    def _call_builtin(self, name: str, arguments: list[Any]) -> Any:
        if name in _CURRIED:
            return _Curried(name, tuple(arguments))
        if name == "can_deref" and len(arguments) == 1:
            return self._can_deref(arguments[0])
        if name == "neighbors" and len(arguments) == 2:
            return self._neighbours(expect(str, arguments[0]), arguments[1])
        return _builtins.call(self._graph, name, arguments)

    def _call_closure(self, closure: _Closure, arguments: list[Any]) -> _Call:
        # Calls are memoised. Otherwise a chain of operators, each of which calls the next twice,
        # would take exponential time. A call that creates a scan is never memoised, because each
        # scan runs over the range that its own consumers need.
        call = (closure, *arguments)
        if call in self._calls:
            return self._calls[call]
        scans = self._scans
        function = closure.function
        scope = _bind(closure.scope, function.params, arguments)
        is_body = type(function) is itir.FunctionDefinition
        if closure.axis is not None:
            self._column = closure.axis
        result = yield self._evaluate(function.expr, scope, is_body)
        if closure.axis is not None:
            # A scan operator's results have all the dimensions of its arguments.
            slots = self._graph.slots_of(leaves(tuple(arguments)))
            result = map_leaves(lambda each: Value(each.node, slots, exact=each.exact), result)
        if self._scans == scans:
            self._calls[call] = result
        return result

    def _call_curried(self, name: str, settings: tuple[Any, ...], arguments: list[Any]) -> _Call:
        match name, settings, arguments:
            case "as_fieldop", [stencil, *_domain], _:
                return (yield self._call(stencil, [Iterator(each) for each in arguments]))
            case "lift", [_Curried("scan") as scan], _:
                if any(expect(Iterator, each).moves for each in arguments):
                    raise ProgramError("lifting a scan of shifted iterators is not supported")
                return Iterator((yield self._call(scan, arguments)))
            case "lift", [stencil], _:
                return Lifted(stencil, tuple(arguments))
            case "shift", _, [iterator]:
                return _moved(iterator, self._moves(settings))
            case "reduce", [function, initial], _:
                return (yield self._reduce(function, initial, arguments))
            case "scan", [function, forward, initial], _:
                return (yield self._scan(function, forward, initial, arguments))
            case "map_list", [function], _:
                return (yield self._call(function, arguments))
            case "map_tuple" | "tree_map_tuple", [function], [tuple(), *_]:
                mapped = []
                for members in zip(*arguments, strict=True):
                    descends = name == "tree_map_tuple" and isinstance(members[0], tuple)
                    callee = _Curried(name, settings) if descends else function
                    mapped.append((yield self._call(callee, list(members))))
                return tuple(mapped)
        raise ProgramError(f"GTIR's '{name}' cannot take these arguments")

    def _moves(self, offsets: Sequence[Any]) -> tuple[Move, ...]:
        names, amounts = offsets[::2], offsets[1::2]
        if len(names) != len(amounts) or not all(isinstance(n, Direction | str) for n in names):
            raise ProgramError("a shift without a distance for each offset is not supported")
        return tuple(Move(n, expect(Value, a)) for n, a in zip(names, amounts, strict=True))

    def _follow(self, field: Any, moves: Sequence[Move]) -> Any:
        """Return a field that holds, at each point, the value of `field` where `moves` lead.

        The moves are applied to the field in reverse order, so the last one becomes the innermost
        node.
        """
        if not moves and isinstance(field, Value):
            return field
        if not all(self._graph.builder.is_uniform(move.amount.node) for move in moves[1:]):
            raise ProgramError("a dynamic offset after another shift is not supported")

        def follow(value: Any) -> Value:
            moved = expect(Value, value)
            for move in reversed(moves):
                moved = self._graph.move(moved, move)
            return moved

        return map_leaves(follow, field)

    def _deref(self, iterator: Any) -> _Call:
        if isinstance(iterator, Lifted):
            return (yield self._call(iterator.stencil, list(iterator.arguments)))
        return self._follow(expect(Iterator, iterator).field, iterator.moves)

    def _can_deref(self, iterator: Any) -> Value:
        """Return a mask that is true where the iterator's moves meet no missing neighbour."""
        graph = self._graph
        present = graph.constant(True, "bool")
        if isinstance(iterator, Lifted):
            for each in leaves(iterator.arguments):
                present = graph.apply("and", present, self._can_deref(each))
            return present
        for move in reversed(expect(Iterator, iterator).moves):
            present = graph.move(present, move)
            if isinstance(move.offset, str):
                has = graph.has_neighbour(move.offset, graph.slot(move.amount))
                present = graph.select(has, present, graph.constant(False, "bool"))
        return present

    def _neighbours(self, offset: str, iterator: Any) -> Any:
        if isinstance(iterator, Lifted):
            raise ProgramError("the neighbours of a lifted stencil are not supported")
        if expect(Iterator, iterator).moves:
            raise ProgramError("the neighbours of a shifted iterator are not supported")
        return map_leaves(
            lambda field: self._graph.gather(expect(Value, field), offset, None), iterator.field
        )

    def _reduce(self, function: Any, initial: Any, lists: list[Any]) -> _Call:
        """Reduce lists of neighbours, by one IR node if possible and otherwise slot by slot."""
        graph = self._graph
        lists = [expect(Value, each) for each in lists]
        if function in _REDUCTIONS and len(lists) == 1:
            operator = _builtins.OPERATORS[function.name]
            if reduced := graph.reduce(operator, expect(Value, initial), lists[0]):
                return reduced

        slots = graph.slots(lists)
        result = initial
        for slot in range(graph.signature.size(slots)):
            combined = yield self._call(
                function, [result, *(graph.element(x, slot) for x in lists)]
            )
            if (has := graph.has_slot(slots, slot)) is not None:
                combined = _builtins.call(graph, "if_", [has, combined, result])
            result = combined
        return result

    def _scan(self, function: Any, forward: Any, initial: Any, iterators: list[Any]) -> _Call:
        """Evaluate `function` once on placeholders for the carries, and make that a scan's body."""
        builder = self._graph.builder
        is_forward = self._graph.known(expect(Value, forward))
        if self._column is None or is_forward is None:
            raise ProgramError("a scan needs a column axis and a constant direction")
        self._scans += 1
        location = self.location

        carries = map_leaves(lambda each: Value(builder.carry(expect(Value, each).node)), initial)
        updates = yield self._call(function, [carries, *iterators])

        self.locate(location)

        def settle(update: Any, carry: Value) -> Value:
            return self._graph.cast(expect(Value, update), self._graph.type_of(carry))

        updates = map_leaves(settle, updates, carries)
        scan = builder.scan(
            self._graph.signature.dimension(self._column),
            not is_forward,
            [each.node for each in leaves(carries)],
            [each.node for each in leaves(updates)],
        )
        results = iter(range(len(leaves(carries))))
        return map_leaves(lambda _: Value(builder.scan_result(scan, next(results))), carries)
