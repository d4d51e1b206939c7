"""Solve tridiagonal systems in a job on the daemon's GPU, with stencilctl, and check the result."""

import pathlib
import subprocess
import tempfile

import numpy as np

PROGRAM = pathlib.Path(__file__).resolve().parent / "examples/tridiagonal.stencil"
SHAPE = (5000, 40)

random = np.random.default_rng(0)
a, c, x = (random.uniform(-1, 1, SHAPE) for _ in range(3))
a[:, 0] = c[:, -1] = 0
b = random.uniform(3, 4, SHAPE)
d = a * np.roll(x, 1, axis=1) + b * x + c * np.roll(x, -1, axis=1)

with tempfile.TemporaryDirectory() as scratch:
    folder = pathlib.Path(scratch)
    command = ["stencilctl", "run", PROGRAM, "--remote", "--backend", "cuda"]
    for name, field in {"a": a, "b": b, "c": c, "d": d}.items():
        np.save(folder / f"{name}.npy", field)
        command += ["--in", f"{name}={name}.npy"]
    command += ["--out", "x=x.npy", "--out", "largest=largest.npy"]
    subprocess.run(command, cwd=folder, check=True)
    np.testing.assert_allclose(np.load(folder / "x.npy"), x, rtol=0, atol=1e-14)
    np.testing.assert_allclose(np.load(folder / "largest.npy"), abs(x).max(), rtol=1e-14)
