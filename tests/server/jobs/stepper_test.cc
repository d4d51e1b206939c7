// What a job's steps ask of a GPU, as the stand-in driver counts it.

#include "server/jobs/worker/stepper.h"

#include "backends/compilation.h"
#include "tests/server/jobs/test_client.h"
#include "tests/stand_in/select.h"

namespace stencild::server {
namespace {

TEST(CudaStepper, NeitherWaitsNorAllocatesForEachStep) {
  if (stand_in::OnRealGpu()) GTEST_SKIP() << "it needs the stand-in driver";
  stand_in::UseStandIns();
  const auto memory = Unwrap(Memory::Open("cuda:0"));
  Storages storages;
  storages.Add(1, Unwrap(Storage::Allocate(*memory, sizeof(int64_t))));
  v1::Variant variant;
  variant.set_backend("cuda");
  variant.set_target("sm_90");
  const v1::Program program = CallOf("stencil tick(t: i64[]) { t = t + i64(1); }", {}).program();

  constexpr int kSteps = 2000;
  wire::Run run;
  run.add_handles()->set_storage(1);
  run.mutable_handles(0)->mutable_buffer()->set_type(program.signature().parameters(0).type());
  run.add_artifacts(Unwrap(backends::Compile(Unwrap(backends::Prepare(program, variant)))));
  run.add_calls()->add_arguments()->set_handle(0);
  run.set_steps(kSteps);
  run.add_series_handles(0);
  run.set_series_interval(1);

  const auto count = DRIVER_FUNCTION(StandInCount);
  const int64_t waits = count("synchronizations");
  const int64_t allocations = count("allocations");
  std::vector<uint64_t> series;
  const auto take = [&](const wire::Progress& progress) {
    series.insert(series.end(), progress.series().begin(), progress.series().end());
    return true;
  };
  take(Unwrap(RunSteps(run, *memory, storages, take)));
  ASSERT_EQ(series.size(), kSteps);
  EXPECT_EQ(series.back(), kSteps);
  EXPECT_LT(count("synchronizations") - waits, kSteps / 10);
  // The series, and the workspace of an update in place.
  EXPECT_LE(count("allocations") - allocations, 2);
}

}  // namespace
}  // namespace stencild::server
