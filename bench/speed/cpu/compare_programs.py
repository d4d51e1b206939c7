"""Measures each program's run time and cold time on stencild, gtfn and DaCe.

The cold time is the time to a first result with an empty compilation cache. The memory bandwidth is
measured alongside, as a bound for the memory-bound programs. Those also run in single precision,
and the programs of a mesh also run on an icosahedral one.
"""

import argparse
import contextlib
import itertools
import pathlib

from bench.common import programs
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import relative_error
from bench.speed import peer_cache
from bench.speed.contender import OURS, OURS_HORIZONTAL, OURS_SINGLE, Contender
from bench.speed.cpu import memory_traffic, report, stream_triad
from bench.speed.cpu.rows import Row
from bench.speed.findings import Findings
from bench.speed.turns import Process, Turn, new_process, take_turns


def measure(args: argparse.Namespace) -> Findings:
    # A peer's default layout is measured first and gives the cold time, because its other layout
    # may reuse that build.
    peers = [Contender(peer, layout) for peer in args.peers for layout in ("default", "vertical")]
    rows, icosahedral_rows = {}, {}
    with private_daemon() as scratch, contextlib.ExitStack() as stack:
        everyone = (OURS, OURS_HORIZONTAL, OURS_SINGLE, *peers)
        processes = {each: _enter(stack, scratch, each) for each in everyone}
        triad_process = stack.enter_context(new_process(scratch))
        for contender, process in processes.items():
            process.submit(contender.warm_up).result()
        triad_process.submit(stream_triad.turn).result()

        for program in args.programs:
            alone = program in programs.EXCLUDED_FROM_MEANS and not args.peers_on_all
            entered = {each: p for each, p in processes.items() if not (alone and each.is_peer)}
            if program in programs.COMPUTE_BOUND:
                del entered[OURS_SINGLE]
            rows[program] = _measure_program(program, entered, triad_process, args)
            print(report.progress(program, rows[program]), flush=True)
            if program in programs.ON_MESH:
                del entered[OURS_SINGLE]
                icosahedral_rows[program] = _measure_program(
                    program, entered, triad_process, args, icosahedral=True
                )
    return report.findings(rows, icosahedral_rows)


def _enter(stack: contextlib.ExitStack, scratch: pathlib.Path, contender: Contender) -> Process:
    return stack.enter_context(new_process(scratch, contender.environment()))


def _measure_program(
    program: str,
    processes: dict[Contender, Process],
    triad_process: Process,
    args: argparse.Namespace,
    icosahedral: bool = False,
) -> Row:
    size = args.cells, args.levels
    for prepared in [
        p.submit(each.prepare, program, *size, icosahedral) for each, p in processes.items()
    ]:
        prepared.result()

    cold, outputs = {}, {}
    for contender, process in processes.items():
        first = process.submit(contender.start).result()
        if contender.single:
            continue
        outputs[contender] = first.outputs
        if contender == OURS:
            cold[contender] = peer_cache.Cold(first.seconds)
        elif contender.layout == "default":
            work = f"{program}-{args.cells}x{args.levels}"
            cold[contender] = peer_cache.cold_seconds(contender.backend, work, first.seconds)

    errors = {
        pair: relative_error(*(outputs[each] for each in pair))
        for pair in itertools.combinations(outputs, 2)
    }
    turns: dict[Contender | None, tuple[Process, Turn]] = {None: (triad_process, stream_triad.turn)}
    turns.update({contender: (process, contender.turn) for contender, process in processes.items()})
    seconds = take_turns(turns, args.rounds)
    return Row(
        cold=cold,
        run_seconds={contender: seconds[contender] for contender in processes},
        triad_rates=[stream_triad.COUNTED_BYTES / each for each in seconds[None]],
        minimum_bytes=triad_process.submit(memory_traffic.minimum_bytes, program, *size).result(),
        error=max(error for (one, _), error in errors.items() if not one.is_peer),
        peers_error=max((error for (one, _), error in errors.items() if one.is_peer), default=0),
    )
