"""Maps the arrays of a recorded step to a job's buffers.

Calls may take different parts of one array, or take it with different origins. So each array that
is not a part of another gets a buffer, and every argument is a view of one of those.
"""

import dataclasses
import math
import types
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from stencild import _native
from stencild._errors import ReplayError
from stencild._native import View
from stencild._slices import Slice, identity, slice_of
from stencild._step import Callback, Step
from stencild.jobs._plan import Call, code_options
from stencild.jobs._records import DTYPES, Buffer


def as_array(view: View) -> NDArray[Any]:
    """The memory belongs to the recording, which must outlive the result."""
    interface = {
        "version": 3,
        "data": (view.address, not view.is_writable),
        "typestr": DTYPES[view.type].str,
        "shape": view.shape,
        "strides": tuple(stride * view.item_bytes for stride in view.strides),
    }
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


@dataclasses.dataclass
class Whole:
    view: View
    name: str
    # The parts that calls write.
    written: dict[Hashable, View] = dataclasses.field(default_factory=dict)


class Layout:
    """The arrays that get buffers. The swapped ones come first, in the order of their roles."""

    def __init__(self, step: Step) -> None:
        if any(isinstance(action, Callback) for action in step.actions):
            raise ReplayError("a step with callbacks cannot run as a job, which runs no Python")
        self._step = step
        self.wholes = [Whole(view, "a swapped array") for view in step.swaps.views]
        self._places: dict[Hashable, tuple[int, Slice]] = {}
        used = [(view, call, index) for call in step.calls for index, view in call.arrays()]
        for view, call, index in sorted(used, key=lambda each: -_count_elements(each[0])):
            if view.is_on_gpu:
                raise ReplayError(f"{call.describe(index)} is on a GPU; record on the CPU instead")
            if identity(view) not in self._places:
                self._places[identity(view)] = self._place(view, call.describe(index))
            if index in call.seen.stencil.outputs:
                self.wholes[self._places[identity(view)][0]].written[identity(view)] = view
        self._refuse_other_overlaps()

    def holding(self, holders: Sequence[int]) -> list[View]:
        """Return the array that has the role of each of `wholes`, given the swaps' `holders`."""
        views = [whole.view for whole in self.wholes]
        return [views[number] for number in holders] + views[len(holders) :]

    def changing(self) -> list[int]:
        """Return the numbers of the wholes that a job can change."""
        swapped = len(self._step.swaps.views)
        return [i for i, whole in enumerate(self.wholes) if whole.written or i < swapped]

    def store(self, results: Mapping[int, NDArray[Any]], holders: Sequence[int]) -> None:
        """Copy the final contents of the changing buffers back into the arrays."""
        views = self.holding(holders)
        for number, contents in results.items():
            if number < len(holders):
                as_array(views[number])[...] = contents
                continue
            # Only the written parts are certain to be writable, and to overlap no other buffer.
            for key, part in self.wholes[number].written.items():
                corner, sources = self._places[key][1]
                strides = [0 if axis is None else contents.strides[axis] for axis in sources]
                onwards: Any = (*(slice(position, None) for position in corner), ...)
                as_array(part)[...] = as_strided(contents[onwards], part.shape, strides)

    def calls(self, buffers: Sequence[Buffer]) -> Iterable[Call]:
        """Yield the step's calls, where `buffers` stand for `wholes`."""
        for call in self._step.calls:
            named = zip(call.parameters, call.arguments, strict=True)
            scalars = {name: value for name, value in named if not isinstance(value, View)}
            native = _native.Call(call.program, scalars, code_options(call.seen.stencil.options))
            for index, view in call.arrays():
                number, (corner, sources) = self._places[identity(view)]
                buffer = buffers[number]
                # The daemon counts a buffer's axes in the order of its memory.
                order = [buffer.dimensions.index(name) for name in buffer.memory_order]
                in_memory = [None if each is None else order.index(each) for each in sources]
                axes = list(zip(in_memory, view.start, view.shape, strict=True))
                native.add_view(call.parameters[index], buffer.id, [corner[i] for i in order], axes)
            yield Call._wrap(native)

    def _place(self, view: View, name: str) -> tuple[int, Slice]:
        for number, whole in enumerate(self.wholes):
            if found := slice_of(view, whole.view):
                return number, found
        self.wholes.append(Whole(view, name))
        rank = len(view.shape)
        return len(self.wholes) - 1, slice_of(view, view) or Slice((0,) * rank, tuple(range(rank)))

    def _refuse_other_overlaps(self) -> None:
        """A write must reach every array that shares its memory, so those must share a buffer."""
        for whole in self.wholes:
            for other in self.wholes:
                if other is whole or not other.view.may_overlap(whole.view):
                    continue
                theirs = as_array(other.view)
                if any(np.shares_memory(as_array(part), theirs) for part in whole.written.values()):
                    raise ReplayError(
                        f"{whole.name} and {other.name} share memory, but no array of the step "
                        "has both as boxes, so a job cannot hold them"
                    )


def _count_elements(view: View) -> int:
    return math.prod(size for size, stride in zip(view.shape, view.strides, strict=True) if stride)
