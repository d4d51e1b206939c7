"""Backends for gt4py.cartesian. Importing this module registers them.

import stencild.cartesian

@gtscript.stencil(backend="stencild:cpu")
def advect(...): ...

The names are stencild:cpu, stencild:gpu, stencild:sycl and stencild:reference.
"""

# This comes first, so that its warning precedes any failure to import GT4Py's private names.
from stencild import _gt4py_versions  # noqa: F401

# isort: split
import dataclasses
from collections.abc import Sequence

from stencild._explanation import Explanation
from stencild.cartesian import _backend  # noqa: F401
from stencild.cartesian._export import caller_of, lower_as_usual

__all__ = ["explain"]


def explain(stencil: object, domain: Sequence[int]) -> Explanation:
    """Explain what `stencil` runs on `domain`, with separate arrays in its backend's layout."""
    caller = caller_of(stencil)
    program = lower_as_usual(caller, domain).program
    options = dataclasses.replace(caller.options, layout="horizontal")
    return Explanation(program, options, dict(zip("IJK", domain, strict=True)))
