"""The list of the programs that the benchmarks measure, each located as "module:name"."""

_CARTESIAN = "bench.common.cartesian_programs"
_DIFFUSION = "icon4py.model.atmosphere.diffusion.stencils"
_DYCORE = "icon4py.model.atmosphere.dycore.stencils"
_INTERPOLATION = "icon4py.model.common.interpolation.stencils"
MUPHYS = "icon4py.model.atmosphere.subgrid_scale_physics.muphys"


def _own_module(package: str, name: str) -> str:
    return f"{package}.{name}:{name}"


PROGRAMS = {
    "laplacian": f"{_CARTESIAN}:laplacian",
    "hdiff": f"{_CARTESIAN}:hdiff",
    "nabla4": _own_module(_DIFFUSION, "calculate_nabla4"),
    "rbf_vertex": _own_module(_INTERPOLATION, "mo_intp_rbf_rbf_vec_interpol_vertex"),
    "diffusion_vn": _own_module(_DIFFUSION, "apply_diffusion_to_vn"),
    "diffusion_theta": _own_module(_DIFFUSION, "apply_diffusion_to_theta_and_exner"),
    "hydro_corr": _own_module(_DYCORE, "compute_hydrostatic_correction_term"),
    "rho_theta_vn": f"{_DYCORE}.compute_edge_diagnostics_for_dycore_and_update_vn"
    ":compute_rho_theta_pgrad_and_update_vn",
    "implicit_solver": f"{_DYCORE}.vertically_implicit_dycore_solver"
    ":vertically_implicit_solver_at_predictor_step",
    "satad": f"{MUPHYS}.core.saturation_adjustment:saturation_adjustment",
    "graupel": f"{MUPHYS}.implementations.graupel:graupel_run",
}

# These programs read through neighbour tables.
ON_MESH = PROGRAMS.keys() - {"laplacian", "hdiff", "satad", "graupel"}

# These programs are reported, but count towards no mean. gtfn and DaCe compile them only with
# --peers-on-all.
EXCLUDED_FROM_MEANS = {"graupel"}

# Arithmetic limits the speed of these programs, on a CPU and on a GPU. Memory bandwidth limits that
# of the others.
COMPUTE_BOUND = {"satad", "graupel"}
COMPUTE_BOUND_ON_GPU = {"satad"}
