"""Times work on a GPU with events."""

import statistics
from collections.abc import Callable

import cupy
import numpy as np


def median_seconds(
    launch: Callable[[], object], calls: int, prepare: Callable[[], None] = lambda: None
) -> float:
    """Return the median time that the GPU spends on one call of `launch`.

    `prepare` runs before each call, and is not timed. The host does not wait between calls, so it
    runs ahead of the GPU unless `launch` itself waits.
    """
    spans = [(cupy.cuda.Event(), cupy.cuda.Event()) for _ in range(calls + 1)]
    for start, end in spans:
        prepare()
        start.record()
        launch()
        end.record()
    spans[-1][1].synchronize()
    return statistics.median(float(cupy.cuda.get_elapsed_time(*span)) for span in spans[1:]) / 1e3


def copy_bandwidth(size: int, calls: int) -> float:
    """Return the bandwidth of a copy on the GPU in bytes per second, counting reads and writes."""
    source = cupy.random.default_rng(0).uniform(size=size // 8)
    source, target = cupy.asarray(source), cupy.empty(size, np.uint8)
    seconds = median_seconds(lambda: target.data.copy_from_device_async(source.data, size), calls)
    return 2 * size / seconds
