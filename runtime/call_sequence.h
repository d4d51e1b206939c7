// The time step of a job, and of `stencilctl run`.

#ifndef STENCILD_RUNTIME_CALL_SEQUENCE_H_
#define STENCILD_RUNTIME_CALL_SEQUENCE_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace stencild::runtime {

// A step makes the calls in order, then applies the swaps, and then runs the recordings that are
// due. Some consecutive calls may form a loop, which repeats them with swaps of its own.
//
// Calls and recordings refer to arrays through numbered handles. Handle i starts with array i, and
// a swap exchanges the arrays of two handles without moving any data. For example, with the call
// `handle 1 = f(handle 0)` and a swap of both handles, odd steps write array 1 and even steps write
// array 0. The owner keeps the arrays, and asks ArrayIn() which of them a handle holds.
class CallSequence {
 public:
  using Action = std::function<absl::Status()>;

  using Swaps = std::vector<std::pair<int, int>>;

  struct Loop {
    int first_call = 0;
    int calls = 1;
    int64_t trips = 1;
    // These follow the calls in each trip.
    Swaps swaps;
    // If set, this is asked after each trip, with the number of trips so far, whether to end early.
    std::function<absl::StatusOr<bool>(int64_t)> is_done;
  };

  explicit CallSequence(int handles);

  void AddCall(Action call) { calls_.push_back(std::move(call)); }
  void AddSwap(int first, int second) { swaps_.emplace_back(first, second); }
  // Requires: the loop's calls come after those of the loops so far.
  void AddLoop(Loop loop) { loops_.push_back(std::move(loop)); }
  // Runs `record` after every step whose number is a multiple of `interval`, which is positive.
  void AddRecording(int64_t interval, Action record) {
    recordings_.emplace_back(interval, std::move(record));
  }

  // Takes one step, and stops at the first error. A step in which a call fails is not counted, and
  // makes no further swap.
  absl::Status Step();

  // Returns the number of steps taken. During a recording, that includes the current step.
  int64_t steps() const { return steps_; }

  int ArrayIn(int handle) const { return arrays_[handle]; }

 private:
  absl::Status MakeCalls(size_t first, size_t end) const;
  absl::Status Repeat(const Loop& loop);
  void Swap(const Swaps& swaps);

  std::vector<Action> calls_;
  std::vector<Loop> loops_;
  Swaps swaps_;
  std::vector<std::pair<int64_t, Action>> recordings_;
  std::vector<int> arrays_;
  int64_t steps_ = 0;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_CALL_SEQUENCE_H_
