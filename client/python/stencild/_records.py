"""Keeps what GT4Py's front ends have produced in the user's cache folder, so that they run once.

The daemon cannot check that a record matches its source, so a record is never sent to it. Each kind
of record has a subfolder, in which a record's name is a digest of everything that it depends on. A
record has two lines: a header with its kind, the format's version and the SHA-256 of the second
line, which is JSON. client/cli/front_end_records.cc moves these files in and out of exports.
"""

import functools
import hashlib
import logging
import os
import pathlib
import tempfile
from typing import Literal

from stencild import _native

type Kind = Literal["gtir", "gtscript"]

_FORMAT = 1


def _path(kind: Kind, fingerprint: str) -> pathlib.Path:
    return pathlib.Path(_native.user_cache_folder(), kind, fingerprint)


def _header(kind: Kind, body: bytes) -> bytes:
    return f"stencild {kind} {_FORMAT} {hashlib.sha256(body).hexdigest()}".encode()


def recall(kind: Kind, fingerprint: str) -> str | None:
    """Return the record's JSON, or None if the record is missing, damaged or someone else's."""
    try:
        with _path(kind, fingerprint).open("rb") as file:
            is_own = os.fstat(file.fileno()).st_uid == os.geteuid()
            header, _, body = file.read().partition(b"\n")
    except OSError:
        return None
    return body.decode() if is_own and header == _header(kind, body) else None


def remember(kind: Kind, fingerprint: str, json: str) -> None:
    """Many ranks may do this at once, so the record appears whole or not at all."""
    path, body = _path(kind, fingerprint), json.encode()
    try:
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = pathlib.Path(scratch, "record")
            draft.write_bytes(_header(kind, body) + b"\n" + body)
            draft.replace(path)
    except OSError as error:
        _warn_once(path.parent, error.strerror)


@functools.cache
def _warn_once(folder: pathlib.Path, cause: str | None) -> None:
    message = "programs will be parsed again next time, since they cannot be saved in %s: %s"
    logging.getLogger("stencild").warning(message, folder, cause)
