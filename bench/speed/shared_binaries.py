"""The part `sharing`: what it costs that one binary serves any skip values and static floats.

Each program runs as stencild compiles it, and specialised: for tables without a skip value, and
with its floats as constants. Both run in one process on the same arrays, in turns.
"""

import argparse
import contextlib
import functools
from collections.abc import Iterator
from statistics import geometric_mean, median
from typing import Any
from unittest import mock

import stencild.gt4py
from bench.common import cases
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, Target, paragraph, table, times
from bench.speed.turns import new_process, take_turn
from stencild.gt4py import _signature, _transforms
from stencild.gt4py._lowering import lower
from stencild.gt4py._values import Value

LAYOUTS = ("vertical", "horizontal")
MOST_COST = 1.03


def measure(args: argparse.Namespace) -> Findings:
    ratios: dict[str, list[float]] = {}
    with private_daemon() as scratch, new_process(scratch) as process:
        for name in args.programs:
            runs = [process.submit(_ratio, name, layout, args) for layout in LAYOUTS]
            ratios[name] = [each.result() for each in runs]
    rows = [[f"`{name}`", *map(times, row)] for name, row in ratios.items()]
    mean = geometric_mean(ratio for row in ratios.values() for ratio in row)
    goal = f"shared binaries take at most {times(MOST_COST)} the time of specialised ones"
    note = paragraph("The time of the shared binary over that of the specialised one.")
    heading = ["Program", *(f"{layout.capitalize()} contiguous" for layout in LAYOUTS)]
    return Findings(
        ratios, [table(heading, rows), note], [Target(mean <= MOST_COST, goal, times(mean))]
    )


@contextlib.contextmanager
def _specialising() -> Iterator[None]:
    def constant_if_static(
        node: int, *slots: Any, folded: int | None = None, **others: Any
    ) -> Value:
        return Value(node if folded is None else folded, *slots, **others)

    with (
        mock.patch.object(_transforms, "lower", functools.partial(lower, may_assume=False)),
        mock.patch.object(_signature, "Value", constant_if_static),
    ):
        yield


def _ratio(name: str, layout: Any, args: argparse.Namespace) -> float:
    program = cases.load(name)
    backend = stencild.gt4py.make_backend(stencild.Options(layout=layout))
    case = cases.Case(program, args.cells, args.levels, backend)
    shared = case.compile(program, backend, static_floats=True)
    with _specialising():
        specialised = case.compile(program, backend, static_floats=True)
    initial = {name: array.copy(order="K") for name, array in case.arrays.items()}

    def restore() -> None:
        for name, array in initial.items():
            case.arrays[name][...] = array

    def seconds(compiled: Any) -> float:
        return min(take_turn(functools.partial(case.run, compiled), restore))

    return median(seconds(shared) / seconds(specialised) for _ in range(3 * args.rounds))
