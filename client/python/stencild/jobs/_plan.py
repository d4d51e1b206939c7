"""What a job is asked to do."""

import dataclasses
import importlib
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Self

from stencild import _native
from stencild._errors import ArgumentError, ProgramError
from stencild._export import is_gt4py_program
from stencild._options import Options
from stencild._stencil import Stencil
from stencild._text import Real, parse
from stencild.jobs._records import Buffer


def code_options(options: Options) -> Options:
    """Return those of `options` that affect a program's results on any device."""
    return Options(
        fused_multiply_add=options.fused_multiply_add,
        check_reads=options.check_reads,
        check_finite=options.check_finite,
    )


def _options_of(program: object) -> Options:
    if isinstance(program, Stencil):
        return program._options
    backend = getattr(getattr(program, "func", program), "backend", None)
    found = getattr(getattr(backend, "executor", None), "options", None)
    return found if isinstance(found, Options) else Options()


@dataclasses.dataclass(frozen=True)
class StepNumber:
    """The argument for a scalar that is `first` in the first step, and counts up from there."""

    first: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.first, numbers.Integral) or not -(2**63) <= self.first < 2**63:
            raise ArgumentError(f"first must be an integer, not {self.first!r}")


class Call:
    """One run of a program in each step.

    Args:
        program: Its text, a `pathlib.Path` to a `.stencil` file, a `Stencil`, or a program or a
            field operator of `gt4py.next`.
        arguments: A number, a `StepNumber` or a `Buffer` for each parameter, by its name. For
            GT4Py, the entry "offset_provider" maps each offset to the buffer that its table was
            uploaded to.
        options: The buffers decide the backend, the target and the layout, and the client decides
            the address, so leave those out. By default, the program's own rounding and checking
            are kept.
        real: For text or a file, the type that it calls `real`.
    """

    def __init__(
        self,
        program: object,
        arguments: Mapping[str, object],
        options: Options | None = None,
        *,
        real: Real = "f64",
    ) -> None:
        options, default = options or code_options(_options_of(program)), Options()
        for name in ("backend", "target", "layout", "address"):
            if getattr(options, name) != getattr(default, name):
                raise ProgramError(f"a job takes no {name}: its buffers and its client decide that")
        if isinstance(program, str | os.PathLike):
            parsed = parse(program, real)
        elif real != "f64":
            raise ProgramError(
                "real is only for text or a file; this program has its types already"
            )
        elif isinstance(program, Stencil):
            parsed = program._loaded.program
        elif is_gt4py_program(program):
            adapter = importlib.import_module("stencild.gt4py._export")
            parsed, arguments = adapter.for_job(program, arguments)
        else:
            raise ProgramError(f"expected text, a path, a Stencil or a GT4Py program: {program!r}")
        self._native = _native.Call(parsed, dict(arguments), options)

    @classmethod
    def _wrap(cls, native: _native.Call) -> Self:
        call = cls.__new__(cls)
        call._native = native
        return call


@dataclasses.dataclass(frozen=True)
class Loop:
    """Calls that are repeated within each step, for substeps or for a solver.

    Each trip makes the calls, then the swaps, and then tests the condition.

    Attributes:
        trips: How many to make. With `until`, it is the most that the loop may need. If they do not
            meet the condition, the job completes the step and then fails.
        until: A bool buffer without axes. The loop ends once it is true.
    """

    calls: Sequence[Call]
    _: dataclasses.KW_ONLY
    trips: int
    swaps: Sequence[tuple[Buffer, Buffer]] = ()
    until: Buffer | None = None

    def __post_init__(self) -> None:
        if not _holds(self.calls, Call) or not self.calls:
            raise ArgumentError("a loop's calls must be a list of Call objects; loops do not nest")
        _check_count("trips", self.trips)
        _check_swaps_and_condition(self.swaps, self.until)


@dataclasses.dataclass(frozen=True)
class Plan:
    """A step makes the calls, then the swaps, and then records series and snapshots.

    Attributes:
        swaps: Pairs of buffers that exchange their contents, after the last step too. If a call
            reads `now` and writes `next`, the latest state is always in `now`.
        series: Buffers without axes, whose values are recorded every `series_interval` steps.
        snapshots: Buffers that are copied to new ones every `snapshot_interval` steps.
        timeout: The job fails if it has not ended so many seconds after its submission.
        label: For people. By default, the name of the first program.
        request_id: An equal plan with the same id gets the same job, and starts no other.
        until: A bool buffer without axes. If it is true after a step, the job succeeds there.
        stop_if_not_finite: Whether the job fails, and keeps its buffers, after the first step that
            records a NaN or an infinity in a series.
    """

    calls: Sequence[Call | Loop]
    _: dataclasses.KW_ONLY
    steps: int = 1
    swaps: Sequence[tuple[Buffer, Buffer]] = ()
    series: Sequence[Buffer] = ()
    series_interval: int = 1
    snapshots: Sequence[Buffer] = ()
    snapshot_interval: int = 1
    timeout: float | None = None
    label: str = ""
    request_id: str = ""
    until: Buffer | None = None
    stop_if_not_finite: bool = False

    def __post_init__(self) -> None:
        for name in ("steps", "series_interval", "snapshot_interval"):
            _check_count(name, getattr(self, name))
        if not _holds(self.calls, Call, Loop):
            raise ArgumentError("calls must be a list of Call objects, and of Loop objects")
        for name in ("series", "snapshots"):
            if not _holds(getattr(self, name), Buffer):
                raise ArgumentError(f"{name} must be a list of buffers")
        _check_swaps_and_condition(self.swaps, self.until)
        if not isinstance(self.stop_if_not_finite, bool):
            raise ArgumentError("stop_if_not_finite must be True or False")
        if self.timeout is not None and not self.timeout > 0:
            raise ArgumentError(f"timeout must be a positive number, not {self.timeout!r}")
        if not _holds([self.label, self.request_id], str):
            raise ArgumentError("label and request_id must be strings")

    def _flattened(self) -> tuple[list[_native.Call], list[tuple[int, Loop]]]:
        """All the calls, and each loop with the position of its first call."""
        calls: list[Call] = []
        loops = []
        for entry in self.calls:
            if isinstance(entry, Loop):
                loops.append((len(calls), entry))
            calls += entry.calls if isinstance(entry, Loop) else [entry]
        return [call._native for call in calls], loops


def _holds(items: object, *kinds: type) -> bool:
    return isinstance(items, Sequence) and all(isinstance(item, kinds) for item in items)


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or not 0 < int(value) < 2**63:
        raise ArgumentError(f"{name} must be a positive integer, not {value!r}")


def _check_swaps_and_condition(swaps: Sequence[Sequence[Buffer]], until: object) -> None:
    if not _holds(swaps, Sequence) or not all(
        _holds(pair, Buffer) and len(pair) == 2 for pair in swaps
    ):
        raise ArgumentError("swaps must be a list of pairs of buffers")
    if not isinstance(until, Buffer | None):
        raise ArgumentError("until must be a buffer")
