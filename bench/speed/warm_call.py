"""The part `call`: the overhead of a call from Python, on a domain too small to take any time."""

import argparse
import contextlib
import functools
from statistics import median

from bench.common import cases
from bench.common.private_daemon import private_daemon
from bench.common.verdicts import MAX_ERROR, relative_error
from bench.speed.contender import OURS, Contender
from bench.speed.findings import Findings, Target, paragraph, rounded, table
from bench.speed.turns import new_process, take_turns

DACE = Contender("dace_cpu", "default")
# These programs have 9 and 48 parameters.
PROGRAMS = ("rbf_vertex", "rho_theta_vn")
CELLS = 18
LEVELS = 8
CALLS_PER_BURST = 100


def measure(args: argparse.Namespace) -> Findings:
    contenders = [OURS, DACE] if DACE.backend in args.peers else [OURS]
    figures, rows, targets, right = {}, [], [], True
    with private_daemon() as scratch, contextlib.ExitStack() as stack:
        processes = {
            each: stack.enter_context(new_process(scratch, each.environment()))
            for each in contenders
        }
        for each, process in processes.items():
            process.submit(each.warm_up).result()
        for program in (name for name in PROGRAMS if name in args.programs):
            outputs = []
            for each, process in processes.items():
                process.submit(each.prepare, program, CELLS, LEVELS).result()
                outputs.append(process.submit(each.start).result().outputs)
            right &= relative_error(outputs[0], outputs[-1]) <= MAX_ERROR

            turns = {
                str(each): (process, functools.partial(each.burst, CALLS_PER_BURST))
                for each, process in processes.items()
            }
            figures[program] = seconds = take_turns(turns, 4 * args.rounds)
            micros = [1e6 * median(each) for each in seconds.values()]
            count = processes[OURS].submit(_count_parameters, program).result()
            rows.append([f"`{program}`", str(count), *map(rounded, micros)])
            if DACE in contenders:
                ours, theirs = micros
                goal = f"a warm call with {count} parameters no slower than DaCe's"
                figure = f"{rounded(ours)} against {rounded(theirs)} µs"
                targets.append(Target(ours <= theirs, goal, figure))

    note = paragraph(
        f"On {CELLS} cells and {LEVELS} levels, through GT4Py, whose dispatch is included. Medians "
        f"of bursts of {CALLS_PER_BURST} calls."
    )
    heading = ["Warm call, µs", "Parameters", *map(str, contenders)]
    return Findings(figures, [table(heading, rows), note], targets, right)


def _count_parameters(program: str) -> int:
    return len(cases.load(program).past_stage.past_node.params)
