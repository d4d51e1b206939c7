"""Turns the measurements of compare_programs.py into tables and a chart."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from bench.common import programs
from bench.speed.contender import OURS
from bench.speed.cpu import chart, targets
from bench.speed.cpu.rows import Row, Rows, with_peers
from bench.speed.findings import Findings, paragraph, rounded, table, times
from bench.speed.peer_cache import ROOT, Cold


def progress(program: str, row: Row) -> str:
    best = f", {times(row.speedup)} the best peer's speed" if row.peers else ""
    return f"{program}: {rounded(1e3 * row.seconds(OURS))} ms{best}"


def findings(rows: Rows, icosahedral: Rows) -> Findings:
    everywhere = rows | {f"{name}, icosahedral": row for name, row in icosahedral.items()}
    agreement = list(targets.agreement(everywhere))
    return Findings(
        figures={name: _figures(row) for name, row in everywhere.items()},
        blocks=[
            *_run_time(everywhere),
            *_bandwidth(everywhere),
            *_cold_time(rows),
            *_differences(everywhere),
        ],
        targets=[
            *targets.against_peers(rows),
            *targets.alone(rows),
            *targets.against_torus(rows, icosahedral),
            *agreement,
        ],
        right=all(target.met for target in agreement),
        svg=_chart(with_peers(rows)) if with_peers(rows) else None,
    )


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
        "The minimum counts once each level and column of a field that the program touches. "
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
