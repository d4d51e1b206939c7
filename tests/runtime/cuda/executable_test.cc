// Whole calls of a compiled program on arrays in a device's memory.

#include "runtime/executable.h"

#include <thread>

#include "base/status.h"
#include "runtime/arguments.h"
#include "runtime/cuda/module.h"
#include "tests/in_process.h"
#include "tests/runtime/cuda/gpu_test.h"

namespace stencild::runtime::cuda {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

using CudaCall = GpuTest;
using CudaCallOnTheStandIn = StandInTest;

// Every compiler needs a workspace for it, since it overwrites what it reads elsewhere.
const ir::Program& Program() {
  static const ir::Program program =
      ParseTest("stencil f(x: f64[I], y: f64[I]) { y[I = 1:stop(y, I)] = y[I - 1] + x; }");
  return program;
}

v1::Artifact CompileFor(int architecture) {
  return Unwrap(CompileArtifact(
      Program(), ToVariant({.backend = "cuda", .target = absl::StrCat("sm_", architecture)})));
}

std::unique_ptr<Executable> LoadFor(int architecture = Gpu().info().architecture) {
  return Unwrap(Executable::Load(CompileFor(architecture)));
}

Array ViewOf(const OnDevice& values) {
  return DenseArray(values.data(), {Span(0, values.bytes() / 8)});
}

absl::Status Call(Executable& executable, const Array& x, const Array& y, Stream stream = {}) {
  ASSIGN_OR_RETURN(const auto bound, Bind(Program().signature, {1}, {x, y}));
  return executable.Run(bound, stream);
}

void ExpectItRuns(Executable& executable, const Device& device = Gpu()) {
  const OnDevice x({10, 20, 30}, device);
  const OnDevice y({1, 2, 3}, device);
  ASSERT_OK(Call(executable, ViewOf(x), ViewOf(y)));
  EXPECT_THAT(y.Read(), ElementsAre(1, 21, 32));
}

TEST_F(CudaCall, RefusesAHostArray) {
  Doubles x = {1, 2};
  const OnDevice y({3, 4});
  EXPECT_THAT(Call(*LoadFor(), View(x), ViewOf(y)),
              IsError(absl::StatusCode::kInvalidArgument, "'x' is in host memory"));
  EXPECT_THAT(y.Read(), ElementsAre(3, 4));
}

TEST_F(CudaCall, ThreadsOnTheirOwnStreamsDoNotDisturbEachOther) {
  constexpr int kCalls = 40;
  constexpr int kSize = 3000;
  const auto executable = LoadFor();
  const auto work = [&](double step, bool per_thread_default) {
    const OnDevice x(Doubles(kSize, step));
    const OnDevice y(Doubles(kSize, 0));
    const OwnStream own;
    const Stream stream =
        per_thread_default ? Stream{reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD)} : own;
    for (int i = 0; i < kCalls; ++i) ASSERT_OK(Call(*executable, ViewOf(x), ViewOf(y), stream));
    const Doubles result = y.Read(stream);
    EXPECT_THAT(Doubles(result.begin() + kCalls, result.end()), Each(kCalls * step));
  };
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 4; ++i) threads.emplace_back(work, i, i > 2);
}

TEST_F(CudaCall, FinishesAfterItsExecutableHasGone) {
  const OnDevice x({10, 20});
  const OnDevice y({1, 2});
  const OwnStream stream;
  ASSERT_OK(Call(*LoadFor(), ViewOf(x), ViewOf(y), stream));
  EXPECT_THAT(y.Read(stream), ElementsAre(1, 21));
}

TEST_F(CudaCall, TakesThePtxOfAnEarlierArchitecture) {
  const v1::Artifact artifact = CompileFor(75);
  if (!NeedsPtx(artifact, Gpu().info()) ||
      Unwrap(DriverVersion()) < artifact.cuda().toolkit_version()) {
    GTEST_SKIP() << "this needs a GPU after sm_75, and a driver as new as NVRTC";
  }
  ExpectItRuns(*Unwrap(Executable::Load(artifact)));
}

TEST_F(CudaCallOnTheStandIn, AWarmOneOnlyPutsWorkOnTheCallersStream) {
  const auto executable = LoadFor();
  const OnDevice x({10, 20, 30});
  const OnDevice y({1, 2, 3});
  const OwnStream stream;
  ASSERT_OK(Call(*executable, ViewOf(x), ViewOf(y), stream));
  const auto costs = [] {
    return std::vector{Count("allocations"), Count("frees"), Count("synchronizations"),
                       Count("cuEventCreate"), Count("cuModuleLoadData")};
  };
  const auto before = costs();
  ASSERT_OK(Call(*executable, ViewOf(x), ViewOf(y), stream));
  EXPECT_EQ(costs(), before);
  EXPECT_THAT(y.Read(), ElementsAre(1, 2, 3));
  EXPECT_THAT(y.Read(stream), ElementsAre(1, 21, 51));
}

TEST_F(CudaCallOnTheStandIn, PrefersTheCubinWhereItRuns) {
  InNewProcess({{"STAND_IN_ARCHITECTURE", "86"}}, [] {
    ExpectItRuns(*LoadFor(80));
    EXPECT_EQ(Count("cubins"), 1);
    ExpectItRuns(*LoadFor(75));
    EXPECT_EQ(Count("ptxs"), 1);
    EXPECT_THAT(Executable::Load(CompileFor(89)),
                IsUnusable("the code is for sm_89, but CUDA device 0 (Stand-in sm_86) is sm_86; "
                           "compile for the target sm_86"));
  });
}

TEST_F(CudaCallOnTheStandIn, NeedsANewerDriverForPtxThanForACubin) {
  InNewProcess({{"STAND_IN_DRIVER_VERSION", "13000"}}, [] {
    ExpectItRuns(*LoadFor(90));
    EXPECT_THAT(Executable::Load(CompileFor(80)),
                IsUnusable("it runs CUDA 13.0, and the PTX that takes sm_80 code to an sm_90 "
                           "device needs 13.99"));
  });
  InNewProcess({{"STAND_IN_DRIVER_VERSION", "12080"}}, [] {
    EXPECT_THAT(Executable::Load(CompileFor(90)),
                IsUnusable("it runs CUDA 12.8, and the code needs 13.0"));
  });
}

TEST_F(CudaCallOnTheStandIn, RunsOnTheDeviceThatHoldsItsArrays) {
  InNewProcess({{"STAND_IN_DEVICES", "3"}, {"STAND_IN_ARCHITECTURE", "75,80,90"}}, [] {
    const auto executable = LoadFor(80);
    ExpectItRuns(*executable, Gpu(1));
    ExpectItRuns(*executable, Gpu(2));
    const OnDevice zero({1, 2}, Gpu(0));
    const OnDevice one({1, 2}, Gpu(1));
    const OnDevice two({1, 2}, Gpu(2));
    EXPECT_THAT(Call(*executable, ViewOf(zero), ViewOf(zero)), IsUnusable("is sm_75"));
    EXPECT_THAT(Call(*executable, ViewOf(one), ViewOf(two)),
                IsError(absl::StatusCode::kInvalidArgument, "'y' is on GPU 2"));
    EXPECT_THAT(Call(*executable, ViewOf(one), ViewOf(one), OwnStream(Gpu(2))),
                IsError(absl::StatusCode::kInvalidArgument, "CUDA_ERROR_INVALID_HANDLE"));
  });
}

TEST_F(CudaCallOnTheStandIn, ReportsEachCallOfTheDriverThatFails) {
  InNewProcess({}, [] {
    const v1::Artifact artifact = CompileFor(90);
    const auto fail = DRIVER_FUNCTION(StandInFail);
    fail("cuDevicePrimaryCtxRetain", 0, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THAT(Device::Get(0), IsError(absl::StatusCode::kResourceExhausted, "CtxRetain failed"));

    const OnDevice x({10, 20, 30});
    const OnDevice y({1, 2, 3});
    std::unique_ptr<Executable> executable;
    const Doubles start = {1, 2, 3};
    Doubles result(3);
    const auto attempt = [&]() -> absl::Status {
      RETURN_IF_ERROR(Gpu().Upload(y.data(), start.data(), y.bytes()));
      ASSIGN_OR_RETURN(executable, Executable::Load(artifact));
      RETURN_IF_ERROR(Call(*executable, ViewOf(x), ViewOf(y)));
      return Gpu().Download(result.data(), y.data(), y.bytes());
    };
    int skip = 0;
    for (;; ++skip) {
      const int64_t before = Count("calls");
      fail(nullptr, skip, CUDA_ERROR_UNKNOWN);
      const absl::Status status = attempt();
      fail(nullptr, 0, CUDA_SUCCESS);
      if (Count("calls") - before <= skip) break;
      ASSERT_THAT(status, IsError(absl::StatusCode::kInternal, "CUDA_ERROR_UNKNOWN")) << skip;
      executable = nullptr;
    }
    EXPECT_GT(skip, 30);
    EXPECT_THAT(result, ElementsAre(1, 21, 32));
  });
}

}  // namespace
}  // namespace stencild::runtime::cuda
