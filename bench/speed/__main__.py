"""Measure stencild on a CPU beside gtfn and DaCe, and print each target with its figure.

Each part leaves its samples in PART.json and its tables in PART.md, and cpu leaves a chart in
cpu.svg. targets.md has the targets of the last run.
"""

import argparse
import importlib
import importlib.metadata
import json
import os
import pathlib
import sys
import time

from bench.common import programs
from bench.common.flags import positive
from bench.common.paths import REPOSITORY
from bench.speed import peer_cache
from bench.speed.findings import Findings, paragraph, targets_table

# The module of each part. A module is imported only when its part runs, because GT4Py reads the
# environment on import, and main() must set that first.
PARTS = {
    "cpu": "bench.speed.cpu.compare_programs",
    "numpy": "bench.speed.one_liners.compare_numpy",
    "small": "bench.speed.small_models.compare_small",
    "tune": "bench.speed.tuned",
    "hit": "bench.speed.cache_hit",
    "call": "bench.speed.warm_call",
    "sharing": "bench.speed.shared_binaries",
    "replay": "bench.speed.repeated_calls",
    "start": "bench.speed.model.compare_starts",
    "model": "bench.speed.model.compare_model",
    "cells": "bench.speed.scaling.scale_cells",
    "nodes": "bench.speed.scaling.scale_nodes",
}
PEERS = ["gtfn_cpu", "dace_cpu"]
OUTPUT = REPOSITORY / "build/figures"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    names = list(programs.PROGRAMS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--peers-on-all", action="store_true", help="on graupel too")
    parser.add_argument("--cells", type=positive, default=20_000)
    parser.add_argument("--levels", type=positive, default=80)
    parser.add_argument("--nodes", type=positive, default=200, help="of the smaller programs")
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=7, help="turns of each contender")
    parser.add_argument("--tune-seconds", type=positive, default=30, help="of each search")
    parser.add_argument("--output", type=pathlib.Path, default=OUTPUT, help="a folder")
    return parser.parse_args()


def set_environment(threads: int) -> None:
    """Give the parts' processes the settings that ICON4Py runs with, and disable hidden caches."""
    os.environ.update(
        GT4PY_BUILD_CACHE_LIFETIME="session",
        GT4PY_BUILD_JOBS="0",
        CCACHE_DISABLE="1",
        CXXFLAGS="-march=native",
        OMP_NUM_THREADS=str(threads),
        PYTHONOPTIMIZE="1",
    )


def describe_run(args: argparse.Namespace) -> str:
    versions = (f"{each} {importlib.metadata.version(each)}" for each in ("gt4py", "dace"))
    return (
        f"{args.cells:,} cells, {args.levels} levels and {args.threads} threads, on "
        f"{os.cpu_count()} CPUs ({peer_cache.processor()}), with "
        f"{' and '.join(versions)}, at {time.strftime('%Y-%m-%d %H:%M')}."
    )


def save(findings: Findings, run: str, stem: pathlib.Path) -> None:
    targets = [vars(target) for target in findings.targets]
    record = {"run": run, "targets": targets, "figures": findings.figures}
    stem.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n")
    stem.with_suffix(".md").write_text("\n\n".join([paragraph(run), *findings.blocks]) + "\n")
    stem.with_suffix(".svg").unlink(missing_ok=True)
    if findings.svg:
        stem.with_suffix(".svg").write_text(findings.svg)


def main() -> int:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    set_environment(args.threads)
    run = describe_run(args)
    print(run, flush=True)

    targets, wrong = [], []
    for part in args.parts:
        print(f"\n## {part}\n", flush=True)
        start = time.perf_counter()
        findings: Findings = importlib.import_module(PARTS[part]).measure(args)
        save(findings, run, args.output / part)
        took = f"This part took {time.perf_counter() - start:.0f} s."
        print("", *findings.blocks, took, sep="\n\n", flush=True)
        targets += findings.targets
        wrong += [] if findings.right else [part]

    (args.output / "targets.md").write_text(f"{paragraph(run)}\n\n{targets_table(targets)}\n")
    print("", *targets, "", f"The figures are in {args.output}.", sep="\n")
    # Only a wrong result fails the run, because a slow one may be the machine's fault.
    if wrong:
        print(f"Results differ in: {', '.join(wrong)}", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
