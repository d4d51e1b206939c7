"""A contender is one backend with one memory layout, as it competes in the benchmark.

Each contender runs in a process of its own, so that none benefits from another's warm caches.
"""

import dataclasses
import sys
import time
from typing import Any

import numpy as np
from gt4py.next.program_processors.runners import gtfn
from numpy.typing import NDArray

import stencild.gt4py
from bench.common import cartesian_programs, cases, peers
from bench.common.single_precision import SingleCase
from bench.speed import peer_cache
from bench.speed.turns import take_turn


@dataclasses.dataclass(frozen=True)
class FirstResult:
    # The time from the decorated program to the end of its first call.
    seconds: float
    outputs: dict[str, NDArray[Any]]


@dataclasses.dataclass
class _Work:
    program: Any
    backend: Any
    case: cases.Case
    compiled: Any = None
    # The outputs as they were before the first call.
    initial: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)

    def call(self) -> None:
        self.case.run(self.compiled)

    def restore(self) -> None:
        """Reset the outputs, so that a program that updates in place always sees the same data."""
        for name, array in self.initial.items():
            self.case.arrays[name][...] = array


@dataclasses.dataclass(frozen=True)
class Contender:
    backend: str
    # "default" uses the backend's own allocator. "vertical" uses stencild's, whose levels are
    # contiguous. "horizontal" uses the peers', whose first horizontal dimension is contiguous.
    layout: str
    # Whether the program computes in f32, and not in f64.
    single: bool = False

    def __str__(self) -> str:
        if self.single:
            return f"{self.backend}, f32"
        return self.backend if self.layout == "default" else f"{self.backend}, {self.layout}"

    @property
    def is_peer(self) -> bool:
        return self.backend != "stencild"

    def environment(self) -> dict[str, str]:
        """Return the environment variables that only this contender's process needs."""
        return peer_cache.environment(self.backend) if self.is_peer else {}

    def warm_up(self) -> None:
        """Do the one-time work before any timing: start the daemon, or set up a build cache."""
        sys.setrecursionlimit(peers.RECURSION_LIMIT)
        self._prepare(cartesian_programs.warm_up, cells=9, levels=2)
        self.start()

    def prepare(self, program: str, cells: int, levels: int, icosahedral: bool = False) -> None:
        """Import `program` and make its arguments. The methods below then work on it."""
        self._prepare(cases.load(program), cells, levels, icosahedral)

    def start(self) -> FirstResult:
        """Compile the program and call it once."""
        work = _work[self]
        arrays = work.case.arrays
        before = {name: array.copy(order="K") for name, array in arrays.items()}

        start, stopwatch = time.perf_counter(), peer_cache.Stopwatch()
        work.compiled = work.case.compile(work.program, work.backend)
        work.call()
        # The daemon is not a child of this process, so its CPU time cannot be counted. stencild is
        # therefore always charged the wall time.
        seconds = stopwatch.seconds() if self.is_peer else time.perf_counter() - start

        outputs = {k: a for k, a in arrays.items() if not np.array_equal(a, before[k])}
        work.initial = {name: before[name] for name in outputs}
        return FirstResult(seconds, outputs)

    def turn(self) -> list[float]:
        """Call the program a few times, and return the seconds of each call."""
        return take_turn(_work[self].call, _work[self].restore)

    def burst(self, calls: int) -> list[float]:
        """Run a few bursts of `calls` calls, and return the mean seconds per call of each."""
        work = _work[self]

        def repeat() -> None:
            for _ in range(calls):
                work.call()

        return [seconds / calls for seconds in take_turn(repeat, work.restore)]

    def allocator(self, backend: Any) -> Any:
        by_layout = {"vertical": stencild.gt4py.cpu, "horizontal": gtfn.run_gtfn}
        return by_layout.get(self.layout, backend)

    def _prepare(self, program: Any, cells: int, levels: int, icosahedral: bool = False) -> None:
        _work.clear()
        backend = self._make_backend(program)
        kind = SingleCase if self.single else cases.Case
        case = kind(program, cells, levels, self.allocator(backend), icosahedral=icosahedral)
        _work[self] = _Work(program, backend, case)

    def _make_backend(self, program: Any) -> Any:
        """Return the backend, tuned for `program` as ICON4Py's model code tunes it."""
        if self.backend == "stencild":
            if self.layout == "default":
                return stencild.gt4py.cpu
            return stencild.gt4py.make_backend(stencild.Options(layout="horizontal"))
        return peers.make_backend(self.backend, program, own_layout=self.layout == "default")


OURS = Contender("stencild", "default")
OURS_HORIZONTAL = Contender("stencild", "horizontal")
OURS_SINGLE = Contender("stencild", "default", single=True)

# The program and the arguments that were last prepared in this process.
_work: dict[Contender, _Work] = {}
