// Serves the winners of tuning, and shares them with the upstreams.
//
// A winner may be recorded upstream long after a node has cached the program. So a node asks again
// from time to time. It does so in the background, because a cache hit must not wait for the
// network.

#ifndef STENCILD_SERVER_TUNING_TUNINGS_H_
#define STENCILD_SERVER_TUNING_TUNINGS_H_

#include <deque>
#include <functional>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "rpc/winners.h"
#include "server/tuning/records.h"

namespace stencild::server {

// Both are empty if the daemon has no upstream. They must be thread-safe, and return within
// seconds.
struct UpstreamTuning {
  std::function<absl::StatusOr<v1::TuningRecord>(const v1::GetTuningRequest&)> get;
  std::function<absl::StatusOr<v1::RecordTuningResponse>(const v1::RecordTuningRequest&)> record;
};

// Thread-safe. Each `key` is that of an artifact with the default schedule.
class Tunings {
 public:
  Tunings(cache::Cache& cache, UpstreamTuning upstream);
  ~Tunings();

  // Returns the known winners. It waits for the upstream only if the artifact is not in the cache
  // either. A record that cannot be read is logged, and has no winners.
  v1::TuningRecord Find(const std::string& key);

  absl::StatusOr<v1::RecordTuningResponse> Record(const v1::RecordTuningRequest& request);

  bool IsCached(const std::string& key) { return cache_.Find(key).has_value(); }
  TuningRecords& records() { return records_; }

 private:
  // Returns whether it is time to ask the upstream for `key`, and notes that this has been done.
  bool ClaimRefresh(const std::string& key);
  void Refresh(const std::string& key);
  // The main loop of `refresher_`.
  void RefreshQueued();
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return is_closing_ || !queued_.empty();
  }

  cache::Cache& cache_;
  TuningRecords records_;
  const UpstreamTuning upstream_;

  absl::Mutex mutex_;
  // The keys that have been asked for since `period_start_`.
  absl::flat_hash_set<std::string> asked_ ABSL_GUARDED_BY(mutex_);
  absl::Time period_start_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time last_failure_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::deque<std::string> queued_ ABSL_GUARDED_BY(mutex_);
  bool is_closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread refresher_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TUNING_TUNINGS_H_
