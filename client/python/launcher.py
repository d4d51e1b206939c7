#!/usr/bin/env python3
"""Runs the program of this script's name from the Python package. pip puts the script on PATH."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    # Importing the package, or pathlib, would take longer than most commands do.
    package = importlib.util.find_spec("stencild")
    if package is None or package.origin is None:
        sys.exit(f"{sys.executable} cannot find the package stencild")
    name = os.path.realpath(__file__).rpartition("/")[2]
    program = f"{package.origin.rpartition('/')[0]}/bin/{name}"
    # Python ignores these signals, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
