"""A decorated function that is parsed only when no record has what is asked of it."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

from gt4py.next.ffront import func_to_foast, func_to_past, stages
from gt4py.next.iterator import ir as itir

from stencild import _records
from stencild.gt4py import _names
from stencild.gt4py._encoding import UnknownValueError, decode, encode
from stencild.gt4py._fingerprint import digest, fingerprint
from stencild.gt4py._snapshot import Snapshot

# A function keeps its latest Definition in this attribute. A program or an operator keeps the one
# that it was made with.
_ATTRIBUTE = "_stencild_definition"


def definition_of(holder: object) -> "Definition | None":
    """Return the Definition of a function, a program or an operator, if it has been given one."""
    definition: Definition | None = getattr(holder, "__dict__", {}).get(_ATTRIBUTE)
    return definition


def attach(holder: object, definition: "Definition") -> None:
    vars(holder)[_ATTRIBUTE] = definition


class Definition:
    """One of GT4Py's definition stages, with the values that its closure had at one moment."""

    def __init__(self, stage: Any, snapshot: Snapshot) -> None:
        self.stage = stage
        self._snapshot = snapshot
        self.closure_vars = snapshot.closure.values

    @classmethod
    def current(cls, stage: Any) -> "Definition":
        """Return the Definition that GT4Py would parse for `stage` at this moment."""
        function = stage.definition
        last = definition_of(function)
        if last is None or last.stage.definition is not function:
            found = cls(stage, Snapshot(function))
        elif last.stage is stage and last._snapshot.closure.is_current():
            return last
        else:
            found = cls(stage, Snapshot(function, last._snapshot.lines))
        attach(function, found)
        return found

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @property
    def name(self) -> str:
        return self._snapshot.function.__code__.co_name

    @property
    def is_program(self) -> bool:
        return isinstance(self.stage, stages.DSLProgramDef)

    @functools.cached_property
    def fingerprint(self) -> str | None:
        def of_operator(operator: object) -> str | None:
            callee = definition_of(operator)
            return None if callee is None else callee.fingerprint

        self._compute_for_callees("fingerprint")
        return fingerprint(self.stage, self._snapshot, of_operator)

    @functools.cached_property
    def parsed(self) -> Any:
        """GT4Py's PAST or FOAST stage. Getting it raises GT4Py's errors for the source."""
        self._compute_for_callees("type")
        parse: Any = func_to_past.func_to_past if self.is_program else func_to_foast.func_to_foast
        with self._snapshot.as_it_was() as function:
            return parse(dataclasses.replace(self.stage, definition=function))

    @functools.cached_property
    def type(self) -> Any:
        node = "past_node" if self.is_program else "foast_node"
        return self.remembered("type", lambda: getattr(self.parsed, node).type)

    @functools.cached_property
    def gtir(self) -> itir.FunctionDefinition:
        """Requires: this is an operator."""
        return self.remembered("operator", lambda: _names.lower_operator(self.parsed))

    def remembered[T](self, question: object, compute: Callable[[], T]) -> T:
        """Return the recorded answer to `question` about this definition, or else compute it."""
        if self.fingerprint is None:
            return compute()
        try:
            key = digest(self.fingerprint, encode(question))
        except UnknownValueError:
            return compute()
        if (record := _records.recall("gtir", key)) is not None:
            recalled: T = decode(record)
            return recalled
        answer = compute()
        try:
            record = encode(answer)
        except UnknownValueError:
            return answer
        _records.remember("gtir", key, record)
        return answer

    def _callees(self) -> Iterator["Definition"]:
        for callee in map(definition_of, self.closure_vars.values()):
            if callee is not None and not callee.is_program:
                yield callee

    def _compute_for_callees(self, attribute: str) -> None:
        """Work from the innermost callees outwards, since a long chain would exhaust the stack.

        There is no cycle, because a snapshot holds only operators that are older than itself.
        """
        path = [(self, self._callees())]
        while path:
            definition, callees = path[-1]
            if callee := next((each for each in callees if attribute not in vars(each)), None):
                path.append((callee, callee._callees()))
                continue
            path.pop()
            if definition is not self:
                getattr(definition, attribute)
