"""What GT4Py's programs mean on a mesh with missing neighbours."""

import dataclasses

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import broadcast, max_over, min_over, neighbor_sum, where
from gt4py.next.iterator import builtins as it
from gt4py.next.iterator.runtime import fundef, offset

import stencild.gt4py
from mesh import (
    E2V,
    V2E,
    E2VDim,
    Edge,
    OnEdges,
    OnVertices,
    Sparse,
    V2EDim,
    Vertex,
    edges,
    field,
    run,
    table,
    tables,
)


def on_vertices(operator, backend, *arguments, provider=None):
    out = field([Vertex], np.full(3, np.nan))
    return run(operator, backend, *arguments, out=out, offset_provider=provider or tables())


def checking(backend):
    return stencild.gt4py.make_backend(
        dataclasses.replace(backend.executor.options, check_reads=True)
    )


@gtx.field_operator
def total(x: OnEdges) -> OnVertices:
    return neighbor_sum(x(V2E) + 1.0, axis=V2EDim)


def test_missing_neighbours_mask_the_reduction(backend):
    assert on_vertices(total, backend, edges()) == [63, 0, 52]
    assert on_vertices(total, checking(backend), edges()) == [63, 0, 52]


def test_a_sum_over_a_sparse_field_alone_is_masked(backend):
    @gtx.field_operator
    def weight(w: Sparse) -> OnVertices:
        return neighbor_sum(w, axis=V2EDim)

    w = field([Vertex, V2EDim], [[1, 2, 3], [np.nan] * 3, [4, np.inf, 5]])
    assert on_vertices(weight, backend, w) == [6, 0, 9]


def test_a_gather_is_masked_by_its_own_table_whatever_that_is_called(backend):
    Fan = gtx.FieldOffset("Fan", source=Edge, target=(Vertex, V2EDim))

    @gtx.field_operator
    def weighted(w: Sparse, x: OnEdges) -> OnVertices:
        return neighbor_sum(w + x(Fan), axis=V2EDim)

    provider = {"V2E": table(V2E, np.zeros((3, 3))), "Fan": tables()["V2E"]}
    w = field([Vertex, V2EDim], np.ones((3, 3)))
    assert on_vertices(weighted, backend, w, edges(), provider=provider) == [63, 0, 52]


def test_a_sum_over_a_constant_counts_the_neighbours(backend):
    @gtx.field_operator
    def count(x: float) -> OnVertices:
        return neighbor_sum(broadcast(x, (Edge,))(V2E), axis=V2EDim)

    assert on_vertices(count, backend, 1.0) == [3, 0, 2]


def test_extremes_start_from_the_finite_limits(backend):
    @gtx.field_operator
    def extremes(x: OnEdges) -> tuple[OnVertices, OnVertices]:
        return max_over(-x(V2E), axis=V2EDim), min_over(x(V2E), axis=V2EDim)

    out = field([Vertex], np.zeros(3)), field([Vertex], np.zeros(3))
    extremes.with_backend(backend)(edges(), out=out, offset_provider=tables())
    assert out[0].asnumpy().tolist() == [-10, np.finfo(float).min, -20]
    assert out[1].asnumpy().tolist() == [10, np.finfo(float).max, 20]


def test_a_missing_neighbour_read_directly_is_zero_and_reported_when_checking(backend):
    @gtx.field_operator
    def second(x: OnEdges) -> OnVertices:
        return x(V2E[1])

    assert on_vertices(second, backend, edges()) == [20, 0, 0]
    with pytest.raises(stencild.Error, match="V2E"):
        on_vertices(second, checking(backend), edges())


def test_two_hops_through_a_missing_neighbour_read_nothing(backend):
    @gtx.field_operator
    def around(x: OnVertices) -> OnVertices:
        on_edges = neighbor_sum(x(E2V), axis=E2VDim)
        return neighbor_sum(on_edges(V2E), axis=V2EDim)

    provider = {
        "V2E": table(V2E, [[1, 2], [-1, -1], [-1, 2]]),
        "E2V": table(E2V, [[0, 0], [1, 2], [2, -1]]),
    }
    x = field([Vertex], [np.nan, 1, 10])
    assert on_vertices(around, backend, x, provider=provider) == [21, 0, 10]


def test_a_table_need_not_have_row_zero_or_any_row(backend):
    for rows in ([[0, 2], [1, -1]], np.zeros((0, 2))):
        out = field([Vertex], np.zeros(len(rows)), start=5)
        provider = {"V2E": table(V2E, rows, start=5)}
        result = run(total, backend, edges(), out=out, offset_provider=provider)
        assert result == [42, 21][: len(rows)]


def test_tables_with_and_without_missing_neighbours_share_a_binary(compilations):
    cpu = stencild.gt4py.cpu
    on_vertices(total, cpu, edges())
    before = compilations()
    other = {"V2E": table(V2E, [[2, 2, 2], [0, -1, -1], [1, 1, -1]])}
    assert on_vertices(total, cpu, edges(), provider=other) == [93, 11, 42]
    assert compilations() == before
    full = {"V2E": table(V2E, [[2, 2, 2], [0, 0, 0], [1, 1, 1]], skip_value=None)}
    assert on_vertices(total, cpu, edges(), provider=full) == [93, 33, 63]
    assert compilations() == before


def test_a_sparse_field_needs_only_the_width_of_a_table_without_a_skip_value(backend):
    @gtx.field_operator
    def on_rows(w: gtx.Field[[Vertex, V2EDim], float]) -> OnVertices:
        return neighbor_sum(w, axis=V2EDim)

    @gtx.field_operator
    def on_other_rows(w: gtx.Field[[Edge, V2EDim], float]) -> OnEdges:
        return neighbor_sum(w, axis=V2EDim)

    short = {"V2E": table(V2E, [[0, 1], [1, 0]], skip_value=None)}
    for operator, rows in [(on_rows, Vertex), (on_other_rows, Edge)]:
        w, out = field([rows, V2EDim], [[1, 2], [3, 4], [5, 6]]), field([rows], [0, 0, 0])
        operator.with_backend(backend)(w, out=out, offset_provider=short)
        assert out.asnumpy().tolist() == [3, 7, 11]


def test_minus_one_is_an_index_in_a_table_without_a_skip_value(backend):
    compiled, out = total.with_backend(backend), field([Vertex], [0])
    provider = {"V2E": table(V2E, [[0, 1]], skip_value=None)}

    def result(x):
        compiled(x, out=out, offset_provider=provider)
        return out.asnumpy().tolist()

    from_minus_one = field([Edge], [100, 10, 20], start=-1)
    assert result(from_minus_one) == [32]
    provider["V2E"].ndarray[:] = table(V2E, [[-1, 1]]).ndarray
    stencild.invalidate_tables()
    assert result(from_minus_one) == [122]
    with pytest.raises(stencild.ArgumentError, match="-1"):
        result(edges())


def test_a_table_edited_in_place_is_read_again_after_invalidation(backend):
    compiled, out = total.with_backend(backend), field([Vertex], np.zeros(3))
    provider = {"V2E": table(V2E, np.zeros((3, 3)))}
    compiled(edges(), out=out, offset_provider=provider)
    provider["V2E"].ndarray[:] = table(V2E, [[2, -1, 1]] * 3).ndarray
    stencild.invalidate_tables()
    compiled(edges(), out=out, offset_provider=provider)
    assert out.asnumpy().tolist() == [52, 52, 52]


V2E_ = offset("V2E")
E2V_ = offset("E2V")


def run_stencil(stencil, backend, x):
    out = field([Vertex], np.zeros(3))
    stencil[{Vertex: range(3)}](x, out=out, backend=backend, offset_provider=tables())
    return out.asnumpy().tolist()


def test_an_iterator_cannot_be_read_after_any_missing_hop(backend):
    @fundef
    def far_end(x):
        there = it.shift(V2E_, 0, E2V_, 1)(x)
        return it.if_(it.can_deref(there), it.deref(there), -1.0)

    assert run_stencil(far_end, backend, field([Vertex], [1, 2, 3])) == [-1, -1, 3]


def test_a_reduction_by_any_function_skips_missing_neighbours(backend):
    @fundef
    def product(x):
        return it.reduce(lambda a, b: a * b, 1.0)(it.neighbors(V2E_, x))

    assert run_stencil(product, backend, edges()) == [6000, 1, 600]


@gtx.field_operator
def weight_sum(weights: Sparse) -> OnVertices:
    return neighbor_sum(weights, axis=V2EDim)


def test_a_table_that_inherits_an_address_gets_its_own_result(backend, monkeypatch):
    # Make GT4Py see every table at the same address, as if the memory had been reused.
    monkeypatch.setattr(gtx.common, "hash_offset_provider_items_by_id", lambda _: 0)
    operator = weight_sum.with_backend(backend)
    weights = field([Vertex, V2EDim], [[1, 2, 4]])
    out = field([Vertex], [0])
    for row, skip_value, expected in [([0, -1, 0], None, 7), ([0, -1, 0], -1, 5), ([0, 0], -1, 3)]:
        operator(weights, out=out, offset_provider={"V2E": table(V2E, [row], skip_value)})
        assert out.asnumpy().tolist() == [expected]


@gtx.field_operator
def count_either_way(weights: Sparse) -> OnVertices:
    return neighbor_sum(where(weights > 0.0, 1.0, 1.0), axis=V2EDim)


def test_equal_branches_keep_the_neighbours_of_their_condition(backend):
    weights = field([Vertex, V2EDim], np.ones((3, 3)))
    assert on_vertices(count_either_way, backend, weights) == [3, 0, 2]
