import contextlib
import os
import shutil
import stat

import grpc
import pytest

import wire
from daemons import CHANNEL_OPTIONS, complaint, eventually, fails, result, run, stencilctl

ROLES = ["read", "compile", "jobs", "admin"]
TOKENS = {name: f"secret-of-{name}-0123456789" for name in [*ROLES, "rival"]}
PORT = "127.0.0.1:0"

# The least role of each call. With Compile, that is for a hit.
NEEDS = dict.fromkeys(wire.jobs.DESCRIPTOR.services_by_name["Jobs"].methods_by_name, "jobs")
NEEDS |= dict.fromkeys(["Compile", "FetchArtifact", "ListBackends", "Identify"], "read")
NEEDS |= dict.fromkeys(["GetStatistics", "ListCacheEntries", "Diagnose"], "read")
NEEDS |= dict.fromkeys(["ClearCache", "VerifyCache", "TrimCache", "ImportCacheEntries"], "admin")
NEEDS |= {"GetTuning": "read", "RecordTuning": "admin", "Stop": "admin"}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@pytest.fixture
def access_file(folder):
    path = folder / "access"
    lines = [f"token {role} {role} {TOKENS[role]}" for role in ROLES]
    lines += [f"token rival jobs sha256:{wire.sha256(TOKENS['rival'].encode())}"]
    path.write_text("\n".join([*lines, "certificate node compile", "user 50001 read", ""]))
    return path


@pytest.fixture
def guarded(start, access_file):
    return start("--access-file", access_file, port=PORT)


@pytest.fixture
def secure(start, access_file, keys, folder):
    for kind in ("pem", "key"):
        shutil.copy(keys / f"server.{kind}", folder)
    files = ["--server-cert", folder / "server.pem", "--server-key", folder / "server.key"]
    return start("--access-file", access_file, *files, "--client-ca", keys / "ca.pem", port=PORT)


@pytest.fixture
def token_file(folder):
    path = folder / "token"
    path.write_text(TOKENS["compile"] + "\n")
    return path


def code_of(client, name):
    """Of a call with an empty request."""
    try:
        if name == "UploadBuffer":
            client.jobs.UploadBuffer(iter([wire.jobs.UploadBufferRequest()]), **client.options)
        elif isinstance(reply := client.call(name), grpc.Call):
            list(reply)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_every_call_has_a_role():
    daemon = wire.service.DESCRIPTOR.services_by_name["Daemon"]
    assert set(daemon.methods_by_name) <= set(NEEDS)


@pytest.mark.parametrize("token", [None, "", "a-wrong-token-0123456789", TOKENS["admin"][:-1]])
def test_every_call_without_a_right_token_is_refused_and_changes_nothing(guarded, token):
    guarded.client.compile(1)
    stranger = guarded.connect(token)
    assert {code_of(stranger, name) for name in NEEDS} == {"UNAUTHENTICATED"}
    with fails("UNAUTHENTICATED", "token"):
        stranger.compile(2)
    statistics = guarded.client.statistics()
    assert (statistics.cache_entries, statistics.compilations) == (1, 1)
    assert statistics.refusals == len(NEEDS) + 1


@pytest.mark.parametrize("role", ROLES)
def test_a_role_opens_its_own_calls_and_those_of_lower_roles(guarded, role):
    client = guarded.connect(TOKENS[role])
    refused = {name for name in NEEDS if code_of(client, name) == "PERMISSION_DENIED"}
    assert refused == {name for name in NEEDS if ROLES.index(NEEDS[name]) > ROLES.index(role)}


def test_a_reader_gets_hits_but_causes_no_compilation(guarded):
    reader = guarded.connect(TOKENS["read"])
    with fails("PERMISSION_DENIED", "needs the role 'compile', and read has 'read'"):
        reader.compile(1)
    assert guarded.client.statistics().compilations == 0
    guarded.connect(TOKENS["compile"]).compile(1)
    assert reader.obtain(1).cache_hit


def test_a_token_reaches_no_buffer_or_job_of_another(guarded):
    owner, rival = guarded.connect(TOKENS["jobs"]), guarded.connect(TOKENS["rival"])
    source, target = owner.new_buffer(), owner.new_buffer()
    job = owner.run_job(1, source, target)
    for name in ("GetBuffer", "DeleteBuffer", "DownloadBuffer"):
        with fails("NOT_FOUND"):
            list(rival.call(name, buffer_id=source))
    for name in ("GetJob", "CancelJob", "WatchJob"):
        with fails("NOT_FOUND"):
            list(rival.call(name, job_id=job.id))
    with fails("NOT_FOUND"):
        rival.run_job(1, source, rival.new_buffer())
    with fails("PERMISSION_DENIED"):
        rival.call("ListJobs", all_owners=True)
    assert len(owner.call("ListBuffers").buffers) == 2
    (listed,) = result(guarded.control("jobs", "list", "--all"))["jobs"]
    assert (listed["user_name"], listed["state"]) == ("jobs", "succeeded")
    assert (len(guarded.events("administration")), guarded.client.statistics().refusals) == (1, 1)


def test_the_file_is_read_again_and_a_broken_one_leaves_the_old_grants(guarded, access_file):
    old, new = guarded.connect(TOKENS["read"]), guarded.connect(TOKENS["rival"] + "2")
    access_file.write_text(f"token newcomer read {TOKENS['rival']}2\n")
    eventually(lambda: code_of(new, "Identify") == "OK")
    assert code_of(old, "Identify") == "UNAUTHENTICATED"

    access_file.write_text(f"token {TOKENS['admin']}\n")
    eventually(lambda: code_of(new, "Identify") != "OK" or guarded.events("access_file_fault"))
    assert code_of(new, "Identify") == "OK"
    doctor = guarded.control("doctor")
    assert doctor.returncode == 1
    assert "line 1" in doctor.stdout
    assert "secret" not in guarded.log.read_text() + doctor.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("token a read secret", "16 to 1024 characters"),
        ("token a secret-0123456789-0123 read", "must be a role"),
        ("token a read sha256:secret", "64 hexadecimal digits"),
        ("secret-0123456789-0123", "write 'token NAME ROLE TOKEN'"),
        ("certificate a admin", "an earlier line"),
    ],
)
def test_a_wrong_line_is_named_and_not_quoted(folder, line, cause):
    (folder / "access").write_text(f"\ufeffcertificate a read # first\r\n\r\n{line}\r\n")
    flags = [f"--listen={PORT}", f"--cache-dir={folder}/cache", f"--access-file={folder}/access"]
    error = complaint(run("stencild", *flags))
    assert "line 3" in error
    assert cause in error
    assert "secret" not in error


def test_tls_carries_a_token(secure, keys, token_file, stencil_file):
    assert secure.address.startswith("tls://")
    files = ["--ca-file", keys / "ca.pem", "--token-file", token_file]
    assert result(stencilctl(secure.address, *files, "compile", stencil_file()))["cache"] == "miss"
    by_name = secure.address.replace("127.0.0.1", "localhost")
    assert result(stencilctl(by_name, *files, "compile", stencil_file()))["cache"] == "hit"
    assert "STENCILD_TOKEN_FILE" in complaint(stencilctl(secure.address, *files[:2], "stats"))
    assert "secret" not in secure.log.read_text()


def test_a_client_trusts_only_its_authorities_and_never_falls_back(secure, keys, token_file):
    token = {"STENCILD_TOKEN_FILE": token_file}
    wrong = stencilctl(secure.address, "stats", STENCILD_CA_FILE=keys / "other_ca.pem", **token)
    assert "STENCILD_CA_FILE" in complaint(wrong)
    assert "tls://" in complaint(
        stencilctl(secure.address.removeprefix("tls://"), "stats", **token)
    )


def test_a_certificate_needs_its_authority_and_a_line(secure, keys):
    def doctor(name):
        files = ["--cert-file", keys / f"{name}.pem", "--key-file", keys / f"{name}.key"]
        return stencilctl(secure.address, "--ca-file", keys / "ca.pem", *files, "doctor")

    assert "knows you as node, with the role 'compile'" in str(result(doctor("node")))
    assert "no line for the certificate unlisted" in doctor("unlisted").stdout
    assert doctor("stranger").returncode == 1


def test_the_role_none_is_an_exception_to_all_others(secure, keys, access_file):
    def health(name):
        files = ["--cert-file", keys / f"{name}.pem", "--key-file", keys / f"{name}.key"]
        return stencilctl(secure.address, "--ca-file", keys / "ca.pem", *files, "health")

    access_file.write_text("certificate * read\ncertificate node none\nuser no-such-user admin\n")
    eventually(lambda: health("unlisted").returncode == 0)
    assert "node has 'none'" in complaint(health("node"))
    warnings = [
        each["text"]
        for each in result(secure.control("doctor"))["findings"]
        if each["level"] == "warning"
    ]
    assert any("line 3" in each for each in warnings)
    assert any("valid for 1 more days" in each for each in warnings)


def test_a_renewed_certificate_is_served_without_a_restart(secure, keys, token_file, folder):
    for kind in ("pem", "key"):
        shutil.copy(keys / f"renewed.{kind}", folder / f"server.{kind}")
    files = ["--ca-file", keys / "other_ca.pem", "--token-file", token_file]
    assert eventually(lambda: stencilctl(secure.address, *files, "health").returncode == 0)


def test_files_that_cannot_serve_are_named_at_the_start(folder, keys):
    def error(certificate, key):
        files = ["--server-cert", keys / certificate, "--server-key", keys / key]
        return complaint(run("stencild", "--listen", PORT, "--cache-dir", folder, *files))

    assert "node.key is not the key of" in error("server.pem", "node.key")
    assert "server.key holds no certificate" in error("server.key", "server.key")
    assert "missing.pem" in error("missing.pem", "server.key")


def test_beyond_loopback_each_protection_is_needed_or_waived_by_name(folder, access_file):
    def error(*flags):
        # No machine has this address, so nothing listens even once the checks are passed.
        return complaint(run("stencild", "--listen=192.0.2.1:0", "--cache-dir", folder, *flags))

    assert "no TLS" in error("--access-file", access_file)
    assert "no TLS" in error("--without-authentication")
    assert "no authentication" in error("--without-tls")
    assert "no TLS" in error("--without-tls=false", "--without-authentication")
    assert "the port is taken or not allowed" in error("--without-tls", "--without-authentication")


def test_without_a_file_a_port_does_all_but_administer(start):
    anonymous = start(port=PORT).connect()
    refused = {name for name in NEEDS if code_of(anonymous, name) == "PERMISSION_DENIED"}
    assert refused == {name for name, role in NEEDS.items() if role == "admin"}


@contextlib.contextmanager
def connected_as(user, daemon):
    os.seteuid(user)
    try:
        with grpc.insecure_channel(daemon.socket, CHANNEL_OPTIONS) as channel:
            yield wire.Client(channel)
    finally:
        os.seteuid(0)


@needs_root
def test_a_socket_goes_by_the_peers_user(start, access_file):
    daemon = start("--access-file", access_file, "--socket-mode", "666")
    with connected_as(50001, daemon) as listed:
        assert listed.call("Identify").role == wire.service.ROLE_READ
    with connected_as(50002, daemon) as other, fails("PERMISSION_DENIED", "no line for user 50002"):
        other.call("Identify")


@needs_root
def test_a_private_daemon_refuses_others_even_if_they_reach_its_socket(start):
    daemon = start("--private", "--socket-mode", "666")
    with connected_as(50001, daemon) as other, fails("PERMISSION_DENIED", "another user's own"):
        other.call("Identify")


def test_your_own_daemon_keeps_its_socket_and_cache_to_you(folder, stencil_file):
    own = {"STENCILD_CACHE_DIR": folder / "cache", "STENCILD_SOCKET_DIR": folder / "sockets"}
    try:
        assert run("stencilctl", "compile", stencil_file(), **own).returncode == 0
        made = [path for top in own.values() for path in (top, *top.iterdir())]
        assert {path.suffix for path in made} >= {".sock", ".db"}
        assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    finally:
        run("stencilctl", "stop", **own)
    own["STENCILD_CACHE_DIR"].chmod(0o777)
    assert "nobody else's to write to" in complaint(run("stencilctl", "stats", **own))
