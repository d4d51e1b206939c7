"""The GPU benchmark's figures, and how they are printed and judged."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean

from bench.common import programs
from bench.common.verdicts import MAX_ERROR, verdict

OURS = "stencild"
SHARE_OF_COPY = 0.75
SPEEDUP = 1.3
# The peers round differently, and a large grid has points where that is amplified.
MAX_ERROR_AGAINST_PEERS = 1e-9


@dataclasses.dataclass(frozen=True)
class Row:
    # The time of a call on each backend.
    seconds: dict[str, float]
    # The bytes that a call moves if it moves each field once.
    minimum_bytes: int
    # How far stencild's results are from those of the reference backend, on a small grid.
    error: float
    # How far they are from each peer's, on the timed grid.
    peer_errors: dict[str, float]

    @property
    def bandwidth(self) -> float:
        return self.minimum_bytes / self.seconds[OURS]

    @property
    def speedup(self) -> float | None:
        """How many times as fast as the faster peer stencild is."""
        theirs = [seconds for who, seconds in self.seconds.items() if who != OURS]
        return min(theirs) / self.seconds[OURS] if theirs else None

    @property
    def is_right(self) -> bool:
        worst = max(self.peer_errors.values(), default=0)
        return self.error <= MAX_ERROR and worst <= MAX_ERROR_AGAINST_PEERS


def heading(peers: Sequence[str]) -> str:
    times = "".join(f"{f'{who} ms':>13}" for who in (OURS, *peers))
    return f"{'':<18}{times}{'speedup':>9}{'of copy':>9}{'error':>8}{'to peers':>10}"


def line(name: str, row: Row, peers: Sequence[str], copy: float) -> str:
    def cell(number: float | None, width: int, form: str) -> str:
        return f"{'' if number is None else format(number, form):>{width}}"

    milliseconds = {who: 1e3 * seconds for who, seconds in row.seconds.items()}
    times = "".join(cell(milliseconds.get(who), 13, ".3f") for who in (OURS, *peers))
    return (
        f"  {name:<16}{times}{cell(row.speedup, 9, '.2f')}{row.bandwidth / copy:>9.0%}"
        f"{row.error:>8.0e}{cell(max(row.peer_errors.values(), default=None), 10, '.0e')}"
    )


def speed_targets(rows: Mapping[str, Row], copy: float) -> Iterator[str]:
    bound = [row for name, row in rows.items() if name not in programs.COMPUTE_BOUND_ON_GPU]
    if shares := [row.bandwidth / copy for row in bound]:
        mean = geometric_mean(shares)
        target = f"memory-bound programs at {SHARE_OF_COPY:.0%} of the copy's bandwidth"
        yield verdict(mean >= SHARE_OF_COPY, target, f"{mean:.1%}, geometric mean of {len(shares)}")
    if speedups := [row.speedup for row in bound if row.speedup]:
        mean = geometric_mean(speedups)
        target = f"memory-bound programs {SPEEDUP} times as fast as the better peer"
        yield verdict(mean >= SPEEDUP, target, f"{mean:.2f}, geometric mean of {len(speedups)}")
