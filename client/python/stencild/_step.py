"""The contents of a recording: calls, callbacks, and the arrays that they swap."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from stencild import _native
from stencild._errors import ArgumentError
from stencild._native import View
from stencild._slices import identity, slice_of


class Swaps:
    """The arrays that exchange their roles after each step. Array i has role i while recording."""

    def __init__(self, pairs: Sequence[Sequence[object]]) -> None:
        self.objects: list[object] = []
        self.views: list[View] = []
        self.pairs: list[tuple[int, int]] = []
        for pair in pairs:
            if not isinstance(pair, list | tuple) or len(pair) != 2:
                raise ArgumentError("swaps must be a list of pairs of arrays")
            first, second = map(self._add, pair)
            a, b = self.views[first], self.views[second]
            if first == second:
                raise ArgumentError("an array cannot be swapped with itself")
            if (a.type, a.start, a.shape, a.strides) != (b.type, b.start, b.shape, b.strides):
                raise ArgumentError("swapped arrays must have the same type, indices and strides")
            if a.is_on_gpu != b.is_on_gpu or not (a.is_writable and b.is_writable):
                raise ArgumentError("swapped arrays must be writable, and on the same device")
            self.pairs.append((first, second))

    def number_of(self, view: View) -> int | None:
        """Return the number of the swapped array that `view` is the whole of, if there is one."""
        identities = list(map(identity, self.views))
        return identities.index(identity(view)) if identity(view) in identities else None

    def role_of(self, view: View, name: str) -> int | None:
        """Return the number of the swapped array that `view` is a part of, if there is one."""
        for role, whole in enumerate(self.views):
            if slice_of(view, whole):
                return role
        if any(map(view.may_overlap, self.views)):
            raise ArgumentError(f"{name} overlaps a swapped array, but is not a box within it")
        return None

    def _add(self, array: object) -> int:
        view = _native.view_of(array)
        if (number := self.number_of(view)) is not None:
            return number
        if any(slice_of(view, other) or slice_of(other, view) for other in self.views):
            raise ArgumentError("one swapped array is a part of another")
        self.objects.append(array)
        self.views.append(view)
        return len(self.views) - 1


class Call:
    def __init__(self, seen: _native.SeenCall, swaps: Swaps) -> None:
        # This keeps the stencil and the arrays alive.
        self.seen = seen
        self.program = seen.stencil.program
        self.parameters = self.program.parameters
        # A View or a number for each parameter: as it was recorded, and as a replay passes it.
        self.recorded = tuple(seen.arguments)
        self.arguments: list[Any] = list(self.recorded)
        self.roles: dict[int, int] = {}
        for index, view in self.arrays():
            if (role := swaps.role_of(view, self.describe(index))) is not None:
                if index in self.program.tables:
                    raise ArgumentError(f"{self.describe(index)} is a table, so cannot be swapped")
                self.roles[index] = role

    def arrays(self) -> Iterator[tuple[int, View]]:
        return ((i, each) for i, each in enumerate(self.arguments) if isinstance(each, View))

    def describe(self, index: int) -> str:
        return f"'{self.parameters[index]}' of {self.program.name}"


@dataclasses.dataclass
class Callback:
    function: Callable[..., object]
    arguments: tuple[object, ...]
    # The roles of the arguments that are swapped arrays, by their positions.
    roles: dict[int, int]


@dataclasses.dataclass
class Step:
    swaps: Swaps
    actions: list[Call | Callback] = dataclasses.field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        return [action for action in self.actions if isinstance(action, Call)]

    def find_scalars(self, name: str) -> list[tuple[int, int]]:
        """Return the number of the call and of the parameter, wherever `name` is a scalar."""
        calls = self.calls
        places = [
            (number, index)
            for number, call in enumerate(calls)
            for index, parameter in enumerate(call.parameters)
            if name in (parameter, f"{call.program.name}.{parameter}")
            and not isinstance(call.arguments[index], View)
        ]
        if not places:
            raise ArgumentError(f"no recorded call has a scalar parameter '{name}'")
        for number, index in places:
            call = calls[number]
            if call.parameters[index] in call.seen.stencil.static_parameters:
                raise ArgumentError(f"{call.describe(index)} is static, so a replay cannot set it")
        return places


class Player:
    """Runs a step again and again in C++, and keeps track of the arrays' roles."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._calls = step.calls
        self._places = functools.cache(step.find_scalars)
        self._native = _native.Replay([view.address for view in step.swaps.views], step.swaps.pairs)
        for number, action in enumerate(step.actions):
            if isinstance(action, Call):
                self._native.add_call(action.seen, action.roles)
            else:
                self._native.add_callback(number)

    @property
    def holders(self) -> list[int]:
        """The number of the swapped array that has each role."""
        return self._native.holders

    @property
    def is_within_step(self) -> bool:
        """Whether an error has left the latest step unfinished."""
        return self._native.is_within_step

    def run(self, steps: int) -> None:
        self._native.run(steps, self._call_back)

    def swap(self, times: int = 1) -> None:
        """Exchange the roles as `times` steps would."""
        start, period = self.holders, 0
        while times > 0:
            self._native.swap()
            times, period = times - 1, period + 1
            if self.holders == start:
                times %= period

    def set_scalars(self, scalars: Mapping[str, object]) -> None:
        changes = [change for item in scalars.items() for change in self._changes(*item)]
        self._native.set_scalars(changes)
        for (number, index), value in changes:
            self._calls[number].arguments[index] = value

    def _changes(self, name: str, value: object) -> list[tuple[tuple[int, int], object]]:
        places = self._places(name)
        if isinstance(value, list | tuple):
            if len(value) != len(places):
                raise ArgumentError(f"'{name}' is in {len(places)} calls, not {len(value)}")
            return list(zip(places, value, strict=True))
        values = [self._calls[number].recorded[index] for number, index in places]
        if len(set(map(repr, values))) > 1:
            raise ArgumentError(
                f"'{name}' was recorded with several values: {values}\n"
                "  give a list with one for each call, or name it as 'program.parameter'"
            )
        return [(place, value) for place in places]

    def _call_back(self, number: int) -> None:
        callback = self._step.actions[number]
        assert isinstance(callback, Callback)
        arguments, holders = list(callback.arguments), self.holders
        for position, role in callback.roles.items():
            arguments[position] = self._step.swaps.objects[holders[role]]
        callback.function(*arguments)
