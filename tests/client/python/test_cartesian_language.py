"""What GTScript stencils mean on stencild. A list is one column, unless a test says otherwise."""

# ruff: noqa: F841 (a stencil assigns to its arguments)

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    GlobalTable,
    I,
    K,
    computation,
    erf,
    erfc,
    horizontal,
    interval,
    log10,
    region,
    round_away_from_zero,
    sqrt,
)

import stencild.cartesian

Real = Field[np.float64]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def column(*values, dtype=np.float64):
    return np.array(values, dtype).reshape(1, 1, -1)


def row(*values):
    return np.array(values, np.float64).reshape(-1, 1, 1)


def flat(array):
    return array.ravel().tolist()


def test_a_sweep_sees_new_values_behind_it_and_old_ones_ahead(cartesian):
    @gtscript.stencil(cartesian)
    def sweep(a: Real):
        with computation(FORWARD), interval(1, -1):
            a = a[0, 0, -1] + a[0, 0, 1]

    sweep(a := column(1, 2, 3, 4), domain=(1, 1, 4))
    assert flat(a) == [1, 4, 8, 4]


def test_a_sweep_looks_two_levels_back_and_outside_the_domain(cartesian):
    @gtscript.stencil(cartesian)
    def fibonacci(a: Real):
        with computation(BACKWARD), interval(...):
            a = a[0, 0, 1] + a[0, 0, 2]

    fibonacci(a := column(0, 0, 0, 0, 1, 1))
    assert flat(a) == [8, 5, 3, 2, 1, 1]


def test_a_sweep_reads_its_own_recurrence_in_another_column(cartesian):
    @gtscript.stencil(cartesian)
    def slope_of_sums(a: Real, out: Real):
        with computation(FORWARD), interval(0, 1):
            total = a
            out = 0.0
        with computation(FORWARD), interval(1, None):
            total = total[0, 0, -1] + a
            here = total
            out = out[0, 0, -1] + here[1, 0, 0] - here

    a, out = np.arange(6.0).reshape(2, 1, 3), np.zeros((1, 1, 3))
    slope_of_sums(a, out)
    assert flat(out) == [0, 6, 15]


def test_a_condition_is_evaluated_before_either_branch(cartesian):
    @gtscript.stencil(cartesian)
    def branch(m: Real):
        with computation(PARALLEL), interval(...):
            if m > 2:
                m = 0
            else:
                m += 10

    branch(m := column(2, 3, 4))
    assert flat(m) == [12, 0, 0]


def test_a_loop_runs_only_where_its_masks_hold(cartesian):
    @gtscript.stencil(cartesian)
    def grow(a: Real):
        with computation(PARALLEL), interval(0, -1):
            if a > 0:
                while a < 10:
                    a *= 3

    grow(a := column(0, 1, -1, 4, 0), domain=(1, 1, 5))
    assert flat(a) == [0, 27, -1, 12, 0]


def test_a_loop_that_does_not_end_fails_at_its_line(cartesian):
    @gtscript.stencil(cartesian)
    def stuck(a: Real):
        with computation(PARALLEL), interval(...):
            while a < 10:
                a *= 3

    with pytest.raises(stencild.ArgumentError, match=r"(?s)has not ended.*while a < 10"):
        stuck(column(1, 0))


def test_a_region_reaches_into_the_halo_of_a_temporary(cartesian):
    @gtscript.stencil(cartesian)
    def edge(a: Real, r: Real):
        with computation(PARALLEL), interval(...):
            t = a
            with horizontal(region[I[0] - 1, :]):
                t = 100
            r = t[-1, 0, 0]

    edge(row(1, 2, 3), r := row(0, 0, 0), origin=(1, 0, 0))
    assert flat(r) == [0, 100, 2]


def test_a_field_without_levels_is_a_running_value(cartesian):
    @gtscript.stencil(cartesian)
    def total(a: Real, s: Field[IJ, np.float64], d: Real):
        with computation(FORWARD), interval(...):
            s += a
            d = s
        with computation(PARALLEL), interval(...):
            a = s

    total(a := column(2, 2, 2), s := np.zeros((1, 1)), d := column(0, 0, 0))
    assert (flat(d), flat(s), flat(a)) == ([2, 4, 6], [6], [6, 6, 6])


def test_a_computed_index_is_read_at_the_own_point(cartesian):
    @gtscript.stencil(cartesian)
    def pick(v: Field[(np.float64, (2,))], table: GlobalTable[(np.int64, (2,))], out: Real):
        with computation(PARALLEL), interval(...):
            level = K
            out = v[0, 0, 1][table.A[level]]

    v = np.arange(6.0).reshape(1, 1, 3, 2)
    pick(v, np.array([1, 0]), out := column(0, 0))
    assert flat(out) == [3, 4]


def test_a_write_at_an_offset_lands_at_once(cartesian):
    @gtscript.stencil(cartesian)
    def count(x: Real):
        with computation(FORWARD), interval(0, -1):
            x[0, 0, 1] = x + 1

    count(x := column(0, 0, 0))
    assert flat(x) == [0, 1, 2]


def test_a_sweep_scatters_within_its_column_and_reads_the_result(cartesian):
    @gtscript.stencil(cartesian)
    def push(x: Real, by: Field[np.int32]):
        with computation(FORWARD), interval(...):
            x[0, 0, by] = x[0, 0, by] + x

    push(x := column(1, 2, 3, 4), column(2, -1, 1, 0, dtype=np.int32))
    assert flat(x) == [3, 2, 4, 16]
    push(x := column(1, 2), column(1, -1, dtype=np.int32))
    assert flat(x) == [4, 3]


def test_levels_count_from_the_origin(cartesian):
    @gtscript.stencil(cartesian)
    def levels(f: Real, out: Real):
        with computation(PARALLEL), interval(1, None):
            out = 100 * f.at(K=1) + K

    levels(column(10, 11, 12, 13, 14), out := column(0, 0, 0, 0, 0), origin=(0, 0, 2))
    assert flat(out) == [0, 0, 0, 1301, 1302]


@pytest.mark.parametrize(("n", "expected"), [(-1, [0, 0, 0]), (2, [1, 1, 0])])
def test_a_bound_that_is_an_argument_counts_from_the_start(cartesian, n, expected):
    @gtscript.stencil(cartesian)
    def fill(a: Real, b: Real, n: int, top: Field[IJ, np.int32]):
        with computation(PARALLEL), interval(0, n):
            a = 1
        with computation(FORWARD), interval(0, top):
            b = 1

    a, b = column(0, 0, 0), column(0, 0, 0)
    fill(a, b, n, np.full((1, 1), n, np.int32))
    assert flat(a) == flat(b) == expected


def test_types_follow_gtscript(cartesian):
    @gtscript.stencil(cartesian)
    def types(f: Field[np.float32], n: Field[np.int64], out: Field[(np.float64, (6,))]):
        with computation(PARALLEL), interval(...):
            u = 0
            u += 0.5
            out[0, 0, 0][0] = f * 0.1
            out[0, 0, 0][1] = f * 3
            out[0, 0, 0][2] = n / 1
            out[0, 0, 0][3] = sqrt(n - n + 2)
            out[0, 0, 0][4] = u
            out[0, 0, 0][5] = (n - n - 7) % 3

    out = np.zeros((1, 1, 1, 6))
    types(column(1.1, dtype=np.float32), column(16777217, dtype=np.int64), out)
    assert flat(out) == [0.1100000023841858, 3.3000001907348633, 16777216, 1.4142135381698608, 0, 2]


def test_literals_can_have_32_bits(cartesian):
    @gtscript.stencil(cartesian, literal_float_precision=32)
    def scale(f: Field[np.float32], out: Real):
        with computation(PARALLEL), interval(...):
            out = f * 0.1

    scale(column(1.1, dtype=np.float32), out := column(0))
    assert flat(out) == [np.float32(1.1) * np.float32(0.1)]


def test_the_builtins_that_round(cartesian):
    @gtscript.stencil(cartesian)
    def rounded(even: Real, away: Real):
        with computation(PARALLEL), interval(...):
            even = round(even)
            away = round_away_from_zero(away)

    values = (-2.5, 0.49999999999999994, 0.5, 3.5, np.inf)
    rounded(even := column(*values), away := column(*values))
    assert flat(even) == [-2, 0, 0, 4, np.inf]
    assert flat(away) == [-3, 0, 1, 4, np.inf]


def test_the_other_new_builtins(cartesian):
    @gtscript.stencil(cartesian)
    def functions(a: Real, b: Real, c: Real):
        with computation(PARALLEL), interval(...):
            a = log10(a)
            b = erf(b)
            c = erfc(c)

    functions(a := column(1000), b := column(1), c := column(1))
    expected = [3, 0.8427007929497149, 0.15729920705028513]
    assert [a.item(), b.item(), c.item()] == pytest.approx(expected, rel=1e-15)


def test_writing_an_argument_that_is_needed_beyond_the_domain_is_refused_at_its_line():
    def spread(a: Real, b: Real):
        with computation(PARALLEL), interval(...):
            a = 2 * a
        with computation(PARALLEL), interval(...):
            b = a[1, 0, 0]

    line = spread.__code__.co_firstlineno + 2
    with pytest.raises(stencild.ProgramError, match=rf"language.py:{line}:13: .*extent.*: a"):
        gtscript.stencil("stencild:cpu", spread)


def test_a_recurrence_through_other_columns_is_refused():
    def wave(a: Real):
        with computation(PARALLEL), interval(...):
            t = a
        with computation(FORWARD), interval(1, None):
            before = t[0, 0, -1]
            t = before[1, 0, 0] + 1

    with pytest.raises(stencild.ProgramError, match=r"language.py:\d+:.*in another column"):
        gtscript.stencil("stencild:cpu", wave)


def test_an_error_in_a_function_names_its_call():
    @gtscript.function
    def halved(a):
        while a:
            a = a / 2
        return a

    def caller(a: Real):
        with computation(PARALLEL), interval(...):
            a = halved(a)

    line = caller.__code__.co_firstlineno + 2
    with pytest.raises(stencild.ProgramError, match=rf"language.py:{line}:17: a condition must"):
        gtscript.stencil("stencild:cpu", caller)
