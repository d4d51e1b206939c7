"""Shows where the time of this process's calls goes."""

import contextlib
import json
import os
import pathlib
from collections.abc import Iterator
from typing import Any

from stencild import _native


class Profile:
    """The result of `profile`. Print it to read the table of programs and kernels."""

    def __init__(self, native: _native.Profile) -> None:
        self._native = native

    def __repr__(self) -> str:
        return self._native.table().decode(errors="replace").rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        """The table's figures."""
        figures: dict[str, Any] = json.loads(self._native.json())
        return figures

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write every call and every kernel as a JSON trace, which Perfetto opens."""
        pathlib.Path(path).write_bytes(self._native.trace())


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Time the calls that any thread makes during the `with` block, and their kernels."""
    native = _native.Profile()
    try:
        yield Profile(native)
    finally:
        native.stop()
