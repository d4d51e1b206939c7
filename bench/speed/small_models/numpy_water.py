"""The model of examples/shallow_water.stencil in NumPy, with arrays along y and x."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

GRAVITY = 9.81
COURANT = 0.5
# The side of a cell, and the Coriolis parameter.
DX = 1e4
F = 1e-4
Y, X = 0, 1


@dataclasses.dataclass
class State:
    h: Array
    u: Array
    v: Array
    time: Array = dataclasses.field(default_factory=lambda: np.zeros(()))


def bump(rows: int, columns: int) -> State:
    """A hill of water off the centre of a current, so that no symmetry hides a wrong shift."""
    y, x = np.meshgrid(np.arange(rows) / rows, np.arange(columns) / columns, indexing="ij")
    h = 1000 + 50 * np.exp(-100 * ((x - 0.3) ** 2 + (y - 0.6) ** 2))
    return State(h, 5 + 3 * np.sin(2 * np.pi * y), 2 * np.cos(2 * np.pi * x))


def _before(a: Array, axis: int) -> Array:
    return np.roll(a, 1, axis)


def _after(a: Array, axis: int) -> Array:
    return np.roll(a, -1, axis)


def _mean_before(a: Array, axis: int) -> Array:
    return 0.5 * (a + _before(a, axis))


def _mean_after(a: Array, axis: int) -> Array:
    return 0.5 * (a + _after(a, axis))


def _advance(start: State, stage: State, span: float) -> State:
    h, u, v = stage.h, stage.u, stage.v
    per_dx = 1 / DX
    flux_x = _mean_before(h, X) * u
    flux_y = _mean_before(h, Y) * v
    vorticity = (v - _before(v, X) - u + _before(u, Y)) * per_dx
    q = (F + vorticity) / _mean_before(_mean_before(h, X), Y)
    bernoulli = GRAVITY * h + 0.5 * (_mean_after(u * u, X) + _mean_after(v * v, Y))
    dh = (flux_x - _after(flux_x, X) + flux_y - _after(flux_y, Y)) * per_dx
    du = (_before(bernoulli, X) - bernoulli) * per_dx
    du += _mean_after(q, Y) * _mean_after(_mean_before(flux_y, X), Y)
    dv = (_before(bernoulli, Y) - bernoulli) * per_dx
    dv -= _mean_after(q, X) * _mean_after(_mean_before(flux_x, Y), X)
    return State(start.h + span * dh, start.u + span * du, start.v + span * dv)


def step(state: State) -> None:
    dt = COURANT * DX / np.max(np.sqrt(GRAVITY * state.h) + np.abs(state.u) + np.abs(state.v))
    stage = state
    for fraction in (3, 2, 1):
        stage = _advance(state, stage, dt / fraction)
    state.h, state.u, state.v = stage.h, stage.u, stage.v
    state.time += dt
