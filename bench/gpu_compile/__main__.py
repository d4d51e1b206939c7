"""Compile the programs for a GPU, which need not be there, and judge the times and the spills."""

import argparse
import dataclasses
import os
import time
from collections.abc import Iterator
from typing import Any

import stencild
from bench.common import cartesian_programs, cases, programs
from bench.common.flags import positive
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import verdict
from stencild._options import daemon_for

SECONDS = 3
GRAUPEL_SECONDS = 10


@dataclasses.dataclass(frozen=True)
class Figures:
    seconds: float
    kernels: int
    # The registers and the spilled bytes per thread, each of the kernel that needs the most.
    registers: int
    spill_bytes: int


def measure(program: Any, levels: int, options: stencild.Options) -> Figures:
    case = cases.Case(program, cells=32, levels=levels, allocator=None)
    daemon = daemon_for(options)
    start = time.perf_counter()
    receipt = daemon.compile(case.lower(program).program, options)
    seconds = time.perf_counter() - start
    kernels = daemon.kernels(receipt)
    return Figures(
        seconds,
        len(kernels),
        max(kernel.registers for kernel in kernels),
        max(kernel.spill_bytes for kernel in kernels),
    )


def targets(name: str, figures: Figures) -> Iterator[str]:
    limit = GRAUPEL_SECONDS if name == "graupel" else SECONDS
    target = f"{name} compiles for a GPU in under {limit} s"
    yield verdict(figures.seconds < limit, target, f"{figures.seconds:.2f} s")
    target = f"{name} spills no registers"
    yield verdict(figures.spill_bytes == 0, target, f"{figures.spill_bytes} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu_compile", description=__doc__)
    names = list(programs.PROGRAMS)
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--levels", type=positive, default=80)
    args = parser.parse_args()
    options = stencild.Options(backend="cuda", target=args.target)
    # If a CUDA driver is installed, NVRTC has a cache of its own, which would hide the compile
    # time.
    os.environ["CUDA_CACHE_DISABLE"] = "1"

    verdicts: list[str] = []
    with private_daemon():
        measure(cartesian_programs.warm_up, args.levels, options)
        print(f"{args.target:<22}{'cold s':>9}{'kernels':>9}{'registers':>11}{'spilled bytes':>15}")
        for name in args.programs:
            row = measure(cases.load(name), args.levels, options)
            print(
                f"  {name:<20}{row.seconds:>9.2f}{row.kernels:>9}{row.registers:>11}"
                f"{row.spill_bytes:>15}",
                flush=True,
            )
            verdicts += targets(name, row)
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except stencild.Error as error:
        raise SystemExit(f"cannot compile for a GPU: {error}") from None
