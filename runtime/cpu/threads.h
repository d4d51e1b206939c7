#ifndef STENCILD_RUNTIME_CPU_THREADS_H_
#define STENCILD_RUNTIME_CPU_THREADS_H_

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "base/interval.h"

namespace stencild::runtime::cpu {

// Cuts `ranges` along one of its first `parallel` entries, and runs `body` on each piece on an
// OpenMP thread. Work too small to be worth waking the threads, at `cost` instructions a point,
// stays on the caller's.
void ParallelFor(absl::Span<const Interval> ranges, int parallel, int cost,
                 absl::FunctionRef<void(absl::Span<const Interval>)> body);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_THREADS_H_
