// Helpers for both of the daemon's gRPC services. This file includes gRPC, so no other header may
// include it.

#ifndef STENCILD_SERVER_RPC_CALLS_H_
#define STENCILD_SERVER_RPC_CALLS_H_

#include <algorithm>
#include <string>
#include <vector>

#include "base/status.h"
#include "grpcpp/support/method_handler.h"
#include "grpcpp/support/sync_stream.h"
#include "rpc/protocol.h"
#include "server/rpc/decode.h"

namespace stencild::server {

// Reads and decodes an RPC's request. gRPC would answer an undecodable request with INTERNAL and no
// explanation. The services therefore use gRPC's "streamed" handlers, which are the same on the
// wire but let the service read the request and give a useful error.
template <typename Request, typename Stream>
absl::StatusOr<Request> ReadRequest(Stream& stream) {
  Request request;
  if (stream.Read(&request)) return request;
  return Undecodable(request.GetTypeName());
}

template <typename Request, typename Response>
using Call = grpc::ServerUnaryStreamer<Request, Response>;

// An RPC whose request arrives as bytes, so that the service decides when to decode it.
template <typename Response>
using RawCall = Call<grpc::ByteBuffer, Response>;
template <typename Response>
using RawHandler = grpc::internal::StreamedUnaryHandler<grpc::ByteBuffer, Response>;

template <typename Request, typename Response>
absl::StatusOr<std::string> ReadBytes(RawCall<Response>& call) {
  grpc::ByteBuffer buffer;
  std::vector<grpc::Slice> slices;
  if (!call.Read(&buffer) || !buffer.Dump(&slices).ok())
    return Undecodable(Request().GetTypeName());
  std::string bytes;
  // Leave room for DecodeCompileTask() to append a short field.
  bytes.reserve(buffer.Length() + 128);
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

// Reads the request, calls `handler(request, response)`, and sends the response if that succeeds.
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

#endif  // STENCILD_SERVER_RPC_CALLS_H_
