"""The whole of ICON4Py: in strict mode on a cache that a small run has filled, and as a job."""

import os
import subprocess
import sys

import pytest

import wire
from daemons import result

# ICON4Py gives the tables of a distributed grid skip values. This gives them to those of one rank.
DRIVER_WITH_SKIP_VALUES = """
import runpy, stencild.gt4py
stencild.gt4py.remember_programs()
from icon4py.model.common.grid import icon
has_skip_values = icon._has_skip_values
icon._has_skip_values = lambda offset, _: has_skip_values(offset, True)
runpy.run_module("stencild.icon4py", run_name="__main__")
"""


def run_driver(daemon, folder, grid, *driver, strict="no"):
    inputs = folder / grid
    example = wire.ROOT / "examples/aqua_planet.py"
    subprocess.run([sys.executable, example, inputs, f"--grid={grid}"], check=True)
    flags = ["--icon4py-backend=stencild_cpu", f"--grid-file-path={inputs}/grid.nc"]
    flags += [f"--config-file-path={inputs}/config", f"--output-path={inputs}/out"]
    variables = {
        "GT4PY_BUILD_JOBS_MODE": "thread",
        "STENCILD_ADDRESS": daemon.socket,
        "STENCILD_CACHE_DIR": str(folder / "records"),
        "STENCILD_STRICT": strict,
    }
    command = [sys.executable, "-O", *driver, *flags]
    subprocess.run(command, cwd=folder, env=os.environ | variables, check=True)


def test_a_small_run_on_one_rank_serves_a_finer_grid_with_skip_values(start, folder):
    login, node = start(name="login"), start(name="node")
    run_driver(login, folder, "R2B2", "-m", "stencild.icon4py")
    exported = result(login.control("cache", "export", folder / "file"))["exported_entries"]
    result(node.control("cache", "import", folder / "file"))

    run_driver(node, folder, "R2B3", "-c", DRIVER_WITH_SKIP_VALUES, strict="yes")
    counts = node.client.statistics()
    assert (counts.compilations, counts.misses) == (0, 0)
    assert counts.hits >= exported > 100


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_the_wave_ends_in_the_same_state_as_a_job(device, start, folder):
    stand_ins = wire.ROOT / "build/tests/stand_in"
    daemon = start(
        CUDA_VISIBLE_DEVICES="0",
        STENCILD_CUDA_DRIVER=str(stand_ins / "libcuda.so.1"),
        STENCILD_NVRTC=str(stand_ins / "libnvrtc.so.13"),
    )
    variables = {
        "GT4PY_BUILD_JOBS_MODE": "thread",
        "STENCILD_ADDRESS": daemon.socket,
        "STENCILD_CACHE_DIR": str(folder / "records"),
    }

    def last_line(*flags):
        example = wire.ROOT / "examples/baroclinic_wave.py"
        command = [sys.executable, "-O", example, "--grid=R2B1", "--days=0.11", *flags]
        output = subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)
        return output.splitlines()[-1]

    assert "digest" in (local := last_line())
    assert last_line("--remote", f"--device={device}") == local
    (job,) = result(daemon.control("jobs", "list"))["jobs"]
    assert (job["device"], job["completed_steps"]) == (device, 5)
