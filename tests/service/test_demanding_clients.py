"""Clients that stall, freeze, or send the largest programs."""

import concurrent.futures
import contextlib
import pathlib
import signal
import subprocess
import sys
import threading
import zlib

import grpc
import pytest

import wire
from daemons import eventually, footprint


def can_delete(daemon, buffer):
    with contextlib.suppress(grpc.RpcError):
        daemon.client.call("DeleteBuffer", buffer_id=buffer)
        return True
    return False


def test_an_upload_that_stalls_gives_up_its_buffer(start):
    daemon = start("--client-timeout=1")
    buffer, finish = daemon.client.new_buffer(), threading.Event()

    def messages():
        chunk = {"data": bytes(8), "crc32": zlib.crc32(bytes(8))}
        yield wire.jobs.UploadBufferRequest(buffer_id=buffer, chunk=chunk)
        finish.wait(wire.SECONDS)

    upload = daemon.client.jobs.UploadBuffer.future(messages())
    assert upload.exception(wire.SECONDS).code() == grpc.StatusCode.CANCELLED
    finish.set()
    assert "--client-timeout of 1s" in daemon.events("transfer_stalled")[0]["message"]
    eventually(lambda: can_delete(daemon, buffer))


def test_a_download_that_nobody_reads_gives_up_its_buffer(start):
    daemon = start("--client-timeout=1")
    large = {"type": wire.ir.SCALAR_TYPE_I64, "axes": [{"name": "I", "size": 32 << 20}]}
    buffer = daemon.client.call("CreateBuffer", buffer=large).id
    download = daemon.client.call("DownloadBuffer", buffer_id=buffer)
    next(download)
    eventually(lambda: can_delete(daemon, buffer))
    assert daemon.events("transfer_stalled")


def test_a_frozen_client_no_longer_keeps_others_from_its_worker(start):
    daemon = start("--client-timeout=2", "--workers=1")
    script = "import stencild; stencild.compile('stencil s(x: f64[]) { x = 1; }')"
    with daemon.frozen_worker():
        client = subprocess.Popen(
            [sys.executable, "-c", script], env={"STENCILD_ADDRESS": daemon.socket}
        )
        try:
            eventually(lambda: daemon.client.statistics().running == 1)
            client.send_signal(signal.SIGSTOP)
            assert not daemon.client.compile(1).cache_hit
            assert daemon.events("compilation_dropped")
        finally:
            client.kill()
            client.wait()


def peak_mebibytes(daemon):
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) >> 10


@pytest.fixture(scope="module")
def large_program():
    return wire.program(3, additions=400_000)


def test_large_requests_are_verified_outside_the_daemon(start, large_program):
    daemon = start()
    request = wire.service.CompileRequest(program=large_program, variant={"backend": "reference"})
    before = peak_mebibytes(daemon)
    request.cached_only = True
    calls = [daemon.client.daemon.Compile.future(request) for _ in range(4)]
    assert {call.exception().code() for call in calls} == {grpc.StatusCode.NOT_FOUND}
    # Decoding just one of them takes more than this.
    assert peak_mebibytes(daemon) - before < 100

    request.cached_only = False
    assert [daemon.client.daemon.Compile(request).cache_hit for _ in range(2)] == [False, True]
    assert daemon.client.entries()[0].label == "times_3 for reference any"
    request.program.nodes[-1].operands[0] = -5
    assert "uses node -5" in daemon.client.daemon.Compile.future(request).exception().details()


def test_large_jobs_take_turns_and_their_memory_is_given_back(start, large_program):
    daemon = start()
    before = footprint(daemon.process.pid)[0]

    def submit(_):
        with pytest.raises(grpc.RpcError, match="the argument 'f' is missing"):
            daemon.client.call("SubmitJob", calls=[{"program": large_program}], steps=1)

    submit(0)
    peak_of_one = peak_mebibytes(daemon)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(submit, range(4)))
    assert peak_mebibytes(daemon) < 1.5 * peak_of_one
    eventually(lambda: footprint(daemon.process.pid)[0] < before + 60)
