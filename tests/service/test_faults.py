"""What goes wrong with a service. `make stress` runs the long forms."""

import concurrent.futures
import contextlib
import itertools
import os
import random
import shutil
import signal
import sqlite3
import threading
import time

import grpc
import numpy as np
import pytest

import stencild
import wire
from daemons import complaint, eventually, fails, footprint, result

Code = grpc.StatusCode


@contextlib.contextmanager
def meanwhile(action, threads=2):
    """Calls `action` with one number after another until the block ends, or it returns False."""
    numbers, enough = itertools.count(), threading.Event()

    def repeat():
        while not enough.is_set() and action(next(numbers)) is not False:
            pass

    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        loops = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            enough.set()
    for loop in loops:
        loop.result()


def test_many_cold_keys_at_once_meet_a_bounded_queue_while_hits_go_on(start, scale):
    count, room = scale(300, 2000), 16
    daemon = start("--workers=1", f"--queue-size={room}")
    client = daemon.client
    client.compile(count)
    memory, _ = footprint(daemon.process.pid)
    with daemon.frozen_worker():
        calls = [client.daemon.Compile.future(wire.order(i)) for i in range(count)]
        eventually(lambda: sum(call.done() for call in calls) >= count - room - 1)
        assert {call.code() for call in calls if call.done()} == {Code.RESOURCE_EXHAUSTED}
        assert client.statistics().queued <= room
        assert client.obtain(count).cache_hit
        assert footprint(daemon.process.pid)[0] < memory + 200

    def compile_with_our_client(number):
        text = f"horizontal I; stencil s(out: i64[I]) {{ out = {number}; }}"
        out = np.empty(1, np.int64)
        stencild.compile(text, stencild.Options(backend="reference", address=daemon.socket))(out)
        return out[0]

    with concurrent.futures.ThreadPoolExecutor(4 * room) as pool:
        with daemon.frozen_worker():
            rejected = client.statistics().rejections
            answers = [pool.submit(compile_with_our_client, number) for number in range(count)]
            eventually(lambda: client.statistics().rejections > rejected or answers[0].done())
        assert [answer.result() for answer in answers] == list(range(count))


def test_more_waiters_than_threads_leave_room_for_hits_and_health(start):
    daemon = start()
    client = daemon.client
    client.compile(0)
    with daemon.frozen_worker():
        calls = []
        while len(calls) < 2100:
            calls.extend(client.daemon.Compile.future(wire.order(1)) for _ in range(100))
            eventually(lambda: (now := client.statistics()).misses + now.rejections > len(calls))
        assert client.obtain(0).cache_hit
        assert result(daemon.control("health"))
    assert {call.code() for call in calls} == {Code.OK, Code.RESOURCE_EXHAUSTED}
    assert not client.obtain(2).cache_hit


def test_a_compiler_that_exhausts_its_memory_fails_that_request_alone(start):
    client = start("--memory-limit=100M").client
    with fails("FAILED_PRECONDITION", "memory"):
        client.compile(1, additions=300_000, backend="cpu")
    assert client.entries() == []
    assert not client.obtain(1, backend="cpu").cache_hit


def test_kill_9_during_writes_leaves_a_sound_database_and_no_partial_hit(start, scale, folder):
    for round_ in range(scale(8, 200)):
        daemon = start("--cache-size=4M")
        for listed in daemon.client.entries():
            assert wire.sha256(daemon.client.fetch(listed.digest)) == listed.digest
        assert daemon.client.statistics().cache_faults == 0
        writing = threading.Event()

        def write(number, client=daemon.client, first=round_ * 10_000, writing=writing):
            try:
                client.compile(first + number)
                client.call("ImportCacheEntries", entries=[wire.entry(first + number, 200_000)])
            except grpc.RpcError:
                return False
            finally:
                writing.set()
            return True

        with meanwhile(write, threads=4):
            writing.wait()
            time.sleep(random.uniform(0, 0.05))
            daemon.process.kill()
        daemon.stop()
        # On a copy, so that it is the next daemon that recovers from the log.
        copy = shutil.copytree(daemon.cache, folder / "copy")
        with contextlib.closing(sqlite3.connect(copy / "cache.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert database.execute("SELECT count(*) FROM entries").fetchone()[0] > 0
        shutil.rmtree(copy)


@pytest.mark.parametrize("damage", ["flipped", "cut", "database"])
def test_what_is_damaged_is_never_served_but_compiled_again(start, damage):
    daemon = start()
    first = daemon.client.compile(1, backend="cpu")
    blob = daemon.client.fetch(first.digest)
    daemon.stop()
    if damage == "database":
        pages = daemon.database.read_bytes()
        daemon.database.write_bytes(pages[:100] + b"\xff" * (len(pages) - 100))
    else:
        spoilt = blob[:-9] if damage == "cut" else blob[:-9] + bytes([blob[-9] ^ 1]) + blob[-8:]
        with contextlib.closing(sqlite3.connect(daemon.database)) as database, database:
            database.execute("UPDATE blobs SET bytes = ?", [spoilt])

    daemon = start()
    second = daemon.client.obtain(1, backend="cpu")
    assert (second.cache_hit, second.digest) == (False, first.digest)
    assert daemon.events("cache_fault")
    assert (daemon.cache / "cache.db.damaged").exists() == (damage == "database")
    assert result(daemon.control("cache", "verify"))["intact_entries"] == 1


def test_on_a_read_only_disk_it_answers_and_later_recovers(start):
    daemon = start()
    daemon.client.compile(1)
    daemon.stop()
    daemon.database.chmod(0o400)
    daemon.cache.chmod(0o500)
    # Without this right, modes bind root too.
    daemon = start(prefix=["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0))
    assert daemon.client.obtain(1).cache_hit
    assert [daemon.client.obtain(2).cache_hit for _ in range(2)] == [False, False]
    doctor = daemon.control("doctor")
    assert complaint(doctor)
    assert "keeps nothing new" in doctor.stdout

    daemon.cache.chmod(0o700)
    daemon.database.chmod(0o600)
    assert [daemon.client.obtain(2).cache_hit for _ in range(2)] == [False, True]
    assert daemon.control("doctor").returncode == 0


def test_a_cap_of_a_tenth_of_the_working_set_fails_no_request_and_no_job(start, scale):
    cap, additions = scale(256 << 10, 4 << 20), 1000
    daemon = start(f"--cache-size={cap}")
    client = daemon.client
    programs = 10 * cap // len(client.fetch(client.compile(0, additions).digest)) + 1
    source, target = client.new_buffer(), client.new_buffer()

    def run_job(number):
        assert client.run_job(number % 5, source, target).state == wire.jobs.Job.SUCCEEDED

    with meanwhile(run_job, threads=1):
        for number in range(2 * programs):
            client.obtain(number % programs, additions)
            assert daemon.database.stat().st_size <= 1.25 * cap
    assert client.statistics().cache_entries < programs / 5
    assert client.statistics().cache_faults == 0


def test_the_log_of_the_database_stays_bounded_though_readers_never_pause(start, scale):
    daemon = start()
    client = daemon.client
    client.compile(1)
    log = daemon.cache / "cache.db-wal"
    with meanwhile(lambda _: client.obtain(1)):
        for first in range(0, scale(3000, 100_000), 20):
            # Each entry is a transaction.
            entries = [wire.entry(first + i, 1000) for i in range(20)]
            client.call("ImportCacheEntries", entries=entries)
            assert log.stat().st_size < 8 << 20
    statistics = client.statistics()
    assert (statistics.cache_entries, statistics.cache_faults) == (scale(3000, 100_000) + 1, 0)
    assert statistics.hits > 0


def test_sigterm_under_load_finishes_all_that_was_accepted(start):
    daemon = start("--workers=1")
    client = daemon.client
    with daemon.frozen_worker():
        calls = [client.daemon.Compile.future(wire.order(i)) for i in range(100)]
        eventually(lambda: client.statistics().misses == 100)
        daemon.process.send_signal(signal.SIGTERM)
        eventually(lambda: client.call("Identify").stopping)
        with fails("UNAVAILABLE"):
            client.compile(100)
    keys = {call.result().key for call in calls}
    assert daemon.process.wait() == 0
    assert {entry.key for entry in start().client.entries()} == keys
    assert len(keys) == 100


def test_warm_calls_leave_the_clients_memory_and_descriptors_level(start, scale, stencil_file):
    stencil = stencild.compile_file(stencil_file(), stencild.Options(address=start().socket))
    f, out = np.zeros(100), np.zeros(100)

    def call(times):
        for number in range(times):
            # More sets of arguments than the runtime remembers.
            size = 1 + number % 100
            stencil(f[:size], out[:size])
        return footprint(os.getpid())

    memory, descriptors = call(1000)
    later_memory, later_descriptors = call(scale(50_000, 1_000_000))
    assert out.tolist() == [1] * 100
    assert later_memory < memory + 1
    assert later_descriptors <= descriptors


def test_hits_leave_the_daemons_memory_and_descriptors_level(start, scale):
    daemon = start()
    request = wire.order(1)

    def hit(times):
        for _ in range(times // 10):
            calls = [daemon.client.daemon.Compile.future(request) for _ in range(10)]
            assert len({call.result().digest for call in calls}) == 1
        return footprint(daemon.process.pid)

    memory, descriptors = hit(1000)
    later_memory, later_descriptors = hit(scale(3000, 1_000_000))
    assert later_memory < memory + 8
    assert later_descriptors <= descriptors
