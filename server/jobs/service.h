// The gRPC service stencild.v1.Jobs.

#ifndef STENCILD_SERVER_JOBS_SERVICE_H_
#define STENCILD_SERVER_JOBS_SERVICE_H_

#include <memory>
#include <string>

#include "cache/cache.h"
#include "server/access/guard.h"
#include "server/compile/compile_queue.h"
#include "server/drain_gate.h"
#include "server/jobs/options.h"
#include "server/tuning/tunings.h"
#include "stencild/v1/jobs.pb.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// The service discovers devices and opens the job records on first use, so a daemon that only
// compiles does neither. Thread-safe.
class JobService {
 public:
  // Job records are stored in `folder`. The reference arguments must outlive the service.
  static std::unique_ptr<JobService> New(JobOptions options, std::string folder,
                                         cache::Cache& cache, CompileQueue& queue, Tunings& tunings,
                                         DrainGate& gate, Guard& guard);
  virtual ~JobService() = default;

  // Returns the object to register with the gRPC server.
  virtual grpc::Service& calls() = 0;

  // Returns whether any buffer has contents that would be lost if the daemon exited.
  virtual bool HoldsBuffers() = 0;

  // Returns the devices, or an empty list if the service cannot be opened. SYCL devices are
  // included only after an RPC has triggered their discovery.
  virtual v1::ListDevicesResponse Devices() = 0;

  // Interrupts all jobs and transfers.
  virtual void Abandon() = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_SERVICE_H_
