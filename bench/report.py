"""The benchmark's figures, and how they stand against the project's targets."""

import dataclasses
import statistics
from collections.abc import Iterator

from contender import Contender
from verdicts import MAX_ERROR, verdict

OURS = Contender("stencild", "default")
COLD_SPEEDUP = 20
NABLA4_SPEEDUP = 2.5


@dataclasses.dataclass
class Figures:
    """Of one contender on one program."""

    cold_seconds: float
    # The largest difference from stencild's outputs, relative to that output's maximum.
    error: float
    run_seconds: list[float] = dataclasses.field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.run_seconds)

    @property
    def quartiles(self) -> tuple[float, float]:
        lower, _, upper = statistics.quantiles(self.run_seconds, method="inclusive")
        return lower, upper


type Row = dict[Contender, Figures]


def table(program: str, row: Row) -> Iterator[str]:
    yield f"{program:<22}{'cold s':>9}{'run ms':>10}{'quartiles':>19}{'error':>10}"
    for contender, figures in row.items():
        spread = " - ".join(f"{1e3 * each:.2f}" for each in figures.quartiles)
        error = "" if contender == OURS else f"{figures.error:.0e}"
        yield (
            f"  {contender!s:<20}{figures.cold_seconds:>9.2f}{1e3 * figures.median:>10.2f}"
            f"{spread:>19}{error:>10}"
        )


def largest_error(rows: dict[str, Row]) -> float:
    return max(figures.error for row in rows.values() for figures in row.values())


def targets(rows: dict[str, Row]) -> Iterator[str]:
    """Requires: each row has a peer."""
    error = largest_error(rows)
    yield verdict(error <= MAX_ERROR, f"results within {MAX_ERROR:.0e}", f"{error:.1e}")

    cold = statistics.geometric_mean(
        min(peer.cold_seconds for peer in _peers(row).values()) / row[OURS].cold_seconds
        for row in rows.values()
    )
    target = f"cold time {COLD_SPEEDUP}x shorter than the better peer's"
    yield verdict(cold >= COLD_SPEEDUP, target, f"{cold:.1f}x, geometric mean")

    for program, row in rows.items():
        peers = _peers(row)
        if program == "nabla4":
            default = {each: figures for each, figures in peers.items() if each.layout == "default"}
            for layout, rivals in (("default", default), ("better", peers)):
                best, speedup, figure = _against_best(row[OURS], rivals)
                target = f"nabla4 {NABLA4_SPEEDUP}x faster than the peers in their {layout} layout"
                yield verdict(speedup >= NABLA4_SPEEDUP, target, figure)
        else:
            best, _, figure = _against_best(row[OURS], peers)
            within_noise = row[OURS].quartiles[0] <= best.quartiles[1]
            yield verdict(within_noise, f"{program} no slower than any peer, within noise", figure)


def _peers(row: Row) -> Row:
    return {contender: figures for contender, figures in row.items() if contender != OURS}


def _against_best(ours: Figures, peers: Row) -> tuple[Figures, float, str]:
    best = min(peers, key=lambda peer: peers[peer].median)
    speedup = peers[best].median / ours.median
    return peers[best], speedup, f"{speedup:.2f}x the speed of {best}"
