"""Triangular meshes with ICON's neighbour tables. No neighbour is missing in either."""

import itertools

import numpy as np
from numpy.typing import NDArray

type Table = NDArray[np.int64]


def torus(n: int) -> dict[str, Table]:
    """Return the tables of a periodic mesh of n by n rhombi, which are numbered row by row.

    The mesh has n² vertices, 2n² cells and 3n² edges.
    """
    y, x = np.divmod(np.arange(n * n), n)

    def vertex(dx: int, dy: int) -> Table:
        return np.asarray((y + dy) % n * n + (x + dx) % n)

    here, right, up, across = vertex(0, 0), vertex(1, 0), vertex(0, 1), vertex(1, 1)
    e2v = _interleave([here, right], [here, up], [right, up])
    c2v = _interleave([here, right, up], [right, across, up])
    c2e = _interleave([3 * here, 3 * here + 2, 3 * here + 1], [3 * right + 1, 3 * up, 3 * here + 2])
    return _all_tables(e2v, c2v, c2e)


def icosahedral(cells: int) -> dict[str, Table]:
    """Return the tables of ICON's smallest R2 grid with that many cells, in its own numbering."""
    # The import is local because only `make bench` installs the generator.
    import grid_generator

    bisections = next(n for n in itertools.count() if 80 * 4**n >= cells)
    grid = grid_generator.generate_grid(f"R2B{bisections}", optimize_global=False)
    return _all_tables(grid.edges, grid.cells, grid.cell_edges)


def _all_tables(e2v: Table, c2v: Table, c2e: Table) -> dict[str, Table]:
    e2c = _invert(c2e, 2)
    c2e2c, e2c2e = _without_self(e2c[c2e]), _without_self(c2e[e2c])
    opposite = c2v[e2c].sum(axis=2) - e2v.sum(axis=1, keepdims=True)
    return {
        "E2V": e2v,
        "C2V": c2v,
        "C2E": c2e,
        "E2C": e2c,
        "V2E": _invert(e2v, 6),
        "V2C": _invert(c2v, 6),
        "C2E2C": c2e2c,
        "E2C2E": e2c2e,
        "C2E2CO": _with_self(c2e2c),
        "E2C2EO": _with_self(e2c2e),
        "E2C2V": np.column_stack([e2v, opposite]),
    }


def _interleave(*rows: list[Table]) -> Table:
    """Return a table in which each rhombus has one consecutive row for each of `rows`."""
    return np.array(rows).transpose(2, 0, 1).reshape(-1, len(rows[0]))


def _invert(table: Table, width: int) -> Table:
    """Return the rows that name each entry. A pentagon repeats its last one, as in ICON4Py."""
    rows = np.argsort(table.ravel(), kind="stable") // table.shape[1]
    counts = np.bincount(table.ravel())[:, None]
    starts = counts.cumsum(axis=0) - counts
    return np.asarray(rows[starts + np.minimum(np.arange(width), counts - 1)])


def _without_self(two_hops: Table) -> Table:
    rows = two_hops.reshape(len(two_hops), -1)
    return np.asarray(rows[rows != np.arange(len(rows))[:, None]]).reshape(len(rows), -1)


def _with_self(table: Table) -> Table:
    return np.column_stack([np.arange(len(table)), table])
