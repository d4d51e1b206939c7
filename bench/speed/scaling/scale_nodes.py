"""The part `nodes`: how the time and the memory of a compilation grow with ten times the nodes."""

import argparse
import dataclasses
import time

import stencild
from bench.common.memory_usage import daemon_peaks_mib
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, paragraph, rounded, table, times
from bench.speed.scaling.growth_target import FACTOR, judge_growth
from bench.speed.scaling.program_shapes import SHAPES

SAMPLES = 3


@dataclasses.dataclass(frozen=True, order=True)
class Sample:
    seconds: float
    # The summed peak memory of the daemon and its workers, and how much this compilation added to
    # it.
    mib: float
    added_mib: float


def measure(args: argparse.Namespace) -> Findings:
    sizes = args.nodes, FACTOR * args.nodes
    figures, rows, slower, larger = {}, [], {}, {}
    for name, shape in SHAPES.items():
        rounds = [[_compile(shape(nodes)) for nodes in sizes] for _ in range(SAMPLES)]
        figures[name] = [[vars(sample) for sample in each] for each in rounds]
        small, large = (sorted(each)[SAMPLES // 2] for each in zip(*rounds, strict=True))
        slower[name], larger[name] = large.seconds / small.seconds, large.mib / small.mib
        rows.append(
            [
                name.replace("_", " "),
                f"{rounded(small.seconds)} to {rounded(large.seconds)}",
                times(slower[name]),
                f"{rounded(small.mib)} to {rounded(large.mib)}",
                times(larger[name]),
                f"{rounded(small.added_mib)} to {rounded(large.added_mib)}",
            ]
        )
    heading = ["More nodes", "Compile time, s", "Growth", "MiB", "Growth", "Beyond a warm daemon"]
    note = paragraph(
        f"From about {sizes[0]:,} to {sizes[1]:,} nodes, timed from the text to the loaded binary. "
        f"Medians of {SAMPLES} new daemons, each of which has compiled one small program. The "
        "memory is the sum of the peaks of the daemon and its workers."
    )
    targets = [judge_growth("nodes", "time", slower), judge_growth("nodes", "memory", larger)]
    return Findings(figures, [table(heading, rows), note], targets)


def _compile(text: str) -> Sample:
    with private_daemon():
        stencild.compile(SHAPES["pointwise_chain"](3))
        before = sum(daemon_peaks_mib())
        start = time.perf_counter()
        stencild.compile(text)
        seconds = time.perf_counter() - start
        after = sum(daemon_peaks_mib())
    return Sample(seconds, after, after - before)
