#include "runtime/cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <vector>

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

// The `index`th of `count` even parts of `range`.
Interval Share(Interval range, int64_t index, int64_t count) {
  const auto boundary = [&](int64_t i) {
    return range.start + range.size() / count * i + std::min(range.size() % count, i);
  };
  return {boundary(index), boundary(index + 1)};
}

}  // namespace

int MostThreads() { return lost_threads ? 1 : omp_get_max_threads(); }

double Work(absl::Span<const Interval> ranges, double cost) {
  for (const Interval range : ranges) cost *= static_cast<double>(range.size());
  return cost;
}

void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval>)> body) {
  const int threads = MostThreads();
  if (parallel == 0 || threads == 1 || Work(ranges, cost) < kLeastParallelWork) {
    return body(ranges);
  }
  WatchForFork();

  const int cut = LoopToCut(ranges.first(parallel), threads);
#pragma omp parallel
  {
    absl::InlinedVector<Interval, kMaxRank> piece(ranges.begin(), ranges.end());
    piece[cut] = Share(ranges[cut], omp_get_thread_num(), omp_get_num_threads());
    if (!piece[cut].empty()) body(piece);
  }
}

void ShareOut(int64_t count, double cost, absl::FunctionRef<void(NextPiece, int)> body) {
  // Each on a cache line of its own.
  struct alignas(128) Run {
    std::atomic<int64_t> next;
    int64_t stop;
  };
  const int threads = Work({{0, count}}, cost) < kLeastParallelWork ? 1 : MostThreads();
  std::vector<Run> runs(threads);
  for (int i = 0; i < threads; ++i) {
    const Interval share = Share({0, count}, i, threads);
    runs[i].next = share.start;
    runs[i].stop = share.stop;
  }
  const auto work = [&](int thread) {
    int finished = 0;
    const auto next = [&]() -> std::optional<int64_t> {
      for (; finished < threads; ++finished) {
        Run& run = runs[(thread + finished) % threads];
        const int64_t piece = run.next.fetch_add(1, std::memory_order_relaxed);
        if (piece < run.stop) return piece;
      }
      return std::nullopt;
    };
    body(next, thread);
  };
  if (threads == 1) return work(0);
  WatchForFork();
#pragma omp parallel
  work(omp_get_thread_num());
}

}  // namespace stencild::runtime::cpu
