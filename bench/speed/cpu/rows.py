"""The figures that compare_programs.py measures for each program."""

import dataclasses
from statistics import median

import numpy as np

from bench.common import programs
from bench.speed.contender import OURS, OURS_HORIZONTAL, Contender
from bench.speed.peer_cache import Cold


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


def with_peers(rows: Rows) -> Rows:
    return {
        name: row
        for name, row in rows.items()
        if row.peers and name not in programs.EXCLUDED_FROM_MEANS
    }
