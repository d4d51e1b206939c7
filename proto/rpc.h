// What both ends of a call agree on, beyond the messages.

#ifndef STENCILD_PROTO_RPC_H_
#define STENCILD_PROTO_RPC_H_

#include <string>

#include "absl/status/status.h"
#include "grpcpp/support/status.h"

namespace stencild {

// A node with its location takes under 80 bytes, so the largest program fits with room to spare.
inline constexpr int kMaxRequestBytes = 128 << 20;

// Both libraries number their codes alike.
inline grpc::Status ToGrpc(const absl::Status& status) {
  // A message travels in a header, and a client drops a call whose headers exceed 8 KiB. Escaping
  // may triple its size.
  constexpr size_t kMaxMessageBytes = 2000;
  std::string message(status.message());
  if (message.size() > kMaxMessageBytes) {
    size_t end = kMaxMessageBytes;
    const auto is_inside_utf8_sequence = [&] { return (message[end] & 0xC0) == 0x80; };
    while (end > 0 && is_inside_utf8_sequence()) --end;
    message.replace(end, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace stencild

#endif  // STENCILD_PROTO_RPC_H_
