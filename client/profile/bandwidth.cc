#include "client/profile/bandwidth.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "base/os/fork_safe_mutex.h"
#include "base/status.h"
#include "runtime/cpu/threads.h"

namespace stencild::profile {
namespace {

// The source and the destination each have this size, and together exceed most caches.
constexpr int64_t kBytes = 256 << 20;
constexpr int kRounds = 4;

// The first round also brings in the pages, so only the best one counts.
absl::StatusOr<double> BestRate(absl::FunctionRef<absl::Status()> copy) {
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(copy());
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2 * kBytes / time.count());
  }
  return best;
}

absl::StatusOr<double> MeasureHost() {
  const std::unique_ptr<char, decltype(&std::free)> memory(
      static_cast<char*>(std::malloc(2 * kBytes)), std::free);
  if (memory == nullptr) return 0;
  const auto on_threads = [&](absl::FunctionRef<void(char*, int64_t)> work) {
    runtime::cpu::ParallelFor({{0, kBytes}}, 1, 1, [&](absl::Span<const Interval> piece) {
      work(memory.get() + piece[0].start, piece[0].size());
    });
    return absl::OkStatus();
  };
  // Pages that have never been written all share one page of zeros.
  RETURN_IF_ERROR(on_threads([](char* from, int64_t size) { std::memset(from, 1, size); }));
  return BestRate([&] {
    return on_threads([](char* from, int64_t size) { std::memcpy(from + kBytes, from, size); });
  });
}

absl::StatusOr<double> MeasureGpu(const runtime::GpuDevice& device) {
  ASSIGN_OR_RETURN(const runtime::DeviceMemory memory, device.Allocate(2 * kBytes));
  return BestRate([&] {
    RETURN_IF_ERROR(device.Copy(memory.get() + kBytes, memory.get(), kBytes));
    return device.Synchronize();
  });
}

}  // namespace

double CopyBandwidth(const runtime::GpuDevice* device) {
  static auto& mutex = *new ForkSafeMutex;
  static auto& known = *new std::map<const runtime::GpuDevice*, double>;
  {
    const ForkSafeLock lock(mutex);
    if (const auto found = known.find(device); found != known.end()) return found->second;
  }
  const double rate = (device == nullptr ? MeasureHost() : MeasureGpu(*device)).value_or(0);
  const ForkSafeLock lock(mutex);
  return known.try_emplace(device, rate).first->second;
}

}  // namespace stencild::profile
