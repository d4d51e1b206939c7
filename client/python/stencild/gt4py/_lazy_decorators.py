"""Changes GT4Py's programs and operators so that they are parsed on first use, if at all."""

import functools
import types
import warnings
from collections.abc import Callable
from typing import Any

import gt4py
from gt4py.next.ffront import decorator

from stencild import _gt4py_versions
from stencild.gt4py._definition import Definition, attach, definition_of
from stencild.gt4py._executor import is_own_backend


def remember_programs() -> None:
    """Parse each GT4Py program only when it is compiled, and keep the result for later processes.

    Call this before you import the model. It changes GT4Py's decorators for the whole process, so a
    mistake in a program raises GT4Py's error when the program is first compiled, and not when it is
    defined. With a version of GT4Py that has not been tested, it warns and changes nothing.
    """
    if _gt4py_versions.is_tested(gt4py.__version__):
        _change_decorators()
    else:
        message = f"programs are not remembered with GT4Py {gt4py.__version__}, which is untested"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


@functools.cache
def _change_decorators() -> None:
    _defer_parsing(decorator.FieldOperator, "foast_stage")
    _defer_parsing(decorator.Program, "past_stage")
    if __debug__:
        _check_calls_against_the_type(decorator.Program)


def _defer_parsing(cls: Any, parsed: str) -> None:
    eager_post_init = cls.__post_init__

    def post_init(self: Any) -> None:
        is_function = isinstance(
            getattr(self.definition_stage, "definition", None), types.FunctionType
        )
        if is_function and (self.backend is None or is_own_backend(self.backend)):
            attach(self, Definition.current(self.definition_stage))
        else:
            eager_post_init(self)

    def from_definition(attribute: str, eager: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def get(self: Any) -> Any:
            definition = definition_of(self)
            return eager(self) if definition is None else getattr(definition, attribute)

        return get

    stage = functools.cached_property(from_definition("parsed", getattr(cls, parsed).func))
    stage.__set_name__(cls, parsed)
    setattr(cls, parsed, stage)
    cls.__gt_type__ = from_definition("type", cls.__gt_type__)
    cls.__post_init__ = post_init


class _Unparsed:
    """Stands for a program in GT4Py's call, which reads only the name and the type of its tree."""

    def __init__(self, program: Any, definition: Definition) -> None:
        self._program = program
        node = types.SimpleNamespace(id=definition.name, type=definition.type)
        self.past_stage = types.SimpleNamespace(past_node=node)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._program, name)


def _check_calls_against_the_type(cls: Any) -> None:
    """Unless Python runs with -O, GT4Py checks each call's arguments against the parsed program."""
    call = cls.__call__

    @functools.wraps(call)
    def call_unparsed(self: Any, /, *args: Any, **kwargs: Any) -> None:
        definition = definition_of(self)
        call(self if definition is None else _Unparsed(self, definition), *args, **kwargs)

    cls.__call__ = call_unparsed
