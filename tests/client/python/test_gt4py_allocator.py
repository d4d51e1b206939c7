import gt4py.next as gtx
import numpy as np
import pytest

import stencild
from mesh import K, V2EDim, Vertex
from stencild.gt4py import cpu, make_backend

DOMAIN = {Vertex: (2, 7), V2EDim: 3, K: 7}


def test_fields_are_dense_and_aligned_with_contiguous_levels():
    array = gtx.zeros(DOMAIN, np.float32, allocator=cpu).ndarray
    assert array.flags.c_contiguous
    assert array.ctypes.data % 64 == 0
    assert np.shares_memory(array, array.ravel())


def test_the_horizontal_layout_is_fortrans():
    backend = make_backend(stencild.Options(layout="horizontal"))
    assert gtx.zeros(DOMAIN, allocator=backend).ndarray.strides == (8, 8 * 5 * 7, 8 * 5)


def test_aligns_the_index_that_is_asked_for():
    aligned = [gtx.common.NamedIndex(Vertex, 3), gtx.common.NamedIndex(K, 2)]
    array = gtx.zeros(DOMAIN, allocator=cpu, aligned_index=aligned).ndarray
    assert array[1:, :, 2:].ctypes.data % 64 == 0


@pytest.mark.parametrize(("domain", "shape"), [({}, ()), ({Vertex: 0, K: 3}, (0, 3))])
def test_allocates_fields_without_dimensions_or_elements(domain, shape):
    np.testing.assert_array_equal(
        gtx.ones(domain, allocator=cpu).ndarray, np.ones(shape), strict=True
    )


def test_a_large_field_is_dense_aligned_and_writable():
    array = gtx.full({Vertex: 1 << 20}, 2.0, allocator=cpu).ndarray
    array[-1] = 3
    assert array.flags.c_contiguous
    assert array.ctypes.data % 64 == 0
    assert array.sum() == (2 << 20) + 1
