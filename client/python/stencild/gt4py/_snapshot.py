"""Captures all that GT4Py's parser would read of a function, so that it can be parsed later.

The meaning of an operator depends on the moment at which it is parsed: a global constant may be
assigned again, and the source file may be edited while the model runs.
"""

import builtins
import contextlib
import enum
import inspect
import linecache
import threading
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gt4py.eve.utils import FrozenNamespace

_MISSING = object()
_linecache_lock = threading.RLock()

# GT4Py reads attributes of these, and of whatever those attributes are.
NAMESPACES = (types.ModuleType, FrozenNamespace, enum.EnumType)
_NUMBERS = (bool, int, float, np.generic)


def _attribute(owner: object, name: str) -> object:
    # Asking a module for a name that it lacks may import something, or warn.
    if isinstance(owner, types.ModuleType):
        return vars(owner).get(name, _MISSING)
    return getattr(owner, name, _MISSING)


def _is_same(a: object, b: object) -> bool:
    """A property may return a new number each time."""
    return a is b or (type(a) is type(b) and isinstance(a, _NUMBERS) and repr(a) == repr(b))


class Closure:
    """The values of the outer names that a function uses, and of their attributes, as they are now.

    Python's bytecode does not tell names from attributes cheaply, so this may include too many.
    """

    def __init__(self, function: types.FunctionType) -> None:
        code = function.__code__
        self._namespace = function.__globals__
        self._found = [(name, self._namespace.get(name, _MISSING)) for name in code.co_names]
        self._cells = [(cell, cell.cell_contents) for cell in function.__closure__ or ()]
        self.globals = {name: value for name, value in self._found if value is not _MISSING}
        self.nonlocals = {
            name: value for name, (_, value) in zip(code.co_freevars, self._cells, strict=True)
        }
        # For the id of each object whose attributes the function may use: the object, and those.
        self._owners: dict[int, tuple[object, dict[str, Any]]] = {}
        owners: list[object] = [
            value for value in self.values.values() if isinstance(value, NAMESPACES)
        ]
        # Properties can go on for ever, but no chain of attributes is longer than the bytecode.
        for _ in range(len(code.co_code) // 2):
            if not owners:
                break
            owners = [each for owner in owners for each in self._read(owner, code.co_names)]

    @property
    def values(self) -> dict[str, Any]:
        return self.globals | self.nonlocals

    def attributes_of(self, value: object) -> dict[str, Any] | None:
        """Return the attributes that the function may use, or None if it can use none."""
        return self._owners[id(value)][1] if id(value) in self._owners else None

    def is_current(self) -> bool:
        """Return whether every name and attribute still has the value that it had."""
        for name, value in self._found:
            if self._namespace.get(name, _MISSING) is not value:
                return False
        for owner, attributes in self._owners.values():
            for name, value in attributes.items():
                if not _is_same(_attribute(owner, name), value):
                    return False
        return not self._cells or all(cell.cell_contents is was for cell, was in self._cells)

    def as_it_was(self, value: Any, within: frozenset[int] = frozenset()) -> Any:
        """Return `value`, or a stand-in for it if its attributes have changed."""
        if id(value) in within or (captured := self.attributes_of(value)) is None:
            return value
        attributes = {k: self.as_it_was(v, within | {id(value)}) for k, v in captured.items()}
        if all(_is_same(_attribute(value, name), was) for name, was in attributes.items()):
            return value
        if not isinstance(value, types.ModuleType):
            return FrozenNamespace(**attributes)
        module = types.ModuleType(value.__name__)
        vars(module).update(vars(value) | attributes)
        return module

    def _read(self, owner: object, names: Sequence[str]) -> list[object]:
        """Note the attributes of `owner`, and return those that may have attributes in turn."""
        if id(owner) in self._owners:
            return []
        found = {name: each for name in names if (each := _attribute(owner, name)) is not _MISSING}
        self._owners[id(owner)] = owner, found
        # GT4Py takes the attributes of a module as values, unless they are namespaces.
        if isinstance(owner, types.ModuleType):
            return [each for each in found.values() if isinstance(each, NAMESPACES)]
        return [each for each in found.values() if not isinstance(each, (*_NUMBERS, enum.Enum))]


class Snapshot:
    """A function with its closure, its annotations and the lines of its file, as they are now."""

    def __init__(self, function: types.FunctionType, lines: list[str] | None = None) -> None:
        self.function = function
        self.closure = Closure(function)
        self.annotations = typing.get_type_hints(function)
        self.file = function.__code__.co_filename
        if lines is None:
            linecache.checkcache(self.file)
            lines = linecache.getlines(self.file, function.__globals__)
        self.lines = lines

    @contextlib.contextmanager
    def as_it_was(self) -> Iterator[types.FunctionType]:
        """Yield a function in which `inspect` finds the captured closure and source."""
        file = inspect.getsourcefile(self.function) or self.file
        with _linecache_lock:
            saved = linecache.cache.pop(file, None)
            # An entry without a modification time is never read again from the disk.
            linecache.cache[file] = (0, None, self.lines, file)
            try:
                yield self.function if self.closure.is_current() else self._rebuild()
            finally:
                del linecache.cache[file]
                if saved is not None:
                    linecache.cache[file] = saved

    def _rebuild(self) -> types.FunctionType:
        def captured(values: Mapping[str, Any]) -> dict[str, Any]:
            return {name: self.closure.as_it_was(value) for name, value in values.items()}

        original = self.function
        function = types.FunctionType(
            original.__code__,
            {"__name__": original.__module__, "__builtins__": builtins}
            | captured(self.closure.globals),
            original.__name__,
            original.__defaults__,
            tuple(map(types.CellType, captured(self.closure.nonlocals).values())),
        )
        function.__annotations__ = self.annotations
        return function
