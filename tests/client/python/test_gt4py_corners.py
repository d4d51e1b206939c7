"""GT4Py programs whose meaning is easy to get wrong: names, powers, moved lists and regions."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import (
    astype,
    broadcast,
    float32,
    float64,
    int32,
    int64,
    max_over,
    neighbor_sum,
    where,
)
from gt4py.next.experimental import concat_where

from mesh import (
    E2V,
    V2E,
    Column,
    E2VDim,
    Edge,
    IntColumn,
    K,
    OnEdges,
    OnVertices,
    V2EDim,
    Vertex,
    edges,
    field,
    run,
    table,
    tables,
)
from stencild import _gt4py_versions

V2VDim = gtx.Dimension("V2V", gtx.DimensionKind.LOCAL)
V2V = gtx.FieldOffset("V2V", source=Vertex, target=(Vertex, V2VDim))
LongColumn = gtx.Field[gtx.Dims[K], int64]


def column(values, dtype=np.float64):
    return field([K], values, dtype)


def on_mesh(operator, backend, *arguments, along=Vertex):
    provider = tables() | {"V2V": table(V2V, [[2], [0], [1]], skip_value=None)}
    out = field([along], np.full(3, np.nan))
    return run(operator, backend, *arguments, out=out, offset_provider=provider)


def test_a_moved_list_lacks_the_neighbours_that_are_missing_at_its_origin(backend):
    @gtx.field_operator
    def next_door(e: OnEdges) -> OnVertices:
        return neighbor_sum((e(V2E) + 1.0)(V2V[0]), axis=V2EDim)

    @gtx.field_operator
    def at_first_end(e: OnEdges) -> OnEdges:
        return max_over(-e(V2E)(E2V[0]), axis=V2EDim)

    assert on_mesh(next_door, backend, edges()) == [52, 63, 0]
    assert on_mesh(at_first_end, backend, edges(), along=Edge) == [-10, -10, -20]


def test_lists_of_two_origins_combine_where_both_are_present(backend):
    @gtx.field_operator
    def both(e: OnEdges) -> OnVertices:
        return neighbor_sum(e(V2E) + e(V2E)(V2V[0]), axis=V2EDim)

    @gtx.field_operator
    def either(e: OnEdges, moved: bool) -> OnVertices:
        return neighbor_sum((e(V2E)(V2V[0]) if moved else e(V2E)) + 1.0, axis=V2EDim)

    assert on_mesh(both, backend, edges()) == [90, 0, 0]
    assert on_mesh(either, backend, edges(), True) == [52, 63, 0]
    assert on_mesh(either, backend, edges(), False) == [63, 0, 52]


def test_a_broadcast_along_a_local_dimension_is_a_list(backend):
    @gtx.field_operator
    def count(x: OnVertices) -> OnVertices:
        spread = broadcast(x, (Vertex, V2EDim))
        return neighbor_sum(spread, axis=V2EDim) + 100.0 * spread[V2EDim(1)]

    assert on_mesh(count, backend, field([Vertex], [1, 2, 3])) == [103, 200, 306]


def test_the_scan_of_a_list_is_a_list(backend):
    @gtx.scan_operator(axis=K, forward=True, init=0.0)
    def down(total: float, x: float) -> float:
        return total + x

    @gtx.field_operator
    def ends(v: gtx.Field[gtx.Dims[Vertex, K], float]) -> gtx.Field[gtx.Dims[Edge, K], float]:
        totals = down(v(E2V) + 1.0)
        return neighbor_sum(totals, axis=E2VDim) + 100.0 * totals[E2VDim(0)]

    v, out = field([Vertex, K], [[0, 1], [2, 3], [4, 5]]), field([Edge, K], np.zeros((3, 2)))
    assert run(ends, backend, v, out=out, offset_provider=tables()) == [
        [101, 303],
        [106, 314],
        [506, 1114],
    ]


def test_powers_of_integer_constants_are_neither_truncated_nor_wrapped(backend):
    @gtx.field_operator
    def scaled(x: Column) -> Column:
        small, large = astype(2 * 10**-3, float64), astype(10**12, float64)
        return concat_where(
            K < 1, x * small, concat_where(K < 2, x * large, x * astype(10**20, float64))
        )

    result = run(scaled, backend, column([1, 1, 1]), out=column([0, 0, 0]))
    assert result == pytest.approx([2e-3, 1e12, 1e20], rel=1e-15)


def test_a_power_of_integer_fields_keeps_its_fraction(backend):
    @gtx.field_operator
    def powers(base: IntColumn, exponent: IntColumn) -> Column:
        return astype(3 * base**exponent, float64) + astype(base**0.5, float64)

    base, exponent = column([4, 9, 100], np.int32), column([-1, 2, 6], np.int32)
    result = run(powers, backend, base, exponent, out=column([0, 0, 0]))
    assert result == pytest.approx([2.75, 246, 3e12 + 10], rel=1e-15)


def test_a_natural_power_of_integers_stays_exact(backend):
    @gtx.field_operator
    def powers(base: LongColumn, exponent: LongColumn) -> LongColumn:
        return base**exponent // int64(2) * int64(2) + base**exponent % int64(10)

    base, exponent = column([3, 3], np.int64), column([2, 39], np.int64)
    result = run(powers, backend, base, exponent, out=column([0, 0], np.int64))
    assert result == [8 + 9, 3**39 - 1 + 3**39 % 10]


def test_a_power_of_integers_stays_exact_through_shifts_and_choices(backend):
    @gtx.field_operator
    def moved(x: LongColumn) -> LongColumn:
        return concat_where(K < 1, (x**2)(K + 1) % int64(10), where(x < int64(9), x**2, x))

    x = column([0, 2**30 + 1, 2**53 + 1, 3], np.int64)
    result = run(moved, backend, x, out=column([0, 0, 0, 0], np.int64))
    assert result == [(2**30 + 1) ** 2 % 10, 2**30 + 1, 2**53 + 1, 9]


def test_a_power_of_integers_takes_integer_operators(backend):
    @gtx.field_operator
    def divided(x: IntColumn, d: IntColumn) -> IntColumn:
        return (x**3)(K + 1) // d

    x, d = column([0, 3, 5], np.int32), column([0, 2, 1], np.int32)
    assert run(divided, backend, x, d, out=column([1, 1], np.int32)) == [0, 62]


def test_a_quotient_with_a_power_keeps_its_fraction(backend):
    @gtx.field_operator
    def inverse(x: IntColumn) -> Column:
        return astype(1 / x**2, float64) + astype(1 / 2**x, float64) + astype(1 / 10**3, float64)

    result = run(inverse, backend, column([2, 3], np.int32), out=column([0, 0]))
    assert result == pytest.approx([1 / 4 + 1 / 4 + 0.001, 1 / 9 + 1 / 8 + 0.001], rel=1e-15)


def test_arithmetic_on_a_power_does_not_wrap_beyond_64_bits(backend):
    @gtx.field_operator
    def large(x: IntColumn, n: IntColumn) -> Column:
        return where(x**n > 1000, astype(60 * x**n, float64), astype(10**12 * 10**12, float64))

    x, n = column([10, 10, 10], np.int32), column([18, 19, 2], np.int32)
    result = run(large, backend, x, n, out=column([0, 0, 0]))
    assert result == pytest.approx([6e19, 6e20, 1e24], rel=1e-15)


def test_a_power_has_the_precision_of_a_wider_exponent(backend):
    @gtx.field_operator
    def powers(base: gtx.Field[gtx.Dims[K], float32], exponent: Column) -> Column:
        return astype(base**exponent, float64)

    result = run(
        powers, backend, column([2, 10], np.float32), column([0.1, 60]), out=column([0, 0])
    )
    assert result == pytest.approx([2**0.1, 1e60], rel=1e-14)


def test_each_operator_finds_names_in_its_own_closure(backend):
    def heating():
        @gtx.field_operator
        def rate(t: Column) -> Column:
            return t + 1.0

        @gtx.field_operator
        def heat(t: Column) -> Column:
            return rate(t)

        return heat

    def cooling():
        @gtx.scan_operator(axis=K, forward=True, init=0.0)
        def rate(total: float, t: float) -> float:
            return total - 10.0 * t

        @gtx.field_operator
        def heat(t: Column) -> Column:
            return rate(t)

        return heat

    warm, cool = heating(), cooling()

    @gtx.field_operator
    def rate(t: Column) -> Column:
        return 1000.0 * t

    @gtx.field_operator
    def net(t: Column) -> Column:
        return warm(t) + cool(t) + rate(t)

    assert run(net, backend, column([1, 2]), out=column([0, 0])) == [992, 1973]


def test_names_of_gtirs_builtins_are_free_for_parameters_and_operators(backend):
    @gtx.field_operator
    def plus(deref: Column, shift: float) -> Column:
        return deref(K + 1) * 2.0 + shift

    @gtx.scan_operator(axis=K, forward=True, init=0.0)
    def scan(minus: float, lift: float) -> float:
        return lift - minus

    @gtx.field_operator
    def step(index: Column, make_tuple: float) -> Column:
        a, b = plus(index, shift=make_tuple), index
        return scan(a + b)

    @gtx.program(static_params=["shift"])
    def program(named_range: Column, shift: float, out: Column):
        step(named_range, shift, out=out)

    out = column([0, 0])
    assert run(step, backend, column([1, 2, 3]), 0.5, out=out) == [5.5, 3]
    program.with_backend(backend)(column([1, 2, 3]), shift=1.5, out=out, offset_provider={})
    assert out.asnumpy().tolist() == [6.5, 3]


@pytest.mark.parametrize(("deep", "expected"), [(True, [1, 0, 0, 1]), (False, [1, 1, 1, 0])])
def test_a_region_can_be_chosen_by_the_call(backend, deep, expected):
    @gtx.field_operator
    def sponge(x: Column, depth: int32, deep: bool) -> Column:
        region = (K < depth) if deep else (K == depth)
        return concat_where(region & (K > 0), 0.0, x)

    assert run(sponge, backend, column([1] * 4), 3, deep, out=column([9] * 4)) == expected


@pytest.mark.parametrize("version", ["1.2.0", "1.2.7", "1.10.0rc1"])
def test_an_untested_gt4py_is_warned_of(version):
    with pytest.warns(
        RuntimeWarning, match=f"tested with GT4Py 1.2.1 to .* this is GT4Py {version}"
    ):
        _gt4py_versions.warn_if_untested(version)


def test_a_tested_gt4py_is_not_warned_of(recwarn):
    _gt4py_versions.warn_if_untested("1.2.3.post5+abc")
    assert not recwarn
