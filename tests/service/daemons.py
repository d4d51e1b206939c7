"""Real daemons and stencilctl, for tests to start and watch."""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import sys
import time

import grpc
import pytest

import wire

BIN = pathlib.Path(sys.executable).parent
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def eventually(condition):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + wire.SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.005)
    return value


def run(program, *arguments, programs=BIN, **variables):
    return subprocess.run(
        [programs / program, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=wire.SECONDS,
    )


def stencilctl(address, *arguments, **variables):
    return run("stencilctl", "--address", address, "--json", *arguments, **variables)


def result(outcome):
    assert outcome.returncode == 0, outcome.stderr
    return json.loads(outcome.stdout)


def complaint(outcome):
    assert outcome.returncode in (1, 2), outcome
    return outcome.stderr


@contextlib.contextmanager
def fails(code, text=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code, caught.value.details()
    assert text in caught.value.details()


class Daemon:
    """It listens on a socket in `folder`, and with `port` on that too. Its client is an admin."""

    def __init__(self, folder, *flags, port=None, prefix=(), programs=BIN, **variables):
        self.programs = programs
        folder.mkdir(exist_ok=True)
        self.cache = folder / "cache"
        self.database = self.cache / "cache.db"
        self.socket = f"unix:{folder}/socket"
        self.log = folder / "log"
        command = [*prefix, programs / "stencild", "--log-format=json", f"--cache-dir={self.cache}"]
        command += [f"--listen={each}" for each in (self.socket, port) if each]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, flags)], stderr=log, env=os.environ | variables
            )
        eventually(lambda: self.process.poll() is not None or "listening" in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()
        self.address = self.events("listening")[0]["addresses"].split(", ")[-1]
        self.client = wire.Client(grpc.insecure_channel(self.socket, CHANNEL_OPTIONS))

    def events(self, name):
        *lines, _unfinished = self.log.read_text().split("\n")
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def connect(self, token=None):
        """To the port, which must be without TLS."""
        return wire.Client(grpc.insecure_channel(self.address, CHANNEL_OPTIONS), token)

    def control(self, *arguments, **variables):
        return stencilctl(self.socket, *arguments, programs=self.programs, **variables)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(wire.SECONDS)
        self.client.channel.close()
        return status

    @contextlib.contextmanager
    def frozen_worker(self):
        """Suspends the worker that was started ahead."""
        main_thread = pathlib.Path(f"/proc/{self.process.pid}/task/{self.process.pid}")
        (worker,) = (main_thread / "children").read_text().split()
        os.kill(int(worker), signal.SIGSTOP)
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(worker), signal.SIGCONT)


def footprint(process_id):
    """Its private memory in MiB, and how many descriptors it has."""
    folder = pathlib.Path(f"/proc/{process_id}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1024, len(list((folder / "fd").iterdir()))
