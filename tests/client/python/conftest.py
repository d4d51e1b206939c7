import json
import os
import pathlib
import subprocess
import sys

import pytest

# GT4Py reads this when it is imported. Its default would spawn a process for each test.
os.environ["GT4PY_BUILD_JOBS_MODE"] = "serial"


def stencilctl(*arguments):
    command = [pathlib.Path(sys.executable).with_name("stencilctl"), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="session", autouse=True)
def private_daemon(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STENCILD_ADDRESS", raising=False)
        patch.setenv("STENCILD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
        stencilctl("stop")


@pytest.fixture
def compilations():
    """Tells how many programs the daemon has compiled."""
    return lambda: json.loads(stencilctl("stats", "--json"))["compilations"]


@pytest.fixture
def daemon_address():
    return json.loads(stencilctl("stats", "--json"))["address"]


@pytest.fixture
def stop_daemon():
    return lambda: stencilctl("stop")


@pytest.fixture(params=["cpu", "reference"])
def backend(request):
    import stencild.gt4py

    return getattr(stencild.gt4py, request.param)
