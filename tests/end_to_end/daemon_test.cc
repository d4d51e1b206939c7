// A real daemon, as the client library sees it.

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <set>

#include "base/os/file.h"
#include "tests/end_to_end/processes.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using Pending = std::future<absl::StatusOr<CompileReceipt>>;

// A client with a connection of its own.
Pending CompileElsewhere(const Daemon& daemon, int number) {
  return std::async(std::launch::async, [connection = daemon.Connect(), number] {
    return CompileNumbered(*connection, number);
  });
}

bool Reaches(Connection& connection, int64_t DaemonStatistics::* counter, int64_t value) {
  return Eventually([&] { return Unwrap(connection.Statistics()).*counter >= value; });
}

class DaemonTest : public ::testing::Test {
 protected:
  Outcome FailToStart(const std::string& listen, const std::string& cache) {
    Outcome outcome =
        Process({STENCILD_PROGRAM, "--listen", listen, "--cache-dir", folder_ / cache}).Wait();
    EXPECT_EQ(outcome.status, 1);
    return outcome;
  }

  TemporaryFolder folder_;
};

TEST_F(DaemonTest, HitsAfterARestartThatAConnectionOutlasts) {
  Daemon first(folder_);
  const auto connection = first.Connect();
  const CompileReceipt cold = Unwrap(CompileNumbered(*connection, 1, "cpu"));
  EXPECT_FALSE(cold.cache_hit);
  kill(first.id(), SIGKILL);
  first.Wait();

  const Daemon second(folder_);
  EXPECT_THAT(Unwrap(CompileNumbered(*connection, 1, "cpu")),
              ::testing::FieldsAre(cold.key, cold.digest, true));
  EXPECT_OK(connection->Fetch(cold.digest));
  EXPECT_EQ(Unwrap(connection->Statistics()).compilations, 0);
}

TEST_F(DaemonTest, ServesLoopbackWhateverTheProxy) {
  const ScopedVariable proxy("http_proxy", "http://127.0.0.1:0");
  const ScopedVariable exceptions("no_proxy", std::nullopt);
  const Daemon daemon(folder_, {}, "localhost:0");
  EXPECT_OK(CompileNumbered(*daemon.Connect(), 1));
  EXPECT_THAT(FailToStart(daemon.address(), "other").error, HasSubstr("the port is taken"));
}

TEST_F(DaemonTest, ListensOnAPathOfAnyName) {
  const std::string path = folder_ / "a b?c#d%41";
  const Daemon daemon(folder_, {}, "unix:" + path);
  EXPECT_TRUE(fs::is_socket(path));
  EXPECT_OK(daemon.Connect()->Statistics());
}

TEST_F(DaemonTest, RefusesAnAddressBeyondLoopbackBeforeItDoesAnything) {
  // No machine has this address, so nothing would be exposed if the check failed.
  EXPECT_THAT(FailToStart("192.0.2.1:0", "cache").error, HasSubstr("no authentication"));
  EXPECT_FALSE(fs::exists(folder_ / "cache"));
}

TEST_F(DaemonTest, NamesAFlagWhoseValueMakesNoSense) {
  for (const std::string flag :
       {"--cache-size=-1", "--memory-limit=1.5", "--time-limit=nan", "--workers=0"}) {
    const Outcome outcome = Process({STENCILD_PROGRAM, "--listen", "unix:" + (folder_ / "socket"),
                                     "--cache-dir", folder_ / "cache", flag})
                                .Wait();
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.error, HasSubstr(flag.substr(0, flag.find('='))));
  }
}

TEST_F(DaemonTest, TakesNeitherTheCacheNorTheSocketOfAnotherNorAFile) {
  const Daemon first(folder_);
  EXPECT_THAT(FailToStart("unix:" + (folder_ / "other"), "cache").error,
              HasSubstr("another stencild is using it"));
  EXPECT_THAT(FailToStart(first.address(), "other").error, HasSubstr("another process listens"));
  EXPECT_THAT(FailToStart("unix:" + folder_.Write("file", ""), "other").error,
              HasSubstr("not a socket"));
  EXPECT_OK(CompileNumbered(*first.Connect(), 1));
}

TEST_F(DaemonTest, CompilesOnceFor512Clients) {
  const Daemon daemon(folder_);
  const pid_t worker = daemon.FreezeWorker();
  std::vector<Pending> clients;
  for (int i = 0; i < 512; ++i) clients.push_back(CompileElsewhere(daemon, 1));
  EXPECT_TRUE(Reaches(*daemon.Connect(), &DaemonStatistics::misses, 512));
  kill(worker, SIGCONT);
  std::set<std::string> digests;
  for (Pending& client : clients) digests.insert(Unwrap(client.get()).digest);
  EXPECT_THAT(digests, SizeIs(1));
  EXPECT_EQ(Unwrap(daemon.Connect()->Statistics()).compilations, 1);
}

TEST_F(DaemonTest, ClientsWaitOutAFullQueueWhileHitsGoOn) {
  const Daemon daemon(folder_, {"--workers=1", "--queue-size=8"});
  const auto connection = daemon.Connect();
  ASSERT_OK(CompileNumbered(*connection, 0));
  const pid_t worker = daemon.FreezeWorker();
  std::vector<Pending> clients;
  for (int i = 1; i <= 40; ++i) clients.push_back(CompileElsewhere(daemon, i));
  EXPECT_TRUE(Reaches(*connection, &DaemonStatistics::rejections, 1));
  EXPECT_LE(Unwrap(connection->Statistics()).queued, 8);
  EXPECT_TRUE(Unwrap(CompileNumbered(*connection, 0)).cache_hit);
  kill(worker, SIGCONT);
  for (Pending& client : clients) EXPECT_OK(client.get());
}

TEST_F(DaemonTest, OutlivesAWorkerThatIsKilled) {
  const Daemon daemon(folder_);
  const pid_t worker = daemon.FreezeWorker();
  Pending client = CompileElsewhere(daemon, 1);
  EXPECT_TRUE(Reaches(*daemon.Connect(), &DaemonStatistics::compilations, 1));
  kill(worker, SIGKILL);
  EXPECT_THAT(client.get(), IsError(StatusCode::kInternal, "the compiler crashed (Killed)"));
  EXPECT_FALSE(Unwrap(CompileNumbered(*daemon.Connect(), 1)).cache_hit);
}

TEST_F(DaemonTest, EndsAWorkerAtTheTimeLimit) {
  const Daemon daemon(folder_, {"--time-limit=0.1"});
  const pid_t worker = daemon.FreezeWorker();
  EXPECT_THAT(CompileNumbered(*daemon.Connect(), 1),
              IsError(StatusCode::kDeadlineExceeded, "--time-limit of 100ms"));
  EXPECT_TRUE(HasEnded(worker));
}

TEST_F(DaemonTest, TakesItsWorkersWithItWhenKilled) {
  const Daemon daemon(folder_);
  const pid_t worker = daemon.FreezeWorker();
  kill(daemon.id(), SIGKILL);
  EXPECT_TRUE(Eventually([&] { return HasEnded(worker); }));
}

TEST_F(DaemonTest, DrainsOnSigterm) {
  Daemon daemon(folder_, {"--workers=1"});
  const auto connection = daemon.Connect();
  const CompileReceipt earlier = Unwrap(CompileNumbered(*connection, 0));
  const pid_t worker = daemon.FreezeWorker();
  Pending running = CompileElsewhere(daemon, 1);
  Pending queued = CompileElsewhere(daemon, 2);
  EXPECT_TRUE(Reaches(*connection, &DaemonStatistics::misses, 3));
  // As from a supervisor that signals the whole group.
  kill(daemon.id(), SIGTERM);
  kill(worker, SIGTERM);
  EXPECT_TRUE(Eventually([&] { return !connection->Statistics().ok(); }));
  EXPECT_THAT(CompileNumbered(*connection, 3), IsError(StatusCode::kUnavailable, "is stopping"));
  EXPECT_OK(connection->Fetch(earlier.digest));
  kill(worker, SIGCONT);
  EXPECT_OK(running.get());
  EXPECT_OK(queued.get());
  EXPECT_EQ(daemon.Wait().status, 0);
  EXPECT_FALSE(fs::exists(folder_ / "socket"));
  EXPECT_FALSE(fs::exists(folder_ / "cache/cache.db-wal"));
}

TEST_F(DaemonTest, GivesUpDrainingAtTheLimit) {
  Daemon daemon(folder_, {"--drain-limit=0.1"});
  const pid_t worker = daemon.FreezeWorker();
  Pending stuck = CompileElsewhere(daemon, 1);
  EXPECT_TRUE(Reaches(*daemon.Connect(), &DaemonStatistics::running, 1));
  kill(daemon.id(), SIGTERM);
  EXPECT_THAT(stuck.get(), IsError(StatusCode::kUnavailable, ""));
  EXPECT_EQ(daemon.Wait().status, 0);
  EXPECT_TRUE(HasEnded(worker));
}

TEST_F(DaemonTest, ServesWhatIsLargerThanItsCache) {
  const Daemon daemon(folder_, {"--cache-size=1"});
  const auto connection = daemon.Connect();
  EXPECT_OK(connection->Fetch(Unwrap(CompileNumbered(*connection, 1)).digest));
  EXPECT_EQ(Unwrap(connection->Statistics()).cache_entries, 0);
}

TEST_F(DaemonTest, AnswersOnAFullDiskAndRecovers) {
  const Daemon daemon(folder_);
  const auto connection = daemon.Connect();
  ASSERT_OK(CompileNumbered(*connection, 0));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full = {0, usual.rlim_max};
  ASSERT_EQ(prlimit(daemon.id(), RLIMIT_FSIZE, &full, nullptr), 0);
  EXPECT_OK(connection->Fetch(Unwrap(CompileNumbered(*connection, 1)).digest));
  EXPECT_TRUE(Unwrap(CompileNumbered(*connection, 0)).cache_hit);
  EXPECT_GT(Unwrap(connection->Statistics()).cache_faults, 0);

  ASSERT_EQ(prlimit(daemon.id(), RLIMIT_FSIZE, &usual, nullptr), 0);
  EXPECT_FALSE(Unwrap(CompileNumbered(*connection, 1)).cache_hit);
  EXPECT_TRUE(Unwrap(CompileNumbered(*connection, 1)).cache_hit);
}

TEST_F(DaemonTest, ListsAndClearsMoreThanAPageOfEntries) {
  const Daemon daemon(folder_);
  const auto connection = daemon.Connect();
  for (int i = 0; i < 1001; ++i) ASSERT_OK(CompileNumbered(*connection, i));
  std::set<std::string> keys;
  for (const CacheListing& entry : Unwrap(connection->ListCache())) keys.insert(entry.key);
  EXPECT_EQ(keys.size(), 1001);
  EXPECT_EQ(Unwrap(connection->ClearCache()), 1001);
  EXPECT_FALSE(Unwrap(CompileNumbered(*connection, 0)).cache_hit);
}

TEST_F(DaemonTest, SaysWhichArtifactItLacks) {
  const Daemon daemon(folder_);
  const auto connection = daemon.Connect();
  EXPECT_THAT(connection->Fetch(std::string(64, '0')), IsError(StatusCode::kNotFound, "0000"));
  EXPECT_THAT(connection->Fetch("../x"), IsError(StatusCode::kInvalidArgument, "a digest is"));
}

TEST_F(DaemonTest, IsReportedUnreachableWhenAbsentOrFrozen) {
  const std::string address = "unix:" + (folder_ / "socket");
  const auto is_unreachable =
      IsError(StatusCode::kUnavailable, "no stencild answers at " + address);
  EXPECT_THAT(Connection::Open(address), is_unreachable);
  const Daemon daemon(folder_);
  kill(daemon.id(), SIGSTOP);
  waitpid(daemon.id(), nullptr, WUNTRACED);
  EXPECT_THAT(Connection::Open(address), is_unreachable);
}

TEST_F(DaemonTest, AForkedChildFailsClearlyAndLeavesItsParentConnected) {
  const Daemon daemon(folder_);
  auto connection = daemon.Connect();
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const auto is_refused = ::testing::Matches(IsError(StatusCode::kFailedPrecondition, "forked"));
    const bool refused =
        is_refused(connection->Statistics()) && is_refused(Connection::Open(daemon.address()));
    connection.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(CompileNumbered(*connection, 1));
}

}  // namespace
}  // namespace stencild
