// Connects to a daemon. Clients use it, and so do daemons that have upstreams. This file includes
// gRPC.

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

// A channel argument that recent versions of gRPC need beside GRPC_ARG_KEEPALIVE_TIMEOUT_MS.
// Without it they wait a minute for the answer to a ping. Their public headers do not name it.
inline constexpr const char* kPingTimeoutArgument = "grpc.http2.ping_timeout_ms";

using Channel = std::shared_ptr<grpc::Channel>;

// The default timeout of Identify().
inline constexpr absl::Duration kIdentifyTimeout = absl::Seconds(5);
// By default, a daemon counts as dead if it answers no ping for this long.
inline constexpr absl::Duration kLongestSilence = absl::Seconds(15);

// Fails if a file in `credentials` cannot be used. Error messages never include secrets.
absl::Status CheckCredentials(const Credentials& credentials);

// Returns a channel to `address`, without connecting yet. Fails if a credentials file that this
// address needs cannot be used. A Unix socket needs none. The token file is read again for each
// call. Calls fail with UNAVAILABLE once the daemon has answered no ping for `silence`.
absl::StatusOr<Channel> Dial(const Address& address, const Credentials& credentials,
                             absl::Duration silence = kLongestSilence);

// Asks the daemon to identify itself. Fails with UNAUTHENTICATED or PERMISSION_DENIED if the daemon
// refuses the caller, and with UNAVAILABLE for any other error.
absl::StatusOr<v1::IdentifyResponse> Identify(const Channel& channel, const Address& address,
                                              absl::Duration patience = kIdentifyTimeout);

// Downloads an artifact. Fails with DATA_LOSS if it does not match `digest`.
absl::StatusOr<std::string> FetchArtifact(const Channel& channel, grpc::ClientContext& context,
                                          const std::string& digest);

}  // namespace stencild

#endif  // STENCILD_RPC_DIAL_H_
