"""Measure GTScript stencils on stencild:cpu beside GT4Py's own backends, and count GPU bytes."""

import argparse
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median
from typing import Any

from bench.common import stand_ins
from bench.common.flags import positive
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import MAX_ERROR, relative_error, verdict

OURS = "stencild:cpu"
PEERS = ["gt:cpu_ifirst", "gt:cpu_kfirst", "dace:cpu"]
# Limits on the bytes that each stencil moves on a GPU, as a multiple of the minimum. Whole sectors
# are counted, so a stencil that moves each point of a halo once is still slightly above 1.
MOST_TRAFFIC = {"diffusion": 1.05, "advection": 2.0, "flux": 1.05, "remap": 2.0, "physics": 2.0}
RUN_SPEEDUP = 2.5
COLD_SPEEDUP = 30
TINY_DOMAIN = (4, 4, 4)
COUNTED_DOMAIN = (128, 16, 80)
MEASURES = {"run": ("ms", 1e3), "cold": ("s", 1), "tiny call": ("µs", 1e6)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.cartesian", description=__doc__)
    names = list(MOST_TRAFFIC)
    parser.add_argument("--stencils", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", default=PEERS, help="any of GT4Py's backends")
    parser.add_argument("--domain", nargs=3, type=positive, default=(128, 128, 80))
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=9, help="turns of each backend")
    parser.add_argument("--keep-builds", help="a folder for the peers, whose times are then warm")
    return parser.parse_args()


def cold_seconds(name: str, backend: str) -> float:
    """Each run has its own process, and stencild's has a new daemon with an empty cache."""
    with private_daemon():
        command = [sys.executable, "-m", "bench.cartesian.cold", name, backend]
        return float(subprocess.check_output(command, text=True).splitlines()[-1])


def take_turns(cases: Mapping[str, Any], rounds: int, calls: int) -> dict[str, float]:
    """Return the median seconds of a call. The backends take turns, so noise hits all alike."""
    samples: dict[str, list[float]] = {backend: [] for backend in cases}
    for _ in range(rounds):
        for backend, case in cases.items():
            case.run()
            case.restore()
            start = time.perf_counter()
            for _ in range(calls):
                case.run()
            samples[backend].append((time.perf_counter() - start) / calls)
    return {backend: median(seconds) for backend, seconds in samples.items()}


def measure(name: str, args: argparse.Namespace) -> tuple[dict[str, dict[str, float]], float]:
    """Return each measure for each backend, and how far stencild's results are from the peers'."""
    from bench.cartesian import case

    stencils = {backend: case.build(name, backend) for backend in (OURS, *args.peers)}
    cases = {backend: case.Case(each, args.domain) for backend, each in stencils.items()}
    for each in cases.values():
        each.run()
    errors = [relative_error(cases[OURS].outputs, cases[peer].outputs) for peer in args.peers]
    tiny = {backend: case.Case(each, TINY_DOMAIN) for backend, each in stencils.items()}
    times = {
        "run": take_turns(cases, args.rounds, 1),
        "tiny call": take_turns(tiny, args.rounds, 500),
    }
    return times, max(errors, default=0)


def report_times(
    times: Mapping[str, Mapping[str, Mapping[str, float]]], peers: Sequence[str]
) -> None:
    verdicts = []
    for what, (unit, scale) in MEASURES.items():
        print(
            f"\n{f'{what}, {unit}':<16}", *(f"{b:>14}" for b in (OURS, *peers)), f"{'speedup':>8}"
        )
        speedups = []
        for name, measures in times.items():
            ours, *theirs = seconds = [measures[what][backend] for backend in (OURS, *peers)]
            speedups.append(min(theirs, default=ours) / ours)
            print(
                f"  {name:<14}", *(f"{s * scale:>14.2f}" for s in seconds), f"{speedups[-1]:>8.2f}"
            )
        wanted = {"run": RUN_SPEEDUP, "cold": COLD_SPEEDUP}.get(what, 1)
        mean = geometric_mean(speedups)
        target = f"{what}: {wanted} times as fast as the best peer"
        verdicts.append(verdict(mean >= wanted, target, f"{mean:.2f}, geometric mean"))
        if what == "run":
            verdicts.append(verdict(min(speedups) >= 1, "run: none slower", f"{min(speedups):.2f}"))
    if peers:
        print("", *verdicts, sep="\n")


def main() -> int:
    args = parse_arguments()
    stand_ins.use()
    with private_daemon() as scratch, contextlib.chdir(scratch):
        # GT4Py reads these on import. Its builds fail in a folder that has a pyproject.toml.
        os.environ.update(
            GT_CACHE_ROOT=args.keep_builds or str(scratch),
            GT4PY_EXTRA_COMPILE_OPT_FLAGS="-march=native",
            OMP_NUM_THREADS=str(args.threads),
            CCACHE_DISABLE="1",
            PYTHONPATH=str(REPOSITORY),
        )
        from bench.cartesian import traffic

        times, errors = {}, {}
        for name in args.stencils:
            print(f"Building {name}.", flush=True)
            times[name] = {"cold": {b: cold_seconds(name, b) for b in (OURS, *args.peers)}}
            os.environ["STENCILD_CACHE_DIR"] = f"{scratch}/stencild"
            measured, errors[name] = measure(name, args)
            times[name] |= measured
        report_times(times, args.peers)
        for name in args.stencils:
            ratio, most = traffic.over_minimum(name, COUNTED_DOMAIN), MOST_TRAFFIC[name]
            target = f"{name} moves under {most} times the minimum on a GPU"
            print(verdict(ratio < most, target, f"{ratio:.2f}"))
    agree = max(errors.values()) <= MAX_ERROR
    print(verdict(agree, "the results agree", f"to {max(errors.values()):.0e}"))
    # Only a wrong result fails the run, because a slow one may be the machine's fault.
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
