// Matches a call with the recorded result of tuning its program.

#ifndef STENCILD_RPC_WINNERS_H_
#define STENCILD_RPC_WINNERS_H_

#include <algorithm>
#include <cmath>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/values/layout.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

using Winners = google::protobuf::RepeatedPtrField<v1::TuningWinner>;

// Returns the value for TuningWinner.size_class.
inline int SizeClassOf(absl::Span<const Argument> arguments) {
  return std::ilogb(std::max(TotalBytes(arguments), 1.0)) / 3;
}

// Returns null if the program has not been tuned for that device and size.
inline const v1::TuningWinner* FindWinner(const Winners& winners, absl::string_view device,
                                          int size_class) {
  const auto found =
      std::find_if(winners.begin(), winners.end(), [&](const v1::TuningWinner& each) {
        return each.device() == device && each.size_class() == size_class;
      });
  return found != winners.end() ? &*found : nullptr;
}

}  // namespace stencild

#endif  // STENCILD_RPC_WINNERS_H_
