// The time step of a job, and of `stencilctl run`.

#ifndef STENCILD_RUNTIME_CALL_SEQUENCE_H_
#define STENCILD_RUNTIME_CALL_SEQUENCE_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace stencild::runtime {

// A step makes the calls in order, then applies the swaps, and then runs the recordings that are
// due.
//
// Calls and recordings refer to arrays through numbered handles. Handle i starts with array i, and
// a swap exchanges the arrays of two handles without moving any data. For example, with the call
// `handle 1 = f(handle 0)` and a swap of both handles, odd steps write array 1 and even steps write
// array 0. The owner keeps the arrays, and asks ArrayIn() which of them a handle holds.
class CallSequence {
 public:
  using Action = std::function<absl::Status()>;

  explicit CallSequence(int handles);

  void AddCall(Action call) { calls_.push_back(std::move(call)); }
  void AddSwap(int first, int second) { swaps_.emplace_back(first, second); }
  // Runs `record` after every step whose number is a multiple of `interval`, which is positive.
  void AddRecording(int64_t interval, Action record) {
    recordings_.emplace_back(interval, std::move(record));
  }

  // Takes one step, and stops at the first error. A step in which a call fails is not counted, and
  // swaps nothing.
  absl::Status Step();

  // Returns the number of steps taken. During a recording, that includes the current step.
  int64_t steps() const { return steps_; }

  int ArrayIn(int handle) const { return arrays_[handle]; }

 private:
  std::vector<Action> calls_;
  std::vector<std::pair<int, int>> swaps_;
  std::vector<std::pair<int64_t, Action>> recordings_;
  std::vector<int> arrays_;
  int64_t steps_ = 0;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_CALL_SEQUENCE_H_
