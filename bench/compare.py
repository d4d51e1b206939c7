"""Measure stencild beside gtfn and DaCe, in one run, and print each target with its figure."""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import programs
import report
from contender import Contender, FirstResult
from report import OURS

PEERS = ["gtfn_cpu", "dace_cpu"]
CALLS_PER_ROUND = 3
# OpenMP's threads spin for a while after a call, and would slow the next contender down.
SETTLE_SECONDS = 0.05

type Processes = dict[Contender, ProcessPoolExecutor]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--programs", nargs="+", choices=programs.PROGRAMS, default=programs.DEFAULT
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--cells", type=positive, default=20_000)
    parser.add_argument("--levels", type=positive, default=80)
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=10, help="turns of each contender")
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def set_environment(scratch: pathlib.Path, threads: int) -> None:
    """For the contenders' processes: empty caches, and the settings that ICON4Py runs with."""
    os.environ.pop("STENCILD_ADDRESS", None)
    os.environ.update(
        STENCILD_CACHE_DIR=str(scratch / "stencild"),
        GT4PY_BUILD_CACHE_LIFETIME="session",
        GT4PY_BUILD_JOBS="0",
        CCACHE_DISABLE="1",
        CXXFLAGS="-march=native",
        OMP_NUM_THREADS=str(threads),
        PYTHONOPTIMIZE="1",
    )


def stencilctl(*arguments: str) -> str:
    command = [str(pathlib.Path(sys.executable).with_name("stencilctl")), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def count_compilations() -> int:
    return int(json.loads(stencilctl("stats", "--json"))["compilations"])


def relative_error(ours: FirstResult, theirs: FirstResult) -> float:
    if not ours.outputs or ours.outputs.keys() != theirs.outputs.keys():
        return math.inf
    errors = [
        float(np.abs(ours.outputs[name] - expected).max() / (np.abs(expected).max() or 1))
        for name, expected in theirs.outputs.items()
    ]
    return math.inf if any(map(math.isnan, errors)) else max(errors)


def measure(processes: Processes, program: str, args: argparse.Namespace) -> report.Row:
    first = {
        contender: process.submit(contender.start, program, args.cells, args.levels).result()
        for contender, process in processes.items()
    }
    row = {
        contender: report.Figures(result.seconds, relative_error(first[OURS], result))
        for contender, result in first.items()
    }
    # Taking turns spreads the machine's slow spells over all of them.
    for _ in range(args.rounds):
        for contender, process in processes.items():
            time.sleep(SETTLE_SECONDS)
            row[contender].run_seconds += process.submit(contender.repeat, CALLS_PER_ROUND).result()
    return row


def second_grid(process: ProcessPoolExecutor, args: argparse.Namespace) -> str:
    before = count_compilations()
    cells = 2 * args.cells + 32
    seconds = process.submit(OURS.start, "nabla4", cells, args.levels).result().seconds
    new = count_compilations() - before
    figure = f"{new} on {cells} cells; first result in {seconds:.2f} s"
    return report.verdict(new == 0, "no new compilation for nabla4 on a second grid", figure)


def main() -> int:
    args = parse_arguments()
    peers = [Contender(peer, layout) for peer in args.peers for layout in ("default", "vertical")]
    print(f"{args.cells} cells, {args.levels} levels, {args.threads} threads", flush=True)

    with contextlib.ExitStack() as stack:
        scratch = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        set_environment(scratch, args.threads)
        stack.callback(stencilctl, "stop")
        spawn = multiprocessing.get_context("spawn")
        processes = {
            # DaCe leaves files in the folder where it runs.
            contender: stack.enter_context(ProcessPoolExecutor(1, spawn, os.chdir, (scratch,)))
            for contender in (OURS, *peers)
        }
        for contender, process in processes.items():
            process.submit(contender.warm_up).result()

        rows = {}
        for program in args.programs:
            rows[program] = measure(processes, program, args)
            print("", *report.table(program, rows[program]), sep="\n", flush=True)
        verdicts = list(report.targets(rows)) if peers else []
        if "nabla4" in rows:
            verdicts.append(second_grid(processes[OURS], args))

    print("", *verdicts, sep="\n")
    # A slow figure may be the machine's fault. A wrong one is not.
    return 0 if report.largest_error(rows) <= report.MAX_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
