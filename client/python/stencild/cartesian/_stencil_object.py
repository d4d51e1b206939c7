"""The object that `gtscript.stencil` returns. GT4Py's own backends generate a module for it."""

import hashlib
import inspect
import numbers
import re
from time import perf_counter
from typing import Any, ClassVar

from gt4py.cartesian.definitions import AccessKind, DomainInfo, FieldInfo, ParameterInfo
from gt4py.cartesian.gtc.definitions import Boundary
from gt4py.cartesian.stencil_object import FrozenStencil, StencilObject

from stencild.cartesian import _tree as tree
from stencild.cartesian._calls import DTYPES, Caller
from stencild.cartesian._footprint import Usage


class _Frozen(FrozenStencil):
    """GT4Py's own class sorts and copies its arguments twice, which is a third of a tiny call."""

    def __call__(self, **kwargs: Any) -> None:
        if kwargs.get("exec_info") is not None or "origin" in kwargs or "domain" in kwargs:
            super().__call__(**kwargs)
        else:
            stencil: Any = self.stencil_object
            stencil._caller.run(self.domain, self.origin, kwargs)


class CartesianStencil(StencilObject):
    """GT4Py wants a class for each stencil, so `make_class` sets these in a subclass."""

    _caller: ClassVar[Caller]
    _signature: ClassVar[inspect.Signature]
    _positional: ClassVar[list[str]]
    _defaults: ClassVar[dict[str, Any]]

    def __call__(
        self,
        /,
        *args: Any,
        domain: Any = None,
        origin: Any = None,
        validate_args: bool = True,
        exec_info: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if exec_info is not None:
            exec_info["call_start_time"] = perf_counter()
        given = dict(zip(self._positional, args, strict=False)) | kwargs
        is_each_given_once = len(given) == len(args) + len(kwargs)
        given = self._defaults | given
        if not is_each_given_once or given.keys() != self._signature.parameters.keys():
            # This raises Python's usual TypeError.
            self._signature.bind(*args, **kwargs)
        fields = {name: given[name] for name in self.field_info}
        scalars = {name: given[name] for name in self.parameter_info}
        for name, value in scalars.items():
            if value is None and self.parameter_info[name].access != AccessKind.NONE:
                raise TypeError(f"{self.options['name']}: '{name}' is used, but is None")
        self._call_run(
            fields, scalars, domain, origin, validate_args=validate_args, exec_info=exec_info
        )
        if exec_info is not None:
            exec_info["call_end_time"] = perf_counter()
            if exec_info.setdefault("__aggregate_data", False):
                _add_to_totals(exec_info, exec_info.setdefault(type(self).__name__, {}))

    def freeze(
        self, *, origin: dict[str, tuple[int, ...]], domain: tuple[int, ...]
    ) -> FrozenStencil:
        return _Frozen(self, origin, domain)

    def run(self, _domain_: Any, _origin_: Any, exec_info: Any = None, **arguments: Any) -> None:
        if exec_info is None:
            self._caller.run(_domain_, _origin_, arguments)
            return
        exec_info["domain"], exec_info["origin"] = _domain_, _origin_
        exec_info["run_start_time"] = perf_counter()
        exec_info["run_cpp_start_time"] = perf_counter()
        self._caller.run(_domain_, _origin_, arguments)
        exec_info["run_cpp_end_time"] = perf_counter()
        exec_info["run_end_time"] = perf_counter()


def _add_to_totals(exec_info: dict[str, Any], totals: dict[str, Any]) -> None:
    totals["ncalls"] = totals.get("ncalls", 0) + 1
    totals["call_start_time"] = exec_info["call_start_time"]
    totals["call_end_time"] = exec_info["call_end_time"]
    for part in ("call", "run", "run_cpp"):
        seconds = exec_info[f"{part}_end_time"] - exec_info[f"{part}_start_time"]
        totals[f"{part}_time"] = seconds
        totals[f"total_{part}_time"] = totals.get(f"total_{part}_time", 0.0) + seconds


def _field_info(variable: tree.Variable, usage: Usage) -> FieldInfo:
    boundary = Boundary.zeros(ndims=3)
    if usage.kind != AccessKind.NONE:
        e = usage.extent or (0, 0, 0, 0)
        boundary = Boundary((-e[0], e[1]), (-e[2], e[3]), tuple(variable.extra_levels))
    sizes: Any = tuple(variable.data_dimensions)
    return FieldInfo(usage.kind, boundary, tuple(variable.axes or ""), sizes, DTYPES[variable.type])


def make_class(builder: Any, stencil: tree.Stencil, caller: Caller) -> type[StencilObject]:
    """Return the class of the stencil that GT4Py's `builder` describes."""
    definition, backend = builder.definition, builder.backend.name
    identity = f"{backend} {caller.options} {tree.to_json(stencil)}"
    version = hashlib.sha256(identity.encode()).hexdigest()[:10]
    signature = inspect.signature(definition)
    parameters = signature.parameters.values()
    usage = {p.name: caller.footprint.usage.get(p.name, Usage()) for p in stencil.parameters}
    externals = definition._gtscript_["externals"]
    members = {
        "__doc__": inspect.getdoc(definition),
        "__module__": builder.options.module,
        "_gt_id_": version,
        "definition_func": staticmethod(definition),
        "backend": backend,
        "source": {},
        "domain_info": DomainInfo(("I", "J"), "K", stencil.fewest_levels, 3),
        "field_info": {
            each.name: _field_info(each, usage[each.name])
            for each in stencil.parameters
            if each.axes is not None
        },
        "parameter_info": {
            each.name: ParameterInfo(usage[each.name].kind, DTYPES[each.type])  # type: ignore[arg-type]
            for each in stencil.parameters
            if each.axes is None
        },
        "constants": {k: repr(v) for k, v in externals.items() if isinstance(v, numbers.Number)},
        "options": {k: v for k, v in builder.options.as_dict().items() if k != "build_info"},
        "_caller": caller,
        "_signature": signature,
        "_positional": [each.name for each in parameters if each.kind != each.KEYWORD_ONLY],
        "_defaults": {
            each.name: each.default for each in parameters if each.default is not each.empty
        },
    }
    name = re.sub(r"\W", "_", f"{builder.options.name}__{backend}_{version}")
    return type(name, (CartesianStencil,), members)
