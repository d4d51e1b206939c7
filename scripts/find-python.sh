#!/usr/bin/env bash
# Prints the path of a Python that can build the package, or says how to get one.
# $PYTHON names the only one to try.
set -uo pipefail

# Running a candidate is the only test that tells a working pyenv shim from one that fails.
try() {
  "$1" - 2>/dev/null <<'PYTHON' && exit 0
import ensurepip, os, sys, sysconfig
assert sys.version_info >= (3, 12)
assert os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h"))
print(os.path.realpath(sys.executable))
PYTHON
}

if [ -n "${PYTHON:-}" ]; then
  try "$PYTHON"
  echo "PYTHON=$PYTHON is not Python 3.12 or later with its headers and venv module." >&2
  exit 1
fi

for name in python3 python3.12 python3.13 python3.14; do
  try "$name"
done
for path in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin/python3; do
  try "$path"
done
if command -v uv >/dev/null; then
  try "$(uv python find --system '>=3.12' 2>/dev/null)"
fi

cat >&2 <<'TEXT'
stencild's Python package needs Python 3.12 or later, with its headers and venv module, and none
was found on PATH, in pyenv or by uv. Debian 12 has 3.11. Get one with any of

    uv python install 3.12
    pyenv install 3.12
    conda create -n stencild python=3.12 && conda activate stencild

or name yours: make PYTHON=/path/to/python3
TEXT
exit 1
