// What the daemon's services do alike. It includes gRPC, so no header may include it.

#ifndef STENCILD_SERVER_CALLS_H_
#define STENCILD_SERVER_CALLS_H_

#include <algorithm>

#include "base/status.h"
#include "grpcpp/support/sync_stream.h"
#include "proto/rpc.h"

namespace stencild::server {

inline absl::Status Undecodable(absl::string_view type) {
  return Invalid("the request is not a valid ", type,
                 ": it is cut short, is another kind of message, has text that is not UTF-8, or "
                 "exceeds ",
                 kMaxRequestBytes, " bytes");
}

// gRPC answers a request that it cannot decode with a bare INTERNAL. In the "streamed" form of a
// call, which is the same on the wire, the service reads the request and can say more.
template <typename Request, typename Stream>
absl::StatusOr<Request> ReadRequest(Stream& stream) {
  Request request;
  if (stream.Read(&request)) return request;
  return Undecodable(request.GetTypeName());
}

template <typename Request, typename Response>
using Call = grpc::ServerUnaryStreamer<Request, Response>;

// Reads the request, and replies with what `handler` makes of it.
template <typename Request, typename Response, typename Handler>
absl::Status Reply(Call<Request, Response>& call, const Handler& handler) {
  ASSIGN_OR_RETURN(Request request, ReadRequest<Request>(call));
  Response response;
  RETURN_IF_ERROR(handler(request, response));
  call.WriteLast(response, {});
  return absl::OkStatus();
}

inline absl::StatusOr<int> PageSize(int requested) {
  constexpr int kMaxPageSize = 1000;
  if (requested < 0) return Invalid("page_size is negative");
  return requested == 0 ? kMaxPageSize : std::min(requested, kMaxPageSize);
}

}  // namespace stencild::server

#endif  // STENCILD_SERVER_CALLS_H_
