"""The part `start`: ICON4Py's driver to its first step, with and without `remember_programs`."""

import argparse
import json
import os
import pathlib
import subprocess
import sys
import time
from typing import NamedTuple

from bench.common.paths import REPOSITORY
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, Target, paragraph, rounded, table

GRID = "R2B3"
MOST_SHARES = {"cold": 0.70, "warm": 0.35}


class Start(NamedTuple):
    seconds: float
    state: str


def measure(_args: argparse.Namespace) -> Findings:
    starts: dict[str, dict[str, Start]] = {}
    with private_daemon() as inputs:
        example = REPOSITORY / "examples/aqua_planet.py"
        _python(inputs, str(example), str(inputs), f"--grid={GRID}")
        _run(inputs, "imports")
        for mode in ("plain", "remembering"):
            with private_daemon():
                starts[mode] = {cache: _time(inputs, mode) for cache in MOST_SHARES}

    rows, targets = [], []
    for cache, most in MOST_SHARES.items():
        plain, ours = (starts[mode][cache].seconds for mode in starts)
        share = f"{ours / plain:.0%}"
        rows.append([cache.capitalize(), rounded(plain), rounded(ours), share])
        goal = f"the driver's {cache} start takes at most {most:.0%} of its plain start"
        targets.append(Target(ours / plain <= most, goal, share))
    right = len({start.state for each in starts.values() for start in each.values()}) == 1
    targets.append(Target(right, "all starts give the same bits", "yes" if right else "no"))
    note = paragraph(
        f"The aqua planet on {GRID}, from the start of Python to the end of the first step. A cold "
        "start has an empty cache. Python's bytecode is cached in all cases."
    )
    heading = ["Start, s", "Plain", "Remembering", "Share"]
    return Findings(starts, [table(heading, rows), note], targets, right)


def _python(inputs: pathlib.Path, *arguments: str) -> str:
    path = os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")]))
    variables = {
        "PYTHONPATH": path,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(inputs / "bytecode"),
    }
    command = [sys.executable, "-P", *arguments]
    done = subprocess.run(
        command, cwd=inputs, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def _run(inputs: pathlib.Path, mode: str) -> str:
    flags = ["--icon4py-backend=stencild_cpu", f"--grid-file-path={inputs}/grid.nc"]
    flags += [f"--config-file-path={inputs}/config", f"--output-path={inputs}/{time.time_ns()}"]
    return _python(inputs, "-m", "bench.speed.model.start_driver", mode, *flags)


def _time(inputs: pathlib.Path, mode: str) -> Start:
    start = time.time()
    report = json.loads(_run(inputs, mode).splitlines()[-1])
    return Start(report["end"] - start, report["state"])
