"""Records the calls of a time step once, and repeats them without Python."""

import contextlib
import numbers
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from stencild import _native
from stencild._errors import ArgumentError, ReplayError
from stencild._replay_check import Fields
from stencild._step import Call, Callback, Player, Step, Swaps

type _Check = bool | Callable[[], object]


class _Recorder:
    """Receives the calls of one thread from the extension module."""

    def __init__(self, step: Step, fields: Fields) -> None:
        self._step = step
        self._fields = fields

    def before_call(self, seen: _native.SeenCall) -> None:
        self._call = call = Call(seen, self._step.swaps)
        for index, view in call.arrays():
            if index not in call.program.tables:
                self._fields.note(view, call.describe(index))

    def after_call(self, _seen: _native.SeenCall) -> None:
        self._step.actions.append(self._call)

    def add_callback(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        swaps, roles = self._step.swaps, {}
        for position, argument in enumerate(arguments):
            try:
                view = _native.view_of(argument)
            except ArgumentError:
                continue
            name = f"argument {position} of the callback {getattr(function, '__name__', function)}"
            if (role := swaps.number_of(view)) is not None:
                if type(argument) is not type(swaps.objects[role]):
                    raise ArgumentError(f"{name} is swapped, so pass the object that is in `swaps`")
                roles[position] = role
            elif swaps.role_of(view, name) is not None:
                raise ArgumentError(f"{name} is a part of a swapped array; pass the whole")
            self._fields.note(view, name)
        self._step.actions.append(Callback(function, arguments, roles))


class _ThisThread(threading.local):
    recorder: _Recorder | None = None

    def set_recorder(self, recorder: _Recorder | None) -> None:
        self.recorder = recorder
        _native.set_recorder(recorder)


_this_thread = _ThisThread()


def callback(function: Callable[..., object], /, *arguments: object) -> None:
    """Call `function(*arguments)`. Inside `record`, also call it at this point of every replay.

    An argument that is a swapped array is replaced by the array that has its role by then.
    """
    recorder = _this_thread.recorder
    if recorder is not None:
        recorder.add_callback(function, arguments)
    _this_thread.set_recorder(None)
    try:
        function(*arguments)
    finally:
        _this_thread.set_recorder(recorder)


class Recording:
    """A time step from `record`. It keeps the step's arrays alive."""

    def __init__(self, swaps: Sequence[Sequence[object]], check: _Check) -> None:
        if not isinstance(check, bool) and not callable(check):
            raise ArgumentError(f"check must be True, False or a function, not {check!r}")
        self._step = Step(Swaps(swaps))
        self._check = check
        self._fields = Fields(keeps_first_values=check is True)
        self._recorded_values: list[_native.SavedArray] = []
        self._player: Player | None = None
        self._was_entered = False
        self._obstacle: str | None = "the step has not been recorded to its end"
        self._in_use = threading.Lock()

    def __enter__(self) -> Self:
        if self._was_entered or _this_thread.recorder is not None:
            raise ReplayError("a recording is made only once, and not within another")
        self._was_entered = True
        self._table_invalidations = _native.table_invalidations()
        _this_thread.set_recorder(_Recorder(self._step, self._fields))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        _this_thread.set_recorder(None)
        if error_type is not None:
            return
        if not self._step.calls:
            raise ReplayError("the block has called no program with one of stencild's backends")
        for number, view in enumerate(self._step.swaps.views):
            self._fields.note(view, f"swapped array {number}")
        if self._check is True:
            self._recorded_values = self._fields.save()
        self._player = Player(self._step)
        self._player.swap()
        self._obstacle = None

    def replay(self, steps: int = 1, scalars: Mapping[str, object] | None = None) -> None:
        """Take `steps` more steps. On a GPU, this returns once they are on the recorded stream.

        `scalars` gives new values for these and later steps. A name is that of a parameter in any
        of the programs, or else has the form "program.parameter". A list has a value for each call.
        """
        with self._playing(steps, scalars) as (player, remaining):
            player.run(remaining)

    def in_place_of[T](self, array: T) -> T:
        """Return the array that the next step will use where the recorded step used `array`.

        `array` must be one of the swapped arrays.
        """
        role = self._step.swaps.number_of(_native.view_of(array))
        if role is None:
            raise ArgumentError("the array is not among the swaps")
        if self._player is None:
            raise ReplayError(self._obstacle)
        return self._step.swaps.objects[self._player.holders[role]]  # type: ignore[return-value]

    @contextlib.contextmanager
    def _playing(
        self, steps: int, scalars: Mapping[str, object] | None
    ) -> Iterator[tuple[Player, int]]:
        """Yield the player, and the number of steps that are left after the check."""
        if not isinstance(steps, numbers.Integral) or not 0 <= steps < 2**63:
            raise ArgumentError(f"steps must be an integer that is not negative, not {steps!r}")
        if self._obstacle is not None or self._player is None:
            raise ReplayError(self._obstacle)
        if self._table_invalidations != _native.table_invalidations():
            raise ReplayError("a table may have been edited since the recording; record again")
        if _this_thread.recorder is not None or not self._in_use.acquire(blocking=False):
            raise ReplayError("a step cannot be replayed within a recording, or twice at once")
        try:
            if self._player.is_within_step:
                raise ReplayError("an earlier replay has stopped within a step; record again")
            if scalars:
                self._player.set_scalars(scalars)
            checked = self._run_check(self._player) if self._check and steps > 0 else 0
            yield self._player, steps - checked
        finally:
            self._in_use.release()

    def _run_check(self, player: Player) -> int:
        """Return the number of steps that the check has taken."""
        fields, check = self._fields, self._check
        self._obstacle = "the check of the first replay did not finish; record again"
        if callable(check):
            replayed = fields.result_of(lambda: player.run(1))
            check()
            plain = fields.save()
        else:
            replayed = fields.result_of(lambda: Player(self._step).run(1), fields.first_values)
            plain = self._recorded_values
        self._check, self._recorded_values, fields.first_values = False, [], []
        try:
            fields.compare(plain, replayed)
        except ReplayError as error:
            self._obstacle = str(error)
            raise
        self._obstacle = None
        return 1 if callable(check) else 0


def record(*, swaps: Sequence[Sequence[object]] = (), check: _Check = True) -> Recording:
    """Record this thread's calls of GT4Py programs, GTScript stencils and `Stencil`s.

    The calls in the `with` block run as usual, so the block is the first step.

    Args:
        swaps: Pairs of arrays that exchange their roles after every step, including the first.
        check: What the first replay must agree with, bit for bit. With True, the recorded step is
            repeated from its own start and compared with the block's result. A function that takes
            one plain step makes a stricter check: it takes the first of the replay's steps, and a
            replay from the same state is compared with it.
    """
    return Recording(swaps, check)
