"""ICON4Py's driver, with stencild among the backends that it knows by name.

python -m stencild.icon4py --icon4py-backend stencild_cpu --grid-file-path ...
"""

from icon4py.model.common import model_backends

from stencild import gt4py


def register() -> None:
    """Add stencild's backends to ICON4Py's table, as `stencild_cpu`, `stencild_gpu` and so on."""
    for backend in (gt4py.cpu, gt4py.gpu, gt4py.sycl, gt4py.reference):
        model_backends.BACKENDS[backend.name] = backend


if __name__ == "__main__":
    register()
    # The driver lists the table in its help text, so it is imported second.
    from icon4py.model.driver.main import app

    app()
