"""Turns the measurements of compare_programs.py into tables, and judges them by the targets."""

import dataclasses
from collections.abc import Iterator
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from bench.common import programs
from bench.common.verdicts import MAX_ERROR
from bench.speed.contender import OURS, OURS_HORIZONTAL, Contender
from bench.speed.cpu import chart
from bench.speed.findings import Findings, Target, paragraph, rounded, table, times
from bench.speed.peer_cache import ROOT, Cold

RUN_SPEEDUP = 2.5
HORIZONTAL_SPEEDUP = 1.5
SHARE_OF_TRIAD = 0.6
COLD_SPEEDUP = 50
GRAUPEL_COLD_SECONDS = 10
# A larger error than this is never put down to rounding, even if the peers differ by as much.
MAX_SENSITIVE_ERROR = 1e-9


@dataclasses.dataclass(frozen=True)
class Row:
    """The figures of one program."""

    # The cold time of each backend, in its default layout.
    cold: dict[Contender, Cold]
    run_seconds: dict[Contender, list[float]]
    # The STREAM triad's bandwidth in bytes per second, measured in turns with the program.
    triad_rates: list[float]
    minimum_bytes: int
    # The largest difference between two contenders' results, relative to that output's maximum.
    # `error` covers the pairs that include stencild, and `peers_error` the pairs of two peers.
    error: float
    peers_error: float

    @property
    def peers(self) -> list[Contender]:
        return [each for each in self.run_seconds if each.is_peer]

    def seconds(self, contender: Contender) -> float:
        return median(self.run_seconds[contender])

    @property
    def speedup(self) -> float:
        return min(map(self.seconds, self.peers)) / self.seconds(OURS)

    @property
    def horizontal_speedup(self) -> float:
        best = min(self.seconds(each) for each in self.peers if each.layout == "default")
        return best / self.seconds(OURS_HORIZONTAL)

    @property
    def cold_speedup(self) -> float:
        best = min(cold.seconds for each, cold in self.cold.items() if each.is_peer)
        return best / self.cold[OURS].seconds

    @property
    def share_of_triad(self) -> float:
        return self.minimum_bytes / self.seconds(OURS) / median(self.triad_rates)

    @property
    def is_slower(self) -> bool:
        """Whether stencild's lower quartile is above the best peer's upper quartile."""
        best = self.run_seconds[min(self.peers, key=self.seconds)]
        return bool(np.quantile(self.run_seconds[OURS], 0.25) > np.quantile(best, 0.75))


type Rows = dict[str, Row]


def progress(program: str, row: Row) -> str:
    best = f", {times(row.speedup)} the best peer's speed" if row.peers else ""
    return f"{program}: {rounded(1e3 * row.seconds(OURS))} ms{best}"


def findings(rows: Rows) -> Findings:
    agreement = list(_agreement(rows))
    return Findings(
        figures={name: _figures(row) for name, row in rows.items()},
        blocks=[*_run_time(rows), *_bandwidth(rows), *_cold_time(rows), *_differences(rows)],
        targets=[*_speed(rows), *agreement],
        right=all(target.met for target in agreement),
        svg=_chart(_rows_with_peers(rows)) if _rows_with_peers(rows) else None,
    )


def _rows_with_peers(rows: Rows) -> Rows:
    return {
        name: row
        for name, row in rows.items()
        if row.peers and name not in programs.EXCLUDED_FROM_MEANS
    }


def _speed(rows: Rows) -> Iterator[Target]:
    compared = _rows_with_peers(rows)

    def on_average(goal: str, least: float, ratios: list[float]) -> Target:
        mean = geometric_mean(ratios)
        return Target(mean >= least, goal, f"{times(mean)}, geometric mean of {len(ratios)}")

    if compared:
        goal = f"run time {RUN_SPEEDUP}x faster than the best peer"
        yield on_average(goal, RUN_SPEEDUP, [row.speedup for row in compared.values()])

        slower = [name for name, row in compared.items() if row.is_slower]
        shown = slower or [min(compared, key=lambda name: compared[name].speedup)]
        figure = ", ".join(f"{times(compared[name].speedup)} on {name}" for name in shown)
        yield Target(not slower, "no program slower beyond noise", f"at worst {figure}")

        goal = f"horizontal-contiguous arrays {HORIZONTAL_SPEEDUP}x faster"
        ratios = [row.horizontal_speedup for row in compared.values()]
        yield on_average(goal, HORIZONTAL_SPEEDUP, ratios)

        goal = f"cold time {COLD_SPEEDUP}x shorter than the better peer's"
        yield on_average(goal, COLD_SPEEDUP, [row.cold_speedup for row in compared.values()])

    if "graupel" in rows:
        seconds = rows["graupel"].cold[OURS].seconds
        goal = f"cold time of graupel under {GRAUPEL_COLD_SECONDS} s"
        yield Target(seconds < GRAUPEL_COLD_SECONDS, goal, f"{rounded(seconds)} s")

    shares = [r.share_of_triad for name, r in rows.items() if name not in programs.COMPUTE_BOUND]
    if shares:
        mean = geometric_mean(shares)
        goal = f"memory-bound programs at {SHARE_OF_TRIAD:.0%} of the STREAM triad"
        yield Target(mean >= SHARE_OF_TRIAD, goal, f"{mean:.0%}, geometric mean of {len(shares)}")


def _agreement(rows: Rows) -> Iterator[Target]:
    # Cancellation amplifies rounding errors in some programs, so that even the peers differ by more
    # than MAX_ERROR. Those programs are judged against the peers' own difference.
    sensitive = {name: row for name, row in rows.items() if row.peers_error > MAX_ERROR}
    if errors := [row.error for name, row in rows.items() if name not in sensitive]:
        goal = f"results agree to {MAX_ERROR:.0e}"
        yield Target(max(errors) <= MAX_ERROR, goal, f"{max(errors):.1e}")
    for name, row in sensitive.items():
        goal = f"{name} within twice the peers' distance from each other"
        figure = f"{row.error:.1e} against {row.peers_error:.1e}"
        yield Target(row.error <= 2 * row.peers_error <= MAX_SENSITIVE_ERROR, goal, figure)


def _run_time(rows: Rows) -> Iterator[str]:
    everyone = list(dict.fromkeys(each for row in rows.values() for each in row.run_seconds))

    def cells(name: str, row: Row) -> Iterator[str]:
        yield f"`{name}`"
        for each in everyone:
            yield rounded(1e3 * row.seconds(each)) if each in row.run_seconds else ""
        yield from (times(row.speedup), times(row.horizontal_speedup)) if row.peers else ("", "")

    heading = ["Run time, ms", *map(str, everyone), "Speed-up", "Horizontal speed-up"]
    yield table(heading, [list(cells(name, row)) for name, row in rows.items()])
    yield paragraph(
        "Times are medians. 'vertical' is a peer on stencild's allocator, and 'horizontal' is "
        "stencild on the peers'. The speed-up is over the best of the peers in either layout, and "
        "the horizontal one is over the better peer in its own."
    )
    if left_out := [
        name for name in rows if name in programs.EXCLUDED_FROM_MEANS and not rows[name].peers
    ]:
        yield paragraph(
            f"The peers take too long to compile {', '.join(left_out)}, and do so only with "
            "--peers-on-all. It counts towards no mean."
        )


def _bandwidth(rows: Rows) -> Iterator[str]:
    yield table(
        ["Bandwidth", "Minimum, MB", "stencild, GB/s", "Triad, GB/s", "Share"],
        [
            [
                f"`{name}`",
                rounded(row.minimum_bytes / 1e6),
                rounded(row.minimum_bytes / row.seconds(OURS) / 1e9),
                rounded(median(row.triad_rates) / 1e9),
                f"{row.share_of_triad:.0%}",
            ]
            for name, row in rows.items()
        ],
    )
    yield paragraph(
        "The minimum is each field that is touched on more than three levels, once and whole. "
        "Fields that stay in the cache from call to call can exceed the triad, whose arrays "
        f"cannot. The mean leaves out {' and '.join(sorted(programs.COMPUTE_BOUND))}."
    )


def _cold_time(rows: Rows) -> Iterator[str]:
    everyone = list(dict.fromkeys(each for row in rows.values() for each in row.cold))

    def cell(cold: Cold | None) -> str:
        if cold is None:
            return ""
        return rounded(cold.seconds) + (f" (kept, {cold.kept_from})" if cold.kept_from else "")

    yield table(
        ["Cold time, s", *map(str, everyone), "Shorter by"],
        [
            [
                f"`{name}`",
                *(cell(row.cold.get(each)) for each in everyone),
                times(row.cold_speedup) if row.peers else "",
            ]
            for name, row in rows.items()
        ],
    )
    yield paragraph(
        "stencild starts with an empty cache in every run. The peers' builds stay in "
        f"{ROOT.name}/, and a kept time is that of the run that made the build, on the day shown. "
        "Remove the folder to measure them afresh."
    )


def _differences(rows: Rows) -> Iterator[str]:
    yield table(
        ["Largest difference", "stencild from any other", "Among the peers"],
        [
            [f"`{name}`", f"{row.error:.0e}", f"{row.peers_error:.0e}" if row.peers else ""]
            for name, row in rows.items()
        ],
    )
    yield paragraph(
        "Differences are relative to an output's maximum. Without peers, stencild's two layouts "
        "are compared with each other."
    )


def _figures(row: Row) -> dict[str, Any]:
    return {
        **vars(row),
        "cold": {str(each): vars(cold) for each, cold in row.cold.items()},
        "run_seconds": {str(each): seconds for each, seconds in row.run_seconds.items()},
    }


def _chart(rows: Rows) -> str:
    every = rows.values()
    run = {
        "stencild's allocator": [row.speedup for row in every],
        "horizontal contiguous": [row.horizontal_speedup for row in every],
    }
    cold = {"cold": [row.cold_speedup for row in every]}
    return chart.bars(
        list(rows),
        {
            "Runs this many times as fast as the better peer": run,
            "First result this many times sooner": cold,
        },
    )
