// A load generator that makes many small calls to a daemon, and prints the total seconds. It sends
// requests that were serialised beforehand, so that the client's cost is the same for every kind of
// call. __main__.py runs it as
//
//   stencild_hits ADDRESS FILE THREADS CALLS KEYS SPACING miss|hit|fetch|health
//
// The calls cycle through KEYS versions of the program in FILE. In version i, the word NUMBER is
// replaced by i * SPACING. A `fetch` is a cache hit, followed by a download of its artifact.

#include <chrono>
#include <future>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "base/os/file.h"
#include "base/status.h"
#include "client/variant.h"
#include "grpcpp/impl/codegen/client_unary_call.h"
#include "grpcpp/impl/codegen/proto_utils.h"
#include "grpcpp/impl/rpc_method.h"
#include "ir/proto.h"
#include "rpc/dial.h"
#include "rpc/protocol.h"
#include "stencild/ir/parser.h"

namespace stencild {
namespace {

absl::StatusOr<grpc::ByteBuffer> MakeRequest(const std::string& text, int number) {
  ASSIGN_OR_RETURN(
      const ir::Program program,
      ir::Parse(absl::StrReplaceAll(text, {{"NUMBER", absl::StrCat(number)}}), "FILE"));
  v1::CompileRequest request;
  *request.mutable_program() = ir::ToProto(program);
  // A hit costs the same for any backend, and the reference backend fills a large cache in minutes.
  ASSIGN_OR_RETURN(*request.mutable_variant(),
                   ToVariant({.backend = "reference"}, program.signature));
  const grpc::Slice bytes(request.SerializeAsString());
  return grpc::ByteBuffer(&bytes, 1);
}

template <typename Response>
absl::Status Send(const Channel& channel, const char* method, const grpc::ByteBuffer& request,
                  Response& response) {
  grpc::ClientContext context;
  return FromGrpc(grpc::internal::BlockingUnaryCall(channel.get(),
                                                    {method, grpc::internal::RpcMethod::NORMAL_RPC},
                                                    &context, request, &response));
}

absl::Status Call(const Channel& channel, const std::string& kind,
                  const grpc::ByteBuffer& request) {
  if (kind == "health") {
    const grpc::Slice nothing;
    grpc::ByteBuffer response;
    return Send(channel, "/grpc.health.v1.Health/Check", grpc::ByteBuffer(&nothing, 1), response);
  }
  v1::CompileResponse response;
  RETURN_IF_ERROR(Send(channel, "/stencild.v1.Daemon/Compile", request, response));
  if (response.cache_hit() == (kind == "miss")) return absl::InternalError("a call was no " + kind);
  if (kind != "fetch") return absl::OkStatus();
  grpc::ClientContext context;
  return FetchArtifact(channel, context, response.digest()).status();
}

absl::StatusOr<double> Measure(const std::vector<std::string>& words) {
  int threads = 0;
  int calls = 0;
  int keys = 0;
  int spacing = 0;
  if (words.size() != 7 || !absl::SimpleAtoi(words[2], &threads) ||
      !absl::SimpleAtoi(words[3], &calls) || !absl::SimpleAtoi(words[4], &keys) ||
      !absl::SimpleAtoi(words[5], &spacing) || keys < 1) {
    return Invalid("give ADDRESS FILE THREADS CALLS KEYS SPACING miss|hit|fetch|health");
  }
  ASSIGN_OR_RETURN(const Address address, Address::Parse(words[0]));
  ASSIGN_OR_RETURN(const std::string text, ReadFile(words[1]));
  std::vector<grpc::ByteBuffer> requests(keys);
  for (int i = 0; i < keys; ++i) {
    ASSIGN_OR_RETURN(requests[i], MakeRequest(text, i * spacing));
  }
  std::vector<Channel> channels(threads);
  for (Channel& channel : channels) {
    ASSIGN_OR_RETURN(channel, Dial(address, {}));
    RETURN_IF_ERROR(Identify(channel, address).status());
  }

  const auto take_share = [&](int thread) {
    for (int i = thread; i < calls; i += threads) {
      RETURN_IF_ERROR(Call(channels[thread], words[6], requests[i % keys]));
    }
    return absl::OkStatus();
  };
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::future<absl::Status>> shares;
  for (int i = 0; i < threads; ++i) shares.push_back(std::async(std::launch::async, take_share, i));
  for (auto& share : shares) RETURN_IF_ERROR(share.get());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace
}  // namespace stencild

int main(int argc, char** argv) {
  const absl::StatusOr<double> seconds = stencild::Measure({argv + 1, argv + argc});
  if (!seconds.ok()) {
    std::cerr << "stencild_hits: " << seconds.status().message() << '\n';
    return 1;
  }
  std::cout << *seconds << '\n';
}
