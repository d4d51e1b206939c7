"""check_finite through each front end, and the parser's warning."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval, log
from gt4py.next import sqrt, where

import stencild
import stencild.cartesian
import stencild.gt4py
from stencild import ArgumentError, jobs

K = gtx.Dimension("K", kind=gtx.DimensionKind.VERTICAL)
CHECKING = stencild.Options(check_finite=True)
TEXT = "vertical K;\nstencil f(x: f64[K]) {\n  x = log(x);\n}"


def test_a_gt4py_program_is_checked_with_its_own_source_line():
    @gtx.field_operator(backend=stencild.gt4py.make_backend(CHECKING))
    def roots(x: gtx.Field[[K], float]) -> gtx.Field[[K], float]:
        guarded = where(x > 0.0, sqrt(x), 0.0)
        return guarded + sqrt(x + 2.0)

    out = gtx.zeros({K: 3})
    roots(gtx.as_field([K], np.array([4.0, -1.0, 7.0])), out=out)
    with pytest.raises(ArgumentError, match="'sqrt' made a NaN from finite operands at K = 2") as e:
        roots(gtx.as_field([K], np.array([4.0, -1.0, -3.0])), out=out)
    assert "return guarded + sqrt(x + 2.0)" in str(e.value)


def test_a_gtscript_stencil_is_checked_with_its_own_source_line():
    @gtscript.stencil(backend="stencild:cpu", check_finite=True)
    def logarithms(x: gtscript.Field[float], out: gtscript.Field[float]):
        with computation(PARALLEL), interval(...):
            unused = log(x)
            if x > 0.0:
                out = unused
            out = out + 1.0 / (x + 5.0)

    x, out = np.full((3, 4, 5), -1.0), np.zeros((3, 4, 5))
    logarithms(x, out)
    x[1, 2, 3] = -5
    with pytest.raises(ArgumentError, match=r"an infinity .* at I = 1, J = 2, K = 3") as error:
        logarithms(x, out)
    assert "out = out + 1.0 / (x + 5.0)" in str(error.value)


def test_a_job_keeps_the_option_of_its_stencil(client):
    x = client.upload(np.array([20.0, 2.0]), ["K"])
    plan = jobs.Plan([jobs.Call(stencild.compile(TEXT, CHECKING), {"x": x})], steps=9)
    with pytest.raises(jobs.JobError, match=r"after 2 of 9 steps: <text>:3:7: 'log' .* K = 1"):
        client.run(plan)


def test_the_reference_backend_refuses_the_option():
    with pytest.raises(stencild.ProgramError, match="'reference' cannot check for NaNs"):
        stencild.compile(TEXT, stencild.Options(backend="reference", check_finite=True))


def test_a_sliced_scan_gives_a_warning():
    with pytest.warns(SyntaxWarning, match="slices a scan along its own dimension"):
        stencild.compile("""vertical K;
            stencil f(x: f64[K], top: f64[]) {
              let total = scan backward K (total = 0.0) { yield total + x; };
              top = total[K = 0];
            }""")
