// The daemon's memory of jobs, in a file beside the cache that eviction and clearing never touch.
// It knows nothing of what a record says. docs/daemon.md describes the format.

#ifndef STENCILD_CACHE_JOB_RECORDS_H_
#define STENCILD_CACHE_JOB_RECORDS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cache/database.h"

namespace stencild::cache {

// No failure of the disk fails a caller: it is reported, and the next write tries again. A damaged
// file is set aside. The file shrinks as records are removed. Not thread-safe.
class JobRecords {
 public:
  using Report = std::function<void(const absl::Status&)>;

  // Requires: a Cache has `folder` open, which keeps other daemons out.
  JobRecords(const std::string& folder, Report report);

  // By their numbers. Fails with FAILED_PRECONDITION, and changes nothing, if the format is newer.
  absl::StatusOr<std::map<int64_t, std::string>> Load();

  // Adds or replaces one record.
  void Write(int64_t number, absl::string_view record);
  void Remove(absl::Span<const int64_t> numbers);

 private:
  absl::Status Open();
  // Runs `work` on the database, or on an empty one if that turns out to be damaged.
  absl::Status Attempt(absl::FunctionRef<absl::Status()> work);
  void ReportFailure(const absl::Status& status);

  const std::string path_;
  const Report report_;
  // Absent while it cannot be opened.
  std::optional<Database> database_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_JOB_RECORDS_H_
