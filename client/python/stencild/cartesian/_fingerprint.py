"""Computes a digest of everything that GT4Py's front end reads to parse a stencil.

GT4Py's own `stencil_id` has missed differences, and a stale result would be a wrong forecast. So
this covers the whole source of each function, and gives up on any value that it does not know.
"""

import enum
import functools
import hashlib
import importlib.resources
import inspect
import operator
import types
from collections.abc import Iterable
from typing import Any

import gt4py
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.frontend import gtscript_frontend, nodes
from gt4py.cartesian.utils import meta

# The repr() of each of these says all about it.
_PLAIN = (types.NoneType, bool, int, float, str, np.generic, np.dtype, nodes.DataType)
_PLAIN_IN_GTSCRIPT = (gtscript.Axis, gtscript.AxisIndex, gtscript._FieldDescriptor)


class _UnknownValueError(Exception):
    pass


def fingerprint(builder: Any) -> str | None:
    """Return the digest for GT4Py's `builder`, or None if there can be none."""
    options = builder.options
    describer = _Describer(builder.externals)
    try:
        parts = [
            gt4py.__version__,
            _digest_of_translator(),
            (options.name, options.literal_int_precision, options.literal_float_precision),
            describer.function(builder.definition),
            describer.pairs(builder.dtypes.items()),
            describer.pairs(gtscript_frontend._ENUM_REGISTER.items()),
        ]
    except _UnknownValueError:
        return None
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def _digest_of_translator() -> str:
    files = importlib.resources.files(__package__)
    sources = [(files / name).read_bytes() for name in ("_translate.py", "_tree.py")]
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _Describer:
    def __init__(self, externals: dict[str, Any]) -> None:
        self._externals = types.SimpleNamespace(**externals)
        # A function that has been described already is given by its number.
        self._functions: dict[Any, int] = {}

    def pairs(self, pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
        return [(self._value(key), self._value(value)) for key, value in pairs]

    def function(self, function: Any) -> Any:
        if function in self._functions:
            return self._functions[function]
        self._functions[function] = len(self._functions)
        facts = function._gtscript_
        # GT4Py lists the dotted names that are used under each imported external, such as `c.G`
        # under `c`. An external that has some is only a namespace, so they stand for it.
        imported = facts["imported"]
        used = sorted({*imported, *(name for names in imported.values() for name in names)})
        used = [name for name in used if imported.get(name, {}).keys() <= {name}]
        return (
            meta.get_source(function),
            inspect.getfile(function),
            function.__code__.co_firstlineno,
            [self._value(each) for each in facts["api_annotations"]],
            [self._value(each) for each in function.__defaults__ or ()],
            self.pairs((function.__kwdefaults__ or {}).items()),
            self.pairs(facts["temp_annotations"].items()),
            self.pairs(sorted(facts["nonlocals"].items())),
            self.pairs((name, self._external(name)) for name in used),
        )

    def _external(self, name: str) -> Any:
        """`name` may have dots. The front end reports a missing one, unless it is never used."""
        try:
            return operator.attrgetter(name)(self._externals)
        except AttributeError:
            return "missing external"

    def _value(self, value: Any) -> Any:
        if isinstance(value, enum.EnumType):
            return repr(value.__members__)
        if isinstance(value, _PLAIN + _PLAIN_IN_GTSCRIPT):
            return type(value).__name__, repr(value)
        if isinstance(value, type) and issubclass(value, _PLAIN):
            return repr(value)
        if isinstance(value, tuple):
            return [self._value(each) for each in value]
        if hasattr(value, "_gtscript_"):
            return self.function(value)
        raise _UnknownValueError
