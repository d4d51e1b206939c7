"""What GT4Py's programs mean along a column: scans, regions, in-place updates and numbers."""

import dataclasses

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import astype, broadcast, float32, float64, int32, maximum, minimum, where
from gt4py.next.common import flip_staggered
from gt4py.next.experimental import as_offset, concat_where

import stencild.gt4py
from mesh import Column, I, IntColumn, K, Plane, field, run

Koff = gtx.FieldOffset("Koff", source=K, target=(K,))
KHalf = flip_staggered(K)


def column(values, **options):
    return field([K], values, **options)


def zeros(size, **options):
    return column(np.zeros(size), **options)


@gtx.scan_operator(axis=K, forward=True, init=0.0)
def running_sum(total: float64, x: float64) -> float64:
    return total + x


def test_a_scan_runs_over_the_range_that_is_demanded(backend):
    @gtx.field_operator
    def below_the_top(x: Column) -> Column:
        return concat_where(K > 0, running_sum(x), 0.0)

    assert run(below_the_top, backend, column(np.ones(5)), out=zeros(5)) == [0, 1, 2, 3, 4]


def test_equal_scans_keep_their_own_ranges(backend):
    @gtx.field_operator
    def twice(x: Column) -> Column:
        return 10.0 * running_sum(x) + concat_where(K > 1, running_sum(x), 0.0)

    assert run(twice, backend, column(np.ones(4)), out=zeros(4)) == [10, 20, 31, 42]


def test_a_backward_scan_carries_a_tuple_and_broadcasts_its_arguments(backend):
    @gtx.scan_operator(axis=K, forward=False, init=(0.0, True))
    def sweep(state: tuple[float64, bool], x: float64, weight: float64) -> tuple[float64, bool]:
        return (-1.0, False) if state[1] else (state[0] + weight * x, False)

    @gtx.field_operator
    def swept(x: Column, weights: gtx.Field[[I], float64]) -> Plane:
        return sweep(x, weights)[0]

    out = field([I, K], np.zeros((2, 3)))
    result = run(swept, backend, column([1, 2, 3]), field([I], [1, 10]), out=out)
    assert result == [[2, 1, -1], [29, 19, -1]]


@gtx.field_operator
def from_above(x: Column) -> Column:
    return x(K - 1)


@gtx.field_operator
def doubled(x: Column) -> Column:
    return 2.0 * x


@gtx.program
def move_down(x: Column, y: Column, start: int32, stop: int32):
    from_above(x, out=y, domain={K: (start, stop)})


def test_reads_precede_writes_and_later_statements_see_them(backend):
    @gtx.program
    def update(x: Column, before: Column, after: Column):
        doubled(x, out=before)
        from_above(x, out=x[1:])
        doubled(x, out=after)

    x, before, after = column([1, 2, 3, 4]), zeros(4), zeros(4)
    update.with_backend(backend)(x, before, after)
    assert before.asnumpy().tolist() == [2, 4, 6, 8]
    assert after.asnumpy().tolist() == [2, 2, 4, 6]


def test_outputs_swap(backend):
    @gtx.field_operator
    def swapped(a: Column, b: Column) -> tuple[Column, Column]:
        return b, a

    @gtx.program
    def swap(a: Column, b: Column):
        swapped(a, b, out=(a, b), domain=({K: (0, 2)}, {K: (1, 2)}))

    a, b = column([1, 2]), column([3, 4])
    swap.with_backend(backend)(a, b)
    assert (a.asnumpy().tolist(), b.asnumpy().tolist()) == ([3, 4], [3, 2])


def test_one_buffer_may_be_two_arguments(backend):
    x = column(range(40))
    move_down.with_backend(backend)(x, x, 1, 40)
    assert x.asnumpy().tolist() == [0, *range(39)]


def test_an_output_that_is_its_own_input_is_unchanged(backend):
    @gtx.field_operator
    def pass_through(a: Column) -> tuple[Column, Column]:
        return a, a + 1.0

    @gtx.program
    def keep(a: Column, b: Column):
        pass_through(a, out=(a, b))

    a, b = column([1, 2]), zeros(2)
    keep.with_backend(backend)(a, b)
    assert (a.asnumpy().tolist(), b.asnumpy().tolist()) == ([1, 2], [2, 3])


def test_concat_where_guards_reads_beyond_both_ends(backend):
    @gtx.field_operator
    def smooth(x: Column, last: int32) -> Column:
        return concat_where((K > 0) & (last > K), x(K - 1) + x(K + 1), x)

    assert run(smooth, backend, column([1, 2, 4, 8]), 3, out=zeros(4)) == [1, 5, 10, 8]


def test_regions_combine_over_dimensions(backend):
    @gtx.field_operator
    def regions(x: Plane) -> Plane:
        corner = concat_where((I == 0) & (K >= 1), 1.0, x)
        cross = concat_where((I >= 1) | (K <= 0), 10.0, x)
        return corner + cross + concat_where(K != 2, x, 100.0) + concat_where(K < 0, 7.0, x)

    x, out = (field([I, K], np.zeros((2, 3))) for _ in range(2))
    assert run(regions, backend, x, out=out) == [[10, 1, 101], [10, 10, 110]]


def test_a_branch_that_is_not_taken_reads_nothing(backend):
    @gtx.field_operator
    def maybe_above(x: Column, moved: bool) -> Column:
        if moved:
            return x(K - 1)
        return x

    assert run(maybe_above, backend, column([1, 2]), False, out=zeros(2)) == [1, 2]


def test_a_read_outside_a_field_is_refused_at_its_line(backend):
    y = zeros(4)
    with pytest.raises(stencild.ArgumentError) as raised:
        move_down.with_backend(backend)(column([1, 2, 3, 4]), y, 0, 4)
    line = from_above.definition.__code__.co_firstlineno + 2
    assert f"{__file__}:{line}:" in str(raised.value)
    assert raised.match(r"'x' is read on K in \[-1, \d\) but holds \[0, 4\)")
    assert not y.asnumpy().any()


@pytest.mark.parametrize(("start", "stop"), [(-5, -5), (9, 2)])
def test_an_empty_range_demands_nothing(backend, start, stop):
    y = zeros(2)
    move_down.with_backend(backend)(column([1, 2]), y, start, stop)
    assert not y.asnumpy().any()


@gtx.field_operator
def displaced(x: Column, by: IntColumn) -> Column:
    squared = x * x
    return squared(as_offset(Koff, by))


def test_a_dynamic_offset_reads_a_computed_value(backend):
    by = column([2, -1], dtype=np.int32)
    assert run(displaced, backend, column([1, 2, 3]), by, out=zeros(2)) == [9, 1]


def test_checking_reports_a_dynamic_offset_that_leaves_its_field(backend):
    x, by = column([1, 2, 3]), column([0, 10**9], dtype=np.int32)
    assert run(displaced, backend, x, by, out=zeros(2))[0] == 1
    options = dataclasses.replace(backend.executor.options, check_reads=True)
    with pytest.raises(stencild.Error, match="'x'"):
        run(displaced, stencild.gt4py.make_backend(options), x, by, out=zeros(2))


def test_indices_are_absolute_and_may_be_negative(backend):
    @gtx.program
    def inner(x: Column, y: Column):
        from_above(x, out=y[1:-1])

    y = zeros(4, start=-2)
    inner.with_backend(backend)(column([1, 2, 3, 4, 5], start=-3), y)
    assert y.asnumpy().tolist() == [0, 2, 3, 0]


def test_a_staggered_shift_renames_the_dimension(backend):
    @gtx.field_operator
    def thickness(height: gtx.Field[[KHalf], float64]) -> Column:
        return height(K + 0.5) - height(K - 0.5)

    assert run(thickness, backend, field([KHalf], [1, 4, 9]), out=zeros(2)) == [3, 5]


def test_broadcasts_shifts_a_constant_and_reads_a_field_without_dimensions(backend):
    @gtx.field_operator
    def spread(x: gtx.Field[[I], float64], base: gtx.Field[[], float64]) -> Plane:
        return broadcast(x, (I, K))(K + 7) + base

    out = field([I, K], np.zeros((2, 2)))
    assert run(spread, backend, field([I], [1, 2]), field([], 10), out=out) == [[11, 11], [12, 12]]


@dataclasses.dataclass
class Wind:
    u: Column
    v: Column


def test_takes_named_collections(backend):
    @gtx.field_operator
    def turned(wind: Wind, factors: tuple[float64, float64]) -> Wind:
        return Wind(u=factors[0] * wind.v, v=factors[1] * wind.u)

    out = Wind(zeros(1), zeros(1))
    turned.with_backend(backend)(Wind(column([1]), column([2])), (-1.0, 3.0), out=out)
    assert (out.u.asnumpy()[0], out.v.asnumpy()[0]) == (-2, 3)


def test_integer_division_follows_python_and_survives_zero(backend):
    @gtx.field_operator
    def divided(a: IntColumn, b: IntColumn) -> IntColumn:
        return where(b == 0, -99, 10 * (a // b) + a % b)

    a, b, out = (column(x, dtype=np.int32) for x in ([-1, 7, 5], [2, -2, 0], [0, 0, 0]))
    assert run(divided, backend, a, b, out=out) == [-9, -41, -99]


def test_minimum_and_maximum_keep_the_order_of_their_operands(backend):
    @gtx.field_operator
    def extremes(a: Column, b: Column) -> tuple[Column, Column]:
        return minimum(a, b), maximum(a, b)

    out = zeros(2), zeros(2)
    extremes.with_backend(backend)(column([np.nan, 1]), column([1, np.nan]), out=out)
    np.testing.assert_array_equal([each.asnumpy() for each in out], [[np.nan, 1], [np.nan, 1]])


def test_casts_truncate_and_a_round_trip_through_f32_stays(backend):
    @gtx.field_operator
    def cast(x: Column) -> Column:
        return astype(astype(x, int32), float64) + astype(astype(x, float32) ** 1, float64)

    expected = [-1 + float(np.float32(-1.7)), float(np.float32(0.1))]
    assert run(cast, backend, column([-1.7, 0.1]), out=zeros(2)) == expected


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_order_in_memory_is_free(backend, order):
    @gtx.field_operator
    def slope(x: Plane) -> Plane:
        return x(I + 1) - x(K + 1)

    values = np.random.default_rng(0).random((4, 6))
    out = field([I, K], np.zeros((3, 5)))
    x = gtx.common._field(out.array_ns.array(values, order=order), domain={I: 4, K: 6})
    assert run(slope, backend, x, out=out) == (values[1:, :-1] - values[:-1, 1:]).tolist()
