"""Holds today's code to what each release offered and stored. record.py makes the folders here."""

import json
import pathlib
import re
import shutil
import tarfile

import pytest
from google.protobuf import unknown_fields

import cxx_surface
import sample_job
import surface
import wire
from daemons import result, run
from installed import build, call

RELEASES = sorted(each.parent for each in pathlib.Path(__file__).parent.glob("*/names.txt"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda each: each.name)

# No other word may ever need backticks.
RESERVED = {
    *("and", "else", "false", "if", "inf", "let", "max_over", "min_over"),
    *("not", "or", "scan", "sum_over", "true", "unmasked", "yield"),
}

# The demos read their programs through this header, which is not installed.
FILE_HEADER = """
#include <fstream>
#include <iterator>
#include "absl/status/statusor.h"
inline absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path);
  return std::string(std::istreambuf_iterator<char>(file), {});
}
"""

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES C CXX Fortran)
add_subdirectory(examples/embedding)
find_package(stencild REQUIRED)
foreach(demo demo job_demo)
  add_executable(${demo} examples/${demo}.cc examples/triangle_mesh.cc)
  target_include_directories(${demo} PRIVATE .)
  target_compile_options(${demo} PRIVATE -Wno-sign-compare)
  target_compile_definitions(${demo} PRIVATE STENCILD_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
  target_link_libraries(${demo} PRIVATE stencild::client)
endforeach()
"""


def lines_of(release, *kinds):
    lines = (release / "names.txt").read_text().splitlines()
    return [line for line in lines if not kinds or line.split()[0] in kinds]


def expected(release):
    return json.loads((release / "expected.json").read_text())


def start_on_its_files(release, start, folder):
    (folder / "daemon/cache").mkdir(parents=True)
    for name in ("cache.db", "jobs.db"):
        shutil.copy(release / name, folder / "daemon/cache")
    return start(port="127.0.0.1:0")


def expect_its_entries(release, daemon):
    entries = {each.key: [each.digest, each.label] for each in daemon.client.entries()}
    assert entries == expected(release)["entries"]
    for digest, _ in entries.values():
        stored = daemon.client.fetch(digest)
        artifact = wire.artifact.Artifact.FromString(stored)
        assert wire.sha256(stored) == digest
        assert artifact.signature.parameters
        assert not unknown_fields.UnknownFieldSet(artifact)


def test_every_public_name_and_every_proto_field_remains(release, prefix, start, folder):
    today = set(surface.names(prefix, start("--metrics-listen=127.0.0.1:0"), folder))
    assert set(lines_of(release)) - set(lines_of(release, "c++")) - today == set()


def test_every_cxx_name_remains(release, prefix):
    headers = [line.split()[1] for line in lines_of(release, "header")]
    headers = [each.removeprefix("stencild/") for each in headers if "/" in each]
    assert cxx_surface.check(prefix, headers, lines_of(release, "c++")) == ""
    assert "Gone" in cxx_surface.check(prefix, headers[:1], ["c++ member stencild::Axis::Gone"])


def test_its_cache_opens_whole(release, start, folder):
    daemon = start_on_its_files(release, start, folder)
    expect_its_entries(release, daemon)
    assert result(daemon.control("cache", "verify"))["damaged_entries"] == 0


def test_its_export_opens_whole(release, start):
    daemon = start()
    result(daemon.control("cache", "import", release / "exported.cache"))
    expect_its_entries(release, daemon)


def test_its_job_records_open_whole(release, start, folder):
    recorded = wire.jobs.Job.FromString((release / "job.record").read_bytes())
    client = start_on_its_files(release, start, folder).connect()
    assert client.call("GetJob", job_id=recorded.id) == recorded


def test_its_requests_mean_the_same_programs_as_its_texts(release, start):
    daemon = start()
    paths = sorted(release.glob("requests/*.request"))
    assert paths
    for path in paths:
        response = sample_job.call_with_bytes(
            daemon.client, "Daemon/Compile", path.read_bytes(), wire.service.CompileResponse
        )
        from_text = result(
            daemon.control("compile", path.with_suffix(".stencil"), "--target=x86-64")
        )
        assert from_text["key"] == response.key


def test_its_job_gives_the_same_results(release, start):
    recorded = wire.jobs.Job.FromString((release / "job.record").read_bytes())
    job, out = sample_job.run(start().client, (release / "job.request").read_bytes())
    assert (job.state, out) == (recorded.state, expected(release)["out"])
    job.series[0].buffer_id = recorded.series[0].buffer_id
    assert job.series == recorded.series


def test_its_examples_build_against_todays_installation_and_run(release, prefix, start, tmp_path):
    with tarfile.open(release / "examples.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "base/file.h").write_text(FILE_HEADER)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    build(tmp_path, tmp_path / "build", prefix)

    daemon = start()
    # The first demo starts a daemon of its own.
    own = {"STENCILD_DAEMON": str(prefix / "bin/stencild")}
    printed = {
        "demo": "differ by",
        "job_demo": "Mass is conserved",
        "examples/embedding/from_cpp": "cooled from 8 to 4",
        "examples/embedding/from_c": "cooled from 8 to 4",
        "examples/embedding/from_fortran": "4",
    }
    for program, text in printed.items():
        outcome = call(tmp_path / "build" / program, tmp_path / "examples/embedding", daemon, **own)
        assert outcome.returncode == 0, outcome.stderr
        assert text in outcome.stdout


def test_no_new_word_is_reserved(release, folder):
    """Each word that the parser's sources or the manual mention must still serve as any name."""
    sources = [
        *wire.ROOT.glob("ir/**/*.cc"),
        *wire.ROOT.glob("ir/**/*.h"),
        *wire.ROOT.glob("docs/**/language.md"),
    ]
    text = "".join(each.read_text() for each in sources)
    words = sorted(set(re.findall(r"\b[a-z][a-z0-9_]*\b", text)) - RESERVED)
    assert {"stencil", "forward", "concat_where", "while"} <= set(words)

    def parses(program):
        (folder / "names.stencil").write_text(program)
        outcome = run("stencilctl", "print", folder / "names.stencil")
        assert outcome.returncode == 0, outcome.stderr

    fields = "".join(f"{word}: f64[K], " for word in words)
    body = "".join(f"{word} = {word}[K + 1] * 2; {word}[K = 0:1] = -{word};" for word in words)
    parses(f"vertical K; stencil S({fields}) {{ {body} }}")
    body = "".join(f"let {word} = X; X = {word} + ({word});" for word in words)
    parses(f"vertical K; stencil S(X: f64[K]) {{ {body} }}")
    for first in range(0, len(words), 64):
        some = words[first : first + 64]
        fields = "".join(f"X_{word}: f64[{word}], " for word in some)
        body = "".join(f"X_{word}[{word} = 0:1] = X_{word}[{word} + 1];" for word in some)
        parses(f"horizontal {', '.join(some)}; stencil {some[0]}({fields}) {{ {body} }}")
