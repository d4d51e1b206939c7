"""Records a release, for test_releases.py to hold later versions to.

    PYTHONPATH=tests/service CHECKOUT/.venv/bin/python tests/service/release/record.py CHECKOUT

CHECKOUT is a checkout of the release in which `make venv build` has run. This also needs Clang 22.
"""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

import cxx_surface
import sample_job
import stencild
import surface
import wire
from daemons import Daemon, result


def serialised(text, name):
    return wire.ir.Program.FromString(stencild._native.parse(text.encode(), name).__getstate__())


def record_names(checkout, target, scratch):
    prefix = scratch / "prefix"
    install = ["cmake", "--install", checkout / "build", "--component=system", "--prefix", prefix]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    daemon = Daemon(scratch / "names", "--metrics-listen=127.0.0.1:0")
    try:
        names = {*surface.names(prefix, daemon, scratch), *cxx_surface.names(prefix)}
    finally:
        daemon.stop()
    (target / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))


def record_requests(checkout, target):
    texts = {each.stem: each.read_text() for each in (checkout / "examples").glob("*.stencil")}
    (target / "requests").mkdir()
    for name, text in (texts | {"everything": sample_job.PROGRAM}).items():
        program = serialised(text, f"{name}.stencil")
        request = wire.service.CompileRequest(
            program=program, variant={"backend": "cpu", "target": "x86-64"}
        )
        (target / f"requests/{name}.stencil").write_text(text)
        (target / f"requests/{name}.request").write_bytes(request.SerializeToString())

    arguments = {name: {"buffer_id": name} for name in sample_job.ARRAYS} | {"n": {"integer": 2}}
    calls = [
        {"program": serialised(sample_job.PROGRAM, "everything.stencil"), "arguments": arguments}
    ]
    job = wire.jobs.SubmitJobRequest(
        calls=calls, steps=2, label="θ", series_buffer_ids=["total"], request_id="first"
    )
    (target / "job.request").write_bytes(job.SerializeToString(deterministic=True))


def record_stores(target, scratch):
    # The port's caller is anonymous, and so owns the job on any machine.
    daemon = Daemon(scratch / "stores", port="127.0.0.1:0")
    try:
        for path in sorted(target.glob("requests/*.request")):
            sample_job.call_with_bytes(
                daemon.client, "Daemon/Compile", path.read_bytes(), wire.service.CompileResponse
            )
        result(
            daemon.control("compile", target / "requests/everything.stencil", "--backend=reference")
        )
        job, out = sample_job.run(daemon.connect(), (target / "job.request").read_bytes())
        result(daemon.control("cache", "export", target / "exported.cache"))
        entries = {each.key: [each.digest, each.label] for each in daemon.client.entries()}
    finally:
        daemon.stop()
    (target / "job.record").write_bytes(job.SerializeToString(deterministic=True))
    (target / "expected.json").write_text(
        json.dumps({"entries": entries, "out": out}, indent=2) + "\n"
    )
    for name in ("cache.db", "jobs.db"):
        shutil.copy(daemon.cache / name, target)


def main(checkout):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    target = pathlib.Path(__file__).resolve().with_name(stencild.__version__)
    # What has been recorded never changes, so this fails if the folder exists.
    target.mkdir()
    archive = ["git", "-C", checkout, "archive", "-o", target / "examples.tar.gz", "HEAD"]
    subprocess.run([*archive, "examples", "base/status.h"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        record_names(checkout, target, pathlib.Path(scratch))
        record_requests(checkout, target)
        record_stores(target, pathlib.Path(scratch))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]).resolve())
