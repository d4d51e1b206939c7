"""The properties of GT4Py's neighbour tables that a lowered program depends on.

A table often has no skip value on one MPI rank, and the skip value -1 on several, where the halo's
outer neighbours are missing. So that both runs share their binaries, a table without a skip value
is treated as if it had -1, provided that none of its entries is -1. The results are the same.

That makes a reduction over a sparse field read the table, which need not have the field's rows. If
a program or a call is refused after that assumption, it is lowered again without it.
"""

import weakref
from typing import Any

import numpy as np
from gt4py.next import common

from stencild import _native

_USUAL_SKIP_VALUE = -1

# For the id of each table that has been scanned: the count of invalidations at that time, and
# whether the table holds the usual skip value.
_scanned: dict[int, tuple[int, bool]] = {}


def is_table(offset: Any) -> bool:
    return common.is_neighbor_table(offset) and common.Domain.is_finite(offset.domain)


def skip_value(table: Any, may_assume: bool) -> int | None:
    """Return the skip value to compile for."""
    if table.skip_value is not None:
        return int(table.skip_value)
    is_signed = np.issubdtype(table.dtype.scalar_type, np.signedinteger)
    assumes = may_assume and is_signed and not _holds_usual_skip_value(table)
    return _USUAL_SKIP_VALUE if assumes else None


def table_types(provider: common.OffsetProvider) -> dict[str, object]:
    """Return, for each table, all but the skip value that a lowered program may depend on."""
    return {
        name: (table.domain.dims, table.domain.shape[1], table.codomain, table.dtype)
        for name, table in provider.items()
        if is_table(table)
    }


def _holds_usual_skip_value(table: Any) -> bool:
    now = _native.table_invalidations()
    then, holds = _scanned.get(id(table), (None, False))
    if then is None:
        weakref.finalize(table, _scanned.pop, id(table), None)
    if then != now:
        holds = bool((table.asnumpy() == _USUAL_SKIP_VALUE).any())
        _scanned[id(table)] = now, holds
    return holds
