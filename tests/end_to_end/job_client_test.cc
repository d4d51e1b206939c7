// The C++ client for jobs, against a real daemon.

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "stencild/client/jobs.h"
#include "stencild/ir/parser.h"
#include "tests/end_to_end/processes.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

using ::absl::StatusCode;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr int64_t kCells = 10'007;
constexpr int64_t kLevels = 37;

class JobClientAndDaemon : public ::testing::Test {
 protected:
  JobClientAndDaemon() { std::iota(values_.begin(), values_.end(), 0); }

  TemporaryFolder folder_;
  Daemon daemon_{folder_};
  JobClient client_{daemon_.Connect()};

  // It takes three chunks, which end within rows.
  BufferSpec spec_ = {ScalarType::kF64, {{"K", 0, kLevels}, {"Cell", 0, kCells}}, "cpu"};
  std::vector<double> values_ = std::vector<double>(kCells * kLevels);
  Array array_ = DenseArray(values_.data(), {{"Cell", 0, kCells}, {"K", 0, kLevels}});
};

TEST_F(JobClientAndDaemon, TransfersBetweenAnyLayouts) {
  const Buffer buffer = Unwrap(client_.CreateBuffer(spec_, array_));
  // Every other element, with the levels upside down, and no names.
  std::vector<double> sparse(2 * values_.size(), -1);
  std::vector<double> expected = sparse;
  const auto place = [](int64_t cell, int64_t k) {
    return 2 * ((kLevels - 1 - k) * kCells + cell);
  };
  for (int64_t i = 0; i < values_.size(); ++i)
    expected[place(i / kLevels, i % kLevels)] = values_[i];
  ASSERT_OK(client_.Download(
      buffer, {&sparse[place(0, 0)],
               ScalarType::kF64,
               {{.size = kLevels, .stride = -2 * kCells}, {.size = kCells, .stride = 2}}}));
  EXPECT_TRUE(sparse == expected);
}

TEST_F(JobClientAndDaemon, LeavesNoBufferAfterAnInterruptedUpload) {
  EXPECT_THAT(client_.CreateBuffer(spec_, array_, [](int64_t bytes) { return bytes < 2'000'000; }),
              IsError(StatusCode::kCancelled, "interrupted"));
  EXPECT_THAT(Unwrap(client_.ListBuffers()), IsEmpty());
}

TEST_F(JobClientAndDaemon, AppliesARequestWithAnIdOnce) {
  const Buffer x = Unwrap(client_.CreateBuffer({ScalarType::kI32, {}, "cpu"}));
  const ir::Program program = Unwrap(ir::Parse("stencil add(n: i32, x: i32[]) { x = x + n; }"));
  const JobRequest request = {
      .calls = {{program, {{"n", -7}, {"x", x.id}}}}, .steps = 3, .request_id = "once"};
  const Job first = Unwrap(client_.Run(request));
  EXPECT_EQ(Unwrap(client_.Run(request)).id, first.id);
  EXPECT_EQ(Unwrap(client_.GetJob(first.id)).state, JobState::kSucceeded);
  EXPECT_THAT(Unwrap(client_.ListJobs()), SizeIs(1));
  int32_t value = 0;
  ASSERT_OK(client_.Download(x, DenseArray(&value, {})));
  EXPECT_EQ(value, -21);
}

TEST_F(JobClientAndDaemon, FailsClearlyInAForkedChild) {
  const Buffer buffer = Unwrap(client_.CreateBuffer(spec_));
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const auto is_refused = ::testing::Matches(IsError(StatusCode::kFailedPrecondition, "forked"));
    const bool refused =
        is_refused(client_.Upload(buffer, array_)) && is_refused(client_.Watch("job"));
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(client_.Upload(buffer, array_));
}

}  // namespace
}  // namespace stencild
