// Matches a call with the recorded result of tuning its program.

#ifndef STENCILD_RPC_WINNERS_H_
#define STENCILD_RPC_WINNERS_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <variant>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

using Winners = google::protobuf::RepeatedPtrField<v1::TuningWinner>;

// Returns the value for TuningWinner.size_class.
inline int SizeClassOf(absl::Span<const Argument> arguments) {
  uint64_t total = 0;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    uint64_t bytes = SizeOf(array->type);
    for (const Axis& axis : array->axes) bytes *= axis.size;
    total += bytes;
  }
  return static_cast<int>(std::bit_width(total | 1) - 1) / 3;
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
