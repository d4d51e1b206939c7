#include "server/compile/compile_queue.h"

#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/drain_gate.h"
#include "server/log.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kCancellationCheckInterval = absl::Milliseconds(100);

std::pair<std::string, bool> TaskKey(const CompileTask& order) {
  return {order.key, order.cached_only};
}

absl::Status Missing(const CompileTask& order, absl::string_view more = "") {
  return absl::NotFoundError(
      absl::StrCat(order.label, " is not in the cache, and strict mode compiles nothing", more));
}

}  // namespace

struct CompileQueue::Task {
  CompileTask order;
  // Both are guarded by the queue's mutex.
  int waiters = 0;
  bool begun = false;
  // Ends the fetch or the compilation.
  std::stop_source stop;
  // Written before `done` is notified, and read after.
  absl::StatusOr<Delivery> delivery;
  absl::Notification done;
};

CompileQueue::CompileQueue(cache::Cache& cache, QueueOptions options)
    : cache_(cache), options_(std::move(options)) {
  KeepReady(nullptr);
  for (int i = 0; i < options_.workers; ++i) threads_.emplace_back([this] { Work(); });
}

CompileQueue::~CompileQueue() { Abandon(); }

std::optional<std::string> CompileQueue::Find(absl::string_view key) {
  std::optional<std::string> digest = cache_.Find(key);
  if (digest) Count(&QueueCounts::hits);
  return digest;
}

absl::StatusOr<Delivery> CompileQueue::Obtain(CompileTask order,
                                              absl::FunctionRef<bool()> cancelled) {
  if (std::optional<std::string> digest = Find(order.key))
    return Delivery{*std::move(digest), true};
  if (order.cached_only && !options_.upstream) {
    Count(&QueueCounts::misses);
    return Missing(order);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Task> task, Join(std::move(order)));
  const absl::Cleanup leave = [&] { Leave(task); };
  while (!task->done.WaitForNotificationWithTimeout(kCancellationCheckInterval)) {
    if (cancelled()) return absl::CancelledError("the client has gone");
  }
  return task->delivery;
}

void CompileQueue::Abandon() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [key, task] : tasks_) task->stop.request_stop();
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

absl::StatusOr<std::shared_ptr<CompileQueue::Task>> CompileQueue::Join(CompileTask order) {
  const absl::MutexLock lock(&mutex_);
  if (abandoned_.HasBeenNotified()) return Stopping();
  if (waiters_ >= options_.max_waiters) {
    ++counts_.rejections;
    return absl::ResourceExhaustedError(
        absl::StrCat(waiters_, " requests wait for compilations: try again"));
  }
  auto found = tasks_.find(TaskKey(order));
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
    found = tasks_.emplace(TaskKey(task->order), task).first;
    queued_.push_back(task);
    queued_bytes_ = bytes;
    work_arrived_.Signal();
  }
  ++counts_.misses;
  ++waiters_;
  const std::shared_ptr<Task> task = found->second;
  ++task->waiters;
  MakeWayForQueued();
  return task;
}

void CompileQueue::Leave(const std::shared_ptr<Task>& task) {
  const absl::MutexLock lock(&mutex_);
  --waiters_;
  if (--task->waiters > 0) return;
  if (task->begun) return MakeWayForQueued();
  Dequeue(task);
  tasks_.erase(TaskKey(task->order));
}

void CompileQueue::MakeWayForQueued() {
  for (auto next = tasks_.begin(); next != tasks_.end() && tasks_.size() > options_.workers;) {
    const auto current = next++;
    Task& task = *current->second;
    if (task.waiters > 0) continue;
    task.stop.request_stop();
    // A client that asks for it again then starts a new task.
    tasks_.erase(current);
  }
}

void CompileQueue::Dequeue(const std::shared_ptr<Task>& task) {
  queued_bytes_ -= std::ssize(task->order.request);
  std::erase(queued_, task);
}

void CompileQueue::Work() {
  while (const std::shared_ptr<Task> task = NextTask()) {
    task->delivery = Produce(task->order, task->stop.get_token());
    const absl::MutexLock lock(&mutex_);
    const auto found = tasks_.find(TaskKey(task->order));
    if (found != tasks_.end() && found->second == task) tasks_.erase(found);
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

absl::StatusOr<Delivery> CompileQueue::Produce(CompileTask& order, const std::stop_token& stop) {
  if (abandoned_.HasBeenNotified()) return Stopping();
  // An equal task may have ended between this one's miss and its joining the queue.
  if (std::optional<std::string> digest = cache_.Find(order.key)) {
    return Delivery{*std::move(digest), true};
  }
  std::string notice;
  if (options_.upstream) {
    absl::StatusOr<Fetched> fetched = options_.upstream(order, stop);
    if (fetched.ok()) {
      Count(&QueueCounts::upstream_fetches);
      return Delivery{cache_.Put(order.key, std::move(fetched->artifact), order.label),
                      fetched->cache_hit};
    }
    if (stop.stop_requested()) return Stopping();
    const absl::string_view cause = fetched.status().message();
    if (order.cached_only && absl::IsNotFound(fetched.status())) return Missing(order);
    Count(&QueueCounts::upstream_failures);
    if (order.cached_only) return Missing(order, absl::StrCat("; no upstream could tell: ", cause));
    Log(Severity::kWarning, {"upstream_failed", {{"key", order.key}}}, "compiling ", order.label,
        " here: ", cause);
    notice = absl::StrCat("this node compiles for itself: ", cause);
  }
  ASSIGN_OR_RETURN(std::string digest, Compile(order, stop));
  return Delivery{std::move(digest), false, std::move(notice)};
}

absl::StatusOr<std::string> CompileQueue::Compile(CompileTask& order, const std::stop_token& stop) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<Worker> worker, TakeWorker());
  Count(&QueueCounts::compilations);
  absl::StatusOr<std::string> artifact = worker->Ask(std::move(order.request), stop);
  KeepReady(std::move(worker));
  if (!artifact.ok() && stop.stop_requested() && !abandoned_.HasBeenNotified()) {
    Log(Severity::kInfo, {"compilation_dropped", {{"key", order.key}}}, "stopped compiling ",
        order.label, ", since its clients have gone and others are waiting");
    return artifact.status();
  }
  if (!artifact.ok()) {
    Count(&QueueCounts::failed_compilations);
    Log(Severity::kWarning, {"compilation_failed", {{"key", order.key}}}, "cannot compile ",
        order.label, ": ", artifact.status().message());
    return artifact.status();
  }
  const absl::Duration taken = absl::Now() - start;
  options_.observe(taken);
  const int64_t milliseconds = absl::ToInt64Milliseconds(taken);
  Log(Severity::kInfo,
      {"compiled", {{"key", order.key}, {"label", order.label}, {"milliseconds", milliseconds}}},
      "compiled ", order.label, " in ", milliseconds, " ms, key ", order.key);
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
    if (!other.ok()) return Log(Severity::kWarning, {"worker_fault"}, other.status().message());
    worker = *std::move(other);
  }
  const absl::MutexLock lock(&mutex_);
  idle_workers_.push_back(std::move(worker));
}

}  // namespace stencild::server
