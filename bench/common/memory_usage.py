"""Measures the resident memory of this process, and of the daemon that it uses."""

import json
import pathlib
import re

from bench.common.private_daemon import stencilctl


def resident_mib() -> float:
    return _status_mib("self", "VmRSS")


def peak_mib() -> float:
    """Return this process's peak. getrusage() would start from the parent's peak."""
    return _status_mib("self", "VmHWM")


def reset_peak() -> None:
    """Reset this process's peak to its current resident memory."""
    pathlib.Path("/proc/self/clear_refs").write_text("5")


def daemon_peaks_mib() -> tuple[float, float]:
    """Return the daemon's peak and the sum of its workers' peaks. Shared pages count in each."""
    daemon = json.loads(stencilctl("stats", "--json"))["process_id"]
    workers = sum(_status_mib(worker, "VmHWM") for worker in _children(daemon))
    return _status_mib(daemon, "VmHWM"), workers


def _status_mib(process: int | str, key: str) -> float:
    status = pathlib.Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{key}:\s*(\d+) kB", status)[0]) / 1024


def _children(process: int) -> list[int]:
    found = []
    for file in pathlib.Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{process}\n" in file.read_text():
                found.append(int(file.parent.name))
        except OSError:
            continue  # It has ended.
    return found
