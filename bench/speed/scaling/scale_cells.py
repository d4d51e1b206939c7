"""The part `cells`: how the time and the memory of a call grow with ten times the cells."""

import argparse
import contextlib
import dataclasses
import pathlib
from statistics import median

import stencild.gt4py
from bench.common import cases, memory_usage, programs
from bench.common.private_daemon import count_compilations, private_daemon
from bench.speed.findings import Findings, Target, paragraph, rounded, table, times
from bench.speed.scaling.growth_target import FACTOR, judge_growth
from bench.speed.turns import new_process, take_turn, take_turns


@dataclasses.dataclass(frozen=True)
class Figures:
    run_seconds: list[float]
    arguments_mib: float
    # What compiling and calling add to the process's peak memory, which is mostly temporaries.
    beyond_mib: float
    compilations: int

    @property
    def seconds(self) -> float:
        return median(self.run_seconds)

    @property
    def mib(self) -> float:
        return self.arguments_mib + self.beyond_mib


def measure(args: argparse.Namespace) -> Findings:
    names = [
        name for name in args.programs if name not in programs.EXCLUDED_FROM_MEANS
    ] or args.programs
    with private_daemon() as scratch:
        pairs = {name: _measure_program(name, args, scratch) for name in names}

    slower = {name: large.seconds / small.seconds for name, (small, large) in pairs.items()}
    larger = {name: large.mib / small.mib for name, (small, large) in pairs.items()}
    rows = [
        [
            f"`{name}`",
            " to ".join(rounded(1e3 * each.seconds) for each in pair),
            times(slower[name]),
            " to ".join(rounded(each.mib) for each in pair),
            times(larger[name]),
            " to ".join(rounded(each.beyond_mib) for each in pair),
        ]
        for name, pair in pairs.items()
    ]
    heading = ["More cells", "Run time, ms", "Growth", "MiB", "Growth", "Beyond the arguments"]
    note = paragraph(
        f"From {args.cells:,} to {FACTOR * args.cells:,} cells, each in a new process. The memory "
        "is that of the arguments, and all that compiling and calling add to the process's peak."
    )
    again = sum(large.compilations for _, large in pairs.values())
    targets = [
        judge_growth("cells", "time", slower),
        judge_growth("cells", "memory", larger),
        Target(again == 0, "no new compilation for a larger grid", str(again)),
    ]
    figures = {name: [vars(each) for each in pair] for name, pair in pairs.items()}
    return Findings(figures, [table(heading, rows), note], targets)


def _measure_program(name: str, args: argparse.Namespace, scratch: pathlib.Path) -> list[Figures]:
    with contextlib.ExitStack() as stack:
        sizes = args.cells, FACTOR * args.cells
        processes = {cells: stack.enter_context(new_process(scratch)) for cells in sizes}
        for made in [
            p.submit(_prepare, name, cells, args.levels) for cells, p in processes.items()
        ]:
            made.result()
        first = {cells: process.submit(_start).result() for cells, process in processes.items()}
        seconds = take_turns({cells: (p, _turn) for cells, p in processes.items()}, args.rounds)
    return [dataclasses.replace(first[cells], run_seconds=seconds[cells]) for cells in sizes]


def _prepare(name: str, cells: int, levels: int) -> None:
    global _program, _case
    _program = cases.load(name)
    _case = cases.Case(_program, cells, levels, stencild.gt4py.cpu)


def _start() -> Figures:
    global _compiled
    compilations = count_compilations()
    memory_usage.reset_peak()
    before = memory_usage.resident_mib()
    _compiled = _case.compile(_program, stencild.gt4py.cpu)
    _case.run(_compiled)
    beyond = memory_usage.peak_mib() - before
    arguments = sum(array.nbytes for array in _case.arrays.values()) / 2**20
    return Figures([], arguments, beyond, count_compilations() - compilations)


def _turn() -> list[float]:
    return take_turn(lambda: _case.run(_compiled))


# The program and the arguments that were prepared in this process.
_program: object
_case: cases.Case
_compiled: object
