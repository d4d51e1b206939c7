"""Explanations of stencils and of GT4Py's programs."""

import dataclasses
import functools
import inspect

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import float64, neighbor_sum

import stencild
from mesh import V2E, I, K, OnEdges, OnVertices, Plane, V2EDim, Vertex, edges, field, tables
from stencild.gt4py import cpu, explain, make_backend

SCALE = "horizontal I; vertical K; stencil scale(x: f64[I, K], y: f32[I, K]) { y = f32(2 * x); }"


def plane():
    return field([I, K], np.ones((4, 5)))


def line_of(operator, text):
    lines, first = inspect.getsourcelines(operator.definition)
    return first + next(i for i, line in enumerate(lines) if text in line)


@gtx.scan_operator(axis=K, forward=True, init=0.0)
def running_sum(total: float64, x: float64) -> float64:
    return total + x


@gtx.field_operator
def accumulate(x: Plane, y: Plane, sums: bool) -> Plane:
    return running_sum(x) * y if sums else y + 1.0


@gtx.program
def step(x: Plane, y: Plane, sums: bool, out: Plane):
    accumulate(x, y, sums, out=out)


def test_a_stencil_explains_itself():
    explanation = stencild.compile(SCALE).explain({"I": np.int32(10), "K": 3})
    assert "1 kernel in 1 pass over memory" in str(explanation)
    assert explanation.to_dict()["moved"]["total_bytes"] == 12 * 30
    assert explanation.to_dot().startswith("digraph")
    assert "= argument x: f64" in explanation.after("lower")


def test_says_what_is_wrong_with_a_stage_or_a_size():
    stencil = stencild.compile(SCALE)
    with pytest.raises(stencild.ProgramError, match=r"no stage 'last'; choose from input, .*lower"):
        stencil.explain().after("last")
    with pytest.raises(stencild.ProgramError, match="need a size for I"):
        stencil.explain({"K": 3})
    with pytest.raises(stencild.ProgramError, match=r"not 'K': 2\.5"):
        stencil.explain({"K": 2.5})


def test_points_at_lines_of_python_and_runs_nothing():
    out = plane()
    explanation = explain(step, plane(), plane(), True, out=out)
    facts = explanation.to_dict()
    [temporary] = facts["temporaries"]
    assert (temporary["reason"], temporary["file"]) == ("scan_result", __file__)
    assert line_of(running_sum, "total + x") in facts["kernels"][0]["lines"][__file__]
    assert line_of(accumulate, "* y") in facts["kernels"][1]["lines"][__file__]
    assert facts["minimum"]["total_bytes"] == 3 * 8 * 20
    assert (out.asnumpy() == 1).all()


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: step.with_static_params("sums"),
        lambda: step.with_backend(cpu).compile(offset_provider={}, sums=[False]),
    ],
)
def test_leaves_out_what_a_static_parameter_rules_out(prepare):
    bound = functools.partial(prepare(), sums=False, offset_provider={})
    [kernel] = explain(bound, x=plane(), y=plane(), out=plane()).to_dict()["kernels"]
    assert kernel["reads"] == ["y"]


def test_explains_the_binary_that_a_call_then_uses(compilations):
    @gtx.field_operator(backend=make_backend(stencild.Options(fused_multiply_add=False)))
    def gather(e: OnEdges) -> OnVertices:
        return neighbor_sum(e(V2E), axis=V2EDim) * 1.125

    call = {"e": edges(), "out": field([Vertex], np.zeros(3)), "offset_provider": tables()}
    facts = explain(gather, **call).to_dict()
    assert facts["kernels"][0]["gathers"] == ["V2E"]
    assert facts["sizes"] == {"Edge": 3, "Vertex": 3}
    before = compilations()
    gather(**call)
    assert compilations() == before


@dataclasses.dataclass
class State:
    u: Plane
    v: Plane


def test_finds_the_sizes_inside_a_collection():
    @gtx.field_operator
    def swap(state: State) -> State:
        return State(u=state.v, v=state.u)

    explanation = explain(swap, State(plane(), plane()), out=State(plane(), plane()))
    assert explanation.to_dict()["sizes"] == {"I": 4, "K": 5}


def test_shows_the_one_kernel_that_a_gpu_makes_of_a_scan_and_its_consumer():
    on_gpu = step.with_backend(make_backend(stencild.Options(backend="cuda")))
    explanation = explain(on_gpu, plane(), plane(), True, plane())
    assert [each["kernels"] for each in explanation.to_dict()["passes"]] == [[0]]
    assert "__global__ void" in explanation.after("cuda")
    with pytest.raises(stencild.ProgramError, match=r"cuda, ptx$"):
        explanation.after("assembly")
    assert explanation.after("lower").count("stencild_kernel_0") == 1


def test_refuses_what_is_no_program():
    with pytest.raises(stencild.ProgramError, match="expected a GT4Py program"):
        explain(step.definition)
