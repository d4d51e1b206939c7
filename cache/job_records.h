// Stores the daemon's job records in an SQLite file next to the cache. Evicting from the cache or
// clearing it does not affect them. Records are opaque bytes here. docs/reference/compatibility.md
// describes the format.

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

// Disk failures are passed to `report` instead of being returned, and the next write tries again. A
// damaged file is renamed and replaced with an empty one. The file shrinks as records are removed.
// Not thread-safe.
class JobRecords {
 public:
  using Report = std::function<void(const absl::Status&)>;

  // Requires: a Cache has `folder` open, which keeps other daemons out.
  JobRecords(const std::string& folder, Report report);

  // Returns all records, keyed by number. Fails with FAILED_PRECONDITION, without changing the
  // file, if its format is newer.
  absl::StatusOr<std::map<int64_t, std::string>> Load();

  // Adds or replaces one record.
  void Write(int64_t number, absl::string_view record);
  void Remove(absl::Span<const int64_t> numbers);

 private:
  absl::Status Open();
  // Runs `work` on the database. If that proves to be damaged, runs it again on a new, empty one.
  absl::Status Attempt(absl::FunctionRef<absl::Status()> work);
  void ReportFailure(const absl::Status& status);

  const std::string path_;
  const Report report_;
  // Absent while the file cannot be opened.
  std::optional<Database> database_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_JOB_RECORDS_H_
