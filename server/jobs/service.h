// The calls of stencild.v1.Jobs.

#ifndef STENCILD_SERVER_JOBS_SERVICE_H_
#define STENCILD_SERVER_JOBS_SERVICE_H_

#include <memory>
#include <string>

#include "cache/cache.h"
#include "server/access/guard.h"
#include "server/compile/compile_queue.h"
#include "server/drain_gate.h"
#include "server/jobs/options.h"
#include "stencild/v1/jobs.pb.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace stencild::server {

// It looks for devices and opens the job records at its first call, so that a daemon that only
// compiles pays for neither. Thread-safe.
class JobService {
 public:
  // The records go into `folder`. The other arguments must outlive the service.
  static std::unique_ptr<JobService> New(JobOptions options, std::string folder,
                                         cache::Cache& cache, CompileQueue& queue, DrainGate& gate,
                                         Guard& guard);
  virtual ~JobService() = default;

  virtual grpc::Service& calls() = 0;

  // Whether an exit would lose the contents of a buffer.
  virtual bool HoldsBuffers() = 0;

  // Empty if the service cannot be opened. It has SYCL's only once a call has looked for them.
  virtual v1::ListDevicesResponse Devices() = 0;

  // Interrupts all jobs and transfers.
  virtual void Abandon() = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_SERVICE_H_
