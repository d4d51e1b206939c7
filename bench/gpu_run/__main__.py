"""Time each program on a GPU, beside gtfn, DaCe and a plain copy, and check its results."""

import argparse
import dataclasses
import json
import pathlib
import sys

import cupy
import gt4py.next as gtx

from bench.common import peers, programs
from bench.common.flags import positive
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import verdict
from bench.gpu_run import measure, report, timing

PEERS = ["gtfn_gpu", "dace_gpu"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -O -m bench.gpu_run", description=__doc__)
    names = list(programs.PROGRAMS)
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--peers-on-all", action="store_true", help="on graupel too, which is slow")
    parser.add_argument("--cells", type=positive, default=320_000)
    parser.add_argument("--levels", type=positive, default=80)
    parser.add_argument("--realistic-masks", action="store_true", help="and judge no speed")
    parser.add_argument("--calls", type=positive, default=20)
    parser.add_argument("--copy-mib", type=positive, default=1024, help="far more than any cache")
    parser.add_argument("--json", type=pathlib.Path, help="a file for the figures")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    sys.setrecursionlimit(peers.RECURSION_LIMIT)
    gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    rows: dict[str, report.Row] = {}
    with private_daemon():
        entries = {}
        # The later programs take the peers longest, so they start first.
        for name in reversed(args.programs):
            print(f"Compiling {name}.", flush=True)
            entries[name] = measure.start_compiling(name, args)
        gtx.wait_for_compilation()

        copy = timing.copy_bandwidth(args.copy_mib << 20, args.calls)
        print(f"\n{gpu}: a copy moves {copy / 1e9:.0f} GB/s.", end=" ")
        print(f"{args.cells} cells, {args.levels} levels.\n\n{report.heading(args.peers)}")
        for name in args.programs:
            rows[name] = measure.measure(name, entries[name], args)
            print(report.line(name, rows[name], args.peers, copy), flush=True)
            if args.json:
                figures = {key: dataclasses.asdict(row) for key, row in rows.items()}
                run = {"gpu": gpu, "copy_bandwidth": copy, "options": vars(args)}
                args.json.write_text(json.dumps(run | {"programs": figures}, indent=1, default=str))

    wrong = [name for name, row in rows.items() if not row.is_right]
    print("", verdict(not wrong, "the results agree", ", ".join(wrong)), sep="\n")
    if not args.realistic_masks:
        print(*report.speed_targets(rows, copy), sep="\n")
    # Only a wrong result fails the run, because a slow one may be the machine's fault.
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
