"""`remember_programs`, which changes GT4Py for a whole process.

A server process imports GT4Py once, and runs each script in a forked child, as a fresh start.
"""

import json
import multiprocessing
import os
import runpy
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np
import pytest

from bench.common.private_daemon import stencilctl

LIBRARY = """
import enum
import gt4py.next as gtx
from gt4py.eve.utils import FrozenNamespace

K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Column = gtx.Field[[K], gtx.float64]

class Physics(gtx.float64, enum.Enum):
    G = {enum}

SETTINGS = FrozenNamespace(offset={namespace})

@gtx.scan_operator(axis=K, forward={forward}, init={init})
def running(carry: float, x: float) -> float:
    return carry + x

def make_inner(factor):
    @gtx.field_operator
    def inner(x: Column) -> Column:
        return {inner} * factor.value * Physics.G + SETTINGS.offset
    return inner

inner = make_inner(FrozenNamespace(value={nonlocal_}))
"""
MODEL = """
import gt4py.next as gtx, numpy as np
from stencild.gt4py import cpu
from library import Column, K, inner, running

@gtx.field_operator
def outer(x: Column) -> Column:
    return running(inner(x)) {outer}

@gtx.program
def program(x: Column, out: Column, stop: gtx.int32):
    outer(x, out=out, domain={{K: (0, stop)}})

x, out = gtx.as_field([K], np.array([1.0, 2.0])), gtx.zeros({{K: 2}})
{call}
result = out.asnumpy().tolist()
"""
USUAL = {
    **dict.fromkeys(["enum", "nonlocal_"], "1.0"),
    **dict.fromkeys(["namespace", "init"], "0.0"),
    "forward": True,
    "inner": "x",
    "outer": "",
    "call": "program.with_backend(cpu)(x, out, 2)",
}


def run_in_child(script, cache, variables):
    """Return the script's `result`, and how often GT4Py has parsed or lowered."""
    from gt4py.next.ffront import dialect_parser, foast_to_gtir, past_to_itir

    import stencild.gt4py

    os.environ.update(variables, STENCILD_CACHE_DIR=cache)
    sys.path.insert(0, str(script.parent))
    sys.dont_write_bytecode = True
    spies = [
        mock.patch.object(module, name, side_effect=getattr(module, name)).start()
        for module, name in [
            (dialect_parser, "parse_source_definition"),
            (foast_to_gtir, "foast_to_gtir"),
            (past_to_itir, "past_to_gtir"),
        ]
    ]
    stencild.gt4py.remember_programs()
    return runpy.run_path(str(script))["result"], sum(spy.call_count for spy in spies)


@pytest.fixture
def start(tmp_path, daemon_address):
    """Runs a script in a new process. Those of one test share their records."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["stencild.gt4py"])

    def start(text, cache="cache", **variables):
        (tmp_path / "script.py").write_text(textwrap.dedent(text))
        variables["STENCILD_ADDRESS"] = daemon_address
        with ProcessPoolExecutor(1, context) as process:
            run = process.submit(
                run_in_child, tmp_path / "script.py", str(tmp_path / cache), variables
            )
            return run.result()

    return start


@pytest.fixture
def model(start, tmp_path):
    def model(cache="cache", **changes):
        (tmp_path / "library.py").write_text(LIBRARY.format(**USUAL | changes))
        return start(MODEL.format(**USUAL | changes), cache)

    return model


@pytest.mark.parametrize("call", [USUAL["call"], "outer.with_backend(cpu)(x, out=out)"])
def test_a_warm_start_neither_parses_nor_lowers(model, call):
    result, work = model(call=call)
    assert (result, work > 0) == ([1, 3], True)
    assert model(call=call) == ([1, 3], 0)


def test_a_record_serves_other_static_arguments(start, tmp_path):
    call = "program.with_backend(cpu).with_static_params('stop')(x, out, int(os.environ['STOP']))"
    (tmp_path / "library.py").write_text(LIBRARY.format(**USUAL))
    script = "import os" + MODEL.format(**USUAL | {"call": call})
    assert start(script, STOP="2")[0] == [1, 3]
    assert start(script, STOP="1") == ([1, 0], 0)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"outer": "+ 1.0"}, [2, 4]),
        ({"inner": "-x"}, [-1, -3]),
        ({"forward": False}, [3, 2]),
    ],
    ids=str,
)
def test_an_edit_to_an_operator_or_to_what_it_calls_misses(model, edit, expected):
    model()
    assert model(**edit)[0] == expected
    assert model() == ([1, 3], 0)


@pytest.mark.parametrize(
    ("constant", "first", "second"),
    [
        ("enum", [2, 6], [3, 9]),
        ("nonlocal_", [2, 6], [3, 9]),
        ("namespace", [3, 7], [4, 9]),
        ("init", [3, 5], [4, 6]),
    ],
)
def test_a_constant_that_changes_while_every_file_stays_the_same_misses(
    start, tmp_path, constant, first, second
):
    settings = USUAL | {constant: "float(os.environ['VALUE'])"}
    (tmp_path / "library.py").write_text("import os" + LIBRARY.format(**settings))
    script = MODEL.format(**settings)
    assert start(script, VALUE="2")[0] == first
    assert start(script, VALUE="3")[0] == second
    assert start(script, VALUE="2") == (first, 0)


PRELUDE = """
import os
import gt4py.next as gtx, numpy as np
from gt4py.eve.utils import FrozenNamespace
from stencild.gt4py import cpu
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Column = gtx.Field[[K], gtx.float64]

def run(operator, dtype=np.float64):
    out = gtx.zeros({K: 1}, dtype)
    operator.with_backend(cpu)(gtx.as_field([K], np.ones(1, dtype)), out=out)
    return out.asnumpy().tolist()
"""


@pytest.fixture
def script(start):
    return lambda text, **variables: start(PRELUDE + textwrap.dedent(text), **variables)[0]


def test_another_precision_misses(script):
    text = """
        from gt4py.next import astype
        inner, outer = (getattr(gtx, os.environ[name]) for name in ("INNER", "OUTER"))

        @gtx.field_operator
        def third(x: gtx.Field[[K], outer]) -> gtx.Field[[K], outer]:
            return astype(astype(x, inner) / inner(3.0), outer)
        result = run(third, outer)
    """
    for outer, inner in [("float64", "float64"), ("float64", "float32"), ("float32", "float32")]:
        assert script(text, OUTER=outer, INNER=inner) == [float(getattr(np, inner)(1 / 3))]


def test_an_attribute_of_a_module_is_part_of_the_fingerprint(script):
    text = """
        import types
        grid = types.ModuleType("grid")
        grid.axis = gtx.Dimension(os.environ["AXIS"], gtx.DimensionKind.VERTICAL)

        @gtx.field_operator
        def copy(x: Column) -> Column:
            return x

        @gtx.program(backend=cpu)
        def first(x: Column, out: Column):
            copy(x, out=out, domain={grid.axis: (0, 1)})

        try:
            result = first(gtx.zeros({K: 1}), gtx.zeros({K: 1}))
        except Exception:
            result = "refused"
    """
    assert (script(text, AXIS="K"), script(text, AXIS="L")) == (None, "refused")


@pytest.mark.parametrize(
    ("bases", "member", "use"),
    [
        ("FrozenNamespace", "x = VALUE", "C().x"),
        ("FrozenNamespace", "x = property(lambda _: VALUE + 0.0)", "C().x"),
        ("Mixin, enum.Enum", "A = 1", "C.inherited"),
        ("enum.Enum", "inner = enum.nonmember(Mixin())", "C.inner.inherited"),
    ],
)
def test_a_constant_misses_however_an_attribute_provides_it(script, bases, member, use):
    owner, _, attributes = use.partition(".")
    text = f"""
        import enum
        VALUE = float(os.environ["VALUE"])
        class Mixin:
            inherited = VALUE
        class C({bases}):
            {member}
        constants = {owner}

        @gtx.field_operator
        def scale(x: Column) -> Column:
            return x * constants.{attributes}

        @gtx.field_operator
        def call(x: Column) -> Column:
            return scale(x)

        Mixin.inherited = C.x = VALUE = 7.0
        result = run(call)
    """
    assert [script(text, VALUE=value) for value in "232"] == [[2], [3], [2]]


def test_a_callee_keeps_the_closure_and_the_source_that_it_was_defined_with(script):
    text = """
        settings = FrozenNamespace(factor=2.0)

        @gtx.field_operator
        def scale(x: Column) -> Column:
            return x * settings.factor

        @gtx.field_operator
        def call(x: Column) -> Column:
            return scale(x)

        settings = FrozenNamespace(factor=5.0)
        open(__file__, "w").close()
        result = run(call), run(scale)
    """
    # GT4Py itself parses an operator again for `with_backend`, but not its callees.
    assert script(text) == script(text) == ([2], [5])


def test_a_mistake_gets_gt4pys_error_when_the_program_is_compiled(script):
    text = """
        @gtx.field_operator
        def wrong(x: Column) -> Column:
            return x + undefined

        @gtx.field_operator
        def call(x: Column) -> Column:
            return wrong(x)

        @gtx.field_operator
        def right(x: Column) -> Column:
            return x

        @gtx.program(backend=cpu)
        def copy(x: Column):
            right(x, out=x)

        result = []
        for attempt in (lambda: run(call), lambda: copy(gtx.zeros({K: 1}, np.int32))):
            try:
                attempt()
            except gtx.errors.DSLError as error:
                result.append((type(error).__name__, error.location and error.location.line))
    """
    line = PRELUDE.count("\n") + 4
    assert script(text) == script(text) == [("UndefinedSymbolError", line), ("DSLError", None)]


def test_a_long_chain_of_operators_does_not_exhaust_the_stack(script):
    text = """
        @gtx.field_operator
        def chain(x: Column) -> Column:
            return x

        for _ in range(100):
            previous = chain

            @gtx.field_operator
            def chain(x: Column) -> Column:
                return previous(x) + 1.0
        result = run(chain)
    """
    assert script(text) == [101]


def test_other_backends_still_work(model):
    call = "program.with_backend(gtx.itir_python)(x, out, 2)"
    assert model(call=call)[0] == model(call="program(x, out, 2)")[0] == [1, 3]


def test_an_untested_gt4py_is_left_alone(monkeypatch):
    import gt4py

    import stencild.gt4py

    monkeypatch.setattr(gt4py, "__version__", "1.2.99")
    with pytest.warns(RuntimeWarning, match="not remembered with GT4Py 1.2.99"):
        stencild.gt4py.remember_programs()


def test_records_travel_in_an_export_and_a_damaged_one_is_made_again(
    model, tmp_path, monkeypatch, daemon_address
):
    def control(cache, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("STENCILD_ADDRESS", daemon_address)
            patch.setenv("STENCILD_CACHE_DIR", str(tmp_path / cache))
            return json.loads(stencilctl("--json", *map(str, arguments)))

    model()
    count = len(list(tmp_path.glob("cache/gtir/*")))
    assert control("cache", "cache", "export", tmp_path / "file")["exported_records"] == count > 0
    assert control("node", "cache", "import", tmp_path / "file")["imported_records"] == count
    assert model("node") == ([1, 3], 0)
    named = control("cache", "--address", daemon_address, "cache", "export", tmp_path / "file")
    assert "exported_records" not in named

    for record in tmp_path.glob("node/gtir/*"):
        record.write_bytes(record.read_bytes().replace(b"plus", b"minus")[:-1])
    assert model("node")[0] == [1, 3]
    assert model("node") == ([1, 3], 0)
    assert control("node", "cache", "clear")["removed_records"] == count
