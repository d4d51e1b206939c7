"""Computes a digest of everything that GT4Py's front end reads to lower one definition to GTIR.

A stale record would be a wrong forecast, and a missing one costs only time. So this covers the
definition's whole source file, and gives up on any value whose kind it does not know.
"""

import dataclasses
import enum
import functools
import hashlib
import importlib.resources
import logging
import types
from collections.abc import Callable, Mapping
from typing import Any

import gt4py
import numpy as np
from gt4py.next import Dimension, FieldOffset
from gt4py.next.ffront import decorator, fbuiltins
from gt4py.next.type_system import type_translation

from stencild.gt4py._encoding import UnknownValueError, encode
from stencild.gt4py._snapshot import NAMESPACES, Closure, Snapshot

# The repr() of each of these says all about it.
_PLAIN = {types.NoneType, bool, int, float, str, *np.sctypeDict.values()}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def fingerprint(
    stage: Any, snapshot: Snapshot, of_operator: Callable[[Any], str | None]
) -> str | None:
    """Return the digest for a definition stage of GT4Py, or None if there can be none."""
    describer = _Describer(snapshot.closure, of_operator)
    code = snapshot.function.__code__
    try:
        return digest(
            _digest_of_tools(),
            (snapshot.file, _digest_of_text("".join(snapshot.lines))),
            (code.co_firstlineno, code.co_name, snapshot.function.__name__),
            (repr(stage.grid_type), repr(getattr(stage, "node_class", None))),
            describer.pairs(getattr(stage, "attributes", {})),
            [(name, _describe_hint(hint)) for name, hint in snapshot.annotations.items()],
            describer.pairs(snapshot.closure.values),
        )
    except UnknownValueError as unknown:
        message = "%s cannot be remembered, since it uses %s"
        logging.getLogger("stencild").info(message, code.co_name, unknown)
        return None


@functools.cache
def _digest_of_tools() -> str:
    files = sorted(importlib.resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    return digest(gt4py.__version__, hashlib.sha256(b"".join(sources)).hexdigest())


@functools.lru_cache(maxsize=16)
def _digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@dataclasses.dataclass(frozen=True)
class _Hint:
    """Compares a type hint by its identity, since one such as `Field[[K], float]` has no hash."""

    address: int
    hint: Any = dataclasses.field(compare=False)


def _describe_hint(hint: Any) -> str:
    return "None" if hint is types.NoneType else _encode_hint(_Hint(id(hint), hint))


@functools.lru_cache(maxsize=1024)
def _encode_hint(key: _Hint) -> str:
    try:
        return encode(type_translation.from_type_hint(key.hint))
    except (TypeError, ValueError) as error:
        # GT4Py's parser will say what is wrong with it.
        raise UnknownValueError(key.hint) from error


class _Describer:
    def __init__(self, closure: Closure, of_operator: Callable[[Any], str | None]) -> None:
        self._closure = closure
        self._of_operator = of_operator
        # An object whose attributes have been described already is given by its number.
        self._seen: dict[int, int] = {}

    def pairs(self, values: Mapping[str, Any]) -> list[Any]:
        return [(name, self._with_attributes(value)) for name, value in values.items()]

    def _with_attributes(self, value: Any) -> Any:
        attributes = self._closure.attributes_of(value)
        if attributes is None:
            return self._value(value)
        if id(value) in self._seen:
            return self._seen[id(value)]
        self._seen[id(value)] = len(self._seen)
        try:
            whole = self._value(value)
        except UnknownValueError:
            # GT4Py can use such an object only for its attributes.
            if not attributes and not isinstance(value, NAMESPACES):
                raise
            whole = "module" if isinstance(value, types.ModuleType) else "namespace"
        return whole, self.pairs(attributes)

    def _value(self, value: Any) -> Any:
        cls = type(value)
        if cls in _PLAIN:
            return cls.__name__, repr(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, decorator.FieldOperator) and (known := self._of_operator(value)):
            return known
        if cls is Dimension:
            return "dimension", value.value, value.kind.name
        if cls is FieldOffset:
            return "offset", value.value, self._value(value.source), self._value(value.target)
        if isinstance(value, fbuiltins.BuiltInFunction):
            return "builtin", value.name
        if isinstance(value, enum.Enum):
            return "member", repr(cls.__mro__), self._value(value.value)
        if isinstance(value, type) and not isinstance(value, enum.EnumType):
            return "type", repr(value) if value in _PLAIN else _describe_hint(value)
        if isinstance(value, tuple):
            return repr(cls), getattr(value, "_fields", ()), [self._value(v) for v in value]
        if dataclasses.is_dataclass(value):
            members = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return _describe_hint(cls), [self._value(member) for member in members]
        raise UnknownValueError(getattr(value, "__name__", cls))
