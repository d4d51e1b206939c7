#include <optional>
#include <thread>

#include "tests/runtime/cuda/gpu_test.h"

namespace stencild::runtime::cuda {
namespace {

using ::testing::ElementsAre;

// Each has a process of its own, since the pool lasts.
using CudaWorkspace = StandInTest;

// Leaves work on `stream`, and returns the workspace that it uses.
char* Borrow(int64_t bytes, Stream stream) {
  char* lent = nullptr;
  EXPECT_OK(Gpu().LendWorkspace(bytes, stream, [&](char* workspace) {
    lent = workspace;
    return Gpu().Zero(workspace, bytes, stream);
  }));
  return lent;
}

TEST_F(CudaWorkspace, IsSharedByStreamsOnlyWhenIdle) {
  InNewProcess({}, [] {
    const OwnStream a;
    const OwnStream b;
    const OwnStream c;
    char* const first = Borrow(1000, a);
    char* const second = Borrow(1000, b);
    EXPECT_NE(second, first);
    EXPECT_EQ(Borrow(500, a), first);
    EXPECT_EQ(Count("synchronizations"), 0);
    EXPECT_OK(Gpu().Synchronize(b));
    EXPECT_EQ(Borrow(1000, c), second);
    EXPECT_EQ(Count("allocations"), 2);
  });
}

TEST_F(CudaWorkspace, IsNotLentTwiceAtOnce) {
  InNewProcess({}, [] {
    Borrow(8, {});
    EXPECT_OK(Gpu().LendWorkspace(8, {}, [](char* workspace) {
      std::thread([&] { EXPECT_NE(Borrow(8, {}), workspace); }).join();
      return absl::OkStatus();
    }));
  });
}

TEST_F(CudaWorkspace, WaitsForAnEarlierStreamWithTheSameHandleEvenAfterAFailedCall) {
  InNewProcess({}, [] {
    const OnDevice mark({1});
    std::optional<OwnStream> stream(std::in_place);
    const Stream handle = *stream;
    EXPECT_THAT(Gpu().LendWorkspace(8, handle,
                                    [&](char*) {
                                      EXPECT_OK(Gpu().Zero(mark.data(), 8, handle));
                                      return absl::AbortedError("halfway");
                                    }),
                IsError(absl::StatusCode::kAborted, "halfway"));
    stream.emplace();
    ASSERT_EQ(Stream(*stream), handle);
    EXPECT_THAT(mark.Read(handle), ElementsAre(1));
    Borrow(8, handle);
    EXPECT_THAT(mark.Read(handle), ElementsAre(0));
  });
}

TEST_F(CudaWorkspace, ReplacesSmallerBlocks) {
  InNewProcess({}, [] {
    for (int bytes = 1000; bytes <= 5000; bytes += 1000) {
      Borrow(bytes, {});
      EXPECT_OK(Gpu().Synchronize());
    }
    EXPECT_EQ(Count("allocated_bytes"), 5000);
  });
}

TEST_F(CudaWorkspace, ReplacesABusyStreamsOwnSmallerBlocksAndNoOthers) {
  InNewProcess({}, [] {
    const OwnStream other;
    const OwnStream busy;
    for (int bytes = 1000; bytes <= 10'000; bytes += 1000) Borrow(bytes, busy);
    EXPECT_EQ(Count("allocated_bytes"), 10'000);
    Borrow(20'000, other);
    EXPECT_EQ(Count("allocated_bytes"), 30'000);
  });
}

TEST_F(CudaWorkspace, IsNotLentToAGraph) {
  InNewProcess({}, [] {
    const OwnStream stream;
    const auto handle = reinterpret_cast<CUstream>(Stream(stream).handle);
    char* const warm = Borrow(8, stream);
    EXPECT_CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    EXPECT_THAT(Gpu().LendWorkspace(8, stream, [](char*) { return absl::AbortedError("lent"); }),
                IsUnusable("being captured into a CUDA graph"));
    CUgraph graph = nullptr;
    EXPECT_CUDA(cuStreamEndCapture, handle, &graph);
    EXPECT_EQ(Borrow(8, stream), warm);
  });
}

TEST_F(CudaWorkspace, WaitsForOtherWorkBeforeItRunsOutOfMemory) {
  InNewProcess({{"STAND_IN_MEMORY_BYTES", "1000"}}, [] {
    const OwnStream a;
    const OwnStream b;
    char* const only = Borrow(600, a);
    EXPECT_EQ(Borrow(600, b), only);
    Borrow(900, a);
    EXPECT_EQ(Count("allocated_bytes"), 900);
    EXPECT_THAT(Gpu().LendWorkspace(1001, a, [](char*) { return absl::OkStatus(); }),
                IsError(absl::StatusCode::kResourceExhausted,
                        "temporaries: cannot allocate 1001 bytes on CUDA device 0"));
    Borrow(1000, b);
    EXPECT_OK(Gpu().Synchronize(b));
  });
}

}  // namespace
}  // namespace stencild::runtime::cuda
