// The records of current and past jobs, which clients query and watch.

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

// Keeps all records in memory, and writes a job's record to disk whenever the job's state changes.
// When the records of ended jobs exceed the capacity, the registry drops the oldest records of the
// owner who uses the most bytes. Thread-safe.
class JobRegistry {
 public:
  // Loads the records in `folder`. Jobs that an earlier daemon left unfinished become INTERRUPTED.
  // `capacity` is in bytes.
  static absl::StatusOr<std::unique_ptr<JobRegistry>> Open(const std::string& folder,
                                                           int64_t capacity);

  // Returns the job that an earlier request with this id created, if any. Fails with ALREADY_EXISTS
  // if that request had a different digest.
  absl::StatusOr<std::optional<v1::Job>> FindRequest(Owner owner, const std::string& request_id,
                                                     const std::string& request_digest) const;

  // Adds a job in the state QUEUED, and returns it with its new id.
  v1::Job Add(wire::JobRecord record);

  // Applies `change` to the job, and wakes its watchers. `change` may append series values and
  // snapshots, but must not alter existing ones. Requires: the job has not ended.
  void Update(const std::string& id, absl::FunctionRef<void(v1::Job&)> change);

  absl::StatusOr<v1::Job> Get(Owner owner, const std::string& id) const;
  // Summary() and List() omit series values and snapshots. An administrator may also see other
  // owners' jobs, with the series omitted entirely. List() does not check the role for
  // `all_owners`, so its caller must.
  absl::StatusOr<v1::Job> Summary(const Principal& caller, const std::string& id) const;
  absl::StatusOr<v1::ListJobsResponse> List(const Principal& caller, bool all_owners,
                                            const std::string& page_token, int page_size) const;

  // Implements the WatchJob RPC: calls `send` with each update until the job ends. Returns early
  // soon after `send` returns false or `cancelled` returns true.
  absl::Status Watch(Owner owner, const std::string& id,
                     absl::FunctionRef<bool(const v1::Job&)> send,
                     absl::FunctionRef<bool()> cancelled) const;

 private:
  // All members except `number` are guarded by the registry's mutex. A watcher may keep an entry
  // alive after the registry has dropped it.
  struct Entry {
    int64_t number = 0;
    wire::JobRecord record;
    int64_t changes = 0;
    // The size that counts against the capacity. It is zero until the job has ended.
    int64_t bytes = 0;
  };

  JobRegistry(const std::string& folder, int64_t capacity);

  absl::StatusOr<std::shared_ptr<Entry>> Find(Owner owner, const std::string& id,
                                              bool all_owners = false) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<Entry> Insert(int64_t number, wire::JobRecord record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Counts the record of an ended job against the capacity.
  void Charge(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Drops records until the rest fit the capacity. The job with the number `spared` is kept,
  // because its client is about to ask for it.
  void ForgetExcess(int64_t spared) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t capacity_;

  mutable absl::Mutex mutex_;
  cache::JobRecords records_ ABSL_GUARDED_BY(mutex_);
  // Newest first. A job's number is its time of submission in microseconds, or the next free
  // number.
  std::map<int64_t, std::shared_ptr<Entry>, std::greater<>> by_number_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::shared_ptr<Entry>> by_id_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<Owner, std::string>, std::shared_ptr<Entry>> by_request_
      ABSL_GUARDED_BY(mutex_);
  std::map<Owner, int64_t> bytes_by_owner_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_JOB_REGISTRY_H_
