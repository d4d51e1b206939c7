"""Draws stencild's speed-ups over the peers as a bar chart in SVG."""

import io
from collections.abc import Mapping, Sequence
from statistics import geometric_mean

import numpy as np

from bench.speed.findings import times

# One panel of the chart. It maps the name of each series to a ratio for each program.
type Panel = Mapping[str, Sequence[float]]

COLOURS = ("#1f6fb2", "#e69f00")


def bars(programs: Sequence[str], panels: Mapping[str, Panel]) -> str:
    """Return an SVG with the panels side by side, each with a title and geometric means."""
    # The import is local because only `make bench` installs Matplotlib, and tests import this
    # module.
    import matplotlib
    from matplotlib.figure import Figure

    labels = [*programs, "geometric mean"]
    places = np.append(np.arange(len(programs)), len(programs) + 0.3)
    figure = Figure(figsize=(9, 1.2 + 0.36 * len(labels)), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, panel) in zip(grid, panels.items(), strict=True):
        height = 0.8 / len(panel)
        for i, (series, ratios) in enumerate(panel.items()):
            values = [*ratios, geometric_mean(ratios)]
            middles = places - 0.4 + (i + 0.5) * height
            label = series if len(panel) > 1 else None
            drawn = axes.barh(middles, values, height, color=COLOURS[i], label=label)
            axes.bar_label(drawn, [times(value) for value in values], padding=2, fontsize=8)
        axes.axvline(1, color="black", linewidth=0.7)
        axes.set_title(title, fontsize=10, loc="left")
        axes.set_yticks(places, labels)
        axes.margins(x=0.12, y=0.02)
        axes.spines[["top", "right"]].set_visible(False)
    grid[0].invert_yaxis()
    figure.legend(loc="outside lower left", ncols=2, frameon=False)

    svg = io.StringIO()
    # These settings keep text as text, and make the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "stencild"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
