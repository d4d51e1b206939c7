"""Compiles one program for stencild and its peers, checks the results, and times each."""

import argparse
import dataclasses
from typing import Any

import cupy
import numpy as np

import stencild.gt4py
from bench.common import cases, peers, programs
from bench.common.verdicts import Outputs, relative_error
from bench.gpu_run.report import OURS, Row
from bench.gpu_run.timing import median_seconds

# The reference backend computes this many cells. They fill several work groups, the last in part.
CHECKED_CELLS = 300
# It would take minutes for that many columns of physics.
CHECKED_CELLS_OF_PHYSICS = 50


@dataclasses.dataclass
class Entry:
    """A program that one backend is compiling, with its arguments."""

    case: cases.Case
    compiled: Any


def start_compiling(name: str, args: argparse.Namespace) -> dict[str, Entry]:
    """Hand the program to GT4Py's build pool, once for each backend."""
    program = cases.load(name)
    backends = {OURS: stencild.gt4py.gpu}
    if args.peers_on_all or name not in programs.EXCLUDED_FROM_MEANS:
        backends |= {peer: peers.make_backend(peer, program) for peer in args.peers}
    entries = {}
    for who, backend in backends.items():
        case = cases.Case(program, args.cells, args.levels, backend, args.realistic_masks, cupy)
        entries[who] = Entry(case, case.compile(program, backend))
    return entries


def measure(name: str, entries: dict[str, Entry], args: argparse.Namespace) -> Row:
    """Time each entry. This empties `entries`, so that only one's fields are alive at a time."""
    seconds, outputs = {}, {}
    minimum = entries[OURS].case.explain(entries[OURS].compiled)["minimum"]["total_bytes"]
    for who in list(entries):
        seconds[who], outputs[who] = _time(entries.pop(who), args.calls)
        # CuPy's pool would keep memory that the next backend may need for its temporaries.
        cupy.get_default_memory_pool().free_all_blocks()
    ours = outputs.pop(OURS)
    errors = {who: relative_error(ours, theirs) for who, theirs in outputs.items()}
    return Row(seconds, minimum, _error_against_reference(name, args), errors)


def _time(entry: Entry, calls: int) -> tuple[float, Outputs]:
    """Return the seconds of a call, and the arrays that it changes."""
    arrays = entry.case.arrays
    initial = _run_once(entry)

    def restore() -> None:
        for key, array in initial.items():
            arrays[key][...] = array

    seconds = median_seconds(lambda: entry.case.run(entry.compiled), calls, restore)
    return seconds, {key: arrays[key] for key in initial}


def _run_once(entry: Entry) -> Outputs:
    """Call the program, and return the former contents of the arrays that it changed."""
    arrays = entry.case.arrays
    before = {key: array.copy(order="K") for key, array in arrays.items()}
    entry.case.run(entry.compiled)
    return {key: old for key, old in before.items() if not np.array_equal(arrays[key], old)}


def _error_against_reference(name: str, args: argparse.Namespace) -> float:
    program = cases.load(name)
    cells = CHECKED_CELLS_OF_PHYSICS if name in programs.COMPUTE_BOUND else CHECKED_CELLS
    outputs = []
    for backend in (stencild.gt4py.gpu, stencild.gt4py.reference):
        case = cases.Case(program, cells, args.levels, backend, args.realistic_masks)
        changed = _run_once(Entry(case, case.compile(program, backend)))
        outputs.append({key: case.fields[key].asnumpy() for key in changed})
    return relative_error(*outputs)
