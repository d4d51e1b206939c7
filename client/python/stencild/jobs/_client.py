"""The calls to the daemon."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stencild import _native
from stencild._errors import ArgumentError, Error
from stencild._options import Options, daemon_for
from stencild._recording import Recording
from stencild.jobs._plan import Plan
from stencild.jobs._recorded import Layout, as_array
from stencild.jobs._records import DTYPES, Buffer, Device, Job, Snapshot, to_buffer, to_job

type Progress = Callable[[Job], object]


class JobError(Error):
    """A job has ended without success. `job` tells how far it came."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        job = self.job
        steps = f"{job.completed_steps} of {job.steps} steps"
        return f"job {job.id} ended with {job.code} after {steps}: {job.error}"


class Client:
    """The caller's own buffers and jobs on a daemon. Threads may share one.

    `address` is as in `stencild.Options`.
    """

    def __init__(self, address: str = "") -> None:
        self._native = _native.Jobs(daemon_for(Options(address=address)))

    def devices(self) -> list[Device]:
        """The GPUs, and then the CPU."""
        return [Device(**record) for record in self._native.devices()]

    def upload(
        self,
        array: ArrayLike,
        dimensions: Sequence[str] = (),
        *,
        start: Sequence[int] | None = None,
        contiguous: str | None = None,
        device: str = "",
        label: str = "",
    ) -> Buffer:
        """A new buffer that holds `array`, whose axes run along `dimensions` from `start`.

        A GT4Py field or connectivity has its own dimensions and start. An `xarray.DataArray` has
        its own dimensions, and is transposed if `dimensions` has them in another order.

        Args:
            contiguous: The dimension to make contiguous on the device. The default is the last on
                a CPU and the first on a GPU, which suits arrays in horizontal, vertical order.
            device: The id of a device. If empty, the daemon chooses.
        """
        field: Any = array
        if _is_data_array(field):
            dimensions = dimensions or field.dims
        contents = _as_array(array, dimensions)
        if _is_gt4py_field(field):
            if dimensions or start is not None:
                raise ArgumentError(
                    "a GT4Py field has its own dimensions and start; leave them out"
                )
            dimensions = [dimension.value for dimension in field.domain.dims]
            start = [indices.start for indices in field.domain.ranges]
        buffer = self._create(
            contents.dtype, contents.shape, dimensions, start, contiguous, device, label, contents
        )
        is_table = _is_gt4py_field(field) and hasattr(field, "skip_value")
        return dataclasses.replace(buffer, _table=field) if is_table else buffer

    def zeros(
        self,
        shape: Sequence[int] = (),
        dimensions: Sequence[str] = (),
        dtype: DTypeLike = np.float64,
        *,
        start: Sequence[int] | None = None,
        contiguous: str | None = None,
        device: str = "",
        label: str = "",
    ) -> Buffer:
        """A new buffer of zeros, which do not travel. The keywords are those of `upload`."""
        return self._create(np.dtype(dtype), shape, dimensions, start, contiguous, device, label)

    def overwrite(self, buffer: Buffer, array: ArrayLike) -> None:
        """Replace all that `buffer` holds. That also makes a lost one ready again."""
        self._native.upload(
            buffer.id, _in_memory_order(_as_array(array, buffer.dimensions), buffer)
        )

    def download(self, buffer: Buffer | Snapshot, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """What `buffer` holds, in `out` or in a new array."""
        if isinstance(buffer, Snapshot):
            buffer = self.buffer(buffer.id)
        if out is None:
            places = [buffer.memory_order.index(name) for name in buffer.dimensions]
            sizes = dict(zip(buffer.dimensions, buffer.shape, strict=True))
            dense = np.empty([sizes[name] for name in buffer.memory_order], buffer.dtype)
            out = dense.transpose(places)
        elif not isinstance(out, np.ndarray):
            raise ArgumentError(f"out must be a NumPy array, not {type(out).__name__}")
        self._native.download(buffer.id, _in_memory_order(out, buffer))
        return out

    def buffer(self, id: str, dimensions: Sequence[str] | None = None) -> Buffer:
        """The buffer with this id, for arrays along `dimensions`, or else as it was made."""
        record = self._native.buffer(id)
        found = to_buffer(record)
        if dimensions is None:
            return found
        if sorted(dimensions) != sorted(found.dimensions):
            raise ArgumentError(f"the buffer runs along {found.dimensions}, not {dimensions}")
        return to_buffer(record, tuple(dimensions))

    def buffers(self) -> list[Buffer]:
        """The newest first."""
        return [to_buffer(record) for record in self._native.buffers()]

    def delete(self, buffer: Buffer | Snapshot) -> None:
        self._native.delete(buffer.id)

    def run(self, plan: Plan, progress: Progress | None = None) -> Job:
        """Submit a job and wait for its success, or raise `JobError`.

        `progress` is called at least ten times a second. Ctrl-C, or an exception from `progress`,
        cancels the job.
        """
        return _succeeded(self._native.run(plan, *plan._flattened(), _taking_records(progress)))

    def replay(
        self,
        recording: Recording,
        steps: int,
        scalars: Mapping[str, object] | None = None,
        *,
        device: str = "",
        progress: Progress | None = None,
    ) -> None:
        """Like `recording.replay`, but as a job on one of the daemon's devices.

        The step's arrays are uploaded once, and those that it writes are downloaded into the same
        arrays at the end. If the job fails or is cancelled, they keep the state from before it,
        which includes the step that a function as the check has taken.
        """
        layout = Layout(recording._step)
        with recording._playing(steps, scalars) as (player, remaining), ExitStack() as cleanup:
            if remaining == 0:
                return
            buffers: list[Buffer] = []
            for view in layout.holding(player.holders):
                names = [f"axis{number}" for number in range(len(view.shape))]
                buffers.append(self.upload(as_array(view), names, device=device))
                cleanup.callback(self.delete, buffers[-1])
                device = buffers[-1].device
            swaps = [(buffers[a], buffers[b]) for a, b in recording._step.swaps.pairs]
            self.run(Plan(list(layout.calls(buffers)), steps=remaining, swaps=swaps), progress)
            results = {number: self.download(buffers[number]) for number in layout.changing()}
            player.swap(remaining)
            layout.store(results, player.holders)

    def submit(self, plan: Plan) -> Job:
        """Return once the job is queued. It outlives this process."""
        return to_job(self._native.submit(plan, *plan._flattened()))

    def wait(self, id: str, progress: Progress | None = None) -> Job:
        """Like `run`, for a job that was submitted. Here, Ctrl-C leaves the job running."""
        return _succeeded(self._native.watch(id, _taking_records(progress)))

    def cancel(self, id: str) -> Job:
        """Return at once. A running job ends after a whole step, and keeps its buffers."""
        return to_job(self._native.cancel(id))

    def job(self, id: str) -> Job:
        return to_job(self._native.job(id))

    def jobs(self) -> list[Job]:
        """The newest first, without the values of their series and without snapshots."""
        return [to_job(record) for record in self._native.jobs()]

    def _create(
        self,
        dtype: np.dtype[Any],
        shape: Sequence[int],
        dimensions: Sequence[str],
        start: Sequence[int] | None,
        contiguous: str | None,
        device: str,
        label: str,
        contents: NDArray[Any] | None = None,
    ) -> Buffer:
        names = (dimensions,) if isinstance(dimensions, str) else tuple(dimensions)
        start = [0] * len(shape) if start is None else start
        if not len(shape) == len(names) == len(start):
            raise ArgumentError(
                f"the array has {len(shape)} axes, but 'dimensions' names {len(names)} and "
                f"'start' gives {len(start)}"
            )
        type_ = next((name for name, each in DTYPES.items() if each == dtype), None)
        if type_ is None:
            raise ArgumentError(
                f"{dtype} is not a bool, an integer, f32 or f64 in this machine's byte order"
            )
        if contiguous is not None and contiguous not in names:
            raise ArgumentError(f"'{contiguous}' is not among the dimensions {names}")
        if contiguous is None and len(names) > 1 and self._default_layout(device) == "horizontal":
            contiguous = names[0]

        order = sorted(range(len(names)), key=lambda axis: names[axis] == contiguous)
        axes = [(names[axis], start[axis], shape[axis]) for axis in order]
        transposed = None if contents is None else contents.transpose(order)
        return to_buffer(self._native.create(type_, axes, names, device, label, transposed))

    def _default_layout(self, device: str) -> str:
        backend, _, _ordinal = (device or self.devices()[0].id).partition(":")
        return _native.default_layout(backend)


def _is_gt4py_field(array: object) -> bool:
    return hasattr(array, "domain") and hasattr(array, "asnumpy")


def _is_data_array(array: object) -> bool:
    return hasattr(array, "dims") and hasattr(array, "load")


def _as_array(array: Any, dimensions: Sequence[str]) -> NDArray[Any]:
    # If the names differ, the caller is renaming the axes, which are then taken by position.
    if _is_data_array(array) and set(array.dims) == set(dimensions):
        array = array.transpose(*dimensions)
    if _is_gt4py_field(array):
        # GT4Py stores a field that is constant along a dimension with one element there.
        return np.broadcast_to(array.asnumpy(), array.domain.shape)
    if np.ma.is_masked(array):
        raise ArgumentError("the array has masked values, which a buffer cannot hold; fill them")
    if hasattr(array, "__cuda_array_interface__"):
        raise ArgumentError("the array is in a GPU's memory; copy it to the host first")
    return np.asarray(array)


def _in_memory_order(array: NDArray[Any], buffer: Buffer) -> NDArray[Any]:
    if (array.dtype, array.shape) != (buffer.dtype, buffer.shape):
        raise ArgumentError(
            f"the buffer holds {buffer.dtype} in the shape {buffer.shape}, but the array holds "
            f"{array.dtype} in the shape {array.shape}"
        )
    return array.transpose([buffer.dimensions.index(name) for name in buffer.memory_order])


def _taking_records(progress: Progress | None) -> Callable[[dict[str, Any]], object] | None:
    return None if progress is None else lambda record: progress(to_job(record))


def _succeeded(record: dict[str, Any]) -> Job:
    job = to_job(record)
    if job.state != "succeeded":
        raise JobError(job)
    if job.not_finite:
        step, name = job.not_finite
        message = f"job {job.id}: the series {name!r} is not finite after step {step}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return job
