"""Arrays in the stand-in device's memory, through both protocols, and the order of streams."""

import sys
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stand_in
import stencild
from stand_in import DeviceArray, Interface, Tensor, new_stream
from stencild import ArgumentError, Field

ADD = """
horizontal Cell; vertical K;
stencil add(x: f64[Cell, K], stream: f64, y: f64[Cell, K]) { y = x + stream; }
"""
X = np.arange(35.0).reshape(7, 5)

either_protocol = pytest.mark.parametrize("offer", [Interface, Tensor])


@pytest.fixture(scope="module")
def add():
    return stencild.compile(ADD, stencild.Options(backend="cuda"))


def zeros(stream=0):
    return DeviceArray.of(0 * X, stream)


def still_to_be_written(stream):
    """An array that will hold X once the work on `stream` is done."""
    array = zeros(stream)
    array.enqueue_copy(DeviceArray.of(X))
    return array


@either_protocol
def test_a_warm_call_neither_copies_nor_waits(add, offer):
    x, y = DeviceArray.of(X), zeros()
    add(offer(x), 1, offer(y))
    counters = ["allocations", "synchronizations", "cuMemcpyDtoDAsync", "cuMemcpyHtoDAsync"]
    before = list(map(stand_in.count, counters))
    add(x=offer(x), y=offer(y), stream=2)
    assert list(map(stand_in.count, counters)) == before
    assert_array_equal(y.get(), X + 2)


@either_protocol
def test_takes_reversed_strided_labelled_and_empty_views(add, offer):
    x, y = DeviceArray.of(X.T, writable=False), zeros()
    add(Field(offer(x[::2, ::-1]), ["K", "Cell"]), 1, offer(y[:, :3]))
    add(offer(y[:0]), 9, offer(y[:0]))
    assert_array_equal(y.get()[:, :3], X[::-1, ::2] + 1)
    assert not y.get()[:, 3:].any()


def test_an_interface_without_strides_is_in_c_order(add):
    y = zeros()
    add(Interface(DeviceArray.of(X, order="C"), strides=None, stream=None), 1, Interface(y))
    assert_array_equal(y.get(), X + 1)


def test_takes_a_producer_from_before_dlpack_had_versions(add):
    class Old(Tensor):
        def __dlpack__(self, stream=None):
            return super().__dlpack__(stream=stream)

    y = zeros()
    add(Old(still_to_be_written(new_stream())), 1, Old(y))
    assert_array_equal(y.get(), X + 1)


@pytest.mark.parametrize("per_thread", [False, True])
def test_runs_on_the_stream_of_its_arrays(add, per_thread):
    stream = 2 if per_thread else new_stream()
    x, y = still_to_be_written(stream), zeros(stream)
    before = stand_in.count("cuStreamWaitEvent")
    add(Interface(x), 1, Interface(y))
    assert stand_in.count("cuStreamWaitEvent") == before
    assert_array_equal(y.get(), X + 1)


@either_protocol
def test_waits_for_an_input_on_another_stream(add, offer):
    y = zeros(new_stream())
    add(offer(still_to_be_written(new_stream())), 1, Interface(y))
    assert_array_equal(y.get(), X + 1)


def test_an_input_is_read_before_its_own_stream_overwrites_it(add):
    x, y, later = DeviceArray.of(X, new_stream()), zeros(new_stream()), zeros()
    add.on(y.stream)(Interface(x), 1, Interface(y))
    x.enqueue_copy(later)
    assert not x.get().any()
    assert_array_equal(y.get(), X + 1)


@pytest.mark.parametrize(
    "name",
    [
        int,
        lambda handle: types.SimpleNamespace(ptr=handle),
        lambda handle: types.SimpleNamespace(cuda_stream=handle),
        lambda handle: types.SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ],
    ids=["handle", "cupy", "torch", "protocol"],
)
def test_runs_on_a_stream_that_is_named(add, name):
    y = zeros(new_stream())
    add.on(name(y.stream))(Tensor(still_to_be_written(0)), 1, Interface(y, stream=None))
    assert_array_equal(y.get(), X + 1)


def test_follows_the_current_stream_of_pytorch(add, monkeypatch):
    class TorchTensor(Tensor):
        is_cuda, device, requires_grad = True, "cuda:0", False

        def is_neg(self):
            return False

        def is_inference(self):
            return True

    stream = new_stream()
    streams = {"cuda:0": types.SimpleNamespace(cuda_stream=stream)}
    cuda = types.SimpleNamespace(current_stream=streams.get)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=TorchTensor, cuda=cuda))
    for stencil in (add, add.on(new_stream())):
        y = zeros(stream)
        stencil(TorchTensor(still_to_be_written(stream)), 1, TorchTensor(y))
        assert_array_equal(y.get(), X + 1)


@either_protocol
def test_a_table_is_downloaded_once_until_it_is_invalidated(offer):
    two_hops = stencild.compile(
        """
        horizontal Cell; local Pair(2);
        stencil two_hops(x: f64[Cell], Pair: i32[Cell, Pair] -> Cell, y: f64[Cell]) {
          y = sum_over(sum_over(exp(x[Pair]), Pair)[Pair], Pair);
        }""",
        stencild.Options(backend="cuda"),
    )
    values = np.linspace(0, 1, 6)
    x, entries, y = map(DeviceArray.of, (values, np.zeros((6, 2), np.int32), np.zeros(6)))
    table = offer(entries)
    for entry in (0, 5):
        entries.set(entry)
        stencild.invalidate_tables()
        two_hops(offer(x), table, offer(y))
        before = stand_in.count("synchronizations")
        two_hops(offer(x), table, offer(y))
        assert stand_in.count("synchronizations") == before
        np.testing.assert_allclose(y.get(), 4 * np.exp(values[entry]), rtol=1e-14)


class Unwilling(Tensor):
    def __dlpack__(self, **_):
        raise BufferError("it requires a gradient")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda _: X, "host"),
        (lambda _: X.tolist(), "not list"),
        (lambda x: Interface(x, mask=Interface(x)), "mask"),
        (lambda x: Interface(x, typestr=">f8"), "byte order"),
        (lambda x: Interface(x, typestr="<c8"), "not bools, integers, f32 or f64"),
        (lambda x: Interface(x, typestr="<i8"), "i64"),
        (lambda x: Interface(x, strides=(8,)), "2 axes, but 1 strides"),
        (lambda x: Interface(x, strides=(12, 84)), "not a whole number of elements"),
        (lambda x: Interface(x, shape=(-1, 5)), "impossible"),
        (lambda x: Interface(x, data=("here", False)), "malformed"),
        (lambda x: Interface(x, stream="mine"), "malformed"),
        (Unwilling, "BufferError: it requires a gradient"),
    ],
)
def test_refuses_an_array_before_writing(add, spoil, message):
    y = zeros()
    with pytest.raises(ArgumentError, match=f"'x'.*{message}"):
        add(spoil(DeviceArray.of(X)), 1, Interface(y))
    assert not y.get().any()


@either_protocol
def test_refuses_a_read_only_output(add, offer):
    y = DeviceArray.of(0 * X, writable=False)
    with pytest.raises(ArgumentError, match="'y'"):
        add(offer(DeviceArray.of(X)), 1, offer(y))
    assert not y.get().any()


@either_protocol
def test_the_cpu_refuses_an_array_on_a_gpu(offer):
    with pytest.raises(ArgumentError, match="'x': it is in a GPU's memory"):
        stencild.compile(ADD)(offer(DeviceArray.of(X)), 1, 0 * X)


def test_refuses_a_stream_that_is_none_or_has_no_use(add):
    with pytest.raises(ArgumentError, match="expected a CUDA stream"):
        add.on(None)
    with pytest.raises(ArgumentError, match="not compiled for CUDA"):
        stencild.compile(ADD).on(0)


def test_launch_options_are_part_of_the_key_and_are_checked(add):
    shaped = stencild.compile(
        ADD, stencild.Options(backend="cuda", work_group=(8, 3), simd_width=4)
    )
    y = zeros()
    shaped(Interface(DeviceArray.of(X)), 1, Interface(y))
    assert_array_equal(y.get(), X + 1)
    assert shaped.key != add.key
    with pytest.raises(stencild.ProgramError, match="divide"):
        stencild.compile(ADD, stencild.Options(backend="cuda", work_group=(3, 8), simd_width=4))
    with pytest.raises(stencild.ProgramError, match="work_group"):
        stencild.Options(work_group=(2**40,))
