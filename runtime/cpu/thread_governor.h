#ifndef STENCILD_RUNTIME_CPU_THREAD_GOVERNOR_H_
#define STENCILD_RUNTIME_CPU_THREAD_GOVERNOR_H_

#include <algorithm>
#include <chrono>

namespace stencild::runtime::cpu {

// Decides whether the next piece of work should use OpenMP's threads.
//
// A parallel region ends only when all its threads have arrived. If other processes are using the
// cores, each region may wait a whole time slice for one thread, and a loop of short regions gets
// many times slower than on a single thread. So this keeps a balance of the time that the threads
// have saved or lost. After a loss, work stays on one thread long enough to make that loss small.
// No result depends on the choice. Not thread-safe.
class ThreadGovernor {
 public:
  using Clock = std::chrono::steady_clock;

  bool AllowsThreads(Clock::time_point now) const { return now >= resume_; }

  // Notes a region that ended at `now` after `taken`, and in which all threads together worked for
  // `work`.
  void Record(Clock::time_point now, Clock::duration taken, Clock::duration work) {
    balance_ = std::min<Clock::duration>(balance_ + work - taken, kMostCredit);
    if (balance_ > -kTolerance) return;
    resume_ = now + std::min<Clock::duration>(-balance_ * kPausePerLoss, kLongestPause);
    balance_ = {};
  }

 private:
  // Earlier gains excuse an occasional delay, but not a change in the machine's load.
  static constexpr std::chrono::milliseconds kMostCredit{20};
  // Starting or waking the threads may take this long.
  static constexpr std::chrono::milliseconds kTolerance{2};
  static constexpr int kPausePerLoss = 32;
  // A process that was suspended has not lost that time to its threads.
  static constexpr std::chrono::milliseconds kLongestPause{500};

  Clock::duration balance_{};
  Clock::time_point resume_;
};

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_THREAD_GOVERNOR_H_
