"""From a lowered program to something that GT4Py can call.

GT4Py's default build pool sends the executor to another process and the artifact back, so both
pickle and neither holds a connection.
"""

import dataclasses
import os
import re
import weakref
from collections.abc import Mapping, Sequence
from operator import call, is_
from typing import Any, NamedTuple

from gt4py.next import common, config
from gt4py.next.instrumentation import metrics

from stencild import _native
from stencild._errors import ArgumentError, Error
from stencild._options import Options, daemon_for
from stencild.gt4py._lowering import Lowered
from stencild.gt4py._values import leaves


class _Loaded(NamedTuple):
    lowered: Lowered
    stencil: _native.Stencil
    # The tables that it was last found to suit, and the count of invalidations at that time.
    tables: Sequence[weakref.ref[Any]] = ()
    invalidations: int = 0


class Executable:
    """A loaded program that takes its arguments as GT4Py passes them."""

    def __init__(self, lowered: Lowered, options: Options) -> None:
        self._options = options
        self._current = self._load(lowered)

    def _load(self, lowered: Lowered) -> _Loaded:
        stencil = daemon_for(self._options).load(lowered.program, self._options)
        stencil.static_parameters = lowered.static_parameters
        return _Loaded(lowered, stencil)

    def _suit(self, provider: Mapping[str, common.NeighborTable]) -> _Loaded:
        """GT4Py picks an executable by the tables' addresses, which other tables may inherit."""
        loaded = self._current
        invalidations = _native.table_invalidations()
        if not loaded.lowered.suits(provider):
            if loaded.lowered.source.lower is None:
                raise ArgumentError(
                    "the program was compiled in another process, for other kinds of tables"
                )
            loaded = self._load(loaded.lowered.source.lower(provider, True))
        tables = [weakref.ref(table) for table in provider.values()]
        self._current = loaded = loaded._replace(tables=tables, invalidations=invalidations)
        return loaded

    def __call__(
        self, /, *args: Any, offset_provider: Mapping[str, common.NeighborTable], **kwargs: Any
    ) -> None:
        lowered, stencil, known, invalidations = self._current
        tables = offset_provider.values()
        if (
            len(known) != len(tables)
            or not all(map(is_, map(call, known), tables))
            or invalidations != _native.table_invalidations()
        ):
            lowered, stencil, _, _ = self._suit(offset_provider)
        if kwargs:
            args += tuple(kwargs[name] for name in lowered.parameters[len(args) :])
        if lowered.takes_tuples:
            args = tuple(leaves(args))
        try:
            _run(stencil, (*args, *map(offset_provider.__getitem__, lowered.tables)))
        except ArgumentError:
            if not self._run_without_assumed_masks(lowered, args, offset_provider):
                raise

    def _run_without_assumed_masks(
        self, lowered: Lowered, args: tuple[Any, ...], provider: Mapping[str, common.NeighborTable]
    ) -> bool:
        """Return whether a call that has been refused has now run. _tables.py gives the reason."""
        if not lowered.has_assumed_mask or lowered.source.lower is None:
            return False
        try:
            exact = self._load(lowered.source.lower(provider, False))
            _run(exact.stencil, (*args, *map(provider.__getitem__, exact.lowered.tables)))
        except Error:
            return False
        self._current = exact
        return True


def _run(stencil: _native.Stencil, arguments: tuple[Any, ...]) -> None:
    if metrics.is_level_enabled(metrics.PERFORMANCE):
        metrics.add_sample_to_current_source(metrics.COMPUTE_METRIC, stencil.time(arguments))
    else:
        stencil.run(arguments)


@dataclasses.dataclass(frozen=True)
class Artifact:
    """A program to load. Unless the daemon's cache has it, loading compiles it."""

    lowered: Lowered
    options: Options

    def load(self) -> Executable:
        return Executable(self.lowered, self.options)


@dataclasses.dataclass(frozen=True)
class Executor:
    """Has the daemon compile a program."""

    options: Options

    def __call__(self, inp: Any) -> Artifact:
        lowered: Lowered = inp.data
        # Loading would compile too, but GT4Py wraps the errors of that step in its own.
        if options := _for_this_process(self.options):
            daemon_for(options).compile(lowered.program, options)
        return Artifact(lowered, self.options)


def is_own_backend(backend: object) -> bool:
    return isinstance(getattr(backend, "executor", None), Executor)


def builds_serially() -> bool:
    """Whether GT4Py compiles and loads in the calling thread, and not in a pool."""
    return config.BUILD_JOBS_MODE is config.BuildJobsMode.SERIAL or config.BUILD_JOBS <= 0


def _for_this_process(options: Options) -> Options | None:
    """The options to compile ahead with, or None if only the process that loads knows the target.

    GT4Py hides the GPUs from the processes of its build pool, and tells them $CUDAARCHS instead.
    """
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == "" and "CUDAARCHS" in os.environ
    if not hidden or options.target or not _native.takes_cuda_arrays(options.backend):
        return options
    only = re.fullmatch(r"(\d+)(-real)?", os.environ["CUDAARCHS"])
    return dataclasses.replace(options, target=f"sm_{only[1]}") if only else None
