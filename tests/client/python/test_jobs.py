"""Buffers and jobs, on the daemon's CPU and on the stand-in's GPU."""

import os
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stencild
from stencild import ArgumentError, jobs

ADVANCE = """
horizontal Cell;
vertical K;
stencil advance(now: f64[Cell, K], by: f64, next: f64[Cell, K], total: f64[]) {
  next = now + by;
  total = sum_over[next](next);
}
"""
X = np.arange(15.0).reshape(5, 3)
FOR_EVER = 10**15


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request):
    return request.param


class Model:
    def __init__(self, client, device="cpu"):
        self.now = client.upload(X, ["Cell", "K"], device=device)
        self.next = client.zeros(X.shape, ["Cell", "K"], device=device)
        self.total = client.zeros(device=device)
        self.arguments = {"now": self.now, "by": 2, "next": self.next, "total": self.total}

    def plan(self, steps, text=ADVANCE, **more):
        call = jobs.Call(text, self.arguments)
        return jobs.Plan([call], steps=steps, swaps=[(self.now, self.next)], **more)


def test_a_job_steps_and_records_series_and_snapshots(client, device):
    model = Model(client, device)
    plan = model.plan(5, series=[model.total], snapshots=[model.now], snapshot_interval=2)
    job = client.run(plan)
    assert (job.state, job.completed_steps, job.device) == ("succeeded", 5, device)
    assert_array_equal(client.download(model.now), X + 10, strict=True)
    assert_array_equal(job.series[model.total.id], [(X + 2 * n).sum() for n in range(1, 6)])
    assert [snapshot.step for snapshot in job.snapshots] == [2, 4]
    assert_array_equal(client.download(client.buffer(job.snapshots[1].id, ["Cell", "K"])), X + 8)
    assert (client.jobs()[0].id, client.jobs()[0].label) == (job.id, "advance")


def test_a_snapshot_or_a_buffer_that_is_found_again_has_the_order_of_its_array(client, device):
    model = Model(client, device)
    (snapshot,) = client.run(model.plan(1, snapshots=[model.now])).snapshots
    other = jobs.Client()
    assert other.buffer(model.now.id) == model.now
    assert model.now in other.buffers()
    for found in (snapshot, other.buffer(snapshot.id), other.buffer(model.now.id)):
        assert_array_equal(other.download(found), X + 2, strict=True)
    assert_array_equal(other.download(other.buffer(snapshot.id, ["K", "Cell"])), X.T + 2)
    other.delete(snapshot)
    with pytest.raises(stencild.NotFoundError):
        other.download(snapshot)


def test_lists_the_gpu_before_the_cpu(client):
    devices = client.devices()
    assert (devices[0].id, devices[0].backend, devices[-1].id) == ("cuda:0", "cuda", "cpu")


@pytest.mark.parametrize(
    ("where", "contiguous"),
    [({"device": "cpu"}, "K"), ({}, "Cell"), ({"device": "cpu", "contiguous": "C2E"}, "C2E")],
)
def test_the_order_on_the_device_is_not_that_of_the_arrays(client, where, contiguous):
    array = np.arange(60, dtype=np.int16).reshape(5, 3, 4)[::-1, :, ::2]
    buffer = client.upload(array, ["Cell", "C2E", "K"], start=[2, 0, -1], **where)
    assert buffer.memory_order[-1] == contiguous
    assert (buffer.shape, buffer.start) == ((5, 3, 2), (2, 0, -1))
    assert_array_equal(client.download(buffer), array, strict=True)
    client.overwrite(buffer, -array)
    out = np.zeros((5, 6, 2), np.int16)
    client.download(buffer, out[:, ::2])
    assert_array_equal(out[:, ::2], -array)
    assert not out[:, 1::2].any()


def test_a_transfer_makes_no_copy_of_the_array(client):
    array = np.random.default_rng(0).random((1024, 1025))
    out = np.empty_like(array)
    tracemalloc.start()
    buffer = client.upload(array, ["Cell", "K"], device="cpu", contiguous="Cell")
    client.download(buffer, out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 8
    assert_array_equal(out, array)


@pytest.mark.parametrize(
    ("array", "dimensions", "message"),
    [
        (X, ["Cell"], "2 axes, but 'dimensions' names 1"),
        (X, ["K", "K"], "K"),
        (X.astype(">f8"), ["Cell", "K"], "byte order"),
        (np.ma.masked_equal(X, 3), ["Cell", "K"], "masked"),
    ],
)
def test_refuses_an_array_and_leaves_no_buffer(client, array, dimensions, message):
    with pytest.raises(ArgumentError, match=message):
        client.upload(array, dimensions, device="cpu")
    assert client.buffers() == []


def test_refuses_an_array_that_does_not_fit_its_buffer(client):
    buffer = Model(client).now
    with pytest.raises(ArgumentError, match=r"shape \(5, 3\).*shape \(3, 5\)"):
        client.overwrite(buffer, X.T)
    with pytest.raises(ArgumentError, match="read-only"):
        client.download(buffer, np.broadcast_to(0.0, X.shape))
    assert_array_equal(client.download(buffer), X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"now": X}, "argument 'now': expected a Buffer, not ndarray"),
        ({"by": "two"}, "argument 'by': expected a number"),
        ({"speed": 1}, "no parameter 'speed'"),
    ],
)
def test_refuses_an_argument(client, change, message):
    with pytest.raises(ArgumentError, match=message):
        jobs.Call(ADVANCE, Model(client).arguments | change)


def test_refuses_a_plan_or_an_option_that_it_would_not_follow(client):
    model = Model(client)
    with pytest.raises(ArgumentError, match="steps must be a positive integer"):
        model.plan(0)
    with pytest.raises(ArgumentError, match="list of pairs"):
        jobs.Plan([], swaps=(model.now, model.next))
    with pytest.raises(stencild.ProgramError, match="takes no backend"):
        jobs.Call(ADVANCE, model.arguments, stencild.Options(backend="cuda"))


def test_a_failed_job_names_its_line(client):
    with pytest.raises(jobs.JobError, match=r"<text>:5:.*'now' is read on K") as raised:
        client.run(Model(client).plan(3, ADVANCE.replace("now + by", "now[K - 1] + by")))
    job = pickle.loads(pickle.dumps(raised.value)).job
    assert (job.state, job.code, job.completed_steps) == ("failed", "OUT_OF_RANGE", 0)


def test_a_deleted_buffer_and_a_full_quota_have_their_own_errors(client):
    buffer = client.zeros(device="cpu")
    client.delete(buffer)
    with pytest.raises(stencild.NotFoundError, match=buffer.id):
        client.download(buffer)
    with pytest.raises(stencild.ResourceError):
        client.zeros([1 << 42], ["Cell"], device="cpu")


def test_a_buffer_is_lost_with_its_daemon(client, stop_daemon):
    buffer = client.upload(X, ["Cell", "K"], device="cpu")
    stop_daemon()
    with pytest.raises(stencild.DataLossError):
        client.download(buffer)


def test_a_request_id_applies_a_job_once(client):
    model = Model(client)
    plan = model.plan(1, request_id="once")
    first = client.submit(plan)
    assert client.wait(first.id).state == "succeeded"
    assert client.run(plan).id == first.id
    with pytest.raises(ArgumentError, match=f"request_id 'once' .* different request.*{first.id}"):
        client.run(model.plan(2, request_id="once"))
    assert_array_equal(client.download(model.now), X + 2)


def test_a_job_that_waits_for_a_cancelled_one_is_aborted(client):
    model = Model(client)
    first = client.submit(model.plan(FOR_EVER, timeout=120))
    second = client.submit(model.plan(1))
    client.cancel(first.id)
    with pytest.raises(jobs.JobError, match=f"ABORTED after 0 of 1 steps: .*{first.id}"):
        client.wait(second.id)
    assert_array_equal(client.download(model.now), X + 2 * client.job(first.id).completed_steps)


def assert_cancelled_after_a_whole_step(client, model):
    with pytest.raises(jobs.JobError, match="CANCELLED") as raised:
        client.wait(client.jobs()[0].id)
    assert_array_equal(client.download(model.now), X + 2 * raised.value.job.completed_steps)


def test_ctrl_c_cancels_the_job_and_other_threads_run_meanwhile(client):
    model = Model(client)
    earlier = len(client.jobs())

    def interrupt():
        while len(listed := client.jobs()) == earlier or listed[0].completed_steps == 0:
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    # A shell makes background commands ignore SIGINT, so the test installs the handler itself.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        client.run(model.plan(FOR_EVER, timeout=120))
    thread.join()
    signal.signal(signal.SIGINT, handler)
    assert_cancelled_after_a_whole_step(client, model)


def enough(job):
    if job.completed_steps > 0:
        raise InterruptedError


def test_an_exception_from_the_progress_callback_cancels_the_job(client):
    model = Model(client)
    with pytest.raises(InterruptedError):
        client.run(model.plan(FOR_EVER, timeout=120), enough)
    assert_cancelled_after_a_whole_step(client, model)


def test_to_stop_waiting_leaves_the_job_running(client):
    model = Model(client)
    job = client.submit(model.plan(FOR_EVER, timeout=120))
    with pytest.raises(InterruptedError):
        client.wait(job.id, enough)
    assert client.job(job.id).state == "running"
    client.cancel(job.id)
    assert_cancelled_after_a_whole_step(client, model)
