// Opens, versions and removes SQLite files. The cache and the job records share this code.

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
  // The SQL that creates the tables.
  absl::string_view schema;
};

// Opens the file exclusively, and creates its tables if it is new. Fails with DATA_LOSS if it is
// another kind of database. Fails with FAILED_PRECONDITION, without changing the file, if its
// format is newer.
absl::StatusOr<Database> OpenInFormat(const std::string& path, Access access, const Format& format);

// Turns on write-ahead logging. The log is checkpointed and reused when it reaches `log_pages`.
absl::Status UseWriteAheadLog(Database& database, int64_t log_pages);

// RemoveDatabase() deletes the database, and SetDatabaseAside() renames it with kDamagedSuffix.
// Both include its log and journal. Requires: the database is closed.
absl::Status RemoveDatabase(const std::string& path);
absl::Status SetDatabaseAside(const std::string& path);

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_DATABASE_FILE_H_
