// Decodes serialised requests, with an error that lists the likely causes of a failure.

#ifndef STENCILD_SERVER_RPC_DECODE_H_
#define STENCILD_SERVER_RPC_DECODE_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "rpc/message_limits.h"

namespace stencild::server {

inline absl::Status Undecodable(absl::string_view type) {
  return Invalid("the request is not a valid ", type,
                 ": it is cut short, is another kind of message, has text that is not UTF-8, or "
                 "exceeds ",
                 kMaxRequestBytes, " bytes");
}

template <typename Request>
absl::StatusOr<Request> Decode(const std::string& bytes) {
  Request request;
  if (request.ParseFromString(bytes)) return request;
  return Undecodable(request.GetTypeName());
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_DECODE_H_
