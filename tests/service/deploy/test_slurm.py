"""deploy/slurm/job.sbatch and the Debian package's files, under a real Slurm of one node."""

import collections
import json
import os
import pathlib
import re
import subprocess

import wire

EXAMPLES = wire.ROOT / "examples/embedding"


def test_eight_ranks_compile_each_program_once_through_two_tiers(folder):
    (package,) = wire.ROOT.glob("dist/*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    prefix, build = folder / "root/usr", folder / "build"
    configure = ["cmake", "-GNinja", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    # Within these namespaces there is only loopback, and every process ends with the script.
    alone = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    cluster = pathlib.Path(__file__).with_name("one_node_cluster.sh")
    outcome = subprocess.run(
        [*alone, cluster, folder, wire.ROOT / "deploy", build / "heat_mpi"],
        cwd=EXAMPLES,
        env=os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"},
        timeout=300,
    )
    outputs = {path.stem: path.read_text() for path in folder.glob("*.out")}
    assert outcome.returncode == 0, outputs

    # The second job gets a new node daemon, and the third has no upstream but an exported file.
    for job, fetches in [("first", 2), ("second", 2), ("offline", 0)]:
        output = outputs[job]
        assert len(set(re.findall(r"rank \d has the rows (\d+ to \d+)", output))) == 8
        assert re.search(r"heat: ([\d.]+), and in plain Fortran: \1\n", output)
        counts = {name: int(count) for name, count in re.findall(r"0: (\w+): (\d+)\n", output)}
        assert (counts["compilations"], counts["upstream_fetches"]) == (0, fetches)
        assert counts["hits"] + counts["misses"] == 8 * 2
    log = map(json.loads, (folder / "team.log").read_text().splitlines())
    compiled = [line["label"].split()[0] for line in log if line["event"] == "compiled"]
    assert collections.Counter(compiled) == {"diffuse": 1, "heat": 1}
    team = json.loads(outputs["team"])
    assert (team["misses"], team["hits"]) == (2, 2)
