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

// The jobs of one device, which run one at a time in the order of their submission. A job counts as
// a call inside the gate until it ends, and gives its buffers back before anybody learns of its
// end. One that does not succeed takes with it the jobs behind it that use what it writes.
// Thread-safe.
class JobQueue {
 public:
  // What the arguments refer to must outlive the queue.
  JobQueue(Compiler compiler, JobRegistry& book, DrainGate& gate, int capacity);
  // Waits for the running job.
  ~JobQueue();

  // `record` lacks the job. Fails with RESOURCE_EXHAUSTED if the queue is full.
  absl::StatusOr<v1::Job> Submit(wire::JobRecord record, PreparedJob plan);

  // Does nothing unless the job is queued or running here.
  void Cancel(const std::string& id, Owner caller);

  // Ends the queued jobs that have been cancelled or are out of time. To be called every so often.
  void Tend();

  // Interrupts all jobs, and refuses new ones.
  void Abandon();

  // Fills in the numbers of jobs.
  void Count(v1::Device& device) const;

 private:
  struct Task;

  // Why the task should end early, if it should. Once it is an error, it stays one.
  absl::Status Interruption(const Task& task) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // The tasks behind it begin at `queued_[behind]`. Those that it dooms end in EndInterrupted().
  void End(Task& task, const std::optional<v1::Job::Error>& error, size_t behind)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EndInterrupted() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // What `thread_` does.
  void Work();
  // Null once the queue is abandoned.
  Task* BeginNext();

  const Compiler compiler_;
  JobRegistry& book_;
  DrainGate& gate_;
  const int capacity_;

  // It may be held while those of the book, the inventory and the gate are taken.
  mutable absl::Mutex mutex_;
  std::deque<std::unique_ptr<Task>> queued_ ABSL_GUARDED_BY(mutex_);
  // Only `thread_` changes it, and only that touches its plan.
  std::unique_ptr<Task> running_ ABSL_GUARDED_BY(mutex_);
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;

  // Last, so that it is joined before anything else goes.
  std::jthread thread_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_QUEUE_H_
