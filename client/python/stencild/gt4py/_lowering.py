"""Translates a GTIR program into stencild's IR, in a single walk over its statements.

GTIR is GT4Py's intermediate representation. `lower` declares the program's parameters
(_signature.py), evaluates the expressions of each statement to IR nodes (_evaluator.py), and adds
the statement to the IR's builder.
"""

import dataclasses
import linecache
from collections.abc import Mapping, Sequence
from typing import Any

from gt4py.eve import SourceLocation
from gt4py.next.iterator import ir as itir
from gt4py.next.otf.arguments import CompileTimeArgs, StaticArg

from stencild import _native
from stencild._errors import ProgramError
from stencild.gt4py import _names
from stencild.gt4py._evaluator import Evaluator, Scope
from stencild.gt4py._operators import Operator
from stencild.gt4py._powers import GraphWithPowers
from stencild.gt4py._signature import Signature
from stencild.gt4py._source import Source
from stencild.gt4py._tables import skip_value, table_types
from stencild.gt4py._values import Intersection, Interval, Value, expect, map_leaves


@dataclasses.dataclass(frozen=True)
class Lowered:
    """A program in the IR, and how GT4Py's arguments become its own."""

    program: _native.Program
    # The names of GT4Py's parameters. The IR program takes these in order, with tuples flattened
    # into their members, and then the tables.
    parameters: tuple[str, ...]
    takes_tuples: bool
    # The parameters of the IR program whose values were known, and may have been compiled in.
    static_parameters: tuple[str, ...]
    # The names of the offsets whose tables the IR program takes, in order.
    tables: tuple[str, ...]
    # The type of every table in the offset provider. Even a table that the program does not take
    # can affect it, for example by giving a local dimension its size.
    table_types: dict[str, object]
    # The skip values that it was lowered for, and the rule that gave them. See _tables.py.
    skip_values: dict[str, int | None]
    may_assume: bool
    has_assumed_mask: bool
    # Lowers the same program again, for another offset provider or another such rule.
    source: Source["Lowered"]

    def suits(self, provider: Mapping[str, Any]) -> bool:
        """Return whether lowering for `provider` would give the same program."""
        return table_types(provider).items() <= self.table_types.items() and all(
            skip_value(provider[offset], self.may_assume) == value
            for offset, value in self.skip_values.items()
            if offset in provider
        )


def lower(
    program: itir.Program,
    args: CompileTimeArgs,
    operators: Mapping[str, Operator],
    may_assume: bool = True,
) -> Lowered:
    """Lower `program`, whose functions are in `operators` or else among its own definitions."""
    # The Source outlives this call, so it must not hold references to the tables.
    bare = dataclasses.replace(args, offset_provider={})
    source = Source(
        lambda tables, assumes: lower(
            program, dataclasses.replace(bare, offset_provider=tables), operators, assumes
        )
    )
    lowering = _Lowering(program, args, operators, may_assume)
    try:
        return lowering.run(source)
    except ProgramError:
        if not lowering.has_assumed_mask:
            raise
    return _Lowering(program, args, operators, may_assume=False).run(source)


def _located(message: str, location: SourceLocation) -> str:
    """Prefix `message` with the location, and add the source line with a caret under it."""
    heading = f"{location.filename}:{location.line}:{location.column}: {message}"
    line = linecache.getline(location.filename or "", location.line).rstrip()
    return f"{heading}\n{line}\n{'^':>{location.column}}" if line else heading


class _Lowering:
    """The state of one call of `lower`."""

    def __init__(
        self,
        program: itir.Program,
        args: CompileTimeArgs,
        operators: Mapping[str, Operator],
        may_assume: bool,
    ) -> None:
        self._may_assume = may_assume
        self._program = program
        self._statics = args.argument_descriptor_contexts.get(StaticArg, {})
        self._table_types = table_types(args.offset_provider)
        self._builder = _native.Builder(program.id)
        self._signature = Signature(self._builder, args.offset_provider, may_assume)
        self._graph = GraphWithPowers(self._builder, self._signature)
        own = [f for f in program.function_definitions if f.id not in operators]
        self._evaluator = Evaluator(self._graph, own, args.column_axis)
        self._parameters: Scope = {}
        self._scope: Scope = dict(operators)

    @property
    def has_assumed_mask(self) -> bool:
        return self._signature.has_assumed_mask

    def run(self, source: Source[Lowered]) -> Lowered:
        try:
            self._declare_parameters()
            self._lower_block(self._program.body)
            program = self._builder.finish()
        except ProgramError as error:
            if self._evaluator.location is None:
                raise ProgramError(f"in '{self._program.id}': {error}") from None
            raise ProgramError(_located(str(error), self._evaluator.location)) from None
        return Lowered(
            program=program,
            parameters=tuple(self._parameters),
            takes_tuples=any(isinstance(value, tuple) for value in self._parameters.values()),
            static_parameters=tuple(self._signature.static_parameters),
            tables=self._signature.tables(),
            table_types=self._table_types,
            skip_values=self._signature.skip_values,
            may_assume=self._may_assume,
            has_assumed_mask=self.has_assumed_mask,
            source=source,
        )

    def _declare_parameters(self) -> None:
        if self._program.declarations:
            raise ProgramError("explicit temporaries are not supported")
        for parameter in self._program.params:
            self._evaluator.locate(parameter.location)
            name = _names.from_gtir(str(parameter.id))
            value = self._signature.declare(name, parameter.type, self._statics.get(name))
            self._scope[parameter.id] = self._parameters[name] = value

    def _evaluate(self, expression: itir.Expr) -> Any:
        return self._evaluator.evaluate(expression, self._scope)

    def _lower_block(self, statements: Sequence[itir.Stmt]) -> None:
        for statement in statements:
            if isinstance(statement, itir.SetAt):
                self._lower_assignment(statement)
            elif isinstance(statement, itir.IfStmt):
                self._lower_if(statement)
            else:
                raise ProgramError(f"GTIR's {type(statement).__name__} is not supported")

    def _lower_assignment(self, statement: itir.SetAt) -> None:
        values = self._evaluate(statement.expr)
        targets = self._evaluate(statement.target)
        self._evaluator.locate(statement.target.location)
        domains = self._evaluate(statement.domain)
        assignments = []

        def assign(target: Any, value: Any, domain: Any) -> None:
            parameter = self._signature.field_parameter(expect(Value, target))
            stored = self._graph.cast(expect(Value, value), self._graph.type_of(target))
            intervals = [expect(Interval, each) for each in expect(Intersection, domain).parts]
            assignments.append((parameter, stored.node, [self._graph.bounds(i) for i in intervals]))

        map_leaves(assign, targets, values, domains)
        self._evaluator.locate(statement.location or statement.target.location)
        self._builder.assign(assignments)

    def _lower_if(self, statement: itir.IfStmt) -> None:
        condition = expect(Value, self._evaluate(statement.cond))
        known = self._graph.known(condition)
        if known is not None:
            self._lower_block(statement.true_branch if known else statement.false_branch)
            return
        self._builder.begin_if(condition.node)
        self._lower_block(statement.true_branch)
        self._builder.begin_else()
        self._lower_block(statement.false_branch)
        self._builder.end_if()
