"""Files, flags and text as people write them, and as damage leaves them."""

import contextlib
import os
import resource
import sqlite3
import subprocess

import numpy as np
import pytest

import stencild
import wire
from daemons import BIN, complaint, fails, result, run

FORGERY = "a\x1b[31m\njob-00000000  forged\u009b"


def text_of(daemon, *arguments):
    outcome = run("stencilctl", "--address", daemon.socket, *arguments)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("1.5GiB", 3 << 29),
        ("010G", 10 << 30),
        ("0.5 mb", 1 << 19),
        ("0100000", 100_000),
        ("0x10000", 65_536),
    ],
)
def test_a_size_is_decimal_and_may_have_a_fraction(start, text, size):
    assert start(f"--cache-size={text}").client.statistics().cache_capacity_bytes == size


@pytest.mark.parametrize("text", ["1.5", "G", "1,5G", "9E", "-2G"])
def test_what_is_no_size_is_named(text):
    assert f"{text} is not a size such as" in complaint(
        run("stencilctl", "cache", "gc", f"--max-size={text}")
    )


def test_a_count_with_a_leading_zero_is_decimal(start, folder):
    (folder / "count.stencil").write_text("stencil count(n: i32[]) { n = n + 1; }")
    flags = ["--steps=010", "--set=n=0", f"--out=n={folder}/n.npy"]
    result(start("--workers=08").control("run", folder / "count.stencil", *flags))
    assert np.load(folder / "n.npy") == 10


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_an_access_file_and_a_configuration_may_have_any_line_ends(start, folder, end):
    token = "0123456789abcdef"
    (folder / "access").write_text(f"# Roles{end}token tester compile {token}{end}", newline="")
    (folder / "config").write_text(f'# Flags{end}access-file = "{folder}/access"{end}', newline="")
    daemon = start("--config", folder / "config", port="127.0.0.1:0")
    assert not daemon.connect(token).compile(1).cache_hit
    with fails("UNAUTHENTICATED"):
        daemon.connect().compile(1)


def test_a_label_forges_no_row_of_a_listing(start):
    daemon = start()
    buffer = {"type": wire.ir.SCALAR_TYPE_I64, "axes": [{"name": "I", "size": 4}], "label": FORGERY}
    source = daemon.client.call("CreateBuffer", buffer=buffer).id
    daemon.client.run_job(2, source, source, label=FORGERY)
    for kind in ("jobs", "buffers"):
        _heading, row = text_of(daemon, kind, "list").splitlines()
        assert r"a\033[31m\njob-00000000  forged\302\233" in row
        assert result(daemon.control(kind, "list"))[kind][0]["label"] == FORGERY


def test_text_that_is_not_utf8_is_refused_or_replaced_and_the_log_stays_json(start, folder):
    daemon = start()
    program = folder / os.fsdecode(b"caf\xe9.stencil")
    program.write_text("stencil count(n: i32[]) { n = n + 1; }")
    result(daemon.control("compile", program))
    assert stencild.compile_file(program, stencild.Options(address=daemon.socket)).cache_hit
    flags = ["--remote", "--set=n=0", "--series=n", "--label", os.fsdecode(b"\xff")]
    assert "label '\ufffd' is not UTF-8" in complaint(daemon.control("run", program, *flags))
    program.write_bytes(b"stencil `caf\xe9`() {}")
    assert "this name is not UTF-8" in complaint(daemon.control("compile", program))

    request = wire.order(1).SerializeToString().replace(b"times", b"t\xffmes")
    with fails("INVALID_ARGUMENT", "not UTF-8"):
        daemon.client.channel.unary_unary("/stencild.v1.Daemon/Compile")(request)
    assert daemon.events("listening")


@pytest.mark.parametrize(
    "damage", ["label = CAST(x'6ce1' AS TEXT)", "label = 'a' || char(10)", "size = 1"]
)
def test_a_damaged_label_or_size_stops_nothing_and_is_repaired(start, folder, damage):
    daemon = start()
    daemon.client.compile(1)
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.database)) as database, database:
        database.execute(f"UPDATE entries SET {damage}")

    daemon = start()
    assert len(text_of(daemon, "cache", "list").splitlines()) == 1
    result(daemon.control("cache", "export", folder / "exported"))
    assert result(start(name="other").control("cache", "import", folder / "exported")) == {
        "imported_entries": 1
    }
    assert "repaired" in complaint(daemon.control("cache", "verify"))
    assert result(daemon.control("cache", "verify")) == {"intact_entries": 1, "damaged_entries": 0}
    assert daemon.client.compile(1).cache_hit


def test_a_damaged_key_hides_no_other_entry(start):
    daemon = start()
    keys = sorted(daemon.client.compile(number).key for number in range(3))
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.database)) as database, database:
        database.execute(
            "UPDATE entries SET key = key || CAST(x'e1' AS TEXT) WHERE key = ?", keys[:1]
        )
    page = start().client.call("ListCacheEntries", page_size=1)
    assert ([each.key for each in page.entries], page.next_page_token) == (keys[1:2], keys[1])


def within(mebibytes, daemon, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2)

    command = [BIN / "stencilctl", "--address", daemon.socket, *arguments]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, preexec_fn=cap, env=environment, capture_output=True, text=True)


def test_an_array_takes_its_own_size_and_one_that_does_not_fit_is_named(start, folder):
    np.lib.format.open_memmap(folder / "x.npy", "w+", "f8", (33 << 20,))[-1] = 7
    (folder / "sum.stencil").write_text(
        "horizontal I; stencil sum(x: f64[I], y: f64[]) { y = sum_over[x](x); }"
    )
    daemon, command = (
        start(),
        ["run", folder / "sum.stencil", f"--in=x={folder}/x.npy", "--series=y"],
    )
    assert "y: 7" in within(264 + 200, daemon, *command).stdout
    assert "x.npy: there is not enough memory" in complaint(within(200, daemon, *command))
    assert "at most 64 MiB" in complaint(within(200, daemon, "compile", folder / "x.npy"))
    with pytest.raises(stencild.ProgramError, match="at most 64 MiB"):
        stencild.compile_file(folder / "x.npy")


def test_a_text_of_many_tokens_is_refused_in_little_memory(start, folder):
    (folder / "long.stencil").write_text("stencil s(x: f64[]) { x = " + "(" * (20 << 20))
    assert "nests too deeply" in complaint(within(200, start(), "print", folder / "long.stencil"))


@pytest.fixture
def small_disk(folder):
    """A folder on a disk of its own, and a function that fills the disk."""
    disk = folder / "daemon"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-ttmpfs", "-osize=1m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")

    def fill():
        with contextlib.suppress(OSError):
            (disk / "fill").write_bytes(bytes(2 << 20))

    yield disk, fill
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("name", ["out.nc", "out.npy"])
def test_an_output_on_a_full_disk_names_the_cause(small_disk, start, stencil_file, folder, name):
    disk, fill = small_disk
    np.save(folder / "f.npy", np.ones(3))
    fill()
    flags = [f"--in=f={folder}/f.npy", f"--out=out={disk / name}"]
    message = complaint(start(name="elsewhere").control("run", stencil_file(), *flags))
    assert "No space left" in message
    assert "make room" in message
    assert [each.name for each in disk.iterdir()] == ["fill"]


def test_upkeep_on_a_full_disk_names_a_way_out_that_works(small_disk, start):
    daemon = start()
    for number in range(5):
        daemon.client.compile(number)
    small_disk[1]()
    message = complaint(daemon.control("cache", "gc", "--max-size=0"))
    assert "its disk is full" in message
    assert "stencilctl cache clear" in message
    assert result(daemon.control("cache", "clear")) == {"removed_entries": 5}
    daemon.client.compile(0)
    assert len(daemon.client.entries()) == 1
