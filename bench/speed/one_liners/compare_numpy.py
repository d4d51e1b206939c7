"""Times each program and NumPy's equivalent in turns, on the same arrays."""

import argparse
import functools
from statistics import geometric_mean, median

import numpy as np

import stencild
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, Target, paragraph, rounded, table, times
from bench.speed.one_liners.programs import OneLiner, one_liners
from bench.speed.turns import new_process, take_turn

MOST_SLOWDOWN = 1.5


def measure(args: argparse.Namespace) -> Findings:
    with private_daemon() as scratch, new_process(scratch, {"OMP_NUM_THREADS": "1"}) as process:
        seconds = process.submit(_time_all, args.rounds).result()
    ratios = {name: ours / theirs for name, (ours, theirs) in seconds.items()}
    rows = [
        [name, *(rounded(1e3 * each) for each in both), times(ratios[name])]
        for name, both in seconds.items()
    ]
    slow = [name for name, ratio in ratios.items() if ratio > MOST_SLOWDOWN]
    worst = max(ratios, key=ratios.__getitem__)
    target = Target(
        not slow,
        f"each program of one line takes at most {times(MOST_SLOWDOWN)} NumPy's time",
        f"{len(slow)} of {len(ratios)} take longer; at worst {times(ratios[worst])} for {worst}",
    )
    mean = geometric_mean(ratios.values())
    note = f"The geometric mean is {times(mean)}, with NumPy {np.__version__}."
    heading = ["Program", "stencild, ms", "NumPy, ms", "Ratio"]
    return Findings(seconds, [table(heading, rows), paragraph(note)], [target])


def _time_all(rounds: int) -> dict[str, list[float]]:
    return {str(each): _time(each, rounds) for each in one_liners()}


def _time(program: OneLiner, rounds: int) -> list[float]:
    arguments, expected = program.arguments(), program.arguments()
    stencil = stencild.compile(program.text())
    stencil(*arguments)
    program.numpy(*expected)
    tolerance = 1e-6 if program.dtype == "f32" else 1e-12
    np.testing.assert_allclose(arguments[-1], expected[-1], rtol=tolerance, err_msg=str(program))

    calls = [functools.partial(each, *arguments) for each in (stencil, program.numpy)]
    turns = [[min(take_turn(call)) for call in calls] for _ in range(rounds)]
    return [median(each) for each in zip(*turns, strict=True)]
