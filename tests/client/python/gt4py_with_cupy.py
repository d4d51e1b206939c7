"""A script that test_gpu_programs.py runs with a fake CuPy, which GT4Py must find on import.

It compiles in GT4Py's default pool of processes.
"""

import json
import subprocess
import sys

import cupy
import gt4py.next as gtx
import numpy as np
from gt4py.next import neighbor_sum
from icon4py.model.common import model_backends
from icon4py.model.common.utils import device_utils

from mesh import V2E, Edge, K, OnEdges, OnVertices, V2EDim, Vertex
from stencild.gt4py import gpu


@gtx.field_operator
def total(x: OnEdges) -> OnVertices:
    return neighbor_sum(x(V2E) + 1.0, axis=V2EDim)


def compilations():
    return json.loads(subprocess.check_output([sys.argv[1], "stats", "--json"]))["compilations"]


def main():
    assert model_backends.is_gpu_backend(gpu)
    assert device_utils.is_cupy_device(gpu)

    aligned = [gtx.common.NamedIndex(Vertex, 3)]
    array = gtx.zeros(
        {Vertex: (2, 7), V2EDim: 3, K: 7}, allocator=gpu, aligned_index=aligned
    ).ndarray
    assert isinstance(array, cupy.ndarray)
    assert array.strides == (8, 8 * 5 * 7, 8 * 5)
    assert array[1:].data.ptr % 128 == 0

    rows = np.array([[0, 1, 2], [-1, -1, -1], [1, -1, 2]], np.int32)
    tables = {"V2E": gtx.as_connectivity(V2E.target, Edge, rows, skip_value=-1, allocator=gpu)}
    compiled = total.with_backend(gpu).compile(offset_provider=tables)
    gtx.wait_for_compilation()
    ahead = compilations()
    with cupy.cuda.Stream(non_blocking=True):
        edges = gtx.as_field([Edge], np.array([10.0, 20.0, 30.0]), allocator=gpu)
        out = gtx.zeros({Vertex: 3}, allocator=gpu)
        compiled(edges, out=out, offset_provider=tables)
        assert out.asnumpy().tolist() == [63, 0, 52]
    assert compilations() == ahead


if __name__ == "__main__":
    main()
