#include "server/jobs/job_queue.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/jobs/job_error.h"
#include "server/jobs/message_parts.h"
#include "server/log.h"

namespace stencild::server {
namespace {

// Of the programs that wait. A single job is let in whatever its size.
constexpr int64_t kMaxQueuedBytes = int64_t{512} << 20;

int64_t BytesOf(const JobPlan& plan) {
  auto bytes = static_cast<int64_t>(plan.run.ByteSizeLong());
  for (const Order& order : plan.orders) bytes += std::ssize(order.request);
  return bytes;
}

v1::Job::State FinalState(const std::optional<v1::Job::Error>& error) {
  if (!error) return v1::Job::SUCCEEDED;
  const auto code = static_cast<absl::StatusCode>(error->code());
  if (code == absl::StatusCode::kCancelled) return v1::Job::CANCELLED;
  return code == absl::StatusCode::kUnavailable ? v1::Job::INTERRUPTED : v1::Job::FAILED;
}

}  // namespace

struct JobQueue::Task {
  const Gate::Ticket ticket;
  const std::string id;
  const int64_t bytes;
  const absl::Time deadline;
  // Absent once the job has ended.
  std::optional<JobPlan> plan;
  // Guarded by the queue's mutex.
  bool cancelled = false;
};

JobQueue::JobQueue(Compiler compiler, JobBook& book, Gate& gate, int capacity)
    : compiler_(compiler), book_(book), gate_(gate), capacity_(capacity), thread_([this] {
        Work();
      }) {}

JobQueue::~JobQueue() { Abandon(); }

absl::StatusOr<v1::Job> JobQueue::Submit(wire::JobRecord record, JobPlan plan) {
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
  *record.mutable_job() = plan.job;
  v1::Job job = book_.Add(std::move(record));
  const absl::Time deadline = absl::Now() + plan.timeout;
  queued_.emplace_back(new Task{Gate::Ticket(gate_), job.id(), bytes, deadline, std::move(plan)});
  return job;
}

void JobQueue::Cancel(const std::string& id) {
  const absl::MutexLock lock(&mutex_);
  if (running_ != nullptr && running_->id == id) running_->cancelled = true;
  for (const auto& task : queued_) {
    if (task->id == id) task->cancelled = true;
  }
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
  if (task.cancelled) return absl::CancelledError("the job was cancelled");
  if (abandoned_) return Stopping();
  if (absl::Now() < task.deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the job exceeded its timeout");
}

void JobQueue::End(Task& task, const std::optional<v1::Job::Error>& error) {
  task.plan.reset();
  book_.Update(task.id, [&](v1::Job& job) {
    job.set_state(FinalState(error));
    if (error) *job.mutable_error() = *error;
    SetTime(*job.mutable_end_time(), absl::Now());
  });
  Log(Severity::kInfo, task.id, " ", v1::Job::State_Name(FinalState(error)),
      error ? ": " + error->message() : "");
}

void JobQueue::EndInterrupted() {
  for (std::unique_ptr<Task>& task : queued_) {
    if (const absl::Status cause = Interruption(*task); !cause.ok()) {
      End(*task, ToJobError(cause));
      task.reset();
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
    End(*task, error);
    running_.reset();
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
