"""Run five steps of the baroclinic wave on one backend, and save its figures and its final state.

compare_model.py starts this, with examples/ on the module path.
"""

import argparse
import contextlib
import importlib
import logging
import pathlib
import pkgutil
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common.memory_usage import peak_mib

LEVELS = 35
STEPS = 5
SECONDS_PER_STEP = 300.0
PROGNOSTIC_FIELDS = ("vn", "w", "rho", "exner", "theta_v")


def _zero_rounding_noise(wind: NDArray[Any]) -> None:
    """Set the wind to exactly zero wherever it is zero up to rounding.

    The initial flow is parallel to some edges. There the sign of the rounding error would pick the
    upwind cell, and two backends that round differently would solve different problems.
    """
    wind[np.abs(wind) < 1e-12 * np.abs(wind).max()] = 0


def run(backend_name: str, grid: pathlib.Path, output: pathlib.Path) -> None:
    # Importing the model parses its stencils, which is part of its start.
    start = time.perf_counter()
    model = importlib.import_module("dynamical_core")
    if backend_name.startswith("stencild_"):
        pkgutil.resolve_name("stencild.icon4py:register")()
    named = pkgutil.resolve_name("icon4py.model.common.model_backends:BACKENDS")[backend_name]
    customize = pkgutil.resolve_name("icon4py.model.common.model_options:customize_backend")
    backend = customize(None, named)
    wait = pkgutil.resolve_name("icon4py.model.common.utils.device_utils:sync")
    logging.disable(logging.INFO)

    spans: list[tuple[float, float]] = []

    @contextlib.contextmanager
    def timed(state: Any) -> Iterator[None]:
        if not spans:
            _zero_rounding_noise(state.vn.ndarray)
        began = time.perf_counter()
        yield
        wait(backend)
        spans.append((began, time.perf_counter()))

    with tempfile.TemporaryDirectory() as scratch:
        setup = model.experiment(LEVELS, STEPS, SECONDS_PER_STEP, pathlib.Path(scratch))
        state, _ = model.simulate(setup, grid, backend, timed)

    np.savez(
        output,
        first_step_seconds=spans[0][1] - start,
        step_seconds=[end - began for began, end in spans[1:]],
        peak_mib=peak_mib(),
        **{name: getattr(state, name).asnumpy() for name in PROGNOSTIC_FIELDS},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", help="a name such as stencild_gpu or dace_cpu")
    parser.add_argument("grid", type=pathlib.Path)
    parser.add_argument("output", type=pathlib.Path, help="a .npz file")
    args = parser.parse_args()
    run(args.backend, args.grid, args.output)


if __name__ == "__main__":
    main()
