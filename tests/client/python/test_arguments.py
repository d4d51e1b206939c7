"""How Python's numbers, arrays and tables become arguments."""

import enum
import functools
import gc
import itertools
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stencild
from stencild import ArgumentError, Field


@functools.cache
def filler(type_):
    return stencild.compile(f"horizontal I; stencil f(x: {type_}, y: {type_}[I]) {{ y = x; }}")


class Order(enum.IntEnum):
    FOURTH = 4


@pytest.mark.parametrize(
    ("type_", "dtype", "given"),
    [
        ("bool", np.bool_, True),
        ("bool", np.bool_, np.True_),
        ("i8", np.int8, -128),
        ("u16", np.uint16, np.int64(65535)),
        ("i32", np.int32, Order.FOURTH),
        ("i32", np.int32, np.array(7)),
        ("i64", np.int64, -(2**63)),
        ("u64", np.uint64, 2**64 - 1),
        ("f32", np.float32, 0.1),
        ("f32", np.float32, -np.inf),
        ("f64", np.float64, np.float32(0.1)),
        ("f64", np.float64, 2**53),
    ],
)
def test_converts_a_scalar_within_its_kind(type_, dtype, given):
    y = np.zeros(2, dtype)
    filler(type_)(given, y)
    assert_array_equal(y, dtype(given))


@pytest.mark.parametrize(
    ("type_", "given", "message"),
    [
        ("bool", 1, "expected bool, not the int 1"),
        ("i32", True, "expected i32, not the bool True"),
        ("i32", 2.0, "expected i32, not the float 2.0"),
        ("i8", 128, "i8 cannot hold 128"),
        ("u64", -1, "u64 cannot hold -1"),
        ("i64", 2**63, "i64 cannot hold"),
        ("i64", 2**64, "does not fit in 64 bits"),
        ("f32", 1e39, "f32 cannot hold"),
        ("f64", 2**53 + 1, "f64 cannot hold"),
        ("f64", "1.0", "expected a number, not str"),
        ("f64", np.complex128(1), "expected a number"),
        ("f64", np.ones(1), "expected a number"),
    ],
)
def test_refuses_a_scalar_that_would_change(type_, given, message):
    with pytest.raises(ArgumentError, match=f"argument 'x': .*{message}"):
        filler(type_)(given, np.zeros(2))


@pytest.fixture(scope="module")
def difference():
    return stencild.compile("""
        horizontal I, J; vertical K;
        stencil difference(x: f64[I, J, K], y: f64[I, J, K]) { y = x - x[K - 1]; }""")


X = np.random.default_rng(0).random((2, 3, 6))
EXPECTED = np.diff(X)
# This field's levels start at -1, so it has a halo above level 0.
HALOED = Field(X, start=(0, 0, -1))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_binds_axes_by_name(difference, order):
    names = ["IJK"[axis] for axis in order]
    x = Field(X.transpose(order).copy(), names, start=[(0, 0, -1)[axis] for axis in order])
    y = np.zeros_like(EXPECTED)
    difference(x, Field(y.transpose(order), names))
    assert_array_equal(y, EXPECTED)


def test_writes_through_a_strided_and_reversed_view(difference):
    whole = np.zeros((2, 6, 5))
    difference(HALOED, whole[:, ::2, ::-1])
    assert_array_equal(whole[:, ::2, ::-1], EXPECTED)
    assert not whole[:, 1::2].any()


class Tensor:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def test_takes_dlpack_tensors(difference):
    y = np.zeros((2, 3, 10))
    difference(Field(Tensor(read_only(X)), start=(0, 0, -1)), Tensor(y[..., ::2]))
    assert_array_equal(y[..., ::2], EXPECTED)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (X, r"'x' is read on K in \[-1, \d\) but holds \[0, 6\)"),
        (Field(X.astype(np.float32), start=(0, 0, -1)), "f32"),
        (X.astype(">f8"), "byte order"),
        (X.astype(complex), "not bools, integers, f32 or f64"),
        (Tensor(X.astype(np.float16)), "not bools, integers, f32 or f64"),
        (np.zeros(X.shape, [("x", "f8"), ("pad", "i4")])["x"], "not a whole number of elements"),
        (X[0], "'x'"),
        (X.tolist(), "expected a NumPy or DLPack array, not list"),
        (None, "expected a NumPy or DLPack array, not None"),
        (Field(X, ["I", "J", "Z"]), "Z|K"),
        (Field(X, ["I", "J"]), "3 axes, but 'dimensions' names 2"),
        (Field(X, start=[0]), "3 axes, but 'start' gives 1"),
    ],
)
def test_refuses_an_array_before_writing(difference, x, message):
    y = np.zeros_like(EXPECTED)
    with pytest.raises(ArgumentError, match=message):
        difference(x, y)
    assert not y.any()


@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_refuses_a_read_only_output(difference, wrap):
    y = np.zeros_like(EXPECTED)
    with pytest.raises(ArgumentError, match="'y'"):
        difference(HALOED, wrap(read_only(y)))
    assert not y.any()


@pytest.fixture(scope="module")
def two_hops():
    """Return a stencil whose inner sum covers the range of the outer table's entries."""
    stencil = stencild.compile("""
        horizontal Cell; local Pair(2);
        stencil two_hops(x: f64[Cell], y: f64[Cell], Pair: i32[Cell, Pair] -> Cell) {
          let inner = sum_over(exp(x[Pair]), Pair);
          y = sum_over(inner[Pair], Pair);
        }""")

    def check(table):
        x, y = np.linspace(0, 1, 6), np.zeros(6)
        stencil(x, y, table)
        np.testing.assert_allclose(y, np.exp(x)[table].sum(1)[table].sum(1), rtol=1e-14)

    return check


def test_sees_an_edit_to_a_table_after_invalidation(two_hops):
    table = np.zeros((6, 2), np.int32)
    two_hops(table)
    table[:] = [4, 5]
    stencild.invalidate_tables()
    two_hops(table)


def test_a_new_table_at_an_old_address_is_a_new_table(two_hops):
    memory = np.zeros((6, 2), np.int32)
    for entry in range(6):
        memory[:] = entry
        two_hops(memory.view())


def test_keeps_no_table_alive(two_hops):
    table = np.zeros((6, 2), np.int32)
    two_hops(table)
    reference = weakref.ref(table)
    del table
    gc.collect()
    assert reference() is None
