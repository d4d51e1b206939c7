// The compile queue turns a compile request into the digest of an artifact in the cache.
//
// An RPC's thread calls Obtain(), which returns at once on a cache hit. On a miss, the thread joins
// the queued or running task with the same key, or queues a new one, and waits. A fixed number of
// queue threads take tasks in FIFO order. Each asks the upstream daemons first, if there are any,
// and otherwise sends the request to a worker process. It then stores the artifact in the cache and
// wakes all waiters. The compiler runs in worker processes so that a crash, a hang or excessive
// memory use fails only one task.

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

// A verified compile request. compile_task.h creates and runs these.
struct CompileTask {
  // The cache key.
  std::string key;
  // A human-readable description, for the log and for listings of the cache.
  std::string label;
  // The serialised v1::CompileRequest for a worker or an upstream. Its expected_key equals `key`.
  std::string request;
  // If true, a miss fails with NOT_FOUND instead of compiling.
  bool cached_only = false;
};

struct CompileResult {
  std::string digest;
  bool cache_hit = false;
  // If not empty, explains why this daemon compiled the program although it has an upstream.
  std::string notice;
};

struct UpstreamArtifact {
  std::string artifact;
  // Whether the artifact was already in the upstream's cache.
  bool cache_hit = false;
};

struct QueueOptions {
  WorkerOptions worker;
  int workers = 1;
  // Limits on the tasks that wait for a worker. An empty queue accepts a request of any size.
  int max_queued = 256;
  int64_t max_queued_bytes = int64_t{512} << 20;
  // The limit on callers blocked in Obtain(). Each occupies a gRPC thread, and some threads must
  // stay free for cache hits and health checks.
  int max_waiters = 1500;
  // If set, the queue tries to fetch an artifact with this before compiling. It must be
  // thread-safe.
  std::function<absl::StatusOr<UpstreamArtifact>(const CompileTask&, const std::stop_token&)>
      upstream;
  // Called on a miss. It returns a clause that says why the task missed, or nothing. It must be
  // thread-safe.
  std::function<std::string(const CompileTask&)> explain_miss = [](const CompileTask&) {
    return "";
  };
  // Called with the duration of each successful compilation. It must be thread-safe.
  std::function<void(absl::Duration)> observe = [](absl::Duration) {};
};

// The Statistics message in stencild/v1/service.proto defines these counters.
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

// Tasks with equal keys share one compilation. Thread-safe.
class CompileQueue {
 public:
  // Starts one worker process now, so that the first task need not wait for it. The others start on
  // demand. `cache` must outlive the queue. So must the calling thread, because Linux kills a
  // worker when the thread that started it exits.
  CompileQueue(cache::Cache& cache, QueueOptions options);
  ~CompileQueue();

  // Returns the artifact's digest and counts a hit, if `key` is in the cache.
  std::optional<std::string> Find(absl::string_view key);

  // Blocks until the task's artifact is available, and returns its digest. Fails at once with
  // RESOURCE_EXHAUSTED if the queue is full, and with CANCELLED soon after `cancelled` returns
  // true. When its last waiter leaves, a queued task is dropped, and a running task continues only
  // until another task needs its worker.
  absl::StatusOr<CompileResult> Obtain(CompileTask task, absl::FunctionRef<bool()> cancelled);

  // Fails all queued, running and future compilations with UNAVAILABLE.
  void Abandon();

  QueueCounts counts() const;

 private:
  struct Entry;

  void Count(int64_t QueueCounts::* counter);
  // Adds the caller to the waiters of the task, and queues the task if it is new. Leave() removes
  // the caller again.
  absl::StatusOr<std::shared_ptr<Entry>> Join(CompileTask task);
  void Leave(const std::shared_ptr<Entry>& entry);
  // Stops running tasks that have no waiters, until there is a worker for every queued task.
  void PreemptUnwantedTasks() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Dequeue(const std::shared_ptr<Entry>& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The main loop of each thread in `threads_`.
  void Work();
  // Waits for a queued task and returns it. Returns null once the queue is abandoned and empty.
  std::shared_ptr<Entry> NextEntry();
  // Gets the artifact from the cache, from an upstream or from a worker, in that order.
  absl::StatusOr<CompileResult> Produce(CompileTask& task, const std::stop_token& stop);
  absl::Status NotCachedError(const CompileTask& task,
                              absl::string_view upstreams_reply = "") const;
  absl::StatusOr<std::string> Compile(CompileTask& task, const std::stop_token& stop);

  absl::StatusOr<std::unique_ptr<Worker>> TakeWorker();
  // Adds `worker` to the idle workers. If it is null or dead, another worker takes its place.
  void KeepReady(std::unique_ptr<Worker> worker);

  cache::Cache& cache_;
  const QueueOptions options_;
  absl::Notification abandoned_;

  mutable absl::Mutex mutex_;
  absl::CondVar work_arrived_;
  // All queued and running tasks, by key and `cached_only`.
  absl::flat_hash_map<std::pair<std::string, bool>, std::shared_ptr<Entry>> entries_
      ABSL_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<Entry>> queued_ ABSL_GUARDED_BY(mutex_);
  int64_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int waiters_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<std::unique_ptr<Worker>> idle_workers_ ABSL_GUARDED_BY(mutex_);
  QueueCounts counts_ ABSL_GUARDED_BY(mutex_);

  // Declared last, so that the threads are joined before the other members are destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_COMPILE_QUEUE_H_
