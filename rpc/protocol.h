// Converts between absl::Status and grpc::Status, whose codes have the same numbers.

#ifndef STENCILD_RPC_PROTOCOL_H_
#define STENCILD_RPC_PROTOCOL_H_

#include "absl/status/status.h"
#include "grpcpp/support/status.h"
#include "rpc/message_limits.h"

namespace stencild {

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), Abridged(status.message())};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace stencild

#endif  // STENCILD_RPC_PROTOCOL_H_
