// Size limits for gRPC requests and error messages.

#ifndef STENCILD_RPC_MESSAGE_LIMITS_H_
#define STENCILD_RPC_MESSAGE_LIMITS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace stencild {

// A node with its location takes under 80 bytes, so the largest program fits with room to spare.
inline constexpr int kMaxRequestBytes = 128 << 20;

// Truncates a long error message at a character boundary. The message may be sent in a header,
// where escaping can triple its size, and a client drops a call whose headers exceed 8 KiB.
inline std::string Abridged(absl::string_view message) {
  constexpr size_t kMaxBytes = 2000;
  if (message.size() <= kMaxBytes) return std::string(message);
  size_t end = kMaxBytes;
  const auto is_inside_utf8_sequence = [&] { return (message[end] & 0xC0) == 0x80; };
  while (end > 0 && is_inside_utf8_sequence()) --end;
  return std::string(message.substr(0, end)) + "...";
}

}  // namespace stencild

#endif  // STENCILD_RPC_MESSAGE_LIMITS_H_
