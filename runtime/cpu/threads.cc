#include "runtime/cpu/threads.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/forked_thread.h"
#include "runtime/cpu/thread_governor.h"

namespace stencild::runtime::cpu {
namespace {

// This many instructions take a few times longer than waking the threads.
constexpr double kLeastParallelWork = 200'000;

// A loop with this many iterations for each thread divides evenly enough.
constexpr int kIterationsPerThread = 8;

using Clock = ThreadGovernor::Clock;

// Each thread that calls stencils has its own team of OpenMP threads.
thread_local ThreadGovernor governor;
thread_local int64_t threaded_shares = 0;

int ThreadsFor(double work) {
  return work < kLeastParallelWork || !governor.AllowsThreads(Clock::now()) ? 1 : MostThreads();
}

// Runs `body` once on each of up to `threads` threads, and passes it the thread's number and how
// many there are.
void OnEachThread(int threads, absl::FunctionRef<void(int, int)> body) {
  std::atomic<Clock::rep> work = 0;
  const Clock::time_point start = Clock::now();
  RunWhereOpenMpWorks([&] {
#pragma omp parallel num_threads(threads)
    {
      const Clock::time_point arrival = Clock::now();
      body(omp_get_thread_num(), omp_get_num_threads());
      work += (Clock::now() - arrival).count();
    }
  });
  const Clock::time_point end = Clock::now();
  governor.Record(end, end - start, Clock::duration(work));
}

// Returns the outermost loop that is long enough to divide, so that each thread's memory stays in
// one piece.
int LoopToCut(absl::Span<const Interval> loops, int threads) {
  const auto* chosen = std::ranges::find_if(
      loops, [&](Interval loop) { return loop.size() >= int64_t{kIterationsPerThread} * threads; });
  if (chosen == loops.end()) chosen = std::ranges::max_element(loops, {}, &Interval::size);
  return static_cast<int>(chosen - loops.begin());
}

// Divides `range` into `count` equal parts, and returns the part numbered `index`.
Interval Share(Interval range, int64_t index, int64_t count) {
  const auto boundary = [&](int64_t i) {
    return range.start + range.size() / count * i + std::min(range.size() % count, i);
  };
  return {boundary(index), boundary(index + 1)};
}

}  // namespace

int MostThreads() { return omp_get_max_threads(); }

double Work(absl::Span<const Interval> ranges, double cost) {
  for (const Interval range : ranges) cost *= static_cast<double>(range.size());
  return cost;
}

void ParallelFor(absl::Span<const Interval> ranges, int parallel, double cost,
                 absl::FunctionRef<void(absl::Span<const Interval>)> body) {
  const int threads = parallel == 0 ? 1 : ThreadsFor(Work(ranges, cost));
  if (threads == 1) return body(ranges);

  const int cut = LoopToCut(ranges.first(parallel), threads);
  OnEachThread(threads, [&](int thread, int count) {
    absl::InlinedVector<Interval, kMaxRank> piece(ranges.begin(), ranges.end());
    piece[cut] = Share(ranges[cut], thread, count);
    if (!piece[cut].empty()) body(piece);
  });
}

void ShareOut(int64_t count, double cost, absl::FunctionRef<void(NextPiece, int)> body) {
  // Each thread's run has a cache line of its own, to avoid false sharing.
  struct alignas(128) Run {
    std::atomic<int64_t> next;
    int64_t stop;
  };
  const int threads = ThreadsFor(Work({{0, count}}, cost));
  std::vector<Run> runs(threads);
  for (int i = 0; i < threads; ++i) {
    const Interval share = Share({0, count}, i, threads);
    runs[i].next = share.start;
    runs[i].stop = share.stop;
  }
  const auto work = [&](int thread, int /*count*/) {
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
  if (threads == 1) return work(0, 1);
  ++threaded_shares;
  OnEachThread(threads, work);
}

int64_t CountThreadedShares() { return threaded_shares; }

}  // namespace stencild::runtime::cpu
