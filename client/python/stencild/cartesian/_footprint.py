"""Finds which points of each argument a stencil touches, by the same rules as GT4Py.

A statement is computed as far beyond the domain as later statements read what it writes. That is
its extent, and a field's extent follows from those of the statements that use it.

    t = a[1, 0, 0]          computed on I in [-1, n), so `a` is read on [0, n + 1)
    out = t[-1, 0, 0]       computed on I in [0, n)
"""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from gt4py.cartesian.definitions import AccessKind

from stencild._errors import ProgramError
from stencild.cartesian import _tree as tree

# The offsets from the domain's start and stop along I, and then along J.
type Extent = tuple[int, ...]
type _Use = tuple[tree.Access | tree.Scalar, AccessKind, tree.Region | None]

_DOMAIN: Extent = (0, 0, 0, 0)


def _hull(a: Extent, b: Extent) -> Extent:
    return min(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), max(a[3], b[3])


def _misses(region: tree.Region | None, extent: Extent) -> bool:
    """Whether the region lies outside `extent` on any domain, as an edge that is switched off."""
    if region is None:
        return False
    for axis in (0, 2):
        start, stop = region.box[axis : axis + 2]
        if stop and not stop.from_end and stop.offset <= extent[axis]:
            return True
        if start and start.from_end and start.offset > extent[axis + 1]:
            return True
    return False


def _extent_of(access: tree.Access, region: tree.Region | None, extent: Extent) -> Extent:
    ends = []
    for side, offset in enumerate((access.i, access.i, access.j, access.j)):
        inner, outer = (min, max) if side % 2 else (max, min)
        bound = region and region.box[side]
        if not bound:
            end = extent[side] + offset
        elif bound.from_end == side % 2:
            end = inner(extent[side], bound.offset) + offset
        else:
            # The region begins at the other end of the domain, which is taken to be far away.
            end = 0
        ends.append(outer(end, 0) if region else end)
    return tuple(ends)


def _uses(statement: tree.Statement) -> Iterator[_Use]:
    for each, region in tree.walk([statement]):
        for read in tree.own_reads(each):
            yield read, AccessKind.READ, region
        if isinstance(each, tree.Assign):
            yield each.target, AccessKind.WRITE, region


@dataclasses.dataclass
class Usage:
    """How a stencil uses one name. That leaves out the regions that are switched off."""

    kind: AccessKind = AccessKind.NONE
    extent: Extent | None = None
    # The constant offsets along K in each interval that has constant bounds.
    offsets: dict[tree.Computation, set[int]] = dataclasses.field(default_factory=dict)
    # Whether it is also used at levels that only a call knows.
    has_other_levels: bool = False

    def levels(self, count: int) -> range:
        """Return the levels that are sure to be used, if the domain has `count` of them."""
        used: list[int] = []
        for computation, offsets in self.offsets.items():
            start, stop = computation.start, computation.stop
            assert isinstance(start, tree.Bound)
            assert isinstance(stop, tree.Bound)
            if start.within(count) < stop.within(count):
                used += start.within(count) + min(offsets), stop.within(count) + max(offsets)
        return range(min(used, default=0), max(used, default=0))


class Footprint:
    def __init__(self, stencil: tree.Stencil) -> None:
        # This has every name that the stencil mentions.
        self.usage: dict[str, Usage] = collections.defaultdict(Usage)
        # The extent of each statement that is not within another.
        self.extents: dict[tree.Statement, Extent] = {}
        # The fields that some statement assigns, even if its region is switched off.
        self.assigned: set[str] = set()
        # The pairs of arguments for which the order of the statements matters if they overlap.
        self.ordered_pairs: set[tuple[str, str]] = set()

        uses = {s: list(_uses(s)) for each in stencil.computations for s in each.body}
        planes = {each.name for each in stencil.temporaries if each.axes == "IJ"}
        for computation in reversed(stencil.computations):
            self._find_extents(computation, uses, planes)
        fields = {each.name for each in stencil.parameters if each.axes is not None}
        for computation in stencil.computations:
            self._follow(computation, [uses[each] for each in computation.body], fields)
        self.usage = dict(self.usage)
        self._refuse_writes_beyond_the_domain(stencil, fields)

    def _find_extents(
        self,
        computation: tree.Computation,
        uses: Mapping[tree.Statement, Sequence[_Use]],
        planes: set[str],
    ) -> None:
        """In a sweep, a statement may also read what a later one wrote at the level before.

        GT4Py overlooks that. Here, such reads are added and the extents are found again.
        """
        later = {name: usage.extent for name, usage in self.usage.items() if usage.extent}
        for _ in range(len(computation.body) + 1):
            needed = later.copy()
            for statement in reversed(computation.body):
                for access, extent in self._extents_within(statement, uses[statement], needed):
                    needed[access.name] = _hull(needed.get(access.name, extent), extent)
                    crosses_levels = access.k or access.level or access.name in planes
                    if crosses_levels and computation.order != "parallel":
                        later[access.name] = _hull(later.get(access.name, extent), extent)
            if all(self._covers(each, uses[each], later) for each in computation.body):
                break
        for name, extent in needed.items():
            self.usage[name].extent = extent

    def _covers(
        self, statement: tree.Statement, uses: Sequence[_Use], needed: Mapping[str, Extent]
    ) -> bool:
        extent = self.extents[statement]
        written = (each.name for each, kind, _ in uses if kind == AccessKind.WRITE)
        return all(_hull(extent, needed.get(name, extent)) == extent for name in written)

    def _extents_within(
        self, statement: tree.Statement, uses: Sequence[_Use], needed: dict[str, Extent]
    ) -> Iterator[tuple[tree.Access, Extent]]:
        """Find the statement's extent from what is `needed` later, and yield each access's."""
        extent = _DOMAIN
        for target, kind, _ in uses:
            if kind == AccessKind.WRITE:
                extent = _hull(extent, needed.setdefault(target.name, _DOMAIN))
        self.extents[statement] = extent
        for access, _, region in uses:
            if isinstance(access, tree.Access) and not _misses(region, extent):
                yield access, _extent_of(access, region, extent)

    def _follow(
        self,
        computation: tree.Computation,
        uses: Sequence[Sequence[_Use]],
        fields: set[str],
    ) -> None:
        """Note the computation's uses of each name, in the order in which they run."""
        bounds = [*tree.reads(computation.start), *tree.reads(computation.stop)]
        for bound in bounds:
            self._note_kind(bound.name, AccessKind.READ)
            self._note_order(bound.name, fields)
        for statement, own_uses in zip(computation.body, uses, strict=True):
            # In a sweep or a loop, a read also follows the writes that come after it in the text.
            if computation.order != "parallel":
                repeated = computation.body if statement is computation.body[0] else []
            else:
                repeated = [s for s, _ in tree.walk([statement]) if isinstance(s, tree.While)]
            self.assigned.update(target.name for target in tree.targets(repeated))

            for access, kind, region in own_uses:
                self._note_order(access.name, fields)
                if kind == AccessKind.WRITE:
                    self.assigned.add(access.name)
                usage = self.usage[access.name]
                if _misses(region, self.extents[statement]):
                    continue
                self._note_kind(access.name, kind)
                if isinstance(access, tree.Scalar):
                    continue
                if bounds or access.level:
                    usage.has_other_levels = True
                else:
                    usage.offsets.setdefault(computation, set()).add(access.k)

    def _note_kind(self, name: str, kind: AccessKind) -> None:
        """As in GT4Py, a field that is written first counts as only written."""
        usage = self.usage[name]
        if usage.kind != AccessKind.WRITE:
            usage.kind |= kind

    def _note_order(self, name: str, fields: set[str]) -> None:
        if name in fields:
            for other in (self.assigned & fields) - {name}:
                self.ordered_pairs.add((min(name, other), max(name, other)))

    def _refuse_writes_beyond_the_domain(self, stencil: tree.Stencil, fields: set[str]) -> None:
        for computation in stencil.computations:
            for statement, _ in tree.walk(computation.body):
                if not isinstance(statement, tree.Assign):
                    continue
                name = statement.target.name
                if name in fields and self.usage[name].extent != _DOMAIN:
                    raise ProgramError(
                        f"{stencil.file}:{statement.line}:{statement.column}: Found non-zero read "
                        f"extent on written fields: {name}\n  an argument that is written cannot "
                        "be needed at an offset along I or J, even through a temporary"
                    )
