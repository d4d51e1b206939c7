"""Times several processes in turns, so that the machine's slow periods affect all of them alike."""

import contextlib
import multiprocessing
import os
import pathlib
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

CALLS_PER_TURN = 3
# A call that takes longer than this is a whole turn, because waking the threads is negligible
# beside it.
LONG_CALL_SECONDS = 0.1
# OpenMP's threads spin for a while after a call, and would slow the next process down.
SETTLE_SECONDS = 0.03

type Process = ProcessPoolExecutor
type Turn = Callable[[], list[float]]


@contextlib.contextmanager
def new_process(
    folder: pathlib.Path, environment: Mapping[str, str] | None = None
) -> Iterator[Process]:
    """Start a new Python process. It runs in `folder`, because DaCe litters its working folder."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        # GT4Py reads the environment when it is imported. The first task starts the process.
        with mock.patch.dict(os.environ, environment or {}):
            process.submit(os.chdir, folder)
        yield process


def take_turn(call: Callable[[], None], prepare: Callable[[], None] = lambda: None) -> list[float]:
    """Return the seconds of a few calls, after a first call that only wakes the threads.

    `prepare` runs before each call, and is not timed.
    """

    def timed() -> float:
        prepare()
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    first = timed()
    return [first] if first > LONG_CALL_SECONDS else [timed() for _ in range(CALLS_PER_TURN)]


def take_turns[Who](
    turns: Mapping[Who, tuple[Process, Turn]], rounds: int
) -> dict[Who, list[float]]:
    """Run each turn in its process, one at a time, for `rounds` rounds. Return all the seconds."""
    seconds: dict[Who, list[float]] = {who: [] for who in turns}
    for _ in range(rounds):
        for who, (process, turn) in turns.items():
            time.sleep(SETTLE_SECONDS)
            seconds[who] += process.submit(turn).result()
    return seconds
