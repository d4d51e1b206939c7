// What jobs compute, on a real daemon's CPU and on its GPU.

#include <numeric>

#include "tests/eventually.h"
#include "tests/server/jobs/test_client.h"
#include "tests/stand_in/select.h"

namespace stencild {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr const char* kAdvance =
    "vertical K; stencil advance(now: f64[K], next: f64[K], by: f64) { next = now + by; }";
// It reads one level beyond `x`, if `x` and `y` are alike.
constexpr const char* kOverreach =
    "vertical K; stencil overreach(x: f64[K], y: f64[K]) { y = x[K + 1]; }";
constexpr const char* kGather = R"(
  horizontal Cell, Edge; local C2E(1);
  stencil gather(e: f64[Edge], C2E: i32[Cell, C2E] -> Edge, c: f64[Cell]) { c = sum_over(e[C2E], C2E); })";

class Steps : public ::testing::TestWithParam<std::string> {
 protected:
  static void SetUpTestSuite() { stand_in::UseStandIns(); }

  v1::SubmitJobRequest Advancing(const std::string& now, const std::string& next, int64_t steps) {
    v1::SubmitJobRequest request =
        JobOf({CallOf(kAdvance, {{"now", now}, {"next", next}, {"by", 1.0}})}, steps);
    AddSwap(request, now, next);
    return request;
  }

  TemporaryFolder folder_;
  Daemon daemon_{folder_};
  TestClient user_{daemon_, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Cpu, Steps, ::testing::Values("cpu"));
INSTANTIATE_TEST_SUITE_P(Cuda, Steps, ::testing::Values("cuda:0"));

TEST_P(Steps, LeaveTheLatestStateInTheSameBufferAfterAnOddOrEvenNumber) {
  const std::string now = user_.Column({10, 20});
  const std::string next = user_.Column({0, 0});
  const v1::Job job = user_.Run(Advancing(now, next, 3));
  EXPECT_THAT(job, Succeeded());
  EXPECT_EQ(job.device_id(), GetParam());
  EXPECT_EQ(job.label(), "advance");
  EXPECT_THAT(user_.Values(now), ElementsAre(13, 23));
  EXPECT_THAT(user_.Values(next), ElementsAre(12, 22));
  EXPECT_THAT(user_.Run(Advancing(now, next, 1000)), Succeeded());
  EXPECT_THAT(user_.Values(now), ElementsAre(1013, 1023));
}

TEST_P(Steps, MakeTheirCallsAndThenTheirSwapsInOrder) {
  const std::string old = user_.Column({0});
  const std::string now = user_.Column({1});
  const std::string next = user_.Column({0});
  const std::string total = user_.Column({0});
  const std::string add = "vertical K; stencil add(a: f64[K], b: f64[K], c: f64[K]) { c = a + b; }";
  v1::SubmitJobRequest fibonacci = JobOf({CallOf(add, {{"a", old}, {"b", now}, {"c", next}}),
                                          CallOf(add, {{"a", total}, {"b", next}, {"c", total}})},
                                         10);
  AddSwap(fibonacci, old, now);
  AddSwap(fibonacci, now, next);
  EXPECT_THAT(user_.Run(fibonacci), Succeeded());
  EXPECT_THAT(user_.Values(old), ElementsAre(55));
  EXPECT_THAT(user_.Values(now), ElementsAre(89));
  EXPECT_THAT(user_.Values(total), ElementsAre(1 + 2 + 3 + 5 + 8 + 13 + 21 + 34 + 55 + 89));
}

TEST_P(Steps, MatchAxesByNameInAnyOrderAndFromAnyStart) {
  const std::string x = user_.Put<float>({1, 2, 3, 4, 5, 6}, {{"I", -1, 2}, {"K", 5, 3}});
  const std::string y = user_.Zeros(ScalarType::kF32, {{"K", 6, 2}, {"I", -1, 2}});
  EXPECT_THAT(user_.Run(JobOf({CallOf("horizontal I; vertical K; stencil scale(x: f32[I, K], y: "
                                      "f32[I, K], a: f32) { y = a * x; }",
                                      {{"x", x}, {"y", y}, {"a", int64_t{10}}})})),
              Succeeded());
  EXPECT_THAT(user_.Values<float>(y), ElementsAre(20, 50, 30, 60));
}

TEST_P(Steps, RecordSeriesOfEveryKindOfNumberAndSendEachValueOnce) {
  const Arguments counters = {{"a", user_.Zeros(ScalarType::kF32, {})},
                              {"b", user_.Zeros(ScalarType::kI16, {})},
                              {"c", user_.Put<uint64_t>({uint64_t{1} << 63}, {})}};
  v1::SubmitJobRequest request = JobOf({CallOf("stencil tick(a: f32[], b: i16[], c: u64[]) { a = a "
                                               "+ f32(0.5), b = b - i16(1), c = c + u64(1); }",
                                               counters)},
                                       10'001);
  for (const auto& [name, id] : counters) request.add_series_buffer_ids(std::get<std::string>(id));
  request.set_series_interval(2);
  const std::string id = Unwrap(user_.SubmitJob(request)).id();
  std::vector<double> watched;
  EXPECT_OK(user_.WatchJob(id, [&](const v1::Job& news) {
    watched.insert(watched.end(), news.series(0).reals().begin(), news.series(0).reals().end());
    EXPECT_EQ(watched.size(), news.completed_steps() / 2);
  }));

  const v1::Job job = Unwrap(user_.GetJob(id));
  ASSERT_THAT(job, Succeeded());
  ASSERT_THAT(watched, SizeIs(5000));
  EXPECT_THAT(job.series(0).reals(), ElementsAreArray(watched));
  for (int i = 0; i < 5000; ++i) {
    ASSERT_EQ(watched[i], i + 1);
    ASSERT_EQ(job.series(1).integers(i), -2 * (i + 1));
    ASSERT_EQ(job.series(2).unsigned_integers(i), (uint64_t{1} << 63) + 2 * (i + 1));
  }
  EXPECT_THAT(Unwrap(user_.ListJobs()).jobs(0).series(0).reals(), IsEmpty());
}

TEST_P(Steps, RecordAReductionOverAWholeDomain) {
  const std::string x = user_.Column({1, 2, 3});
  const std::string total = user_.Zeros(ScalarType::kF64, {});
  v1::SubmitJobRequest request = Counting(x, 3);
  *request.add_calls() =
      CallOf("vertical K; stencil add_up(x: f64[K], total: f64[]) { total = sum_over[x](x); }",
             {{"x", x}, {"total", total}});
  request.add_series_buffer_ids(total);
  EXPECT_THAT(user_.Run(request).series(0).reals(), ElementsAre(9, 12, 15));
}

TEST_P(Steps, TakeSnapshotsAfterTheSwaps) {
  const std::string now = user_.Column({0, 100});
  const std::string next = user_.Column({0, 0});
  v1::SubmitJobRequest request = Advancing(now, next, 7);
  request.add_snapshot_buffer_ids(now);
  request.add_snapshot_buffer_ids(next);
  request.set_snapshot_interval(3);
  const v1::Job job = user_.Run(request);
  ASSERT_THAT(job.snapshots(), SizeIs(4));
  for (int i = 0; i < 4; ++i) {
    const v1::Job::Snapshot& snapshot = job.snapshots(i);
    EXPECT_EQ(snapshot.step(), i < 2 ? 3 : 6);
    EXPECT_EQ(snapshot.source_buffer_id(), i % 2 == 0 ? now : next);
    const int value = snapshot.step() - i % 2;
    EXPECT_THAT(user_.Values(snapshot.buffer_id()), ElementsAre(value, 100 + value));
  }
}

TEST_P(Steps, LetSnapshotsBeFetchedWhileTheyGoOnAndEndWholeWhenCancelled) {
  const std::string now = user_.Column({0});
  const std::string next = user_.Column({0});
  v1::SubmitJobRequest request = Advancing(now, next, 1);
  request.add_snapshot_buffer_ids(now);
  // The first comes soon, and the last long after the test has ended.
  request.set_snapshot_interval(GetParam() == "cpu"     ? 200'000
                                : stand_in::OnRealGpu() ? 20'000
                                                        : 2000);
  request.set_steps(512 * request.snapshot_interval());
  const std::string id = user_.Start(request);
  ASSERT_TRUE(Eventually([&] { return Unwrap(user_.GetJob(id)).snapshots_size() > 0; }));
  EXPECT_THAT(user_.Values(Unwrap(user_.GetJob(id)).snapshots(0).buffer_id()),
              ElementsAre(request.snapshot_interval()));
  EXPECT_THAT(user_.Download(now), IsError(StatusCode::kFailedPrecondition, "in use by a job"));
  EXPECT_THAT(user_.DeleteBuffer(next),
              IsError(StatusCode::kFailedPrecondition, "in use by a job"));

  EXPECT_OK(user_.CancelJob(id));
  const v1::Job job = user_.Await(id);
  EXPECT_THAT(job, EndedAs(v1::Job::CANCELLED, StatusCode::kCancelled, "cancelled"));
  EXPECT_THAT(user_.Values(now), ElementsAre(job.completed_steps()));
  EXPECT_THAT(user_.Values(next), ElementsAre(job.completed_steps() - 1));
  EXPECT_EQ(job.snapshots_size(), job.completed_steps() / request.snapshot_interval());
  EXPECT_EQ(user_.UsedBytes(), 8 * (2 + job.snapshots_size()));
}

TEST_P(Steps, SeeATableThatIsUploadedAgainOrWrittenByAStep) {
  const std::string e = user_.Put<double>({10, 20, 30}, {{"Edge", 0, 3}});
  const std::string table = user_.Put<int32_t>({0, 1}, {{"Cell", 0, 2}, {"C2E", 0, 1}});
  const std::string c = user_.Zeros(ScalarType::kF64, {{"Cell", 0, 2}});
  const v1::Call gather = CallOf(kGather, {{"e", e}, {"C2E", table}, {"c", c}});
  EXPECT_THAT(user_.Run(JobOf({gather}, 2)), Succeeded());
  EXPECT_THAT(user_.Values(c), ElementsAre(10, 20));
  ASSERT_OK(user_.Upload<int32_t>(table, {1, 0}));
  EXPECT_THAT(user_.Run(JobOf({gather}, 2)), Succeeded());
  EXPECT_THAT(user_.Values(c), ElementsAre(20, 10));

  // The second step gathers from the last edge, and the third would go beyond.
  const v1::Call move_on = CallOf(
      "horizontal Cell; local C2E(1); stencil move_on(t: i32[Cell, C2E]) { t = t + i32(1); }",
      {{"t", table}});
  const v1::Job job = user_.Run(JobOf({gather, move_on}, 5));
  EXPECT_THAT(job, EndedAs(v1::Job::FAILED, StatusCode::kOutOfRange, "'e' is read on Edge"));
  EXPECT_EQ(job.completed_steps(), 2);
  EXPECT_THAT(user_.Values(c), ElementsAre(30, 20));
}

TEST_P(Steps, BlameANodeAndLoseOnlyWhatTheFailedStepHasWritten) {
  const std::string counted = user_.Column({0});
  const std::string x = user_.Column({1, 2});
  const std::string y = user_.Column({3, 4});
  v1::SubmitJobRequest request = Counting(counted, 5);
  *request.add_calls() = CallOf(kOverreach, {{"x", x}, {"y", y}});
  const v1::Job job = user_.Run(request);
  EXPECT_THAT(job, EndedAs(v1::Job::FAILED, StatusCode::kOutOfRange,
                           "'x' is read on K in [1, 3) but holds [0, 2)"));
  EXPECT_EQ(job.completed_steps(), 0);
  EXPECT_EQ(job.error().call(), 1);
  ASSERT_TRUE(job.error().has_node());
  EXPECT_EQ(request.calls(1).program().nodes(job.error().node()).kind(), v1::Node::SHIFT);
  EXPECT_THAT(user_.Values(y), ElementsAre(3, 4));
  EXPECT_THAT(user_.Download(counted), IsError(StatusCode::kDataLoss, job.id() + " failed"));
  EXPECT_THAT(user_.SubmitJob(Counting(counted, 1)), IsError(StatusCode::kDataLoss, counted));
}

TEST_P(Steps, InCheckingModeLoseWhatTheFaultyCallHasWritten) {
  const std::string c = user_.Zeros(ScalarType::kF64, {{"Cell", 0, 1}});
  v1::Call call = CallOf(R"(
    horizontal Cell, Edge; local C2E(1);
    stencil first(e: f64[Edge], C2E: i32[Cell, C2E] -> Edge skip -1, c: f64[Cell]) { c = e[C2E(0)]; })",
                         {{"e", user_.Put<double>({10}, {{"Edge", 0, 1}})},
                          {"C2E", user_.Put<int32_t>({-1}, {{"Cell", 0, 1}, {"C2E", 0, 1}})},
                          {"c", c}});
  call.mutable_options()->set_check_reads(true);
  EXPECT_THAT(user_.Run(JobOf({call})),
              EndedAs(v1::Job::FAILED, StatusCode::kOutOfRange, "missing in 'C2E'"));
  EXPECT_THAT(user_.Download(c), IsError(StatusCode::kDataLoss, "is lost"));
}

TEST_P(Steps, RunOnFieldsOfSeveralChunksAndOnEmptyOnes) {
  std::vector<double> values(kMebibyte / 4 + 1);
  std::iota(values.begin(), values.end(), 0);
  const std::string large = user_.Column(values);
  v1::SubmitJobRequest request = Counting(large, 2);
  const std::string empty = user_.Column({});
  *request.add_calls() = Counting(empty, 1).calls(0);
  request.add_snapshot_buffer_ids(empty);
  EXPECT_THAT(user_.Run(request), Succeeded());
  std::iota(values.begin(), values.end(), 2);
  EXPECT_TRUE(user_.Values(large) == values);
}

class CudaDevices : public ::testing::Test {
 protected:
  void SetUp() override {
    if (stand_in::OnRealGpu()) GTEST_SKIP() << "it needs the stand-in driver";
    stand_in::UseStandIns();
  }

  TemporaryFolder folder_;
};

TEST_F(CudaDevices, AreListedAsCudaVisibleDevicesSays) {
  const ScopedVariable count("STAND_IN_DEVICES", "3");
  const ScopedVariable architectures("STAND_IN_ARCHITECTURE", "80,86,90");
  const ScopedVariable visible("CUDA_VISIBLE_DEVICES", "2,0");
  const Daemon daemon(folder_);
  const v1::ListDevicesResponse list = Unwrap(TestClient(daemon).ListDevices());
  ASSERT_THAT(list.devices(), SizeIs(3));
  EXPECT_EQ(list.devices(0).target(), "sm_90");
  EXPECT_EQ(list.devices(1).target(), "sm_80");
  EXPECT_EQ(list.devices(1).id(), "cuda:1");
  EXPECT_EQ(list.devices(2).id(), "cpu");
}

TEST_F(CudaDevices, LeaveTheWorkToTheCpuIfThereAreNone) {
  const ScopedVariable visible("CUDA_VISIBLE_DEVICES", "");
  const Daemon daemon(folder_);
  const TestClient user(daemon, "");
  EXPECT_THAT(Unwrap(user.ListDevices()).no_gpu_reason(), HasSubstr("no CUDA device"));
  EXPECT_EQ(Unwrap(user.GetBuffer(user.Column({1}))).device_id(), "cpu");
}

TEST_F(CudaDevices, KeepAnOwnersBuffersTogetherWhileThereIsRoomAndRunJobsWhereThoseAre) {
  const ScopedVariable count("STAND_IN_DEVICES", "2");
  const ScopedVariable architectures("STAND_IN_ARCHITECTURE", "80,90");
  const ScopedVariable memory("STAND_IN_MEMORY_BYTES", "10000000");
  const Daemon daemon(folder_);
  const TestClient user(daemon, "");
  const v1::Buffer two_fifths = user.Describe(ScalarType::kF64, {{"K", 0, 500'000}});
  std::vector<v1::Buffer> buffers;
  for (const char* device : {"cuda:0", "cuda:0", "cuda:1", "cuda:1"}) {
    EXPECT_EQ(buffers.emplace_back(Unwrap(user.CreateBuffer(two_fifths))).device_id(), device);
  }
  EXPECT_THAT(user.CreateBuffer(two_fifths),
              IsError(StatusCode::kResourceExhausted, "has room for"));
  EXPECT_THAT(user.SubmitJob(JobOf({CallOf(
                  kAdvance, {{"now", buffers[0].id()}, {"next", buffers[2].id()}, {"by", 1.0}})})),
              IsError(StatusCode::kFailedPrecondition, "must share a device"));

  // Each device has a queue of its own.
  const TestClient on_first(daemon, "cuda:0");
  on_first.Start(Counting(on_first.Column({0}), kEndless));
  const std::string x = TestClient(daemon, "cuda:1").Column({1});
  const v1::Job job = user.Run(Counting(x, 3));
  EXPECT_THAT(job, Succeeded());
  EXPECT_EQ(job.device_id(), "cuda:1");
  EXPECT_THAT(user.Values(x), ElementsAre(4));
}

TEST_F(CudaDevices, FailAJobThatRunsOutOfMemoryAndKeepWhatItOnlyReads) {
  const ScopedVariable memory("STAND_IN_MEMORY_BYTES", "20000000");
  const Daemon daemon(folder_);
  const TestClient user(daemon, "cuda:0");
  const std::string read = user.Column({1});
  const std::string x = user.Zeros(ScalarType::kF64, {{"K", 0, 2'000'000}});
  // To reverse a field in place takes a second one.
  const v1::Call call = CallOf(
      "vertical K; stencil reverse(x: f64[K], a: f64[K]) { x = x[K + (1999999 - 2 * index(K))] + "
      "a[K = 0]; }",
      {{"x", x}, {"a", read}});
  EXPECT_THAT(user.Run(JobOf({call})),
              EndedAs(v1::Job::FAILED, StatusCode::kResourceExhausted, "memory"));
  EXPECT_THAT(user.Run(Counting(read, 1)), Succeeded());
  EXPECT_THAT(user.Values(read), ElementsAre(2));
}

TEST_F(CudaDevices, GetANewWorkerAfterAnIllegalAddress) {
  const ScopedVariable fault("STAND_IN_FAIL", "cuStreamSynchronize:700");
  const Daemon daemon(folder_);
  const TestClient user(daemon, "cuda:0");
  const std::string x = user.Zeros(ScalarType::kF64, {{"K", 0, 1}});
  const std::string idle = user.Zeros(ScalarType::kF64, {});
  const pid_t worker = JobWorkersOf(daemon).at(0);
  const TestClient on_cpu(daemon);
  const std::string unharmed = on_cpu.Column({1});
  EXPECT_THAT(user.Run(Counting(x, 3)),
              EndedAs(v1::Job::FAILED, StatusCode::kInternal, "ILLEGAL_ADDRESS"));
  EXPECT_THAT(user.Download(idle), IsError(StatusCode::kDataLoss, "ILLEGAL_ADDRESS"));
  EXPECT_TRUE(Eventually([&] { return HasEnded(worker); }));
  EXPECT_OK(user.CreateBuffer(user.Describe(ScalarType::kF64, {})));
  EXPECT_THAT(on_cpu.Values(unharmed), ElementsAre(1));
}

}  // namespace
}  // namespace stencild
