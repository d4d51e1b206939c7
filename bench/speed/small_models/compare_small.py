"""Times each pair of contenders in turns, on one thread."""

import argparse
import functools
from collections.abc import Callable
from statistics import median

import numpy as np

import stencild
from bench.common.paths import REPOSITORY
from bench.common.private_daemon import private_daemon
from bench.speed.findings import Findings, Target, table, times
from bench.speed.small_models import numpy_water
from bench.speed.turns import new_process, take_turn

SIDES = (64, 128, 256, 512, 1024)
LEAST_SPEED_UP = 20

# The sizes along I, J and K, and the order of the arrays in memory.
GRIDS = (
    ((128, 128), "C"),
    ((2048, 2048), "C"),
    ((128, 128, 80), "C"),
    ((128, 128, 80), "F"),
)
MOST_SLOWDOWN = 1.3

type Pairs = dict[str, list[float]]


def measure(args: argparse.Namespace) -> Findings:
    with private_daemon() as scratch, new_process(scratch, {"OMP_NUM_THREADS": "1"}) as process:
        water, periodic = process.submit(_time_all, args.rounds).result()
    least = min(second / first for first, second in water.values())
    most = max(second / first for first, second in periodic.values())
    targets = [
        Target(
            least >= LEAST_SPEED_UP,
            f"a shallow-water step is {times(LEAST_SPEED_UP)} as fast as NumPy's",
            f"at least {times(least)}",
        ),
        Target(
            most <= MOST_SLOWDOWN,
            f"a periodic Laplacian takes at most {times(MOST_SLOWDOWN)} the time with a halo",
            f"at most {times(most)}",
        ),
    ]
    tables = [
        table(["Grid", "stencild, ms", "NumPy, ms", "Speed-up"], _rows(water)),
        table(["Grid", "With a halo, ms", "Periodic, ms", "Ratio"], _rows(periodic)),
    ]
    return Findings({"water": water, "periodic": periodic}, tables, targets)


def _rows(seconds: Pairs) -> list[list[str]]:
    return [
        [name, f"{1e3 * first:.3g}", f"{1e3 * second:.3g}", times(second / first)]
        for name, (first, second) in seconds.items()
    ]


def _time_all(rounds: int) -> tuple[Pairs, Pairs]:
    def name(*sizes: int) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(map(str, sizes))

    water = {name(side, side): _in_turns(_water(side), rounds) for side in SIDES}
    periodic = {
        f"{name(*shape)}, {order} order": _in_turns(_laplacians(shape, order), rounds)
        for shape, order in GRIDS
    }
    return water, periodic


def _in_turns(calls: list[Callable[[], None]], rounds: int) -> list[float]:
    turns = [[min(take_turn(call)) for call in calls] for _ in range(rounds)]
    return [median(each) for each in zip(*turns, strict=True)]


def _water(side: int) -> list[Callable[[], None]]:
    stencil = stencild.compile_file(REPOSITORY / "examples/shallow_water.stencil")
    ours, theirs = numpy_water.bump(side, side), numpy_water.bump(side, side)
    calls: list[Callable[[], None]] = [
        functools.partial(stencil, numpy_water.DX, numpy_water.F, *vars(ours).values()),
        functools.partial(numpy_water.step, theirs),
    ]
    for call in calls:
        call()
    np.testing.assert_allclose(ours.h, theirs.h, rtol=1e-12)
    return calls


def _laplacians(shape: tuple[int, ...], order: str) -> list[Callable[[], None]]:
    """The same program on an input with a halo, and on periodic dimensions."""
    names = ", ".join("IJK"[: len(shape)])
    program = f"""I, J; vertical K;
        stencil laplacian(u: f64[{names}], out: f64[{names}]) {{
          out = u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1] - 4 * u;
        }}"""
    arrange = np.asfortranarray if order == "F" else np.ascontiguousarray
    u = arrange(np.random.default_rng(0).random(shape))
    halo = [1, 1, 0][: len(shape)]
    padded = arrange(np.pad(u, [(width, width) for width in halo], mode="wrap"))
    inputs = {"horizontal": stencild.Field(padded, start=[-w for w in halo]), "periodic": u}
    # Both write the same array, because its place in memory affects the time.
    out = np.empty_like(u)
    calls: list[Callable[[], None]] = [
        functools.partial(stencild.compile(f"{kind} {program}"), inputs[kind], out)
        for kind in inputs
    ]
    results = []
    for call in calls:
        out.fill(0)
        call()
        results.append(out.copy())
    np.testing.assert_array_equal(results[0], results[1])
    return calls
