// A content-addressed cache on disk. It maps each key to the SHA-256 digest of a blob, and each
// digest to the blob. It knows nothing about stencils.
//
// Cache is the top of three layers. Database (database.h) wraps SQLite, and Store (store.h)
// implements the tables and least-recently-used eviction. Cache adds locking, checks each blob that
// it reads from disk against its digest, and recovers from faults. If the disk cannot be written,
// it serves what it has in read-only mode. If the database is damaged, it renames the file and
// starts an empty one. It also locks its folder, so only one process uses it at a time.

#ifndef STENCILD_CACHE_CACHE_H_
#define STENCILD_CACHE_CACHE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "base/os/file.h"
#include "cache/entry.h"
#include "cache/pinned_blobs.h"

namespace stencild::cache {

class Store;

struct CacheOptions {
  std::string folder;
  // The size limit of the database, in bytes.
  int64_t capacity = int64_t{1} << 30;
  // Called with each failure that the cache works around. It must not call the cache.
  std::function<void(const absl::Status&)> report = [](const absl::Status&) {};
};

// Everything in the cache can be recomputed, so disk failures never make Find(), Put() or Read()
// fail: a damaged entry is a miss, and a blob that cannot be written is not stored. Thread-safe.
//
// When Find() or Put() returns a digest, it pins the blob in memory for a minute. Read() then
// serves the blob even if it has been evicted or was never written. If pinned blobs exceed 512 MiB,
// the oldest are released early.
class Cache {
 public:
  // Opens the cache, and creates its folder if necessary. Fails with FAILED_PRECONDITION if another
  // Cache has the folder open, or if the database has a newer format.
  static absl::StatusOr<std::unique_ptr<Cache>> Open(CacheOptions options);
  ~Cache();

  // Returns the digest of the blob for `key`, if the blob is present and intact.
  std::optional<std::string> Find(absl::string_view key);

  // Stores `blob` under `key`, and returns its digest. `label` is a human-readable description.
  std::string Put(absl::string_view key, std::string blob, absl::string_view label);

  // Like Put(), but does not pin the blob, and fails if it cannot be written. Requires: `digest` is
  // the digest of `blob`.
  absl::Status Keep(absl::string_view key, absl::string_view digest, absl::string_view blob,
                    absl::string_view label);

  // Returns the blob with this digest, or null if there is none.
  SharedBlob Read(const std::string& digest);

  // Returns the first `limit` entries whose keys sort after `after_key`.
  absl::StatusOr<std::vector<Entry>> List(absl::string_view after_key, int limit);

  // Returns the `limit` most recently used entries whose labels start with `prefix`, or none if the
  // database cannot be read. It reads the label of every entry.
  std::vector<Entry> ListLabelled(absl::string_view prefix, int limit);

  // Removes all entries, and returns how many there were. Pinned blobs stay readable.
  absl::StatusOr<int64_t> Clear();

  // Removes the entries that were last used before `time`, and then evicts until at most `bytes`
  // remain. Returns the number of entries and bytes removed.
  absl::StatusOr<Usage> Trim(absl::Time time, int64_t bytes);

  // Reads every entry from disk, repairs damaged labels and sizes, and removes damaged blobs. Other
  // callers are blocked during SQLite's integrity check, but can proceed between blobs.
  absl::StatusOr<Verification> Verify();

  // Returns the error of the last attempt to open or write the database, or OK if it succeeded.
  absl::Status last_error() const;

  // Returns the size of the cache, or zeros if the database cannot be read.
  Usage Measure();
  const std::string& folder() const { return options_.folder; }
  int64_t capacity() const { return options_.capacity; }
  // Returns the number of failures that have been reported since the cache was opened.
  int64_t faults() const;

 private:
  explicit Cache(CacheOptions options);

  absl::Status LockFolder() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Opens the store for writing. If that fails, returns the error, and opens it read-only if
  // possible.
  absl::Status Reopen() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Closes a damaged database, and renames it with kDamagedSuffix.
  absl::Status SetAside() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether `store_` is open. If its file was deleted, this first creates a new one.
  bool HasStore() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                      absl::string_view label) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedBlob ReadLocked(const std::string& digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedBlob ReadFromDisk(const std::string& digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Returns whether the entry is intact. If not, this repairs or removes it.
  bool VerifyEntry(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Returns status.ok(). It reports a failure, and replaces the store if the failure means damage.
  bool Succeeded(const absl::Status& status, absl::string_view action)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Report(const absl::Status& status, absl::string_view action)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const CacheOptions options_;
  const std::string path_;

  mutable absl::Mutex mutex_;
  FileDescriptor folder_lock_ ABSL_GUARDED_BY(mutex_);
  // Null while the database cannot be opened.
  std::unique_ptr<Store> store_ ABSL_GUARDED_BY(mutex_);
  PinnedBlobs pinned_ ABSL_GUARDED_BY(mutex_);
  absl::Status last_error_ ABSL_GUARDED_BY(mutex_);
  int64_t faults_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_CACHE_H_
