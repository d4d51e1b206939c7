#ifndef STENCILD_SERVER_JOBS_DEVICES_WORKER_POOL_H_
#define STENCILD_SERVER_JOBS_DEVICES_WORKER_POOL_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/access/principal.h"
#include "server/jobs/devices/job_worker.h"

namespace stencild::server {

// Keeps at most one live worker for each owner and device. A worker is spare while only the pool
// refers to it. No method waits for a process. Not thread-safe.
class WorkerPool {
 public:
  WorkerPool(JobWorkerOptions options, int capacity)
      : options_(std::move(options)), capacity_(capacity) {}

  void set_sycl_code(std::string code) { options_.sycl_code = std::move(code); }

  // Returns the worker for this owner and device, and starts it if necessary. If the pool is full,
  // the new worker replaces a spare one.
  absl::StatusOr<std::shared_ptr<JobWorker>> WorkerFor(Owner owner, const std::string& device_id);

  // Ends workers that have been spare for some seconds, and forgets those that have exited.
  void RunMaintenance();

  // Makes all current and later requests to the workers fail with UNAVAILABLE.
  void Abandon();

 private:
  struct Member {
    bool is_alive() const { return worker->death().ok(); }
    bool is_spare() const { return is_alive() && worker.use_count() == 1; }

    Owner owner = 0;
    std::string device_id;
    std::shared_ptr<JobWorker> worker;
    absl::Time last_need;
  };

  JobWorkerOptions options_;
  const int capacity_;
  std::vector<Member> members_;
  bool abandoned_ = false;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_WORKER_POOL_H_
