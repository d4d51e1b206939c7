#include "runtime/call_sequence.h"

#include <numeric>

#include "base/status.h"

namespace stencild::runtime {

CallSequence::CallSequence(int handles) : arrays_(handles) {
  std::iota(arrays_.begin(), arrays_.end(), 0);
}

absl::Status CallSequence::Step() {
  size_t next = 0;
  for (const Loop& loop : loops_) {
    RETURN_IF_ERROR(MakeCalls(next, loop.first_call));
    RETURN_IF_ERROR(Repeat(loop));
    next = loop.first_call + loop.calls;
  }
  RETURN_IF_ERROR(MakeCalls(next, calls_.size()));
  Swap(swaps_);
  ++steps_;
  for (const auto& [interval, record] : recordings_) {
    if (steps_ % interval == 0) RETURN_IF_ERROR(record());
  }
  return absl::OkStatus();
}

absl::Status CallSequence::MakeCalls(size_t first, size_t end) const {
  for (size_t index = first; index < end; ++index) RETURN_IF_ERROR(calls_[index]());
  return absl::OkStatus();
}

absl::Status CallSequence::Repeat(const Loop& loop) {
  bool is_done = false;
  for (int64_t trip = 1; trip <= loop.trips && !is_done; ++trip) {
    RETURN_IF_ERROR(MakeCalls(loop.first_call, loop.first_call + loop.calls));
    Swap(loop.swaps);
    if (!loop.is_done) continue;
    ASSIGN_OR_RETURN(is_done, loop.is_done(trip));
  }
  return absl::OkStatus();
}

void CallSequence::Swap(const Swaps& swaps) {
  for (const auto& [first, second] : swaps) std::swap(arrays_[first], arrays_[second]);
}

}  // namespace stencild::runtime
