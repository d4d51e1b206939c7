"""Stencils in a process that exits, forks or is interrupted."""

import json
import signal
import subprocess
import sys
import time

import pytest

from conftest import stencilctl

PRELUDE = """
import ctypes, os, signal, sys, threading
import numpy as np

def load():
    import stencild
    return stencild.compile("horizontal I; stencil s(x: f64[I], y: f64[I]) { y = 2 * x; }")

def use_openmp_elsewhere():
    gomp = ctypes.CDLL("libgomp.so.1")
    gomp.GOMP_parallel(ctypes.cast(gomp.omp_get_thread_num, ctypes.c_void_p), None, 0, 0)

def in_a_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        work()
        sys.stdout.flush()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def count_threads():
    return len(os.listdir("/proc/self/task"))

x, y = np.ones(1_000_000), np.zeros(1_000_000)
"""


def run(script):
    outcome = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, timeout=240
    )
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout.split()


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


@pytest.mark.parametrize("call", ["double(x, y)", "load()", "client.buffers()"])
def test_python_exits_while_a_daemon_thread_is_in_a_call(call):
    script = f"""
import stencild.jobs
double, client, has_called = load(), stencild.jobs.Client(), threading.Event()
def repeat():
    while True:
        {call}
        has_called.set()
for _ in range(3):
    threading.Thread(target=repeat, daemon=True).start()
has_called.wait()
print("done")
"""
    assert run(script) == ["done"]


def test_a_child_has_threads_although_its_parent_used_openmp():
    script = """
double = load()
use_openmp_elsewhere()
def work():
    double(x, y)
    print(y.min(), count_threads() > 1, flush=True)
    in_a_child(lambda: double(y, x) or print(x.min()))
in_a_child(work)
"""
    assert run(script) == ["2.0", "True", "4.0"]


def test_a_child_may_be_the_first_to_import_the_package():
    script = """
use_openmp_elsewhere()
in_a_child(lambda: load()(x, y) or print(y.min()))
"""
    assert run(script) == ["2.0"]


def test_a_fork_may_come_while_other_threads_call_the_stencil():
    script = """
double = load()
def repeat():
    while True:
        for size in range(1, 50):
            double(x[:size], y[:size])
for _ in range(2):
    threading.Thread(target=repeat, daemon=True).start()
for _ in range(100):
    in_a_child(lambda: double(x[:99], y[:99]))
print("done")
"""
    assert run(script) == ["done"]


SLOW = """
import concurrent.futures, stencild
signal.signal(signal.SIGINT, signal.default_int_handler)
body = "".join(f"x = x[I + 1] * {i}.5;" for i in range(9000))
slow = lambda: stencild.compile("horizontal I; stencil s(x: f64[I]) {" + body + "}")
"""


@pytest.mark.parametrize(
    "call", ["slow()", "concurrent.futures.ThreadPoolExecutor().submit(slow).result()"]
)
def test_ctrl_c_ends_the_process_before_the_compilation_ends(call, monkeypatch, tmp_path):
    monkeypatch.setenv("STENCILD_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("STENCILD_DRAIN_LIMIT", "0")

    def running():
        return json.loads(stencilctl("stats", "--json"))["running"]

    client = subprocess.Popen([sys.executable, "-c", PRELUDE + SLOW + call], stderr=subprocess.PIPE)
    try:
        while client.poll() is None and not running():
            time.sleep(0.05)
        client.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in client.communicate()[1]
        assert running() == 1
    finally:
        client.kill()
        stencilctl("stop")
