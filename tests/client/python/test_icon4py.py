"""ICON4Py's own programs, unchanged, on the benchmark's mesh."""

import functools

import gt4py.next as gtx
import numpy as np
import pytest
from icon4py.model.common import dimension as dims
from icon4py.model.common import model_backends, model_options

import stencild.icon4py
from bench.common import cases, programs
from stencild.gt4py import cpu, gpu, reference

LEVELS = 11
CHECKED_BY_NUMPY = {"laplacian", "hdiff", "nabla4", "rbf_vertex"}


def prepare(name, allocator=cpu, cells=32):
    program = cases.load(name)
    return program, cases.Case(program, cells, LEVELS, allocator)


def assert_close(actual, expected):
    assert np.isfinite(expected).all()
    assert np.abs(actual - expected).max() <= 1e-12 * np.abs(expected).max()


def nabla4_by_numpy(case):
    a, vertices = case.arrays, case.offset_provider["E2C2V"].asnumpy()
    terms = (
        a["u_vert"][vertices] * a["primal_normal_vert_v1"][..., None]
        + a["v_vert"][vertices] * a["primal_normal_vert_v2"][..., None]
    )
    tangential, normal = (terms[:, s].sum(1) - 2 * a["z_nabla2_e"] for s in ([0, 1], [2, 3]))
    return 4 * (
        normal * a["inv_vert_vert_length"][:, None] ** 2
        + tangential * a["inv_primal_edge_length"][:, None] ** 2
    )


@pytest.mark.parametrize("allocator", [cpu, None], ids=["vertical", "gt4py"])
def test_nabla4(backend, allocator):
    program, case = prepare("nabla4", allocator)
    untouched = case.arrays["z_nabla4_e2"][:, LEVELS].copy()
    case.run(case.compile(program, backend))
    assert_close(case.arrays["z_nabla4_e2"][:, :LEVELS], nabla4_by_numpy(case)[:, :LEVELS])
    assert (case.arrays["z_nabla4_e2"][:, LEVELS] == untouched).all()


def test_nabla4_on_another_grid_needs_no_compilation(compilations):
    counts = []
    for cells in (32, 200):
        program, case = prepare("nabla4", cells=cells)
        case.run(case.compile(program, cpu))
        assert_close(case.arrays["z_nabla4_e2"][:, :LEVELS], nabla4_by_numpy(case)[:, :LEVELS])
        counts.append(compilations())
    assert counts[0] == counts[1]


def test_interpolation_to_vertices_with_pentagons(backend):
    program, case = prepare("rbf_vertex")
    edges = case.offset_provider["V2E"].asnumpy().copy()
    edges[::3, 5] = -1
    case.offset_provider["V2E"] = gtx.as_connectivity(
        dims.V2E.target, dims.EdgeDim, edges, skip_value=-1
    )
    a = case.arrays
    a["ptr_coeff_1"][::3, 5] = np.nan
    case.run(case.compile(program, backend))
    terms = a["p_e_in"][edges] * a["ptr_coeff_1"][..., None]
    assert_close(a["p_u_out"][:, :LEVELS], terms.sum(1, where=edges[..., None] >= 0)[:, :LEVELS])


def test_horizontal_diffusion(backend):
    program, case = prepare("hdiff")
    case.run(case.compile(program, backend))
    f = case.arrays["f"]
    lap = 4 * f - sum(np.roll(f, step, axis) for step in (1, -1) for axis in (0, 1))
    divergence = 0
    for axis in (0, 1):
        flux = np.roll(lap, -1, axis) - lap
        flux[flux * (np.roll(f, -1, axis) - f) > 0] = 0
        divergence = divergence + flux - np.roll(flux, 1, axis)
    inside = np.s_[2:-2, 2:-2, :LEVELS]
    assert_close(case.arrays["out"][inside], (f - case.arrays["coeff"] * divergence)[inside])


@functools.cache
def by_reference(name):
    (program, case), (_, initial) = prepare(name), prepare(name)
    case.run(case.compile(program, reference))
    assert any((array != initial.arrays[key]).any() for key, array in case.arrays.items())
    return case.arrays


def assert_agrees_with_the_reference(name, backend):
    program, case = prepare(name, backend)
    case.run(case.compile(program, backend))
    for key, expected in by_reference(name).items():
        assert_close(case.arrays[key], expected)


@pytest.mark.parametrize(
    "name", [name for name in programs.PROGRAMS if name not in CHECKED_BY_NUMPY]
)
def test_the_larger_programs_agree_with_the_reference(name):
    assert_agrees_with_the_reference(name, cpu)


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_the_gpu_text_of_each_program_agrees_with_the_reference(name, emulated_gpu):
    assert_agrees_with_the_reference(name, emulated_gpu)


def test_the_model_finds_the_backend_by_name(monkeypatch):
    monkeypatch.setattr(model_backends, "BACKENDS", dict(model_backends.BACKENDS))
    stencild.icon4py.register()
    backend = model_options.customize_backend(None, model_backends.BACKENDS["stencild_cpu"])
    assert backend is cpu
    assert model_backends.is_cpu_backend(backend)
    assert model_options.customize_backend(None, model_backends.BACKENDS["stencild_gpu"]) is gpu
