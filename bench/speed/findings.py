"""The results of one part of the benchmark, and helpers that format them as Markdown."""

import dataclasses
import textwrap
from collections.abc import Sequence
from typing import Any

from bench.common.verdicts import verdict


@dataclasses.dataclass(frozen=True)
class Target:
    """A performance goal, with the measured figure and whether that meets it."""

    met: bool
    goal: str
    figure: str

    def __str__(self) -> str:
        return verdict(self.met, self.goal, self.figure)


@dataclasses.dataclass(frozen=True)
class Findings:
    # Every sample, in a form that can be saved as JSON.
    figures: dict[str, Any]
    # Tables and paragraphs, in Markdown.
    blocks: list[str]
    targets: list[Target]
    # False if a result differs from the peers'.
    right: bool = True
    svg: str | None = None


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table, padded so that it reads well in a terminal too."""
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in (heading, rule, *rows)
    )


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def targets_table(targets: Sequence[Target]) -> str:
    rows = [(each.goal, each.figure, "met" if each.met else "**MISSED**") for each in targets]
    return table(("Target", "Measured", ""), rows)


def rounded(number: float) -> str:
    """Format a number with about three digits, and never with an exponent."""
    return f"{number:.{0 if number >= 99.95 else 1 if number >= 9.995 else 2}f}"


def times(ratio: float) -> str:
    return f"{rounded(ratio)}\N{MULTIPLICATION SIGN}"
