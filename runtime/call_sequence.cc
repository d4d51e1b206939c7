#include "runtime/call_sequence.h"

#include <numeric>

#include "base/status.h"

namespace stencild::runtime {

CallSequence::CallSequence(int handles) : arrays_(handles) {
  std::iota(arrays_.begin(), arrays_.end(), 0);
}

absl::Status CallSequence::Step() {
  for (const Action& call : calls_) RETURN_IF_ERROR(call());
  for (const auto& [first, second] : swaps_) std::swap(arrays_[first], arrays_[second]);
  ++steps_;
  for (const auto& [interval, record] : recordings_) {
    if (steps_ % interval == 0) RETURN_IF_ERROR(record());
  }
  return absl::OkStatus();
}

}  // namespace stencild::runtime
