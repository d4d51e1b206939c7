"""How GTScript stencils are called, checked, shared between ranks and remembered."""

# ruff: noqa: F841 (a stencil assigns to its arguments)

import pathlib
import subprocess
import sys

import gt4py.storage
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.frontend import gtscript_frontend
from gt4py.cartesian.gtscript import (
    FORWARD,
    PARALLEL,
    Field,
    I,
    computation,
    float32,
    float64,
    horizontal,
    interval,
    region,
)

import stencild.cartesian
from stencild import _native

Real = Field[np.float64]
CPU = "stencild:cpu"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def difference(a: Real, out: Real, scale: float = 2.0):
    with computation(PARALLEL), interval(...):
        if a > 0:
            out = scale * (a[1, 0, 0] - a[0, -1, 0])


def ramp(*shape):
    return np.arange(1.0, np.prod(shape) + 1).reshape(shape) ** 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (2, 0, 1)])
def test_any_layout_gives_the_same_result(cartesian, order):
    a = ramp(5, 4, 3)
    out = np.zeros(a.shape)
    permuted = [x.transpose(order).copy().transpose(np.argsort(order)) for x in (a, out)]
    gtscript.stencil(cartesian, difference)(*permuted, origin=(0, 1, 0))
    out[:4, 1:] = 2 * (a[1:, 1:] - a[:4, :3])
    np.testing.assert_array_equal(permuted[1], out)


def test_the_backends_storage_needs_no_second_binary(compilations):
    @gtscript.stencil(CPU)
    def triple(a: Real):
        with computation(FORWARD), interval(1, None):
            a = 3 * a[0, 0, -1] + 0.125

    before = compilations()
    for shape in [(4, 3, 2), (9, 1, 5)]:
        triple(a := gt4py.storage.ones(shape, backend=CPU))
        assert a.strides[0] == 8
        assert a[0, 0, 1] == 3.125
    assert compilations() == before + 1


def test_a_frozen_stencil_refuses_a_read_outside_an_array_even_under_a_condition(cartesian):
    origin = {"a": (0, 1, 0), "out": (0, 0, 0)}
    frozen = gtscript.stencil(cartesian, difference).freeze(origin=origin, domain=(3, 2, 2))
    frozen(a=ramp(4, 3, 2), out=np.zeros((3, 2, 2)), scale=1.0)
    out = np.zeros((3, 2, 2))
    with pytest.raises(stencild.ArgumentError, match=r"'a' is needed on I in \[0, 4\) but holds"):
        frozen(a=ramp(3, 3, 2), out=out, scale=1.0)
    with pytest.raises(stencild.ArgumentError, match="f32"):
        frozen(a=ramp(4, 3, 2).astype(np.float32), out=out, scale=1.0)
    with pytest.raises(stencild.ArgumentError, match="has the axes IJK"):
        frozen(a=ramp(4, 3), out=out, scale=1.0)
    assert not out.any()


def test_a_frozen_stencil_gives_its_times_and_names_a_missing_argument():
    origin = {"a": (0, 1, 0), "out": (0, 0, 0)}
    frozen = gtscript.stencil(CPU, difference).freeze(origin=origin, domain=(3, 2, 2))
    plain, timed, times = np.zeros((3, 2, 2)), np.zeros((3, 2, 2)), {}
    frozen(a=ramp(4, 3, 2), out=plain, scale=1.0)
    frozen(a=ramp(4, 3, 2), out=timed, scale=1.0, exec_info=times)
    assert plain.any()
    assert np.array_equal(plain, timed)
    assert times["call_run_start_time"] <= times["run_start_time"] <= times["call_run_end_time"]
    with pytest.raises(stencild.ArgumentError, match="'scale' has no value"):
        frozen(a=ramp(4, 3, 2), out=plain)


def test_arguments_are_bound_as_python_does():
    stencil, a = gtscript.stencil(CPU, difference), ramp(2, 2, 1)
    for args, kwargs in [((a,), {}), ((a, a, 1.0, 2), {}), ((a, a), {"a": a}), ((a, a), {"b": 1})]:
        with pytest.raises(TypeError, match="argument"):
            stencil(*args, **kwargs)


def test_exec_info_gets_times_and_totals():
    stencil, info = gtscript.stencil(CPU, difference), {"__aggregate_data": True}
    for _ in range(2):
        stencil(ramp(3, 3, 1), np.zeros((3, 3, 1)), origin=(0, 1, 0), exec_info=info)
    assert info["call_start_time"] < info["run_start_time"] < info["run_end_time"]
    assert info["domain"] == (2, 2, 1)
    assert info[type(stencil).__name__]["ncalls"] == 2


def test_a_lazy_stencil_runs_and_is_explained():
    lazy = gtscript.lazy_stencil(CPU, difference)
    lazy(ramp(2, 2, 1), out := np.zeros((2, 2, 1)), origin=(0, 1, 0))
    assert out[0, 1, 0] == 30
    assert len(stencild.cartesian.explain(lazy, (8, 8, 8)).to_dict()["kernels"]) == 1


def two_steps(a: Real, b: Real, c: Real):
    with computation(PARALLEL), interval(...):
        b = a + 1
        c = 10 * a


def test_one_array_can_be_two_arguments(cartesian):
    stencil = gtscript.stencil(cartesian, two_steps)
    for _ in range(2):
        a, b, c = (np.ones((2, 1, 1)) for _ in range(3))
        stencil(a, b, c)
        assert c.ravel().tolist() == [10, 10]
        stencil(a, a, c)
        assert c.ravel().tolist() == [20, 20]


def test_arrays_that_overlap_in_part_are_refused_only_if_the_order_matters():
    stencil = gtscript.stencil(CPU, two_steps)
    shared = np.ones((3, 1, 1))
    with pytest.raises(stencild.ArgumentError, match="'a' and 'b' overlap"):
        stencil(shared[:2], shared[1:], np.zeros((2, 1, 1)))
    stencil(shared[:2], np.zeros((2, 1, 1)), shared[1:])
    assert shared.ravel().tolist() == [1, 10, 10]
    interleaved = np.ones((2, 1, 1, 3))
    stencil(*(interleaved[..., n] for n in range(3)))
    assert interleaved[0].ravel().tolist() == [1, 2, 10]


def one_sided(a: Real, edge: Real, out: Real):
    from __externals__ import first, last

    with computation(PARALLEL), interval(...):
        out = a + 0.5
        with horizontal(region[first, :], region[last, :]):
            out = edge


def test_ranks_whose_edges_are_switched_off_share_one_binary(compilations):
    before = compilations()
    for has_first, has_last in [(1, 1), (1, 0), (0, 1), (0, 0)]:
        externals = {
            "first": I[0] - 32767 * (1 - has_first),
            "last": I[-1] + 32767 * (1 - has_last),
        }
        stencil = gtscript.stencil(CPU, one_sided, externals=externals)
        a, edge, out = (gt4py.storage.full((3, 2, 2), v, backend=CPU) for v in (0.0, 7.0, 0.0))
        stencil(a, edge if has_first or has_last else None, out)
        assert out[:, 0, 0].tolist() == [7 if has_first else 0.5, 0.5, 7 if has_last else 0.5]
    assert compilations() == before + 1


@pytest.fixture
def parses(monkeypatch):
    """A list that gets an entry whenever GT4Py's front end runs."""
    calls, run = [], gtscript_frontend.GTScriptParser.run

    def counted(self, *args):
        calls.append(self)
        return run(self, *args)

    monkeypatch.setattr(gtscript_frontend.GTScriptParser, "run", counted)
    return calls


def result_of(definition, **options):
    gtscript.stencil(CPU, definition, **options)(a := np.full((1, 1, 1), 0.1))
    return a.item()


def make_scaled(factor):
    @gtscript.function
    def times(a):
        return factor * a

    def scaled(a: Real):
        from __externals__ import OFFSET

        with computation(PARALLEL), interval(...):
            a = times(a) + OFFSET

    return scaled


def test_a_stencil_is_parsed_again_only_if_something_that_it_reads_differs(parses):
    cases = [(10.0, 1), (20.0, 1), (10.0, 2), (np.float32(10), 1), (10.0, 1), (20.0, 1)]
    results = [result_of(make_scaled(f), externals={"OFFSET": o, "x": object()}) for f, o in cases]
    assert results == [2, 3, 3, 2, 2, 3]
    assert len(parses) == 4
    result_of(make_scaled(10.0), externals={"OFFSET": 1}, rebuild=True)
    assert len(parses) == 5


def test_the_precision_and_a_local_annotation_are_part_of_what_is_remembered():
    def through(a: Real):
        with computation(PARALLEL), interval(...):
            kept: float32 = a
            a = kept

    narrow = result_of(through)

    def through(a: Real):
        with computation(PARALLEL), interval(...):
            kept: float64 = a
            a = kept

    def constant(a: Real):
        with computation(PARALLEL), interval(...):
            a = 0.1

    assert (narrow, result_of(through)) == (float(np.float32(0.1)), 0.1)
    assert result_of(constant) == 0.1
    assert result_of(constant, literal_float_precision=32) == narrow


def test_a_damaged_record_is_parsed_again_and_replaced(parses):
    options = {"externals": {"OFFSET": 40}}
    result_of(make_scaled(10.0), **options)
    for record in pathlib.Path(_native.user_cache_folder(), "gtscript").iterdir():
        record.write_bytes(record.read_bytes().replace(b"40", b"41"))
    assert [result_of(make_scaled(10.0), **options) for _ in range(2)] == [41, 41]
    assert len(parses) == 2


NDSL_WITH_A_CLOSED_LIST = """
import enum, sys
assert "gt4py.cartesian" not in sys.modules
BackendFramework = enum.Enum("BackendFramework", {"GRIDTOOLS": "gt", "DACE": "dace"})
_NDSL_TO_GT4PY_BACKEND_NAMING = {}
"""


def test_one_import_adds_the_backends_to_ndsl(tmp_path):
    (tmp_path / "ndsl/config").mkdir(parents=True)
    (tmp_path / "ndsl/__init__.py").write_text("from ndsl.config import backend")
    (tmp_path / "ndsl/config/backend.py").write_text(NDSL_WITH_A_CLOSED_LIST)
    script = """
import stencild.ndsl
from gt4py.cartesian.backend import from_name
from ndsl.config.backend import BackendFramework, _NDSL_TO_GT4PY_BACKEND_NAMING as names
print(from_name(names["st:stencild:gpu:KJI"]).name, BackendFramework("stencild").name)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == ["stencild:gpu", "GRIDTOOLS"]


def gathers_in_place(a: Real, n: Field[np.int64]):
    with computation(FORWARD), interval(...):
        a = a[0, 0, n] + 1


def picks_from_what_it_writes(a: Field[(np.float64, (2,))], n: Field[np.int64]):
    with computation(PARALLEL), interval(...):
        a[0, 0, 0][0] = a[0, 0, 0][n] + 1


@pytest.mark.parametrize(
    ("definition", "shape"), [(gathers_in_place, ()), (picks_from_what_it_writes, (2,))]
)
def test_checking_mode_reports_a_read_outside_a_field_that_is_written(cartesian, definition, shape):
    stencil = gtscript.stencil(cartesian, definition, check_reads=True)
    a, n = np.zeros((1, 1, 3, *shape)), np.zeros((1, 1, 3), np.int64)
    stencil(a, n)
    assert a.sum() == 3
    with pytest.raises(stencild.ArgumentError, match=rf"^{definition.__name__}: .*outside 'a'"):
        stencil(a, n + 100)


def test_a_constant_that_is_too_large_is_infinite_or_refused_at_its_line():
    def clamp(a: Real):
        from __externals__ import HUGE

        with computation(PARALLEL), interval(...):
            a = max(a, HUGE)

    assert result_of(clamp, externals={"HUGE": 1e40}, literal_float_precision=32) == np.inf
    with pytest.raises(stencild.ProgramError, match=r"calls\.py:\d+:13: i32 cannot hold"):
        result_of(clamp, externals={"HUGE": 2**31}, literal_int_precision=32)


def test_the_types_and_sizes_of_fields_are_part_of_what_is_remembered(parses):
    def define(dtype, size):
        def first(a: Field[(dtype, (size,))]):
            with computation(PARALLEL), interval(...):
                a[0, 0, 0][0] = 1

        return gtscript.stencil(CPU, first, dtypes={"vector": (dtype, (size,))})

    for dtype, size in [(np.float64, 2), (np.float64, 3), (np.float32, 2), (np.float64, 2)]:
        field = define(dtype, size).field_info["a"]
        assert (field.dtype, field.data_dims) == (dtype, (size,))
    assert len(parses) == 3


def test_a_frozen_stencil_is_explained_on_a_domain_of_three_sizes():
    frozen = gtscript.stencil(CPU, two_steps).freeze(
        origin=dict.fromkeys("abc", (0, 0, 0)), domain=(2, 2, 2)
    )
    assert "two_steps" in str(stencild.cartesian.explain(frozen, (2, 2, 2)))
    with pytest.raises(stencild.ArgumentError, match="three sizes"):
        stencild.cartesian.explain(frozen, (2, 2))
