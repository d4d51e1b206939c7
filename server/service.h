// The calls of stencild.v1.Daemon.

#ifndef STENCILD_SERVER_SERVICE_H_
#define STENCILD_SERVER_SERVICE_H_

#include <memory>

#include "cache/cache.h"
#include "server/compile_queue.h"
#include "server/gate.h"
#include "server/jobs/service.h"
#include "server/peers.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The arguments must outlive the service. Its Stop call closes `gate`.
std::unique_ptr<grpc::Service> NewService(cache::Cache& cache, CompileQueue& queue, Gate& gate,
                                          const Peers& peers, JobService& jobs);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_SERVICE_H_
