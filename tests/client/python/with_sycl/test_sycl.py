"""The SYCL backend through a daemon, on a real SYCL device. `make test-sycl` runs these."""

import dataclasses
import json
import os
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stencild.cartesian
from bench.cartesian import case
from bench.common.verdicts import relative_error
from conftest import stencilctl
from stencild import jobs
from stencild.gt4py import sycl
from test_icon4py import assert_agrees_with_the_reference
from test_jobs import ADVANCE, Model, X

HERE = pathlib.Path(__file__).parent
OPTIONS = stencild.Options(backend="sycl")


@pytest.fixture(scope="module")
def device():
    devices = json.loads(stencilctl("devices", "--json"))["devices"]
    return next(each["id"] for each in devices if each["backend"] == "sycl")


@pytest.mark.parametrize("name", ["nabla4", "implicit_solver"])
def test_icon4py_agrees_with_the_reference(name):
    assert_agrees_with_the_reference(name, sycl)


@pytest.mark.parametrize("name", ["advection", "flux", "remap"])
def test_gtscript_agrees_with_the_reference(name):
    ours, reference = (
        case.Case(case.build(name, f"stencild:{each}"), (9, 7, 8)) for each in ("sycl", "reference")
    )
    ours.run()
    reference.run()
    assert relative_error(ours.outputs, reference.outputs) < 1e-13


def test_two_artifacts_with_the_same_symbols_run_in_one_process():
    texts = (ADVANCE, ADVANCE.replace("now + by", "now * by"))
    add, multiply, again = (stencild.compile(text, OPTIONS) for text in (*texts, ADVANCE))
    assert again.cache_hit
    for rows in (5, 3000):
        now = np.asfortranarray(np.arange(3.0 * rows).reshape(rows, 3))
        for stencil, expected in [(add, now + 2), (multiply, now * 2), (again, now + 2)]:
            after, total = np.zeros_like(now), np.zeros(())
            stencil(now, 2, after, total)
            assert_array_equal(after, expected)
            assert total == expected.sum()


def test_code_with_the_simd_attribute_compiles_and_is_either_right_or_explained():
    options = dataclasses.replace(OPTIONS, work_group=(6, 3), simd_width=3, simd_attribute=True)
    advance = stencild.compile(ADVANCE, options)
    now = np.asfortranarray(X)
    after, refusal = np.zeros_like(now), ""
    try:
        advance(now, 2, after, np.zeros(()))
    except stencild.Error as error:
        refusal = str(error)
    assert "may refuse the SIMD attribute" in refusal or np.array_equal(after, now + 2), refusal


def test_a_job_steps_on_a_sycl_device_in_a_confined_worker(device):
    client = jobs.Client()
    model = Model(client, device)
    job = client.run(
        model.plan(5, series=[model.total], snapshots=[model.now], snapshot_interval=2)
    )
    assert (job.state, job.completed_steps, job.device) == ("succeeded", 5, device)
    assert_array_equal(client.download(model.now), X + 10)
    assert_array_equal(job.series[model.total.id], [(X + 2 * n).sum() for n in range(1, 6)])
    assert_array_equal(client.download(job.snapshots[1]), X + 8)
    for buffer in client.buffers():
        client.delete(buffer)


@pytest.mark.parametrize("where", [[], ["--remote"]], ids=["here", "as a job"])
def test_stencilctl_steps_on_files(tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    pathlib.Path("advance.stencil").write_text(ADVANCE)
    np.save("now.npy", np.asfortranarray(X))
    stencilctl(
        *("run", "advance.stencil", "--backend=sycl", *where, "--steps=7", "--swap=now=next"),
        *("--in=now=now.npy", "--set=by=2", "--out=now=end.npy", "--out=total=total.npy"),
    )
    assert_array_equal(np.load("end.npy"), X + 14)
    assert np.load("total.npy") == (X + 14).sum()


def test_a_sycl_program_passes_its_own_queue_and_memory(tmp_path):
    root = HERE.parents[3]
    (library,) = (root / "build").glob("**/libstencild.so")
    (tmp_path / "advance.stencil").write_text(ADVANCE)
    build = [
        os.environ["STENCILD_SYCL_COMPILER"],
        "-fsycl",
        f"-I{root}/client/c",
        HERE / "own_queue.cpp",
    ]
    subprocess.run(
        [*build, library, f"-Wl,-rpath,{library.parent}", "-o", "own_queue"],
        cwd=tmp_path,
        check=True,
    )
    path = f"{pathlib.Path(sys.executable).parent}:{os.environ['PATH']}"
    ran = subprocess.run(
        ["./own_queue"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    total, later_total, queues, refusal = ran.stdout.splitlines()
    assert float(total) == 3000 * (1 + 20 * 2 + 10 * 100)
    assert float(later_total) == float(total) + 3000 * 40 * 2
    assert queues == "independent"
    assert "the queue must be in order" in refusal
