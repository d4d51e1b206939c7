// The calls of stencild.v1.Daemon.

#ifndef STENCILD_SERVER_SERVICE_H_
#define STENCILD_SERVER_SERVICE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cache/cache.h"
#include "server/compile_queue.h"
#include "server/gate.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The arguments must outlive the service. Its Stop call closes `gate`.
std::unique_ptr<grpc::Service> NewService(cache::Cache& cache, CompileQueue& queue, Gate& gate);

// What a worker makes of the service's orders: a serialised artifact.
absl::StatusOr<std::string> CompileOrder(const std::string& request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_SERVICE_H_
