"""Measure what a job costs beyond its work: in memory, in time, and in the rate of transfers."""

import argparse
import collections
import mmap
import pathlib
import statistics
import subprocess
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import stencild
from bench.common.flags import positive
from bench.common.memory_usage import daemon_peaks_mib, peak_mib
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import private_daemon
from bench.common.seeded_arguments import Grid
from bench.common.verdicts import verdict
from stencild import jobs

MIB = 1 << 20
MOST_EXTRA_MIB = 256
MOST_OVERHEAD = 0.05
SHARE_OF_BARE = 0.5
TRANSFERS = REPOSITORY / "build/bin/stencild_transfers"

DIFFUSION = """
horizontal Cell;
vertical K;
local C2E2C(3);
stencil diffuse(now: f64[Cell, K], C2E2C: i32[Cell, C2E2C] -> Cell, next: f64[Cell, K]) {
  next = now + 0.1 * sum_over(now[C2E2C] - now, C2E2C);
}
"""


def memory(client: jobs.Client, mib: int) -> Iterator[str]:
    """Measure the memory that an upload and a download need beyond the field itself.

    This must run before the daemon and this process do anything else, because it reads their peaks.
    """
    field = np.arange(mib * MIB // 8)
    buffer = client.upload(field, ["I"], device="cpu")
    field.fill(0)
    client.download(buffer, field)
    daemon, workers = daemon_peaks_mib()
    extra = {"client": peak_mib() - mib, "daemon": daemon, "worker": workers - mib}
    client.delete(buffer)
    for start in range(0, len(field), MIB):
        piece = field[start : start + MIB]
        if not np.array_equal(piece, np.arange(start, start + len(piece))):
            raise SystemExit("the field came back changed")

    total = sum(extra.values())
    parts = ", ".join(f"{name} {size:.0f}" for name, size in extra.items())
    target = f"a field of {mib} MiB needs under {MOST_EXTRA_MIB} MiB beyond itself"
    yield verdict(total < MOST_EXTRA_MIB, target, f"{total:.0f} MiB: {parts}")


def placed_like_a_buffer(array: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a copy that is page-aligned and asks for huge pages, as a job's buffer does.

    NumPy's own alignment is slower, which would make the comparison unfair.
    """
    pages = mmap.mmap(-1, array.nbytes, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_HUGEPAGE)
    copy = np.frombuffer(pages, np.float64).reshape(array.shape)
    copy[...] = array
    return copy


def time_steps(client: jobs.Client, grid: Grid, count: int) -> tuple[float, float]:
    """Return the seconds that `count` steps take in this process, and as a job.

    Each call allocates new memory, so that a lucky placement of pages cannot favour one side in
    every round.
    """
    table = grid.tables["C2E2C"]
    now = placed_like_a_buffer(grid.field("now", np.float64, ["Cell", "K"]))
    following = placed_like_a_buffer(now)
    pair = (
        client.upload(now, ["Cell", "K"], device="cpu"),
        client.upload(following, ["Cell", "K"], device="cpu"),
    )
    neighbours = client.upload(table, ["Cell", "C2E2C"], device="cpu")
    call = jobs.Call(DIFFUSION, {"now": pair[0], "C2E2C": neighbours, "next": pair[1]})
    stencil = stencild.compile(DIFFUSION)

    start = time.perf_counter()
    for _ in range(count):
        stencil(now, table, following)
        now, following = following, now
    between = time.perf_counter()
    client.run(jobs.Plan([call], steps=count, swaps=[pair]))
    end = time.perf_counter()

    if not np.allclose(client.download(pair[0]), now, rtol=1e-12, atol=0):
        raise SystemExit("the job and the calls in process disagree")
    for buffer in (*pair, neighbours):
        client.delete(buffer)
    return between - start, end - between


def steps(client: jobs.Client, args: argparse.Namespace) -> Iterator[str]:
    grid = Grid(args.cells, args.levels - 1)
    # An untimed first round compiles the program and starts the worker.
    time_steps(client, grid, 1)
    rounds = [time_steps(client, grid, args.steps) for _ in range(args.step_rounds)]
    low, overhead, high = statistics.quantiles(there / here - 1 for here, there in rounds)
    local = statistics.median(here for here, _ in rounds)
    target = f"a job of {args.steps} steps at most {MOST_OVERHEAD:.0%} longer than in process"
    figure = f"{overhead:+.1%} of {local:.2f} s; quartiles {low:+.0%} and {high:+.0%}"
    yield verdict(overhead <= MOST_OVERHEAD, target, figure)


def transfers(mib: int, rounds: int, scratch: pathlib.Path) -> Iterator[str]:
    command = [str(each) for each in (TRANSFERS, mib * MIB, rounds + 1, scratch / "bare")]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rates = collections.defaultdict(list)
    for who, way, seconds in map(str.split, lines.splitlines()):
        rates[who, way].append(mib / float(seconds))
    for way in ("upload", "download"):
        ours, bare = (statistics.median(rates[who, way][1:]) for who in ("stencild", "bare"))
        target = f"{way}s at {SHARE_OF_BARE:.0%} of a bare gRPC stream's rate"
        figure = f"{ours / bare:.0%}: {ours:.0f} against {bare:.0f} MiB/s"
        yield verdict(ours >= SHARE_OF_BARE * bare, target, figure)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.jobs", description=__doc__)
    parser.add_argument("--field-mib", type=positive, default=3072, help="needs twice this free")
    parser.add_argument("--transfer-mib", type=positive, default=512)
    parser.add_argument("--steps", type=positive, default=1000)
    parser.add_argument("--cells", type=positive, default=20_000)
    parser.add_argument("--levels", type=positive, default=80)
    parser.add_argument("--rounds", type=positive, default=9, help="of the transfers")
    parser.add_argument("--step-rounds", type=positive, default=41, help="of the steps; at least 2")
    args = parser.parse_args()
    with private_daemon() as scratch:
        client = jobs.Client()
        for part in (
            memory(client, args.field_mib),
            steps(client, args),
            transfers(args.transfer_mib, args.rounds, scratch),
        ):
            print(*part, sep="\n", flush=True)


if __name__ == "__main__":
    main()
