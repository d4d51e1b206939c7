// What clients can learn of jobs, past and present.

#ifndef STENCILD_SERVER_JOBS_JOB_REGISTRY_H_
#define STENCILD_SERVER_JOBS_JOB_REGISTRY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "cache/job_records.h"
#include "server/access/principal.h"
#include "server/jobs/wire.pb.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

inline bool HasEnded(const v1::Job& job) {
  return job.state() != v1::Job::QUEUED && job.state() != v1::Job::RUNNING;
}

// All jobs are in memory, and a job is written to disk whenever its state changes. Beyond the
// capacity, the owner whose ended jobs take the most bytes loses the oldest of them. Thread-safe.
class JobRegistry {
 public:
  // Jobs that an earlier daemon left unfinished become INTERRUPTED.
  static absl::StatusOr<std::unique_ptr<JobRegistry>> Open(const std::string& folder,
                                                           int64_t capacity);

  // The job that an earlier request with this id has made. Fails if that had another digest.
  absl::StatusOr<std::optional<v1::Job>> FindRequest(Owner owner, const std::string& request_id,
                                                     const std::string& request_digest) const;

  // Returns the job, which is now QUEUED and has an id.
  v1::Job Add(wire::JobRecord record);

  // `change` may only add to the series' values and the snapshots. Requires: the job has not ended.
  void Update(const std::string& id, absl::FunctionRef<void(v1::Job&)> change);

  absl::StatusOr<v1::Job> Get(Owner owner, const std::string& id) const;
  // These two leave out the values and the snapshots. An administrator may also have the jobs of
  // others, which have no series at all. The caller of List() checks for that role.
  absl::StatusOr<v1::Job> Summary(const Principal& caller, const std::string& id) const;
  absl::StatusOr<v1::ListJobsResponse> List(const Principal& caller, bool all_owners,
                                            const std::string& page_token, int page_size) const;

  // Serves WatchJob. It returns soon after `send` has returned false, or `cancelled` true.
  absl::Status Watch(Owner owner, const std::string& id,
                     absl::FunctionRef<bool(const v1::Job&)> send,
                     absl::FunctionRef<bool()> cancelled) const;

 private:
  // All but `number` is guarded by the book's mutex. A watcher may keep one that has been
  // forgotten.
  struct Entry {
    int64_t number = 0;
    wire::JobRecord record;
    int64_t changes = 0;
    // What it counts against the capacity, which is nothing until it has ended.
    int64_t bytes = 0;
  };

  JobRegistry(const std::string& folder, int64_t capacity);

  absl::StatusOr<std::shared_ptr<Entry>> Find(Owner owner, const std::string& id,
                                              bool all_owners = false) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<Entry> Insert(int64_t number, wire::JobRecord record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Charge(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Never the job `spared`, whose client is about to ask for it.
  void ForgetExcess(int64_t spared) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t capacity_;

  mutable absl::Mutex mutex_;
  cache::JobRecords records_ ABSL_GUARDED_BY(mutex_);
  // From the newest. A number is the microsecond of the submission, or else the next that is free.
  std::map<int64_t, std::shared_ptr<Entry>, std::greater<>> by_number_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::shared_ptr<Entry>> by_id_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<Owner, std::string>, std::shared_ptr<Entry>> by_request_
      ABSL_GUARDED_BY(mutex_);
  std::map<Owner, int64_t> bytes_by_owner_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_REGISTRY_H_
