// The calls of stencild.v1.Daemon.

#ifndef STENCILD_SERVER_RPC_SERVICE_H_
#define STENCILD_SERVER_RPC_SERVICE_H_

#include <memory>

#include "server/daemon_state.h"
#include "server/process/worker.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The parts must outlive the service. Its Stop call closes the gate.
std::unique_ptr<grpc::Service> NewService(const DaemonState& parts, WorkerOptions verifier);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_SERVICE_H_
