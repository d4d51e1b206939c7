"""Runs GT4Py's front end, which takes a decorated function, and ends in stencild's IR.

GT4Py parses field operators into FOAST and programs into PAST, and lowers both to GTIR. This module
runs GT4Py's own workflow for that, with three differences:

- No transformation is cached, because computing its fingerprint takes longer than running it.
- Each operator is lowered to GTIR only once, and only if it is called.
- The last transformation replaces the GTIR with stencild's IR. A build pool then pickles a flat
  table and not a deep tree, and writes no neighbour table to disk.

After `remember_programs()`, the GTIR comes from a record if there is one, and then none of GT4Py's
steps runs.
"""

import dataclasses
from typing import Any

from gt4py.next import backend
from gt4py.next.ffront import (
    foast_to_past,
    func_to_foast,
    func_to_past,
    past_process_args,
    past_to_itir,
    stages,
)
from gt4py.next.ffront.past_passes import linters
from gt4py.next.iterator import ir as itir
from gt4py.next.otf import arguments

from stencild._options import Options, connect_ahead
from stencild.gt4py import _names, _operators
from stencild.gt4py._definition import Definition, definition_of
from stencild.gt4py._executor import builds_serially
from stencild.gt4py._lowering import Lowered, lower

# GT4Py's pair of a program in some form, `data`, and its `args`. The class is not imported, because
# its module differs between releases of GT4Py.
type _WithArgs = Any
type _Past = stages.ConcretePASTProgramDef


def _with_data(past: _Past, **changes: Any) -> _Past:
    return dataclasses.replace(past, data=dataclasses.replace(past.data, **changes))


def _lint(inp: _Past) -> _Past:
    declared = {name: _operators.declare(value) for name, value in inp.data.closure_vars.items()}
    linters.linter_factory(cached=False)(_with_data(inp, closure_vars=declared).data)
    return inp


def _outline(past: _Past) -> itir.Program:
    """Return the program's own GTIR, in which its operators are empty placeholders."""
    operators = _operators.operators_in(past.data.closure_vars)
    closure = {_names.in_gtir(name): value for name, value in past.data.closure_vars.items()}
    # GT4Py infers the grid type from the offsets and dimensions in the closure. Their own names
    # do not matter and might clash, so they are numbered.
    used = _operators.offsets_and_dimensions(operators)
    closure |= operators | {f"#{i}": each for i, each in enumerate(used)}
    declared = _with_data(past, closure_vars=closure, past_node=_names.rename_in_program(past.data))
    # GT4Py would turn static values into literals, and each grid would need its own binary.
    without_values = dataclasses.replace(past.args, argument_descriptor_contexts={})
    outline: itir.Program = past_to_itir.past_to_gtir(
        dataclasses.replace(declared, args=without_values)
    ).data
    return outline


def _compilable(inp: _WithArgs, lowered: Lowered) -> _WithArgs:
    return dataclasses.replace(inp, data=lowered, args=arguments.CompileTimeArgs.empty())


@dataclasses.dataclass(frozen=True)
class _Transforms(backend.Transforms[Any, Any]):
    def step_order(self, inp: _WithArgs) -> list[str]:
        # `past_to_itir` is replaced only in this order, because `Program.gtir` still calls it.
        steps = super().step_order(inp)
        if definition_of(getattr(inp.data, "definition", None)):
            return [*(step for step in steps if step == "aotify_args"), "lower_definition"]
        if isinstance(inp.data, itir.Program):
            return [*steps, "lower_gtir"]
        return ["lower_past" if step == "past_to_itir" else step for step in steps]

    def lower_gtir(self, gtir: _WithArgs) -> _WithArgs:
        return _compilable(gtir, lower(gtir.data, gtir.args, {}))

    def lower_past(self, past: _Past) -> _WithArgs:
        operators = _operators.operators_in(past.data.closure_vars)
        return _compilable(past, lower(_outline(past), past.args, operators))

    def lower_definition(self, inp: _WithArgs) -> _WithArgs:
        definition = Definition.current(inp.data)

        def make_outline() -> itir.Program:
            current = dataclasses.replace(inp, data=definition.parsed)
            for step in self.step_order(current)[:-1]:
                current = getattr(self, step)(current)
            return _outline(current)

        outline = definition.remembered(("program", inp.args.args, inp.args.kwargs), make_outline)
        # An operator that is called directly is the only callee of a program that GT4Py makes up.
        callees = (
            definition.closure_vars if definition.is_program else {definition.name: definition}
        )
        return _compilable(inp, lower(outline, inp.args, _operators.operators_in(callees)))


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

    def __call__(self, inp: _WithArgs) -> _WithArgs:
        # Only a serial build connects early. The workers of a build pool connect by themselves, and
        # a forked worker can do so only if this process has not connected before the fork.
        if builds_serially():
            connect_ahead(self.options)
        return super().__call__(inp)


def transforms_for(options: Options) -> _Transforms:
    """Return a TRANSFORMS that also connects to the daemon meanwhile, and starts it if needed."""
    return _ConnectingTransforms(**vars(TRANSFORMS), options=options)
