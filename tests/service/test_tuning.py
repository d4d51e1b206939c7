"""Winners of tuning: who may record them, where they travel, and which runs use them."""

import json

import numpy as np
import pytest

import wire
from daemons import complaint, eventually, fails, result

WINNER = "registers=4"
TOKENS = {role: f"secret-of-{role}-0123456789" for role in ("jobs", "admin")}


def record(daemon, key, device="any", size_class=1, tuning=WINNER):
    winner = {"device": device, "size_class": size_class, "tuning": tuning}
    return daemon.client.call("RecordTuning", key=key, name="s", winner=winner)


def winners(daemon, number=1):
    listed = daemon.client.compile(number, backend="cpu").winners
    return {(each.device, each.size_class): each.tuning for each in listed}


def tunings_in_cache(daemon):
    """Returns the tuning of each artifact."""
    entries = [each for each in daemon.client.entries() if "winners" not in each.label]
    artifacts = [daemon.client.fetch(each.digest) for each in entries]
    return {wire.artifact.Artifact.FromString(each).variant.tuning for each in artifacts}


def cpu_of(daemon):
    return daemon.client.call("ListDevices").devices[-1].description


@pytest.fixture
def command(folder, stencil_file):
    """The arguments of a run with 1,600 bytes, which are of size class 3."""
    np.save(folder / "f.npy", np.arange(100.0))
    return [stencil_file(), "--in", f"f={folder}/f.npy"]


def run(daemon, command, folder, *flags):
    outcome = daemon.control("run", *command, "--out", f"out={folder}/out.npy", *flags)
    result(outcome)
    assert np.load(folder / "out.npy").tolist() == list(range(1, 101))
    return outcome


@pytest.mark.parametrize("place", [[], ["--remote"]])
def test_a_run_uses_only_the_winner_of_its_device_and_size(start, command, folder, place):
    daemon = start()
    key = result(daemon.control("compile", command[0]))["key"]
    record(daemon, key, "another device", 3, "registers=2")
    record(daemon, key, cpu_of(daemon), 3)
    run(daemon, command, folder, *place, "--tuning", "default")
    assert tunings_in_cache(daemon) == {""}
    run(daemon, command, folder, *place)
    assert tunings_in_cache(daemon) == {"", WINNER}


@pytest.mark.parametrize("place", [[], ["--remote"]])
def test_tune_records_under_the_key_that_a_run_asks_for(start, command, folder, place):
    daemon = start()
    before = (folder / "f.npy").read_bytes()
    report = result(daemon.control("tune", *command, *place, "--seconds", 100))
    assert report["recorded"]
    assert report["schedules"] >= 2
    assert (folder / "f.npy").read_bytes() == before
    assert not daemon.client.call("ListBuffers").buffers

    key = json.loads(run(daemon, command, folder).stdout)["key"]
    (winner,) = daemon.client.call("GetTuning", key=key).winners
    assert (winner.device, winner.size_class) == (cpu_of(daemon), 3)
    assert (winner.device, winner.tuning) == (report["device"], report["tuning"])


@pytest.mark.parametrize("place", [[], ["--remote"]])
def test_a_strict_run_without_the_winners_binary_says_so_and_runs(start, command, folder, place):
    daemon = start()
    record(daemon, result(daemon.control("compile", command[0]))["key"], cpu_of(daemon), 3)
    said = run(daemon, command, folder, *place, "--strict").stderr + daemon.log.read_text()
    assert "without its tuning" in said
    assert tunings_in_cache(daemon) == {""}


def test_the_later_winner_of_a_device_and_size_replaces_the_earlier(start):
    daemon = start()
    key = daemon.client.compile(1, backend="cpu").key
    record(daemon, key, tuning="tile=1,registers=2")
    record(daemon, key, size_class=2)
    assert winners(daemon) == {("any", 1): "registers=2,tile=1", ("any", 2): WINNER}
    record(daemon, key, tuning="default")
    daemon.stop()
    assert winners(start()) == {("any", 1): "default", ("any", 2): WINNER}


def test_an_ill_formed_winner_or_tuning_is_refused(start, stencil_file):
    daemon = start()
    key = daemon.client.compile(1, backend="cpu").key
    for wrong, text in [
        ({"key": "abc"}, "a key is 64"),
        ({"device": ""}, "needs a device"),
        ({"size_class": -1}, "a size class must be"),
        ({"tuning": "speed=11"}, "no knob 'speed'; choose from registers"),
        ({"tuning": "registers=3"}, "cannot be '3'; choose from 0, 1, 2, 4"),
    ]:
        with fails("INVALID_ARGUMENT", text):
            record(daemon, **{"key": key} | wrong)
    assert winners(daemon) == {}
    refusal = daemon.control("compile", stencil_file(), "--tuning", "warps=4")
    assert "no knob 'warps'" in complaint(refusal)


def test_winners_travel_up_and_down(start):
    team = start(name="team")
    first, second, late = (start(f"--upstream={team.address}", name=f"n{i}") for i in range(3))
    key = second.client.compile(1, backend="cpu").key
    assert record(first, key).notice == ""
    assert winners(late) == winners(team) == {("any", 1): WINNER}

    # This node had the program before. It asks again after a while, or after a restart.
    second.stop()
    second = start(f"--upstream={team.address}", name="n1")
    assert eventually(lambda: winners(second)) == {("any", 1): WINNER}
    team.stop()
    assert winners(second) == {("any", 1): WINNER}


@pytest.mark.parametrize("role", TOKENS)
def test_only_an_admin_records_for_the_team(start, folder, role):
    (folder / "access").write_text(f"token node {role} {TOKENS[role]}\n")
    (folder / "token").write_text(TOKENS[role])
    team = start("--access-file", folder / "access", name="team", port="127.0.0.1:0")
    node = start(f"--upstream={team.address}", f"--token-file={folder}/token")
    notice = record(node, node.client.compile(1, backend="cpu").key).notice
    assert winners(node) == {("any", 1): WINNER}
    assert winners(team) == (winners(node) if role == "admin" else {})
    assert ("recording a winner of tuning needs the role 'admin'" in notice) == (role != "admin")


def test_an_import_adds_winners_and_loses_none(start, folder):
    here, there = start(name="here"), start(name="there")
    key = here.client.compile(1, backend="cpu").key
    record(here, key, "both", tuning="tile=1")
    record(here, key, "here")
    record(there, key, "both", tuning="tile=2")
    record(there, key, "there")
    result(here.control("cache", "export", folder / "export"))
    result(there.control("cache", "import", folder / "export"))
    assert winners(there) == {("both", 1): "tile=2", ("here", 1): WINNER, ("there", 1): WINNER}
    assert result(there.control("cache", "compile", "--target", "armv8-a"))["compiled"] == 1


def test_a_record_of_a_later_format_is_not_imported(start):
    blob = wire.service.TuningRecord(format_version=2).SerializeToString()
    label = "s for all devices, as the winners of tuning"
    entry = {"key": "0" * 64, "digest": wire.sha256(blob), "label": label, "artifact": blob}
    with fails("FAILED_PRECONDITION", "has the format 2"):
        start().client.call("ImportCacheEntries", entries=[entry])
