import os
import pathlib
import signal
import subprocess
import tempfile

import pytest

# gRPC reads this when it is imported. Our children only ever run other programs.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
for name in [name for name in os.environ if name.startswith("STENCILD_")]:
    del os.environ[name]
# Jobs run on the CPU.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

pytest.register_assert_rewrite("daemons", "wire")
# `make test-deploy` names it.
collect_ignore = ["deploy"]


def pytest_addoption(parser):
    parser.addoption("--stress", action="store_true", help="run the long form of each test")


@pytest.fixture
def scale(request):
    """Chooses between the count of the short form and that of the long one."""
    return lambda short, long: long if request.config.getoption("stress") else short


@pytest.fixture
def folder():
    """Unlike tmp_path, it is short enough for a socket, and other users can enter it."""
    with tempfile.TemporaryDirectory() as path:
        pathlib.Path(path).chmod(0o755)
        yield pathlib.Path(path)


@pytest.fixture
def start(folder):
    """Starts a daemon. Those of one name have one cache."""
    from daemons import Daemon

    started = []

    def start(*flags, name="daemon", **options):
        started.append(Daemon(folder / name, *flags, **options))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop(signal.SIGKILL)


@pytest.fixture
def stencil_file(folder):
    """Writes a program, of which each number gives another."""

    def write(number=1):
        path = folder / f"{number}.stencil"
        path.write_text(
            f"horizontal I; stencil s(f: f64[I], out: f64[I]) {{ out = f + {number}; }}"
        )
        return path

    return write


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where today's build has been installed."""
    prefix = tmp_path_factory.mktemp("prefix")
    install = ["cmake", "--install", pathlib.Path(__file__).parents[2] / "build"]
    subprocess.run([*install, "--component=system", "--prefix", prefix], check=True)
    return prefix


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """A folder with NAME.pem and NAME.key, for the names below."""
    folder = tmp_path_factory.mktemp("keys")

    def make(name, issuer=None, hosts=None):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        if issuer:
            command += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"]
        if hosts:
            command += ["-addext", f"subjectAltName={hosts}"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("ca")
    make("other_ca")
    make("server", "ca", "DNS:localhost,DNS:team.test,IP:127.0.0.1")
    make("renewed", "other_ca", "IP:127.0.0.1")
    make("node", "ca")
    make("unlisted", "ca")
    make("stranger", "other_ca")
    return folder
