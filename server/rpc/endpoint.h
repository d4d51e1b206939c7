// The addresses on which the daemon listens, and the gRPC server behind them.

#ifndef STENCILD_SERVER_RPC_ENDPOINT_H_
#define STENCILD_SERVER_RPC_ENDPOINT_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server.h"
#include "rpc/address.h"
#include "server/access/guard.h"
#include "server/rpc/unix_listener.h"

namespace stencild::server {

// Fails if one is in use, or would be open to the network in a way that `access` does not ask for.
// It changes nothing.
absl::StatusOr<std::vector<Address>> CheckListenable(const std::vector<std::string>& texts,
                                                     const AccessOptions& access);

struct Endpoint {
  std::unique_ptr<grpc::Server> server;
  // They hand connections to the server, and so go first.
  std::vector<std::unique_ptr<UnixListener>> listeners;
};

// Fills in the ports that were zero.
absl::StatusOr<Endpoint> Listen(std::vector<Address>& addresses, std::optional<mode_t> socket_mode,
                                absl::Duration client_timeout,
                                absl::Span<grpc::Service* const> services, Guard& guard);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_ENDPOINT_H_
