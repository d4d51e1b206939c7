import http.client
import json
import re
import signal
import subprocess
import tomllib

import pytest

import wire
from daemons import BIN, complaint, eventually, result, run, stencilctl


def scrape(daemon):
    connection = http.client.HTTPConnection(daemon.events("metrics")[0]["address"])
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    connection.close()
    samples = (line.rsplit(" ", 1) for line in lines if line.startswith("stencild_"))
    return {name.removeprefix("stencild_"): float(value) for name, value in samples}


def grpc_health(daemon):
    """The bytes of a HealthCheckResponse."""
    return daemon.client.channel.unary_unary("/grpc.health.v1.Health/Check")(b"")


def test_metrics_count_hits_compile_time_the_queue_and_devices(start):
    daemon = start("--metrics-listen=127.0.0.1:0", "--workers=1")
    with daemon.frozen_worker():
        calls = [daemon.client.daemon.Compile.future(wire.order(i)) for i in range(3)]
        eventually(lambda: scrape(daemon)["queue_depth"] == 2)
        assert scrape(daemon)["compilations_running"] == 1
    assert not any(call.result().cache_hit for call in calls)
    daemon.client.compile(0)
    daemon.client.new_buffer()

    page = scrape(daemon)
    assert (page["cache_hits_total"], page["cache_misses_total"], page["queue_depth"]) == (1, 3, 0)
    assert page["compile_seconds_count"] == page['compile_seconds_bucket{le="+Inf"}'] == 3
    assert page["compile_seconds_sum"] > 0
    used = [value for name, value in page.items() if name.startswith("device_used_bytes{")]
    assert used == [daemon.client.call("ListDevices").devices[0].used_bytes]
    assert used[0] > 0
    documented = (wire.ROOT / "docs/reference/operations.md").read_text()
    names = {re.sub(r"(_bucket|_sum|_count)?(\{.*)?$", "", name) for name in page}
    assert [name for name in names if f"`{name}`" not in documented] == []


def test_metrics_beyond_loopback_must_be_asked_for_by_name(folder):
    flags = [f"--listen=unix:{folder}/s", "--cache-dir", folder, "--metrics-listen=192.0.2.1:0"]
    assert "needs --public-metrics" in complaint(run("stencild", *flags))


def test_every_line_of_the_log_is_json(start):
    daemon = start()
    receipt = daemon.client.compile(7)
    daemon.control("cache", "clear")
    assert daemon.stop() == 0
    lines = [json.loads(line) for line in daemon.log.read_text().splitlines()]
    assert [line["event"] for line in lines] == [
        "listening",
        "compiled",
        "administration",
        "stopping",
    ]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    assert (lines[1]["key"], lines[1]["label"]) == (receipt.key, "times_7 for reference any")


def test_a_failure_to_start_is_json_too(start):
    first = start()
    flags = ["--log-format=json", f"--listen={first.socket}2", f"--cache-dir={first.cache}"]
    line = json.loads(complaint(run("stencild", *flags)))
    assert (line["level"], line["event"]) == ("error", "failed")
    assert "another stencild is using it" in line["message"]


def test_each_form_of_health_shows_draining(start):
    daemon = start("--metrics-listen=127.0.0.1:0")
    assert result(daemon.control("health")) == {"status": "serving"}
    assert (grpc_health(daemon), scrape(daemon)["draining"]) == (b"\x08\x01", 0)
    with daemon.frozen_worker():
        call = daemon.client.daemon.Compile.future(wire.order(1))
        eventually(lambda: daemon.client.statistics().running)
        daemon.process.send_signal(signal.SIGTERM)
        eventually(lambda: grpc_health(daemon) == b"\x08\x02")
        assert "draining" in complaint(daemon.control("health"))
        assert scrape(daemon)["draining"] == 1
    assert call.result().digest
    assert daemon.process.wait() == 0
    assert "no stencild answers" in complaint(daemon.control("health"))


def test_a_flag_overrides_a_variable_and_that_the_file(start, folder):
    (folder / "config").write_text('\ufeff# The size\r\ncache_size = "1MiB"  # of the cache\r\n')

    def mebibytes(*flags, **variables):
        daemon = start(*flags, STENCILD_CONFIG=f"{folder}/config", **variables)
        capacity = daemon.client.statistics().cache_capacity_bytes
        daemon.stop(signal.SIGKILL)
        return capacity >> 20

    assert mebibytes() == 1
    assert mebibytes(STENCILD_CACHE_SIZE="2M") == 2
    assert mebibytes("--cache-size", "3M", STENCILD_CACHE_SIZE="2M") == 3


@pytest.mark.parametrize("source", ["file", "variables"])
def test_a_daemon_needs_no_flag_at_all(folder, source):
    sockets = [f"unix:{folder}/a b", f"unix:{folder}/c"]
    if source == "file":
        text = f'listen = {json.dumps(sockets)}\ncache-dir = "{folder}/x #1"\nprivate = true\n'
        (folder / "config").write_text(text)
        variables = {"STENCILD_CONFIG": f"{folder}/config"}
    else:
        variables = {"STENCILD_LISTEN": ",".join(sockets), "STENCILD_PRIVATE": "true"}
        variables["STENCILD_CACHE_DIR"] = f"{folder}/x #1"
    with subprocess.Popen([BIN / "stencild"], env=variables) as daemon:
        try:
            eventually(lambda: daemon.poll() is not None or (folder / "c").exists())
            assert [stencilctl(each, "health").returncode for each in sockets] == [0, 0]
            assert (folder / "x #1/cache.db").stat().st_mode & 0o077 == 0
        finally:
            daemon.kill()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cache-sise = 1", "cache-sise"),
        ('workers = "many"', "workers"),
        ("workers = 1\nqueue-size = 1\nworkers = 2", "workers"),
        ('private = "maybe"', "private"),
        ("[daemon]\nworkers = 1", "daemon"),
        ("workers: 1", "line 1"),
        ("workers = [1, 2]", "workers"),
    ],
)
def test_a_wrong_line_of_the_file_is_named(folder, text, cause):
    (folder / "config").write_text(text)
    flags = [f"--listen=unix:{folder}/s", "--cache-dir", folder, "--idle-exit=0.01"]
    error = complaint(run("stencild", *flags, "--config", folder / "config"))
    assert cause in error
    assert f"{folder}/config" in error


def test_a_wrong_variable_or_a_missing_file_is_named(folder):
    flags = [f"--listen=unix:{folder}/s", "--cache-dir", folder, "--idle-exit=0.01"]
    assert "STENCILD_WORKERS" in complaint(run("stencild", *flags, STENCILD_WORKERS="0"))
    assert "absent" in complaint(run("stencild", *flags, STENCILD_CONFIG=folder / "absent"))


def test_relative_paths_hold_for_a_daemon_that_leaves_its_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    flags = ["--private", "--detach", "--listen=unix:socket", "--cache-dir=cache"]
    subprocess.run([BIN / "stencild", *flags], check=True, stderr=subprocess.DEVNULL)
    assert result(stencilctl(f"unix:{folder}/socket", "stop")) == {"stopped": True}
    assert (folder / "cache/cache.db").exists()


def test_the_manual_has_every_flag():
    flags = set(re.findall(r"--[a-z-]+", run("stencild", "--help").stdout)) - {
        "--help",
        "--version",
    }
    manual = (wire.ROOT / "docs/reference/daemon.md").read_text()
    assert [flag for flag in flags if f"`{flag}`" not in manual] == []


def test_the_doctor_checks_connection_versions_driver_and_cache(start):
    daemon = start()
    findings = {each["topic"]: each for each in result(daemon.control("doctor"))["findings"]}
    assert [findings[topic]["level"] for topic in ("connection", "versions", "cache")] == ["ok"] * 3
    assert findings["driver"]["text"].startswith("no GPU here")

    daemon.cache.chmod(0o777)
    assert "anybody may write to" in daemon.control("doctor").stdout
    daemon.stop()
    outcome = daemon.control("doctor")
    assert "a check has failed" in complaint(outcome)
    assert [each["topic"] for each in json.loads(outcome.stdout)["findings"]] == [
        "connection",
        "driver",
    ]


@pytest.mark.parametrize("first_call", ["devices", "buffer"])
def test_a_gpu_whose_driver_starts_after_the_daemon_is_found(start, folder, first_call):
    driver = folder / "libcuda.so.1"
    daemon = start(STENCILD_CUDA_DRIVER=str(driver), CUDA_VISIBLE_DEVICES="0")

    def devices():
        return [each["id"] for each in result(daemon.control("devices"))["devices"]]

    assert devices() == ["cpu"]
    driver.symlink_to(wire.ROOT / "build/tests/stand_in/libcuda.so.1")
    if first_call == "buffer":
        wanted = {"device_id": "cuda:0", "type": wire.ir.SCALAR_TYPE_F64}
        request = wire.jobs.CreateBufferRequest(buffer=wanted)
        assert daemon.client.jobs.CreateBuffer(request).device_id == "cuda:0"
    assert devices() == ["cuda:0", "cpu"]


def test_the_extra_for_cuda_and_the_image_have_one_version_of_nvrtc():
    project = tomllib.loads((wire.ROOT / "pyproject.toml").read_text())["project"]
    (version,) = re.findall(r"ARG NVRTC=(.*)", (wire.ROOT / "deploy/Containerfile").read_text())
    assert project["optional-dependencies"]["cuda"] == [f"nvidia-cuda-nvrtc=={version}.*"]
