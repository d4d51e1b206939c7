"""The part `tune`: each program's time with the schedule that tuning finds, beside the default's.

Both run in one process on the same arrays, in turns, after the search has ended.
"""

import argparse
import functools
import logging
import logging.handlers
from statistics import geometric_mean, median
from typing import Any

import stencild.gt4py
from bench.common import cases
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, paragraph, rounded, table
from bench.speed.turns import new_process, take_turn

LAYOUTS = ("vertical", "horizontal")


def measure(args: argparse.Namespace) -> Findings:
    figures = {}
    with private_daemon() as scratch, new_process(scratch) as process:
        for name in args.programs:
            for layout in LAYOUTS:
                figures[f"`{name}`, {layout}"] = process.submit(_tune, name, layout, args).result()
    rows = [
        [name, rounded(1e3 * each["default"]), rounded(1e3 * each["tuned"]), each["search"]]
        for name, each in figures.items()
    ]
    mean = geometric_mean(each["tuned"] / each["default"] for each in figures.values())
    note = f"With searches of {args.tune_seconds} s, tuning leaves {mean:.0%} of the time."
    heading = ["Program", "Default, ms", "Tuned, ms", "The search"]
    return Findings(figures, [table(heading, rows), paragraph(note)], [])


def _tune(name: str, layout: Any, args: argparse.Namespace) -> dict[str, Any]:
    program = cases.load(name)
    untuned, tuned = (
        stencild.gt4py.make_backend(options)
        for options in (
            stencild.Options(layout=layout, tuning="default"),
            stencild.Options(layout=layout, tune_seconds=args.tune_seconds),
        )
    )
    case = cases.Case(program, args.cells, args.levels, untuned)
    calls = [functools.partial(case.run, case.compile(program, each)) for each in (untuned, tuned)]
    before = {key: array.copy(order="K") for key, array in case.arrays.items()}

    log = logging.handlers.BufferingHandler(capacity=1000)
    logging.getLogger("stencild").handlers = [log]
    calls[1]()
    outputs = {key: old for key, old in before.items() if (old != case.arrays[key]).any()}

    def restore() -> None:
        for key, old in outputs.items():
            case.arrays[key][...] = old

    turns = [[median(take_turn(call, restore)) for call in calls] for _ in range(args.rounds)]
    default_seconds, tuned_seconds = map(median, zip(*turns, strict=True))
    search = [text for each in log.buffer if "tried" in (text := each.getMessage())][-1]
    return {"default": default_seconds, "tuned": tuned_seconds, "search": search.partition(": ")[2]}
