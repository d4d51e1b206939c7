// The daemon that clients start for themselves.

#include "client/user_daemon.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <deque>
#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/os/file.h"
#include "client/locations.h"
#include "stencild/client/jobs.h"
#include "tests/end_to_end/processes.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;
using ::testing::HasSubstr;

pid_t DaemonOf(Connection& connection) { return Unwrap(connection.Statistics()).process_id; }
pid_t OwnDaemon() { return DaemonOf(*Unwrap(Connection::Open())); }

class UserDaemonTest : public ::testing::Test {
 protected:
  void ExpectEightClientsToShareOneDaemon() {
    std::deque<Process> clients;
    for (int i = 0; i < 8; ++i)
      clients.emplace_back(std::vector<std::string>{STENCILCTL_PROGRAM, "stats"});
    std::set<std::string> reports;
    for (Process& client : clients) {
      const Outcome outcome = client.Wait();
      EXPECT_EQ(outcome.status, 0) << outcome.error;
      reports.insert(outcome.out);
    }
    EXPECT_THAT(reports,
                ::testing::ElementsAre(HasSubstr("version: " STENCILD_VERSION "\nprocess_id: " +
                                                 std::to_string(OwnDaemon()))));
  }

  void StartOutdatedDaemon() {
    outdated_.emplace(std::vector<std::string>{OUTDATED_DAEMON_PROGRAM, address_.ToString()});
    ASSERT_TRUE(Eventually([&] { return Listener(address_).has_value(); }));
  }

  TemporaryFolder folder_;
  OwnDaemonSettings settings_{folder_};
  Address address_ = Unwrap(UserDaemon::Locate()).address();
  std::optional<Process> outdated_;
};

TEST_F(UserDaemonTest, IsStartedOnceByEightProcesses) {
  // They find it beside themselves.
  const ScopedVariable unchosen("STENCILD_DAEMON", std::nullopt);
  ExpectEightClientsToShareOneDaemon();
  EXPECT_TRUE(fs::exists(folder_ / "cache/cache.db"));
}

TEST_F(UserDaemonTest, ReplacesAStaleSocket) {
  kill(OwnDaemon(), SIGKILL);
  ASSERT_TRUE(Eventually([&] { return !Listener(address_); }));
  ASSERT_TRUE(fs::is_socket(address_.path));
  ExpectEightClientsToShareOneDaemon();
}

TEST_F(UserDaemonTest, ReplacesADaemonOfAnotherVersion) {
  StartOutdatedDaemon();
  ExpectEightClientsToShareOneDaemon();
  EXPECT_EQ(outdated_->Wait().status, 0);
}

TEST_F(UserDaemonTest, ReplacesADaemonWhoseProgramWasRemovedOnceItHoldsNoBuffer) {
  pid_t old = 0;
  {
    fs::copy_file(STENCILD_PROGRAM, folder_ / "copy");
    const ScopedVariable program("STENCILD_DAEMON", folder_ / "copy");
    old = OwnDaemon();
  }
  EXPECT_EQ(OwnDaemon(), old);
  JobClient client(Unwrap(Connection::Open()));
  const Buffer buffer = Unwrap(client.CreateBuffer({.device_id = "cpu"}));
  fs::remove(folder_ / "copy");
  EXPECT_EQ(OwnDaemon(), old);
  ASSERT_OK(client.DeleteBuffer(buffer.id));
  EXPECT_NE(OwnDaemon(), old);
}

TEST_F(UserDaemonTest, KeepsItsGpusFromAClientThatMeansOthers) {
  const ScopedVariable first("CUDA_VISIBLE_DEVICES", "0");
  const pid_t daemon = OwnDaemon();
  const ScopedVariable second("CUDA_VISIBLE_DEVICES", "1");
  const auto connection = Unwrap(Connection::Open());
  JobClient client(connection);
  EXPECT_THAT(client.ListDevices(),
              IsError(StatusCode::kFailedPrecondition, "'1' here, but was '0'"));
  EXPECT_THAT(client.CreateBuffer({}), IsError(StatusCode::kFailedPrecondition, "stencilctl stop"));
  EXPECT_OK(client.CreateBuffer({.device_id = "cpu"}));
  EXPECT_OK(client.ListBuffers());
  EXPECT_OK(CompileNumbered(*connection, 1));
  EXPECT_OK(JobClient(Unwrap(Connection::Open(address_.ToString()))).ListDevices());
  EXPECT_EQ(OwnDaemon(), daemon);
}

TEST_F(UserDaemonTest, ReplacesADaemonThatSeesNoGpuOnceItHoldsNoBuffer) {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "");
  const pid_t blind = OwnDaemon();
  JobClient client(Unwrap(Connection::Open()));
  const Buffer buffer = Unwrap(client.CreateBuffer({}));
  const ScopedVariable unset("CUDA_VISIBLE_DEVICES", std::nullopt);
  EXPECT_THAT(client.ListDevices(), IsError(StatusCode::kFailedPrecondition, "unset here"));
  ASSERT_OK(client.DeleteBuffer(buffer.id));
  EXPECT_EQ(OwnDaemon(), blind);
  EXPECT_OK(client.ListDevices());
  EXPECT_NE(OwnDaemon(), blind);
}

TEST_F(UserDaemonTest, CompilesForAnotherSlurmJobButKeepsItsGpus) {
  const ScopedVariable gpu("CUDA_VISIBLE_DEVICES", "0");
  const ScopedVariable first("SLURM_JOB_ID", "101");
  const pid_t daemon = OwnDaemon();
  const auto connection = Unwrap(Connection::Open());

  const ScopedVariable second("SLURM_JOB_ID", "102");
  EXPECT_OK(CompileNumbered(*connection, 1));
  EXPECT_THAT(JobClient(connection).CreateBuffer({}),
              IsError(StatusCode::kFailedPrecondition, "Slurm job 101"));
  EXPECT_EQ(OwnDaemon(), daemon);
}

TEST_F(UserDaemonTest, HoldsBuffersForSeveralSlurmJobsWithoutGpus) {
  const ScopedVariable no_gpu("CUDA_VISIBLE_DEVICES", "");
  const ScopedVariable first("SLURM_JOB_ID", "101");
  const pid_t daemon = OwnDaemon();

  const ScopedVariable second("SLURM_JOB_ID", "102");
  EXPECT_OK(JobClient(Unwrap(Connection::Open())).CreateBuffer({}));
  EXPECT_EQ(OwnDaemon(), daemon);
}

TEST_F(UserDaemonTest, DoesNotInheritTheBindingOfItsClient) {
  const auto cores_of = [](pid_t process) {
    cpu_set_t cores;
    EXPECT_EQ(sched_getaffinity(process, sizeof(cores), &cores), 0);
    return CPU_COUNT(&cores);
  };
  const int all = cores_of(0);
  if (all == 1) GTEST_SKIP() << "there is only one core";
  const int core = sched_getcpu();
  const ScopedVariable places("OMP_PLACES", absl::StrCat("{", core, "}"));
  Process rank(
      {"/usr/bin/taskset", "--cpu-list", std::to_string(core), STENCILCTL_PROGRAM, "stats"});
  ASSERT_EQ(rank.Wait().status, 0);
  EXPECT_GE(cores_of(OwnDaemon()), all);
}

TEST_F(UserDaemonTest, ListensInItsCacheWhereAJobWithItsOwnTmpFindsIt) {
  const ScopedVariable unchosen("STENCILD_SOCKET_DIR", std::nullopt);
  const auto connection = Unwrap(Connection::Open());
  const fs::path cache = fs::canonical(folder_ / "cache");
  EXPECT_EQ(connection->address(), "unix:" + (cache / "daemon/socket").string());

  const pid_t first = DaemonOf(*connection);
  // A client of release 0.1.0 looks here.
  address_.path = Unwrap(UserSocketFolder()) / fs::path(address_.path).filename();
  EXPECT_EQ(Listener(address_), first);

  fs::remove_all(cache);
  EXPECT_EQ(OwnDaemon(), first);
  EXPECT_OK(CompileNumbered(*connection, 1));
  EXPECT_TRUE(Unwrap(Connection::StopDaemon()));
}

TEST_F(UserDaemonTest, ReplacesADaemonThatListensWhereTheFirstReleasesDid) {
  const ScopedVariable unchosen("STENCILD_SOCKET_DIR", std::nullopt);
  address_.path = Unwrap(UserSocketFolder()) / fs::path(address_.path).filename();
  StartOutdatedDaemon();
  EXPECT_EQ(Unwrap(Unwrap(Connection::Open())->Statistics()).version, STENCILD_VERSION);
  EXPECT_EQ(outdated_->Wait().status, 0);
  EXPECT_TRUE(Unwrap(Connection::StopDaemon()));
}

TEST_F(UserDaemonTest, ADaemonThatIsNamedIsKeptAndItsArtifactsAreChecked) {
  StartOutdatedDaemon();
  const ScopedVariable named("STENCILD_ADDRESS", address_.ToString());
  EXPECT_THAT(Unwrap(Connection::Open())->Fetch(std::string(64, '0')),
              IsError(StatusCode::kDataLoss, "has another digest"));
}

TEST_F(UserDaemonTest, IsAnotherForAnotherCacheFolder) {
  const pid_t first = OwnDaemon();
  const ScopedVariable cache("STENCILD_CACHE_DIR", folder_ / "other");
  EXPECT_NE(OwnDaemon(), first);
  EXPECT_TRUE(Unwrap(Connection::StopDaemon()));
  EXPECT_FALSE(HasEnded(first));
}

TEST_F(UserDaemonTest, ExitsWhenIdleAndComesBackForAnOldConnection) {
  const ScopedVariable idle("STENCILD_IDLE_EXIT", "0.5");
  const auto connection = Unwrap(Connection::Open());
  const CompileReceipt receipt = Unwrap(CompileNumbered(*connection, 1));
  const pid_t first = DaemonOf(*connection);
  ASSERT_TRUE(Eventually([&] { return HasEnded(first); }));
  const ScopedVariable usual("STENCILD_IDLE_EXIT", std::nullopt);
  EXPECT_OK(connection->Fetch(receipt.digest));
  EXPECT_TRUE(Unwrap(CompileNumbered(*connection, 1)).cache_hit);
}

TEST_F(UserDaemonTest, IsRestartedForACallThatFindsItStopping) {
  const auto connection = Unwrap(Connection::Open());
  const pid_t first = DaemonOf(*connection);
  kill(first, SIGTERM);
  EXPECT_TRUE(Eventually([&] { return DaemonOf(*connection) != first; }));
}

TEST_F(UserDaemonTest, ExitsWhenItsSocketIsRemoved) {
  const pid_t daemon = OwnDaemon();
  fs::remove(address_.path);
  EXPECT_TRUE(Eventually([&] { return HasEnded(daemon); }));
}

TEST_F(UserDaemonTest, SharesNeitherDescriptorsNorASessionWithItsClient) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
  const FileDescriptor reader(ends[0]);
  const pid_t daemon = OwnDaemon();
  close(ends[1]);
  char byte = 0;
  EXPECT_EQ(read(reader.get(), &byte, 1), 0) << "the pipe still has a writer";
  EXPECT_NE(getsid(daemon), getsid(0));
  for (const char* stream : {"1", "2"}) {
    EXPECT_EQ(
        fs::read_symlink(fs::path("/proc") / std::to_string(daemon) / "fd" / stream).extension(),
        ".log");
  }
}

TEST_F(UserDaemonTest, SaysWhyItDidNotStart) {
  const Daemon owner(folder_);
  EXPECT_THAT(Connection::Open(),
              IsError(StatusCode::kUnavailable, "another stencild is using it"));
}

}  // namespace
}  // namespace stencild
