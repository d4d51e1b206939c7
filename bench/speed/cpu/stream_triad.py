"""Measures memory bandwidth with the STREAM triad, on arrays from stencild's allocator."""

import ctypes
import functools
import pathlib
from collections.abc import Callable
from typing import Any

import gt4py.next as gtx
import numpy as np

import stencild.gt4py
from bench.common import cartesian_programs
from bench.common.paths import REPOSITORY
from bench.speed.turns import take_turn

LIBRARY = REPOSITORY / "build/bench/libstencild_triad.so"


def _cache_bytes() -> int:
    sizes = pathlib.Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return 1024 * max((int(size.read_text().strip("K\n")) for size in sizes), default=0)


# STREAM asks that each array be four times the largest cache, or more.
ARRAY_BYTES = max(256 << 20, 4 * _cache_bytes())
# The triad makes two reads and a write. STREAM does not count that a cache line is also read before
# it is written.
COUNTED_BYTES = 3 * ARRAY_BYTES


@functools.cache
def _ready() -> Callable[[], None]:
    size = ARRAY_BYTES // 8
    allocator: Any = stencild.gt4py.cpu
    a, b, c = (
        np.asarray(gtx.full({cartesian_programs.I: size}, value, allocator=allocator).ndarray)
        for value in (0.0, 1.0, 2.0)
    )
    triad = ctypes.CDLL(str(LIBRARY)).Triad

    def run() -> None:
        triad(a.ctypes, b.ctypes, c.ctypes, ctypes.c_double(3), ctypes.c_int64(size))

    run()
    if not (a == 7).all():
        raise RuntimeError("the triad's result is wrong")
    return run


def turn() -> list[float]:
    """Run the triad a few times, and return the seconds of each run."""
    return take_turn(_ready())
