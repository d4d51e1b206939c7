"""Jobs that end on a condition, count their steps, hold loops, or stop being finite."""

import numpy as np
import pytest

from stencild import ArgumentError, jobs

COUNT = "stencil count(limit: f64, x: f64[], done: bool[]) { x = x + 1; done = x >= limit; }"
DOUBLE = "stencil double(x: f64[], next: f64[]) { next = 2 * x; }"
GROW = "stencil grow(energy: f64[]) { energy = energy * 1e100; }"


@pytest.fixture(params=["cpu", "cuda:0"])
def value(request, client):
    """Makes a buffer without axes."""
    return lambda number, **more: client.upload(number, device=request.param, **more)


def test_a_job_ends_once_its_condition_is_true(client, value):
    x, done = value(0.0), value(False)
    call = jobs.Call(COUNT, {"limit": 5, "x": x, "done": done})
    plan = jobs.Plan([call], steps=100, until=done, series=[x], snapshots=[x], snapshot_interval=2)
    job = client.run(plan)
    assert (job.state, job.condition_met, job.completed_steps) == ("succeeded", True, 5)
    assert list(job.series[x.id]) == [1, 2, 3, 4, 5]
    assert [client.download(each) for each in job.snapshots] == [2, 4]
    assert len(client.buffers()) == 4
    assert client.jobs()[0].condition_met

    call = jobs.Call(COUNT, {"limit": 99, "x": x, "done": done})
    job = client.run(jobs.Plan([call], steps=3, until=done))
    assert (job.condition_met, job.completed_steps) == (False, 3)


def test_a_scalar_counts_the_steps(client, value):
    text = "stencil f(a: i32, b: f64, out: f64[]) { out = 100 * f64(a) + b; }"
    out = value(0.0)
    call = jobs.Call(text, {"a": jobs.StepNumber(), "b": jobs.StepNumber(7), "out": out})
    assert list(client.run(jobs.Plan([call], steps=3, series=[out])).series[out.id]) == [
        7,
        108,
        209,
    ]
    with pytest.raises(ArgumentError, match="'a': i32 cannot count 4294967296 steps from 0"):
        client.run(jobs.Plan([call], steps=2**32))


def test_a_loop_makes_its_trips_and_swaps_between_the_other_calls(client, value):
    x, next_, done = value(0.0), value(0.0), value(False)
    count = jobs.Call(COUNT, {"limit": 0, "x": x, "done": done})
    loop = jobs.Loop([jobs.Call(DOUBLE, {"x": x, "next": next_})], trips=3, swaps=[(x, next_)])
    job = client.run(jobs.Plan([count, loop, count], steps=3, series=[x]))
    assert list(job.series[x.id]) == [9, 81, 657]
    assert client.download(x) == 657


def test_a_loop_ends_on_its_condition_and_fails_the_job_after_the_step_if_it_cannot(client, value):
    x, done = value(0.0), value(False)
    halve = jobs.Call("stencil halve(x: f64[]) { x = floor(x / 2); }", {"x": x})
    count = jobs.Call(COUNT, {"limit": jobs.StepNumber(4), "x": x, "done": done})
    plan = jobs.Plan([jobs.Loop([count], trips=4, until=done), halve], steps=100, series=[x])
    with pytest.raises(
        jobs.JobError, match="in step 5, a loop did not meet its condition"
    ) as error:
        client.run(plan)
    assert list(error.value.job.series[x.id]) == [2, 2, 3, 3, 3]
    assert client.download(x) == 3


def test_a_call_that_fails_in_a_loop_loses_what_the_loop_writes(client, value):
    x, next_ = value(1.0), value(0.0)
    fails = jobs.Call(
        "stencil f(x: f64[], y: f64[]) { let t = while (t = x) { yield t if t > 1; }; y = t; }",
        {"x": x, "y": value(0.0)},
    )
    double = jobs.Call(DOUBLE, {"x": x, "next": next_})
    with pytest.raises(jobs.JobError, match="has not ended"):
        client.run(jobs.Plan([jobs.Loop([fails, double], trips=2, swaps=[(x, next_)])]))
    assert client.buffer(x.id).loss
    assert client.buffer(next_.id).loss


def test_a_job_says_when_a_series_stopped_being_finite(client, value):
    energy = value(1.0)
    plan = jobs.Plan([jobs.Call(GROW, {"energy": energy})], steps=9, series=[energy])
    with pytest.warns(RuntimeWarning, match="the series 'energy' is not finite after step 4"):
        job = client.run(plan)
    assert (job.completed_steps, job.not_finite) == (9, (4, "energy"))


def test_a_job_can_stop_there_and_keep_its_buffers(client, value):
    energy, x = value(1.0, label="E"), value(0.0)
    calls = [
        jobs.Call(GROW, {"energy": energy}),
        jobs.Call(COUNT, {"limit": 0, "x": x, "done": value(False)}),
    ]
    plan = jobs.Plan(
        calls, steps=99, series=[x, energy], series_interval=3, stop_if_not_finite=True
    )
    with pytest.raises(jobs.JobError, match="the series 'E' is not finite after step 6") as error:
        client.run(plan)
    assert (error.value.job.code, error.value.job.completed_steps) == ("OUT_OF_RANGE", 6)
    assert (client.download(energy), client.download(x)) == (np.inf, 6)


def test_wrong_controls_are_refused(client):
    x, done, other = client.zeros(), client.zeros(dtype=bool), client.zeros(dtype=bool)
    call = jobs.Call(COUNT, {"limit": 1, "x": x, "done": done})
    for plan, message in [
        (jobs.Plan([call], until=x), "a condition takes a bool buffer without axes"),
        (jobs.Plan([call], until=other), "no call writes the condition"),
        (jobs.Plan([jobs.Loop([call], trips=10**7)]), "loop 0: trips must be from 1 to 1000000"),
        (jobs.Plan([call], stop_if_not_finite=True), "the job has none"),
        (
            jobs.Plan([jobs.Call(COUNT, {"limit": 1, "x": jobs.StepNumber(), "done": done})]),
            "'x': only a scalar",
        ),
    ]:
        with pytest.raises(ArgumentError, match=message):
            client.submit(plan)
    with pytest.raises(ArgumentError, match="loops do not nest"):
        jobs.Loop([jobs.Loop([call], trips=1)], trips=1)
