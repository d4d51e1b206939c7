#ifndef STENCILD_RUNTIME_CPU_THREADS_H_
#define STENCILD_RUNTIME_CPU_THREADS_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "stencild/base/interval.h"

namespace stencild::runtime::cpu {

// The threads that the functions below may use. They are numbered from zero.
int MostThreads();

// The instructions that it takes to visit `ranges`, at `cost` a point.
double Work(absl::Span<const Interval> ranges, double cost);

// Cuts `ranges` along one of its first `parallel` entries, and runs `body` on each piece on an
// OpenMP thread. Work too small to be worth waking the threads stays on the caller's, and so does
// all work for a while after the threads have had to wait for busy cores.
void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval>)> body);

// Hands out the next of some numbered pieces of work, or nothing once all are taken.
using NextPiece = absl::FunctionRef<std::optional<int64_t>()>;

// Runs `body` once on each thread, to work on `count` pieces of `cost` each. A thread gets an even
// run of them, which keeps its memory near it. Then it helps the others, since cores differ in
// speed and branches in cost.
void ShareOut(int64_t count, double cost, absl::FunctionRef<void(NextPiece next, int thread)> body);

// For tests: how many of this thread's calls to ShareOut() have used several threads.
int64_t CountThreadedShares();

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_THREADS_H_
