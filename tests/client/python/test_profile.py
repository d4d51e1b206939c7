"""The table and the trace of a profile, and the names that perf and NVIDIA's tools get."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import stencild
from stand_in import DeviceArray, Interface

TWO_KERNELS = """horizontal I; vertical K;
stencil twice(x: f64[I, K], y: f64[I, K], z: f32[I]) {
  y[I = 0:50] = x + 1;
  z = z * 2;
}
"""
SCRIPT = f"""
import numpy as np, stencild
stencild.compile({TWO_KERNELS!r})(np.ones((100, 8)), np.ones((100, 8)), np.ones(100, "f"))
"""


def run_script(**variables):
    command = [sys.executable, "-c", SCRIPT]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_it_counts_the_calls_bytes_and_lines_of_each_kernel(backend, tmp_path):
    twice = stencild.compile(TWO_KERNELS, stencild.Options(backend=backend))
    arrays = [np.ones((100, 8)), np.ones((100, 8)), np.ones(100, "f")]
    if backend == "cuda":
        arrays = [Interface(DeviceArray.of(each)) for each in arrays]
    with stencild.record(check=False) as step:
        twice(*arrays)
    with stencild.profile() as profile:
        twice(*arrays)
        step.replay(2)
    twice(*arrays)

    (program,) = profile.to_dict()["programs"]
    assert (program["name"], program["calls"], program["bytes"]) == ("twice", 3, 3 * 7200)
    kernels = [(each["calls"], each["bytes"], each["lines"]) for each in program["kernels"]]
    assert kernels == [(3, 3 * 2 * 50 * 8 * 8, "<text>:3"), (3, 3 * 2 * 100 * 4, "<text>:4")]
    assert 0 < sum(each["seconds"] for each in program["kernels"]) <= program["seconds"]
    assert program["bandwidth_share"] > 0
    assert [line[45:] for line in str(profile).splitlines()[1:]] == [
        "twice",
        "  kernel 0  <text>:3",
        "  kernel 1  <text>:4",
    ]

    profile.write_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [each["name"] for each in events] == 3 * ["twice", "kernel 0", "kernel 1"]
    call, first, second = events[:3]
    assert call["ts"] <= first["ts"] <= second["ts"] <= call["ts"] + call["dur"]


def test_a_variable_profiles_the_whole_process(tmp_path):
    assert "  twice\n" in run_script(STENCILD_PROFILE=tmp_path / "trace-%p.json").stderr
    (trace,) = tmp_path.iterdir()
    event = json.loads(trace.read_text())["traceEvents"][0]
    assert trace.name == f"trace-{event['pid']}.json"
    assert "cannot write" in run_script(STENCILD_PROFILE=tmp_path / "absent/trace").stderr


def test_the_code_is_left_for_perf_in_a_file_with_the_programs_name(tmp_path):
    assert run_script(STENCILD_PERF_DIR=tmp_path).returncode == 0
    (library,) = tmp_path.glob("twice.*.so")
    assert "kernel_1" in subprocess.check_output(["nm", "--dynamic", library], text=True)
    assert "cannot write the code to" in run_script(STENCILD_PERF_DIR=tmp_path / "absent").stderr


def test_calls_are_nvtx_ranges_under_a_profiler(tmp_path):
    source = """#include <stdio.h>
    int nvtxRangePushA(const char* name) { return printf("push %s\\n", name); }
    int nvtxRangePop(void) { return puts("pop"); }"""
    (tmp_path / "lib").mkdir()
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "lib/libnvtx3interop.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    assert run_script(CUDA_HOME=tmp_path).stdout == ""
    assert (
        run_script(CUDA_HOME=tmp_path, NVTX_INJECTION64_PATH="tool").stdout == "push twice\npop\n"
    )
