"""Run ICON4Py's dynamical core on the GPU, and compare its final state with the CPU's.

Usage: check_model.py FOLDER FIGURES.json. pack.sh leaves the grid and the CPU's state in FOLDER.
"""

import json
import pathlib
import sys
import tempfile
from unittest import mock

import numpy as np

from bench.common.verdicts import relative_error
from bench.speed.model import run_model
from bench.speed.model.compare_model import MAX_ERROR

# ICON4Py imports these to read and write files that this run has none of. With their dependencies,
# they are several times as large as the bundle may be.
for name in ("serialbox", "uxarray", "zarr"):
    sys.modules[name] = mock.MagicMock()


def main(folder, figures):
    with tempfile.TemporaryDirectory() as scratch:
        run_model.run("stencild_gpu", folder / "grid.nc", pathlib.Path(scratch, "gpu.npz"))
        gpu, cpu = dict(np.load(f"{scratch}/gpu.npz")), np.load(folder / "cpu.npz")
    errors = {
        name: relative_error({name: gpu[name]}, {name: cpu[name]})
        for name in run_model.PROGNOSTIC_FIELDS
    }
    times = {name: gpu[name].tolist() for name in ("first_step_seconds", "step_seconds")}
    figures.write_text(json.dumps({"errors": errors} | times, indent=1))
    for name, error in errors.items():
        print(f"{name} differs from the CPU's by {error:.1e}, and may by {MAX_ERROR:.0e}.")
    return 0 if max(errors.values()) <= MAX_ERROR else 1


if __name__ == "__main__":
    sys.exit(main(*map(pathlib.Path, sys.argv[1:])))
