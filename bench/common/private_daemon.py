"""Gives one run of a benchmark its own daemon, with an empty cache."""

import contextlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator


def stencilctl(*arguments: str) -> str:
    """Run the stencilctl of this virtual environment, or else the one on $PATH."""
    path = os.pathsep.join([str(pathlib.Path(sys.executable).parent), *os.get_exec_path()])
    return subprocess.check_output(
        ["stencilctl", *arguments], env=os.environ | {"PATH": path}, text=True
    )


def count_compilations() -> int:
    return int(json.loads(stencilctl("stats", "--json"))["compilations"])


@contextlib.contextmanager
def private_daemon() -> Iterator[pathlib.Path]:
    """Make this process and its children use a new daemon, and yield a scratch folder.

    The first client starts the daemon, and leaving the context stops it.
    """
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("STENCILD_ADDRESS", None)
        os.environ["STENCILD_CACHE_DIR"] = f"{scratch}/stencild"
        try:
            yield pathlib.Path(scratch)
        finally:
            stencilctl("stop")
