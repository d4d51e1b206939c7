"""One backend in one layout. Each lives in a process of its own, so that none warms another."""

import dataclasses
import pkgutil
import sys
import time
from typing import Any

import numpy as np
from gt4py.next.program_processors.runners import dace, gtfn
from icon4py.model.common import model_options
from numpy.typing import NDArray

import cartesian
import cases
import stencild.gt4py
from programs import MUPHYS


@dataclasses.dataclass(frozen=True)
class FirstResult:
    # From the decorated program to the end of its first call.
    seconds: float
    outputs: dict[str, NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Contender:
    backend: str
    # "default" is the backend's own allocator. "vertical" has contiguous levels.
    layout: str

    def __str__(self) -> str:
        return self.backend if self.layout == "default" else f"{self.backend}, {self.layout}"

    def warm_up(self) -> None:
        """Pay what is paid once: start the daemon, or set up an empty build cache."""
        # The peers' passes recurse deeply, and ICON4Py raises the limit for them.
        sys.setrecursionlimit(10_000)
        self._start(cartesian.warm_up, cells=9, levels=2)

    def start(self, program: str, cells: int, levels: int) -> FirstResult:
        """Compile `program` and call it once. Later calls of `repeat` time it."""
        return self._start(cases.load(program), cells, levels)

    def repeat(self, calls: int) -> list[float]:
        """The seconds that each of `calls` calls takes, after one that wakes the threads."""
        case, compiled, initial = _current
        seconds = []
        for _ in range(calls + 1):
            # A program that updates in place must not drift.
            for name, array in initial.items():
                case.arrays[name][...] = array
            start = time.perf_counter()
            case.run(compiled)
            seconds.append(time.perf_counter() - start)
        return seconds[1:]

    def _start(self, program: Any, cells: int, levels: int) -> FirstResult:
        global _current
        backend = self._make_backend(program)
        allocator = backend if self.layout == "default" else stencild.gt4py.cpu
        case = cases.Case(program, cells, levels, allocator)
        before = {name: array.copy(order="K") for name, array in case.arrays.items()}

        start = time.perf_counter()
        compiled = case.compile(program, backend)
        case.run(compiled)
        seconds = time.perf_counter() - start

        outputs = {k: a for k, a in case.arrays.items() if not np.array_equal(a, before[k])}
        _current = case, compiled, {name: before[name] for name in outputs}
        return FirstResult(seconds, outputs)

    def _make_backend(self, program: Any) -> Any:
        """The backend, tuned for `program` as ICON4Py's model code tunes it."""
        if self.backend == "stencild":
            return stencild.gt4py.cpu
        unit_stride = self.layout == "default" and not cases.is_cartesian(program)
        if self.backend == "gtfn_cpu":
            factory: Any = gtfn.GTFNBackendFactory
            return factory(otf_workflow__unstructured_horizontal_has_unit_stride=unit_stride)

        options = model_options.get_dace_options(program.__name__)
        if program.__name__ == "graupel_run":
            hooks = pkgutil.resolve_name(f"{MUPHYS}.implementations.graupel_dace_hooks")
            at = pkgutil.resolve_name(f"{dace.__name__}.transformations:GT4PyAutoOptHook")
            options["optimization_args"]["optimization_hooks"] = {
                at.TopLevelDataFlowPre: hooks.remove_self_copy_inside_scan,
                at.TopLevelDataFlowPost: hooks.rename_intermediate_access_nodes,
            }
        return dace.make_dace_backend(
            gpu=False, unstructured_horizontal_has_unit_stride=unit_stride, **options
        )


# What this process last started: the case, its compiled program, and its outputs before the call.
_current: tuple[cases.Case, Any, dict[str, NDArray[Any]]]
