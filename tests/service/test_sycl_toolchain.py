"""How the daemon runs a SYCL compiler. Scripts stand in for one, so nothing is loaded."""

import concurrent.futures
import pathlib

import numpy as np
import pytest

from daemons import eventually, fails, result

WRITES_ITS_ARGUMENTS = 'printf "<%s>" "$@" > stencil.so'


@pytest.fixture
def compiler(folder):
    def write(body=WRITES_ITS_ARGUMENTS, version="1.0"):
        path = folder / "a compiler"
        path.write_text(
            f'#!/bin/sh\nif [ "$1" = --version ]; then echo "Fake {version}"; exit; fi\n{body}\n'
        )
        path.chmod(0o755)
        return f"--sycl-compiler={path}"

    return write


@pytest.fixture
def scratch(folder):
    (folder / "scratch").mkdir()
    return folder / "scratch"


def listed(daemon):
    (backend,) = (b for b in daemon.client.call("ListBackends").backends if b.name == "sycl")
    return backend


def obtain(daemon, number=1):
    return daemon.client.obtain(number, backend="sycl")


def has_ended(process_id):
    try:
        return ") Z " in pathlib.Path(f"/proc/{process_id}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ([], "start it with --sycl-compiler"),
        (["--sycl-compiler=/absent/icpx"], "cannot run /absent/icpx: No such file"),
        (["--sycl-compiler=false"], "false has failed (exit status 1)"),
    ],
)
def test_without_a_compiler_the_backend_is_listed_with_the_reason(start, flags, reason):
    daemon = start(*flags)
    assert reason in listed(daemon).unavailable
    with fails("FAILED_PRECONDITION", reason):
        obtain(daemon)
    assert [device.id for device in daemon.client.call("ListDevices").devices] == ["cpu"]


def test_the_version_and_the_flags_are_in_the_key(start, compiler):
    receipts = []
    for version, flags in [("1.0", "-a"), ("1.0", " -a "), ("1.1", "-a"), ("1.0", "-b")]:
        daemon = start(compiler(version=version), f"--sycl-flags={flags}")
        assert listed(daemon).version == f"Fake {version}, with {flags.strip()}"
        receipts.append(obtain(daemon))
        daemon.stop()
    assert [receipt.cache_hit for receipt in receipts] == [False, True, False, False]


def test_no_shell_reads_the_flags_and_none_can_turn_on_fast_math(start, compiler):
    daemon = start(compiler(), "--sycl-flags=$HOME;* -ffast-math")
    code = daemon.client.fetch(obtain(daemon).digest)
    assert b"<$HOME;*><-ffast-math><-ffp-model=precise><-fno-fast-math><-ffp-contract=off>" in code


def test_clients_share_one_run_of_the_compiler(start, compiler, folder, scratch):
    body = (
        f"echo >> {folder}/runs; until [ -e {folder}/go ]; do sleep 0.01; done; echo > stencil.so"
    )
    daemon = start(compiler(body), TMPDIR=str(scratch))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        waiting = [pool.submit(obtain, daemon) for _ in range(8)]
        eventually(lambda: daemon.client.statistics().misses == 8)
        (folder / "go").touch()
    assert len({each.result().digest for each in waiting}) == 1
    assert (folder / "runs").read_text() == "\n"
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("end", ["the time limit", "a killed daemon"])
def test_a_hung_compiler_leaves_no_process_and_no_file(start, compiler, folder, scratch, end):
    body = f"sleep 600 & touch $TMPDIR/litter; echo $$ $! > ids; mv ids {folder}; wait"
    limit = 3 if end == "the time limit" else 0
    daemon = start(compiler(body), f"--time-limit={limit}", TMPDIR=str(scratch))
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(obtain, daemon)
        eventually((folder / "ids").exists)
        if not limit:
            daemon.process.kill()
        with fails("DEADLINE_EXCEEDED" if limit else "UNAVAILABLE"):
            waiting.result()
    for process_id in (folder / "ids").read_text().split():
        eventually(lambda process_id=process_id: has_ended(process_id))
    eventually(lambda: not list(scratch.iterdir()))


def test_the_compiler_is_bound_by_the_memory_limit(start, compiler):
    daemon = start(compiler("echo kibibytes: $(ulimit -S -d); exit 3"), "--memory-limit=1GiB")
    with fails("FAILED_PRECONDITION", "(exit status 3): kibibytes: 1048576"):
        obtain(daemon)


def test_a_compiler_that_is_killed_may_have_lacked_memory(start, compiler):
    with fails("FAILED_PRECONDITION", "is --memory-limit too low?"):
        obtain(start(compiler("kill -ABRT $$")))


def test_a_compiler_that_writes_nothing_has_failed(start, compiler):
    daemon = start(compiler("true"))
    with fails("FAILED_PRECONDITION", "has written nothing"):
        obtain(daemon)
    assert not daemon.client.entries()


@pytest.mark.parametrize("warm", [False, True])
def test_nothing_is_cached_under_the_key_of_a_compiler_that_was_replaced(start, compiler, warm):
    daemon = start(compiler(), "--workers=1")
    assert listed(daemon).version.startswith("Fake 1.0")
    if warm:
        obtain(daemon)
    compiler(version="2.0")
    with fails("FAILED_PRECONDITION", "restart"):
        obtain(daemon, 2)
    assert len(daemon.client.entries()) == warm


def test_the_text_is_shown_without_running_the_compiler(start, compiler, stencil_file):
    daemon = start(compiler("exit 1"))
    options = ["--backend=sycl", "--work-group=8,3", "--simd-width=4", "--simd-attribute"]
    shown = daemon.control("explain", stencil_file(), *options, "--after=sycl")
    assert "[[intel::num_simd_work_items(4)]]" in shown.stdout, shown.stderr


def test_the_attribute_is_in_the_key(start, compiler, stencil_file):
    daemon = start(compiler())
    command = ["compile", stencil_file(), "--backend=sycl", "--work-group=8", "--simd-width=4"]
    plain, for_fpga = (
        result(daemon.control(*command, *more)) for more in ([], ["--simd-attribute"])
    )
    assert plain["key"] != for_fpga["key"]


def test_code_that_does_not_load_is_explained_and_leaves_the_cpu_to_jobs(start, compiler):
    daemon = start(compiler())
    listing = result(daemon.control("devices"))
    assert [device["id"] for device in listing["devices"]] == ["cpu"]
    assert "needs the runtime of the daemon's SYCL compiler" in listing["no_sycl_reason"]
    findings = result(daemon.control("doctor"))["findings"]
    assert ["warning"] == [each["level"] for each in findings if "none for SYCL" in each["text"]]


def test_a_job_for_sycl_is_told_of_the_missing_compiler(start, stencil_file, folder):
    np.save(folder / "f.npy", np.arange(3.0))
    files = [f"--in=f={folder}/f.npy", f"--out=out={folder}/out.npy"]
    refused = start().control("run", stencil_file(), "--remote", "--backend=sycl", *files)
    assert "start it with --sycl-compiler" in refused.stdout + refused.stderr


def test_a_failure_that_passes_needs_no_restart(start, compiler, folder):
    body = f"[ -e {folder}/mended ] || {{ echo the disk is full; exit 1; }}; echo > stencil.so"
    daemon = start(compiler(body), TMPDIR=str(folder / "later"))
    assert f"cannot create {folder}/later/" in listed(daemon).unavailable
    (folder / "later").mkdir()
    assert "the disk is full" in daemon.client.call("ListDevices").no_sycl_reason
    (folder / "mended").touch()
    assert "needs the runtime" in daemon.client.call("ListDevices").no_sycl_reason


def test_a_slow_search_for_devices_holds_up_no_job_on_the_cpu(
    start, compiler, stencil_file, folder
):
    body = f"touch {folder}/begun; until [ -e {folder}/go ]; do sleep 0.01; done; echo > stencil.so"
    daemon = start(compiler(body), "--workers=2")
    np.save(folder / "f.npy", np.arange(3.0))
    files = [f"--in=f={folder}/f.npy", f"--out=out={folder}/out.npy"]
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        listing = pool.submit(daemon.client.call, "ListDevices")
        try:
            eventually((folder / "begun").exists)
            result(daemon.control("run", stencil_file(2), "--remote", "--device=cpu", *files))
            assert not listing.done()
        finally:
            (folder / "go").touch()
    assert np.load(folder / "out.npy").tolist() == [2, 3, 4]
