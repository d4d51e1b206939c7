"""What the compiler has made of a program, and why."""

import json
from collections.abc import Mapping
from typing import Any

from stencild import _native
from stencild._errors import ProgramError
from stencild._options import Options, daemon_for


class Explanation:
    """From `Stencil.explain` or the `explain` of an adapter. Print it to read the report."""

    def __init__(
        self, program: _native.Program, options: Options, sizes: Mapping[str, int]
    ) -> None:
        for name, size in sizes.items():
            if not (isinstance(name, str) and hasattr(size, "__index__") and 0 <= size < 2**63):
                raise ProgramError(f"expected a dimension's name and size, not {name!r}: {size!r}")
        self._program = program
        self._options = options
        self._forms = daemon_for(options).explain(program, options, dict(sizes))

    def __repr__(self) -> str:
        return self._forms.text()

    def to_dict(self) -> dict[str, Any]:
        """The report's facts, as `stencilctl explain --json` has them."""
        facts: dict[str, Any] = json.loads(self._forms.json())
        return facts

    def to_dot(self) -> str:
        """The flow of data between the kernels, in Graphviz's language."""
        return self._forms.dot()

    def after(self, stage: str) -> str:
        """The IR or the code after a stage of the compiler, such as "lower" or "assembly".

        For a name that is unknown, the error lists the stages.
        """
        return daemon_for(self._options).stage(self._program, self._options, stage)
