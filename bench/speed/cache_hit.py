"""The part `hit`: how long a new process waits for a program that is in the daemon's cache.

The time of GT4Py's own front end is measured separately, and is not counted as stencild's.
"""

import argparse
import collections
import contextlib
import pathlib
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any
from unittest import mock

from gt4py.next.ffront import foast_to_gtir

import stencild.gt4py
from bench.common import cases, programs
from bench.common.private_daemon import count_compilations, private_daemon
from bench.speed.findings import Findings, Target, paragraph, rounded, table
from bench.speed.turns import new_process
from stencild.gt4py import _executor, _transforms

MOST_MILLISECONDS = 10
CELLS = 18
SAMPLES = 3

FRONT_END = "GT4Py"
# The functions at which control passes to stencild or back to GT4Py, each with the phase that its
# time counts towards.
_PHASES: list[tuple[str, object, str]] = [
    ("Lower", _transforms, "lower"),
    ("Connect", _transforms, "connect_ahead"),
    ("Connect", _executor, "daemon_for"),
    ("Fetch and load", _executor.Executor, "__call__"),
    ("Fetch and load", _executor.Artifact, "load"),
    ("First call", _executor.Executable, "__call__"),
    (FRONT_END, foast_to_gtir, "foast_to_gtir"),
]
OUR_PHASES = list(dict.fromkeys(phase for phase, _, _ in _PHASES if phase != FRONT_END))

# The seconds that were spent in each phase.
type Sample = dict[str, float]


def measure(args: argparse.Namespace) -> Findings:
    with private_daemon() as scratch:
        with new_process(scratch) as process:
            for program in args.programs:
                process.submit(_first_result, program, args.levels).result()
        compilations = count_compilations()
        samples = {program: _sample(program, args.levels, scratch) for program in args.programs}
        if count_compilations() != compilations:
            raise SystemExit("a new process missed the cache")

    def in_all(sample: Sample) -> float:
        return 1e3 * sum(sample[phase] for phase in OUR_PHASES)

    middle = {name: sorted(each, key=in_all)[SAMPLES // 2] for name, each in samples.items()}
    rows = [
        [
            f"`{name}`",
            *(rounded(1e3 * sample[phase]) for phase in OUR_PHASES),
            rounded(in_all(sample)),
            rounded(1e3 * sample[FRONT_END]),
        ]
        for name, sample in middle.items()
    ]
    imported = median(_import_seconds() for _ in range(SAMPLES))
    note = paragraph(
        f"The median of {SAMPLES} new processes for each program, with a running daemon, on "
        f"{CELLS} cells. The time runs from the decorated program to the end of its first call. "
        "A thread connects while GT4Py's front end runs, so only what is waited for counts. "
        f"Imports come before it, and stencild's takes {rounded(1e3 * imported)} ms."
    )
    targets = []
    if judged := {
        k: in_all(each) for k, each in middle.items() if k not in programs.EXCLUDED_FROM_MEANS
    }:
        worst = max(judged, key=judged.__getitem__)
        goal = f"a cache hit under {MOST_MILLISECONDS} ms beyond GT4Py's front end"
        figure = f"at worst {rounded(judged[worst])} ms, on {worst}"
        targets.append(Target(judged[worst] < MOST_MILLISECONDS, goal, figure))
    heading = ["Cache hit, ms", *OUR_PHASES, "stencild in all", FRONT_END]
    figures = {"seconds": samples, "import_seconds": imported}
    return Findings(figures, [table(heading, rows), note], targets)


def _sample(program: str, levels: int, scratch: pathlib.Path) -> list[Sample]:
    with contextlib.ExitStack() as stack:
        # The processes do their imports concurrently, since that takes seconds. They are then timed
        # one at a time.
        processes = [stack.enter_context(new_process(scratch)) for _ in range(SAMPLES)]
        for imported in [process.submit(_import, program) for process in processes]:
            imported.result()
        return [process.submit(_first_result, program, levels).result() for process in processes]


def _import(program: str) -> None:
    cases.load(program)


def _import_seconds() -> float:
    script = "import time; t = time.perf_counter(); import stencild; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", script]))


def _first_result(name: str, levels: int) -> Sample:
    program = cases.load(name)
    case = cases.Case(program, CELLS, levels, stencild.gt4py.cpu)
    clock = PhaseClock()
    with contextlib.ExitStack() as stack:
        for phase, owner, function in _PHASES:
            timed = clock.charging(phase, getattr(owner, function))
            stack.enter_context(mock.patch.object(owner, function, timed))
        clock.charging(FRONT_END, lambda: case.run(case.compile(program, stencild.gt4py.cpu)))()
    return dict(clock.seconds)


class PhaseClock:
    """Times nested phases. Each moment counts only towards the innermost phase that is running."""

    def __init__(self, now: Callable[[], float] = time.perf_counter) -> None:
        self.seconds: Sample = collections.defaultdict(float)
        self._now = now
        self._running: list[str] = []
        self._since = 0.0

    def charging(self, phase: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return a wrapper of `function` whose time counts towards `phase`."""

        def timed(*args: Any, **kwargs: Any) -> Any:
            self._settle()
            self._running.append(phase)
            try:
                return function(*args, **kwargs)
            finally:
                self._settle()
                self._running.pop()

        return timed

    def _settle(self) -> None:
        now = self._now()
        if self._running:
            self.seconds[self._running[-1]] += now - self._since
        self._since = now
