"""Compile stencils through the stencild daemon, and run them on this process's own arrays.

The backends for GT4Py are in `stencild.gt4py`.
"""

from stencild import _native
from stencild._errors import ArgumentError, DaemonError, Error, ProgramError
from stencild._native import Field, invalidate_tables
from stencild._options import Options
from stencild._stencil import Stencil, compile, compile_file

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "DaemonError",
    "Error",
    "Field",
    "Options",
    "ProgramError",
    "Stencil",
    "compile",
    "compile_file",
    "invalidate_tables",
]
