"""Every program in ICON4Py's model compiles, for the backend that $BACKEND names."""

import dataclasses
import importlib
import os
import pathlib
import types

import gt4py.next as gtx
import icon4py.model
import pytest
from gt4py.next.ffront.decorator import Program
from icon4py.model.common.grid import simple

from stencild import Options
from stencild.gt4py import cpu, make_backend

SCALAR_OUTPUTS = {"fall_speed_scalar", "T_from_internal_energy_scalar"}
CANNOT_LOWER = pytest.mark.xfail(
    reason="GT4Py's front end cannot lower an output that is a scalar",
    raises=AssertionError,
    strict=True,
)


def module_names():
    for root in map(pathlib.Path, icon4py.model.__path__):
        for file in root.rglob("*.py"):
            if "@gtx.program" in file.read_text():
                yield ".".join(["icon4py.model", *file.relative_to(root).with_suffix("").parts])


def programs():
    for name in sorted(set(module_names())):
        for value in vars(importlib.import_module(name)).values():
            if isinstance(value, Program) and value.definition.__module__ == name:
                marks = [CANNOT_LOWER] if value.__name__ in SCALAR_OUTPUTS else []
                id_ = f"{name.rpartition('.')[2]}.{value.__name__}"
                yield pytest.param(value, id=id_, marks=marks)


@pytest.fixture(scope="module")
def offset_provider():
    return simple.simple_grid().connectivities


def without_loading(target):
    """Return a CUDA backend that compiles but loads nothing, so that it needs no GPU."""
    backend = make_backend(Options(backend="cuda", target=target))

    def compile_only(inp):
        backend.executor(inp)
        return types.SimpleNamespace(load=lambda: None)

    return pytest.param(dataclasses.replace(backend, executor=compile_only), id=target)


BACKENDS = {
    "cpu": [pytest.param(cpu, id="cpu")],
    "cuda": [without_loading("sm_80"), without_loading("sm_90")],
}


@pytest.mark.parametrize("backend", BACKENDS[os.environ.get("BACKEND", "cpu")])
@pytest.mark.parametrize("program", list(programs()))
def test_compiles(program, backend, offset_provider):
    compiled = program.with_backend(backend).compile(offset_provider=offset_provider)
    gtx.wait_for_compilation()
    assert len(compiled._compiled_programs.compiled_programs) == 1
