"""Grow a baroclinic wave with ICON4Py's dynamical core on stencild, and plot its surface pressure.

The case is that of Jablonowski and Williamson (2006): a balanced jet with a small bump, which
becomes a train of cyclones in about nine days. The grid is generated, so nothing is downloaded.
"""

import argparse
import contextlib
import hashlib
import logging
import pathlib
import tempfile
from collections.abc import Iterator
from typing import Any

from stencild import jobs
from stencild.gt4py import cpu, remember_programs

# This must come before the imports that define the model's programs.
remember_programs()

# ruff: noqa: E402
import dynamical_core
import grid_generator
import numpy as np
from icon4py.model.common import constants
from icon4py.model.common.grid import geometry_attributes
from icon4py.model.common.metrics import metrics_attributes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from recorded_core import PROGNOSTIC_FIELDS, RecordedCore
from tqdm import tqdm

type Cells = NDArray[np.float64]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--days", type=float, default=9.0, help="time to simulate")
    parser.add_argument("--grid", default="R2B4", help="ICON's name for the resolution")
    parser.add_argument("--levels", type=int, default=24, help="vertical levels")
    parser.add_argument("--dt", type=float, default=1200.0, help="seconds per step")
    parser.add_argument("--output", type=pathlib.Path, default="baroclinic_wave.png", help="plot")
    parser.add_argument(
        "--remote", action="store_true", help="run the steps as a job on the daemon"
    )
    parser.add_argument("--device", default="", help="for --remote, such as cpu or cuda:0")
    args = parser.parse_args()
    if args.dt <= 0 or args.days * 86400 < args.dt:
        parser.error("--dt must be positive, and --days must be long enough for one step")
    if args.remote and round(args.days * 86400 / args.dt) <= RecordedCore.STEPS_TAKEN:
        parser.error(f"--remote needs more than {RecordedCore.STEPS_TAKEN} steps")
    if not args.output.parent.is_dir():
        parser.error(f"there is no folder {args.output.parent}")
    return args


def simulate(args: argparse.Namespace, steps: int, scratch: pathlib.Path) -> tuple[Any, Any]:
    setup = dynamical_core.experiment(args.levels, steps, args.dt, scratch)

    @contextlib.contextmanager
    def counted(_state: Any) -> Iterator[None]:
        yield
        progress.update()

    with tqdm(total=steps, unit="step") as progress:
        return dynamical_core.simulate(setup, scratch / "grid.nc", cpu, counted)


def simulate_as_job(args: argparse.Namespace, steps: int, scratch: pathlib.Path) -> tuple[Any, Any]:
    setup = dynamical_core.experiment(args.levels, 1, args.dt, scratch)
    with tqdm(total=steps, unit="step") as progress:

        def show(job: jobs.Job) -> None:
            progress.update(steps - job.steps + job.completed_steps - progress.n)

        core = RecordedCore(setup, scratch / "grid.nc", cpu)
        remaining = steps - core.STEPS_TAKEN
        jobs.Client().replay(core.recording, remaining, device=args.device, progress=show)
        progress.update(steps - progress.n)
    return core.state, core.static


def digest(state: Any) -> str:
    """Return a short text that is equal for two runs only if their states have the same bits."""
    fields = (getattr(state, name).asnumpy().tobytes() for name in PROGNOSTIC_FIELDS)
    return hashlib.sha256(b"".join(fields)).hexdigest()[:12]


def surface_pressure(state: Any, static: Any) -> Cells:
    """Return the surface pressure in hPa, extrapolated hydrostatically from the lowest layer."""
    exner = state.exner.asnumpy()[:, -1]
    temperature = exner * state.theta_v.asnumpy()[:, -1]
    height = static.metrics.get(metrics_attributes.DDQZ_Z_FULL).asnumpy()[:, -1] / 2
    pressure = constants.P0REF * exner ** (constants.CPD / constants.RD)
    return np.asarray(
        pressure * np.exp(constants.GRAV * height / (constants.RD * temperature)) / 100
    )


def plot(pressure: Cells, geometry: Any, title: str) -> Figure:
    longitude = np.degrees(geometry.get(geometry_attributes.CELL_LON).asnumpy()) % 360
    latitude = np.degrees(geometry.get(geometry_attributes.CELL_LAT).asnumpy())
    # The undisturbed pressure is 1000 hPa everywhere.
    reach = np.abs(pressure - 1000).max()

    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots()
    shades = axes.tricontourf(
        longitude, latitude, pressure, 20, cmap="RdBu_r", vmin=1000 - reach, vmax=1000 + reach
    )
    axes.tricontour(shades, colors="black", linewidths=0.2)
    axes.set(xlim=(30, 270), ylim=(20, 80), xlabel="longitude (°E)", ylabel="latitude (°N)")
    axes.set_title(title)
    figure.colorbar(shades, label="hPa")
    return figure


def main() -> None:
    args = parse_arguments()
    logging.disable(logging.INFO)
    steps = round(args.days * 86400 / args.dt)
    with tempfile.TemporaryDirectory() as folder:
        scratch = pathlib.Path(folder)
        grid_generator.generate_grid(args.grid).to_netcdf(scratch / "grid.nc")
        state, static = (simulate_as_job if args.remote else simulate)(args, steps, scratch)
    pressure = surface_pressure(state, static)
    if not np.isfinite(pressure).all():
        raise SystemExit("the model became unstable; try a smaller --dt")
    title = f"Surface pressure on day {args.days:g}, {args.grid} with {args.levels} levels"
    plot(pressure, static.geometry, title).savefig(args.output, dpi=110)
    print(f"{pressure.min():.1f} to {pressure.max():.1f} hPa, plotted in {args.output}")
    print(f"The final state has the digest {digest(state)}.")


if __name__ == "__main__":
    main()
