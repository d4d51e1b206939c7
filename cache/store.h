// The cache's tables. docs/cache.md describes the format.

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

// Trusts the file, and reports every failure as a Database does. Not thread-safe.
class Store {
 public:
  // Fails with FAILED_PRECONDITION, and changes nothing, if the file is of a newer format.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path, Access access,
                                                     int64_t capacity);

  bool writable() const { return access_ == Access::kReadWrite; }
  bool HasMoved() { return database_.HasMoved(); }

  absl::StatusOr<std::optional<std::string>> DigestOf(absl::string_view key);
  absl::StatusOr<std::optional<std::string>> BlobOf(absl::string_view digest);

  // Notes a use of `key`. Only eviction needs uses, so they wait for the next insertion, and a hit
  // writes nothing.
  void Touch(absl::string_view key);
  absl::Status WriteUses();

  // Evicts what was used longest ago, to make room. Refuses a blob that could never fit.
  absl::Status Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                      absl::string_view label);

  // Replaces what an entry says about its blob.
  absl::Status Describe(absl::string_view key, int64_t size, absl::string_view label);

  // Removes a blob, with every entry that leads to it.
  absl::Status Remove(absl::string_view digest);

  // Removes what was last used before `time`, and then evicts down to `bytes`. The files shrink.
  absl::Status Trim(absl::Time time, int64_t bytes);

  // Has SQLite check its own structures.
  absl::Status CheckIntegrity();

  absl::StatusOr<std::vector<Entry>> List(absl::string_view after_key, int limit);
  absl::StatusOr<Usage> Measure();

 private:
  Store(Database database, Access access, int64_t capacity);

  absl::Status PrepareToWrite();
  absl::Status EvictDownTo(int64_t bytes);
  absl::StatusOr<int64_t> BytesInUse();
  // Microseconds since 1970, but never twice the same, and never running backwards.
  int64_t Tick();

  Database database_;
  const Access access_;
  const int64_t capacity_;
  int64_t clock_ = 0;
  absl::flat_hash_map<std::string, int64_t> unwritten_uses_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_STORE_H_
