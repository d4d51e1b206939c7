"""Parses programs in the text form."""

import os
import pathlib
import warnings
from typing import Literal

from stencild import _native
from stencild._errors import ProgramError

type Real = Literal["f32", "f64"]


def parse(source: str | os.PathLike[str], real: Real) -> _native.Program:
    """`source` is the text or the path of a file. Warnings point at the caller's caller."""
    if real not in ("f32", "f64"):
        raise ProgramError(f"real must be 'f32' or 'f64', not {real!r}")
    if isinstance(source, str):
        text, name = source.encode(), "<text>"
    else:
        with pathlib.Path(source).open("rb") as file:
            # One byte more than the limit is enough for the parser to refuse a data file.
            text = file.read(_native.MAX_TEXT_BYTES + 1)
        name = os.fsencode(source).decode(errors="replace")
    program, messages = _native.parse(text, name, real)
    for message in messages:
        warnings.warn(message, SyntaxWarning, stacklevel=3)
    return program
