"""A pytest plugin that runs GT4Py's own integration tests on stencild, and on nothing else."""

import dataclasses
import pkgutil

import pytest

from expected_failures import EXPECTED_FAILURES


@dataclasses.dataclass(frozen=True)
class BackendId:
    """Names a backend in the form that GT4Py's fixtures expect as their parameter."""

    name: str

    def load(self):
        return pkgutil.resolve_name(self.name)


def pytest_addoption(parser):
    parser.addoption("--stencild-backend", default="stencild.gt4py:cpu", help="as module:name")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    backend = BackendId(metafunc.config.getoption("--stencild-backend"))
    parameters = {
        "exec_alloc_descriptor": backend,
        "program_processor": (backend, True),
        "program_processor_no_transforms": (backend, True),
    }
    for fixture, parameter in parameters.items():
        # A fixture without parameters is one that a test module has bound to its own backend.
        definitions = metafunc._arg2fixturedefs.get(fixture)
        if definitions and definitions[-1].params:
            # This mark replaces the fixture's own list of backends.
            mark = pytest.mark.parametrize(fixture, [parameter], indirect=True, ids=["stencild"])
            metafunc.definition.add_marker(mark)


def runs_on_stencild(item):
    return hasattr(item, "callspec") and "stencild" in item.callspec.id.split("-")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not runs_on_stencild(item)])
    items[:] = filter(runs_on_stencild, items)
    for item in items:
        for failure in EXPECTED_FAILURES:
            if f"{item.path.stem}::{item.originalname}" in failure.tests:
                mark = pytest.mark.xfail(reason=failure.feature, raises=failure.raises, strict=True)
                item.add_marker(mark)
