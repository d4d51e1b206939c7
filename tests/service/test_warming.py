"""Filling a cache ahead of a strict run, and the reasons that are given for a miss."""

import os
import re

import pytest

import wire
from daemons import complaint, result

PROGRAM = """
horizontal Cell; vertical K; local Slot({slots});
stencil smooth(C2C: i32[Cell, Slot] -> Cell{skip},
               u: {type}[Cell, K], out: {type}[Cell, K]) {{
  out = {weight} * {reduction}(u[C2C], Slot);
}}
"""
V3 = "--target=x86-64-v3"
STAND_INS = wire.ROOT / "build/tests/stand_in"
WITH_NVRTC = {"STENCILD_NVRTC": os.fspath(STAND_INS / "real_nvrtc")}


@pytest.fixture
def smooth(folder):
    def write(**changes):
        usual = {"slots": 3, "skip": "", "type": "f64", "weight": 0.5, "reduction": "sum_over"}
        path = folder / "smooth.stencil"
        path.write_text(PROGRAM.format(**usual | changes))
        return path

    return write


def miss(daemon, *arguments):
    return complaint(daemon.control("compile", "--strict", *arguments))


@pytest.mark.parametrize(
    ("changes", "flags", "reason"),
    [
        ({}, ["--target=x86-64-v4"], "the target (x86-64-v3, not x86-64-v4)"),
        ({}, ["--backend=reference"], "the target (cpu x86-64-v3, not reference any)"),
        (
            {},
            [V3, "--contiguous=horizontal"],
            "the layout ('C2C' is contiguous along nothing, not Cell)",
        ),
        ({}, [V3, "--no-fma"], "an option (fused multiply-add is on, not off)"),
        ({"weight": 0.25}, [V3], "the program (a constant is 0.5, not 0.25)"),
        ({"skip": " skip -1"}, [V3], "the program (the skip value of 'C2C' is none, not -1)"),
        ({"slots": 4}, [V3], "the program (the size of 'Slot' is 3, not 4)"),
        ({"type": "f32"}, [V3], "the program (the type of 'u' is f64, not f32)"),
        ({"reduction": "max_over"}, [V3], "the program (its statements)"),
        (
            {},
            ["--target=x86-64", "--check"],
            "the target (x86-64-v3, not x86-64) and in an option (checking is off, not on)",
        ),
    ],
)
def test_a_strict_miss_names_the_nearest_entry_and_what_differs(
    start, smooth, changes, flags, reason
):
    daemon = start()
    key = result(daemon.control("compile", smooth(), V3))["key"]
    expected = f"the nearest entry, {key[:16]}, differs in {reason}"
    assert miss(daemon, smooth(**changes), *flags).endswith(f"\n  {expected}\n")
    (event,) = daemon.events("missed")
    assert event["nearest"] == key
    assert event["message"].endswith(expected)


def test_the_same_program_is_nearer_than_a_newer_one_and_a_listing_is_no_entry(start, smooth):
    daemon = start()
    assert "the cache has no program of that name" in miss(daemon, smooth(), V3)
    key = result(daemon.control("compile", smooth(), "--target=x86-64", "--check"))["key"]
    result(daemon.control("compile", smooth(weight=0.25), V3))
    result(daemon.control("explain", smooth(), V3, "--after=lower"))
    assert f"the nearest entry, {key[:16]}," in miss(daemon, smooth(), V3)


def test_an_entry_for_the_same_backend_is_nearer_than_a_newer_one_for_another(start, smooth):
    daemon = start()
    result(daemon.control("compile", smooth(), V3))
    result(daemon.control("compile", smooth(), "--backend=reference", "--contiguous=horizontal"))
    assert "differs in the layout" in miss(daemon, smooth(), V3, "--contiguous=horizontal")


def test_a_miss_that_is_compiled_is_explained_in_the_log(start, smooth):
    daemon = start()
    result(daemon.control("compile", smooth(), V3))
    assert daemon.events("missed") == []
    result(daemon.control("compile", smooth(weight=2.5), V3))
    (event,) = daemon.events("missed")
    assert event["message"].endswith("the program (a constant is 0.5, not 2.5)")


def test_a_node_passes_on_the_reason_of_its_upstream(start, smooth):
    team = start(name="team")
    node = start(f"--upstream={team.address}", name="node")
    result(team.control("compile", smooth(), V3))
    message = miss(node, smooth(), "--target=x86-64")
    assert re.search(r"no upstream has it either; there, .* \(x86-64-v3, not x86-64\)", message)


def import_altered(daemon, alter):
    """Replace the daemon's only entry with one under another key, as another build would have."""
    (entry,) = daemon.client.entries()
    artifact = wire.artifact.Artifact.FromString(daemon.client.fetch(entry.digest))
    alter(artifact)
    blob = artifact.SerializeToString()
    daemon.client.call("ClearCache")
    fields = {"key": "a" * 64, "digest": wire.sha256(blob), "label": entry.label, "artifact": blob}
    daemon.client.call("ImportCacheEntries", entries=[fields])


@pytest.mark.parametrize(
    ("alter", "reason"),
    [
        (
            lambda it: setattr(it.source, "compiler", "0" * 64),
            "the build (stencild's compiler 00000000, not ",
        ),
        (lambda it: setattr(it.source, "toolchain", "LLVM 21"), "the build (LLVM 21, not LLVM 22"),
        (lambda it: it.ClearField("source"), "the build (an earlier release of stencild)"),
        (lambda it: setattr(it.source, "program", b"\xff"), "the program (its contents)"),
        (
            lambda it: it.variant.layout.__setitem__(1, 99),
            "the layout ('u' is contiguous along nothing",
        ),
    ],
)
def test_an_entry_from_elsewhere_is_named_as_such(start, smooth, alter, reason):
    daemon = start()
    result(daemon.control("compile", smooth(), V3))
    import_altered(daemon, alter)
    assert f"differs in {reason}" in miss(daemon, smooth(), V3)


def counts(compiled, already_cached=0, failed=0):
    return {"compiled": compiled, "already_cached": already_cached, "failed": failed}


def test_the_cache_is_compiled_for_processors_and_gpus_that_the_host_lacks(
    start, smooth, stencil_file
):
    login = start(**WITH_NVRTC)
    result(login.control("compile", smooth(), V3, "--no-fma", "--contiguous=horizontal"))
    result(login.control("compile", stencil_file(), V3))
    result(login.control("explain", stencil_file(), V3, "--after=lower"))
    command = ["cache", "compile", "--target=neoverse-v2,sm_90", "--target=cuda:sm_80"]
    assert result(login.control(*command)) == counts(6)

    # A backend keeps the entry's layout, and another has its own default.
    for flags in (
        ["--target=neoverse-v2", "--contiguous=horizontal"],
        ["--backend=cuda", "--target=sm_90"],
    ):
        assert (
            result(login.control("compile", "--strict", smooth(), "--no-fma", *flags))["cache"]
            == "hit"
        )
    assert "smooth for cuda sm_80" in {entry.label for entry in login.client.entries()}
    assert result(login.control("cache", "compile", "--target=sm_90")) == counts(0, 2)
    assert result(login.control("cache", "compile", V3, "--contiguous=vertical")) == counts(1, 1)


def test_an_export_of_another_build_is_compiled_again(start, smooth, folder):
    old, new = start(name="old"), start(name="new")
    result(old.control("compile", smooth(), V3))
    import_altered(old, lambda it: setattr(it.source, "compiler", "0" * 64))
    result(old.control("cache", "export", folder / "file"))
    assert result(new.control("cache", "compile", V3, "--from", folder / "file")) == counts(1)
    assert result(new.control("compile", "--strict", smooth(), V3))["cache"] == "hit"


def test_compiling_the_cache_says_what_it_cannot_do(start, smooth):
    daemon = start()
    assert "run the model once first" in complaint(daemon.control("cache", "compile", V3))
    result(daemon.control("compile", smooth(), V3))
    unknown = complaint(daemon.control("cache", "compile", "--target=z80"))
    assert "no backend has the target 'z80'\n  cpu: x86-64, " in unknown
    refused = complaint(daemon.control("cache", "compile", "--target=cpu:z80"))
    assert "smooth for cpu z80: the backend 'cpu' has no target 'z80'" in refused
    import_altered(daemon, lambda it: it.ClearField("source"))
    assert "1 entries are left out" in complaint(daemon.control("cache", "compile", V3))


def test_one_cause_of_many_failures_is_printed_once(start, stencil_file):
    daemon = start()
    for number in range(3):
        result(daemon.control("compile", stencil_file(number)))
    refused = complaint(daemon.control("cache", "compile", "--target=cpu:z80"))
    assert refused.count("has no target") == refused.count("s for cpu z80 and 2 more: ") == 1


def test_compiling_more_than_the_cache_holds_fails(start, stencil_file, folder):
    large, small = start(name="large"), start("--cache-size=64K", name="small")
    for number in range(40):
        result(large.control("compile", stencil_file(number), "--backend=reference"))
    result(large.control("cache", "export", folder / "file"))
    outcome = small.control("cache", "compile", V3, "--from", folder / "file")
    assert "a larger --cache-size" in complaint(outcome)
