// Distributes work over OpenMP's threads.

#ifndef STENCILD_RUNTIME_CPU_THREADS_H_
#define STENCILD_RUNTIME_CPU_THREADS_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "stencild/base/interval.h"

namespace stencild::runtime::cpu {

// Returns how many threads the functions below may use. They are numbered from zero.
int MostThreads();

// Estimates the instructions needed to visit `ranges`, at `cost` instructions for each point.
double Work(absl::Span<const Interval> ranges, double cost);

// Cuts `ranges` along one of its first `parallel` entries, and runs `body` on each piece on an
// OpenMP thread. Work too small to be worth waking the threads stays on the caller's, and so does
// all work for a while after the threads have had to wait for busy cores.
void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval>)> body);

// Returns the number of the next piece of work, or nothing once all pieces are taken.
using NextPiece = absl::FunctionRef<std::optional<int64_t>()>;

// Runs `body` once on each thread, to work on `count` pieces of `cost` instructions each. Each
// thread starts with an equal run of consecutive pieces, which keeps it on the same memory from
// call to call. It then takes pieces from the other threads, since cores differ in speed and
// branches in cost.
void ShareOut(int64_t count, double cost, absl::FunctionRef<void(NextPiece next, int thread)> body);

// Returns how many of this thread's calls to ShareOut() have used several threads. It is for tests.
int64_t CountThreadedShares();

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_THREADS_H_
