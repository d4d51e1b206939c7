"""Count the bytes that each program's CUDA kernels move, on the stand-in for a GPU.

The count is set against the minimum, which moves each field once, and against the estimate of
`explain`. tests/stand_in/traffic.h says what is counted.
"""

import argparse
import dataclasses
from collections.abc import Iterator

import stencild.gt4py
from bench.common import cases, programs, stand_ins
from bench.common.flags import positive
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import verdict
from stencild.gt4py._allocator import CpuAllocator

# The most bytes that a program may move, as a multiple of the minimum.
MOST_TRAFFIC = {"graupel": 2.0, "implicit_solver": 1.65, "rho_theta_vn": 1.25}
MOST_KERNELS = {"graupel": 4, "implicit_solver": 6, "rho_theta_vn": 5}
ERROR_OF_ESTIMATE = 0.1


@dataclasses.dataclass(frozen=True)
class Figures:
    kernels: int
    counted: int
    estimated: int
    minimum: int


def measure(name: str, cells: int, levels: int, realistic_masks: bool) -> Figures:
    backend = dataclasses.replace(stencild.gt4py.gpu, allocator=CpuAllocator("horizontal"))
    program = cases.load(name)
    case = cases.Case(program, cells, levels, backend, realistic_masks)
    compiled = case.compile(program, backend)
    tables = [table.ndarray for table in case.offset_provider.values()]
    counted = stand_ins.count_bytes(lambda: case.run(compiled), [*case.arrays.values(), *tables])
    report = case.explain(compiled)
    return Figures(
        len(report["kernels"]),
        counted,
        report["moved"]["total_bytes"],
        report["minimum"]["total_bytes"],
    )


def targets(name: str, row: Figures) -> Iterator[tuple[bool, str, str]]:
    ratio, most = round(row.counted / row.minimum, 2), MOST_TRAFFIC.get(name, 1.0)
    yield ratio <= most, f"{name} moves at most {most:.2f} times the minimum", f"{ratio:.2f}"
    kernels = MOST_KERNELS.get(name, 1)
    yield row.kernels <= kernels, f"{name} has at most {kernels} kernels", f"{row.kernels}"
    error = row.estimated / row.counted - 1
    target = f"the estimate for {name} is within {ERROR_OF_ESTIMATE:.0%}"
    yield abs(error) <= ERROR_OF_ESTIMATE, target, f"{error:+.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu_traffic", description=__doc__)
    names = list(programs.PROGRAMS)
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--cells", type=positive, default=1568)
    parser.add_argument("--levels", type=positive, default=80)
    parser.add_argument("--realistic-masks", action="store_true", help="and judge no targets")
    args = parser.parse_args()
    stand_ins.use()

    verdicts: list[str] = []
    with private_daemon():
        print(f"{'':<22}{'kernels':>8}{'counted MB':>12}{'over minimum':>14}{'estimate':>10}")
        for name in args.programs:
            row = measure(name, args.cells, args.levels, args.realistic_masks)
            print(
                f"  {name:<20}{row.kernels:>8}{row.counted / 1e6:>12.2f}"
                f"{row.counted / row.minimum:>14.2f}{row.estimated / row.minimum:>10.2f}",
                flush=True,
            )
            verdicts += (verdict(*each) for each in targets(name, row))
    if not args.realistic_masks:
        print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
