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

// Parses and returns the addresses in `texts`, without listening yet. Fails if a Unix socket is in
// use, or if a port would be exposed to the network in a way that `access` does not allow.
absl::StatusOr<std::vector<Address>> CheckListenable(const std::vector<std::string>& texts,
                                                     const AccessOptions& access);

struct Endpoint {
  std::unique_ptr<grpc::Server> server;
  // The listeners hand connections to `server`, so they must be destroyed before it.
  std::vector<std::unique_ptr<UnixListener>> listeners;
};

// Starts a gRPC server for `services`. Each port in `addresses` that is zero is set to the chosen
// port.
absl::StatusOr<Endpoint> Listen(std::vector<Address>& addresses, std::optional<mode_t> socket_mode,
                                absl::Duration client_timeout,
                                absl::Span<grpc::Service* const> services, Guard& guard);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_ENDPOINT_H_
