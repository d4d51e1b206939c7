// The cache entries that hold the winners of tuning. Each has those of one program and variant.

#ifndef STENCILD_SERVER_TUNING_RECORDS_H_
#define STENCILD_SERVER_TUNING_RECORDS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "cache/cache.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

inline constexpr uint32_t kTuningFormatVersion = 1;

// Returns the key of the entry with the winners for the artifact that has `key`.
std::string KeyOfTuning(absl::string_view key);

// Fails if the record has a later format, or a winner that is ill-formed.
absl::Status CheckRecord(const v1::TuningRecord& record);

// Thread-safe.
class TuningRecords {
 public:
  explicit TuningRecords(cache::Cache& cache) : cache_(cache) {}

  // Returns an empty record if there is no such entry.
  absl::StatusOr<v1::TuningRecord> Read(const std::string& entry_key);

  // Adds the winners of `record` to the entry. Of two for the same device and size, the later
  // stays.
  absl::Status Merge(const std::string& entry_key, const v1::TuningRecord& record);

 private:
  cache::Cache& cache_;
  absl::Mutex merging_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_TUNING_RECORDS_H_
