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

std::pair<std::string, bool> TaskKey(const CompileTask& task) {
  return {task.key, task.cached_only};
}

}  // namespace

// A task, with the state that its waiters and the queue's threads share.
struct CompileQueue::Entry {
  CompileTask task;
  // These two are guarded by the queue's mutex.
  int waiters = 0;
  bool begun = false;
  // Cancels the upstream fetch or the compilation.
  std::stop_source stop;
  // Written before `done` is notified, and read after.
  absl::StatusOr<CompileResult> result;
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

absl::StatusOr<CompileResult> CompileQueue::Obtain(CompileTask task,
                                                   absl::FunctionRef<bool()> cancelled) {
  if (std::optional<std::string> digest = Find(task.key))
    return CompileResult{*std::move(digest), true};
  if (task.cached_only && !options_.upstream) {
    Count(&QueueCounts::misses);
    return NotCachedError(task);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Entry> entry, Join(std::move(task)));
  const absl::Cleanup leave = [&] { Leave(entry); };
  while (!entry->done.WaitForNotificationWithTimeout(kCancellationCheckInterval)) {
    if (cancelled()) return absl::CancelledError("the client has gone");
  }
  return entry->result;
}

void CompileQueue::Abandon() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [key, entry] : entries_) entry->stop.request_stop();
  if (!abandoned_.HasBeenNotified()) abandoned_.Notify();
  work_arrived_.SignalAll();
}

QueueCounts CompileQueue::counts() const {
  const absl::MutexLock lock(&mutex_);
  QueueCounts counts = counts_;
  counts.queued = std::ssize(queued_);
  counts.running = std::ssize(entries_) - counts.queued;
  return counts;
}

void CompileQueue::Count(int64_t QueueCounts::* counter) {
  const absl::MutexLock lock(&mutex_);
  ++(counts_.*counter);
}

absl::StatusOr<std::shared_ptr<CompileQueue::Entry>> CompileQueue::Join(CompileTask task) {
  const absl::MutexLock lock(&mutex_);
  if (abandoned_.HasBeenNotified()) return Stopping();
  if (waiters_ >= options_.max_waiters) {
    ++counts_.rejections;
    return absl::ResourceExhaustedError(
        absl::StrCat(waiters_, " requests wait for compilations: try again"));
  }
  auto found = entries_.find(TaskKey(task));
  if (found == entries_.end()) {
    const int64_t bytes = queued_bytes_ + std::ssize(task.request);
    if (std::ssize(queued_) >= options_.max_queued ||
        (!queued_.empty() && bytes > options_.max_queued_bytes)) {
      ++counts_.rejections;
      return absl::ResourceExhaustedError(
          absl::StrCat("the queue is full with ", queued_.size(), " compilations: try again"));
    }
    const auto entry = std::make_shared<Entry>();
    entry->task = std::move(task);
    found = entries_.emplace(TaskKey(entry->task), entry).first;
    queued_.push_back(entry);
    queued_bytes_ = bytes;
    work_arrived_.Signal();
  }
  ++counts_.misses;
  ++waiters_;
  std::shared_ptr<Entry> entry = found->second;
  ++entry->waiters;
  PreemptUnwantedTasks();
  return entry;
}

void CompileQueue::Leave(const std::shared_ptr<Entry>& entry) {
  const absl::MutexLock lock(&mutex_);
  --waiters_;
  if (--entry->waiters > 0) return;
  if (entry->begun) return PreemptUnwantedTasks();
  Dequeue(entry);
  entries_.erase(TaskKey(entry->task));
}

void CompileQueue::PreemptUnwantedTasks() {
  for (auto next = entries_.begin();
       next != entries_.end() && entries_.size() > options_.workers;) {
    const auto current = next++;
    Entry& entry = *current->second;
    if (entry.waiters > 0) continue;
    entry.stop.request_stop();
    // If a client asks for this key again, it starts a new task.
    entries_.erase(current);
  }
}

void CompileQueue::Dequeue(const std::shared_ptr<Entry>& entry) {
  queued_bytes_ -= std::ssize(entry->task.request);
  std::erase(queued_, entry);
}

void CompileQueue::Work() {
  while (const std::shared_ptr<Entry> entry = NextEntry()) {
    entry->result = Produce(entry->task, entry->stop.get_token());
    const absl::MutexLock lock(&mutex_);
    const auto found = entries_.find(TaskKey(entry->task));
    if (found != entries_.end() && found->second == entry) entries_.erase(found);
    entry->done.Notify();
  }
}

std::shared_ptr<CompileQueue::Entry> CompileQueue::NextEntry() {
  const absl::MutexLock lock(&mutex_);
  while (queued_.empty()) {
    if (abandoned_.HasBeenNotified()) return nullptr;
    work_arrived_.Wait(&mutex_);
  }
  std::shared_ptr<Entry> entry = queued_.front();
  Dequeue(entry);
  entry->begun = true;
  return entry;
}

absl::StatusOr<CompileResult> CompileQueue::Produce(CompileTask& task,
                                                    const std::stop_token& stop) {
  if (abandoned_.HasBeenNotified()) return Stopping();
  // A task with the same key may have finished between this one's cache miss and its being queued.
  if (std::optional<std::string> digest = cache_.Find(task.key)) {
    return CompileResult{*std::move(digest), true};
  }
  std::string notice;
  if (options_.upstream) {
    absl::StatusOr<UpstreamArtifact> fetched = options_.upstream(task, stop);
    if (fetched.ok()) {
      Count(&QueueCounts::upstream_fetches);
      return CompileResult{cache_.Put(task.key, std::move(fetched->artifact), task.label),
                           fetched->cache_hit};
    }
    if (stop.stop_requested()) return Stopping();
    const absl::string_view cause = fetched.status().message();
    if (task.cached_only && absl::IsNotFound(fetched.status())) return NotCachedError(task, cause);
    Count(&QueueCounts::upstream_failures);
    if (task.cached_only)
      return NotCachedError(task, absl::StrCat("no upstream could tell: ", cause));
    Log(Severity::kWarning, {"upstream_failed", {{"key", task.key}}}, "compiling ", task.label,
        " here: ", cause);
    notice = absl::StrCat("this node compiles for itself: ", cause);
  }
  options_.explain_miss(task);
  ASSIGN_OR_RETURN(std::string digest, Compile(task, stop));
  return CompileResult{std::move(digest), false, std::move(notice)};
}

absl::Status CompileQueue::NotCachedError(const CompileTask& task,
                                          absl::string_view upstreams_reply) const {
  std::string message = task.label + " is not in the cache, and strict mode compiles nothing";
  if (const std::string reason = options_.explain_miss(task); !reason.empty()) {
    absl::StrAppend(&message, "\n  ", reason);
  }
  if (!upstreams_reply.empty()) absl::StrAppend(&message, "\n  ", upstreams_reply);
  return absl::NotFoundError(message);
}

absl::StatusOr<std::string> CompileQueue::Compile(CompileTask& task, const std::stop_token& stop) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<Worker> worker, TakeWorker());
  Count(&QueueCounts::compilations);
  absl::StatusOr<std::string> artifact = worker->Ask(std::move(task.request), stop);
  KeepReady(std::move(worker));
  if (!artifact.ok() && stop.stop_requested() && !abandoned_.HasBeenNotified()) {
    Log(Severity::kInfo, {"compilation_dropped", {{"key", task.key}}}, "stopped compiling ",
        task.label, ", since its clients have gone and others are waiting");
    return artifact.status();
  }
  if (!artifact.ok()) {
    Count(&QueueCounts::failed_compilations);
    Log(Severity::kWarning, {"compilation_failed", {{"key", task.key}}}, "cannot compile ",
        task.label, ": ", artifact.status().message());
    return artifact.status();
  }
  const absl::Duration taken = absl::Now() - start;
  options_.observe(taken);
  const int64_t milliseconds = absl::ToInt64Milliseconds(taken);
  Log(Severity::kInfo,
      {"compiled", {{"key", task.key}, {"label", task.label}, {"milliseconds", milliseconds}}},
      "compiled ", task.label, " in ", milliseconds, " ms, key ", task.key);
  return cache_.Put(task.key, *std::move(artifact), task.label);
}

absl::StatusOr<std::unique_ptr<Worker>> CompileQueue::TakeWorker() {
  {
    const absl::MutexLock lock(&mutex_);
    while (!idle_workers_.empty()) {
      // Prefer the most recently used worker, whose caches are the warmest.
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
