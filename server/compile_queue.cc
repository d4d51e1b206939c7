#include "server/compile_queue.h"

#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/gate.h"
#include "server/log.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kCancellationCheckInterval = absl::Milliseconds(100);

}  // namespace

struct CompileQueue::Task {
  Order order;
  // Both are guarded by the queue's mutex.
  int waiters = 0;
  bool begun = false;
  // Written before `done` is notified, and read after.
  absl::StatusOr<std::string> digest;
  absl::Notification done;
};

CompileQueue::CompileQueue(cache::Cache& cache, QueueOptions options)
    : cache_(cache), options_(std::move(options)) {
  KeepReady(nullptr);
  for (int i = 0; i < options_.workers; ++i) threads_.emplace_back([this] { Work(); });
}

CompileQueue::~CompileQueue() { Abandon(); }

absl::StatusOr<Delivery> CompileQueue::Obtain(Order order, absl::FunctionRef<bool()> cancelled) {
  if (std::optional<std::string> digest = cache_.Find(order.key)) {
    Count(&QueueCounts::hits);
    return Delivery{*std::move(digest), true};
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Task> task, Join(std::move(order)));
  while (!task->done.WaitForNotificationWithTimeout(kCancellationCheckInterval)) {
    if (cancelled()) {
      Leave(task);
      return absl::CancelledError("the client has gone");
    }
  }
  if (!task->digest.ok()) return task->digest.status();
  return Delivery{*task->digest, false};
}

void CompileQueue::Abandon() {
  const absl::MutexLock lock(&mutex_);
  if (!abandoned_.HasBeenNotified()) abandoned_.Notify();
  work_arrived_.SignalAll();
}

QueueCounts CompileQueue::counts() const {
  const absl::MutexLock lock(&mutex_);
  QueueCounts counts = counts_;
  counts.queued = std::ssize(queued_);
  counts.running = std::ssize(tasks_) - counts.queued;
  return counts;
}

void CompileQueue::Count(int64_t QueueCounts::* counter) {
  const absl::MutexLock lock(&mutex_);
  ++(counts_.*counter);
}

absl::StatusOr<std::shared_ptr<CompileQueue::Task>> CompileQueue::Join(Order order) {
  const absl::MutexLock lock(&mutex_);
  if (abandoned_.HasBeenNotified()) return Stopping();
  auto found = tasks_.find(order.key);
  if (found == tasks_.end()) {
    const int64_t bytes = queued_bytes_ + std::ssize(order.request);
    if (std::ssize(queued_) >= options_.max_queued ||
        (!queued_.empty() && bytes > options_.max_queued_bytes)) {
      ++counts_.rejections;
      return absl::ResourceExhaustedError(
          absl::StrCat("the queue is full with ", queued_.size(), " compilations: try again"));
    }
    const auto task = std::make_shared<Task>();
    task->order = std::move(order);
    found = tasks_.emplace(task->order.key, task).first;
    queued_.push_back(task);
    queued_bytes_ = bytes;
    work_arrived_.Signal();
  }
  ++counts_.misses;
  ++found->second->waiters;
  return found->second;
}

void CompileQueue::Leave(const std::shared_ptr<Task>& task) {
  const absl::MutexLock lock(&mutex_);
  if (--task->waiters > 0 || task->begun) return;
  Dequeue(task);
  tasks_.erase(task->order.key);
}

void CompileQueue::Dequeue(const std::shared_ptr<Task>& task) {
  queued_bytes_ -= std::ssize(task->order.request);
  std::erase(queued_, task);
}

void CompileQueue::Work() {
  while (const std::shared_ptr<Task> task = NextTask()) {
    task->digest = Produce(task->order);
    const absl::MutexLock lock(&mutex_);
    tasks_.erase(task->order.key);
    task->done.Notify();
  }
}

std::shared_ptr<CompileQueue::Task> CompileQueue::NextTask() {
  const absl::MutexLock lock(&mutex_);
  while (queued_.empty()) {
    if (abandoned_.HasBeenNotified()) return nullptr;
    work_arrived_.Wait(&mutex_);
  }
  std::shared_ptr<Task> task = queued_.front();
  Dequeue(task);
  task->begun = true;
  return task;
}

absl::StatusOr<std::string> CompileQueue::Produce(Order& order) {
  if (abandoned_.HasBeenNotified()) return Stopping();
  // An equal task may have ended between this one's miss and its joining the queue.
  if (std::optional<std::string> digest = cache_.Find(order.key)) return *std::move(digest);

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<Worker> worker, TakeWorker());
  Count(&QueueCounts::compilations);
  absl::StatusOr<std::string> artifact = worker->Ask(std::move(order.request), abandoned_);
  KeepReady(std::move(worker));
  if (!artifact.ok()) {
    Count(&QueueCounts::failed_compilations);
    Log(Severity::kWarning, "cannot compile ", order.label, ": ", artifact.status().message());
    return artifact.status();
  }
  Log(Severity::kInfo, "compiled ", order.label, " in ",
      absl::ToInt64Milliseconds(absl::Now() - start), " ms, key ", order.key);
  return cache_.Put(order.key, *std::move(artifact), order.label);
}

absl::StatusOr<std::unique_ptr<Worker>> CompileQueue::TakeWorker() {
  {
    const absl::MutexLock lock(&mutex_);
    while (!idle_workers_.empty()) {
      // The one that was used last is the warmest.
      std::unique_ptr<Worker> worker = std::move(idle_workers_.back());
      idle_workers_.pop_back();
      if (worker->IsAlive()) return worker;
    }
  }
  absl::StatusOr<std::unique_ptr<Worker>> worker = Worker::Start(options_.worker);
  if (!worker.ok()) return Annotate(worker.status(), "cannot start a worker");
  return worker;
}

void CompileQueue::KeepReady(std::unique_ptr<Worker> worker) {
  if (abandoned_.HasBeenNotified()) return;
  if (worker == nullptr || !worker->IsAlive()) {
    absl::StatusOr<std::unique_ptr<Worker>> other = TakeWorker();
    if (!other.ok()) return Log(Severity::kWarning, other.status().message());
    worker = *std::move(other);
  }
  const absl::MutexLock lock(&mutex_);
  idle_workers_.push_back(std::move(worker));
}

}  // namespace stencild::server
