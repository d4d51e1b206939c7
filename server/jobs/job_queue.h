// The queue of jobs for one device.
//
// Each queue has a thread that runs the jobs one at a time, in the order of submission, with
// RunJob(). The queue records every change of a job's state in the JobRegistry, which is where
// clients read it. From submission until it ends, a job holds leases on its buffers and counts as a
// call in progress in the DrainGate. It releases the leases before its final state becomes visible,
// so a client that sees the job end can use the buffers at once.
//
// If a job does not succeed, the jobs behind it that use a buffer that it writes fail too.

#ifndef STENCILD_SERVER_JOBS_JOB_QUEUE_H_
#define STENCILD_SERVER_JOBS_JOB_QUEUE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/drain_gate.h"
#include "server/jobs/job_registry.h"
#include "server/jobs/job_run.h"
#include "server/jobs/prepared_job.h"

namespace stencild::server {

// Thread-safe.
class JobQueue {
 public:
  // `registry`, `gate`, and the queue and cache in `compiler` must outlive this queue. `capacity`
  // is the number of jobs that may wait.
  JobQueue(Compiler compiler, JobRegistry& registry, DrainGate& gate, int capacity);
  // Interrupts all jobs, and waits for the running one to end.
  ~JobQueue();

  // Queues the job, adds it to the registry, and returns it with its new id. This fills in
  // `record.job`. Fails with RESOURCE_EXHAUSTED if the queue is full.
  absl::StatusOr<v1::Job> Submit(wire::JobRecord record, PreparedJob prepared);

  // Cancels the job, if it is queued or running in this queue.
  void Cancel(const std::string& id, Owner caller);

  // Ends the queued jobs that are cancelled or past their deadlines. It must be called regularly.
  void RunMaintenance();

  // Interrupts all jobs, and refuses new ones.
  void Abandon();

  // Sets the numbers of queued and running jobs in `device`.
  void Count(v1::Device& device) const;

 private:
  struct Task;

  // Returns the reason why the task must end early, or OK. After it has returned an error for a
  // task, it never returns OK for that task.
  absl::Status Interruption(const Task& task) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Releases the task's buffers and records its final state. If it failed, the dependent tasks from
  // `queued_[behind]` on are marked as aborted, and EndInterrupted() ends them.
  void End(Task& task, const std::optional<v1::Job::Error>& error, size_t behind)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EndInterrupted() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The main loop of `thread_`.
  void Work();
  // Waits for a job, marks it as running, and returns it. Returns null once the queue is abandoned.
  Task* BeginNext();

  const Compiler compiler_;
  JobRegistry& registry_;
  DrainGate& gate_;
  const int capacity_;

  // This may be held while locking the mutexes of the registry, the inventory and the gate.
  mutable absl::Mutex mutex_;
  std::deque<std::unique_ptr<Task>> queued_ ABSL_GUARDED_BY(mutex_);
  // Only `thread_` changes this pointer, and only `thread_` accesses the task's PreparedJob.
  std::unique_ptr<Task> running_ ABSL_GUARDED_BY(mutex_);
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;

  // Declared last, so that the thread is joined before the other members are destroyed.
  std::jthread thread_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_QUEUE_H_
