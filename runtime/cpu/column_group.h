// Runs the kernels of one column group on the threads.

#ifndef STENCILD_RUNTIME_CPU_COLUMN_GROUP_H_
#define STENCILD_RUNTIME_CPU_COLUMN_GROUP_H_

#include <atomic>
#include <cstdint>

#include "absl/types/span.h"
#include "base/abi/cpu.h"
#include "runtime/launch.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime::cpu {

// The state that all the column groups of one call share.
struct Call {
  const v1::Plan& plan;
  const Launch& launch;
  absl::Span<const KernelFunction> kernels;
  // The address of each buffer, and the KernelFunction's argument `formulas`.
  absl::Span<char* const> addresses;
  absl::Span<const uint64_t> formulas;
  // Holds Launch::tile_bytes for each of the MostThreads() threads.
  char* tile_memory;
  // Unless this is empty, every thread adds the time that it spends in each kernel.
  absl::Span<std::atomic<int64_t>> ticks = {};
};

// Also adds the kernels to the thread's KernelLog, if it has one.
void RunColumnGroup(const Call& call, const Launch::ColumnGroup& group);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_COLUMN_GROUP_H_
