// Measures the kernels of a call, for a profile.

#ifndef STENCILD_RUNTIME_KERNEL_LOG_H_
#define STENCILD_RUNTIME_KERNEL_LOG_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <vector>

#include "runtime/launch.h"

namespace stencild::runtime {

class GpuDevice;

// While one of these lives, the calls of its thread time their kernels and add them to it. On a GPU
// they wait for each kernel.
class KernelLog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Run {
    // The position of the kernel among those of all the plan's statements.
    int kernel = 0;
    Clock::time_point start;
    Clock::duration time{};
    int64_t bytes = 0;
  };

  KernelLog();
  KernelLog(const KernelLog&) = delete;
  KernelLog& operator=(const KernelLog&) = delete;
  ~KernelLog();

  // Returns this thread's log, or null.
  static KernelLog* Current();

  std::vector<Run> runs;
  // The device that has run the kernels, or null for the host.
  const GpuDevice* device = nullptr;
};

// Estimates how many bytes each kernel of `group` moves to and from memory, by the kernel's index.
// A kernel is taken to touch each of its buffers once, over the range of its own loops. In tiles, a
// buffer counts only for the first kernel that loads it, and not at all if it stays in the tile.
std::map<int, int64_t> BytesOfKernels(const v1::Plan& plan, const Launch& launch,
                                      const Launch::ColumnGroup& group);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_KERNEL_LOG_H_
