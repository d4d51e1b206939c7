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
    ReplayError,
    ResourceError,
)
from stencild._explanation import Explanation
from stencild._export import export
from stencild._native import Field, invalidate_tables
from stencild._options import Options
from stencild._profile import Profile, profile
from stencild._recording import Recording, callback, record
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
    "Profile",
    "ProgramError",
    "Recording",
    "ReplayError",
    "ResourceError",
    "Stencil",
    "callback",
    "compile",
    "compile_file",
    "export",
    "invalidate_tables",
    "profile",
    "record",
]
