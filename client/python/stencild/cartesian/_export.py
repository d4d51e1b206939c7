"""Gets the IR of a GTScript stencil without calling it, to explain it or to write it as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from stencild._errors import ProgramError
from stencild.cartesian._calls import Caller, check_domain
from stencild.cartesian._lowering import Lowered
from stencild.cartesian._stencil_object import CartesianStencil


def caller_of(stencil: object) -> Caller:
    # A lazy stencil and a frozen one each wrap the real one.
    for wrapped in ("implementation", "stencil_object"):
        stencil = getattr(stencil, wrapped, stencil)
    if not isinstance(stencil, CartesianStencil):
        raise ProgramError(f"expected a stencil with one of stencild's backends, not {stencil!r}")
    return stencil._caller


def lower_as_usual(caller: Caller, domain: Sequence[int]) -> Lowered:
    """Lower the stencil for separate arrays that have just the levels of `domain`."""
    check_domain(domain)
    return caller.lowered(caller.usual_variant(levels=domain[2]))


def to_text(stencil: object, settings: Mapping[str, Any]) -> str:
    caller = caller_of(stencil)
    if settings.keys() != {"domain"}:
        raise ProgramError("a GTScript stencil is exported with domain=(I, J, K) and nothing else")
    domain = settings["domain"]
    lowered = lower_as_usual(caller, domain)
    lines = ["Indices count from the domain's first point. For this domain, pass:"]
    names = lowered.program.parameters[-len(lowered.bounds) :]
    for name, (axis, bound) in zip(names, lowered.bounds, strict=True):
        rule = f" (the size along {'IJK'[axis]}, plus {bound.offset})" if bound.from_end else ""
        lines.append(f"  `{name}` = {bound.within(domain[axis])}{rule}")
    return "".join(f"# {line}\n" for line in lines) + str(lowered.program)
