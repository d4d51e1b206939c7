"""ICON4Py's time step as a recording, which stencild can replay or run as a job.

ICON4Py's own loop also takes the largest vertical CFL number with NumPy, and adds substeps if that
is too large. A recording leaves this out, and keeps the number of substeps that it started with.
"""

import contextlib
import pathlib
import types
from typing import Any
from unittest import mock

import dynamical_core
from icon4py.model.driver import driver

import stencild

PROGNOSTIC_FIELDS = ("vn", "w", "rho", "exner", "theta_v")


class RecordedCore:
    # The first step differs from the others, and the second is the one that is recorded.
    STEPS_TAKEN = 2

    def __init__(self, setup: Any, grid_file: pathlib.Path, backend: Any) -> None:
        """Requires: `setup` is for one step."""
        original = driver.Icon4pyDriver._integrate_one_time_step
        with mock.patch.object(
            driver.Icon4pyDriver, "_integrate_one_time_step", autospec=True, side_effect=original
        ) as step:
            _, self.static = dynamical_core.simulate(
                setup, grid_file, backend, lambda _: contextlib.nullcontext()
            )
        (self._model,), self._states = step.call_args
        self._recorded_from = self._states["prognostic_states"].current
        # The first replay takes a plain step too, and compares the two.
        with stencild.record(swaps=self._swaps(), check=self.take_plain_step) as self.recording:
            self.take_plain_step()

    def take_plain_step(self) -> None:
        self._model.model_time_variables.advance_simulation_datetime()
        self._model._integrate_one_time_step(**self._states)

    @property
    def state(self) -> Any:
        """The prognostic fields after the latest replay."""
        fields = {name: getattr(self._recorded_from, name) for name in PROGNOSTIC_FIELDS}
        if self._model.model_time_variables.ndyn_substeps_var % 2 == 1:
            fields = {name: self.recording.in_place_of(field) for name, field in fields.items()}
        return types.SimpleNamespace(**fields)

    def _swaps(self) -> list[tuple[Any, Any]]:
        """Return the pairs of time levels that ICON4Py swaps an odd number of times in a step."""
        prognostic = self._states["prognostic_states"]
        diagnostic = self._states["solve_nonhydro_diagnostic_state"]
        if self._model.model_time_variables.ndyn_substeps_var % 2 == 0:
            tendency = diagnostic.normal_wind_advective_tendency
            return [(tendency.predictor, tendency.corrector)]
        tendency = diagnostic.vertical_wind_advective_tendency
        return [(tendency.predictor, tendency.corrector)] + [
            (getattr(prognostic.current, name), getattr(prognostic.next, name))
            for name in PROGNOSTIC_FIELDS
        ]
