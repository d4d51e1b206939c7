"""Measure stencild beside gtfn and DaCe, in one run, and print each target with its figure."""

import argparse
import contextlib
import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import programs
import report
from contender import Contender
from flags import positive
from private_daemon import private_daemon, stencilctl
from report import OURS
from verdicts import MAX_ERROR, relative_error, verdict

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


def set_environment(threads: int) -> None:
    """For the contenders' processes: empty caches, and the settings that ICON4Py runs with."""
    os.environ.update(
        GT4PY_BUILD_CACHE_LIFETIME="session",
        GT4PY_BUILD_JOBS="0",
        CCACHE_DISABLE="1",
        CXXFLAGS="-march=native",
        OMP_NUM_THREADS=str(threads),
        PYTHONOPTIMIZE="1",
    )


def count_compilations() -> int:
    return int(json.loads(stencilctl("stats", "--json"))["compilations"])


def measure(processes: Processes, program: str, args: argparse.Namespace) -> report.Row:
    first = {
        contender: process.submit(contender.start, program, args.cells, args.levels).result()
        for contender, process in processes.items()
    }
    row = {
        contender: report.Figures(
            result.seconds, relative_error(first[OURS].outputs, result.outputs)
        )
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
    return verdict(new == 0, "no new compilation for nabla4 on a second grid", figure)


def main() -> int:
    args = parse_arguments()
    peers = [Contender(peer, layout) for peer in args.peers for layout in ("default", "vertical")]
    print(f"{args.cells} cells, {args.levels} levels, {args.threads} threads", flush=True)

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(private_daemon())
        set_environment(args.threads)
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
    return 0 if report.largest_error(rows) <= MAX_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
