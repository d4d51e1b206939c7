#ifndef STENCILD_RUNTIME_CPU_THREADS_H_
#define STENCILD_RUNTIME_CPU_THREADS_H_

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "base/interval.h"

namespace stencild::runtime::cpu {

// The threads that a ParallelFor() of this thread may use. They are numbered from zero.
int MostThreads();

// The instructions that it takes to visit `ranges`, at `cost` a point.
double Work(absl::Span<const Interval> ranges, double cost);

// Cuts `ranges` along one of its first `parallel` entries, and runs `body` on each piece on an
// OpenMP thread. Work too small to be worth waking the threads stays on the caller's.
void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval> piece, int thread)> body);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_THREADS_H_
