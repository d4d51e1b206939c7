"""Makes `program.with_backend(cpu)(...)` about as cheap as a call of a program that is kept.

GT4Py's `with_backend` returns a new program, which it parses again, and which starts with an empty
pool of compiled variants. No hook of a backend comes early enough to avoid that, so this module
wraps the method. For stencild's backends it returns a copy of its first result, whose pool can also
see the variants that earlier copies have compiled. Other backends get GT4Py's own method.
"""

import functools
from collections.abc import Sequence
from typing import Any, Self

from gt4py.next.ffront import decorator
from gt4py.next.instrumentation import metrics

from stencild.gt4py._executor import is_own_backend
from stencild.gt4py._snapshot import Closure

# A variant belongs to the addresses of its tables, so a caller can need any number of them.
_MOST_SHARED_VARIANTS = 64


class _Variants(dict[Any, Any]):
    """The compiled variants of one pool. Looking one up also finds those of the pool's siblings.

    GT4Py reads the closure when it compiles a variant, so nothing is shared while that has changed.
    """

    __slots__ = ("closure", "shared")
    closure: Closure
    shared: dict[Any, Any]

    def __missing__(self, key: Any) -> Any:
        self.leave_if_changed()
        return self.shared[key]

    def get(self, key: Any, default: Any = None) -> Any:
        # GT4Py 1.2.6 looks variants up this way, and `dict.get` does not call `__missing__`.
        try:
            return self[key]
        except KeyError:
            return default

    def __setitem__(self, key: Any, variant: Any) -> None:
        super().__setitem__(key, variant)
        self.leave_if_changed()
        if len(self.shared) >= _MOST_SHARED_VARIANTS:
            self.shared.clear()
        self.shared[key] = variant

    def leave_if_changed(self) -> None:
        if not self.closure.is_current():
            self.shared = {}


class _Compilations(dict[Any, Any]):
    """A pool's unfinished compilations, which have read the closure already."""

    __slots__ = ("variants",)
    variants: _Variants

    def __setitem__(self, key: Any, future: Any) -> None:
        super().__setitem__(key, future)
        self.variants.leave_if_changed()


class _Families(dict[str, "_Family"]):
    """A program's families by their backends' names. A deep copy or a pickle of it has none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Families, ()


def _copy(original: Any, **changes: Any) -> Any:
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **changes)
    return copy


class _Family:
    """The copies of one program for one backend, for as long as its closure does not change."""

    def __init__(self, first: Any) -> None:
        self.backend = first.backend
        self.closure = Closure(first.definition)
        self._first = first
        # For each choice of static parameters: an empty pool, and the variants of its copies.
        self._pools: dict[Any, tuple[Any, dict[Any, Any]]] = {}

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def new_program(self) -> Any:
        return _copy(self._first, _make_compiled_programs_pool=self._new_pool)

    def _new_pool(self, static_params: Sequence[str], static_domains: bool) -> Any:
        key = tuple(static_params), static_domains
        if key not in self._pools:
            empty = self._first._make_compiled_programs_pool(static_params, static_domains)
            # These properties generate Python code, which the copies then need not repeat.
            _ = empty._args_canonicalizer, empty._argument_descriptor_cache_key_from_args
            _ = empty._is_generic, empty.root
            self._pools[key] = empty, {}
        empty, shared = self._pools[key]
        variants, compilations = _Variants(), _Compilations()
        variants.closure, variants.shared, compilations.variants = self.closure, shared, variants
        return _copy(empty, compiled_programs=variants, _compilation_jobs=compilations)


def share_compiled_programs() -> None:
    for cls in (decorator.Program, decorator.FieldOperator):
        _wrap_with_backend(cls)


def _wrap_with_backend(cls: Any) -> None:
    original = cls.with_backend

    @functools.wraps(original)
    def with_backend(self: Any, backend: Any) -> Any:
        # GT4Py files its metrics under the pool that has compiled a variant.
        if not is_own_backend(backend) or metrics.is_any_level_enabled():
            return original(self, backend)
        if self.definition_stage is None:
            return original(self, backend)
        families = vars(self).setdefault("_stencild_copies", _Families())
        family = families.get(backend.name)
        if family is None or family.backend is not backend or not family.closure.is_current():
            family = families[backend.name] = _Family(original(self, backend))
        return family.new_program()

    cls.with_backend = with_backend
