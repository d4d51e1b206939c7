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

from stencild._errors import ProgramError
from stencild._explanation import Explanation
from stencild.cartesian import _backend  # noqa: F401
from stencild.cartesian._calls import check_domain
from stencild.cartesian._stencil_object import CartesianStencil

__all__ = ["explain"]


def explain(stencil: object, domain: Sequence[int]) -> Explanation:
    """Explain what `stencil` runs on `domain`, with separate arrays in its backend's layout."""
    # A lazy stencil and a frozen one each wrap the real one.
    for wrapped in ("implementation", "stencil_object"):
        stencil = getattr(stencil, wrapped, stencil)
    if not isinstance(stencil, CartesianStencil):
        raise ProgramError(f"expected a stencil with one of stencild's backends, not {stencil!r}")
    check_domain(domain)
    caller = stencil._caller
    program = caller.lowered(caller.usual_variant(levels=domain[2])).program
    options = dataclasses.replace(caller.options, layout="horizontal")
    return Explanation(program, options, dict(zip("IJK", domain, strict=True)))
