// Puts the parts of server/jobs together, without gRPC.

#ifndef STENCILD_SERVER_JOBS_JOB_HOST_H_
#define STENCILD_SERVER_JOBS_JOB_HOST_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "server/drain_gate.h"
#include "server/jobs/buffers/inventory.h"
#include "server/jobs/job_queue.h"
#include "server/jobs/job_registry.h"
#include "server/jobs/options.h"
#include "server/jobs/request_id_lock.h"

namespace stencild::server {

// Thread-safe.
class JobHost {
 public:
  // Finds the devices but SYCL's, and reads the records in `folder`. The other arguments must
  // outlive it.
  static absl::StatusOr<std::unique_ptr<JobHost>> Open(JobOptions options,
                                                       const std::string& folder, Compiler compiler,
                                                       DrainGate& gate);
  ~JobHost();

  Inventory& inventory() { return inventory_; }
  const JobRegistry& book() const { return *book_; }

  // Adds SYCL's devices, unless they have been found. That may take a compilation, so only the
  // calls that need them ask for it. Those that wait together share one try.
  void LookForSyclDevices();

  // Those that have been found.
  v1::ListDevicesResponse ListDevices();
  absl::StatusOr<v1::Buffer> CreateBuffer(Owner owner, const v1::CreateBufferRequest& request);
  absl::StatusOr<v1::Job> SubmitJob(const Principal& caller, v1::SubmitJobRequest request);
  // An administrator may cancel anybody's.
  absl::StatusOr<v1::Job> CancelJob(const Principal& caller, const std::string& id);

  // Interrupts all jobs and kills all workers. It takes no new work afterwards.
  void Abandon();

 private:
  JobHost(JobOptions options, std::unique_ptr<JobRegistry> book, Compiler compiler,
          DrainGate& gate);

  void AddQueues(const v1::ListDevicesResponse& list);
  JobQueue& QueueOf(const std::string& device_id);
  std::vector<JobQueue*> Queues();

  // Starts a thread that runs `chore` at short intervals.
  void Repeat(std::function<void()> chore);

  const JobOptions options_;
  const Compiler compiler_;
  DrainGate& gate_;
  const v1::ListDevicesResponse devices_but_sycl_;
  const std::unique_ptr<JobRegistry> book_;
  Inventory inventory_;
  RequestIdLock turns_;

  absl::Mutex sycl_mutex_;
  std::atomic<int> sycl_tries_ = 0;
  bool has_sycl_ ABSL_GUARDED_BY(sycl_mutex_) = false;

  absl::Mutex queues_mutex_;
  // By the ids of their devices. None is ever removed.
  std::map<std::string, JobQueue> queues_ ABSL_GUARDED_BY(queues_mutex_);

  absl::Notification closing_;
  std::vector<std::jthread> chores_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_HOST_H_
