"""Recorded steps: replayed here, as CUDA graphs on the stand-in, and as jobs."""

import array
import gc
import signal
import threading
import weakref

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval
from gt4py.next import neighbor_sum
from numpy.testing import assert_array_equal

import stand_in
import stencild.cartesian
from mesh import V2E, Column, K, OnEdges, OnVertices, V2EDim, Vertex, edges, field, tables
from stand_in import DeviceArray, Interface
from stencild import ArgumentError, ReplayError, jobs
from stencild.gt4py import cpu

ADVANCE = (
    "horizontal I; stencil advance(now: f64[I], dt: f64, next: f64[I]) { next = 2 * now + dt; }"
)
# The sum and the overlap of its arguments each need a workspace.
ROTATE = """
horizontal I;
stencil rotate(x: f64[I], total: f64[]) {
  x = concat_where(I < 1, x[I + 3], x[I - 1]);
  total = total + 1;
}
"""


@pytest.fixture(scope="module")
def advance():
    return stencild.compile(ADVANCE)


@pytest.fixture
def client():
    client = jobs.Client()
    yield client
    assert client.buffers() == []


@pytest.fixture(params=["here", "cpu", "cuda:0"])
def replay(request, client):
    """Replays a recording in this process, or as a job on a device."""
    if request.param == "here":
        return stencild.Recording.replay
    return lambda *arguments: client.replay(*arguments, device=request.param)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_the_block_is_the_first_step_and_a_replay_takes_more(backend):
    advance, x = stencild.compile(ADVANCE, stencild.Options(backend=backend)), np.array([0.0, 1.0])
    with stencild.record() as step:
        advance(x, 1, x)
        advance(x, 0, x)
    assert x.tolist() == [2, 6]
    step.replay(0)
    step.replay()
    assert x.tolist() == [10, 26]
    step.replay(2)
    assert x.tolist() == [170, 426]


@pytest.mark.parametrize("steps", [1, 2, 3, 7])
def test_three_time_levels_rotate_as_they_would_in_python(replay, steps):
    leap = stencild.compile(
        "horizontal I; stencil leap(a: f64[I], b: f64[I], c: f64[I]) { c = a + 2 * b; }"
    )
    arrays = old, now, new = [np.full(2, value) for value in (1.0, 2.0, 0.0)]
    a, b, c = expected = [each.copy() for each in arrays]
    for _ in range(steps + 2):
        leap(a, b, c)
        a, b, c = b, c, a
    with stencild.record(swaps=[(old, now), (now, new)]) as step:
        leap(old, now, new)
    replay(step, steps)
    step.replay()
    assert_array_equal(arrays, expected)
    assert_array_equal(step.in_place_of(now), b)


def test_parts_of_swapped_arrays_and_of_others_follow_their_wholes(advance, replay):
    def run(now, next_, log):
        advance(now[1, 1:], 1, next_[0, :2])
        advance(now[:, 0], 2, next_[:, 2])
        advance(next_[0], 3, stencild.Field(log[0, 1:]))
        advance(log[0], 0, log[1])
        advance(np.broadcast_to(now[1, 1:2], 3), 0, next_[1])

    arrays = now, next_, log = np.arange(6.0).reshape(2, 3), np.zeros((2, 3)), np.ones((2, 4))
    a, b, c = expected = [each.copy() for each in arrays]
    for _ in range(4):
        run(a, b, c)
        a, b = b, a
    with stencild.record(swaps=[(now, next_)]) as step:
        run(now, next_, log)
    replay(step, 3)
    for actual, wanted in zip(arrays, expected, strict=True):
        assert_array_equal(actual, wanted)


@gtx.field_operator
def gather(x: OnEdges, y: OnVertices, weight: float) -> OnVertices:
    return y + weight * neighbor_sum(x(V2E), axis=V2EDim)


def test_gt4py_programs_gtscript_and_text_share_a_step(advance, replay):
    @gtscript.stencil(backend="stencild:cpu")
    def shift(a: gtscript.Field[float], b: gtscript.Field[float]):
        with computation(PARALLEL), interval(...):
            b = a[1, 0, 0] + 1  # noqa: F841

    x, y, provider = edges(), field([Vertex], [0, 0, 0]), tables()
    grid = np.zeros((3, 1, 1))
    with stencild.record() as step:
        gather.with_backend(cpu)(
            x, y, 1.0, out=y, domain={Vertex: (2, 3)}, offset_provider=provider
        )
        advance(y.ndarray, 0, grid[:, 0, 0])
        shift(grid, grid, origin=(1, 0, 0), domain=(1, 1, 1))
    assert grid.ravel().tolist() == [0, 101, 100]
    replay(step, 2, {"weight": 2.0})
    assert (y.asnumpy().tolist(), grid.ravel().tolist()) == ([0, 0, 250], [0, 501, 500])


def test_a_scalar_keeps_its_new_value_and_may_be_named_with_its_program(advance):
    other = stencild.compile(ADVANCE.replace("advance", "other"))
    x, y = np.zeros(1), np.zeros(1)
    with stencild.record() as step:
        advance(x, 1, x)
        other(y, 2, y)
    with pytest.raises(ArgumentError, match=r"several values: \[1.0, 2.0\]"):
        step.replay(1, {"dt": 5})
    for wrong, message in [({"dx": 1}, "no recorded call"), ({"other.dt": "a"}, "'dt'")]:
        with pytest.raises(ArgumentError, match=message):
            step.replay(1, {"advance.dt": 9} | wrong)
    step.replay(1, {"other.dt": 10})
    step.replay()
    assert (x[0], y[0]) == (7, 38)
    step.replay(1, {"dt": [100, 200]})
    assert (x[0], y[0]) == (114, 276)


def test_a_static_argument_cannot_be_set():
    @gtx.field_operator
    def scale(x: Column, factor: float) -> Column:
        return x * factor

    x = field([K], [1])
    with stencild.record() as step:
        scale.with_backend(cpu).with_compilation_options(static_params=["factor"])(x, 2.0, out=x)
    with pytest.raises(ArgumentError, match="is static"):
        step.replay(1, {"factor": 3.0})


def test_a_callback_runs_in_its_place_with_the_array_of_that_role(advance):
    def fill_halo(x, value):
        advance(x[1:], value, x[:1])

    now, next_ = np.array([0.0, 1.0]), np.zeros(2)
    with stencild.record(swaps=[(now, next_)]) as step:
        stencild.callback(fill_halo, now, 5)
        advance(now, 0, next_)
    step.replay()
    assert (now.tolist(), next_.tolist()) == ([18, 4], [9, 2])
    with pytest.raises(ReplayError, match="with callbacks cannot run as a job"):
        jobs.Client().replay(step, 1)


def test_an_exception_in_a_callback_ends_the_replay(advance):
    x, budget = np.zeros(1), iter(range(3))
    with stencild.record(check=False) as step:
        advance(x, 1, x)
        stencild.callback(next, budget)
    with pytest.raises(StopIteration):
        step.replay(10)
    assert x[0] == 15
    with pytest.raises(ReplayError, match="stopped within a step"):
        step.replay()


def test_the_first_replay_names_a_field_that_numpy_has_written(advance, replay):
    x, y = np.ones(3), np.zeros(3)
    with stencild.record() as step:
        advance(x, 1, y)
        y[2] = 0
    for _ in range(2):
        with pytest.raises(ReplayError, match=r"in 'next' of advance, first at \[2\]\n"):
            replay(step, 1)
    assert y.tolist() == [3, 3, 0]


@pytest.mark.parametrize("unseen", ["nothing", "numpy", "branch", "swap"])
def test_a_plain_step_as_the_check_finds_what_depends_on_the_state(advance, unseen):
    state = [np.ones(2), np.zeros(2)]
    swaps = [] if unseen == "swap" else [tuple(state)]

    def plain_step():
        now, next_ = state
        if unseen == "numpy":
            now[0] = -now[1]
        advance(now, 1 + (unseen == "branch" and now[0] > 2), next_)
        state.reverse()

    with stencild.record(swaps=swaps, check=plain_step) as step:
        plain_step()
    if unseen == "nothing":
        step.replay(3)
        assert state[0].tolist() == [31, 31]
    else:
        with pytest.raises(ReplayError, match="'now' of advance"):
            step.replay(3)


def test_a_call_that_is_refused_is_not_recorded_and_a_refused_replay_writes_nothing():
    fill = stencild.compile("horizontal I; stencil fill(x: f64[I], n: i32) { x[I = 0:n] = x + 1; }")
    x, y = np.zeros(2), np.zeros(3)
    with stencild.record() as step:
        fill(y, 2)
        with pytest.raises(ArgumentError):
            fill(x, 3)
        fill(x, 2)
    with pytest.raises(ArgumentError, match=r"\[0, 3\)"):
        step.replay(1, {"n": 3})
    step.replay(1, {"n": 1})
    assert (x.tolist(), y.tolist()) == ([2, 1], [2, 1, 0])


def test_misuse_is_refused(advance):
    x = np.zeros(4)
    with pytest.raises(ArgumentError, match="must be writable"):
        stencild.record(swaps=[(x, np.frombuffer(bytes(32)))])
    with (
        pytest.raises(ArgumentError, match="object that is in"),
        stencild.record(swaps=[(x, x + 1)]),
    ):
        stencild.callback(print, stencild.Field(x))
    for swaps in ([(x, x)], [(x, np.zeros(3))], [x], [(x, 1)], [(x, x + 1), (x[1:], x[:3])]):
        with pytest.raises(ArgumentError):
            stencild.record(swaps=swaps)
    with pytest.raises(ArgumentError, match="not a box"), stencild.record(swaps=[(x, x + 1)]):
        advance(x[::2], 1, np.zeros(2))
    with pytest.raises(ReplayError, match="called no program"), stencild.record():
        pass
    with stencild.record() as step:
        advance(x, 1, x)
        with pytest.raises(ReplayError, match="not been recorded to its end"):
            step.replay()
        with pytest.raises(ReplayError, match="not within another"), stencild.record():
            pass
    with pytest.raises(ArgumentError, match="not negative"):
        step.replay(-1)
    stencild.invalidate_tables()
    with pytest.raises(ReplayError, match="record again"):
        step.replay()


def test_a_job_refuses_arrays_that_overlap_without_a_whole_but_takes_interleaved_ones(
    advance, client
):
    x = np.arange(4.0)
    with stencild.record() as overlapping:
        advance(x[1:], 0, x[:-1])
    with pytest.raises(ReplayError, match="share memory"):
        client.replay(overlapping, 1)
    x[:] = 0, 1, 2, 3
    with stencild.record() as interleaved:
        advance(x[::2], 0, x[1::2])
        advance(x[1::2], 1, x[::2])
    client.replay(interleaved, 1)
    assert x.tolist() == [5, 2, 37, 18]


def test_ctrl_c_ends_a_long_replay(advance, request):
    # A process that a shell starts in the background ignores SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    x = np.zeros(1)
    with stencild.record() as step:
        advance(x, 0, x)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        step.replay(10**15)


def test_a_recording_keeps_memory_in_place_that_its_argument_lets_go_of(advance):
    class Wrapper:
        def __init__(self):
            self.data = np.zeros(1)

        def __dlpack__(self, **options):
            return self.data.__dlpack__(**options)

    resizable, wrapper = array.array("d", [1]), Wrapper()
    with stencild.record() as step:
        advance(resizable, 1, wrapper)
    with pytest.raises(BufferError):
        resizable.append(0)
    memory = weakref.ref(wrapper.data)
    wrapper.data = None
    step.replay(1, {"dt": 5})
    assert memory()[0] == 7


def test_a_recording_keeps_its_arrays_and_stencils_alive_until_it_goes():
    x = np.zeros(1)
    alive = weakref.ref(x)
    with stencild.record() as step:
        stencild.compile(ADVANCE)(x, 1, x)
        stencild.callback(lambda _: None, step)
    del x
    gc.collect()
    step.replay()
    assert alive()[0] == 3
    del step
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("check_reads", [False, True])
def test_on_a_gpu_a_step_becomes_one_graph_for_each_turn_of_its_swaps(check_reads):
    options = stencild.Options(backend="cuda", check_reads=check_reads)
    advance, rotate = (stencild.compile(text, options) for text in (ADVANCE, ROTATE))
    stream = stand_in.new_stream()
    arrays = [DeviceArray.of(each, stream) for each in (np.arange(4.0), np.zeros(4), 0.0)]
    now, next_, total = map(Interface, arrays)
    with stencild.record(swaps=[(now, next_)]) as step:
        advance(now, 0, next_)
        rotate(next_, total)
    step.replay(4)

    counters = ["cuGraphLaunch", "cuLaunchKernel", "synchronizations", "allocations"]
    before = np.array([stand_in.count(name) for name in counters])
    step.replay(3)
    added = [stand_in.count(name) for name in counters] - before
    assert added[0] == 0 if check_reads else added.tolist() == [3, 0, 0, 0]
    assert (arrays[0].get().tolist(), arrays[2].get()) == ([0, 256, 512, 768], 8)
    step.replay(4, {"dt": 1})
    assert arrays[0].get().tolist() == [15, 4111, 8207, 12303]


def test_on_a_gpu_the_check_names_a_field_that_another_library_has_written():
    advance = stencild.compile(ADVANCE, stencild.Options(backend="cuda"))
    x = DeviceArray.of(np.zeros(3))
    with stencild.record() as step:
        advance(Interface(x), 1, Interface(x))
        x[1:2].set(7)
    with pytest.raises(ReplayError, match=r"'now' of advance, first at \[1\]"):
        step.replay()
    assert x.get().tolist() == [1, 7, 1]
