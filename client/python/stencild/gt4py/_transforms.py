"""GT4Py's front end, from a decorated function to stencild's IR.

It is GT4Py's own sequence of steps, with three differences:

- No step is cached by fingerprint, which takes longer than the step.
- Each operator is lowered to GTIR once, and only if it is called.
- The last step leaves GTIR behind. A build pool then pickles a flat table, not a deep tree, and
  writes no neighbour table to disk.
"""

import dataclasses
import weakref
from collections.abc import Mapping
from typing import Any

from gt4py.next import backend
from gt4py.next.ffront import (
    decorator,
    foast_to_gtir,
    foast_to_past,
    func_to_foast,
    func_to_past,
    gtcallable,
    past_process_args,
    past_to_itir,
    stages,
    transform_utils,
)
from gt4py.next.ffront.past_passes import linters
from gt4py.next.iterator import ir as itir
from gt4py.next.otf import arguments

from stencild._options import Options, connect_ahead
from stencild.gt4py._executor import builds_serially
from stencild.gt4py._lowering import Lowered, lower

# GT4Py's pair of a program in some form, `data`, and its `args`. The class moves between releases.
type _Stage = Any
type _Past = stages.ConcretePASTProgramDef

# By the id of a parsed operator, for as long as that lives.
_definitions: dict[int, itir.FunctionDefinition] = {}


@dataclasses.dataclass(frozen=True)
class _Declaration:
    """Stands for an operator in GT4Py's steps, which need only its name and type.

    Those steps would otherwise lower it several times, and then walk the result recursively.
    """

    operator: gtcallable.GTCallable
    parsed: stages.FOASTOperatorDef

    def define(self) -> itir.FunctionDefinition:
        key = id(self.parsed)
        if key not in _definitions:
            _definitions[key] = foast_to_gtir.foast_to_gtir(self.parsed)
            weakref.finalize(self.parsed, _definitions.pop, key, None)
        return _definitions[key]

    def __gt_type__(self) -> Any:
        return self.operator.__gt_type__()

    def __gt_closure_vars__(self) -> None:
        return None

    def __gt_itir__(self) -> itir.FunctionDefinition:
        name = self.parsed.foast_node.id
        return itir.FunctionDefinition(id=name, params=[], expr=itir.OffsetLiteral(value=0))

    __gt_gtir__ = __gt_itir__


def _declare(value: object) -> object:
    if isinstance(value, decorator.FieldOperator):
        return _Declaration(value, value.foast_stage)
    if isinstance(value, foast_to_past.ItirShim):
        return _Declaration(value, value.definition.data)
    return value


def _with_declarations(past: _Past, closure: Mapping[str, object]) -> _Past:
    declared = {name: _declare(value) for name, value in closure.items()}
    return dataclasses.replace(past, data=dataclasses.replace(past.data, closure_vars=declared))


def _lint(inp: _Past) -> _Past:
    linters.linter_factory(cached=False)(_with_declarations(inp, inp.data.closure_vars).data)
    return inp


def _compilable(stage: _Stage, lowered: Lowered) -> _Stage:
    return dataclasses.replace(stage, data=lowered, args=arguments.CompileTimeArgs.empty())


@dataclasses.dataclass(frozen=True)
class _Transforms(backend.Transforms[Any, Any]):
    def step_order(self, inp: _Stage) -> list[str]:
        # past_to_itir itself stays as it is, for Program.gtir.
        steps = super().step_order(inp)
        if isinstance(inp.data, itir.Program):
            return [*steps, "lower_gtir"]
        return ["lower_past" if step == "past_to_itir" else step for step in steps]

    def lower_gtir(self, gtir: _Stage) -> _Stage:
        return _compilable(gtir, lower(gtir.data, gtir.args, {}))

    def lower_past(self, past: _Past) -> _Stage:
        closure = transform_utils._get_closure_vars_recursively(past.data.closure_vars)
        declared = _with_declarations(past, closure)
        # GT4Py would turn static values into literals, and each grid would need its own binary.
        without_values = dataclasses.replace(past.args, argument_descriptor_contexts={})
        outline = past_to_itir.past_to_gtir(dataclasses.replace(declared, args=without_values))
        operators = {
            name: value.define
            for name, value in declared.data.closure_vars.items()
            if isinstance(value, _Declaration)
        }
        args = dataclasses.replace(past.args, column_axis=outline.args.column_axis)
        return _compilable(past, lower(outline.data, args, operators))


TRANSFORMS = _Transforms(
    func_to_foast=func_to_foast.adapted_func_to_foast_factory(cached=False),
    func_to_past=func_to_past.adapted_func_to_past_factory(cached=False),
    field_view_op_to_prog=foast_to_past.operator_to_program_factory(cached=False),
    past_lint=_lint,
    field_view_prog_args_transform=past_process_args.transform_program_args_factory(cached=False),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _ConnectingTransforms(_Transforms):
    options: Options

    def __call__(self, inp: _Stage) -> _Stage:
        # A pool connects by itself, and until this process has connected, its forks still can.
        if builds_serially():
            connect_ahead(self.options)
        return super().__call__(inp)


def transforms_for(options: Options) -> _Transforms:
    """TRANSFORMS, during which the daemon is connected to, and started if need be."""
    return _ConnectingTransforms(**vars(TRANSFORMS), options=options)
