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

// Of the programs that wait. A single job is let in whatever its size.
constexpr int64_t kMaxQueuedBytes = int64_t{512} << 20;

int64_t BytesOf(const PreparedJob& plan) {
  auto bytes = static_cast<int64_t>(plan.run.ByteSizeLong());
  for (const CompileTask& order : plan.orders) bytes += std::ssize(order.request);
  return bytes;
}

v1::Job::State FinalState(const std::optional<v1::Job::Error>& error) {
  if (!error) return v1::Job::SUCCEEDED;
  const auto code = static_cast<absl::StatusCode>(error->code());
  if (code == absl::StatusCode::kCancelled) return v1::Job::CANCELLED;
  return code == absl::StatusCode::kUnavailable ? v1::Job::INTERRUPTED : v1::Job::FAILED;
}

using BufferIds = absl::flat_hash_set<std::string>;

BufferIds WrittenBy(const PreparedJob& plan) {
  BufferIds ids;
  for (const Lease& slot : plan.slots) {
    if (slot.use() == Use::kJobWrites) ids.insert(slot.buffer().id());
  }
  return ids;
}

// Fails if `plan` uses a buffer that the job `earlier` has left unfinished.
absl::Status CheckIndependent(const PreparedJob& plan, const std::string& earlier,
                              const BufferIds& unfinished) {
  for (const Lease& slot : plan.slots) {
    if (!unfinished.contains(slot.buffer().id())) continue;
    // That the buffer is lost is the graver news.
    RETURN_IF_ERROR(slot.Locate().status());
    return absl::AbortedError(absl::StrCat("the job was waiting for ", earlier, " to write ",
                                           slot.buffer().id(), ", and that did not succeed"));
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
  std::optional<PreparedJob> plan;
  // A cancellation, or the failure of an earlier job. Guarded by the queue's mutex.
  absl::Status doom;
};

JobQueue::JobQueue(Compiler compiler, JobRegistry& book, DrainGate& gate, int capacity)
    : compiler_(compiler), book_(book), gate_(gate), capacity_(capacity), thread_([this] {
        Work();
      }) {}

JobQueue::~JobQueue() { Abandon(); }

absl::StatusOr<v1::Job> JobQueue::Submit(wire::JobRecord record, PreparedJob plan) {
  const int64_t bytes = BytesOf(plan);
  const absl::MutexLock lock(&mutex_);
  if (abandoned_) return Stopping();
  int64_t all_bytes = bytes;
  for (const auto& task : queued_) all_bytes += task->bytes;
  // The first in the queue of an idle device is as good as running.
  const int64_t waiting = std::ssize(queued_) - (running_ == nullptr ? 1 : 0);
  if (waiting >= capacity_ || (!queued_.empty() && all_bytes > kMaxQueuedBytes)) {
    return absl::ResourceExhaustedError(absl::StrCat("the queue of ", plan.job.device_id(),
                                                     " is full with ", waiting,
                                                     " jobs: try again later"));
  }
  const Owner owner = record.owner();
  *record.mutable_job() = plan.job;
  v1::Job job = book_.Add(std::move(record));
  const absl::Time deadline = absl::Now() + plan.timeout;
  queued_.emplace_back(
      new Task{DrainGate::Ticket(gate_), job.id(), owner, bytes, deadline, std::move(plan)});
  return job;
}

void JobQueue::Cancel(const std::string& id, Owner caller) {
  const auto cancel = [&](Task& task) {
    if (task.id != id) return;
    task.doom.Update(absl::CancelledError(
        absl::StrCat("the job was cancelled", caller == task.owner ? "" : " by an administrator")));
  };
  const absl::MutexLock lock(&mutex_);
  if (running_ != nullptr) cancel(*running_);
  for (const auto& task : queued_) cancel(*task);
  EndInterrupted();
}

void JobQueue::Tend() {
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
  RETURN_IF_ERROR(task.doom);
  if (abandoned_) return Stopping();
  if (absl::Now() < task.deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the job exceeded its timeout");
}

void JobQueue::End(Task& task, const std::optional<v1::Job::Error>& error, size_t behind) {
  // Once the queue is abandoned, all are interrupted alike.
  if (error && !abandoned_) {
    const BufferIds unfinished = WrittenBy(*task.plan);
    for (size_t i = behind; i < queued_.size(); ++i) {
      queued_[i]->doom.Update(CheckIndependent(*queued_[i]->plan, task.id, unfinished));
    }
  }
  task.plan.reset();
  book_.Update(task.id, [&](v1::Job& job) {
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
        RunJob(task->id, *task->plan, compiler_, book_, [&] {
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
  book_.Update(running_->id, [](v1::Job& job) {
    job.set_state(v1::Job::RUNNING);
    SetTime(*job.mutable_start_time(), absl::Now());
  });
  return running_.get();
}

}  // namespace stencild::server
