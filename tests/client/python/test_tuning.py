"""The option that tunes a program at its first call."""

import concurrent.futures

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval
from numpy.testing import assert_array_equal

import stencild
import stencild.cartesian
import stencild.gt4py
from mesh import Column, K
from stand_in import DeviceArray, Interface
from stencild import jobs

# It updates `y`, so every trial on the caller's own array would show.
ADD = "horizontal Cell; vertical K; stencil add(x: f64[Cell, K], y: f64[Cell, K]) { y = y + x; }"
TUNED = stencild.Options(tune_seconds=100)


def searches(caplog):
    return sum("this takes up to" in each for each in caplog.messages)


def test_each_size_is_tuned_once_and_the_call_happens_once(caplog, compilations):
    x, y = np.ones((7, 9)), np.zeros((7, 9))
    add = stencild.compile(ADD, TUNED)
    add(x, y)
    assert_array_equal(y, x)
    assert searches(caplog) == 1
    assert "schedules tried" in caplog.messages[-1]

    before = compilations()
    add(x, y)
    stencild.compile(ADD, TUNED)(x, y)
    assert_array_equal(y, 3 * x)
    assert (searches(caplog), compilations()) == (1, before)

    large = np.ones((700, 9))
    add(large, large)
    assert_array_equal(large, 2)
    assert searches(caplog) == 2


def test_a_search_that_has_no_time_says_so_and_is_not_repeated(caplog):
    add = stencild.compile(ADD.replace("+", "-"), stencild.Options(tune_seconds=1e-9))
    y = np.zeros((3, 3))
    add(np.ones((3, 3)), y)
    add(np.ones((3, 3)), y)
    assert_array_equal(y, -2)
    assert searches(caplog) == 1
    assert "nothing is recorded: the time was too short" in caplog.messages[-1]


def test_a_call_that_is_refused_gets_its_usual_error():
    add = stencild.compile(ADD.replace("+", "*"), TUNED)
    with pytest.raises(stencild.Error, match="'x' is read on Cell"):
        add(np.ones((2, 3)), np.ones((3, 3)))


def test_threads_that_share_a_stencil_search_once(caplog):
    add = stencild.compile(ADD.replace("+", "/"), TUNED)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: add(np.ones((3, 3)), np.ones((3, 3))), range(3)))
    assert searches(caplog) == 1


def test_a_job_whose_search_fails_is_queued_with_the_default(client, caplog):
    x, y = (client.upload(np.ones((5, 3)), ["Cell", "K"], device="cpu") for _ in range(2))
    text = ADD.replace("y + x", "3 * x")
    busy = client.submit(jobs.Plan([jobs.Call(text, {"x": x, "y": y})], steps=10**15))
    queued = client.submit(jobs.Plan([jobs.Call(text, {"x": x, "y": y}, TUNED)]))
    assert "the search has failed" in caplog.messages[-1]
    assert "in use" in caplog.messages[-1]
    for each in (queued, busy):
        client.cancel(each.id)
    with pytest.raises(stencild.Error):
        client.wait(busy.id)


def test_arrays_on_a_gpu_are_tuned_on_copies_there(caplog):
    add = stencild.compile(ADD, stencild.Options(backend="cuda", tune_seconds=4))
    x, y = (DeviceArray.of(np.ones((7, 9))) for _ in range(2))
    add(Interface(x), Interface(y))
    assert_array_equal(y.get(), 2)
    assert searches(caplog) == 1


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_a_job_is_tuned_on_the_daemons_device_and_on_copies(client, caplog, device):
    x, y = (client.upload(np.ones((5, 3)), ["Cell", "K"], device=device) for _ in range(2))
    options = stencild.Options(tune_seconds=100 if device == "cpu" else 4)
    plan = jobs.Plan(
        [jobs.Call(ADD.replace("+ x", "+ 2 * x"), {"x": x, "y": y}, options)], request_id=device
    )
    first = client.run(plan)
    assert_array_equal(client.download(y), 3)
    assert (searches(caplog), len(client.buffers())) == (1, 2)
    if device == "cpu":
        assert client.run(plan).id == first.id
        assert searches(caplog) == 1


@gtx.field_operator
def triple(x: Column) -> Column:
    return x + x + x


def halve(a: gtscript.Field[np.float64]):
    with computation(PARALLEL), interval(...):
        a = a / 2


def test_both_of_gt4pys_front_ends_take_the_option(caplog):
    x = gtx.as_field([K], np.ones(3), allocator=np)
    triple.with_backend(stencild.gt4py.make_backend(TUNED))(x, out=x)
    assert_array_equal(x.ndarray, 3)
    gtscript.stencil("stencild:cpu", halve, tune_seconds=100)(
        a := np.ones((2, 2, 2), order="F").swapaxes(1, 2)
    )
    assert_array_equal(a, 0.5)
    assert searches(caplog) == 2


def test_options_that_make_no_sense_are_refused():
    for seconds in (-1, float("nan"), True, "1"):
        with pytest.raises(stencild.ProgramError, match="tune_seconds must be a duration"):
            stencild.Options(tune_seconds=seconds)
    with pytest.raises(stencild.ProgramError, match="both for tuning and for the schedule"):
        stencild.compile(ADD, stencild.Options(tune_seconds=1, tuning="default"))
