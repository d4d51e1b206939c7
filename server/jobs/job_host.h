// Implements buffers and jobs independently of gRPC. service.h exposes them as RPCs.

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

// Owns the buffer inventory, the job registry, a job queue for each device, and the threads that
// maintain them. Thread-safe.
class JobHost {
 public:
  // Discovers all devices except SYCL's, and loads the job records in `folder`. `gate`, and the
  // queue and cache in `compiler`, must outlive the host.
  static absl::StatusOr<std::unique_ptr<JobHost>> Open(JobOptions options,
                                                       const std::string& folder, Compiler compiler,
                                                       DrainGate& gate);
  ~JobHost();

  Inventory& inventory() { return inventory_; }
  const JobRegistry& registry() const { return *registry_; }

  // Looks for each kind of device that has not been found yet, since a driver may start after the
  // daemon. SYCL's discovery may need a compilation, so only RPCs that need such devices call this.
  // Concurrent callers share one attempt.
  void LookForDevices();

  // Returns the devices that have been discovered so far.
  v1::ListDevicesResponse ListDevices();
  absl::StatusOr<v1::Buffer> CreateBuffer(Owner owner, const v1::CreateBufferRequest& request);
  absl::StatusOr<v1::Job> SubmitJob(const Principal& caller, v1::SubmitJobRequest request);
  // Cancels one of the caller's jobs. An administrator may cancel any job.
  absl::StatusOr<v1::Job> CancelJob(const Principal& caller, const std::string& id);

  // Interrupts all jobs and kills all workers. The host accepts no new work afterwards.
  void Abandon();

 private:
  JobHost(JobOptions options, std::unique_ptr<JobRegistry> registry, Compiler compiler,
          DrainGate& gate);

  // Returns whether to call LookForDevices() before making a buffer on this device.
  bool ShouldLookFor(const std::string& device_id);
  void AddQueues(const v1::ListDevicesResponse& list);
  JobQueue& QueueOf(const std::string& device_id);
  std::vector<JobQueue*> Queues();

  // Starts a thread that runs `task` at short intervals.
  void Repeat(std::function<void()> task);

  const JobOptions options_;
  const Compiler compiler_;
  DrainGate& gate_;
  const std::unique_ptr<JobRegistry> registry_;
  Inventory inventory_;
  RequestIdLock request_id_lock_;

  absl::Mutex search_mutex_;
  // How often LookForDevices() has searched, and when it last did, in seconds since 1970.
  std::atomic<int> searches_ = 0;
  std::atomic<int64_t> last_search_ = 0;
  v1::ListDevicesResponse devices_but_sycl_ ABSL_GUARDED_BY(search_mutex_);
  absl::StatusOr<wire::SyclDiscovery> sycl_ ABSL_GUARDED_BY(search_mutex_);

  absl::Mutex queues_mutex_;
  // Keyed by device id. Queues are never removed.
  std::map<std::string, JobQueue> queues_ ABSL_GUARDED_BY(queues_mutex_);

  absl::Notification closing_;
  std::vector<std::jthread> maintenance_threads_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_HOST_H_
