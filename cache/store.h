// The cache's SQL tables and its least-recently-used eviction. docs/reference/compatibility.md
// describes the format.

#ifndef STENCILD_CACHE_STORE_H_
#define STENCILD_CACHE_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cache/database.h"
#include "cache/entry.h"

namespace stencild::cache {

// A Store neither verifies blobs nor recovers from faults, which is the job of Cache. Its errors
// have the same codes as those of Database. Not thread-safe.
class Store {
 public:
  // Fails with FAILED_PRECONDITION, without changing the file, if its format is newer.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path, Access access,
                                                     int64_t capacity);

  bool writable() const { return access_ == Access::kReadWrite; }
  bool HasMoved() { return database_.HasMoved(); }

  absl::StatusOr<std::optional<std::string>> DigestOf(absl::string_view key);
  absl::StatusOr<std::optional<std::string>> BlobOf(absl::string_view digest);

  // Records in memory that `key` was used now. Only eviction needs these times, so they are written
  // later, by WriteUses() or the next Insert() or Trim(). A hit therefore writes nothing to disk.
  void Touch(absl::string_view key);
  absl::Status WriteUses();

  // Adds or replaces an entry, and evicts the least recently used ones to make room. Fails with
  // OUT_OF_RANGE if the blob exceeds the capacity.
  absl::Status Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                      absl::string_view label);

  // Replaces the size and the label that an entry records for its blob.
  absl::Status Describe(absl::string_view key, int64_t size, absl::string_view label);

  // Removes a blob, and every entry that refers to it.
  absl::Status Remove(absl::string_view digest);

  // Removes the entries that were last used before `time`, and then evicts until at most `bytes`
  // remain. The files shrink.
  absl::Status Trim(absl::Time time, int64_t bytes);

  // Runs SQLite's integrity check. Returns DATA_LOSS if it finds damage.
  absl::Status CheckIntegrity();

  absl::StatusOr<std::vector<Entry>> List(absl::string_view after_key, int limit);
  absl::StatusOr<std::vector<Entry>> ListLabelled(absl::string_view prefix, int limit);
  absl::StatusOr<Usage> Measure();

 private:
  Store(Database database, Access access, int64_t capacity);

  absl::Status PrepareToWrite();
  // Returns the entries that `clause` selects. Its parameters are `text` and `limit`.
  absl::StatusOr<std::vector<Entry>> Select(absl::string_view clause, absl::string_view text,
                                            int limit);
  absl::Status EvictDownTo(int64_t bytes);
  absl::StatusOr<int64_t> BytesInUse();
  // Returns the time in microseconds since the Unix epoch, adjusted to be strictly increasing.
  int64_t Tick();

  Database database_;
  const Access access_;
  const int64_t capacity_;
  int64_t clock_ = 0;
  absl::flat_hash_map<std::string, int64_t> unwritten_uses_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_STORE_H_
