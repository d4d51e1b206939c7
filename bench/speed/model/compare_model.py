"""Compares ICON4Py's dynamical core on stencild with an empty cache and on DaCe with a full one."""

import argparse
import dataclasses
import os
import pathlib
import subprocess
import sys
from collections.abc import Iterator
from statistics import median

import numpy as np

from bench.common.memory_usage import daemon_peaks_mib
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import count_compilations, private_daemon
from bench.common.verdicts import Outputs, relative_error
from bench.speed import peer_cache
from bench.speed.findings import Findings, Target, paragraph, rounded, table, times
from bench.speed.model import run_model

DACE = "dace_cpu"
GRID = "R2B4"
STEP_SPEEDUP = 2
# The final states of gtfn and DaCe differ by 5e-11, and the tolerance is ten times that.
MAX_ERROR = 5e-10
EXAMPLES = REPOSITORY / "examples"


@dataclasses.dataclass(frozen=True)
class Run:
    # The time from before the model's imports to the end of its first step.
    first_step_seconds: float
    # The time of each later step.
    step_seconds: list[float]
    peak_mib: float


def measure(args: argparse.Namespace) -> Findings:
    with private_daemon() as scratch:
        script = f"import grid_generator as g; g.generate_grid('{GRID}').to_netcdf('grid.nc')"
        subprocess.run([sys.executable, "-c", script], cwd=scratch, check=True)
        ours, our_state = _run("stencild_cpu", scratch, {})
        daemon_mib, binaries = sum(daemon_peaks_mib()), count_compilations()
        print(f"stencild: first step after {rounded(ours.first_step_seconds)} s", flush=True)

        figures = {"stencild": vars(ours), "daemon_mib": daemon_mib, "binaries": binaries}
        rows = [_row("stencild, cold", ours, rounded(daemon_mib))]
        note = (
            f"The baroclinic wave on {GRID} with {run_model.LEVELS} levels, for {run_model.STEPS} "
            f"steps. The time to the first step includes the model's imports, and for stencild "
            f"{binaries} compilations and the daemon's start. The daemon's memory is the sum of "
            "its own peak and its workers'."
        )
        targets, right = [], all(np.isfinite(field).all() for field in our_state.values())
        if DACE in args.peers:
            theirs, their_state, cold = _run_dace_warm(scratch)
            error = relative_error(our_state, their_state)
            figures |= {DACE: vars(theirs), f"{DACE}_cold": vars(cold), "error": error}
            rows.append(_row(f"{DACE}, warm", theirs, ""))
            when = f"kept from {cold.kept_from}" if cold.kept_from else "measured in this run"
            note += (
                f" With an empty cache, DaCe's run took {cold.seconds / 60:.0f} minutes ({when})."
            )
            targets, right = list(judge(ours, daemon_mib, theirs, error)), error <= MAX_ERROR

    heading = ["Whole model", "To the first step, s", "A step, s", "Peak, MiB", "Daemon, MiB"]
    return Findings(figures, [table(heading, rows), paragraph(note)], targets, right)


def judge(ours: Run, daemon_mib: float, theirs: Run, error: float) -> Iterator[Target]:
    first, their_first = ours.first_step_seconds, theirs.first_step_seconds
    goal = "the model's cold start beats DaCe's warm start"
    yield Target(first < their_first, goal, f"{rounded(first)} against {rounded(their_first)} s")

    speedup = median(theirs.step_seconds) / median(ours.step_seconds)
    goal = f"a step of the model {STEP_SPEEDUP}x faster than DaCe's"
    yield Target(speedup >= STEP_SPEEDUP, goal, times(speedup))

    for what, mib in (
        ("process", ours.peak_mib),
        ("process and daemon", ours.peak_mib + daemon_mib),
    ):
        goal = f"the model's {what} in no more memory than DaCe"
        yield Target(mib <= theirs.peak_mib, goal, f"{mib:.0f} against {theirs.peak_mib:.0f} MiB")

    goal = f"the model's final states agree to {MAX_ERROR:.0e}"
    yield Target(error <= MAX_ERROR, goal, f"{error:.1e}")


def _row(name: str, run: Run, daemon: str) -> list[str]:
    figures = run.first_step_seconds, median(run.step_seconds), run.peak_mib
    return [name, *map(rounded, figures), daemon]


def _run_dace_warm(scratch: pathlib.Path) -> tuple[Run, Outputs, peer_cache.Cold]:
    """Run the model on DaCe with a full cache. A run that had to compile is repeated."""
    cold = None
    for _ in range(2):
        builds, stopwatch = peer_cache.count_builds(DACE), peer_cache.Stopwatch()
        run, state = _run(DACE, scratch, peer_cache.environment(DACE))
        cold = cold or peer_cache.cold_seconds(DACE, "model", stopwatch.seconds())
        if peer_cache.count_builds(DACE) == builds:
            return run, state, cold
        print("DaCe had to compile, so that was no warm start", flush=True)
    raise SystemExit("DaCe compiles again in every run, so it has no warm start to measure")


def _run(backend: str, scratch: pathlib.Path, extra: dict[str, str]) -> tuple[Run, Outputs]:
    folders = str(REPOSITORY), str(EXAMPLES), os.environ.get("PYTHONPATH")
    path = os.pathsep.join(filter(None, folders))
    # -P keeps the scratch folder, which has a subfolder named stencild, off the module path.
    command = [sys.executable, "-P", "-m", run_model.__name__, backend, "grid.nc", "run.npz"]
    subprocess.run(command, cwd=scratch, env=os.environ | extra | {"PYTHONPATH": path}, check=True)
    with np.load(scratch / "run.npz") as saved:
        run = Run(*(saved[field.name].tolist() for field in dataclasses.fields(Run)))
        return run, {name: saved[name] for name in run_model.PROGNOSTIC_FIELDS}
