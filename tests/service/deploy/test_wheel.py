"""The Python package, installed outside the checkout."""

import os
import subprocess
import sys

import pytest

import wire

USE = """
import numpy, stencild
assert "site-packages" in stencild.__file__
double = stencild.compile("horizontal I; stencil s(f: f64[I], out: f64[I]) { out = 2 * f; }")
out = numpy.empty(3)
double(numpy.arange(3.0), out)
print(out)
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_brings_the_daemon_and_runs_a_stencil(source, folder, stencil_file):
    """`git` installs the last commit."""
    (wheel,) = wire.ROOT.glob("dist/*.whl")
    programs = folder / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    wanted = wheel if source == "wheel" else f"git+{wire.ROOT.as_uri()}"
    subprocess.run([programs / "pip", "install", "-q", "numpy", wanted], check=True, cwd=folder)

    def call(*command):
        alone = {"PATH": os.defpath, "HOME": folder, "STENCILD_SOCKET_DIR": folder / "sockets"}
        return subprocess.check_output(command, cwd=folder, env=alone, text=True)

    try:
        assert call(programs / "python", "-c", USE) == "[0. 2. 4.]\n"
        assert "compilations: 1\n" in call(programs / "stencilctl", "stats")
        assert call(programs / "stencilctl", "stop") == "the daemon has stopped\n"
        assert "cache: miss" in call(programs / "stencilctl", "compile", stencil_file())
        assert call(programs / "stencild", "--version").startswith("stencild ")
    finally:
        call(programs / "stencilctl", "stop")
