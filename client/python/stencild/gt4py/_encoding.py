"""Writes GT4Py's types and GTIR as JSON, and reads them back.

The JSON is a flat list of rows, because GTIR nests more deeply than Python can recurse. A row is a
plain value, or a list of a tag and the numbers of the earlier rows that are its parts. The last row
is the whole. For example, Dimension("K", kind=VERTICAL) is

    ["K", ["DimensionKind.VERTICAL"], ["Dimension", 0, 1]]

Only the classes that this module lists can be read, so a record cannot run code as a pickle can.
"""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

from gt4py import eve
from gt4py.next import common
from gt4py.next.ffront import type_specifications as ts_ffront
from gt4py.next.iterator import ir as itir
from gt4py.next.type_system import type_specifications as ts


class UnknownValueError(Exception):
    """A value has a class that cannot be encoded, or cannot be described in a fingerprint."""


def _classes_in(module: object, base: type) -> list[type]:
    return [c for c in vars(module).values() if isinstance(c, type) and issubclass(c, base)]


def _fields_of(cls: Any) -> tuple[str, ...]:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return tuple(vars(cls.__datamodel_fields__))


_TYPES = _classes_in(ts, ts.TypeSpec) + _classes_in(ts_ffront, ts.TypeSpec)
_CLASSES = [*_TYPES, *_classes_in(itir, itir.Node), common.Dimension, eve.SourceLocation]
_FIELDS = {cls: _fields_of(cls) for cls in _CLASSES}

# The objects that are known by name. A deferred type holds a class.
_CONSTANTS: dict[str, object] = {
    **{f"{type(k).__name__}.{k.name}": k for k in (*common.DimensionKind, *ts.ScalarKind)},
    **{f"class {cls.__name__}": cls for cls in _TYPES},
    "infinity": itir.InfinityLiteral.POSITIVE,
    "-infinity": itir.InfinityLiteral.NEGATIVE,
}
_NAMES = {id(constant): name for name, constant in _CONSTANTS.items()}


def _build(cls: type, fields: Sequence[str], parts: Sequence[object]) -> object:
    # This skips GT4Py's validators, which have passed once and would take most of the time.
    built: object = object.__new__(cls)
    for field, part in zip(fields, parts, strict=True):
        object.__setattr__(built, field, part)
    return built


_BUILDERS: dict[str, Callable[[list[Any]], object]] = {
    "list": list,
    "tuple": tuple,
    "dict": lambda parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    **{cls.__name__: functools.partial(_build, cls, fields) for cls, fields in _FIELDS.items()},
}


def _split(value: Any) -> tuple[str | None, Sequence[Any]]:
    """Return the tag and the parts of `value`. A plain value has no tag."""
    cls = type(value)
    if id(value) in _NAMES:
        return _NAMES[id(value)], ()
    if cls in _FIELDS:
        # The adapter reads no types but those of literals and parameters.
        skipped = "type" if cls in (itir.FunCall, itir.Lambda, itir.SymRef) else None
        return cls.__name__, [None if f == skipped else getattr(value, f) for f in _FIELDS[cls]]
    if cls in (list, tuple):
        return cls.__name__, value
    if cls is dict:
        return "dict", [part for item in value.items() for part in item]
    if value is None or isinstance(value, str) or cls in (bool, int):
        return None, ()
    raise UnknownValueError(cls)


def encode(whole: object) -> str:
    """Raises UnknownValueError unless `whole` is made of the classes above."""
    rows: list[Any] = []
    # Equal rows are written once, except for the nodes of GTIR.
    known: dict[Any, int] = {}
    # The rows of the parts that have been written, of values that have not.
    numbers: list[int] = []
    pending: list[tuple[Any, str | None, int | None]] = [(whole, None, None)]
    while pending:
        value, tag, first = pending.pop()
        if first is None:
            tag, parts = _split(value)
            pending.append((value, tag, len(numbers)))
            pending += [(part, None, None) for part in reversed(parts)]
            continue
        row = value if tag is None else (tag, *numbers[first:])
        key = len(rows) if isinstance(value, itir.Node) else (type(row), row)
        if key not in known:
            known[key] = len(rows)
            rows.append(row)
        numbers[first:] = [known[key]]
    return json.dumps(rows, separators=(",", ":"))


def decode(text: str) -> Any:
    values: list[Any] = []
    for row in json.loads(text):
        if type(row) is not list:
            values.append(row)
        elif build := _BUILDERS.get(row[0]):
            values.append(build([values[number] for number in row[1:]]))
        else:
            values.append(_CONSTANTS[row[0]])
    return values[-1]
