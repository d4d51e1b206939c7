"""The bytes that the benchmark's programs move on a GPU, as the stand-ins count them."""

import subprocess
import sys

from bench.common.paths import REPOSITORY
from bench.common.programs import PROGRAMS


def run(module, *flags):
    # The stand-ins read their settings once, so these need a process of their own.
    done = subprocess.run(
        [sys.executable, "-O", "-m", module, *flags],
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def test_each_program_stays_near_its_minimum_and_explain_agrees():
    lines = run("bench.gpu_traffic")
    assert sum(line.startswith("met") for line in lines) == 3 * len(PROGRAMS), "\n".join(lines)


def test_each_gtscript_stencil_stays_near_its_minimum():
    lines = run("bench.cartesian", "--peers", "--domain", "4", "4", "4", "--rounds", "1")
    assert sum(line.startswith("met") and "on a GPU" in line for line in lines) == 5, lines


def test_a_mask_spares_the_loads_beneath_it():
    _, row = run("bench.gpu_traffic", "--realistic-masks", "--programs", "diffusion_theta")
    _, _, _, ratio, _ = row.split()
    assert float(ratio) < 0.7
