"""deploy/slurm/job.sbatch and the Debian package's files, under a real Slurm of one node."""

import collections
import json
import os
import pathlib
import re
import subprocess
import tempfile

import pytest

import wire

HERE = pathlib.Path(__file__).parent
EXAMPLES = wire.ROOT / "examples/embedding"
SAME_RESULTS = r"heat: ([\d.]+), and in plain Fortran: \1\n"


@pytest.fixture
def folder():
    """It is not in /tmp, which the jobs cannot see."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as path:
        yield pathlib.Path(path)


def run_on_slurm(folder, script, *arguments):
    """Returns the contents of each file NAME.out that `script` leaves, by its name."""
    (package,) = wire.ROOT.glob("dist/*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    prefix, build = folder / "root/usr", folder / "build"
    configure = ["cmake", "-GNinja", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    # Within these namespaces there is only loopback, and every process ends with the script.
    alone = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    cluster = [HERE / "one_node_cluster.sh", folder, HERE / script]
    outcome = subprocess.run(
        ["timeout", "--signal=KILL", "120", *alone, *cluster, build / "heat_mpi", *arguments],
        cwd=EXAMPLES,
        env=os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"},
    )
    outputs = {path.stem: path.read_text() for path in folder.glob("*.out")}
    assert outcome.returncode == 0, "\n".join(f"{name}:\n{text}" for name, text in outputs.items())
    return outputs


def test_eight_ranks_compile_each_program_once_through_two_tiers(folder):
    outputs = run_on_slurm(folder, "two_tiers.sh", wire.ROOT / "deploy")
    # The second job gets a new node daemon, and the third has no upstream but an exported file.
    for job, fetches in [("first", 2), ("second", 2), ("offline", 0)]:
        output = outputs[job]
        assert len(set(re.findall(r"rank \d has the rows (\d+ to \d+)", output))) == 8
        assert re.search(SAME_RESULTS, output)
        counts = {name: int(count) for name, count in re.findall(r"0: (\w+): (\d+)\n", output)}
        assert (counts["compilations"], counts["upstream_fetches"]) == (0, fetches)
        assert counts["hits"] + counts["misses"] == 8 * 2
    log = map(json.loads, (folder / "team.log").read_text().splitlines())
    compiled = [line["label"].split()[0] for line in log if line["event"] == "compiled"]
    assert collections.Counter(compiled) == {"diffuse": 1, "heat": 1}
    team = json.loads(outputs["team"])
    assert (team["misses"], team["hits"]) == (2, 2)


def test_two_jobs_with_private_tmp_folders_and_bound_ranks_run_at_once(folder):
    outputs = run_on_slurm(folder, "two_jobs.sh")
    for job, runs in [("first", 1), ("second", 2)]:
        assert f"\n/tmp/mark-of-{job}\n" in outputs[job]
        assert len(re.findall(SAME_RESULTS, outputs[job])) == runs

    status = pathlib.Path("/proc/self/status").read_text()
    all_cores = re.search(r"Cpus_allowed_list:\s*(.*)", status)[1]
    report = r"daemon (\d+) has the cores (.*), and its rank (.*)"
    reports = re.findall(report, outputs["first"] + outputs["second"])
    assert reports == 4 * [(reports[0][0], all_cores, "0")]
