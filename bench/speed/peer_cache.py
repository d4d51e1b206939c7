"""Keeps the builds of gtfn and DaCe, and the time that they first took, in build-peers/.

The peers take minutes to compile, so later runs of the benchmark reuse both.
"""

import dataclasses
import importlib.metadata
import json
import os
import pathlib
import platform
import re
import time

from bench.common.paths import REPOSITORY

ROOT = REPOSITORY / "build-peers"


def _folder(backend: str) -> pathlib.Path:
    versions = (importlib.metadata.version(each) for each in ("gt4py", "dace", "icon4py-common"))
    return ROOT / "-".join((backend, *versions))


def processor() -> str:
    info = pathlib.Path("/proc/cpuinfo").read_text()
    names = re.findall(r"(?m)^(?:model name|cpu family|model)\s*: (.*)", info)
    if len(names) < 3:
        return platform.machine()
    family, model, name = names[:3]
    return f"{name}, family {family}, model {model}"


def environment(backend: str) -> dict[str, str]:
    """Return the environment variables that make GT4Py build in this cache.

    They must be set before a process imports GT4Py.
    """
    folder = _folder(backend)
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "processor.txt"
    if not record.exists():
        record.write_text(processor())
    if record.read_text() != processor():
        raise SystemExit(f"{folder} was built for {record.read_text()}; delete it to start anew")
    return {"GT4PY_BUILD_CACHE_LIFETIME": "persistent", "GT4PY_BUILD_CACHE_DIR": str(folder)}


def count_builds(backend: str) -> int:
    return len(list(_folder(backend).glob(".gt4py_cache/*")))


@dataclasses.dataclass(frozen=True)
class Cold:
    """The time to a first result, when the compilation cache starts empty."""

    seconds: float
    # The date of the earlier run that measured the time, or None if this run did.
    kept_from: str | None = None


def cold_seconds(backend: str, work: str, seconds: float) -> Cold:
    """Return the time of the first run that ever did `work`. This run took `seconds`."""
    record = _folder(backend) / f"{work}.json"
    if record.exists():
        first = json.loads(record.read_text())
        return Cold(first["seconds"], first["date"])
    record.write_text(json.dumps({"seconds": seconds, "date": time.strftime("%Y-%m-%d")}))
    return Cold(seconds)


class Stopwatch:
    """Measures the lesser of the wall time and the CPU time, which includes that of children.

    A peer compiles for minutes, and should not be charged for time in which other work had the
    cores.
    """

    def __init__(self) -> None:
        self._wall = time.perf_counter()
        self._cpu = sum(os.times()[:4])

    def seconds(self) -> float:
        return min(time.perf_counter() - self._wall, sum(os.times()[:4]) - self._cpu)
