// A content-addressed cache on disk: keys lead to digests, and digests to blobs.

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
  // Bytes that the database may take.
  int64_t capacity = int64_t{1} << 30;
  // Is told of each failure that the cache works around. It must not call the cache.
  std::function<void(const absl::Status&)> report = [](const absl::Status&) {};
};

// Whatever it holds can be made again, so once it is open no failure of the disk fails a caller:
// damage is a miss, and a blob that cannot be written is not kept. Thread-safe.
//
// A digest that Find() or Put() returns is a promise. Read() serves it from memory for the next
// minute, even if it is evicted or was never written, as long as the promises fit in 512 MiB.
class Cache {
 public:
  // Creates the folder if need be. Fails with FAILED_PRECONDITION if another cache has it open, or
  // if its format is newer.
  static absl::StatusOr<std::unique_ptr<Cache>> Open(CacheOptions options);
  ~Cache();

  // The digest of the blob that `key` leads to, if that is there and intact.
  std::optional<std::string> Find(absl::string_view key);

  // Returns the digest of `blob`.
  std::string Put(absl::string_view key, std::string blob, absl::string_view label);

  // Like Put(), but promises nothing, and fails if the blob cannot be kept. Requires: `digest` is
  // the blob's.
  absl::Status Keep(absl::string_view key, absl::string_view digest, absl::string_view blob,
                    absl::string_view label);

  // Null unless there is a blob that has this digest.
  SharedBlob Read(const std::string& digest);

  // The first `limit` entries whose keys follow `after_key`.
  absl::StatusOr<std::vector<Entry>> List(absl::string_view after_key, int limit);

  // Returns how many entries there were. Promises are still kept.
  absl::StatusOr<int64_t> Clear();

  // Removes what was last used before `time`, and then evicts down to `bytes`. Returns what went.
  absl::StatusOr<Usage> Trim(absl::Time time, int64_t bytes);

  // Reads all from disk, repairs damaged labels and sizes, and removes damaged blobs. Other callers
  // wait while SQLite checks its file, and take turns with the blobs.
  absl::StatusOr<Verification> Verify();

  // Why the last attempt to open or write the database failed, if it did.
  absl::Status trouble() const;

  // Zero while the database cannot be read.
  Usage Measure();
  const std::string& folder() const { return options_.folder; }
  int64_t capacity() const { return options_.capacity; }
  int64_t faults() const;

 private:
  explicit Cache(CacheOptions options);

  absl::Status LockFolder() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Opens the store for writing. If that fails it says why, and opens it for reading if it can.
  absl::Status Reopen() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SetAside() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Whether there is a store. One whose file was deleted is replaced first.
  bool HasStore() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                      absl::string_view label) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedBlob ReadLocked(const std::string& digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedBlob ReadFromDisk(const std::string& digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Returns whether the entry is intact. If not, this repairs or removes it.
  bool VerifyEntry(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Returns status.ok(). Reports a failure, and replaces the store if that is damaged.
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
  PinnedBlobs promised_ ABSL_GUARDED_BY(mutex_);
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
  int64_t faults_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_CACHE_H_
