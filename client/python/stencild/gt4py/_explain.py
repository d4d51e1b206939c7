"""Implements `stencild.gt4py.explain`, which lowers a call to stencild's IR and explains that."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

from gt4py.next import backend, common
from gt4py.next.ffront import decorator
from gt4py.next.otf import arguments

from stencild._errors import ProgramError
from stencild._explanation import Explanation
from stencild._options import Options
from stencild.gt4py._allocator import CpuAllocator
from stencild.gt4py._executor import Executor
from stencild.gt4py._lowering import Lowered
from stencild.gt4py._transforms import TRANSFORMS
from stencild.gt4py._values import leaves


def explain(program: Any, /, *args: Any, **kwargs: Any) -> Explanation:
    """Explain what `program(*args, **kwargs)` would run. Nothing runs, and no field changes.

    `program` is a program or a field operator, or a `functools.partial` of one, as ICON4Py sets
    them up. The explanation takes its static parameters and its backend's options into account. If
    the backend is not one of stencild's, the options of `cpu` are used.
    """
    if isinstance(program, functools.partial):
        return explain(program.func, *program.args, *args, **{**program.keywords, **kwargs})
    if not isinstance(program, decorator.Program | decorator.FieldOperator):
        raise ProgramError(f"expected a GT4Py program or field operator, not {program!r}")
    executor = getattr(program.backend, "executor", None)
    options = executor.options if isinstance(executor, Executor) else Options()
    lowered = _lower_call(program, args, {**kwargs, "enable_jit": True})
    provider = kwargs.pop("offset_provider", None) or {}
    given = [*args, *kwargs.values(), *(provider[offset] for offset in lowered.tables)]
    return Explanation(lowered.program, options, _sizes(given, provider))


class _Intercepted(Exception):
    """Aborts GT4Py's call once the program is lowered. Its argument is the Lowered."""


class _Interceptor(backend.Transforms[Any, Any]):
    """Lowers a program, and then raises _Intercepted.

    The exception reaches `_lower_call` because GT4Py runs its transforms in the calling thread,
    even when it has a build pool.
    """

    def __call__(self, inp: Any) -> Any:
        raise _Intercepted(TRANSFORMS(inp).data)


_INTERCEPTING = backend.Backend(
    name="stencild_explain",
    executor=Executor(Options()),
    allocator=CpuAllocator("vertical"),
    transforms=_Interceptor(**vars(TRANSFORMS)),
)


def _lower_call(program: Any, args: Iterable[Any], kwargs: Mapping[str, Any]) -> Lowered:
    """Call a copy of `program` that has compiled nothing yet, and intercept its lowered form.

    In this way GT4Py itself checks and binds the arguments.
    """
    static = program.compilation_options.static_params
    # `program.compile()` records its static parameters only in the pool of compiled programs.
    if pool := vars(program).get("_compiled_programs"):
        static = tuple(pool.argument_descriptor_mapping.get(arguments.StaticArg, ()))
    options = dataclasses.replace(program.compilation_options, static_params=static)
    copy = dataclasses.replace(program, backend=_INTERCEPTING, compilation_options=options)
    try:
        copy(*args, **kwargs)
    except _Intercepted as found:
        lowered: Lowered = found.args[0]
        return lowered
    raise ProgramError("a field operator cannot be explained from within embedded execution")


def _sizes(given: Iterable[Any], provider: Mapping[str, Any]) -> dict[str, int]:
    """Return the largest extent along each dimension, except those whose size a table fixes."""
    fixed = {each.domain.dims[1] for each in provider.values() if common.is_neighbor_table(each)}
    sizes: dict[str, int] = {}
    for field in leaves(tuple(map(arguments.extract, given))):
        if isinstance(field, common.Field):
            for dimension, size in zip(field.domain.dims, field.domain.shape, strict=True):
                if dimension not in fixed:
                    sizes[dimension.value] = max(size, sizes.get(dimension.value, 0))
    return sizes
