// From a request to the digest of its artifact: out of the cache, from an upstream, or by way of a
// worker.

#ifndef STENCILD_SERVER_COMPILE_COMPILE_QUEUE_H_
#define STENCILD_SERVER_COMPILE_COMPILE_QUEUE_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "cache/cache.h"
#include "server/process/worker.h"

namespace stencild::server {

struct CompileTask {
  std::string key;
  // For the log and the cache's list.
  std::string label;
  // What a worker or an upstream is sent. It has `key` as the one that it expects.
  std::string request;
  // Fail with NOT_FOUND rather than compile.
  bool cached_only = false;
};

struct Delivery {
  std::string digest;
  bool cache_hit = false;
  // If not empty, why it was compiled here and not by an upstream.
  std::string notice;
};

struct Fetched {
  std::string artifact;
  // In the upstream's cache.
  bool cache_hit = false;
};

struct QueueOptions {
  WorkerOptions worker;
  int workers = 1;
  // What may wait for a worker. A single request is let in whatever its size.
  int max_queued = 256;
  int64_t max_queued_bytes = int64_t{512} << 20;
  // Each holds one of gRPC's threads, and hits and health checks must still find some.
  int max_waiters = 1500;
  // If present, this is asked before a worker is. It must be thread-safe.
  std::function<absl::StatusOr<Fetched>(const CompileTask&, const std::stop_token&)> upstream;
  // Is told how long each successful compilation took. Likewise.
  std::function<void(absl::Duration)> observe = [](absl::Duration) {};
};

// stencild/v1/service.proto says what each number counts.
struct QueueCounts {
  int64_t compilations = 0;
  int64_t failed_compilations = 0;
  int64_t hits = 0;
  int64_t misses = 0;
  int64_t rejections = 0;
  int64_t queued = 0;
  int64_t running = 0;
  int64_t upstream_fetches = 0;
  int64_t upstream_failures = 0;
};

// Orders with equal keys share one compilation. Thread-safe.
class CompileQueue {
 public:
  // Starts one worker now, so that the first order does not wait for it, and the others on demand.
  // The calling thread and `cache` must outlive the queue.
  CompileQueue(cache::Cache& cache, QueueOptions options);
  ~CompileQueue();

  // The digest, if the cache has it. That counts as a hit.
  std::optional<std::string> Find(absl::string_view key);

  // Waits for the result. Fails at once with RESOURCE_EXHAUSTED if the queue is full, and with
  // CANCELLED soon after `cancelled` returns true. A compilation that nobody waits for any longer
  // is dropped. One that has begun goes on only while no other needs its worker.
  absl::StatusOr<Delivery> Obtain(CompileTask order, absl::FunctionRef<bool()> cancelled);

  // Fails all that is queued, running or still to come with UNAVAILABLE.
  void Abandon();

  QueueCounts counts() const;

 private:
  struct Task;

  void Count(int64_t QueueCounts::* counter);
  absl::StatusOr<std::shared_ptr<Task>> Join(CompileTask order);
  void Leave(const std::shared_ptr<Task>& task);
  // Stops running tasks that nobody waits for, until each queued one has a worker.
  void MakeWayForQueued() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Dequeue(const std::shared_ptr<Task>& task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // What each of `threads_` does.
  void Work();
  // Null once the queue is abandoned and empty.
  std::shared_ptr<Task> NextTask();
  absl::StatusOr<Delivery> Produce(CompileTask& order, const std::stop_token& stop);
  absl::StatusOr<std::string> Compile(CompileTask& order, const std::stop_token& stop);

  absl::StatusOr<std::unique_ptr<Worker>> TakeWorker();
  // Keeps `worker` for the next task, or a new one if it is null or dead.
  void KeepReady(std::unique_ptr<Worker> worker);

  cache::Cache& cache_;
  const QueueOptions options_;
  absl::Notification abandoned_;

  mutable absl::Mutex mutex_;
  absl::CondVar work_arrived_;
  // By key and `cached_only`: all tasks that are queued or running.
  absl::flat_hash_map<std::pair<std::string, bool>, std::shared_ptr<Task>> tasks_
      ABSL_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<Task>> queued_ ABSL_GUARDED_BY(mutex_);
  int64_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int waiters_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<std::unique_ptr<Worker>> idle_workers_ ABSL_GUARDED_BY(mutex_);
  QueueCounts counts_ ABSL_GUARDED_BY(mutex_);

  // Last, so that they are joined before anything else goes.
  std::vector<std::jthread> threads_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_COMPILE_QUEUE_H_
