"""From a lowered program to something that GT4Py can call.

GT4Py's default build pool sends the executor to another process and the artifact back, so both
pickle and neither holds a connection.
"""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from gt4py.next import common
from gt4py.next.instrumentation import metrics

from stencild._errors import ArgumentError
from stencild._options import Options, daemon_for
from stencild.gt4py._lowering import Lowered
from stencild.gt4py._values import leaves


class Executable:
    """A loaded program that takes its arguments as GT4Py passes them."""

    def __init__(self, lowered: Lowered, options: Options) -> None:
        self._run = daemon_for(options).load(lowered.program, options).run
        self._parameters = lowered.parameters
        self._takes_tuples = lowered.takes_tuples
        self._skip_values = tuple(lowered.skip_values.items())

    def __call__(
        self, /, *args: Any, offset_provider: Mapping[str, common.NeighborTable], **kwargs: Any
    ) -> None:
        if kwargs:
            args += tuple(kwargs[name] for name in self._parameters[len(args) :])
        if self._takes_tuples:
            args = tuple(leaves(args))
        for offset, skip_value in self._skip_values:
            table = offset_provider[offset]
            # GT4Py picks a variant by the tables' addresses, which a new table may inherit.
            if table.skip_value != skip_value:
                raise ArgumentError(
                    f"the table '{offset}' has the skip value {table.skip_value}, but the program "
                    f"was compiled for {skip_value}; compile a new copy, as from with_backend()"
                )
            args += (table,)

        if not metrics.is_level_enabled(metrics.PERFORMANCE):
            self._run(args)
            return
        start = time.perf_counter()
        self._run(args)
        metrics.add_sample_to_current_source(metrics.COMPUTE_METRIC, time.perf_counter() - start)


@dataclasses.dataclass(frozen=True)
class Artifact:
    """A program that is in the daemon's cache. Should it be evicted, loading compiles it again."""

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
        daemon_for(self.options).compile(lowered.program, self.options)
        return Artifact(lowered, self.options)
