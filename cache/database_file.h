// What the files of the cache and of the job records have in common.

#ifndef STENCILD_CACHE_DATABASE_FILE_H_
#define STENCILD_CACHE_DATABASE_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cache/database.h"

namespace stencild::cache {

inline constexpr int64_t kPageBytes = 4096;
inline constexpr const char* kDamagedSuffix = ".damaged";

struct Format {
  int64_t application_id = 0;
  int64_t version = 0;
  // The statements that make its tables.
  absl::string_view schema;
};

// Opens the file's only connection, and gives a new file its tables. Fails with DATA_LOSS if it is
// another kind of database, and with FAILED_PRECONDITION, changing nothing, if its format is newer.
absl::StatusOr<Database> OpenInFormat(const std::string& path, Access access, const Format& format);

// The log is recycled once it has so many pages.
absl::Status UseWriteAheadLog(Database& database, int64_t log_pages);

// Both take the log along, and require that the database is closed. The second adds kDamagedSuffix
// to its name.
absl::Status RemoveDatabase(const std::string& path);
absl::Status SetDatabaseAside(const std::string& path);

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_DATABASE_FILE_H_
