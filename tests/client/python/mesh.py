"""Dimensions, field types and a tiny mesh with missing neighbours, for the tests of GT4Py."""

import gt4py.next as gtx
import numpy as np

I = gtx.Dimension("I")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Vertex = gtx.Dimension("Vertex")
Edge = gtx.Dimension("Edge")
V2EDim = gtx.Dimension("V2E", gtx.DimensionKind.LOCAL)
E2VDim = gtx.Dimension("E2V", gtx.DimensionKind.LOCAL)
V2E = gtx.FieldOffset("V2E", source=Edge, target=(Vertex, V2EDim))
E2V = gtx.FieldOffset("E2V", source=Vertex, target=(Edge, E2VDim))

Column = gtx.Field[gtx.Dims[K], gtx.float64]
IntColumn = gtx.Field[gtx.Dims[K], gtx.int32]
Plane = gtx.Field[gtx.Dims[I, K], gtx.float64]
OnEdges = gtx.Field[gtx.Dims[Edge], gtx.float64]
OnVertices = gtx.Field[gtx.Dims[Vertex], gtx.float64]
Sparse = gtx.Field[gtx.Dims[Vertex, V2EDim], gtx.float64]

# The fixture `real_gpu` replaces this.
allocator = np


def field(dimensions, values, dtype=np.float64, start=0):
    """A field whose first dimension begins at `start`."""
    origin = {dimensions[0]: -start} if start else None
    return gtx.as_field(dimensions, np.array(values, dtype), origin=origin, allocator=allocator)


def table(offset, rows, skip_value=-1, start=0):
    entries = np.array(rows, np.int32)
    domain = {offset.target[0]: (start, start + len(entries)), offset.target[1]: entries.shape[1]}
    return gtx.as_connectivity(
        domain, offset.source, entries, skip_value=skip_value, allocator=allocator
    )


def tables():
    """Three vertices, one of which has no edge, and three edges."""
    return {
        "V2E": table(V2E, [[0, 1, 2], [-1, -1, -1], [1, -1, 2]]),
        "E2V": table(E2V, [[0, -1], [0, 2], [2, 0]]),
    }


def edges():
    return field([Edge], [10, 20, 30])


def run(operator, backend, *arguments, out, offset_provider=None):
    operator.with_backend(backend)(*arguments, out=out, offset_provider=offset_provider or {})
    return out.asnumpy().tolist()
