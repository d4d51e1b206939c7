"""ICON4Py's driver, with stencild among the backends that it knows by name.

python -m stencild.icon4py --icon4py-backend stencild_cpu --grid-file-path ...
"""

import gc

from stencild import gt4py

# Starting the model creates millions of objects that stay alive. At Python's default of a few
# hundred allocations between collections, the collector searches them again and again.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def register() -> None:
    """Add stencild's backends to ICON4Py's table, as `stencild_cpu`, `stencild_gpu` and so on."""
    # Importing ICON4Py defines operators, which must not happen before `remember_programs`.
    from icon4py.model.common import model_backends

    for backend in (gt4py.cpu, gt4py.gpu, gt4py.sycl, gt4py.reference):
        model_backends.BACKENDS[backend.name] = backend


def _shorten_the_start() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gt4py.remember_programs()


if __name__ == "__main__":
    _shorten_the_start()
    register()
    # The driver lists the table in its help text, so it is imported second.
    from icon4py.model.driver.main import app

    app()
