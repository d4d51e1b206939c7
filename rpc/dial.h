// How a client, or a daemon with an upstream, reaches a daemon. It includes gRPC.

#ifndef STENCILD_RPC_DIAL_H_
#define STENCILD_RPC_DIAL_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "rpc/address.h"
#include "rpc/credentials.h"
#include "stencild/v1/service.pb.h"

namespace stencild {

using Channel = std::shared_ptr<grpc::Channel>;

// How long a daemon may take to say who it is.
inline constexpr absl::Duration kAnswerPatience = absl::Seconds(5);
inline constexpr absl::Duration kLongestSilence = absl::Seconds(15);

// Fails if a file of `credentials` cannot be used. No error shows a secret.
absl::Status CheckCredentials(const Credentials& credentials);

// Likewise, for the files that this address needs: a Unix socket needs none. It does not connect
// yet. Each call on the channel carries the token that its file then holds.
// Calls fail with UNAVAILABLE once the daemon has answered no ping for `silence`.
absl::StatusOr<Channel> Dial(const Address& address, const Credentials& credentials,
                             absl::Duration silence = kLongestSilence);

// Fails with UNAVAILABLE, unless a daemon answers or refuses the caller.
absl::StatusOr<v1::IdentifyResponse> Identify(const Channel& channel, const Address& address,
                                              absl::Duration patience = kAnswerPatience);

// The artifact, checked against `digest`.
absl::StatusOr<std::string> FetchArtifact(const Channel& channel, grpc::ClientContext& context,
                                          const std::string& digest);

}  // namespace stencild

#endif  // STENCILD_RPC_DIAL_H_
