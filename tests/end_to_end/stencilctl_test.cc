#include "tests/end_to_end/stencilctl.h"

#include <filesystem>

#include "base/os/file.h"
#include "base/sha256.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Stencilctl, CompilesHitsListsAndClears) {
  const std::string first =
      Run({"compile", file_, "--backend", "cpu", "--json", "-o", folder_ / "artifact"});
  const std::string digest = Sha256(Unwrap(ReadFile(folder_ / "artifact")));
  EXPECT_THAT(first, AllOf(HasSubstr(R"("key": ")"), HasSubstr(R"("digest": ")" + digest),
                           HasSubstr(R"("cache": "miss")")));
  EXPECT_THAT(Run({"--json", "compile", file_}), HasSubstr(R"("cache": "hit")"));
  EXPECT_THAT(Run({"compile", file_, "--no-fma"}), HasSubstr("cache: miss"));
  EXPECT_THAT(Run({"stats", "--json"}), HasSubstr(R"("compilations": 2,)"));
  EXPECT_THAT(Run({"cache", "list"}), HasSubstr("difference for cpu"));
  EXPECT_THAT(Run({"cache", "--json", "list"}), HasSubstr(digest));
  EXPECT_THAT(Run({"cache", "clear", "--json"}), HasSubstr(R"("removed_entries": 2)"));
  EXPECT_EQ(Run({"cache", "list"}), "");
  EXPECT_THAT(Run({"backends"}), AllOf(HasSubstr("cpu"), HasSubstr("reference")));
}

TEST_F(Stencilctl, RunsOnFilesOfEitherOrderWithEitherBackend) {
  for (const char* backend : {"cpu", "reference"}) {
    for (const bool fortran : {false, true}) {
      const std::vector<double> u = fortran ? std::vector<double>{1, 2, 4, 8, 10, 20, 40, 80}
                                            : std::vector<double>{1, 10, 2, 20, 4, 40, 8, 80};
      const Outcome outcome = Try({"run", "--set", "scale=0.5", file_, "--backend", backend, "--in",
                                   Input("u", {4, 2}, u, fortran), "--start", "u=-1,0", "--out",
                                   "du=" + result_, "--shape", "du=2,2"});
      EXPECT_EQ(outcome.status, 0) << outcome.error;
      EXPECT_THAT(Result(), ElementsAre(1.5, 15, 3, 30));
      fs::remove(result_);
    }
  }
}

TEST_F(Stencilctl, RunsOnAMeshWithMissingNeighbours) {
  const auto command = [&](const std::string& value) {
    const std::string file = folder_.Write("mesh.stencil", R"(
      horizontal Vertex, Edge;  local V2E(3);
      stencil mesh(V2E: i32[Vertex, V2E] -> Edge skip -1, e: f64[Edge], v: f64[Vertex]) {
        v = )" + value + "; }");
    return std::vector<std::string>{
        "run",    file,
        "--in",   Input<int32_t>("V2E", {3, 3}, {0, 1, 2, -1, -1, -1, 1, -1, 2}),
        "--in",   Input<double>("e", {3}, {10, 20, 30}),
        "--out",  "v=" + result_,
        "--check"};
  };
  EXPECT_THAT(Fail(command("e[V2E(1)]")), HasSubstr("missing"));
  EXPECT_FALSE(fs::exists(result_));
  EXPECT_THAT(Run(command("sum_over(e[V2E] + 1.0, V2E)")), HasSubstr("v: f64[3]"));
  EXPECT_THAT(Result(), ElementsAre(63, 0, 52));
}

TEST_F(Stencilctl, WritesNothingAfterAReadOutsideAnInput) {
  folder_.Write("result.npy", "before");
  EXPECT_THAT(Fail({"run", file_, "--set", "scale=1", "--in", Input<double>("u", {2, 1}, {1, 2}),
                    "--out", "du=" + result_}),
              HasSubstr("'u' is read on I"));
  EXPECT_EQ(Unwrap(ReadFile(result_)), "before");
}

TEST_F(Stencilctl, PointsAtASyntaxError) {
  const std::string file =
      folder_.Write("bad.stencil", "vertical K;\nstencil f(x: f64[K]) { x = ; }");
  EXPECT_THAT(Fail({"compile", file}), AllOf(HasSubstr("bad.stencil:2:28"), HasSubstr("^")));
}

TEST_F(Stencilctl, ReadsAFileFromAnotherEditorLikeACleanOne) {
  const std::string clean = folder_.Write("clean.stencil", NumberedProgram(1));
  const std::string other =
      folder_.Write("other.stencil", "\xEF\xBB\xBF# Größe\r\n\t" + NumberedProgram(1) + "\r\n");
  EXPECT_EQ(Run({"print", other}), Run({"print", clean}));
}

TEST_F(Stencilctl, NamesWhatItCannotFind) {
  EXPECT_THAT(Fail({"compile", folder_ / "absent.stencil"}), HasSubstr("absent.stencil"));
  EXPECT_THAT(Fail({"compile", file_, "--backend", "abacus"}), HasSubstr("abacus"));
  EXPECT_THAT(Fail({"compile", file_, "--target", "z80"}), HasSubstr("z80"));
  EXPECT_THAT(Fail({"stats", "--address", "unix:" + (folder_ / "absent")}),
              HasSubstr("no stencild answers"));
  EXPECT_THAT(Fail({"cache"}, 2), HasSubstr("subcommand is required"));
  EXPECT_THAT(Fail({"stats", "--loud"}, 2), HasSubstr("--loud"));
}

TEST_F(Stencilctl, StopsADaemonButStartsNone) {
  EXPECT_EQ(Run({"stop"}), "no daemon is running\n");
  EXPECT_FALSE(fs::exists(folder_ / "cache"));
  const pid_t daemon = Unwrap(Unwrap(Connection::Open())->Statistics()).process_id;
  EXPECT_THAT(Run({"stop", "--json"}), HasSubstr(R"("stopped": true)"));
  EXPECT_FALSE(fs::exists(folder_ / "cache/cache.db-wal"));
  EXPECT_NE(Unwrap(Unwrap(Connection::Open())->Statistics()).process_id, daemon);
}

}  // namespace
}  // namespace stencild
