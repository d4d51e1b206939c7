// The calls of stencild.v1.Daemon.

#ifndef STENCILD_SERVER_SERVICE_H_
#define STENCILD_SERVER_SERVICE_H_

#include <memory>

#include "server/parts.h"
#include "server/worker.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The parts must outlive the service. Its Stop call closes the gate.
std::unique_ptr<grpc::Service> NewService(const Parts& parts, WorkerOptions verifier);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_SERVICE_H_
