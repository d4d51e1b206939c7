"""Keeps the user's names apart from those of GTIR's builtins.

GT4Py puts both into one namespace, so a parameter called `shift` would hide the builtin that each
shift in its operator calls. Such names get a prefix on their way into GTIR.
"""

import dataclasses
from collections.abc import Collection
from typing import Any

from gt4py import eve
from gt4py.next.ffront import foast_to_gtir, gtcallable, stages
from gt4py.next.ffront import program_ast as past
from gt4py.next.iterator import builtins
from gt4py.next.iterator import ir as itir

_PREFIX = "__user_"


def in_gtir(name: str) -> str:
    """Return the name that the user's parameter or operator `name` has in GTIR."""
    return _PREFIX + name if name in builtins.BUILTINS else name


def from_gtir(name: str) -> str:
    """Undo `in_gtir`."""
    own = name.removeprefix(_PREFIX)
    return own if own in builtins.BUILTINS else name


def lower_operator(parsed: stages.FOASTOperatorDef) -> itir.FunctionDefinition:
    node: Any = parsed.foast_node
    clashes = _clashes(getattr(node, "definition", node).params, parsed.closure_vars)
    if not clashes:
        return foast_to_gtir.foast_to_gtir(parsed)
    definition: itir.FunctionDefinition = _RenamingLowering(clashes=clashes).visit(node)
    return definition


def rename_in_program(parsed: stages.PASTProgramDef) -> past.Program:
    clashes = _clashes(parsed.past_node.params, parsed.closure_vars)
    return _Renaming().visit(parsed.past_node, clashes=clashes) if clashes else parsed.past_node


def _clashes(parameters: Collection[Any], closure: dict[str, Any]) -> frozenset[str]:
    """Return the names of parameters and called operators that are also builtins of GTIR."""
    names = [str(parameter.id) for parameter in parameters]
    names += [
        name
        for name, value in closure.items()
        if name in builtins.BUILTINS and isinstance(value, gtcallable.GTCallable)
    ]
    return frozenset(name for name in names if name in builtins.BUILTINS)


@dataclasses.dataclass
class _RenamingLowering(foast_to_gtir.FieldOperatorLowering):
    clashes: frozenset[str] = frozenset()

    def visit_Symbol(self, node: Any, **kwargs: Any) -> itir.Sym:
        if node.id in self.clashes:
            return itir.Sym(id=in_gtir(node.id))
        return super().visit_Symbol(node, **kwargs)

    def visit_Name(self, node: Any, **kwargs: Any) -> itir.SymRef | itir.AxisLiteral:
        if node.id in self.clashes:
            return itir.SymRef(id=in_gtir(node.id))
        return super().visit_Name(node, **kwargs)


class _Renaming(eve.NodeTranslator):
    def visit_Name(self, node: Any, *, clashes: frozenset[str]) -> Any:
        return eve.datamodels.evolve(node, id=in_gtir(node.id)) if node.id in clashes else node

    visit_Symbol = visit_Name
