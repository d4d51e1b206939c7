"""The part `replay`: what `with_backend` in a loop costs, and what a recording saves."""

import argparse
import functools
import importlib
import logging
import pathlib
import sys
from collections.abc import Callable
from statistics import median

import numpy as np

import stencild.gt4py
from bench.common import cases
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, Target, rounded, times
from bench.speed.turns import new_process, take_turn

CALLS = 200
FIELDS = 48
GRID = "R2B2"
LEVELS = 35
STEPS = 10


def measure(args: argparse.Namespace) -> Findings:
    with private_daemon() as scratch, new_process(scratch) as process:
        copied = {
            name: process.submit(_with_backend, name, args.rounds).result()
            for name in ("laplacian", "rho_theta_vn")
        }
        call = process.submit(_replayed_call, args.rounds).result()
        plain, replayed = process.submit(_wave_step, scratch, args.rounds).result()

    targets = [
        Target(
            each <= 2 * kept,
            f"`{name}.with_backend(cpu)(...)` at most twice a kept program's call",
            f"{rounded(1e6 * each)} against {rounded(1e6 * kept)} µs",
        )
        for name, (each, kept) in copied.items()
    ]
    goal = f"a replayed call of {FIELDS} fields with one point each under 3 µs"
    targets.append(Target(call < 3e-6, goal, f"{rounded(1e6 * call)} µs"))
    goal = f"a replayed step of the baroclinic wave on {GRID} 1.5x faster than a plain one"
    figure = (
        f"{times(plain / replayed)}: {rounded(1e3 * replayed)} against {rounded(1e3 * plain)} ms"
    )
    targets.append(Target(plain / replayed >= 1.5, goal, figure))
    return Findings({"with_backend": copied, "call": call, "step": [plain, replayed]}, [], targets)


def _in_turns(rounds: int, *runs: Callable[[], None]) -> list[float]:
    """Return the median seconds of each of `runs`."""
    turns = [[min(take_turn(run)) for run in runs] for _ in range(3 * rounds)]
    return [median(column) for column in zip(*turns, strict=True)]


def _with_backend(name: str, rounds: int) -> list[float]:
    cpu, program = stencild.gt4py.cpu, cases.load(name)
    case = cases.Case(program, 18, 8, cpu)
    kept = program.with_backend(cpu)

    def copy_each_time() -> None:
        for _ in range(CALLS):
            case.run(program.with_backend(cpu))

    def keep() -> None:
        for _ in range(CALLS):
            case.run(kept)

    return [seconds / CALLS for seconds in _in_turns(rounds, copy_each_time, keep)]


def _replayed_call(rounds: int) -> float:
    """The time includes the kernel's, so it bounds the overhead from above."""
    names = [f"f{number}" for number in range(FIELDS)]
    parameters = ", ".join(f"{name}: f64[I]" for name in names)
    total = stencild.compile(
        f"horizontal I; stencil total({parameters}) {{ f0 = {' + '.join(names)}; }}"
    )
    fields = [np.zeros(1) for _ in names]
    with stencild.record() as recording:
        total(*fields)
    return _in_turns(rounds, functools.partial(recording.replay, 100 * CALLS))[0] / (100 * CALLS)


def _wave_step(scratch: pathlib.Path, rounds: int) -> list[float]:
    stencild.gt4py.remember_programs()
    logging.disable(logging.INFO)
    sys.path.append(str(REPOSITORY / "examples"))
    importlib.import_module("grid_generator").generate_grid(GRID).to_netcdf(scratch / "grid.nc")
    setup = importlib.import_module("dynamical_core").experiment(LEVELS, 1, 300.0, scratch)
    examples = importlib.import_module("recorded_core")
    core = examples.RecordedCore(setup, scratch / "grid.nc", stencild.gt4py.cpu)
    core.recording.replay()

    # An even number of steps leaves the time levels where the other kind of step expects them.
    def take_plain_steps() -> None:
        for _ in range(STEPS):
            core.take_plain_step()

    replay = functools.partial(core.recording.replay, STEPS)
    return [seconds / STEPS for seconds in _in_turns(rounds, take_plain_steps, replay)]
