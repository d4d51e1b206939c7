"""Compares random programs in GT4Py's field view with their evaluation in NumPy.

STENCILD_RANDOM_PROGRAMS sets how many, and STENCILD_RANDOM_SEED the seed of the first.
"""

import itertools
import os
import runpy

import gt4py.next as gtx
import numpy as np
import pytest

import stencild
from random_gt4py import arguments, oracle, source
from random_gt4py.generator import generate
from random_gt4py.shrink import shrink
from random_gt4py.tree import HALO, OFFSETS
from stencild.gt4py import cpu, gpu

BACKEND = gpu if os.environ.get("STENCILD_TEST_GPU") else cpu
FIRST = int(os.environ.get("STENCILD_RANDOM_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("STENCILD_RANDOM_PROGRAMS", 60)))


@pytest.fixture
def find_fault(tmp_path):
    """Runs a program, and returns how its results are wrong, or None."""
    numbers = itertools.count()

    def find_fault(program):
        # GT4Py reads an operator's source from its file.
        path = tmp_path / f"program_{next(numbers)}.py"
        path.write_text(source.HEADER + source.to_source(program))
        expected = oracle.evaluate(program)
        try:
            results = run(program, runpy.run_path(str(path)), [data.shape for data, _ in expected])
        except stencild.Error as error:
            return str(error)
        for result, (data, known) in zip(results, expected, strict=True):
            if (result != data)[known].any():
                return f"it gives\n{result}\nand not\n{np.where(known, data, np.nan)}"
        return None

    return find_fault


def run(program, module, shapes):
    def convert(array, type_, first_level):
        if not type_.dimensions:
            return array.flat[0]
        has_axes = type_.location, type_.local, type_.has_levels
        array = array[tuple(slice(None) if has else 0 for has in has_axes)]
        origin = {module["K"]: -first_level} if type_.has_levels else None
        dimensions = [module[name] for name in type_.dimensions]
        return gtx.as_field(dimensions, array, origin=origin, allocator=BACKEND)

    seed, inputs = program.seed, program.inputs()
    provider = {
        name: gtx.as_connectivity(
            module[name].target,
            module[name].source,
            arguments.table(seed, name),
            skip_value=-1 if offset.may_skip else None,
            allocator=BACKEND if BACKEND is gpu else None,
        )
        for name, offset in OFFSETS.items()
    }
    given = [convert(arguments.argument(seed, name, t), t, -HALO) for name, t in inputs.items()]
    outputs = [
        convert(np.full((points, 1, levels), 999, node.type.dtype), node.type, 0)
        for node, (points, levels) in zip(program.outputs, shapes, strict=True)
    ]
    static = [
        name for name, t in inputs.items() if not t.dimensions and arguments.is_static(seed, name)
    ]
    compiled = module["program"].with_backend(BACKEND)
    compiled = compiled.with_compilation_options(static_params=static)
    compiled(*given, *outputs, offset_provider=provider)
    return [out.asnumpy().reshape(shape) for out, shape in zip(outputs, shapes, strict=True)]


@pytest.mark.gpu
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gives_numpys_results(seed, find_fault):
    program = generate(seed)
    if find_fault(program) is not None:
        small = shrink(program, lambda each: find_fault(each) is not None)
        pytest.fail(f"{source.to_source(small)}\n{find_fault(small)}", pytrace=False)


def test_most_results_are_compared_and_every_kind_of_node_occurs():
    programs = [generate(seed) for seed in range(60)]
    assert np.mean([known.mean() for each in programs for _, known in oracle.evaluate(each)]) > 0.7
    kinds = {node.kind for each in programs for node in each.nodes()}
    assert kinds == {*source.FORMS, "input", "binary", "shift"}


def test_a_program_shrinks_to_the_node_that_fails():
    def scans(program):
        return any(node.kind == "scan" for node in program.nodes())

    large = next(p for p in map(generate, itertools.count()) if scans(p) and len(p.nodes()) > 30)
    assert len(shrink(large, scans).nodes()) <= 4
