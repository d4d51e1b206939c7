"""Runs CUDA kernels on the stand-in for a GPU, which counts the bytes that they move."""

import ctypes
import os
from collections.abc import Callable, Iterable
from typing import Any

from numpy.lib.array_utils import byte_bounds

from bench.common.paths import REPOSITORY

_FOLDER = REPOSITORY / "build/tests/stand_in"
_DRIVER = _FOLDER / "libcuda.so.1"


def use() -> None:
    """Call this before the daemon starts."""
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ.update(
        STENCILD_CUDA_DRIVER=str(_DRIVER),
        STENCILD_NVRTC=str(_FOLDER / "libnvrtc.so.13"),
        STAND_IN_ALL_MANAGED="1",
        STAND_IN_COUNT_BYTES="1",
    )


def count_bytes(run: Callable[[], object], arrays: Iterable[Any]) -> int:
    """Return the bytes that `run` moves. The stand-in counts only the arrays that it is told of."""
    driver = ctypes.CDLL(_DRIVER)
    driver.StandInCount.restype = ctypes.c_int64
    driver.StandInManage.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

    def so_far() -> int:
        return int(driver.StandInCount(b"loaded_bytes") + driver.StandInCount(b"stored_bytes"))

    bounds = [byte_bounds(array) for array in arrays]
    before = so_far()
    for low, high in bounds:
        driver.StandInManage(low, high - low)
    run()
    for low, _ in bounds:
        driver.StandInManage(low, 0)
    return so_far() - before
