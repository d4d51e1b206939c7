// `stencilctl run --steps` wherever it can run, and the commands on jobs.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "stencild/client/jobs.h"
#include "tests/end_to_end/stencilctl.h"
#include "tests/eventually.h"
#include "tests/stand_in/select.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::_;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Words = std::vector<std::string>;

constexpr const char* kForEver = "1000000000000";

// Each row gains the one before it. The first is a boundary, which is never written.
constexpr const char* kAccumulate = R"(horizontal I;  vertical K;
stencil accumulate(rows: i32, now: f64[I, K], next: f64[K, I], top: f64[], time: f64[]) {
  next[I = 0:rows] = now + now[I - 1];
  top = max_over[next](next), time = time + 0.5;
})";

class StencilctlRun : public Stencilctl {
 protected:
  Words Command(const Words& more, const std::string& rows = "2") {
    Words words = {"run",     folder_.Write("accumulate.stencil", kAccumulate),
                   "--set",   "rows=" + rows,
                   "--set",   "time=10",
                   "--in",    Input<double>("now", {3, 2}, {1, 10, 0, 0, 0, 0}),
                   "--start", "now=-1,0",
                   "--swap",  "now=next",
                   "--out",   "now=" + result_};
    words.insert(words.end(), place_.begin(), place_.end());
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::unique_ptr<Process> Start(const Words& more) {
    Words words = Command(more);
    words.insert(words.begin(), STENCILCTL_PROGRAM);
    return std::make_unique<Process>(words);
  }
  Json Ask(Words words) {
    words.emplace_back("--json");
    return Json::parse(Run(words));
  }

  // Returns its id.
  std::string AwaitJob(const std::string& label, const std::string& state) {
    Json job;
    EXPECT_TRUE(Eventually([&] {
      job = Ask({"jobs", "list"})["jobs"][0];
      return job["label"] == label && job["state"] == state;
    }));
    return job["id"];
  }

  // Runs the commands in `error` in the test's folder, as if they were pasted into another shell.
  void Paste(const std::string& error) {
    const ScopedVariable elsewhere("STENCILD_CACHE_DIR", "/dev/null/absent");
    std::string script = R"(cd "$1"; stencilctl() { "$0" "$@"; })";
    for (const absl::string_view line : absl::StrSplit(error, '\n')) {
      if (absl::StartsWith(line, "    stencilctl ")) absl::StrAppend(&script, "\n", line);
    }
    const Outcome outcome =
        Process({"/bin/sh", "-c", script, STENCILCTL_PROGRAM, folder_ / ""}).Wait();
    EXPECT_EQ(outcome.status, 0) << outcome.error;
  }

  Words place_;
};

class StencilctlSteps : public StencilctlRun, public ::testing::WithParamInterface<Words> {
 protected:
  StencilctlSteps() {
    place_ = GetParam();
    if (place_[1] == "cuda") stand_in::UseStandIns();
  }
};

INSTANTIATE_TEST_SUITE_P(
    Everywhere, StencilctlSteps,
    ::testing::Values(Words{"--backend", "reference"}, Words{"--backend", "cpu"},
                      Words{"--backend", "cpu", "--remote"}, Words{"--backend", "cuda"},
                      Words{"--backend", "cuda", "--remote"}),
    [](const auto& info) {
      const Words& words = info.param;
      return (words[1] == "cuda" ? "Cuda" : words[1]) + (words.size() > 2 ? "_job" : "");
    });

TEST_P(StencilctlSteps, SwapsAndRecords) {
  const Json report =
      Ask(Command({"--steps", "5", "--series", "top", "--series", "time=" + (folder_ / "time.npy"),
                   "--snapshots", "now=" + (folder_ / "history.npy"), "--snapshots-every", "2"}));
  EXPECT_THAT(Result(), ElementsAre(1, 10, 5, 50, 10, 100));
  EXPECT_EQ(report["series"]["top"]["values"], Json({10, 20, 30, 60, 100}));
  EXPECT_THAT(ValuesIn(folder_ / "time.npy"), ElementsAre(10.5, 11, 11.5, 12, 12.5));
  EXPECT_EQ(report["snapshots"]["now"]["shape"], Json({2, 3, 2}));
  EXPECT_THAT(ValuesIn(folder_ / "history.npy"),
              ElementsAre(1, 10, 2, 20, 1, 10, 1, 10, 4, 40, 6, 60));

  EXPECT_THAT(Run(Command({"--steps", "4", "--series", "top", "--series-every", "2"})),
              HasSubstr("top: 2 values, first 20, last 60"));
  EXPECT_THAT(Result(), ElementsAre(1, 10, 4, 40, 6, 60));
  EXPECT_EQ(Run({"buffers", "list"}), "");
}

TEST_P(StencilctlSteps, SwapsFieldsOfDifferentLayouts) {
  const Outcome outcome =
      Try(Command({"--steps", "3", "--axes", "next=K,I", "--snapshots",
                   "now=" + (folder_ / "history.npy"), "--snapshots-every", "3"}));
  EXPECT_EQ(outcome.status, 0) << outcome.error;
  EXPECT_THAT(Result(), ElementsAre(1, 10, 3, 30, 3, 30));
  EXPECT_EQ(ValuesIn(folder_ / "history.npy"), Result());
}

TEST_P(StencilctlSteps, ShowsTheLineAtFaultAndLeavesNothing) {
  EXPECT_THAT(
      Fail(Command({"--steps", "3", "--snapshots", "now=" + (folder_ / "history.npy")}, "3")),
      AllOf(HasSubstr("accumulate.stencil:3:"), HasSubstr("on I in"),
            HasSubstr("next[I = 0:rows]")));
  EXPECT_FALSE(fs::exists(result_));
  EXPECT_EQ(Run({"buffers", "list"}), "");
}

TEST_P(StencilctlSteps, ShowsProgressOnATerminalAndEndsAtCtrlC) {
  const FileDescriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  ASSERT_EQ(unlockpt(terminal.get()), 0);
  Words words = Command({"--steps", kForEver});
  words.insert(words.begin(), {"/bin/sh", "-c", R"(TERM=xterm exec "$@" 2>"$0")",
                               ptsname(terminal.get()), STENCILCTL_PROGRAM});
  Process run(words);
  std::string screen;
  const auto shows = [&](const std::string& text) {
    return Eventually([&] {
      for (char c = 0; read(terminal.get(), &c, 1) == 1;) screen += c;
      return absl::StrContains(screen, text);
    });
  };
  ASSERT_TRUE(shows(" left")) << screen;
  EXPECT_THAT(screen, HasSubstr("]   0%  step "));
  if (place_.back() == "--remote") {
    EXPECT_THAT(
        Run({"buffers", "list"}),
        HasSubstr(place_[1] == "cuda" ? "f64[K = 0:2, I = -1:2]" : "f64[I = -1:2, K = 0:2]"));
  }
  kill(run.id(), SIGINT);
  EXPECT_TRUE(shows("\r\x1b[Kstencilctl: ")) << screen;
  EXPECT_EQ(run.Wait().status, -SIGINT);
  EXPECT_FALSE(fs::exists(result_));
  EXPECT_EQ(Run({"buffers", "list"}), "");
  if (place_.back() == "--remote") {
    EXPECT_EQ(Ask({"jobs", "list"})["jobs"][0]["state"], "cancelled");
  }
}

class StencilctlJobs : public StencilctlRun {
 protected:
  StencilctlJobs() { place_ = {"--remote"}; }

  void AwaitSteps(int steps) {
    EXPECT_TRUE(
        Eventually([&] { return Ask({"jobs", "list"})["jobs"][0]["completed_steps"] >= steps; }));
  }

  ScopedVariable no_gpu_{"CUDA_VISIBLE_DEVICES", ""};
};

TEST_F(StencilctlJobs, WatchesAJobThatHasEnded) {
  const std::string id = Ask(Command({"--steps", "2", "--series", "top"}))["job"]["id"];
  EXPECT_THAT(Run({"jobs", "list"}),
              AllOf(HasSubstr(id + "  accumulate  cpu"), HasSubstr("succeeded  2/2")));
  EXPECT_THAT(Run({"jobs", "watch", id}),
              HasSubstr("succeeded after 2 of 2 steps on cpu\ntop: 2 values"));
  EXPECT_EQ(Ask({"jobs", "watch", id})["series"][0]["values"], Json({10, 20}));
  EXPECT_EQ(Ask({"jobs", "cancel", id})["state"], "succeeded");
  EXPECT_THAT(Fail({"jobs", "watch", "nonsense"}), HasSubstr("nonsense"));
}

TEST_F(StencilctlJobs, CancelsRunningAndQueuedJobs) {
  const auto first = Start({"--steps", kForEver, "--label", "first"});
  const std::string id = AwaitJob("first", "running");
  AwaitSteps(1);
  const auto second = Start({"--label", "second"});
  AwaitJob("second", "queued");
  EXPECT_EQ(Ask({"devices"})["devices"][0]["queued_jobs"], 1);
  kill(second->id(), SIGTERM);
  EXPECT_THAT(second->Wait().error, HasSubstr("was cancelled after 0 of 1 steps"));

  Process watch({STENCILCTL_PROGRAM, "jobs", "watch", id, "--json"});
  EXPECT_THAT(Run({"jobs", "cancel", id}), StartsWith("job " + id + " was cancelled after"));
  EXPECT_EQ(first->Wait().status, 1);
  const Outcome watched = watch.Wait();
  EXPECT_EQ(watched.status, 1);
  EXPECT_EQ(Json::parse(watched.out)["state"], "cancelled");
  EXPECT_EQ(Ask({"buffers", "list"})["buffers"].size(), 1);
}

TEST_F(StencilctlJobs, KeepsTheStateAndSnapshotsOfAJobThatAnotherCancels) {
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  // The steps are too many to wait for, and the snapshots few enough to reserve.
  const auto run = Start({"--steps", "400000000", "--snapshots", "now=" + (folder_ / "history.npy"),
                          "--snapshots-every", "100000"});
  const std::string id = AwaitJob("accumulate", "running");
  AwaitSteps(100'000);
  const double steps = Ask({"jobs", "cancel", id})["completed_steps"];
  const Outcome outcome = run->Wait();
  EXPECT_EQ(outcome.status, 1);
  Paste(outcome.error);
  const auto after = [](double n) { return ElementsAre(1, 10, n, 10 * n, _, _); };
  EXPECT_THAT(ValuesIn(folder_ / (id + "-now.npy")), after(steps));
  const int last = static_cast<int>(steps) / 100'000 * 100'000;
  EXPECT_THAT(ValuesIn(folder_ / absl::StrCat(id, "-now-", last, ".npy")), after(last));
}

TEST_F(StencilctlJobs, LeavesAJobThatIsOutOfReachAndSaysHowToGetBack) {
  const TemporaryFolder home;
  Daemon daemon(home);
  const ScopedVariable address("STENCILD_ADDRESS", daemon.address());
  const auto run = Start({"--steps", kForEver});
  const std::string id = AwaitJob("accumulate", "running");
  AwaitSteps(1);
  kill(daemon.id(), SIGKILL);
  daemon.Wait();
  kill(run->id(), SIGINT);
  const Outcome outcome = run->Wait();
  EXPECT_EQ(outcome.status, -SIGINT);
  EXPECT_THAT(outcome.error, AllOf(HasSubstr("job " + id + " may be running still"),
                                   HasSubstr("--address " + daemon.address() + " buffers save ")));
}

TEST_F(StencilctlJobs, ListsTheJobsOfAllUsersWithTheirOwners) {
  Run(Command({}));
  EXPECT_THAT(Run({"jobs", "list", "--all"}), EndsWith(absl::StrCat("  ", getuid(), "\n")));
  EXPECT_EQ(Ask({"jobs", "list", "--all"})["jobs"][0]["user_id"], getuid());
}

TEST_F(StencilctlJobs, RunsOnTheCpuWhateverGpusTheDaemonSees) {
  const ScopedVariable first("CUDA_VISIBLE_DEVICES", "0");
  Run({"stats"});
  const ScopedVariable second("CUDA_VISIBLE_DEVICES", "1");
  EXPECT_THAT(Fail(Command({})), HasSubstr("stencilctl stop"));
  EXPECT_THAT(Run(Command({"--device", "cpu"})), HasSubstr("on cpu"));
}

TEST_F(StencilctlJobs, RefusesBeforeTheJobWhatWouldWasteIt) {
  EXPECT_THAT(Fail(Command({"--out", "top=" + (folder_ / "absent/top.npy")})),
              HasSubstr("cannot write"));
  EXPECT_THAT(Fail(Command({"--device", "cuda:7"})), HasSubstr("no device 'cuda:7'; it has cpu"));
  EXPECT_THAT(Fail(Command({"--backend", "cuda"})), HasSubstr("no GPU: "));
  EXPECT_THAT(Fail(Command({"--steps", "0"}), 2), HasSubstr("above zero"));
  EXPECT_EQ(Run({"jobs", "list"}), "");
}

TEST_F(StencilctlJobs, LeavesResultsThatCannotBeSavedInTheDaemon) {
  const std::string error = Fail(Command({"--out", "top=/dev/full"}));
  EXPECT_THAT(error, HasSubstr("No space left"));
  EXPECT_FALSE(fs::exists(result_));
  const Json buffers = Ask({"buffers", "list"})["buffers"];
  ASSERT_EQ(buffers.size(), 2);
  const std::string now = buffers[1]["id"];
  EXPECT_THAT(error, HasSubstr(" buffers save " + now + " job-"));
  EXPECT_THAT(Fail({"buffers", "save", now, folder_ / "now.nc"}), HasSubstr("as a .npy file"));
  EXPECT_THAT(Run({"buffers", "save", now, result_}), StartsWith("f64[I = -1:2, K = "));
  EXPECT_THAT(Result(), ElementsAre(1, 10, 1, 10, 0, 0));
}

TEST_F(StencilctlJobs, FailsAJobAtItsTimeout) {
  EXPECT_THAT(Fail(Command({"--steps", kForEver, "--timeout", "1"})), HasSubstr("failed after"));
  EXPECT_EQ(Ask({"jobs", "list"})["jobs"][0]["error"]["code"], "DEADLINE_EXCEEDED");
}

TEST_F(StencilctlJobs, ListsAndDeletesBuffers) {
  JobClient client(Unwrap(Connection::Open()));
  const std::string id =
      Unwrap(client.CreateBuffer({ScalarType::kF32, {{"I", -1, 512}}, "", "rain"})).id;
  EXPECT_THAT(Run({"buffers", "list"}),
              EndsWith("rain   cpu     f32[I = -1:511]  2.0 KiB  ready\n"));
  EXPECT_EQ(Ask({"buffers", "list"})["buffers"][0]["size_bytes"], 2048);
  EXPECT_THAT(Fail({"buffers", "delete", "nonsense", id}),
              AllOf(HasSubstr("deleted 1 of 2"), HasSubstr("nonsense")));
  EXPECT_EQ(Ask({"buffers", "list"})["buffers"], Json::array());
}

TEST_F(StencilctlJobs, ListsTheDemoAsSucceeded) {
  // Threads that spin at barriers crawl while other tests share their cores.
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  const Outcome demo = Process({JOB_DEMO_PROGRAM}).Wait();
  EXPECT_EQ(demo.status, 0) << demo.error;
  EXPECT_THAT(demo.out, AllOf(HasSubstr(" 50%  peak"), HasSubstr("Mass is conserved")));
  EXPECT_EQ(Ask({"jobs", "list"})["jobs"][0]["state"], "succeeded");
  EXPECT_EQ(Run({"buffers", "list"}), "");
}

TEST_F(StencilctlRun, SavesABufferOnAGpuWithTheAxesOfItsFile) {
  stand_in::UseStandIns();
  place_ = {"--remote"};
  Paste(
      Fail(Command({"--out", "top=/dev/full", "--snapshots", "now=" + (folder_ / "history.npy")})));
  const std::string id = AwaitJob("accumulate", "succeeded");
  for (const char* file : {"-now.npy", "-now-1.npy"}) {
    EXPECT_THAT(ValuesIn(folder_ / (id + file)), ElementsAre(1, 10, 1, 10, 0, 0));
  }
}

TEST_F(StencilctlRun, ChoosesAGpuByRoomAndThenByQueue) {
  if (stand_in::OnRealGpu()) GTEST_SKIP() << "it takes two GPUs of a known size";
  stand_in::UseStandIns();
  const ScopedVariable devices("STAND_IN_DEVICES", "2");
  const ScopedVariable memory("STAND_IN_MEMORY_BYTES", "1000000");
  place_ = {"--remote"};
  JobClient client(Unwrap(Connection::Open()));
  const int64_t capacity = Unwrap(client.ListDevices()).devices[0].capacity_bytes;
  // This leaves room for the fields and temporaries, but not for 4,000 snapshots.
  ASSERT_OK(client.CreateBuffer({ScalarType::kU8, {{"I", 0, capacity - 150'000}}, "cuda:0"}));
  const auto device_of_newest = [&] { return Ask({"jobs", "list"})["jobs"][0]["device"]; };

  const auto busy = Start({"--steps", kForEver, "--label", "busy"});
  AwaitJob("busy", "running");
  EXPECT_EQ(device_of_newest(), "cuda:1");
  EXPECT_EQ(Ask(Command({}))["job"]["device"], "cuda:0");
  const auto large = Start(
      {"--steps", "4000", "--snapshots", "now=" + (folder_ / "history.npy"), "--label", "large"});
  AwaitJob("large", "queued");
  EXPECT_EQ(device_of_newest(), "cuda:1");
  for (Process* run : {large.get(), busy.get()}) {
    kill(run->id(), SIGINT);
    run->Wait();
  }
}

TEST_F(StencilctlRun, PassesLaunchOptionsToCuda) {
  stand_in::UseStandIns();
  for (const Words& place : {Words{"--backend", "cuda"}, Words{"--remote"}}) {
    place_ = place;
    Run(Command({"--steps", "3", "--work-group", "8,3", "--simd-width", "4"}));
    EXPECT_THAT(Result(), ElementsAre(1, 10, 3, 30, 3, 30));
    fs::remove(result_);
    EXPECT_THAT(Fail(Command({"--work-group", "3,8", "--simd-width", "4"})), HasSubstr("divide"));
  }
}

TEST_F(StencilctlRun, ShowsTheRegistersOfCudaKernels) {
  std::optional<ScopedVariable> nvrtc;
  if (!stand_in::OnRealGpu()) nvrtc.emplace("STENCILD_NVRTC", stand_in::RealNvrtcPath());
  const Words compile = {"compile", file_, "--backend", "cuda", "--target", "sm_90"};
  const Json first = Ask(compile);
  EXPECT_GT(first["kernels"][0]["registers"], 0);
  EXPECT_THAT(Run(compile), HasSubstr(" registers, 0 bytes spilled\n"));
  Words horizontal = compile;
  horizontal.insert(horizontal.end(), {"--contiguous", "horizontal"});
  EXPECT_EQ(Ask(horizontal)["key"], first["key"]);
}

TEST_F(StencilctlRun, SaysWhyCudaIsUnavailable) {
  const ScopedVariable nvrtc("STENCILD_NVRTC", folder_ / "absent.so");
  EXPECT_THAT(Run({"backends"}), AllOf(HasSubstr("cuda is unavailable: "), HasSubstr("absent.so")));
}

}  // namespace
}  // namespace stencild
