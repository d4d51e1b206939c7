"""GT4Py's ways of compiling and calling a program, and what it does with errors."""

import copy
import gc
import pickle
import sys
import weakref
from unittest import mock

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.eve.utils import FrozenNamespace
from gt4py.next import config, int32, neighbor_sum
from gt4py.next.experimental import concat_where
from gt4py.next.instrumentation import metrics
from gt4py.next.iterator import ir as itir
from gt4py.next.iterator.ir_utils import ir_makers as im
from gt4py.next.otf.arguments import CompileTimeArgs
from gt4py.next.otf.compilation_tasks import make_compilation_task
from gt4py.next.type_system import type_translation

import stencild
from mesh import (
    V2E,
    Column,
    I,
    K,
    OnEdges,
    OnVertices,
    Plane,
    V2EDim,
    Vertex,
    edges,
    field,
    run,
    table,
    tables,
)
from stencild.gt4py import _executor, cpu, make_backend


@gtx.field_operator
def marked(x: Plane, boundary: int32, negated: bool) -> Plane:
    return concat_where(I < boundary - 1, 0.0, -x if negated else x)


@gtx.program
def mark(x: Plane, y: Plane, boundary: int32, columns: int32, levels: int32, negated: bool):
    marked(x, boundary, negated, out=y, domain={I: (0, columns), K: (0, levels)})


def call(program, boundary=2, columns=3, levels=2, negated=False):
    y = field([I, K], np.full((4, 3), 9))
    program(field([I, K], np.ones((4, 3))), y, boundary, columns, levels, negated)
    return y.asnumpy()[:, 0].tolist()


@pytest.fixture(params=list(config.BuildJobsMode), ids=lambda mode: mode.name.lower())
def build_pool(request, monkeypatch):
    gtx.wait_for_compilation()
    monkeypatch.setattr(config, "BUILD_JOBS_MODE", request.param)
    monkeypatch.setattr(config, "BUILD_JOBS", 1)
    yield
    gtx.wait_for_compilation()


@pytest.mark.filterwarnings("error:Compiling .* in the calling thread")
@pytest.mark.usefixtures("build_pool")
def test_each_build_pool_compiles_variants_and_reports_failures():
    compiled = mark.with_backend(cpu).with_compilation_options(enable_jit=False)
    compiled.compile(offset_provider={}, negated=[False, True])
    doomed = mark.with_backend(make_backend(stencild.Options(target="z80")))

    def compile_and_wait():
        doomed.compile(offset_provider={})
        gtx.wait_for_compilation()

    with pytest.raises(stencild.ProgramError, match="z80"):
        compile_and_wait()
    assert call(compiled) == [0, 1, 1, 9]
    assert call(compiled, negated=True) == [0, -1, -1, 9]


def test_only_static_values_that_are_not_horizontal_bounds_are_compiled_in(compilations):
    static = ["boundary", "columns", "levels", "negated"]
    compiled = mark.with_backend(cpu).with_compilation_options(static_params=static)
    assert call(compiled) == [0, 1, 1, 9]
    before = compilations()
    assert call(compiled, boundary=3, columns=4) == [0, 0, 1, 1]
    assert compilations() == before
    assert call(compiled, levels=3) == [0, 1, 1, 9]
    assert compilations() == before + 1


def test_a_static_float_is_an_argument_unless_it_is_an_exponent_or_a_condition(compilations):
    @gtx.field_operator
    def damp(x: Column, rate: float, power: float) -> Column:
        if rate > 0.0:
            x = x * (2.0 * rate)
        return x**power

    compiled = damp.with_backend(cpu).with_compilation_options(static_params=["rate", "power"])

    def result_and_compilations(rate, power):
        before, out = compilations(), field([K], [0])
        compiled(field([K], [3]), rate, power, out=out, offset_provider={})
        return out.asnumpy()[0], compilations() - before

    assert result_and_compilations(1.0, 2.0) == (36, 1)
    assert result_and_compilations(0.5, 2.0) == (9, 0)
    assert result_and_compilations(-1.0, 2.0) == (9, 1)
    assert result_and_compilations(0.5, 1.0) == (3, 1)


def test_a_static_integer_may_be_both_a_horizontal_bound_and_a_value(backend):
    @gtx.program
    def both(x: Plane, y: Plane, n: int32):
        marked(x, n, True, out=y, domain={I: (0, n), K: (0, n)})

    compiled = both.with_backend(backend).with_compilation_options(static_params=["n"])
    y = field([I, K], np.full((3, 3), 9))
    compiled(field([I, K], np.ones((3, 3))), y, 2)
    assert y.asnumpy().tolist() == [[0, 0, 9], [-1, -1, 9], [9, 9, 9]]


def test_records_the_compute_metric(monkeypatch):
    monkeypatch.setattr(config, "COLLECT_METRICS_LEVEL", metrics.PERFORMANCE)
    monkeypatch.setattr(metrics, "sources", type(metrics.sources)(metrics.Source))
    compiled = mark.with_backend(cpu)
    call(compiled)
    call(compiled)
    (source,) = metrics.sources.values()
    assert source.metadata["backend"] == "stencild_cpu"
    assert len(source.metrics[metrics.COMPUTE_METRIC].samples) == 2


def test_copies_for_one_backend_share_their_variants_until_the_closure_changes(monkeypatch):
    settings = FrozenNamespace(factor=2.0)

    @gtx.field_operator
    def scale(x: Column, shift: float) -> Column:
        return x * settings.factor + shift

    loads = mock.Mock(side_effect=_executor.daemon_for)
    monkeypatch.setattr(_executor, "daemon_for", loads)

    def result_and_whether_it_loads(operator):
        loads.reset_mock()
        return run(operator, cpu, field([K], [1]), 1.0, out=field([K], [0])), loads.called

    assert result_and_whether_it_loads(scale) == ([3], True)
    assert result_and_whether_it_loads(scale) == ([3], False)
    settings = FrozenNamespace(factor=5.0)
    assert result_and_whether_it_loads(scale) == ([6], True)

    # A copy that is first called under another closure neither takes nor gives a variant.
    kept, usual, out = scale.with_backend(cpu), settings, field([K], [0])
    settings = FrozenNamespace(factor=7.0)
    kept(field([K], [1]), 1.0, out=out)
    settings = usual
    assert (out.asnumpy()[0], result_and_whether_it_loads(scale)) == (8, ([6], False))
    assert result_and_whether_it_loads(copy.deepcopy(scale))[0] == [6]

    # Each copy can still be compiled ahead in a way of its own.
    scale.with_backend(cpu).compile(offset_provider={})
    for _ in range(2):
        scale.with_backend(cpu).compile(offset_provider={}, shift=[1.0])


def test_the_gtir_of_a_program_is_still_gt4pys():
    assert mark.with_backend(cpu).gtir == mark.gtir


@gtx.field_operator
def total(x: OnEdges) -> OnVertices:
    gathered = x(V2E)
    return neighbor_sum(gathered, axis=V2EDim)


def test_a_missing_table_is_reported_at_its_line():
    with pytest.raises(stencild.ProgramError) as raised:
        total.with_backend(cpu)(edges(), out=field([Vertex], np.zeros(3)), offset_provider={})
    heading, source, caret = str(raised.value).splitlines()
    assert heading.startswith(f"{__file__}:{total.definition.__code__.co_firstlineno + 2}:")
    assert "'V2E' is not in the offset provider" in heading
    assert source[caret.index("^") :] == "x(V2E)"


def compile_total(provider):
    arguments = CompileTimeArgs.from_concrete(
        edges(), field([Vertex], np.zeros(3)), offset_provider=provider
    )
    return make_compilation_task(cpu, total.definition_stage, arguments).compile()


def test_an_artifact_pickles_and_takes_only_the_tables_that_it_uses():
    artifact = pickle.loads(pickle.dumps(compile_total(tables())))
    out = field([Vertex], np.zeros(3))
    artifact.load()(edges(), out=out, offset_provider={"V2E": tables()["V2E"]})
    assert out.asnumpy().tolist() == [60, 0, 50]


def test_an_artifact_is_lowered_again_for_other_tables_where_its_source_is_at_hand():
    full = {"V2E": table(V2E, np.zeros((3, 3)), skip_value=-2)}
    out = field([Vertex], np.zeros(3))
    original = compile_total(tables())
    pickled = pickle.dumps(original)
    pickle.loads(pickled).load()(edges(), out, offset_provider=full)
    assert out.asnumpy().tolist() == [30, 30, 30]

    del original
    gc.collect()
    with pytest.raises(stencild.ArgumentError, match="for other kinds of tables"):
        pickle.loads(pickled).load()(edges(), out, offset_provider=full)


def test_refuses_a_field_on_another_dimension():
    compiled, out = compile_total(tables()).load(), field([Vertex], np.zeros(3))
    with pytest.raises(stencild.ArgumentError, match=r"Vertex|Edge"):
        compiled(field([Vertex], [1, 2, 3]), out, offset_provider=tables())


def run_gtir(expression, definitions=()):
    """Runs `y = expression` on x = [1, 2]."""
    x, y = field([K], [1, 2]), field([K], [0, 0])
    column = type_translation.from_type_hint(Column)
    domain = im.domain(gtx.GridType.CARTESIAN, {K: (0, 2)})
    program = itir.Program(
        id="handwritten",
        function_definitions=list(definitions),
        params=[im.sym("x", column), im.sym("y", column)],
        declarations=[],
        body=[],
    )
    # GT4Py's own check of a new program recurses.
    program.body.append(itir.SetAt(expr=expression, domain=domain, target=im.ref("y")))
    cpu.compile(program, CompileTimeArgs.from_concrete(x, y))(x, y, offset_provider={})
    return y.asnumpy().tolist()


def test_lowers_a_program_that_is_deeper_than_python_may_recurse():
    depth = sys.getrecursionlimit() + 1
    expression = im.ref("x")
    for _ in range(depth):
        expression = im.op_as_fieldop("plus")(expression, 1.0)
    assert run_gtir(expression) == [depth + 1, depth + 2]


def test_sixty_operators_that_each_call_the_last_twice_take_linear_time():
    def level(n):
        last = im.call(f"f{n - 1}")("a") if n else im.ref("a")
        body = im.op_as_fieldop("plus")(last, last)
        return itir.FunctionDefinition(id=f"f{n}", params=[im.sym("a")], expr=body)

    assert run_gtir(im.call("f59")("x"), map(level, range(60))) == [2.0**60, 2.0**61]


def test_refuses_what_is_not_supported_by_name():
    stencil = im.lambda_("it")(im.list_get(im.cast_(im.deref("it"), "int32"), im.deref("it")))
    with pytest.raises(stencild.ProgramError, match="a computed index is not supported"):
        run_gtir(im.as_fieldop(stencil)("x"))


def test_a_daemon_that_is_connected_to_ahead_is_reported_missing_by_the_call(tmp_path):
    lost = make_backend(stencild.Options(address=f"unix:{tmp_path}/none"))
    with pytest.raises(stencild.DaemonError, match="no stencild answers"):
        call(mark.with_backend(lost))


def test_a_domain_is_not_mistaken_for_a_dead_one_at_its_address():
    number = stencild.compile(
        "horizontal Vertex; stencil s(out: i32[Vertex]) { out = index(Vertex); }"
    )
    for start in range(20):
        out = gtx.zeros({Vertex: (start, start + 2)}, np.int32)
        number(out)
        assert out.asnumpy().tolist() == [start, start + 1]
        del out


def test_a_field_is_read_anew_if_its_array_can_be_replaced_and_no_array_is_kept_alive():
    class Swapping:
        domain = gtx.domain({Vertex: 2})

    fill = stencild.compile("horizontal Vertex; stencil s(out: f64[Vertex]) { out = 1; }")
    swapping = Swapping()
    for array in np.zeros((2, 2)):
        swapping.ndarray = array
        fill(swapping)
        assert array.tolist() == [1, 1]

    out = gtx.zeros({Vertex: 2})
    fill(out)
    memory = weakref.ref(out.ndarray)
    del out
    assert memory() is None
