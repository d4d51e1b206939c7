"""The benchmarks' programs on a Cartesian grid. They are defined here because ICON4Py has none."""

# GT4Py's dimensions are values that its annotations use as types.
# mypy: disable-error-code="valid-type, call-arg, no-any-return, operator, arg-type"

import gt4py.next as gtx
from gt4py.next import where
from icon4py.model.common.dimension import KDim as K

I = gtx.Dimension("I")
J = gtx.Dimension("J")
Field = gtx.Field[gtx.Dims[I, J, K], gtx.float64]


@gtx.field_operator
def _laplacian(f: Field) -> Field:
    return 4.0 * f - (f(I + 1) + f(I - 1) + f(J + 1) + f(J - 1))


@gtx.field_operator
def _hdiff(f: Field, coeff: Field) -> Field:
    lap = _laplacian(f)
    fx, fy = lap(I + 1) - lap, lap(J + 1) - lap
    fx = where(fx * (f(I + 1) - f) > 0.0, 0.0, fx)
    fy = where(fy * (f(J + 1) - f) > 0.0, 0.0, fy)
    return f - coeff * (fx - fx(I - 1) + fy - fy(J - 1))


@gtx.field_operator
def _double(f: Field) -> Field:
    return f + f


@gtx.program
def laplacian(f: Field, out: Field, ni: gtx.int32, nj: gtx.int32, vertical_end: gtx.int32) -> None:
    _laplacian(f, out=out, domain={I: (2, ni + 2), J: (2, nj + 2), K: (0, vertical_end)})


@gtx.program
def hdiff(
    f: Field, coeff: Field, out: Field, ni: gtx.int32, nj: gtx.int32, vertical_end: gtx.int32
) -> None:
    _hdiff(f, coeff, out=out, domain={I: (2, ni + 2), J: (2, nj + 2), K: (0, vertical_end)})


@gtx.program
def warm_up(f: Field, out: Field) -> None:
    _double(f, out=out)
