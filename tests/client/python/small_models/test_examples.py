"""The shallow-water and conjugate-gradient examples, from Python and as jobs."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stand_in
import stencild
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import stencilctl
from bench.speed.small_models import numpy_water
from stencild import jobs

WATER = REPOSITORY / "examples/shallow_water.stencil"
SOLVER = REPOSITORY / "examples/conjugate_gradient.stencil"
STEPS = 200
SHAPE = (24, 37)
SCALARS = {"dx": numpy_water.DX, "f": numpy_water.F}


@pytest.fixture(scope="module")
def expected():
    state = numpy_water.bump(*SHAPE)
    for _ in range(STEPS):
        numpy_water.step(state)
    return vars(state)


def assert_agrees(actual, expected, tolerance=1e-11):
    for name, array in expected.items():
        assert_allclose(actual[name], array, rtol=0, atol=tolerance * np.abs(array).max())


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_shallow_water_agrees_with_numpy(backend, expected):
    stencil = stencild.compile_file(WATER, stencild.Options(backend=backend))
    state = vars(numpy_water.bump(*SHAPE))
    with stand_in.managing(state.values()):
        for _ in range(STEPS):
            stencil(**SCALARS, **state)
    assert_agrees(state, expected)
    assert_allclose(state["h"].sum(), numpy_water.bump(*SHAPE).h.sum(), rtol=1e-14)


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_shallow_water_agrees_with_numpy_as_a_job(client, device, expected):
    buffers = {
        name: client.upload(array, ["y", "x"][: array.ndim], device=device)
        for name, array in vars(numpy_water.bump(*SHAPE)).items()
    }
    client.run(jobs.Plan([jobs.Call(WATER, SCALARS | buffers)], steps=STEPS))
    assert_agrees({name: client.download(each) for name, each in buffers.items()}, expected)


def test_shallow_water_runs_in_single_precision_too(expected):
    stencil = stencild.compile_file(WATER, real="f32")
    state = {name: each.astype("f4") for name, each in vars(numpy_water.bump(*SHAPE)).items()}
    for _ in range(STEPS):
        stencil(**SCALARS, **state)
    assert_agrees(state, expected, tolerance=1e-4)


@pytest.mark.parametrize("target", [["--target", "x86-64-v3"], ["--backend", "cuda"]])
def test_shallow_water_is_short_and_has_few_kernels(target):
    assert len(WATER.read_text().splitlines()) < 70
    assert len(json.loads(stencilctl("explain", str(WATER), "--json", *target))["kernels"]) <= 8


@pytest.mark.parametrize(("backend", "device"), [("cpu", "cpu"), ("cuda", "cuda:0")])
def test_the_solver_stops_as_a_job_in_the_same_iteration_as_in_python(client, backend, device):
    b = np.asfortranarray(np.random.default_rng(0).random(SHAPE))
    scalars = {"c": 100.0, "tolerance": 1e-9}
    arrays = {"b": b, **{name: np.zeros_like(b) for name in "xrp"}}
    arrays |= {"rr": np.zeros(()), "converged": np.zeros((), bool)}
    buffers = {
        name: client.upload(array, ["I", "J"][: array.ndim], device=device)
        for name, array in arrays.items()
    }
    call = jobs.Call(SOLVER, {"iteration": jobs.StepNumber(), **scalars, **buffers})
    job = client.run(jobs.Plan([call], steps=1000, until=buffers["converged"]))

    stencil = stencild.compile_file(SOLVER, stencild.Options(backend=backend))
    iterations = 0
    while not arrays["converged"] and iterations < 1000:
        with stand_in.managing(arrays.values()):
            stencil(iterations, **scalars, **arrays)
        iterations += 1

    assert (job.state, job.condition_met, job.completed_steps) == ("succeeded", True, iterations)
    x = client.download(buffers["x"])
    assert_array_equal(x, arrays["x"])
    neighbours = sum(np.roll(x, side, axis) for side in (-1, 1) for axis in (0, 1))
    assert np.linalg.norm(x - 100 * (neighbours - 4 * x) - b) < 2e-9
