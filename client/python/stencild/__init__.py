"""Compile stencils through the stencild daemon, and run them on this process's own arrays.

The backends for GT4Py are in `stencild.gt4py`, and jobs on the daemon's devices in `stencild.jobs`.
"""

from stencild import _native
from stencild._errors import (
    ArgumentError,
    DaemonError,
    DataLossError,
    Error,
    NotFoundError,
    ProgramError,
    ResourceError,
)
from stencild._explanation import Explanation
from stencild._native import Field, invalidate_tables
from stencild._options import Options
from stencild._stencil import Stencil, compile, compile_file

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "DaemonError",
    "DataLossError",
    "Error",
    "Explanation",
    "Field",
    "NotFoundError",
    "Options",
    "ProgramError",
    "ResourceError",
    "Stencil",
    "compile",
    "compile_file",
    "invalidate_tables",
]
