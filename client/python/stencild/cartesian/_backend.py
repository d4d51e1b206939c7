"""The backends that gt4py.cartesian knows by name."""

import inspect
import warnings
from time import perf_counter
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.cartesian.utils import meta
from gt4py.storage.cartesian import layout

from stencild import _records
from stencild._options import Options, connect_ahead
from stencild.cartesian import _tree as tree
from stencild.cartesian._calls import Caller
from stencild.cartesian._fingerprint import fingerprint
from stencild.cartesian._stencil_object import make_class
from stencild.cartesian._translate import translate

# These go to `stencild.Options`.
_OWN_OPTIONS = (
    "target",
    "fused_multiply_add",
    "check_reads",
    "check_finite",
    "work_group",
    "simd_width",
    "tune_seconds",
    "tuning",
    "address",
)
# NDSL passes these for any backend. stencild runs none of the passes that the last one names.
_OTHER_OPTIONS = ("device_sync", "oir_pipeline")


def _storage(device: Any, ranks: tuple[int, int, int]) -> layout.LayoutInfo:
    """The axis with the highest of `ranks` is contiguous."""
    layout_map = layout.layout_maker_factory(ranks)
    return layout.LayoutInfo(
        alignment=32 if device == "gpu" else 8,
        device=device,
        layout_map=layout_map,
        is_optimal_layout=layout.layout_checker_factory(layout_map),
    )


def _locate(definition: Any) -> tuple[str, int, int]:
    """Return the file, line and column of the `def`, from which GT4Py counts its locations."""
    lines = meta.get_source(definition).splitlines()
    skipped = next(n for n, line in enumerate(lines) if line.lstrip().startswith("def "))
    line = definition.__code__.co_firstlineno + skipped
    return inspect.getfile(definition), line, lines[skipped].index("def ") + 1


class CartesianBackend(backend.Backend):
    """Parses and checks a stencil when it is defined. It is compiled when it is first called."""

    options: ClassVar = {name: {"versioning": False} for name in _OWN_OPTIONS + _OTHER_OPTIONS}
    languages: ClassVar = {"computation": "stencild", "bindings": ["python"]}
    # The name of the backend in `stencild.Options`.
    compiler: ClassVar[str]

    def load(self) -> type[StencilObject] | None:
        start = perf_counter()
        key = fingerprint(self.builder)
        record = _records.recall("gtscript", key) if key else None
        stencil = tree.from_json(record) if record else None
        loaded = make_class(self.builder, stencil, self._make_caller(stencil)) if stencil else None
        self._note_time("load_time", start)
        return loaded

    def generate(self) -> type[StencilObject]:
        builder = self.builder
        # This comes first, because the front end of GT4Py 1.2.6 adds to the builder's dtypes.
        key = fingerprint(builder)
        gtir = builder.frontend.generate(
            builder.definition, builder.externals, builder.dtypes, builder.options, self.name
        )
        start = perf_counter()
        stencil = translate(gtir, *_locate(builder.definition))
        caller = self._make_caller(stencil)
        # This refuses what is not supported now, and not in the middle of a run.
        caller.lowered(caller.usual_variant(levels=2))
        start = self._note_time("codegen_time", start)
        if key:
            _records.remember("gtscript", key, tree.to_json(stencil))
        start = self._note_time("build_time", start)
        generated = make_class(builder, stencil, caller)
        self._note_time("module_time", start)
        return generated

    def _make_caller(self, stencil: tree.Stencil) -> Caller:
        given = self.builder.options.backend_opts
        if unknown := sorted(given.keys() - self.options.keys()):
            message = f"Unknown options for the backend '{self.name}': {', '.join(unknown)}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        own = {name: given[name] for name in _OWN_OPTIONS if name in given}
        options = Options(backend=self.compiler, **own)
        connect_ahead(options)
        return Caller(stencil, options, waits=given.get("device_sync", True))

    def _note_time(self, name: str, start: float) -> float:
        now = perf_counter()
        if self.builder.options.build_info is not None:
            self.builder.options.build_info[name] = now - start
        return now


@backend.register
class Cpu(CartesianBackend):
    name = "stencild:cpu"
    compiler = "cpu"
    storage_info = _storage("cpu", (2, 0, 1))


@backend.register
class Gpu(CartesianBackend):
    name = "stencild:gpu"
    compiler = "cuda"
    storage_info = _storage("gpu", (2, 1, 0))


@backend.register
class Sycl(CartesianBackend):
    name = "stencild:sycl"
    compiler = "sycl"
    storage_info = _storage("cpu", (2, 1, 0))


@backend.register
class Reference(CartesianBackend):
    name = "stencild:reference"
    compiler = "reference"
    storage_info = Cpu.storage_info
