"""Compares what a replay leaves in the recorded fields with what the plain step leaves there."""

from collections.abc import Callable, Hashable

from stencild._errors import ReplayError
from stencild._native import SavedArray, View
from stencild._slices import identity

_MOST_NAMED = 5

type _State = list[SavedArray]


class Fields:
    """The arrays of a step, in the order in which it first uses them."""

    def __init__(self, keeps_first_values: bool) -> None:
        self._keeps_first_values = keeps_first_values
        self._named: dict[Hashable, tuple[View, str]] = {}
        # What each array held just before its first use.
        self.first_values: _State = []

    def note(self, view: View, name: str) -> None:
        if identity(view) not in self._named:
            self._named[identity(view)] = view, name
            if self._keeps_first_values:
                self.first_values.append(view.save())

    def save(self) -> _State:
        return [view.save() for view, _ in self._named.values()]

    def result_of(self, run: Callable[[], object], start: _State | None = None) -> _State:
        """Return the state after `run` from `start` or from now, and put the arrays back."""
        now = self.save()
        try:
            # Arrays may overlap, and then the values that were saved first must win.
            for saved in reversed(start or []):
                saved.restore()
            run()
            return self.save()
        finally:
            for saved in now:
                saved.restore()

    def compare(self, plain: _State, replayed: _State) -> None:
        """Raise ReplayError unless both states have the same bits."""
        differing = [
            f"{name}, first at {indices}"
            for (_, name), a, b in zip(self._named.values(), plain, replayed, strict=True)
            if (indices := a.first_difference(b)) is not None
        ]
        if len(differing) > _MOST_NAMED:
            differing[_MOST_NAMED:] = [f"{len(differing) - _MOST_NAMED} more"]
        if differing:
            raise ReplayError(
                f"the replay differs from the plain step in {'; '.join(differing)}\n"
                "  a recording holds only calls of stencild's programs: put other work on these "
                "fields in stencild.callback(), name the arrays that the step swaps, and set the "
                "scalars that change"
            )
