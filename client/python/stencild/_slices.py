"""Finds where one array lies within another, from their addresses and strides alone."""

from collections.abc import Hashable
from typing import NamedTuple

from stencild._native import View


class Slice(NamedTuple):
    # For each axis of the whole, the position of the part's first element.
    corner: tuple[int, ...]
    # For each axis of the part, the axis of the whole that it runs along. It has none if all its
    # points share their elements, as they do in an axis of one point.
    sources: tuple[int | None, ...]


def identity(view: View) -> Hashable:
    """Return a value that is equal for views of the same elements in the same order."""
    return view.address, view.type, view.shape, view.strides


def slice_of(part: View, whole: View) -> Slice | None:
    """Return the box of `whole` that `part` is, or None if it is not one."""
    if part.type != whole.type or 0 in part.shape or 0 in whole.shape:
        return None
    axes = [i for i, size in enumerate(whole.shape) if size > 1 and whole.strides[i] != 0]
    extents = [1] * len(whole.shape)
    sources: list[int | None] = []
    for size, stride in zip(part.shape, part.strides, strict=True):
        source = None
        if size > 1 and stride != 0:
            source = next(
                (i for i in axes if whole.strides[i] == stride and i not in sources), None
            )
            if source is None:
                return None
            extents[source] = size
        sources.append(source)

    offset, misaligned = divmod(part.address - whole.address, whole.item_bytes)
    corner = [0] * len(whole.shape)
    for axis in sorted(axes, key=lambda i: -abs(whole.strides[i])):
        corner[axis], offset = divmod(offset, whole.strides[axis])
    fits = all(0 <= c <= n - e for c, e, n in zip(corner, extents, whole.shape, strict=True))
    return Slice(tuple(corner), tuple(sources)) if fits and not offset and not misaligned else None
