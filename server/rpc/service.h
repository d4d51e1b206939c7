// The gRPC service stencild.v1.Daemon, which compiles programs and serves the cache.

#ifndef STENCILD_SERVER_RPC_SERVICE_H_
#define STENCILD_SERVER_RPC_SERVICE_H_

#include <memory>

#include "server/daemon_state.h"
#include "server/process/worker.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The components in `state` must outlive the service. The Stop RPC closes `state.gate`.
std::unique_ptr<grpc::Service> NewService(const DaemonState& state, WorkerOptions verifier);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_SERVICE_H_
