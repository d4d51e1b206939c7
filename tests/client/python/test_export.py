"""Programs of GT4Py outside GT4Py: as `.stencil` text, and in the calls of a job."""

import functools

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval
from gt4py.next import neighbor_sum

import stencild.cartesian
import stencild.gt4py
from mesh import V2E, K, OnEdges, OnVertices, V2EDim, Vertex, edges, field, tables
from stencild import ArgumentError, ProgramError, jobs


@gtx.field_operator
def gather(x: OnEdges, weights: tuple[float, float], negate: bool) -> OnVertices:
    total = weights[0] + weights[1] * neighbor_sum(x(V2E), axis=V2EDim)
    return -total if negate else total


@gtx.field_operator
def weigh(x: OnEdges, negate: bool) -> OnVertices:
    return gather(x, (1.0, 2.0), negate)


@gtx.program
def gather_some(x: OnEdges, y: OnVertices, negate: bool, stop: gtx.int32):
    weigh(x, negate, out=y, domain={Vertex: (0, stop)})


def test_the_text_of_a_gt4py_program_runs_without_gt4py():
    provider = tables()
    as_icon4py_does = functools.partial(gather_some, negate=True, offset_provider=provider)
    for text in (
        stencild.export(gather_some, offset_provider=provider, negate=True),
        stencild.export(as_icon4py_does),
    ):
        stencil, y = stencild.compile(text), np.zeros(3)
        assert stencil.parameters == ("x", "y", "negate", "stop", "V2E")
        stencil(edges().ndarray, y, False, 2, provider["V2E"].ndarray)
        assert y.tolist() == [-121, -1, 0]
        assert stencild.export(stencil) == text


def test_the_text_of_a_gtscript_stencil_runs_without_gt4py():
    @gtscript.stencil(backend="stencild:cpu")
    def shift(a: gtscript.Field[float], b: gtscript.Field[float]):
        with computation(PARALLEL), interval(...):
            b = a[1, 0, 0]  # noqa: F841

    text = stencild.export(shift, domain=(2, 1, 1))
    assert "#   `bound 1` = 2 (the size along I, plus 0)\n" in text
    a, b = np.arange(3.0).reshape(3, 1, 1), np.zeros((3, 1, 1))
    stencild.compile(text)(a, b, 2, 1, 1)
    assert b.ravel().tolist() == [1, 2, 0]


def test_export_says_what_it_lacks():
    @gtx.scan_operator(axis=K)
    def running(carry: float, x: float) -> float:
        return carry + x

    with pytest.raises(ProgramError, match="'V2E' is not in the offset provider"):
        stencild.export(gather)
    with pytest.raises(ArgumentError, match="no scalar parameter 'x'"):
        stencild.export(gather, offset_provider=tables(), x=1)
    with pytest.raises(ProgramError, match="call it from a program"):
        stencild.export(running)
    with pytest.raises(ProgramError, match="expected a GT4Py program"):
        stencild.export("text")


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_a_job_takes_gt4pys_programs_fields_and_tables(client, device):
    x, table = (client.upload(each, device=device) for each in (edges(), tables()["V2E"]))
    y = client.upload(field([Vertex], [7, 7], start=1), device=device)
    assert (y.dimensions, y.start) == (("Vertex",), (1,))
    given = {"x": x, "weights": (1.0, 2.0), "negate": False, "out": y}
    double = stencild.compile("horizontal Vertex; stencil double(y: f64[Vertex]) { y = 2 * y; }")
    calls = [
        jobs.Call(gather, given | {"offset_provider": {"V2E": table}}),
        jobs.Call(double, {"y": y}),
    ]
    client.run(jobs.Plan(calls))
    assert client.download(y).tolist() == [2, 202]

    with pytest.raises(ArgumentError, match="'V2E' needs a Buffer from uploading its table"):
        jobs.Call(gather, given | {"offset_provider": tables()})
    with pytest.raises(ArgumentError, match="'gather' needs the argument 'negate'"):
        jobs.Call(gather, {"x": x})
    with pytest.raises(ArgumentError, match="has its own dimensions"):
        client.upload(edges(), ["Edge"])


def test_a_job_keeps_the_checking_of_its_program(client):
    @gtx.field_operator
    def first_edge(x: OnEdges) -> OnVertices:
        return x(V2E[0])

    checked = stencild.gt4py.make_backend(stencild.Options(check_reads=True))
    x, out, table = map(client.upload, (edges(), field([Vertex], [0, 0]), tables()["V2E"]))
    arguments = {"x": x, "out": out, "offset_provider": {"V2E": table}}
    with pytest.raises(jobs.JobError, match="missing"):
        client.run(jobs.Plan([jobs.Call(first_edge.with_backend(checked), arguments)]))
