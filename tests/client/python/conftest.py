"""Fixtures for the Python tests: a private daemon, the stand-in CUDA driver, and the backends."""

import dataclasses
import json
import os

import numpy as np
import pytest

import stand_in
from bench.common.private_daemon import stencilctl

# With this variable set, the tests that are marked `gpu` use this host's GPU and CuPy.
HAS_GPU = bool(os.environ.get("STENCILD_TEST_GPU"))

# GT4Py reads this variable on import. By default it would spawn a build process for each test.
os.environ["GT4PY_BUILD_JOBS_MODE"] = "serial"
if not HAS_GPU:
    os.environ.update(stand_in.ENVIRONMENT)
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)

collect_ignore = ["on_gpu", "with_sycl"]


@pytest.fixture(scope="session", autouse=True)
def private_daemon(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STENCILD_ADDRESS", raising=False)
        patch.setenv("STENCILD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
        stencilctl("stop")


@pytest.fixture
def compilations():
    """A function that returns how many programs the daemon has compiled."""
    return lambda: json.loads(stencilctl("stats", "--json"))["compilations"]


@pytest.fixture
def daemon_address():
    return json.loads(stencilctl("stats", "--json"))["address"]


@pytest.fixture
def stop_daemon():
    return lambda: stencilctl("stop")


@pytest.fixture
def client():
    """A client for jobs, whose buffers are deleted after the test."""
    from stencild import jobs

    client = jobs.Client()
    yield client
    for buffer in client.buffers():
        client.delete(buffer)


@pytest.fixture
def emulated_gpu(monkeypatch):
    """The GPU backend with NumPy fields, which the stand-in driver treats as managed memory."""
    from stencild.gt4py import _allocator, _executor, _values, gpu

    call = _executor.Executable.__call__

    def call_and_wait(self, /, *args, offset_provider, **kwargs):
        given = _values.leaves((*args, *kwargs.values(), *offset_provider.values()))
        with stand_in.managing(each.ndarray for each in given if hasattr(each, "ndarray")):
            call(self, *args, offset_provider=offset_provider, **kwargs)

    monkeypatch.setattr(_executor.Executable, "__call__", call_and_wait)
    return dataclasses.replace(gpu, allocator=_allocator.CpuAllocator("horizontal"))


@pytest.fixture
def real_gpu(monkeypatch):
    from stencild.gt4py import gpu

    monkeypatch.setattr("mesh.allocator", gpu)
    return gpu


@pytest.fixture(params=["cpu", "reference", pytest.param("gpu", marks=pytest.mark.gpu)])
def backend(request):
    import stencild.gt4py

    if request.param == "gpu":
        return request.getfixturevalue("real_gpu" if HAS_GPU else "emulated_gpu")
    return getattr(stencild.gt4py, request.param)


@pytest.fixture
def cartesian_gpu(monkeypatch):
    """The name of a backend that runs stencild:gpu on NumPy arrays."""
    from gt4py.cartesian import backend
    from gt4py.storage.cartesian import layout_registry

    from stencild.cartesian import _backend, _calls

    call = _calls.Caller.run

    def call_on_gpu(self, domain, origins, given):
        arrays = {id(each): each for each in given.values() if isinstance(each, np.ndarray)}
        if self.options.backend != "cuda":
            call(self, domain, origins, given)
        elif HAS_GPU:
            import cupy

            copies = {key: cupy.array(array, order="K") for key, array in arrays.items()}
            call(self, domain, origins, {n: copies.get(id(v), v) for n, v in given.items()})
            for key, array in arrays.items():
                array[...] = copies[key].get()
        else:
            with stand_in.managing(arrays.values()):
                call(self, domain, origins, given)

    class GpuWithNumPy(_backend.Gpu):
        name = "stencild:gpu_with_numpy"
        storage_info = _backend.Gpu.storage_info | {"device": "cpu"}

    monkeypatch.setattr(_calls.Caller, "run", call_on_gpu)
    monkeypatch.setitem(backend.REGISTRY, GpuWithNumPy.name, GpuWithNumPy)
    monkeypatch.setitem(layout_registry.REGISTRY, GpuWithNumPy.name, GpuWithNumPy.storage_info)
    return GpuWithNumPy.name


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def compiled_cartesian(request):
    import stencild.cartesian  # noqa: F401

    return request.getfixturevalue("cartesian_gpu") if request.param == "gpu" else "stencild:cpu"


@pytest.fixture(params=["cpu", "reference", pytest.param("gpu", marks=pytest.mark.gpu)])
def cartesian(request):
    """The name of each Cartesian backend."""
    import stencild.cartesian  # noqa: F401

    if request.param == "gpu":
        return request.getfixturevalue("cartesian_gpu")
    return f"stencild:{request.param}"
