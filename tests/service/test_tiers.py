import concurrent.futures
import itertools
import signal
import threading

import pytest

import wire
from daemons import complaint, eventually, fails, result

TOKEN = "secret-of-the-nodes-0123456789"


def upstream_flags(*daemons):
    return [f"--upstream={daemon.address}" for daemon in daemons]


def keys_of(daemon):
    return {entry.key for entry in daemon.client.entries()}


def test_many_ranks_cost_one_request_a_node_and_one_compilation(start):
    team = start(name="team")
    nodes = [start(*upstream_flags(team), name=f"node{i}") for i in range(2)]
    with team.frozen_worker():
        request = wire.order(1, backend="cpu")
        calls = [node.client.daemon.Compile.future(request) for node in nodes for _ in range(100)]
        eventually(lambda: team.client.statistics().misses == 2)
    assert len({call.result().digest for call in calls}) == 1
    counts = team.client.statistics()
    assert (counts.compilations, counts.hits + counts.misses) == (1, 2)
    for node in nodes:
        counts = node.client.statistics()
        assert (counts.compilations, counts.upstream_fetches) == (0, 1)

    team.stop()
    assert nodes[0].client.obtain(1, backend="cpu").cache_hit


def test_a_node_whose_upstream_is_down_compiles_says_so_and_comes_back(start, stencil_file):
    team = start(name="team")
    team.stop()
    node = start(*upstream_flags(team), "--upstream-rest=0", name="node")
    outcome = node.control("compile", stencil_file())
    assert result(outcome)["cache"] == "miss"
    assert f"compiles for itself: no stencild answers at {team.address}" in outcome.stderr
    assert len(node.events("upstream_failed")) == node.client.statistics().upstream_failures == 1
    assert node.control("doctor").returncode == 1

    team = start(name="team")
    assert node.client.obtain(2).notice == ""
    assert team.client.statistics().compilations == 1


def test_a_slow_upstream_is_given_up_and_then_asked_only_for_its_hits(start):
    team = start(name="team")
    team.client.compile(3)
    node = start(*upstream_flags(team), "--upstream-timeout=2", "--upstream-rest=600", name="node")
    with team.frozen_worker():
        assert "--upstream-timeout of 2s" in node.client.obtain(1).notice
        assert "--upstream-timeout of 2s" in node.client.obtain(2).notice
        assert node.client.obtain(3).cache_hit
        assert team.client.statistics().queued == 0
    assert node.client.statistics().compilations == 2


def test_a_frozen_upstream_is_passed_over_for_the_next(start):
    frozen, alive = start(name="frozen"), start(name="alive")
    node = start(*upstream_flags(frozen, alive), "--upstream-timeout=4", name="node")
    for number in range(20):
        node.client.obtain(number)
    assert keys_of(frozen)
    frozen.process.send_signal(signal.SIGSTOP)
    assert [node.client.obtain(number).notice for number in range(20, 40)] == [""] * 20
    assert node.client.statistics().compilations == 0


def test_nodes_agree_on_each_keys_upstream_and_only_a_lost_share_moves(start):
    teams = [start(name=f"team{i}") for i in range(3)]
    first = start(*upstream_flags(*teams), name="first")
    second = start(*upstream_flags(*reversed(teams)), name="second")
    for number, node in itertools.product(range(60), (first, second)):
        node.client.compile(number)
    shares = [keys_of(team) for team in teams]
    assert all(shares)
    assert sum(map(len, shares)) == 60

    teams[0].stop()
    third = start(*upstream_flags(*teams), name="third")
    misses = [receipt for receipt in map(third.client.compile, range(60)) if not receipt.cache_hit]
    assert {receipt.key for receipt in misses} == shares[0]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_stopping_one_of_three_upstreams_under_load_fails_no_request(start, scale, how):
    teams = [start(name=f"team{i}", port="127.0.0.1:0") for i in range(3)]
    node = start(*upstream_flags(*teams), "--workers=8", name="node")
    numbers, enough = itertools.count(), threading.Event()

    def load():
        while not enough.is_set():
            assert node.client.obtain(next(numbers)).notice == ""

    def await_more_fetches():
        goal = node.client.statistics().upstream_fetches + scale(100, 3000)
        eventually(
            lambda: (
                node.client.statistics().upstream_fetches >= goal
                or any(client.done() for client in clients)
            )
        )

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(load) for _ in range(8)]
        try:
            await_more_fetches()
            assert teams[0].client.statistics().compilations > 0
            teams[0].stop(how)
            await_more_fetches()
        finally:
            enough.set()
    for client in clients:
        client.result()
    counts = node.client.statistics()
    assert (counts.compilations, counts.upstream_failures) == (0, 0)


def test_each_address_of_a_name_is_an_upstream_under_that_names_certificate(start, folder, keys):
    (folder / "access").write_text(f"token nodes compile {TOKEN}\n")
    (folder / "token").write_text(TOKEN)
    (folder / "hosts").write_text("127.0.0.1 team.test\n127.0.0.2 team.test\n")
    files = ["--server-cert", keys / "server.pem", "--server-key", keys / "server.key"]
    files += ["--access-file", folder / "access"]
    first = start(*files, name="first", port="127.0.0.1:0")
    port = first.address.rpartition(":")[2]
    second = start(*files, name="second", port=f"127.0.0.2:{port}")
    node = start(
        f"--upstream=team.test:{port}",
        f"--ca-file={keys}/ca.pem",
        f"--token-file={folder}/token",
        name="node",
        LD_PRELOAD="libnss_wrapper.so",
        NSS_WRAPPER_HOSTS=f"{folder}/hosts",
    )
    assert [node.client.obtain(number).notice for number in range(30)] == [""] * 30
    assert keys_of(first)
    assert keys_of(second)
    first.stop()
    assert [node.client.obtain(number).notice for number in range(30, 60)] == [""] * 30
    assert TOKEN not in node.log.read_text()


def test_a_node_that_is_refused_or_may_only_read_compiles_and_says_why(start, folder):
    (folder / "access").write_text(f"token nodes read {TOKEN}\n")
    (folder / "token").write_text("a-wrong-token-0123456789")
    team = start("--access-file", folder / "access", name="team", port="127.0.0.1:0")
    team.client.compile(2)
    flags = [*upstream_flags(team), "--upstream-rest=0", "--token-file", folder / "token"]
    node = start(*flags, name="node")
    assert "the token is not in the daemon's access file" in node.client.obtain(1).notice
    (folder / "token").write_text(TOKEN)
    assert node.client.obtain(2).cache_hit
    assert "needs the role 'compile'" in node.client.obtain(3).notice


def test_an_upstream_compiles_nothing_under_a_key_that_the_node_would_not_have(start):
    team = start()
    with fails("FAILED_PRECONDITION", "another build"):
        team.client.compile(1, expected_key="0" * 64)
    assert team.client.statistics().compilations == 0


def test_a_node_that_is_its_own_upstream_still_answers(start, folder):
    node = start(f"--upstream=unix:{folder}/daemon/socket", "--upstream-timeout=1")
    assert "compiles for itself" in node.client.obtain(1).notice


def test_strict_mode_takes_what_an_upstream_has_and_compiles_nowhere(start, stencil_file):
    team = start(name="team")
    node = start(*upstream_flags(team), name="node")
    result(team.control("compile", stencil_file(1)))
    assert result(node.control("compile", stencil_file(1), "--strict"))["cache"] == "hit"
    assert "s for cpu" in complaint(node.control("compile", stencil_file(2), "--strict"))
    assert team.client.statistics().compilations == 1
    team.stop()
    assert "no upstream could tell" in complaint(
        node.control("compile", stencil_file(2), "--strict")
    )
    assert node.client.statistics().compilations == 0


def test_strict_mode_asks_every_upstream(start):
    empty, full = start(name="empty"), start(name="full")
    node = start(*upstream_flags(empty, full), name="node")
    for number in range(20):
        full.client.compile(number)
        assert node.client.obtain(number, cached_only=True).cache_hit
    with fails("NOT_FOUND"):
        node.client.compile(20, cached_only=True)
    assert node.client.statistics().upstream_failures == 0


def test_an_upstream_or_an_import_without_a_toolchain_is_pointed_out(start, folder):
    team = start(name="team", STENCILD_NVRTC=f"{folder}/absent")
    nvrtc = wire.ROOT / "build/tests/stand_in/real_nvrtc"
    node = start(*upstream_flags(team), name="node", STENCILD_NVRTC=str(nvrtc.resolve()))
    assert "lacks cuda (NVRTC" in node.control("doctor").stdout
    result(node.control("cache", "export", folder / "file"))
    assert "lacks cuda (NVRTC" in team.control("cache", "import", folder / "file").stderr
