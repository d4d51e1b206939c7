#include "server/jobs/job_queue.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/jobs/job_error.h"
#include "server/jobs/message_parts.h"
#include "server/log.h"

namespace stencild::server {
namespace {

// The limit on the total size of the queued jobs' programs. An empty queue accepts a job of any
// size.
constexpr int64_t kMaxQueuedBytes = int64_t{512} << 20;

int64_t BytesOf(const PreparedJob& prepared) {
  auto bytes = static_cast<int64_t>(prepared.run.ByteSizeLong());
  for (const CompileTask& task : prepared.compile_tasks) bytes += std::ssize(task.request);
  return bytes;
}

v1::Job::State FinalState(const std::optional<v1::Job::Error>& error) {
  if (!error) return v1::Job::SUCCEEDED;
  const auto code = static_cast<absl::StatusCode>(error->code());
  if (code == absl::StatusCode::kCancelled) return v1::Job::CANCELLED;
  return code == absl::StatusCode::kUnavailable ? v1::Job::INTERRUPTED : v1::Job::FAILED;
}

using BufferIds = absl::flat_hash_set<std::string>;

BufferIds WrittenBy(const PreparedJob& prepared) {
  BufferIds ids;
  for (const Lease& handle : prepared.handles) {
    if (handle.use() == Use::kJobWrites) ids.insert(handle.buffer().id());
  }
  return ids;
}

// Fails if `prepared` uses any of `unfinished`, the buffers that the failed job `earlier` was to
// write.
absl::Status CheckIndependent(const PreparedJob& prepared, const std::string& earlier,
                              const BufferIds& unfinished) {
  for (const Lease& handle : prepared.handles) {
    if (!unfinished.contains(handle.buffer().id())) continue;
    // If the buffer is lost, report that instead, since it is the more serious error.
    RETURN_IF_ERROR(handle.Locate().status());
    return absl::AbortedError(absl::StrCat("the job was waiting for ", earlier, " to write ",
                                           handle.buffer().id(), ", and that did not succeed"));
  }
  return absl::OkStatus();
}

}  // namespace

struct JobQueue::Task {
  const DrainGate::Ticket ticket;
  const std::string id;
  const Owner owner;
  const int64_t bytes;
  const absl::Time deadline;
  // Absent once the job has ended.
  std::optional<PreparedJob> prepared;
  // Set if the job was cancelled, or depends on a job that failed. Guarded by the queue's mutex.
  absl::Status abort_reason;
};

JobQueue::JobQueue(Compiler compiler, JobRegistry& registry, DrainGate& gate, int capacity)
    : compiler_(compiler), registry_(registry), gate_(gate), capacity_(capacity), thread_([this] {
        Work();
      }) {}

JobQueue::~JobQueue() { Abandon(); }

absl::StatusOr<v1::Job> JobQueue::Submit(wire::JobRecord record, PreparedJob prepared) {
  const int64_t bytes = BytesOf(prepared);
  const absl::MutexLock lock(&mutex_);
  if (abandoned_) return Stopping();
  int64_t all_bytes = bytes;
  for (const auto& task : queued_) all_bytes += task->bytes;
  // If the device is idle, the first queued job is about to run, so it does not count as waiting.
  const int64_t waiting = std::ssize(queued_) - (running_ == nullptr ? 1 : 0);
  if (waiting >= capacity_ || (!queued_.empty() && all_bytes > kMaxQueuedBytes)) {
    return absl::ResourceExhaustedError(absl::StrCat("the queue of ", prepared.job.device_id(),
                                                     " is full with ", waiting,
                                                     " jobs: try again later"));
  }
  const Owner owner = record.owner();
  *record.mutable_job() = prepared.job;
  v1::Job job = registry_.Add(std::move(record));
  const absl::Time deadline = absl::Now() + prepared.timeout;
  queued_.emplace_back(
      new Task{DrainGate::Ticket(gate_), job.id(), owner, bytes, deadline, std::move(prepared)});
  return job;
}

void JobQueue::Cancel(const std::string& id, Owner caller) {
  const auto cancel = [&](Task& task) {
    if (task.id != id) return;
    task.abort_reason.Update(absl::CancelledError(
        absl::StrCat("the job was cancelled", caller == task.owner ? "" : " by an administrator")));
  };
  const absl::MutexLock lock(&mutex_);
  if (running_ != nullptr) cancel(*running_);
  for (const auto& task : queued_) cancel(*task);
  EndInterrupted();
}

void JobQueue::RunMaintenance() {
  const absl::MutexLock lock(&mutex_);
  EndInterrupted();
}

void JobQueue::Abandon() {
  const absl::MutexLock lock(&mutex_);
  abandoned_ = true;
  EndInterrupted();
}

void JobQueue::Count(v1::Device& device) const {
  const absl::MutexLock lock(&mutex_);
  device.set_queued_jobs(queued_.size());
  device.set_running_jobs(running_ != nullptr ? 1 : 0);
}

absl::Status JobQueue::Interruption(const Task& task) const {
  RETURN_IF_ERROR(task.abort_reason);
  if (abandoned_) return Stopping();
  if (absl::Now() < task.deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the job exceeded its timeout");
}

void JobQueue::End(Task& task, const std::optional<v1::Job::Error>& error, size_t behind) {
  // Abort the dependent jobs, unless the queue is abandoned. In that case all jobs end as
  // INTERRUPTED.
  if (error && !abandoned_) {
    const BufferIds unfinished = WrittenBy(*task.prepared);
    for (size_t i = behind; i < queued_.size(); ++i) {
      queued_[i]->abort_reason.Update(CheckIndependent(*queued_[i]->prepared, task.id, unfinished));
    }
  }
  task.prepared.reset();
  registry_.Update(task.id, [&](v1::Job& job) {
    job.set_state(FinalState(error));
    if (error) *job.mutable_error() = *error;
    SetTime(*job.mutable_end_time(), absl::Now());
  });
  const std::string& state = v1::Job::State_Name(FinalState(error));
  Log(Severity::kInfo, {"job_ended", {{"job", task.id}, {"state", state}}}, task.id, " ", state,
      error ? ": " + error->message() : "");
}

void JobQueue::EndInterrupted() {
  for (size_t i = 0; i < queued_.size(); ++i) {
    if (const absl::Status cause = Interruption(*queued_[i]); !cause.ok()) {
      End(*queued_[i], ToJobError(cause), /*behind=*/i + 1);
      queued_[i].reset();
    }
  }
  std::erase(queued_, nullptr);
}

void JobQueue::Work() {
  while (Task* task = BeginNext()) {
    const std::optional<v1::Job::Error> error =
        RunJob(task->id, *task->prepared, compiler_, registry_, [&] {
          const absl::MutexLock lock(&mutex_);
          return Interruption(*task);
        });
    const absl::MutexLock lock(&mutex_);
    End(*task, error, /*behind=*/0);
    running_.reset();
    EndInterrupted();
  }
}

JobQueue::Task* JobQueue::BeginNext() {
  const auto has_news = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return abandoned_ || !queued_.empty();
  };
  const absl::MutexLock lock(&mutex_, absl::Condition(&has_news));
  if (abandoned_) return nullptr;
  running_ = std::move(queued_.front());
  queued_.pop_front();
  registry_.Update(running_->id, [](v1::Job& job) {
    job.set_state(v1::Job::RUNNING);
    SetTime(*job.mutable_start_time(), absl::Now());
  });
  return running_.get();
}

}  // namespace stencild::server
