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
    command = [str(pathlib.Path(sys.executable).with_name("stencilctl")), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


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
