#include "runtime/cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "absl/container/inlined_vector.h"

namespace stencild::runtime::cpu {
namespace {

// Instructions that take a few times longer than waking the threads.
constexpr double kLeastParallelWork = 200'000;

// A loop with this many steps for each thread divides evenly enough.
constexpr int kStepsPerThread = 8;

// libgomp's threads do not survive fork(), and a child that waits for them hangs.
std::atomic<bool> lost_threads = false;

void WatchForFork() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { lost_threads = true; });
}

// The outermost loop that is long enough, which keeps each thread's memory in one piece.
int LoopToCut(absl::Span<const Interval> loops, int threads) {
  const auto* chosen = std::ranges::find_if(
      loops, [&](Interval loop) { return loop.size() >= int64_t{kStepsPerThread} * threads; });
  if (chosen == loops.end()) chosen = std::ranges::max_element(loops, {}, &Interval::size);
  return static_cast<int>(chosen - loops.begin());
}

}  // namespace

int MostThreads() { return lost_threads ? 1 : omp_get_max_threads(); }

double Work(absl::Span<const Interval> ranges, double cost) {
  for (const Interval range : ranges) cost *= static_cast<double>(range.size());
  return cost;
}

void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval>, int)> body) {
  const int threads = MostThreads();
  if (parallel == 0 || threads == 1 || Work(ranges, cost) < kLeastParallelWork) {
    return body(ranges, 0);
  }
  WatchForFork();

  const int cut = LoopToCut(ranges.first(parallel), threads);
#pragma omp parallel
  {
    const int64_t count = omp_get_num_threads();
    const auto boundary = [&](int64_t piece) {
      const int64_t size = ranges[cut].size();
      return ranges[cut].start + size / count * piece + std::min(size % count, piece);
    };
    absl::InlinedVector<Interval, kMaxRank> piece(ranges.begin(), ranges.end());
    piece[cut] = {boundary(omp_get_thread_num()), boundary(omp_get_thread_num() + 1)};
    if (!piece[cut].empty()) body(piece, omp_get_thread_num());
  }
}

}  // namespace stencild::runtime::cpu
