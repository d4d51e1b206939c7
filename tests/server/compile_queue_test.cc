#include "server/compile/compile_queue.h"

#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <future>

#include "tests/eventually.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::server {
namespace {

using ::absl::StatusCode;
using Result = absl::StatusOr<CompileResult>;

class CompileQueueTest : public ::testing::Test {
 protected:
  void Start() { queue_ = std::make_unique<CompileQueue>(*cache_, options_); }

  Result Obtain(const std::string& key, const std::string& request = "") {
    return queue_->Obtain({key, key, request}, [] { return false; });
  }

  // Starts a compilation that lasts until Release(), and returns once its task is in the queue.
  std::future<Result> ObtainSlowly(const std::string& key, bool cancellable = false) {
    const int64_t misses = queue_->counts().misses;
    auto result = std::async(std::launch::async, [=, this] {
      return queue_->Obtain({key, key, folder_ / "go"}, [&] { return cancellable && cancelled_; });
    });
    EXPECT_TRUE(Eventually([&] {
      const QueueCounts counts = queue_->counts();
      return counts.misses > misses && counts.running > 0;
    }));
    return result;
  }
  void Release() { folder_.Write("go", ""); }

  pid_t WorkerOf(const Result& result) { return std::stoi(*cache_->Read(Unwrap(result).digest)); }

  void ExpectFailureAndRecovery(const std::string& request, StatusCode code, const char* text) {
    EXPECT_THAT(Obtain(request, request), IsError(code, text));
    EXPECT_FALSE(cache_->Find(request));
    EXPECT_OK(Obtain(request, "behave"));
  }

  TemporaryFolder folder_;
  std::unique_ptr<cache::Cache> cache_ = Unwrap(cache::Cache::Open({folder_.path()}));
  QueueOptions options_ = {.worker = {.command = {SCRIPTED_WORKER}}};
  std::unique_ptr<CompileQueue> queue_;
  std::atomic<bool> cancelled_ = false;
};

TEST_F(CompileQueueTest, CompilesOnceAndThenHits) {
  Start();
  const std::string large = "echo" + std::string(3 << 20, 'x');
  const CompileResult first = Unwrap(Obtain("key", large));
  EXPECT_FALSE(first.cache_hit);
  EXPECT_TRUE(*cache_->Read(first.digest) == large);
  EXPECT_THAT(Unwrap(Obtain("key")), ::testing::FieldsAre(first.digest, true, ""));
  EXPECT_EQ(queue_->counts().compilations, 1);
}

TEST_F(CompileQueueTest, KeepsOneWorkerForOrdersThatComeInTurn) {
  options_.workers = 4;
  Start();
  const pid_t worker = WorkerOf(Obtain("first"));
  EXPECT_THAT(Obtain("bad", "refuse"), IsError(StatusCode::kInvalidArgument, "no such stencil"));
  EXPECT_EQ(WorkerOf(Obtain("second")), worker);
}

TEST_F(CompileQueueTest, RunsDifferentOrdersSideBySide) {
  options_.workers = 2;
  Start();
  auto slow = ObtainSlowly("slow");
  const pid_t other = WorkerOf(Obtain("quick"));
  Release();
  EXPECT_NE(WorkerOf(slow.get()), other);
}

TEST_F(CompileQueueTest, AnswersTheOthersWhenTheFirstCancels) {
  options_.workers = 2;
  Start();
  auto first = ObtainSlowly("key", /*cancellable=*/true);
  auto second = ObtainSlowly("key");
  auto third = ObtainSlowly("key");
  cancelled_ = true;
  EXPECT_THAT(first.get(), IsError(StatusCode::kCancelled, ""));
  Release();
  EXPECT_EQ(Unwrap(second.get()).digest, Unwrap(third.get()).digest);
  EXPECT_EQ(queue_->counts().compilations, 1);
}

TEST_F(CompileQueueTest, DropsAQueuedOrderThatNobodyWants) {
  Start();
  auto running = ObtainSlowly("running");
  auto queued = ObtainSlowly("queued", /*cancellable=*/true);
  cancelled_ = true;
  queued.wait();
  EXPECT_EQ(queue_->counts().queued, 0);
  Release();
  EXPECT_OK(running.get());
  EXPECT_OK(Obtain("later"));
  EXPECT_FALSE(cache_->Find("queued"));
}

TEST_F(CompileQueueTest, FinishesAnUnwantedTaskWhileNoOtherNeedsItsWorker) {
  options_.workers = 2;
  Start();
  auto running = ObtainSlowly("running", /*cancellable=*/true);
  cancelled_ = true;
  running.wait();
  EXPECT_OK(Obtain("beside"));
  Release();
  EXPECT_TRUE(Eventually([&] { return cache_->Find("running").has_value(); }));
}

TEST_F(CompileQueueTest, StopsAnUnwantedTaskForOneThatComesLater) {
  Start();
  auto running = ObtainSlowly("running", /*cancellable=*/true);
  cancelled_ = true;
  running.wait();
  EXPECT_OK(Obtain("later"));
  EXPECT_EQ(queue_->counts().failed_compilations, 0);
  EXPECT_OK(Obtain("running", "behave"));
}

TEST_F(CompileQueueTest, StopsAnUnwantedTaskForOneThatIsWaitingAlready) {
  Start();
  auto running = ObtainSlowly("running", /*cancellable=*/true);
  auto waiting = std::async(std::launch::async, [&] { return Obtain("waiting"); });
  EXPECT_TRUE(Eventually([&] { return queue_->counts().queued == 1; }));
  cancelled_ = true;
  EXPECT_OK(waiting.get());
  EXPECT_TRUE(absl::IsCancelled(running.get().status()));
}

TEST_F(CompileQueueTest, WhenFullTurnsAwayNewKeysAlone) {
  options_.max_queued = 1;
  Start();
  ASSERT_OK(Obtain("warm"));
  auto running = ObtainSlowly("running");
  auto queued = ObtainSlowly("queued");
  EXPECT_THAT(Obtain("new"), IsError(StatusCode::kResourceExhausted, "queue is full"));
  EXPECT_OK(Obtain("warm"));
  auto sharing = ObtainSlowly("queued");
  Release();
  for (const Result& result : {running.get(), queued.get(), sharing.get()}) EXPECT_OK(result);
  EXPECT_OK(Obtain("new"));
}

TEST_F(CompileQueueTest, BoundsTheBytesThatWait) {
  options_.max_queued_bytes = 1;
  Start();
  auto running = ObtainSlowly("running");
  auto queued = ObtainSlowly("queued");
  EXPECT_THAT(Obtain("new", "request"), IsError(StatusCode::kResourceExhausted, "queue is full"));
  Release();
  for (const Result& result : {running.get(), queued.get()}) EXPECT_OK(result);
}

TEST_F(CompileQueueTest, ReplacesAWorkerThatAborts) {
  Start();
  ExpectFailureAndRecovery("abort", StatusCode::kInternal, "the compiler crashed (Aborted)");
  EXPECT_EQ(queue_->counts().failed_compilations, 1);
}

TEST_F(CompileQueueTest, ReplacesAWorkerThatRunsOutOfMemory) {
  options_.worker.memory_limit = 64 << 20;
  Start();
  for (const char* request : {"exhaust new", "exhaust malloc"}) {
    ExpectFailureAndRecovery(request, StatusCode::kFailedPrecondition, "--memory-limit of 64 MiB");
  }
}

TEST_F(CompileQueueTest, ReplacesAWorkerThatHangs) {
  options_.worker.time_limit = absl::Milliseconds(200);
  Start();
  EXPECT_THAT(Obtain("key", "hang"),
              IsError(StatusCode::kDeadlineExceeded, "--time-limit of 200ms"));
  EXPECT_FALSE(cache_->Find("key"));
  // On a busy machine, even a healthy worker may exceed such a short limit.
  EXPECT_TRUE(Eventually([&] { return Obtain("key").ok(); }));
}

TEST_F(CompileQueueTest, BlamesNoOrderForAWorkerThatDiedWhileIdle) {
  Start();
  const pid_t worker = WorkerOf(Obtain("first"));
  kill(worker, SIGKILL);
  siginfo_t death{};
  waitid(P_PID, worker, &death, WEXITED | WNOWAIT);
  EXPECT_OK(Obtain("second"));
}

TEST_F(CompileQueueTest, SaysWhyAWorkerCannotStart) {
  options_.worker.command = {folder_ / "absent"};
  Start();
  EXPECT_THAT(Obtain("key"), IsError(StatusCode::kInternal, "absent: No such file"));
}

TEST_F(CompileQueueTest, FailsAllOrdersOnceAbandoned) {
  Start();
  auto running = ObtainSlowly("running");
  auto queued = ObtainSlowly("queued");
  queue_->Abandon();
  for (const Result& result : {running.get(), queued.get(), Obtain("late")}) {
    EXPECT_THAT(result, IsError(StatusCode::kUnavailable, "stopping"));
  }
}

}  // namespace
}  // namespace stencild::server
