#include "runtime/cpu/thread_governor.h"

#include <chrono>

#include "gtest/gtest.h"

namespace stencild::runtime::cpu {
namespace {

using std::chrono::microseconds;
using Clock = ThreadGovernor::Clock;

constexpr microseconds kWork(100);
constexpr microseconds kTimeSlice(4000);
constexpr int kCalls = 20'000;

// Plays a loop of calls on a made-up clock, and returns its time as a multiple of one thread's.
double Play(ThreadGovernor& governor, Clock::time_point& now, auto time_with_threads) {
  const Clock::time_point start = now;
  for (int call = 0; call < kCalls; ++call) {
    const bool threaded = governor.AllowsThreads(now);
    const microseconds taken = threaded ? time_with_threads(call) : kWork;
    now += taken;
    if (threaded) governor.Record(now, taken, kWork);
  }
  return std::chrono::duration<double>(now - start) / (kCalls * kWork);
}

TEST(ThreadGovernor, KeepsTheThreadsThroughOccasionalDelays) {
  ThreadGovernor governor;
  Clock::time_point now;
  EXPECT_DOUBLE_EQ(
      Play(governor, now,
           [](int call) { return kWork / 2 + (call % 1000 == 999 ? kTimeSlice : microseconds()); }),
      0.54);
}

TEST(ThreadGovernor, BoundsTheLossOnBusyCoresAndRecoversAfterwards) {
  ThreadGovernor governor;
  Clock::time_point now;
  const auto idle = [](int) { return kWork / 2; };
  EXPECT_DOUBLE_EQ(Play(governor, now, idle), 0.5);
  EXPECT_LT(Play(governor, now, [](int) { return kTimeSlice; }), 1.1);
  EXPECT_LT(Play(governor, now, idle), 0.55);
}

}  // namespace
}  // namespace stencild::runtime::cpu
