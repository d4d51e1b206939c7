"""Compares random GTScript stencils with their evaluation in NumPy.

STENCILD_RANDOM_PROGRAMS sets how many, and STENCILD_RANDOM_SEED the seed of the first.
"""

import itertools
import os
import runpy

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.backend import module_generator
from gt4py.cartesian.definitions import GTSyntaxError
from gt4py.cartesian.stencil_builder import StencilBuilder

import stencild.cartesian
from random_gtscript import oracle, tree
from random_gtscript.generator import generate

FIRST = int(os.environ.get("STENCILD_RANDOM_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("STENCILD_RANDOM_PROGRAMS", 30)))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


class RefusedError(Exception):
    """GTScript does not allow the stencil, or stencild says that it does not support it."""


@pytest.fixture
def define(tmp_path):
    numbers = itertools.count()

    def define(computations):
        # GT4Py reads a stencil's source from its file.
        path = tmp_path / f"stencil_{next(numbers)}.py"
        path.write_text(tree.HEADER + tree.to_source(computations))
        return runpy.run_path(str(path))["stencil"]

    return define


def make_arguments(seed):
    dice = np.random.default_rng(seed)
    domain = (int(dice.integers(3, 12)), int(dice.integers(3, 6)), int(dice.integers(3, 7)))
    order = dice.choice(["F", "F", "C"])
    arguments = {"c": dice.normal(), "m": np.int32(dice.integers(0, 3))}
    for name, (dtype, _, _) in (tree.INPUTS | tree.OUTPUTS).items():
        shape = oracle.shape_of(name, domain)
        low, high = {"n": (-1, 2), "top": (0, domain[2] + 1)}.get(name, (-30, 30))
        numbers = dice.integers(low, high, shape) / (1 if np.dtype(dtype).kind == "i" else 7)
        arguments[name] = numbers.astype(dtype, order=order)
    if dice.random() < 0.15:
        arguments[dice.choice(["a", "y"])] = arguments["x"]
    return domain, arguments


def find_fault(definition, computations, seed, backend):
    domain, expected = make_arguments(seed)
    oracle.Oracle(expected, domain).run(computations)
    _, actual = make_arguments(seed)
    try:
        stencil = gtscript.stencil(backend, definition, fused_multiply_add=False)
        reach = [max(pair) for f in stencil.field_info.values() for pair in f.boundary[:2]]
        if max(reach) > oracle.HALO["I"]:
            raise RefusedError
        stencil(**actual, domain=domain, origin=tuple(oracle.HALO.values()))
    except (ValueError, TypeError, GTSyntaxError) as error:
        reasons = ["is not supported", "Illegal write", "offset in k to temp", "too small. Seq"]
        reasons += ["with an offset in a horizontal region"]
        if any(reason in str(error) for reason in reasons):
            raise RefusedError from error
        if not isinstance(error, stencild.Error):
            raise
        return str(error)
    wrong = [name for name in tree.OUTPUTS if not np.array_equal(actual[name], expected[name])]
    return f"{wrong} differ" if wrong else None


def without_a_statement(body):
    for index, statement in enumerate(body):
        before, after = body[:index], body[index + 1 :]
        is_needed = statement[0] == "assign" and statement[1][1] in tree.COUNTERS | tree.LOCAL
        if len(body) > 1 and not is_needed:
            yield before + after
        for position, part in enumerate(statement):
            for smaller in without_a_statement(part) if isinstance(part, list) else ():
                yield [
                    *before,
                    (*statement[:position], smaller, *statement[position + 1 :]),
                    *after,
                ]


def test_random_stencils_agree_with_numpy(define, compiled_cartesian):
    def fault_of(computations, seed):
        return find_fault(define(computations), computations, seed, compiled_cartesian)

    def fails(computations, seed):
        try:
            return fault_of(computations, seed)
        except RefusedError:
            return None

    compared = 0
    for seed in SEEDS:
        computations = generate(seed)
        try:
            fault = fault_of(computations, seed)
        except RefusedError:
            continue
        compared += 1
        while fault:
            smaller = next((c for c in without_a_statement(computations) if fails(c, seed)), None)
            source = "\n".join(tree.lines(computations))
            assert smaller, f"seed {seed}: {fault_of(computations, seed)}\n{source}"
            computations = smaller
    print(f"{compared} of {len(SEEDS)} stencils were compared")
    assert compared >= 0.7 * len(SEEDS)


def test_the_facts_about_arguments_are_those_that_gt4py_finds(define):
    compared = 0
    for seed in SEEDS:
        computations = generate(seed)
        # In a sweep, GT4Py overlooks some extents.
        if any(c[1] != "PARALLEL" for c in computations):
            continue
        definition = define(computations)
        try:
            theirs = module_generator.make_args_data_from_gtir(
                StencilBuilder(definition).gtir_pipeline
            )
        except (ValueError, TypeError, GTSyntaxError):
            continue
        ours = gtscript.stencil("stencild:reference", definition)
        assert ours.field_info == theirs.field_info, seed
        assert ours.parameter_info == theirs.parameter_info, seed
        assert ours.domain_info == theirs.domain_info, seed
        compared += 1
    assert compared > 0
