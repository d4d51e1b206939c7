"""Lowers a program from its declared types, without calling it, for jobs and for the text form."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from gt4py.next.ffront import type_info
from gt4py.next.otf import arguments
from gt4py.next.type_system import type_specifications as ts

from stencild import _native
from stencild._errors import ArgumentError, ProgramError
from stencild.gt4py._lowering import Lowered
from stencild.gt4py._transforms import TRANSFORMS
from stencild.gt4py._values import leaves


@dataclasses.dataclass(frozen=True)
class _WithArgs:
    """The input of GT4Py's workflow. Its own class for this moves between releases."""

    data: Any
    args: arguments.CompileTimeArgs


def _parameter_types(program: Any) -> dict[str, ts.TypeSpec]:
    declared: Any = type_info.type_in_program_context(program.__gt_type__())
    types: dict[str, ts.TypeSpec] = declared.definition.pos_or_kw_args
    if any(isinstance(each, ts.DeferredType) for each in types.values()):
        raise ProgramError(
            f"the types of '{program.__name__}' depend on its arguments; call it from a program"
        )
    return types


def _lower(program: Any, provider: Mapping[str, Any], statics: Mapping[str, Any]) -> Lowered:
    types = _parameter_types(program)
    for name in statics:
        if not isinstance(types.get(name), ts.ScalarType):
            raise ArgumentError(f"'{program.__name__}' has no scalar parameter '{name}'")
    context: Any = {name: arguments.StaticArg(value) for name, value in statics.items()}
    args = arguments.CompileTimeArgs(
        args=tuple(types.values()),
        kwargs={},
        offset_provider=provider,
        column_axis=None,
        argument_descriptor_contexts={arguments.StaticArg: context},
    )
    given: Any = _WithArgs(program.definition_stage, args)
    lowered: Lowered = TRANSFORMS(given).data  # type: ignore[assignment]
    return lowered


def _unwrap(program: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the program itself, and `given` with the keywords that a wrapper supplies."""
    if isinstance(program, functools.partial):
        return _unwrap(program.func, {**program.keywords, **given})
    return program, {**getattr(program, "bound_args", {}), **given}


def to_text(wrapped: Any, settings: Mapping[str, Any]) -> str:
    program, known = _unwrap(wrapped, settings)
    provider = known.pop("offset_provider", {})
    types = _parameter_types(program)
    # A wrapper may also supply fields, which stay parameters.
    statics = {
        name: value
        for name, value in known.items()
        if name in settings or isinstance(types.get(name), ts.ScalarType)
    }
    return str(_lower(program, provider, statics).program)


def for_job(wrapped: Any, given: Mapping[str, Any]) -> tuple[_native.Program, dict[str, Any]]:
    """Return the IR program, and the buffers and numbers in `given` by its parameters' names."""
    program, known = _unwrap(wrapped, given)
    tables = known.pop("offset_provider", {})
    provider = {name: getattr(buffer, "_table", None) for name, buffer in tables.items()}
    if unknown := [name for name, table in provider.items() if table is None]:
        raise ArgumentError(f"the offset '{unknown[0]}' needs a Buffer from uploading its table")
    types = _parameter_types(program)
    if wrong := sorted(known.keys() ^ types.keys()):
        lack = "has no parameter" if wrong[0] in known else "needs the argument"
        raise ArgumentError(f"'{program.__name__}' {lack} '{wrong[0]}'")

    static = program.compilation_options.static_params or ()
    lowered = _lower(program, provider, {name: known[name] for name in static})
    values = list(leaves(tuple(_as_tuples(known[name], types[name]) for name in types)))
    values += [tables[offset] for offset in lowered.tables]
    if len(values) != len(lowered.program.parameters):
        raise ArgumentError(f"a tuple among the arguments of '{program.__name__}' does not fit")
    return lowered.program, dict(zip(lowered.program.parameters, values, strict=True))


def _as_tuples(value: Any, type_: ts.TypeSpec) -> Any:
    if isinstance(type_, ts.NamedCollectionType):
        return tuple(map(_as_tuples, (getattr(value, key) for key in type_.keys), type_.types))
    return value
