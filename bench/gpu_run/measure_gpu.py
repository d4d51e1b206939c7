"""Check the exported programs on a GPU, and set their speed against that of a copy in its memory.

This needs stencild, NumPy and CuPy, and runs from the folder that export_gpu.py writes.
"""

import argparse
import dataclasses
import itertools
import json
import math
import pathlib
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import Any

import cupy
import numpy as np

import stencild
from bench.common.flags import positive
from bench.common.seeded_arguments import Grid
from bench.common.verdicts import MAX_ERROR, Outputs, relative_error, verdict

# The results are checked on this many cells. They fill several work groups, the last only in part.
CHECKED_CELLS = 300
# The reference backend would take minutes for that many columns of physics.
CHECKED_CELLS_OF_PHYSICS = 50
SHARE_OF_COPY = 0.75


class Program:
    """One program, loaded from the files that export_gpu.py wrote."""

    def __init__(self, folder: pathlib.Path, name: str) -> None:
        self.name = name
        self._file = folder / f"{name}.stencil"
        description = json.loads((folder / f"{name}.json").read_text())
        self.levels: int = description["levels"]
        self.memory_bound: bool = description["memory_bound"]
        self.is_physics: bool = description["is_physics"]
        self._horizontal: str = description["horizontal"]
        self._parameters: list[dict[str, Any]] = description["parameters"]

    def compile(self, backend: str) -> stencild.Stencil:
        return stencild.compile_file(self._file, stencild.Options(backend=backend))

    def arguments(self, grid: Grid) -> Iterator[Any]:
        for each in self._parameters:
            if each["kind"] == "table":
                yield grid.tables[each["name"]]
            elif each["kind"] == "field":
                yield grid.field(each["name"], np.dtype(each["type"]).type, each["dimensions"])
            else:
                yield grid.scalar(each["name"], np.dtype(each["type"]).type, self._horizontal)

    def bytes_moved(self, grid: Grid) -> int:
        """Return the bytes of all used fields and tables, each once and without its extra level."""
        sizes = grid.sizes | {"K": grid.levels}
        total = 0
        for each in self._parameters:
            if each["used"] and each["kind"] == "table":
                total += grid.tables[each["name"]].nbytes
            elif each["used"] and each["kind"] == "field":
                elements = math.prod(sizes[dimension] for dimension in each["dimensions"])
                total += elements * np.dtype(each["type"]).itemsize
        return total


@dataclasses.dataclass(frozen=True)
class Figures:
    error: float
    seconds: float
    # The program's bandwidth, as a fraction of that of a plain copy.
    share: float
    memory_bound: bool


def to_gpu(argument: Any) -> Any:
    """Copy an array to the GPU in Fortran order, which makes the horizontal axis contiguous."""
    return cupy.asarray(argument, order="F") if isinstance(argument, np.ndarray) else argument


def check(program: Program, stencil: stencild.Stencil) -> float:
    """Return the largest relative difference from the reference backend, on a small grid."""
    cells = CHECKED_CELLS_OF_PHYSICS if program.is_physics else CHECKED_CELLS
    initial, expected = (list(program.arguments(Grid(cells, program.levels))) for _ in range(2))
    program.compile("reference")(*expected)
    on_gpu = [to_gpu(argument) for argument in initial]
    stencil(*on_gpu)

    def changed(arguments: list[Any]) -> Outputs:
        triples = zip(stencil.parameters, arguments, initial, strict=True)
        return {name: new for name, new, old in triples if not np.array_equal(new, old)}

    actual = [cupy.asnumpy(each) if isinstance(each, cupy.ndarray) else each for each in on_gpu]
    return relative_error(changed(actual), changed(expected))


def median_seconds(launch: Callable[[], object], calls: int) -> float:
    """Return the median time that the GPU spends on one call of `launch`.

    The host does not wait between calls, so it runs ahead and the GPU is never idle.
    """
    for _ in range(2):
        launch()
    events = [cupy.cuda.Event() for _ in range(calls + 1)]
    events[0].record()
    for event in events[1:]:
        launch()
        event.record()
    events[-1].synchronize()
    pairs = itertools.pairwise(events)
    return statistics.median(float(cupy.cuda.get_elapsed_time(*pair)) for pair in pairs) / 1e3


def copy_bandwidth(size: int, calls: int) -> float:
    """Return the bandwidth of a copy on the GPU in bytes per second, counting reads and writes."""
    source = cupy.asarray(np.frombuffer(np.random.default_rng(0).bytes(size), np.uint8))
    target = cupy.empty(size, np.uint8)
    seconds = median_seconds(lambda: target.data.copy_from_device_async(source.data, size), calls)
    return 2 * size / seconds


def measure(program: Program, cells: int, calls: int, copy: float) -> Figures:
    stencil = program.compile("cuda")
    error = check(program, stencil)
    grid = Grid(cells, program.levels)
    # The arguments are made and copied one at a time, so that the host holds only one field.
    arguments = [to_gpu(argument) for argument in program.arguments(grid)]
    seconds = median_seconds(lambda: stencil(*arguments), calls)
    return Figures(error, seconds, program.bytes_moved(grid) / seconds / copy, program.memory_bound)


def targets(rows: list[Figures]) -> Iterator[str]:
    error = max(row.error for row in rows)
    yield verdict(error <= MAX_ERROR, f"results within {MAX_ERROR:.0e}", f"{error:.1e}")
    if shares := [row.share for row in rows if row.memory_bound]:
        mean = statistics.geometric_mean(shares)
        target = f"memory-bound programs at {SHARE_OF_COPY:.0%} of the copy's bandwidth"
        yield verdict(mean >= SHARE_OF_COPY, target, f"{mean:.1%}, geometric mean of {len(shares)}")


def main() -> int:
    folder = pathlib.Path(__file__).parent
    names = sorted(file.stem for file in folder.glob("*.stencil"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--cells", type=positive, default=320_000)
    parser.add_argument("--calls", type=positive, default=20)
    parser.add_argument("--copy-mib", type=positive, default=1024, help="far more than any cache")
    args = parser.parse_args()
    if not names:
        parser.error(f"{folder} holds no programs; run the copy that export_gpu.py makes")

    gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    copy = copy_bandwidth(args.copy_mib << 20, args.calls)
    print(f"{gpu}: a copy moves {copy / 1e9:.0f} GB/s. {args.cells} cells\n")
    print(f"{'':<22}{'levels':>7}{'run ms':>10}{'GB/s':>8}{'of copy':>9}{'error':>10}")
    rows = []
    failed = False
    for program in (Program(folder, name) for name in args.programs):
        # CuPy's pool would keep memory that the next program's workspace may need.
        cupy.get_default_memory_pool().free_all_blocks()
        try:
            row = measure(program, args.cells, args.calls, copy)
        except (stencild.Error, MemoryError) as error:
            print(f"  {program.name:<20}FAILED: {error}", flush=True)
            failed = True
            continue
        rows.append(row)
        print(
            f"  {program.name:<20}{program.levels:>7}{1e3 * row.seconds:>10.3f}"
            f"{row.share * copy / 1e9:>8.0f}{row.share:>9.0%}{row.error:>10.0e}"
            f"{'' if row.memory_bound else '  compute-bound'}",
            flush=True,
        )
    if failed:
        return 1
    print("", *targets(rows), sep="\n")
    # Only a wrong result fails the run, because a slow one may be the machine's fault.
    return 0 if all(row.error <= MAX_ERROR for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
