"""GT4Py's GPU backend, the GPU benchmark and the GPU's own tests, on the stand-ins."""

import json
import os
import pathlib
import pickle
import subprocess
import sys

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import config
from gt4py.next.instrumentation import metrics

import stand_in
import stencild
from bench.common.paths import REPOSITORY
from mesh import Column, K
from stencild.gt4py import gpu

HERE = pathlib.Path(__file__).parent


def run_with_cupy(*arguments, **variables):
    path = os.pathsep.join([str(HERE / "fake_cupy"), str(HERE), str(REPOSITORY)])
    environment = os.environ | {"PYTHONPATH": path} | variables
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_backend_needs_cupy_only_to_allocate(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    executor, allocator = pickle.loads(pickle.dumps((gpu.executor, gpu.allocator)))
    assert executor == gpu.executor
    assert allocator.__gt_device_type__ == allocator.device_type == gtx.DeviceType.CUDA
    with pytest.raises(stencild.Error, match="need CuPy"):
        gtx.zeros({K: 3}, allocator=gpu)


def test_gt4py_allocates_with_cupy_and_compiles_in_a_pool_that_sees_no_gpu():
    stencilctl = pathlib.Path(sys.executable).with_name("stencilctl")
    script = HERE / "gt4py_with_cupy.py"
    run_with_cupy(script, stencilctl, GT4PY_BUILD_JOBS_MODE="process", GT4PY_BUILD_JOBS="1")


@gtx.field_operator
def double(x: Column) -> Column:
    return x + x


def test_only_a_call_that_records_the_compute_metric_waits_for_its_kernels(monkeypatch):
    monkeypatch.setattr(metrics, "sources", type(metrics.sources)(metrics.Source))
    x = gtx.as_field([K], np.ones(3), allocator=np)
    compiled = double.with_backend(gpu)
    with stand_in.managing([x.ndarray]):
        compiled(x, out=x)
        assert x.ndarray.tolist() == [1, 1, 1]
        monkeypatch.setattr(config, "COLLECT_METRICS_LEVEL", metrics.PERFORMANCE)
        compiled(x, out=x)
        assert x.ndarray.tolist() == [4, 4, 4]
    (source,) = metrics.sources.values()
    assert len(source.metrics[metrics.COMPUTE_METRIC].samples) == 1


def test_the_benchmark_checks_and_measures(tmp_path):
    flags = ["--cells=50", "--levels=11", "--calls=2", "--copy-mib=1", "--peers"]
    flags += ["--json", tmp_path / "figures.json", "--programs", "laplacian", "nabla4", "satad"]
    done = run_with_cupy("-m", "bench.gpu_run", *flags)
    *_, results, speed = done.stdout.splitlines()
    assert results.startswith("met")
    assert speed.endswith("geometric mean of 2")
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["programs"]["nabla4"]["seconds"]["stencild"] > 0


def test_the_tests_for_a_gpu_pass_as_far_as_the_stand_ins_reach():
    unittest = ["-m", "unittest", "discover", "-s", HERE / "on_gpu", "-k", "CuPy", "-k", "Job"]
    assert "OK (skipped=1)" in run_with_cupy(*unittest, STENCILD_TEST_COLUMNS="5").stderr
