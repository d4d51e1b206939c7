// What the tests of the CUDA runtime share.

#ifndef STENCILD_TESTS_RUNTIME_CUDA_GPU_TEST_H_
#define STENCILD_TESTS_RUNTIME_CUDA_GPU_TEST_H_

#include <cuda.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"
#include "tests/stand_in/select.h"
#include "tests/status_matchers.h"

// Calls the driver behind the runtime's back, as a user's own code does.
#define EXPECT_CUDA(function, ...) EXPECT_EQ(DRIVER_FUNCTION(function)(__VA_ARGS__), CUDA_SUCCESS)

namespace stencild::runtime::cuda {

using Doubles = std::vector<double>;

// Runs on the stand-ins, or on a real GPU if the test is asked to.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override { stand_in::UseStandIns(); }
};

// Needs the stand-in's counters, faults or certain order of work.
class StandInTest : public GpuTest {
 protected:
  void SetUp() override {
    if (stand_in::OnRealGpu()) GTEST_SKIP() << "this needs the stand-in driver";
    GpuTest::SetUp();
  }
};

// Runs `test` in a process that has not loaded the driver yet, with `variables` set.
inline void InNewProcess(const std::map<std::string, std::string>& variables,
                         const std::function<void()>& test) {
  const auto run = [&] {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), /*replace=*/1);
    test();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(result.Failed() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

inline int64_t Count(const char* what) { return DRIVER_FUNCTION(StandInCount)(what); }

inline auto IsUnusable(const std::string& text) {
  return IsError(absl::StatusCode::kFailedPrecondition, text);
}

inline const Device& Gpu(int ordinal = 0) { return *Unwrap(Device::Get(ordinal)); }

// A stream that the default stream does not wait for.
class OwnStream {
 public:
  explicit OwnStream(const Device& device = Gpu()) {
    EXPECT_OK(device.Call([&](const Driver&) {
      EXPECT_CUDA(cuStreamCreate, &handle_, CU_STREAM_NON_BLOCKING);
      return absl::OkStatus();
    }));
  }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { EXPECT_CUDA(cuStreamDestroy, handle_); }

  operator Stream() const { return {reinterpret_cast<uintptr_t>(handle_)}; }

 private:
  CUstream handle_ = nullptr;
};

// Doubles in a device's memory.
class OnDevice {
 public:
  explicit OnDevice(const Doubles& values, const Device& device = Gpu())
      : device_(device), size_(values.size()), memory_(Unwrap(device.Allocate(bytes()))) {
    EXPECT_OK(device.Upload(data(), values.data(), bytes()));
  }

  double* data() const { return reinterpret_cast<double*>(memory_.get()); }
  int64_t bytes() const { return size_ * static_cast<int64_t>(sizeof(double)); }

  // What they are after the work on `stream`, and perhaps no other.
  Doubles Read(Stream stream = {}) const {
    Doubles values(size_);
    EXPECT_OK(device_.Download(values.data(), data(), bytes(), stream));
    return values;
  }

 private:
  const Device& device_;
  int64_t size_;
  DeviceMemory memory_;
};

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_TESTS_RUNTIME_CUDA_GPU_TEST_H_
