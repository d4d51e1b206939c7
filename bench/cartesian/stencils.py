"""Five GTScript stencils, each of a kind that a weather model has many of."""

# ruff: noqa: F841 (a stencil assigns to its arguments)
# mypy: ignore-errors

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    PARALLEL,
    Field,
    I,
    computation,
    exp,
    horizontal,
    interval,
    region,
)

Real = Field[np.float64]
Surface = Field[IJ, np.float64]


def diffusion(q: Real, coefficient: Real, out: Real) -> None:
    """Fourth-order horizontal diffusion, with a limiter that keeps it from steepening gradients."""
    with computation(PARALLEL), interval(...):
        laplacian = 4.0 * q - (q[1, 0, 0] + q[-1, 0, 0] + q[0, 1, 0] + q[0, -1, 0])
        east = laplacian[1, 0, 0] - laplacian
        east = 0.0 if east * (q[1, 0, 0] - q) > 0.0 else east
        north = laplacian[0, 1, 0] - laplacian
        north = 0.0 if north * (q[0, 1, 0] - q) > 0.0 else north
        out = q - coefficient * (east - east[-1, 0, 0] + north - north[0, -1, 0])


def advection(q: Real, source: Real, w: Real, density: Real, out: Real, dt: float) -> None:
    """Implicit vertical advection, as a tridiagonal solve in each column."""
    with computation(FORWARD):
        with interval(0, 1):
            below = 0.125 * dt * (w[1, 0, 1] + w[0, 0, 1]) / density
            pivot = 1.0 / (1.0 - below)
            upper = below * pivot
            right = (q + dt * source - below * (q[0, 0, 1] - q)) * pivot
        with interval(1, -1):
            above = -0.125 * dt * (w[1, 0, 0] + w) / density
            below = 0.125 * dt * (w[1, 0, 1] + w[0, 0, 1]) / density
            pivot = 1.0 / (1.0 - above - below - above * upper[0, 0, -1])
            upper = below * pivot
            explicit = above * (q[0, 0, -1] - q) + below * (q[0, 0, 1] - q)
            right = (q + dt * source - explicit - above * right[0, 0, -1]) * pivot
        with interval(-1, None):
            above = -0.125 * dt * (w[1, 0, 0] + w) / density
            pivot = 1.0 / (1.0 - above - above * upper[0, 0, -1])
            right = (q + dt * source - above * (q[0, 0, -1] - q + right[0, 0, -1])) * pivot
    with computation(BACKWARD):
        with interval(-1, None):
            out = right
        with interval(0, -1):
            out = right - upper * out[0, 0, 1]


@gtscript.function
def _limited_slope(q):
    centred = 0.25 * (q[1, 0, 0] - q[-1, 0, 0])
    rise = max(max(q[-1, 0, 0], q), q[1, 0, 0]) - q
    fall = q - min(min(q[-1, 0, 0], q), q[1, 0, 0])
    size = min(min(abs(centred), rise), fall)
    return size if centred > 0.0 else -size


def flux(q: Real, courant: Real, width: Surface, out: Real) -> None:
    """A piecewise-parabolic flux with a limiter, and one-sided values at the edges of a face."""
    with computation(PARALLEL), interval(...):
        slope = _limited_slope(q)
        edge = 0.5 * (q[-1, 0, 0] + q) + (slope[-1, 0, 0] - slope) / 3.0
        with horizontal(region[I[0], :], region[I[-1], :]):
            edge = (width[-1, 0] * q + width * q[-1, 0, 0]) / (width[-1, 0] + width)
        with horizontal(region[I[0] + 1, :]):
            edge = (3.0 * q[-1, 0, 0] + 11.0 * q - 2.0 * (q[1, 0, 0] - q)) / 14.0
        with horizontal(region[I[-1] - 1, :]):
            edge = (3.0 * q + 11.0 * q[-1, 0, 0] - 2.0 * (q[-2, 0, 0] - q[-1, 0, 0])) / 14.0
        left = edge - q
        right = edge[1, 0, 0] - q
        if left * right >= 0.0:
            left = 0.0
            right = 0.0
        curvature = left + right
        if courant > 0.0:
            out = q[-1, 0, 0] + (1.0 - courant) * (right[-1, 0, 0] - courant * curvature[-1, 0, 0])
        else:
            out = q + (1.0 + courant) * (left + courant * curvature)


def remap(q: Real, before: Real, after: Real, out: Real) -> None:
    """A conservative remap from the layers between the pressures `before` to those `after`."""
    with computation(FORWARD), interval(0, 1):
        lag = 0
    with computation(FORWARD), interval(1, -1):
        lag = lag[0, 0, -1]
        top = after
        mass = 0.0
        while before[0, 0, lag + 1] < after[0, 0, 1]:
            mass += q[0, 0, lag] * (before[0, 0, lag + 1] - top)
            top = before[0, 0, lag + 1]
            lag += 1
        out = (mass + q[0, 0, lag] * (after[0, 0, 1] - top)) / (after[0, 0, 1] - after)
        lag -= 1


def physics(t: Real, vapour: Real, cloud: Real, p: Real, rain: Surface, dt: float) -> None:
    """Condensation, and rain that forms in clouds and evaporates as it falls through a column."""
    with computation(FORWARD), interval(0, 1):
        rain = 0.0
    with computation(FORWARD), interval(1, None):
        mass = (p - p[0, 0, -1]) / 9.81
        saturation = 380.0 / p * exp(17.27 * (t - 273.15) / (t - 35.86))
        response = 1.0 + 1.02e7 * saturation / ((t - 35.86) * (t - 35.86))
        condensed = max((vapour - saturation) / response, -cloud)
        cloud += condensed
        if cloud > 2.0e-4:
            converted = (cloud - 2.0e-4) * (1.0 - exp(-dt * (1.0e-3 + 2.2 * rain**0.875)))
            cloud -= converted
            rain += converted * mass / dt
        elif rain > 0.0 and vapour - condensed < saturation:
            wanted = 5.0e-4 * dt * (saturation - vapour + condensed) * rain**0.5
            evaporated = min(wanted, rain * dt / mass)
            rain = max(rain - evaporated * mass / dt, 0.0)
            condensed -= evaporated
        vapour -= condensed
        t += 2490.0 * condensed


STENCILS = {each.__name__: each for each in (diffusion, advection, flux, remap, physics)}
