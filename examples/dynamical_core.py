"""ICON4Py's dynamical core and diffusion, set up for the baroclinic wave on any backend."""

import datetime
import pathlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

from icon4py.model.atmosphere.diffusion import diffusion
from icon4py.model.atmosphere.dycore import solve_nonhydro
from icon4py.model.common import (
    initial_condition,
    model_backends,
    prescribed_tendencies,
    topography,
)
from icon4py.model.common.decomposition import definitions as decomposition
from icon4py.model.common.grid import geometry_config, vertical
from icon4py.model.common.initial_condition.analytical import jablonowski_williamson as jw_state
from icon4py.model.common.interpolation import interpolation_factory
from icon4py.model.common.metrics import metrics_factory
from icon4py.model.common.topography.analytical import jablonowski_williamson as jw_ground
from icon4py.model.driver import config, driver, driver_utils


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


def simulate(
    setup: Any,
    grid_file: pathlib.Path,
    backend: Any,
    around_step: Callable[[Any], AbstractContextManager[None]],
) -> tuple[Any, Any]:
    """Run the model. Return its final prognostic state, and the factories of its static fields.

    `around_step` is called with the prognostic state before each step, and the step runs inside the
    context manager that it returns.
    """
    process = decomposition.get_process_properties(decomposition.get_runtype(with_mpi=False))
    grid = driver_utils.create_grid_manager(
        grid_file_path=grid_file,
        vertical_grid_config=setup.vertical_grid,
        allocator=model_backends.get_allocator(backend),
        process_props=process,
    )

    # ICON4Py's driver has no callback for a step, so its private method is wrapped.
    step = driver.Icon4pyDriver._integrate_one_time_step

    def wrapped_step(self: Any, **state: Any) -> None:
        with around_step(state["prognostic_states"].current):
            step(self, **state)

    with mock.patch.object(driver.Icon4pyDriver, "_integrate_one_time_step", wrapped_step):
        states, model = driver.run_driver(
            config=setup, grid_manager=grid, process_props=process, backend=backend
        )
    return states.prognostics.current, model.static_field_factories
