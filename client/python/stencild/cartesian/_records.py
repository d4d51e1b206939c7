"""Keeps the tree of each stencil in the user's cache folder, so that it is parsed only once.

The daemon cannot check that a tree matches its source, so a record is never sent to it, and never
reaches another user. A record has two lines: a header with the format's version and the SHA-256 of
the second line, which is the tree as JSON.
"""

import hashlib
import logging
import os
import pathlib
import tempfile

from stencild import _native
from stencild.cartesian import _tree as tree

_FORMAT = 1


def _path(fingerprint: str) -> pathlib.Path:
    return pathlib.Path(_native.user_cache_folder(), "gtscript", fingerprint)


def _header(body: bytes) -> bytes:
    return f"stencild gtscript {_FORMAT} {hashlib.sha256(body).hexdigest()}".encode()


def recall(fingerprint: str) -> tree.Stencil | None:
    """Return the stencil, or None if its record is missing, damaged or someone else's."""
    try:
        with _path(fingerprint).open("rb") as file:
            is_own = os.fstat(file.fileno()).st_uid == os.geteuid()
            header, _, body = file.read().partition(b"\n")
    except OSError:
        return None
    return tree.from_json(body.decode()) if is_own and header == _header(body) else None


def remember(fingerprint: str, stencil: tree.Stencil) -> None:
    """Many ranks may do this at once, so the record appears whole or not at all."""
    path, body = _path(fingerprint), tree.to_json(stencil).encode()
    try:
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = pathlib.Path(scratch, "record")
            draft.write_bytes(_header(body) + b"\n" + body)
            draft.replace(path)
    except OSError as error:
        message = "%s will be parsed again next time, since it cannot be saved: %s"
        logging.getLogger("stencild").warning(message, stencil.name, error)
