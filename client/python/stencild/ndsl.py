"""Makes stencild's Cartesian backends available to NDSL. Import this before GT4Py.

With NDSL 2025, the backend is then "stencild:cpu" or "stencild:gpu". Later versions have a closed
list of backends, to which this adds "st:stencild:cpu:KJI" and "st:stencild:gpu:KJI".
"""

import importlib
import sys

# NDSL sets GT4Py's precision through the environment, so it insists on being imported first.
importlib.import_module("ndsl")
importlib.import_module("stencild.cartesian")

if _backends := sys.modules.get("ndsl.config.backend"):
    for _device in ("cpu", "gpu"):
        _backends._NDSL_TO_GT4PY_BACKEND_NAMING[f"st:stencild:{_device}:KJI"] = (
            f"stencild:{_device}"
        )
    # An enum cannot gain a member, but a member can have another value. NDSL only asks whether the
    # framework is DaCe.
    _backends.BackendFramework._value2member_map_["stencild"] = _backends.BackendFramework.GRIDTOOLS
