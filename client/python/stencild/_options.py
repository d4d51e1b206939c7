"""How a program is compiled, and by which daemon."""

import contextlib
import dataclasses
import functools
import importlib
import os
import sys
import threading
from typing import Literal

from stencild import _native
from stencild._errors import Error, ProgramError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """How to compile a program.

    Attributes:
        backend: "cpu", "cuda", "sycl", or "reference" for the interpreter.
        target: The processor, such as "x86-64-v3" or "sm_90". Empty for the one that suits this
            machine.
        layout: The kind of dimension that is contiguous in the arrays to compile ahead for: by
            default the vertical for a CPU, and the horizontal for a GPU. Other layouts are compiled
            when they are first passed.
        fused_multiply_add: Whether a product and a sum may be rounded once.
        check_reads: Whether to report a value that is used although it came from a missing
            neighbour or from outside a buffer.
        check_finite: Whether to report the first operation that made a NaN or an infinity from
            finite operands, if a result depends on it.
        work_group: For a GPU, up to three extents of a work group, from the fastest-varying. Empty
            for the backend's choice. The first counts points for CUDA, and work items for SYCL.
        simd_width: For a GPU, the points that a thread takes along the first of those extents,
            which it must divide. Zero for the backend's choice.
        simd_attribute: For SYCL, whether to leave that width to an FPGA's toolchain.
        tune_seconds: If above zero, a call whose program has not been tuned for its device and its
            size first searches this long for a faster schedule, and records it for later runs.
        tuning: "default" to ignore such records. Empty to use them.
        address: The daemon, as unix:PATH or HOST:PORT. Empty for $STENCILD_ADDRESS, or without
            that for this user's own daemon, which is started if need be.
    """

    backend: str = "cpu"
    target: str = ""
    layout: Literal["vertical", "horizontal"] | None = None
    fused_multiply_add: bool = True
    check_reads: bool = False
    check_finite: bool = False
    work_group: tuple[int, ...] = ()
    simd_width: int = 0
    simd_attribute: bool = False
    tune_seconds: float = 0
    tuning: str = ""
    address: str = ""

    def __post_init__(self) -> None:
        if self.layout not in ("vertical", "horizontal", None):
            raise ProgramError(f"layout must be 'vertical' or 'horizontal', not {self.layout!r}")
        for field in dataclasses.fields(self):
            value, wanted = getattr(self, field.name), type(field.default)
            if field.name not in ("layout", "simd_width", "tune_seconds") and not isinstance(
                value, wanted
            ):
                raise ProgramError(f"{field.name} must be a {wanted.__name__}, not {value!r}")
        if not all(map(_is_count, self.work_group)):
            raise ProgramError(f"work_group must hold numbers of threads, not {self.work_group!r}")
        seconds = self.tune_seconds
        if (
            type(seconds) is bool
            or not isinstance(seconds, int | float)
            or not 0 <= seconds < 2**31
        ):
            raise ProgramError(f"tune_seconds must be a duration, not {seconds!r}")
        if not _is_count(self.simd_width):
            raise ProgramError(f"simd_width must be a number of points, not {self.simd_width!r}")


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**31


# An address, and the cache folder, which selects the per-user daemon.
type _Destination = tuple[str, str | None]

_connecting: dict[_Destination, threading.Thread] = {}


def daemon_for(options: Options) -> _native.Daemon:
    """The connection that `options` and the environment ask for, opened on first use."""
    destination = _destination(options)
    if destination in _connecting:
        _connecting[destination].join()
    return _connect(destination)


def connect_ahead(options: Options) -> None:
    """Open that connection in the background. `daemon_for` reports whatever goes wrong."""

    def connect() -> None:
        with contextlib.suppress(Error):
            _connect(destination)

    destination = _destination(options)
    if destination not in _connecting:
        thread = threading.Thread(target=connect, name="stencild-connect")
        thread.start()
        _connecting[destination] = thread


def _abandon_compilations_after_ctrl_c() -> None:
    """Python waits for its threads before it exits, and GT4Py's pool may be compiling in them."""
    if isinstance(getattr(sys, "last_exc", None), KeyboardInterrupt):
        _native.abandon_compilations()


# The functions of the atexit module run only after that wait. These run before it, from the last
# that was registered, so this one comes before the wait in concurrent.futures.thread.
# A process that is exiting already refuses both steps, and has no pool that could still compile.
with contextlib.suppress(RuntimeError):
    importlib.import_module("concurrent.futures.thread")
    threading._register_atexit(_abandon_compilations_after_ctrl_c)  # type: ignore[attr-defined]


def _destination(options: Options) -> _Destination:
    address = options.address or os.environ.get("STENCILD_ADDRESS", "")
    return address, os.environ.get("STENCILD_CACHE_DIR")


@functools.cache
def _connect(destination: _Destination) -> _native.Daemon:
    return _native.Daemon(destination[0])
