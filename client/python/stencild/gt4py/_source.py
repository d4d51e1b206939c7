"""A program's GTIR, kept in case it has to be lowered again for other kinds of tables."""

import uuid
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gt4py.next import common

if TYPE_CHECKING:
    from stencild.gt4py._lowering import Lowered

type Lower = Callable[[common.OffsetProvider], Lowered]

_sources: weakref.WeakValueDictionary[uuid.UUID, "Source"] = weakref.WeakValueDictionary()


class Source:
    """It pickles as a token, so GTIR never travels to a build process and is found on return."""

    def __init__(self, lower: Lower | None, token: uuid.UUID | None = None) -> None:
        # None in any process but the one that holds the GTIR.
        self.lower = lower
        self._token = token or uuid.uuid4()
        _sources[self._token] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self._token,)


def _find(token: uuid.UUID) -> Source:
    return _sources.get(token) or Source(None, token)
