"""The benchmark's GTScript stencils give the results of another backend."""

import pytest
from gt4py.cartesian.config import cache_settings

from bench.cartesian import case
from bench.cartesian.stencils import STENCILS
from bench.common.verdicts import relative_error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", STENCILS)
def test_the_results_are_those_of_gt4pys_numpy_backend(
    name, compiled_cartesian, tmp_path, monkeypatch
):
    monkeypatch.setitem(cache_settings, "root_path", str(tmp_path))
    ours, theirs = (
        case.Case(case.build(name, backend), (11, 7, 9))
        for backend in (compiled_cartesian, "numpy")
    )
    ours.run()
    theirs.run()
    assert relative_error(ours.outputs, theirs.outputs) < 1e-12
