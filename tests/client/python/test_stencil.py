"""Compiling the text form, and calling the result."""

import concurrent.futures
import logging
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stencild

SCALE = """
horizontal I;
vertical K;
stencil scale(x: f64[I, K], factor: f64, y: f64[I, K]) {
  y = factor * x;
}
"""
X = np.arange(15.0).reshape(3, 5)


@pytest.fixture(scope="module")
def scale():
    return stencild.compile(SCALE)


@pytest.mark.parametrize("backend_name", ["cpu", "reference"])
def test_writes_into_the_callers_array(backend_name):
    y = np.zeros_like(X)
    stencild.compile(SCALE, stencild.Options(backend=backend_name))(X, 2.0, y)
    assert_array_equal(y, 2 * X)


def test_takes_arguments_by_name(scale):
    y = np.zeros_like(X)
    scale(X, y=y, factor=3.0)
    assert_array_equal(y, 3 * X)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((X,), {}, "lacks 'factor', 'y'"),
        ((X, 1.0, X), {"z": 1}, "no parameter 'z'; it takes x, factor, y"),
        ((X, 1.0, X), {"x": X}, "'x' is given twice"),
        ((X, 1.0, X, X), {}, "expected 3 arguments, not 4"),
    ],
)
def test_refuses_a_call_that_does_not_match(scale, args, kwargs, message):
    with pytest.raises(stencild.ArgumentError, match=message):
        scale(*args, **kwargs)


def test_describes_itself(scale):
    assert scale.name == "scale"
    assert scale.parameters == ("x", "factor", "y")
    assert stencild.compile(str(scale)).key == scale.key


def test_a_file_hits_the_cache_of_the_same_text(scale, tmp_path):
    path = tmp_path / "scale.stencil"
    path.write_bytes(b"\xef\xbb\xbf" + SCALE.replace("\n", "\r\n").encode())
    again = stencild.compile_file(path)
    assert again.cache_hit
    assert again.key == scale.key


@pytest.mark.parametrize(
    "change", [{"layout": "horizontal"}, {"fused_multiply_add": False}, {"check_reads": True}]
)
def test_each_option_is_part_of_the_key(scale, change):
    assert stencild.compile(SCALE, stencild.Options(**change)).key != scale.key


def test_logs_a_layout_that_is_compiled_on_first_use(caplog):
    x, y = np.asfortranarray(X), np.zeros(X.shape, order="F")
    with caplog.at_level(logging.WARNING, "stencild"):
        stencild.compile(SCALE, stencild.Options(layout="horizontal"))(x, 2.0, y)
        assert not caplog.records
        vertical = stencild.compile(SCALE.replace("factor * x", "factor * x + 1.0"))
        vertical(x, 3.0, y)
        vertical(x, 3.0, y)
    assert [record.name for record in caplog.records] == ["stencild"]
    assert_array_equal(y, 3 * X + 1)


def test_without_fused_multiply_add_the_product_is_rounded():
    text = "horizontal I; stencil f(x: f64[I], y: f64[I]) { y = x * x + y; }"
    x = np.full(9, 1 + 2.0**-30)
    y = -(x * x)
    stencild.compile(text, stencild.Options(fused_multiply_add=False))(x, y)
    assert_array_equal(y, 0)


def test_reduces_a_whole_domain():
    stencil = stencild.compile("""
        horizontal I; vertical K;
        stencil totals(x: f64[I, K], total: f64[], highest: f64[]) {
          total = sum_over[x](x), highest = max_over[x](x);
        }""")
    total, highest = np.zeros(()), np.zeros(())
    stencil(X, total, highest)
    assert (total, highest) == (105, 14)


def test_threads_share_a_stencil(scale):
    def run(factor):
        y = np.zeros_like(X)
        for _ in range(50):
            scale(X, factor, y)
        return y

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(run, range(8))), [factor * X for factor in range(8)])


def test_a_syntax_error_gives_its_place(tmp_path):
    path = tmp_path / "broken.stencil"
    path.write_text(SCALE.replace("factor * x", "factor * z"))
    with pytest.raises(stencild.ProgramError, match=r"broken\.stencil:5:16: .*'z'") as raised:
        stencild.compile_file(path)
    assert str(pickle.loads(pickle.dumps(raised.value))).endswith("^")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"backend": "abacus"}, "abacus"),
        ({"target": "z80"}, "z80"),
        ({"layout": "diagonal"}, "diagonal"),
        ({"check_reads": "yes"}, "check_reads must be a bool"),
    ],
)
def test_refuses_a_wrong_option(change, message):
    with pytest.raises(stencild.Error, match=message):
        stencild.compile(SCALE, stencild.Options(**change))


def test_an_unreachable_daemon_is_an_error(tmp_path):
    with pytest.raises(stencild.DaemonError, match="nobody"):
        stencild.compile(SCALE, stencild.Options(address=f"unix:{tmp_path}/nobody"))


def run_python(script):
    command = [sys.executable, "-c", f"SCALE = {SCALE!r}\n{script}"]
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=120
    ).stdout


def test_the_package_imports_neither_gt4py_nor_numpy():
    script = """
import array, sys, stencild
x, y = array.array("d", [1, 2]), array.array("d", [0, 0])
stencild.compile("horizontal I; stencil f(x: f64[I], y: f64[I]) { y = -x; }")(x, y)
print(list(y), "gt4py" in sys.modules, "numpy" in sys.modules)
"""
    assert run_python(script) == "[-1.0, -2.0] False False\n"


def test_a_forked_child_runs_what_is_loaded_and_refuses_to_compile():
    script = """
import os, signal, numpy as np, stencild
scale = stencild.compile(SCALE)
x, y = np.ones((4000, 80)), np.zeros((4000, 80))
scale(x, 2.0, y)
if os.fork() == 0:
    signal.alarm(60)
    scale(x, 3.0, y)
    print(y.min(), flush=True)
    try:
        stencild.compile(SCALE)
    except stencild.Error as error:
        print("fork" in str(error), flush=True)
    os._exit(0)
print(os.wait()[1], stencild.compile(SCALE).cache_hit)
"""
    assert run_python(script).split() == ["3.0", "True", "0", "True"]
