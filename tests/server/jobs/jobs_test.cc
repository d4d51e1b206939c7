// The life of a job on a real daemon, and the faults that it may meet.

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "base/os/file.h"
#include "stencild/client/job.h"
#include "tests/eventually.h"
#include "tests/server/jobs/test_client.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<fs::path> ProcEntries(pid_t process, const std::string& folder) {
  return {fs::directory_iterator(absl::StrCat("/proc/", process, "/", folder)), {}};
}

class Jobs : public ::testing::Test {
 protected:
  Jobs() { Restart(); }

  // Kills the daemon, unless it has ended.
  void Restart(const std::vector<std::string>& flags = {}) {
    daemon_.emplace(folder_, flags);
    user_.emplace(*daemon_);
  }

  pid_t Worker() const { return JobWorkersOf(*daemon_).at(0); }

  void ExpectAWorkingSuccessor(const std::string& lost) {
    EXPECT_THAT(user_->Download(lost), IsError(StatusCode::kDataLoss, "the worker"));
    EXPECT_EQ(user_->UsedBytes(), 0);
    ASSERT_OK(user_->Upload(lost, std::vector{5.0}));
    EXPECT_THAT(user_->Run(Counting(lost, 2)), Succeeded());
    EXPECT_THAT(user_->Values(lost), ElementsAre(7));
  }

  TemporaryFolder folder_;
  std::optional<Daemon> daemon_;
  std::optional<TestClient> user_;
};

TEST_F(Jobs, AreRefusedWithTheCauseAndLeaveTheirBuffersFree) {
  const std::string x = user_->Column({1});
  const std::string longer = user_->Column({1, 2});
  const std::string single = user_->Zeros(ScalarType::kF32, {{"K", 0, 1}});
  const std::string point = user_->Zeros(ScalarType::kF64, {});
  const auto expect_refusal = [&](const std::string& cause, const auto& spoil) {
    v1::SubmitJobRequest request = Counting(x, 1);
    spoil(request);
    EXPECT_THAT(user_->SubmitJob(request), IsError(StatusCode::kInvalidArgument, cause));
  };
  const auto with = [](const Arguments& arguments) {
    return [=](v1::SubmitJobRequest& request) {
      *request.add_calls() =
          CallOf("vertical K; stencil add(x: f64[K], n: i8) { x = x + f64(n); }", arguments);
    };
  };
  constexpr int64_t kOne = 1;
  expect_refusal("no calls", [](auto& request) { request.clear_calls(); });
  expect_refusal("call 1: the call has no program", [](auto& request) { request.add_calls(); });
  expect_refusal("at least 1, not 0", [](auto& request) { request.set_steps(0); });
  expect_refusal("timeout", [](auto& request) { request.mutable_timeout()->set_seconds(-1); });
  expect_refusal("request_id",
                 [](auto& request) { request.set_request_id(std::string(257, 'x')); });
  expect_refusal("follow from its buffers", [](auto& request) {
    request.mutable_calls(0)->mutable_options()->set_backend("cpu");
  });
  expect_refusal("'n' is missing", with({{"x", x}}));
  expect_refusal("no parameter 'm'", with({{"x", x}, {"n", kOne}, {"m", kOne}}));
  expect_refusal("'n': 128 does not fit i8", with({{"x", x}, {"n", int64_t{128}}}));
  expect_refusal("'n' must be i8, not f64", with({{"x", x}, {"n", 1.0}}));
  expect_refusal("'n' must be a number", with({{"x", x}, {"n", x}}));
  expect_refusal("'x' must be an array", with({{"x", 1.0}, {"n", kOne}}));
  expect_refusal("'x' must be f64, not f32", with({{"x", single}, {"n", kOne}}));
  expect_refusal("must have the dimensions [K]", with({{"x", point}, {"n", kOne}}));
  expect_refusal("with itself", [&](auto& request) { AddSwap(request, x, x); });
  expect_refusal("types or axes differ", [&](auto& request) { AddSwap(request, x, longer); });
  expect_refusal("without axes", [&](auto& request) { request.add_series_buffer_ids(x); });
  expect_refusal("series_interval is negative",
                 [](auto& request) { request.set_series_interval(-1); });
  expect_refusal("raise series_interval", [&](auto& request) {
    request.set_steps(INT64_MAX);
    request.add_series_buffer_ids(point);
  });
  expect_refusal("raise snapshot_interval", [&](auto& request) {
    request.set_steps(INT64_MAX);
    request.add_snapshot_buffer_ids(x);
  });
  EXPECT_THAT(Unwrap(user_->ListJobs()).jobs(), IsEmpty());
  EXPECT_THAT(user_->Values(x), ElementsAre(1));
  EXPECT_OK(user_->DeleteBuffer(x));
}

TEST_F(Jobs, TakeAViewOnlyIfItLiesWithinItsBuffer) {
  const std::string x = user_->Column({1, 2, 3, 4});
  const auto with_view = [&](const std::vector<int64_t>& corner,
                             const std::vector<BufferView::Axis>& axes) {
    v1::SubmitJobRequest request;
    request.set_steps(2);
    v1::Call& call = *request.add_calls() =
        CallOf("horizontal I; stencil add(x: f64[I]) { x = x + f64(index(I)); }", {});
    v1::BufferView& view = *(*call.mutable_arguments())["x"].mutable_view();
    view.set_buffer_id(x);
    view.mutable_corner()->Assign(corner.begin(), corner.end());
    for (const auto& [source, start, size] : axes) {
      v1::BufferView::Axis& axis = *view.add_axes();
      if (source) axis.set_source(*source);
      axis.set_start(start);
      axis.set_size(size);
    }
    return request;
  };
  const auto expect_refusal = [&](const std::string& cause, const v1::SubmitJobRequest& request) {
    EXPECT_THAT(user_->SubmitJob(request), IsError(StatusCode::kInvalidArgument, cause));
  };
  expect_refusal("corner must have 1 positions", with_view({}, {{0, 0, 1}}));
  expect_refusal("beyond axis 0", with_view({3}, {{0, 0, 2}}));
  expect_refusal("beyond axis 0", with_view({-1}, {{0, 0, 2}}));
  expect_refusal("beyond axis 0", with_view({4}, {{std::nullopt, 0, 1}}));
  expect_refusal("negative size", with_view({0}, {{0, 0, -1}}));
  expect_refusal("different axes", with_view({0}, {{1, 0, 1}}));
  expect_refusal("different axes", with_view({0}, {{0, 0, 4}, {0, 0, 4}}));
  expect_refusal("broadcast view", with_view({0}, {{std::nullopt, 0, 2}}));
  EXPECT_THAT(user_->Run(with_view({1}, {{0, 10, 2}})), Succeeded());
  EXPECT_THAT(user_->Values(x), ElementsAre(1, 22, 25, 4));
}

TEST_F(Jobs, AreAppliedOnceHoweverOftenTheirRequestIsRepeated) {
  const std::string x = user_->Column({0});
  v1::SubmitJobRequest request = Counting(x, 5);
  request.set_request_id("once");
  std::vector<std::future<std::string>> attempts;
  for (int i = 0; i < 8; ++i) {
    attempts.push_back(
        std::async(std::launch::async, [&] { return Unwrap(user_->SubmitJob(request)).id(); }));
  }
  std::set<std::string> ids;
  for (auto& attempt : attempts) ids.insert(attempt.get());
  ASSERT_THAT(ids, SizeIs(1));
  EXPECT_THAT(user_->Await(*ids.begin()), Succeeded());
  EXPECT_EQ(user_->Run(request).id(), *ids.begin());
  EXPECT_THAT(user_->Values(x), ElementsAre(5));

  Restart();
  EXPECT_EQ(Unwrap(user_->SubmitJob(request)).id(), *ids.begin());
  request.set_steps(6);
  EXPECT_THAT(user_->SubmitJob(request), IsError(StatusCode::kAlreadyExists, *ids.begin()));
}

TEST_F(Jobs, WaitInOrderInABoundedQueueWhereTheyMayBeCancelledOrTimeOut) {
  Restart({"--job-queue-size=2"});
  const std::string x = user_->Column({1});
  const std::string blocker = user_->Start(Counting(user_->Column({0}), kEndless));
  v1::SubmitJobRequest impatient = Counting(x, 100);
  impatient.mutable_timeout()->set_nanos(1000);
  EXPECT_THAT(user_->Run(impatient),
              EndedAs(v1::Job::FAILED, StatusCode::kDeadlineExceeded, "timeout"));
  EXPECT_EQ(Unwrap(user_->CancelJob(Unwrap(user_->SubmitJob(Counting(x, 100))).id())).state(),
            v1::Job::CANCELLED);

  ASSERT_OK(user_->SubmitJob(Counting(x, 1)));
  const v1::Job last = Unwrap(user_->SubmitJob(
      JobOf({CallOf("vertical K; stencil times(x: f64[K]) { x = x * 10.0; }", {{"x", x}})})));
  EXPECT_EQ(last.state(), v1::Job::QUEUED);
  EXPECT_THAT(user_->SubmitJob(Counting(x, 1)),
              IsError(StatusCode::kResourceExhausted, "queue of cpu is full"));
  const v1::Device cpu = *Unwrap(user_->ListDevices()).devices().rbegin();
  EXPECT_EQ(cpu.queued_jobs(), 2);
  EXPECT_EQ(cpu.running_jobs(), 1);

  EXPECT_OK(user_->CancelJob(blocker));
  EXPECT_THAT(user_->Await(last.id()), Succeeded());
  EXPECT_THAT(user_->Values(x), ElementsAre(20));
  EXPECT_EQ(Unwrap(user_->CancelJob(last.id())).state(), v1::Job::SUCCEEDED);
}

TEST_F(Jobs, AreAbortedIfOneAheadLeavesTheirBuffersUnfinished) {
  const std::string x = user_->Column({0});
  const std::string y = user_->Column({0});
  const std::string z = user_->Column({0});
  const std::string constant = user_->Column({1});
  const auto adding = [](const std::string& from, const std::string& to, int64_t steps = 1) {
    return JobOf({CallOf("vertical K; stencil add(a: f64[K], b: f64[K]) { b = b + a; }",
                         {{"a", from}, {"b", to}})},
                 steps);
  };
  const std::string first = user_->Start(adding(constant, x, kEndless));
  const std::string second = Unwrap(user_->SubmitJob(adding(x, y))).id();
  const std::string third = Unwrap(user_->SubmitJob(Counting(y, 1))).id();
  const std::string independent = Unwrap(user_->SubmitJob(adding(constant, z))).id();
  EXPECT_OK(user_->CancelJob(first));
  EXPECT_THAT(user_->Await(second), EndedAs(v1::Job::FAILED, StatusCode::kAborted, first));
  EXPECT_THAT(user_->Await(third), EndedAs(v1::Job::FAILED, StatusCode::kAborted, second));
  EXPECT_THAT(user_->Await(independent), Succeeded());
  EXPECT_THAT(user_->Values(y), ElementsAre(0));

  // One that is submitted afterwards goes on from there.
  EXPECT_THAT(user_->Run(Counting(x, 1)), Succeeded());
  EXPECT_THAT(user_->Values(x), ElementsAre(user_->Await(first).completed_steps() + 1));
}

TEST_F(Jobs, ThatEndInTheQueueAbortOnlyThoseBehindThem) {
  const std::string x = user_->Column({0});
  const std::string blocker = user_->Start(Counting(user_->Column({0}), kEndless));
  v1::SubmitJobRequest swapping = Counting(user_->Column({0}), 1);
  AddSwap(swapping, x, user_->Column({0}));
  const std::string ahead = Unwrap(user_->SubmitJob(Counting(x, 1))).id();
  const std::string middle = Unwrap(user_->SubmitJob(swapping)).id();
  const std::string behind = Unwrap(user_->SubmitJob(Counting(x, 100))).id();
  EXPECT_OK(user_->CancelJob(middle));
  EXPECT_THAT(user_->Await(behind), EndedAs(v1::Job::FAILED, StatusCode::kAborted, middle));
  EXPECT_OK(user_->CancelJob(blocker));
  EXPECT_THAT(user_->Await(ahead), Succeeded());
  EXPECT_THAT(user_->Values(x), ElementsAre(1));
}

TEST_F(Jobs, HaveADaemonThatTellsWhichGpusItMaySee) {
  for (const auto& value : std::vector<std::optional<std::string>>{std::nullopt, "", "1,0"}) {
    const ScopedVariable visible("CUDA_VISIBLE_DEVICES", value);
    Restart();
    const v1::IdentifyResponse identity = Unwrap(user_->Identify());
    EXPECT_EQ(identity.has_cuda_visible_devices(), value.has_value());
    EXPECT_EQ(identity.cuda_visible_devices(), value.value_or(""));
  }
}

TEST_F(Jobs, KeepTheirBuffersWhenTheyTimeOut) {
  const std::string x = user_->Column({0});
  ASSERT_THAT(user_->Run(Counting(x, 1)), Succeeded());
  v1::SubmitJobRequest request = Counting(x, kEndless);
  request.mutable_timeout()->set_nanos(300'000'000);
  const v1::Job job = user_->Run(request);
  EXPECT_THAT(job, EndedAs(v1::Job::FAILED, StatusCode::kDeadlineExceeded, "timeout"));
  EXPECT_THAT(user_->Values(x), ElementsAre(1 + job.completed_steps()));
}

TEST_F(Jobs, CanBeCancelledWhileTheyAreCompiled) {
  const pid_t compiler = daemon_->FreezeWorker();
  const std::string x = user_->Column({1});
  const std::string id = Unwrap(user_->SubmitJob(Counting(x, 1))).id();
  ASSERT_TRUE(Eventually([&] { return Unwrap(user_->GetJob(id)).state() == v1::Job::RUNNING; }));
  EXPECT_OK(user_->CancelJob(id));
  EXPECT_THAT(user_->Await(id), EndedAs(v1::Job::CANCELLED, StatusCode::kCancelled, "the job"));
  EXPECT_THAT(user_->Values(x), ElementsAre(1));
  kill(compiler, SIGCONT);
}

TEST_F(Jobs, AllSucceedWithACacheThatCanKeepNothing) {
  Restart({"--cache-size=1K"});
  const std::string x = user_->Column({0});
  const std::string y = user_->Column({0});
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(user_->Run(JobOf({CallOf(NumberedProgram(i), {{"x", x}, {"y", y}}),
                                  CallOf(NumberedProgram(i + 1), {{"x", y}, {"y", x}})})),
                Succeeded());
  }
  EXPECT_THAT(user_->Values(x), ElementsAre(2 + 4 + 6));
}

TEST_F(Jobs, FailWithTheCauseWhenTheirWorkerCrashesAndSoDoThoseQueuedOnItsBuffers) {
  const std::string x = user_->Column({0});
  const std::string running = user_->Start(Counting(x, kEndless));
  const std::string queued = Unwrap(user_->SubmitJob(Counting(x, 1))).id();
  kill(Worker(), SIGSEGV);
  EXPECT_THAT(user_->Await(running),
              EndedAs(v1::Job::FAILED, StatusCode::kInternal, "crashed (Segmentation fault)"));
  EXPECT_THAT(user_->Await(queued), EndedAs(v1::Job::FAILED, StatusCode::kDataLoss, x));
  ExpectAWorkingSuccessor(x);
}

TEST_F(Jobs, FailAndKeepTheirBuffersWhenThereIsNoMemoryForTemporaries) {
  Restart({"--cpu-memory=1GiB", "--memory-limit=512MiB"});
  const std::string small = user_->Column({1});
  const std::string x = user_->Zeros(ScalarType::kF64, {{"K", 0, 120 * kMebibyte}});
  // To shift a field in place takes a second one.
  const v1::Call call =
      CallOf("vertical K; stencil lift(x: f64[K]) { x[K = 1:stop(x, K)] = x[K - 1]; }", {{"x", x}});
  EXPECT_THAT(user_->Run(JobOf({call})),
              EndedAs(v1::Job::FAILED, StatusCode::kResourceExhausted, "temporary fields"));
  EXPECT_EQ(Unwrap(user_->GetBuffer(x)).state(), v1::Buffer::READY);
  EXPECT_THAT(user_->Run(Counting(small, 1)), Succeeded());
}

TEST_F(Jobs, GetANewWorkerIfTheirsIsFrozen) {
  const std::string x = user_->Column({0});
  const std::string id = user_->Start(Counting(x, kEndless));
  const pid_t frozen = Worker();
  kill(frozen, SIGSTOP);
  EXPECT_THAT(user_->Await(id),
              EndedAs(v1::Job::FAILED, StatusCode::kInternal, "hung (no sign of life for 6s)"));
  EXPECT_TRUE(Eventually([&] { return HasEnded(frozen); }));
  ExpectAWorkingSuccessor(x);
}

TEST_F(Jobs, GetANewWorkerIfOnlyItsStepsHang) {
  const std::string x = user_->Column({0});
  const std::string id = user_->Start(Counting(x, kEndless));
  pid_t stepper = 0;
  for (const fs::path& thread : ProcEntries(Worker(), "task")) {
    if (ReadFile(thread / "comm").value_or("") == "stencild-steps\n")
      stepper = std::stoi(thread.filename());
  }
  ASSERT_NE(stepper, 0);
  // A signal would stop all threads.
  if (ptrace(PTRACE_SEIZE, stepper, 0, 0) != 0) GTEST_SKIP() << "this system forbids ptrace";
  ptrace(PTRACE_INTERRUPT, stepper, 0, 0);
  // The daemon cannot reap the worker until its tracer has reaped the thread.
  const absl::Cleanup reap = [stepper] {
    kill(stepper, SIGKILL);
    while (waitpid(stepper, nullptr, __WALL) == stepper) {
    }
  };
  EXPECT_THAT(user_->Await(id),
              EndedAs(v1::Job::FAILED, StatusCode::kInternal, "hung (no work done for 6s)"));
  ExpectAWorkingSuccessor(x);
}

TEST_F(Jobs, MayTakeLongerOverAStepThanAHangDoesUpToTheStepLimit) {
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  Restart({"--step-limit=7"});
  const v1::Call slow =
      CallOf("vertical K; stencil slow(x: f64[K]) { x = exp(sin(exp(sin(exp(sin(x + 1.0)))))); }",
             {{"x", user_->Zeros(ScalarType::kF64, {{"K", 0, 16 * kMebibyte}})}});
  EXPECT_THAT(user_->Run(JobOf(std::vector(1024, slow))),
              EndedAs(v1::Job::FAILED, StatusCode::kDeadlineExceeded, "--step-limit of 7s"));
}

TEST_F(Jobs, UseAsManyThreadsAsOpenMpIsToldWithoutPinningTheDaemon) {
  const std::string all_cores = "Cpus_allowed_list:";
  const auto cores_of = [&](pid_t process) {
    const std::string status = Unwrap(ReadFile(absl::StrCat("/proc/", process, "/status")));
    const size_t start = status.find(all_cores);
    return status.substr(start, status.find('\n', start) - start);
  };
  const ScopedVariable threads("OMP_NUM_THREADS", "3");
  const ScopedVariable binding("OMP_PROC_BIND", "true");
  Restart();
  user_->Start(Counting(user_->Zeros(ScalarType::kF64, {{"K", 0, kMebibyte}}), kEndless));
  EXPECT_EQ(std::ranges::count_if(ProcEntries(Worker(), "task"),
                                  [](const fs::path& thread) {
                                    return ReadFile(thread / "comm").value_or("") ==
                                           "stencild-steps\n";
                                  }),
            3);
  EXPECT_EQ(cores_of(daemon_->id()), cores_of(getpid()));
  EXPECT_EQ(cores_of(Worker()), cores_of(getpid()));
  EXPECT_EQ(StatusNumber(Worker(), "NoNewPrivs"), 1);
}

TEST_F(Jobs, AreDrainedOnSigtermAndTheirResultsCanStillBeFetched) {
  const std::string x = user_->Column({0});
  const std::string blocker = user_->Start(Counting(user_->Column({0}), kEndless));
  const std::string queued = Unwrap(user_->SubmitJob(Counting(x, 1000))).id();
  // As a terminal or a batch system would, to the whole group.
  kill(Worker(), SIGTERM);
  kill(daemon_->id(), SIGTERM);
  ASSERT_TRUE(Eventually([&] { return absl::IsUnavailable(user_->SubmitJob({}).status()); }));
  EXPECT_EQ(Unwrap(user_->GetJob(blocker)).state(), v1::Job::RUNNING);
  EXPECT_OK(user_->CancelJob(blocker));
  EXPECT_THAT(user_->Await(queued), Succeeded());
  EXPECT_THAT(user_->Values(x), ElementsAre(1000));
  EXPECT_EQ(daemon_->Wait().status, 0);
}

TEST_F(Jobs, AreInterruptedAtTheDrainLimit) {
  Restart({"--drain-limit=0.2"});
  const std::string id = user_->Start(Counting(user_->Column({0}), kEndless));
  const pid_t worker = Worker();
  kill(daemon_->id(), SIGTERM);
  EXPECT_EQ(daemon_->Wait().status, 0);
  EXPECT_TRUE(HasEnded(worker));
  Restart();
  const v1::Job job = Unwrap(user_->GetJob(id));
  EXPECT_THAT(job, EndedAs(v1::Job::INTERRUPTED, StatusCode::kUnavailable, "stopping"));
  EXPECT_GT(job.completed_steps(), 0);
}

TEST_F(Jobs, AreListedAfterTheCacheIsClearedAndTheDaemonKilled) {
  const std::string x = user_->Column({0});
  v1::SubmitJobRequest request = Counting(x, 3);
  request.add_series_buffer_ids(user_->Put<double>({2.5}, {}));
  const v1::Job finished = user_->Run(request);
  const std::string running = user_->Start(Counting(x, kEndless));
  const std::string queued = Unwrap(user_->SubmitJob(Counting(x, 1))).id();
  ASSERT_OK(daemon_->Connect()->ClearCache());
  const pid_t worker = Worker();

  Restart();
  EXPECT_TRUE(Eventually([&] { return HasEnded(worker); }));
  const v1::ListJobsResponse first = Unwrap(user_->ListJobs(2));
  ASSERT_THAT(first.jobs(), SizeIs(2));
  EXPECT_EQ(first.jobs(0).id(), queued);
  EXPECT_EQ(first.jobs(1).id(), running);
  for (const v1::Job& job : first.jobs())
    EXPECT_THAT(job, EndedAs(v1::Job::INTERRUPTED, StatusCode::kUnavailable, "died"));
  const v1::ListJobsResponse second = Unwrap(user_->ListJobs(2, first.next_page_token()));
  EXPECT_THAT(second.jobs(), ElementsAre(Succeeded()));
  EXPECT_THAT(second.next_page_token(), IsEmpty());
  EXPECT_EQ(user_->Await(finished.id()).SerializeAsString(), finished.SerializeAsString());
  // A new buffer does not take the place of an old one.
  user_->Column({9});
  EXPECT_THAT(user_->Download(x), IsError(StatusCode::kDataLoss, "restarted"));
}

TEST_F(Jobs, LeaveMemoryDescriptorsThreadsAndTheirRecordsLevel) {
  Restart({"--job-history=40K"});
  const auto cycle = [&] {
    const std::string x = user_->Column(std::vector<double>(32 * 1024));
    v1::SubmitJobRequest request = Counting(x, 2);
    request.add_snapshot_buffer_ids(x);
    request.set_snapshot_interval(2);
    const v1::Job job = user_->Run(request);
    ASSERT_THAT(job, Succeeded());
    ASSERT_EQ(user_->Values(job.snapshots(0).buffer_id()).back(), 2);
    for (const std::string& id : {x, job.snapshots(0).buffer_id()})
      ASSERT_OK(user_->DeleteBuffer(id));
  };
  for (int i = 0; i < 50; ++i) cycle();
  const std::vector<pid_t> processes = {daemon_->id(), Worker()};
  std::map<pid_t, int64_t> memory;
  std::map<pid_t, size_t> descriptors;
  for (const pid_t process : processes) {
    memory[process] = StatusNumber(process, "RssAnon");
    descriptors[process] = ProcEntries(process, "fd").size();
  }
  // A leak of one buffer in each would come to 75 MiB.
  for (int i = 0; i < 300; ++i) cycle();
  EXPECT_THAT(user_->Run(Counting(user_->Column({0}), 1'000'000)), Succeeded());
  for (const pid_t process : processes) {
    EXPECT_LT(StatusNumber(process, "RssAnon"), memory[process] + 16 * 1024);
    EXPECT_TRUE(
        Eventually([&] { return ProcEntries(process, "fd").size() <= descriptors[process]; }));
  }
  EXPECT_TRUE(Eventually([&] { return StatusNumber(Worker(), "Threads") == 2; }));
  EXPECT_THAT(Unwrap(user_->ListJobs()).jobs(), SizeIs(10));
  Restart();
  EXPECT_THAT(Unwrap(user_->ListJobs()).jobs(), SizeIs(10));
}

}  // namespace
}  // namespace stencild
