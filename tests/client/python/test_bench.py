"""The benchmark measures what it says, and judges its figures fairly."""

import dataclasses
import itertools
import pathlib

import numpy as np
import pytest

import stencild
from bench.common import cases
from bench.common.verdicts import relative_error as error
from bench.speed import peer_cache
from bench.speed.cache_hit import PhaseClock
from bench.speed.contender import OURS, OURS_HORIZONTAL, Contender
from bench.speed.cpu import chart, memory_traffic, report, targets
from bench.speed.cpu.rows import Row
from bench.speed.model import compare_model
from bench.speed.peer_cache import Cold
from bench.speed.scaling.growth_target import judge_growth
from bench.speed.scaling.program_shapes import SHAPES

PEER, PEER_VERTICAL = Contender("peer", "default"), Contender("peer", "vertical")


@pytest.fixture(autouse=True)
def without_matplotlib(monkeypatch):
    monkeypatch.setattr(chart, "bars", lambda programs, panels: "<svg/>")


def row(ours=(1,), horizontal=(2,), peer=(6,), peer_vertical=(4,), **changes):
    """Return one program's figures. With the default arguments, they meet every target."""
    seconds = {OURS: ours, OURS_HORIZONTAL: horizontal, PEER: peer, PEER_VERTICAL: peer_vertical}
    cold = {OURS: Cold(1), PEER: Cold(60, "2020-02-20")}
    return dataclasses.replace(Row(cold, seconds, [100], 90, 0, 0), **changes)


def missed(**rows):
    return [target.goal for target in report.findings(rows, {}).targets if not target.met]


def test_run_time_is_set_against_the_best_layout_and_horizontal_arrays_against_their_own():
    assert missed(hdiff=row()) == []
    assert missed(hdiff=row(peer_vertical=[2])) == ["run time 3.6x faster than the best peer"]
    assert missed(hdiff=row(peer=[5])) == ["horizontal-contiguous arrays 2.6x faster"]


def test_noise_is_an_overlap_of_quartiles():
    assert not row(ours=[2, 4], peer_vertical=[1, 3.5]).is_slower
    assert row(ours=[2, 4], peer_vertical=[1, 2]).is_slower


def test_graupel_counts_towards_no_mean_and_satad_not_towards_the_bandwidth():
    assert missed(hdiff=row(), graupel=row(ours=[99]), satad=row(minimum_bytes=1)) == []
    assert missed(hdiff=row(), nabla4=row(minimum_bytes=1)) == [
        "memory-bound programs at 80% of the STREAM triad",
        "each of those at 65%",
    ]


def test_results_may_differ_more_only_where_the_peers_do():
    assert report.findings({"hdiff": row(error=3e-11, peers_error=2e-11)}, {}).right
    assert not report.findings({"hdiff": row(error=5e-11, peers_error=2e-11)}, {}).right
    assert not report.findings({"hdiff": row(error=0.1, peers_error=0.1)}, {}).right
    assert not report.findings(
        {"hdiff": row(error=2e-12), "satad": row(peers_error=1e-10)}, {}
    ).right


def test_a_nan_or_a_missing_output_never_agrees():
    good = {"y": np.array([1.0, 4.0])}
    assert error({"y": np.array([2.0, 4.0])}, good) == 0.25
    assert error({"y": np.array([np.nan, 4.0])}, good) == np.inf
    assert error({}, good) == error({}, {}) == np.inf


def test_the_first_cold_time_is_kept_and_shown_with_its_day(tmp_path, monkeypatch):
    monkeypatch.setattr(peer_cache, "ROOT", tmp_path)
    peer_cache.environment("peer")
    assert peer_cache.cold_seconds("peer", "work", 60) == Cold(60, kept_from=None)
    again = peer_cache.cold_seconds("peer", "work", 1)
    assert again.seconds == 60
    assert again.kept_from
    assert "60.0 (kept, 2020-02-20)" in "".join(report.findings({"hdiff": row()}, {}).blocks)


def test_the_models_memory_is_judged_with_the_daemon_too():
    ours, theirs = compare_model.Run(1, [1], 900), compare_model.Run(2, [2], 1000)
    judged = compare_model.judge(ours, 200, theirs, 0)
    assert [each.figure for each in judged if not each.met] == ["1100 against 1000 MiB"]


def test_growth_is_judged_by_the_worst_case():
    assert judge_growth("nodes", "time", {"a": 1, "b": 12}).met
    assert not judge_growth("nodes", "time", {"a": 1, "b": 13}).met


def test_time_inside_a_nested_phase_is_charged_to_that_phase_alone():
    clock = PhaseClock(now=itertools.count().__next__)
    clock.charging("outer", clock.charging("inner", lambda: None))()
    assert clock.seconds == {"outer": 2, "inner": 1}


@pytest.mark.parametrize("name", ["hdiff", "rbf_vertex"])
def test_both_sides_get_the_same_horizontal_contiguous_arrays(name, compilations):
    program, dace = cases.load(name), Contender("dace_cpu", "default")
    backend = OURS_HORIZONTAL._make_backend(program)
    ours = cases.Case(program, 32, 5, OURS_HORIZONTAL.allocator(backend))
    theirs = cases.Case(program, 32, 5, dace.allocator(dace._make_backend(program)))
    for key, array in ours.arrays.items():
        assert array.strides == theirs.arrays[key].strides
        assert array.strides[0] == array.itemsize

    compiled = ours.compile(program, backend)
    ahead = compilations()
    ours.run(compiled)
    assert compilations() == ahead


def test_only_the_fields_levels_and_columns_that_are_touched_move_bytes():
    fields = cases.Case(cases.load("implicit_solver"), 18, 32, None).arrays.keys()
    touched = memory_traffic.touched_fields("implicit_solver", 32)
    assert fields - touched.keys() == {"rho_iau_increment", "exner_iau_increment"}
    assert touched["wgtfacq_c"] == (8, {"Cell": 0, "K": 30})
    assert memory_traffic.minimum_bytes("laplacian", 100, 7) == (12 * 12 + 10 * 10) * 7 * 8


def test_the_icosahedral_mesh_is_judged_against_the_same_programs_on_the_torus():
    torus = {"nabla4": row(), "hdiff": row(ours=[0.1])}

    def verdicts(**changes):
        return [each.met for each in targets.against_torus(torus, {"nabla4": row(**changes)})]

    assert verdicts(ours=[1.2]) == [True, True, True]
    assert verdicts(ours=[1.3]) == [False, False, True]
    assert verdicts(horizontal=[2.6]) == [True, True, False]


@pytest.mark.parametrize("shape", SHAPES.values())
def test_each_shape_is_a_program_that_grows(shape):
    small, large = (len(str(stencild.compile(shape(nodes)))) for nodes in (12, 48))
    assert large > 1.5 * small


def test_a_run_of_the_model_in_which_dace_compiles_is_not_taken_for_warm(tmp_path, monkeypatch):
    monkeypatch.setattr(peer_cache, "ROOT", tmp_path)
    runs = iter(["cold", "warm", "warm again"])

    def run(backend, scratch, environment):
        build = pathlib.Path(environment["GT4PY_BUILD_CACHE_DIR"], ".gt4py_cache", "program")
        build.mkdir(parents=True, exist_ok=True)
        return next(runs), {}

    monkeypatch.setattr(compare_model, "_run", run)
    first, _, cold = compare_model._run_dace_warm(tmp_path)
    assert (first, cold.kept_from) == ("warm", None)
    second, _, kept = compare_model._run_dace_warm(tmp_path)
    assert (second, kept.seconds) == ("warm again", cold.seconds)
    assert kept.kept_from
