import contextlib
import pathlib
import sqlite3

import numpy as np
import pytest

import wire
from daemons import complaint, fails, result

FORMAT_1 = pathlib.Path(__file__).with_name("format_1.cache")


def contents(daemon):
    entries = daemon.client.entries()
    return {each.key: (each.label, daemon.client.fetch(each.digest)) for each in entries}


def alter(daemon, statement, *values):
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.database)) as database, database:
        database.execute(statement, values)


def test_an_export_lets_a_daemon_without_network_run_in_strict_mode(start, folder, stencil_file):
    login, node = start(name="login"), start(name="node")
    result(login.control("compile", stencil_file(3)))
    # More than one message, and more than one batch.
    login.client.call("ImportCacheEntries", entries=[wire.entry(i, 3 << 20) for i in range(3)])
    assert result(login.control("cache", "export", folder / "file")) == {"exported_entries": 4}
    for _ in range(2):
        outcome = node.control("cache", "import", folder / "file")
        assert (result(outcome), outcome.stderr) == ({"imported_entries": 4}, "")
    assert contents(node) == contents(login)

    np.save(folder / "f.npy", np.arange(4.0))
    arrays = ["--in", f"f={folder}/f.npy", "--out", f"out={folder}/out.npy"]
    result(node.control("run", stencil_file(3), *arrays, STENCILD_STRICT=1))
    assert np.load(folder / "out.npy").tolist() == [3, 4, 5, 6]
    for where in ([], ["--remote"]):
        missing = node.control("run", stencil_file(4), *arrays, *where, STENCILD_STRICT=1)
        assert "is not in the cache, and strict mode compiles nothing" in complaint(missing)
    assert "STENCILD_STRICT must be" in complaint(node.control("stats", STENCILD_STRICT="on!"))
    assert node.client.statistics().compilations == 0


def test_a_file_of_format_1_opens_whole(start):
    daemon = start()
    outcome = daemon.control("cache", "import", FORMAT_1)
    assert result(outcome) == {"imported_entries": 2}
    assert "another build of stencild" in outcome.stderr
    entries = [wire.entry(number, 20) for number in range(2)]
    assert contents(daemon) == {each.key: (each.label, each.artifact) for each in entries}


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a file of"),
        (lambda data: data[:20], "in its header"),
        (lambda data: data[:-1], "cut short or damaged at entry 3"),
        (lambda data: data[:-69], "cut short or damaged at entry 3"),
        (lambda data: data + data, "goes on after its end"),
        (lambda data: flip(data, data.index(wire.entry(1, 20).artifact)), "damaged at entry"),
        (lambda data: flip(data, data.index(wire.entry(1, 20).key.encode())), "checksum is wrong"),
        (lambda data: data.replace(b"\x08\x01\x12", b"\x08\x03\x12", 1), "has the format 3"),
    ],
)
def test_nothing_of_a_damaged_or_newer_file_is_imported(start, folder, spoil, cause):
    daemon = start()
    (folder / "file").write_bytes(spoil(FORMAT_1.read_bytes()))
    assert cause in complaint(daemon.control("cache", "import", folder / "file"))
    assert daemon.client.entries() == []


def test_the_daemon_checks_what_it_is_to_import(start):
    client = start().client
    wrong = wire.entry(1, 20)
    wrong.artifact += b"!"
    with fails("DATA_LOSS", "does not have its digest"):
        client.call("ImportCacheEntries", entries=[wire.entry(0, 20), wrong])
    assert client.entries() == []


def test_an_import_that_does_not_fit_fails(start, folder):
    large, small = start(name="large"), start("--cache-size=1M", name="small")
    large.client.call("ImportCacheEntries", entries=[wire.entry(i, 400_000) for i in range(5)])
    result(large.control("cache", "export", folder / "file"))
    assert "larger --cache-size" in complaint(small.control("cache", "import", folder / "file"))


def test_a_failed_export_leaves_the_old_file(start, folder):
    daemon = start()
    daemon.stop()
    (folder / "file").write_text("old")
    assert "no stencild answers" in complaint(daemon.control("cache", "export", folder / "file"))
    assert (folder / "file").read_text() == "old"


def test_verify_removes_what_is_damaged_and_then_passes(start):
    daemon = start()
    damaged, _ = daemon.client.compile(1), daemon.client.compile(2)
    alter(daemon, "UPDATE blobs SET bytes = substr(bytes, 2) WHERE digest = ?", damaged.digest)
    daemon = start()
    outcome = daemon.control("cache", "verify")
    assert "have been repaired or removed" in complaint(outcome)
    assert '"damaged_entries": 1' in outcome.stdout
    assert result(daemon.control("cache", "verify")) == {"intact_entries": 1, "damaged_entries": 0}


def test_gc_removes_by_age_and_by_size_and_gives_the_room_back(start):
    daemon = start()
    daemon.client.compile(1)
    daemon.client.compile(2)
    alter(daemon, "UPDATE entries SET last_use = last_use - 10 * 86400 * 1000000")
    daemon = start()
    used = daemon.client.compile(2)
    assert result(daemon.control("cache", "gc", "--unused-days=11"))["removed_entries"] == 0
    assert result(daemon.control("cache", "gc", "--unused-days=9"))["removed_entries"] == 1
    assert list(contents(daemon)) == [used.key]

    entries = [wire.entry(i, 1 << 20) for i in range(8)]
    daemon.client.call("ImportCacheEntries", entries=entries)
    assert result(daemon.control("cache", "gc", "--max-size=3M"))["removed_entries"] == 7
    assert set(contents(daemon)) == {each.key for each in entries[-2:]}
    assert sum(path.stat().st_size for path in daemon.cache.glob("cache.db*")) < 3 << 20
    assert "--unused-days or --max-size" in complaint(daemon.control("cache", "gc"))
    assert "not a number of days" in complaint(daemon.control("cache", "gc", "--unused-days=nan"))
