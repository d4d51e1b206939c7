"""Judges the programs' figures by the targets."""

from collections.abc import Iterator
from statistics import geometric_mean

from bench.common import programs
from bench.common.verdicts import MAX_ERROR
from bench.speed.contender import OURS, OURS_SINGLE
from bench.speed.cpu.rows import Rows, with_peers
from bench.speed.findings import Target, rounded, times

RUN_SPEEDUP = 3.6
HORIZONTAL_SPEEDUP = 2.6
LEAST_HORIZONTAL_SPEEDUP = 1.5
SHARE_OF_TRIAD = 0.8
LEAST_SHARE_OF_TRIAD = 0.65
SINGLE_PRECISION_SPEEDUP = 1.7
# Each mean on the icosahedral mesh should reach this part of the torus's.
PART_OF_TORUS = 0.8
COLD_SPEEDUP = 50
GRAUPEL_COLD_SECONDS = 10
# A larger error than this is never put down to rounding, even if the peers differ by as much.
MAX_SENSITIVE_ERROR = 1e-9


def _mean(goal: str, least: float, ratios: list[float]) -> Target:
    mean = geometric_mean(ratios)
    return Target(mean >= least, goal, f"{times(mean)}, geometric mean of {len(ratios)}")


def against_peers(rows: Rows) -> Iterator[Target]:
    compared = with_peers(rows)
    if not compared:
        return
    goal = f"run time {RUN_SPEEDUP}x faster than the best peer"
    yield _mean(goal, RUN_SPEEDUP, [row.speedup for row in compared.values()])

    slower = [name for name, row in compared.items() if row.is_slower]
    shown = slower or [min(compared, key=lambda name: compared[name].speedup)]
    figure = ", ".join(f"{times(compared[name].speedup)} on {name}" for name in shown)
    yield Target(not slower, "no program slower beyond noise", f"at worst {figure}")

    goal = f"horizontal-contiguous arrays {HORIZONTAL_SPEEDUP}x faster"
    yield _mean(goal, HORIZONTAL_SPEEDUP, [row.horizontal_speedup for row in compared.values()])
    ratio, name = min((row.horizontal_speedup, name) for name, row in compared.items())
    goal = f"each of those {LEAST_HORIZONTAL_SPEEDUP}x faster"
    yield Target(ratio >= LEAST_HORIZONTAL_SPEEDUP, goal, f"at worst {times(ratio)} on {name}")

    goal = f"cold time {COLD_SPEEDUP}x shorter than the better peer's"
    yield _mean(goal, COLD_SPEEDUP, [row.cold_speedup for row in compared.values()])


def alone(rows: Rows) -> Iterator[Target]:
    if "graupel" in rows:
        seconds = rows["graupel"].cold[OURS].seconds
        goal = f"cold time of graupel under {GRAUPEL_COLD_SECONDS} s"
        yield Target(seconds < GRAUPEL_COLD_SECONDS, goal, f"{rounded(seconds)} s")

    shares = {
        name: r.share_of_triad for name, r in rows.items() if name not in programs.COMPUTE_BOUND
    }
    if shares:
        mean = geometric_mean(shares.values())
        goal = f"memory-bound programs at {SHARE_OF_TRIAD:.0%} of the STREAM triad"
        yield Target(mean >= SHARE_OF_TRIAD, goal, f"{mean:.0%}, geometric mean of {len(shares)}")
        share, name = min((share, name) for name, share in shares.items())
        goal = f"each of those at {LEAST_SHARE_OF_TRIAD:.0%}"
        yield Target(share >= LEAST_SHARE_OF_TRIAD, goal, f"at worst {share:.0%} on {name}")

    singles = [row for row in rows.values() if OURS_SINGLE in row.run_seconds]
    if singles:
        goal = f"single precision {SINGLE_PRECISION_SPEEDUP}x faster than double"
        ratios = [row.seconds(OURS) / row.seconds(OURS_SINGLE) for row in singles]
        yield _mean(goal, SINGLE_PRECISION_SPEEDUP, ratios)


def against_torus(torus: Rows, icosahedral: Rows) -> Iterator[Target]:
    """Compare the means over the programs that ran on both meshes."""
    for measure, names in (
        ("speedup", with_peers(icosahedral)),
        ("share_of_triad", icosahedral),
        ("horizontal_speedup", with_peers(icosahedral)),
    ):
        if not names:
            continue
        here, there = (
            geometric_mean(getattr(rows[name], measure) for name in names)
            for rows in (icosahedral, torus)
        )
        goal = f"icosahedral {measure.replace('_', ' ')} at {PART_OF_TORUS:.0%} of the torus's"
        figure = f"{here / there:.0%} ({here:.2f} against {there:.2f}, means of {len(names)})"
        yield Target(here >= PART_OF_TORUS * there, goal, figure)


def agreement(rows: Rows) -> Iterator[Target]:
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
