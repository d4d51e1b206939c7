"""What the daemon tells of its devices, buffers and jobs. Each is a picture of one moment."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# By the names that the IR gives them.
DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
}


@dataclasses.dataclass(frozen=True)
class Device:
    """A GPU of the daemon, or its CPU. The counts are those of all owners."""

    id: str
    description: str
    backend: str
    target: str
    capacity_bytes: int
    used_bytes: int
    queued_jobs: int
    running_jobs: int


@dataclasses.dataclass(frozen=True)
class Buffer:
    """A dense array on a device. It stays there until it is deleted or expires.

    Attributes:
        dimensions, shape, start: The axes of the arrays that go in and out.
        memory_order: The dimensions as they lie on the device. The last is contiguous.
        loss: If its contents are gone, why.
    """

    id: str
    dtype: np.dtype[Any]
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    start: tuple[int, ...]
    memory_order: tuple[str, ...]
    device: str
    label: str
    loss: str | None
    # The GT4Py connectivity that it was uploaded from, which tells a program the table's type.
    _table: object = dataclasses.field(default=None, repr=False, compare=False, kw_only=True)


class Snapshot(NamedTuple):
    """The buffer `id` holds what the buffer `source` held after `step`."""

    step: int
    source: str
    id: str


class NotFinite(NamedTuple):
    """A series held a NaN or an infinity after `step`. `name` is its label or its parameter's."""

    step: int
    name: str


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """A plan that the daemon has accepted.

    Attributes:
        code, error: Why it has ended without success: a status code of gRPC, such as "DATA_LOSS",
            and a message. Otherwise "OK" and "".
        step_seconds: What the completed steps took, without queueing and compiling.
        series: The recorded values, by the id of their buffer.
        condition_met: Whether it has ended because the plan's `until` became true.
        not_finite: The first value of a series that was not finite, if there is one.
    """

    id: str
    label: str
    device: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled", "interrupted"]
    code: str
    error: str
    steps: int
    completed_steps: int
    step_seconds: float
    series: Mapping[str, NDArray[Any]]
    snapshots: tuple[Snapshot, ...]
    condition_met: bool = False
    not_finite: NotFinite | None = None


def to_buffer(record: dict[str, Any], dimensions: tuple[str, ...] | None = None) -> Buffer:
    """Without `dimensions`, they are in the order of the array that it was made from."""
    axes = {name: (start, size) for name, start, size in record["axes"]}
    if dimensions is None:
        dimensions = tuple(record["array_order"] or axes)
    return Buffer(
        id=record["id"],
        dtype=DTYPES[record["type"]],
        dimensions=dimensions,
        shape=tuple(axes[name][1] for name in dimensions),
        start=tuple(axes[name][0] for name in dimensions),
        memory_order=tuple(axes),
        device=record["device"],
        label=record["label"],
        loss=record["loss"],
    )


def to_job(record: dict[str, Any]) -> Job:
    series = {id_: np.frombuffer(data, DTYPES[type_]) for id_, type_, data in record["series"]}
    record["series"], record["snapshots"] = series, tuple(map(Snapshot._make, record["snapshots"]))
    record["not_finite"] = record["not_finite"] and NotFinite._make(record["not_finite"])
    return Job(**record)
