"""A team's daemon and a node's daemon, of which one is the last release and one is today's."""

import subprocess

import numpy as np
import pytest

import wire
from daemons import BIN, complaint, result

LAST_RELEASE = "a5ed6e4"


@pytest.fixture(scope="module")
def released():
    """The folder of the release's programs. They are built from the repository's history."""
    folder = wire.ROOT / "build-release" / LAST_RELEASE
    if not (folder / "source").exists():
        archive = ["git", "archive", "--prefix=source/", LAST_RELEASE]
        files = subprocess.check_output(archive, cwd=wire.ROOT)
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x"], input=files, cwd=folder, check=True)
    # Optimising would only make the build take longer.
    options = ["-DSTENCILD_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None"]
    subprocess.run(["cmake", "-GNinja", "-Ssource", "-Bbuild", *options], cwd=folder, check=True)
    subprocess.run(["ninja", "-Cbuild", "stencild", "stencilctl"], cwd=folder, check=True)
    return folder / "build/bin"


@pytest.mark.parametrize("upgraded", ["team", "node"])
def test_no_request_fails_and_the_operator_is_told(upgraded, released, start, folder, stencil_file):
    team = start(name="team", programs=BIN if upgraded == "team" else released)
    node = start(
        f"--upstream={team.address}", name="node", programs=BIN if upgraded == "node" else released
    )
    np.save(folder / "f.npy", np.arange(3.0))
    arrays = [f"--in=f={folder}/f.npy", f"--out=out={folder}/out.npy"]

    for number, where in enumerate([[], ["--remote"], ["--backend=reference"]]):
        # The team has this program already, in a form that the node must not use.
        result(team.control("compile", stencil_file(number)))
        outcome = node.control("run", stencil_file(number), *arrays, *where)
        result(outcome)
        assert np.load(folder / "out.npy").tolist() == [number, number + 1, number + 2]
        assert "--remote" in where or "this node compiles for itself" in outcome.stderr
    # A client that names no ABI gets past that check, and is stopped by the key.
    assert "this node compiles for itself" in node.client.obtain(1, backend="cpu").notice

    counts = node.client.statistics()
    assert (counts.compilations, counts.upstream_failures, counts.upstream_fetches) == (4, 4, 0)
    assert len(node.events("upstream_failed")) == 4
    doctor = node.control("doctor")
    assert "a check has failed" in complaint(doctor)
    assert "has another build of stencild" in doctor.stdout
    assert bool(team.events("mismatch")) == (upgraded == "team")


def test_an_upgraded_daemon_keeps_the_cache_and_says_why_it_misses(released, start, stencil_file):
    before = start(programs=released)
    result(before.control("compile", stencil_file()))
    before.stop()
    after = start()
    missed = complaint(after.control("compile", "--strict", stencil_file()))
    assert "differs in the build (an earlier release of stencild)" in missed
    assert result(after.control("compile", stencil_file()))["cache"] == "miss"
    after.stop()

    # The upgrade can be rolled back.
    assert result(start(programs=released).control("compile", stencil_file()))["cache"] == "hit"
