"""Measure the rate of cache hits against that of health checks, and their time in a large cache."""

import argparse
import collections
import contextlib
import dataclasses
import pathlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from bench.common.flags import positive
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import stencilctl
from bench.common.verdicts import verdict

KEYS = 100
CLIENTS = 8
CALLS = 10_000
SHARE_OF_HEALTH = 0.5
MOST_SLOWDOWN = 1.5


@dataclasses.dataclass(frozen=True)
class Cache:
    folder: pathlib.Path
    program: pathlib.Path
    entries: int

    @property
    def address(self) -> str:
        return f"unix:{self.folder}.socket"

    @contextlib.contextmanager
    def served(self) -> Iterator[None]:
        daemon = pathlib.Path(sys.executable).with_name("stencild")
        flags = [f"--listen={self.address}", f"--cache-dir={self.folder}", "--cache-size=100GiB"]
        subprocess.run([str(daemon), "--detach", *flags], check=True, stderr=subprocess.DEVNULL)
        try:
            yield
        finally:
            stencilctl("--address", self.address, "stop")

    def seconds(self, kind: str, clients: int, calls: int, keys: int = KEYS) -> float:
        """Return the mean seconds per call. The calls' keys are spread evenly over the entries."""
        words = [self.address, self.program, clients, calls, keys, self.entries // keys, kind]
        command = [str(word) for word in (REPOSITORY / "build/bin/stencild_hits", *words)]
        return float(subprocess.check_output(command)) / calls

    def fill(self) -> None:
        with self.served():
            self.seconds("miss", CLIENTS, self.entries, keys=self.entries)


def rate(cache: Cache, rounds: int) -> Iterator[str]:
    rates = collections.defaultdict(list)
    with cache.served():
        for _ in range(rounds):
            for kind in ("health", "hit", "fetch"):
                rates[kind].append(1 / cache.seconds(kind, CLIENTS, CALLS))
    health, hit, fetch = (statistics.median(each) for each in rates.values())
    figure = f"{hit / health:.2f}: {hit:.0f} against {health:.0f} a second"
    figure += f"; {fetch:.0f} with the artifact"
    target = f"hits reach {SHARE_OF_HEALTH} of the health check's rate"
    yield verdict(hit >= SHARE_OF_HEALTH * health, target, figure)


def growth(small: Cache, large: Cache, rounds: int) -> Iterator[str]:
    """Compare the time of a hit in a small cache and in a large one.

    The first hit on a key in a new daemon is measured separately, because it verifies the program
    and reads the disk.
    """
    times = collections.defaultdict(list)
    for _ in range(rounds):
        for cache in (small, large):
            with cache.served():
                times["first", cache].append(cache.seconds("hit", 1, KEYS))
                times["later", cache].append(cache.seconds("hit", 1, CALLS // 4))
    for which in ("first", "later"):
        few, many = (1e6 * statistics.median(times[which, cache]) for cache in (small, large))
        target = f"a {which} hit among {large.entries} takes {MOST_SLOWDOWN}x that among {KEYS}"
        figure = f"{many / few:.2f}x: {many:.0f} against {few:.0f} us"
        yield verdict(many <= MOST_SLOWDOWN * few, target, figure)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.service", description=__doc__)
    parser.add_argument("--entries", type=positive, default=100_000, help="of the large cache")
    parser.add_argument("--rounds", type=positive, default=9, help="of which the median counts")
    options = parser.parse_args()
    if options.entries < KEYS:
        parser.error(f"--entries must be at least {KEYS}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        program = folder / "program"
        text = (REPOSITORY / "examples/horizontal_diffusion.stencil").read_text()
        program.write_text(text.replace("4 * f", "(NUMBER + 4) * f"))
        small = Cache(folder / "small", program, KEYS)
        large = Cache(folder / "large", program, options.entries)
        for cache in (small, large):
            cache.fill()
        for line in (*rate(small, options.rounds), *growth(small, large, options.rounds)):
            print(line)


if __name__ == "__main__":
    main()
