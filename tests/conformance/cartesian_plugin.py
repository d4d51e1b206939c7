"""A pytest plugin that runs GT4Py's Cartesian integration tests on stencild, and on nothing else.

Most tests take every backend in GT4Py's registry. The tests of newer features name the backends
that have them, and `debug` has them all, so stencild takes its place there.
"""

import inspect

import pytest
from gt4py.cartesian import backend
from gt4py.storage.cartesian import layout_registry

from stencild.cartesian import _backend


@backend.register
class Emulated(_backend.Gpu):
    """The GPU backend with NumPy arrays, which the stand-in driver treats as managed memory."""

    name = "stencild:emulated"
    storage_info = _backend.Gpu.storage_info | {"device": "cpu"}


def pytest_addoption(parser):
    parser.addoption("--stencild-backend", default="stencild:cpu")


def pytest_configure(config):
    for name in list(backend.REGISTRY):
        if name.startswith("stencild:") and name != config.getoption("--stencild-backend"):
            del backend.REGISTRY[name]


def names_only_debug(item):
    if not hasattr(item, "callspec"):
        return '"debug"' in inspect.getsource(item.function)
    siblings = [each for each in item.session.items if each.function is item.function]
    return item.callspec.params.get("backend") == "debug" and not any(map(names_stencild, siblings))


def names_stencild(item):
    return "stencild" in item.name


def pytest_collection_modifyitems(session, config, items):
    session.items = items
    chosen = [item for item in items if names_stencild(item) or names_only_debug(item)]
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = chosen


@pytest.fixture(autouse=True)
def stencild_as_debug(request, monkeypatch):
    if not names_stencild(request.node):
        ours = backend.from_name(request.config.getoption("--stencild-backend"))
        monkeypatch.setitem(backend.REGISTRY, "debug", ours)
        monkeypatch.setitem(layout_registry.REGISTRY, "debug", ours.storage_info)
