"""Keeps a program's GTIR, so that it can be lowered again for other kinds of neighbour tables."""

import uuid
import weakref
from collections.abc import Callable
from typing import Any

from gt4py.next import common

# Every live Source of this process, by its token.
_sources: weakref.WeakValueDictionary[uuid.UUID, "Source[Any]"] = weakref.WeakValueDictionary()


class Source[Result]:
    """Holds a function that lowers one program for a given offset provider, and returns a Result.

    The function's second argument says whether it may assume skip values.

    A Source is pickled as a token alone, so the GTIR that the function refers to never travels to
    one of GT4Py's build processes. When the token comes back, it unpickles as the original Source.
    """

    def __init__(
        self,
        lower: Callable[[common.OffsetProvider, bool], Result] | None,
        token: uuid.UUID | None = None,
    ) -> None:
        # This is None in every process but the one that holds the GTIR.
        self.lower = lower
        self._token = token or uuid.uuid4()
        _sources[self._token] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self._token,)


def _find(token: uuid.UUID) -> Source[Any]:
    return _sources.get(token) or Source(None, token)
