"""Captures all that GT4Py's parser would read of a function, so that it can be parsed later.

The meaning of an operator depends on the moment at which it is parsed: a global constant may be
assigned again, and the source file may be edited while the model runs.
"""

import builtins
import contextlib
import inspect
import linecache
import threading
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any

_MISSING = object()
_linecache_lock = threading.RLock()


class Closure:
    """The values of the outer names that a function uses, as they are now.

    Python's bytecode does not tell names from attributes cheaply, so this may include too many.
    """

    def __init__(self, function: types.FunctionType) -> None:
        code = function.__code__
        self._attributes = code.co_names
        # For each name that has been looked up: the namespace, the name and what was found.
        self._lookups: list[tuple[Mapping[str, Any], str, object]] = []
        self._cells = [(cell, cell.cell_contents) for cell in function.__closure__ or ()]
        # The attributes that the function may use of each module that it can reach.
        self.modules: dict[types.ModuleType, dict[str, Any]] = {}
        self.globals = self._look_up(function.__globals__)
        self.nonlocals = {
            name: value for name, (_, value) in zip(code.co_freevars, self._cells, strict=True)
        }
        pending = list(self.values.values())
        while pending:
            if isinstance(value := pending.pop(), types.ModuleType) and value not in self.modules:
                self.modules[value] = self._look_up(vars(value))
                pending += self.modules[value].values()

    @property
    def values(self) -> dict[str, Any]:
        return self.globals | self.nonlocals

    def is_current(self) -> bool:
        """Return whether every name still has the value that it had."""
        for namespace, name, value in self._lookups:
            if namespace.get(name, _MISSING) is not value:
                return False
        return not self._cells or all(cell.cell_contents is was for cell, was in self._cells)

    def _look_up(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        found = {name: namespace.get(name, _MISSING) for name in self._attributes}
        self._lookups += [(namespace, name, value) for name, value in found.items()]
        return {name: value for name, value in found.items() if value is not _MISSING}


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
        modules = {module: types.ModuleType(module.__name__) for module in self.closure.modules}

        def captured(values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: modules[value] if isinstance(value, types.ModuleType) else value
                for name, value in values.items()
            }

        for module, copy in modules.items():
            vars(copy).update(vars(module) | captured(self.closure.modules[module]))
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
