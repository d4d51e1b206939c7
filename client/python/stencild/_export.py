"""Writes any kind of program in the text form.

An adapter is imported only when it meets one of its programs, so this needs no GT4Py.
"""

import importlib
from typing import Any

from stencild._errors import ProgramError
from stencild._stencil import Stencil


def is_gt4py_program(program: object) -> bool:
    return hasattr(getattr(program, "func", program), "definition_stage")


def export(program: Any, /, **settings: Any) -> str:
    """Return `program` as `.stencil` text, for C, Fortran and `stencilctl`.

    A GT4Py program or field operator takes `offset_provider`, and a value for each scalar that is
    to be compiled in. A GTScript stencil takes `domain`. A `Stencil` takes nothing.
    """
    if isinstance(program, Stencil):
        if settings:
            raise ProgramError(f"a Stencil is exported as it is, and takes no {min(settings)}")
        return str(program._loaded.program)
    if is_gt4py_program(program):
        adapter = "gt4py"
    elif any(cls.__module__.startswith("gt4py.cartesian") for cls in type(program).__mro__):
        adapter = "cartesian"
    else:
        raise ProgramError(
            f"expected a GT4Py program, a GTScript stencil or a Stencil, not {program!r}"
        )
    text: str = importlib.import_module(f"stencild.{adapter}._export").to_text(program, settings)
    return text
