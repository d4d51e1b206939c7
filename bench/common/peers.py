"""GT4Py's own backends, gtfn and DaCe, tuned for each program as ICON4Py tunes them."""

import pkgutil
from typing import Any

from gt4py.next.program_processors.runners import dace, gtfn
from icon4py.model.common import model_options

from bench.common import cases
from bench.common.programs import MUPHYS

# The peers' passes recurse deeply, and ICON4Py raises Python's limit to this for them.
RECURSION_LIMIT = 100_000


def make_backend(name: str, program: Any, own_layout: bool = True) -> Any:
    """Return the peer with a name such as gtfn_cpu or dace_gpu.

    With `own_layout`, it may assume that the fields come from its own allocator.
    """
    gpu = name.endswith("_gpu")
    unit_stride = own_layout and not cases.is_cartesian(program)
    if name.startswith("gtfn_"):
        factory: Any = gtfn.GTFNBackendFactory
        return factory(gpu=gpu, otf_workflow__unstructured_horizontal_has_unit_stride=unit_stride)

    options = model_options.get_dace_options(program.__name__)
    if program.__name__ == "graupel_run":
        hooks = pkgutil.resolve_name(f"{MUPHYS}.implementations.graupel_dace_hooks")
        at = pkgutil.resolve_name(f"{dace.__name__}.transformations:GT4PyAutoOptHook")
        options["optimization_args"]["optimization_hooks"] = {
            at.TopLevelDataFlowPre: hooks.remove_self_copy_inside_scan,
            at.TopLevelDataFlowPost: hooks.rename_intermediate_access_nodes,
        }
    return dace.make_dace_backend(
        gpu=gpu, unstructured_horizontal_has_unit_stride=unit_stride, **options
    )
