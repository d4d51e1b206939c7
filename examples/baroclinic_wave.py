"""Grow a baroclinic wave with ICON4Py's dynamical core on stencild, and plot its surface pressure.

The case is that of Jablonowski and Williamson (2006): a balanced jet with a small bump, which
becomes a train of cyclones in about nine days. The grid is generated, so nothing is downloaded.
"""

import argparse
import datetime
import logging
import pathlib
import tempfile
from typing import Any
from unittest import mock

import grid_generator
import numpy as np
from icon4py.model.atmosphere.diffusion import diffusion
from icon4py.model.atmosphere.dycore import solve_nonhydro
from icon4py.model.common import constants, initial_condition, prescribed_tendencies, topography
from icon4py.model.common.decomposition import definitions as decomposition
from icon4py.model.common.grid import geometry_attributes, geometry_config, vertical
from icon4py.model.common.initial_condition.analytical import jablonowski_williamson as jw_state
from icon4py.model.common.interpolation import interpolation_factory
from icon4py.model.common.metrics import metrics_attributes, metrics_factory
from icon4py.model.common.topography.analytical import jablonowski_williamson as jw_ground
from icon4py.model.driver import config, driver, driver_utils
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tqdm import tqdm

from stencild.gt4py import cpu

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
    args = parser.parse_args()
    if args.dt <= 0 or args.days * 86400 < args.dt:
        parser.error("--dt must be positive, and --days must be long enough for one step")
    if not args.output.parent.is_dir():
        parser.error(f"there is no folder {args.output.parent}")
    return args


def experiment(levels: int, steps: int, seconds: float, scratch: pathlib.Path) -> Any:
    return config.ExperimentConfig(
        geometry=geometry_config.GeometryConfig(),
        metrics=metrics_factory.MetricsConfig(),
        interpolation=interpolation_factory.InterpolationConfig(),
        vertical_grid=vertical.VerticalGridConfig(num_levels=levels, model_top_height=35000.0),
        topography=topography.TopographyConfig(jw_ground.JablonowskiWilliamsonConfig()),
        initial_condition=initial_condition.InitialConditionConfig(
            jw_state.JablonowskiWilliamsonConfig()
        ),
        prescribed_tendencies=prescribed_tendencies.PrescribedTendenciesConfig(data_path=None),
        driver=config.DriverConfig.make_initial(
            experiment_name="baroclinic_wave",
            profiling_options=None,
            dtime=datetime.timedelta(seconds=seconds),
            start_of_simulation=datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
            end_of_simulation=steps,
            output_path=scratch / "output",
        ),
        nonhydrostatic=solve_nonhydro.NonHydrostaticConfig(),
        diffusion=diffusion.DiffusionConfig(),
    )


def simulate(args: argparse.Namespace, scratch: pathlib.Path) -> tuple[Any, Any]:
    """Return the final prognostic state, and the factories of the fields that never change."""
    steps = round(args.days * 86400 / args.dt)
    setup = experiment(args.levels, steps, args.dt, scratch)
    grid_generator.generate_grid(args.grid).to_netcdf(scratch / "grid.nc")
    process = decomposition.get_process_properties(decomposition.get_runtype(with_mpi=False))
    grid = driver_utils.create_grid_manager(
        grid_file_path=scratch / "grid.nc",
        vertical_grid_config=setup.vertical_grid,
        allocator=cpu,
        process_props=process,
    )

    # The driver offers no callback, so the progress bar wraps its step.
    step = driver.Icon4pyDriver._integrate_one_time_step

    def counted_step(self: Any, **state: Any) -> None:
        step(self, **state)
        progress.update()

    with (
        tqdm(total=steps, unit="step") as progress,
        mock.patch.object(driver.Icon4pyDriver, "_integrate_one_time_step", counted_step),
    ):
        states, model = driver.run_driver(
            config=setup, grid_manager=grid, process_props=process, backend=cpu
        )
    return states.prognostics.current, model.static_field_factories


def surface_pressure(state: Any, static: Any) -> Cells:
    """In hPa, by hydrostatic balance from the middle of the lowest layer."""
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
    with tempfile.TemporaryDirectory() as scratch:
        state, static = simulate(args, pathlib.Path(scratch))
    pressure = surface_pressure(state, static)
    if not np.isfinite(pressure).all():
        raise SystemExit("the model became unstable; try a smaller --dt")
    title = f"Surface pressure on day {args.days:g}, {args.grid} with {args.levels} levels"
    plot(pressure, static.geometry, title).savefig(args.output, dpi=110)
    print(f"{pressure.min():.1f} to {pressure.max():.1f} hPa, plotted in {args.output}")


if __name__ == "__main__":
    main()
